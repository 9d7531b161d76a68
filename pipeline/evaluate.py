"""Stage 4: scores on the validation and test parts."""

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
    from spreadcast.pipeline.links import LinkPipeline

Rolling = Annotated[
    bool, typer.Option("--rolling", help="Also walk forward through the log, refitting four times.")
]
_HEADLINE = ("auc", "ap", "precision", "recall", "f1", "accuracy", "mrr", "hits_at_10")


def evaluate_outcome(pipeline: "LinkPipeline", rolling: bool) -> Outcome:
    from spreadcast.pipeline.run_report import run_report
    from spreadcast.reports.links import step_table, verdict

    with working_on("Evaluating"):
        result = pipeline.evaluate(rolling)
    steps = step_table(result, pipeline.events.calendar)
    text = f"{verdict(result)}\n\n{show_table(steps, 40)}"
    document = {name: result.score(name) for name in _HEADLINE} | vars(result)
    return Outcome(text, document, result.per_step, lambda: run_report(pipeline).page)


@command(("out", "report", "cluster"))
def evaluate(path: RunFolder, rolling: Rolling = False, jobs: Jobs = None) -> Outcome:
    """Score the model overall and per time step, beside simple baselines.

    Events that `update` has added lengthen the test part.

    Example: spreadcast evaluate reposts --rolling --out steps.csv
    """
    from spreadcast.pipeline.links import LinkPipeline
    from spreadcast.pipeline.store.directory import RunDirectory

    with RunDirectory.edit(path) as run:
        return evaluate_outcome(LinkPipeline(run), rolling)


if __name__ == "__main__":
    run_script(evaluate)
