"""Stage 5: one HTML page with the forecast and how far to trust it."""

from typing import TYPE_CHECKING

from spreadcast.pipeline.command import Jobs, Outcome, RunFolder, command, run_script, working_on

if TYPE_CHECKING:
    from spreadcast.pipeline.run_directory import Run
    from spreadcast.reports.page import Page


def write_report(run: "Run", jobs: int | None) -> "Page":
    run.require("evaluate")

    from spreadcast.pipeline.predictor import LinkPredictor
    from spreadcast.pipeline.run_directory import REPORT

    with working_on("Drawing the report"):
        page = LinkPredictor.from_run(run).report(jobs)
        page.save(run.path / REPORT)
    return page


@command()
def report(path: RunFolder, jobs: Jobs = None) -> Outcome:
    """Write RUN/report.html, which opens offline.

    Example: spreadcast report reposts
    """
    from spreadcast.pipeline.run_directory import REPORT, Run

    with Run.edit(path) as run:
        write_report(run, jobs)
    return Outcome(f"Report: {path / REPORT}", {"report": str(path / REPORT)})


if __name__ == "__main__":
    run_script(report)
