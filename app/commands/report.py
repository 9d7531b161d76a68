"""Stage 5: one HTML page with the forecast and how far to trust it."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from spreadcast.commands.frame import Changes, RunFolder, command, working_on
from spreadcast.tables.settings import ReadSettings

if TYPE_CHECKING:
    from spreadcast.reports.result import Result

if TYPE_CHECKING:
    from spreadcast.pipeline.links import LinkPipeline

CascadeFile = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE",
        help="Cascades for the report to follow. Events with a cascade column bring their own.",
    ),
]


def write_report(pipeline: "LinkPipeline", path: Path) -> "Result":
    from spreadcast.pipeline.run_report import run_report
    from spreadcast.pipeline.store.directory import REPORT
    from spreadcast.reports.result import Result, show_table

    with working_on("Drawing the report"):
        page, top = run_report(pipeline)
        page.save(path / REPORT)
    links = top[["source", "target", "probability"]]
    return Result(
        f"{page.answer}\n{show_table(links)}", {"top": links, "report": str(path / REPORT)}
    )


@command(
    (
        "jobs",
        "cluster",
    ),
    reading=(ReadSettings, "stray_dates"),
)
def report(path: RunFolder, *, cascades_from: CascadeFile = None, reading: Changes) -> "Result":
    """Write RUN/report.html, which opens offline.

    Example: spreadcast report reposts
    """
    from spreadcast.pipeline.links import LinkPipeline
    from spreadcast.pipeline.store.directory import RunDirectory
    from spreadcast.reports.result import Result

    with RunDirectory.edit(path) as run:
        run.require("evaluate")
        pipeline = LinkPipeline(run)
        if cascades_from:
            pipeline.take_cascades(str(cascades_from), **reading)
        drawn = write_report(pipeline, path)
    return Result(f"Report: {drawn.parts['report']}", drawn.parts)
