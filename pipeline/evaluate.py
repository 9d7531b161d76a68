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
    from spreadcast.pipeline.run_directory import Run

Rolling = Annotated[
    bool, typer.Option("--rolling", help="Also walk forward through the log, refitting four times.")
]
_HEADLINE = ("auc", "ap", "precision", "recall", "f1", "accuracy", "mrr", "hits_at_10")


def evaluate_model(run: "Run", rolling: bool, jobs: int | None) -> Outcome:
    run.require("train")

    from spreadcast.models.evaluation import evaluate
    from spreadcast.pipeline.predictor import LinkPredictor
    from spreadcast.pipeline.stored_events import load_traits
    from spreadcast.pipeline.stored_features import load_features
    from spreadcast.pipeline.stored_model import load_evaluation, load_model, store_evaluation
    from spreadcast.reports.links import step_table, verdict

    if not run.is_current("evaluate", rolling):
        with working_on("Evaluating"):
            scorer, features = load_model(run).evaluated, load_features(run, jobs)
            store_evaluation(run, evaluate(scorer, features, run.settings, rolling, jobs), rolling)
    result = load_evaluation(run)
    document = {name: result.score(name) for name in _HEADLINE} | vars(result)
    text = (
        f"{verdict(result)}\n\n{show_table(step_table(result, load_traits(run)['calendar']), 40)}"
    )
    return Outcome(
        text, document, result.per_step, lambda: LinkPredictor.load(run.path).report(jobs)
    )


@command(("out", "report", "cluster"))
def evaluate(path: RunFolder, rolling: Rolling = False, jobs: Jobs = None) -> Outcome:
    """Score the model overall and per time step, beside simple baselines.

    Example: spreadcast evaluate reposts --rolling --out steps.csv
    """
    from spreadcast.pipeline.run_directory import Run

    with Run.edit(path) as run:
        return evaluate_model(run, rolling, jobs)


if __name__ == "__main__":
    run_script(evaluate)
