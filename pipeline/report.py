"""Stage 5: one HTML page with the forecast and how far to trust it."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from spreadcast.pipeline.command import (
    Jobs,
    Outcome,
    RunFolder,
    command,
    run_script,
    show_table,
    working_on,
)

if TYPE_CHECKING:
    from spreadcast.pipeline.run_directory import Run

CascadeFile = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE",
        help="Cascades for the report to follow. Events with a cascade column bring their own.",
    ),
]


def take_cascades(run: "Run", path: Path | None) -> None:
    from spreadcast.graphs.cascades import read_cascades
    from spreadcast.pipeline.stored_cascades import store_cascades
    from spreadcast.pipeline.stored_events import load_traits

    if path:
        options = load_traits(run)["reading"]["options"]
        shared = {name: options[name] for name in ("time_format", "timezone", "encoding")}
        store_cascades(run, read_cascades(str(path), stances=False, **shared))


def write_report(run: "Run", jobs: int | None) -> Outcome:
    run.require("evaluate")
    from spreadcast.pipeline.predictor import LinkPredictor
    from spreadcast.pipeline.run_directory import REPORT
    from spreadcast.pipeline.stored_cascades import load_cascades

    with working_on("Drawing the report"):
        page, top = LinkPredictor.from_run(run).report_with_links(jobs, load_cascades(run))
        page.save(run.path / REPORT)
    links = top[["source", "target", "probability"]]
    return Outcome(
        f"{page.answer}\n{show_table(links)}", {"top": links, "report": str(run.path / REPORT)}
    )


@command(("cluster",))
def report(path: RunFolder, cascades_from: CascadeFile = None, jobs: Jobs = None) -> Outcome:
    """Write RUN/report.html, which opens offline.

    Example: spreadcast report reposts
    """
    from spreadcast.pipeline.run_directory import Run

    with Run.edit(path) as run:
        run.require("evaluate")
        take_cascades(run, cascades_from)
        drawn = write_report(run, jobs)
    return Outcome(f"Report: {drawn.document['report']}", drawn.document)


if __name__ == "__main__":
    run_script(report)
