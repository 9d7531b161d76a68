"""Stage 4: scores on the validation and test parts."""

from typing import TYPE_CHECKING, Annotated

import typer

from spreadcast.commands.frame import RunFolder, command, working_on

if TYPE_CHECKING:
    from spreadcast.reports.result import Result

if TYPE_CHECKING:
    from spreadcast.pipeline.links import LinkPipeline

Rolling = Annotated[
    bool, typer.Option("--rolling", help="Also walk forward through the log, refitting four times.")
]
_HEADLINE = ("auc", "ap", "precision", "recall", "f1", "accuracy", "mrr", "hits_at_10")


def evaluate_outcome(pipeline: "LinkPipeline", rolling: bool) -> "Result":
    from spreadcast.pipeline.run_report import run_report
    from spreadcast.reports.links import step_table, verdict
    from spreadcast.reports.result import Result, show_table

    with working_on("Evaluating"):
        result = pipeline.evaluate(rolling)
    steps = step_table(result, pipeline.events.calendar)
    text = f"{verdict(result)}\n\n{show_table(steps, 40)}"
    document = {name: result.score(name) for name in _HEADLINE} | vars(result)
    return Result(text, document, result.per_step, lambda: run_report(pipeline).page)


@command(("jobs", "out", "report", "cluster"))
def evaluate(
    path: RunFolder,
    rolling: Rolling = False,
) -> "Result":
    """Score the model overall and per time step, beside simple baselines.

    Events that `update` has added lengthen the test part.

    Example: spreadcast evaluate reposts --rolling --out steps.csv
    """
    from spreadcast.pipeline.links import LinkPipeline
    from spreadcast.pipeline.store.directory import RunDirectory

    with RunDirectory.edit(path) as run:
        return evaluate_outcome(LinkPipeline(run), rolling)
