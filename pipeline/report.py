"""Stage 5: one HTML page with the forecast and how far to trust it."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from spreadcast.pipeline.command import (
    Changes,
    Jobs,
    Outcome,
    RunFolder,
    command,
    run_script,
    show_table,
    working_on,
)
from spreadcast.tables.settings import ReadSettings

if TYPE_CHECKING:
    from spreadcast.pipeline.links import LinkPipeline

CascadeFile = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE",
        help="Cascades for the report to follow. Events with a cascade column bring their own.",
    ),
]


def write_report(pipeline: "LinkPipeline", path: Path) -> Outcome:
    from spreadcast.pipeline.run_report import run_report
    from spreadcast.pipeline.store.directory import REPORT

    with working_on("Drawing the report"):
        page, top = run_report(pipeline)
        page.save(path / REPORT)
    links = top[["source", "target", "probability"]]
    return Outcome(
        f"{page.answer}\n{show_table(links)}", {"top": links, "report": str(path / REPORT)}
    )


@command(("cluster",), reading=(ReadSettings, "stray_dates"))
def report(
    path: RunFolder, *, cascades_from: CascadeFile = None, jobs: Jobs = None, reading: Changes
) -> Outcome:
    """Write RUN/report.html, which opens offline.

    Example: spreadcast report reposts
    """
    from spreadcast.pipeline.links import LinkPipeline
    from spreadcast.pipeline.store.directory import RunDirectory

    with RunDirectory.edit(path) as run:
        run.require("evaluate")
        pipeline = LinkPipeline(run)
        if cascades_from:
            pipeline.take_cascades(str(cascades_from), **reading)
        drawn = write_report(pipeline, path)
    return Outcome(f"Report: {drawn.document['report']}", drawn.document)


if __name__ == "__main__":
    run_script(report)
