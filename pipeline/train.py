"""Stage 3: GraphSAGE and the MLP."""

from dataclasses import replace

from spreadcast.features.settings import FeatureSettings
from spreadcast.models.settings import TrainSettings
from spreadcast.pipeline.command import (
    Changes,
    Jobs,
    Outcome,
    RunFolder,
    command,
    run_script,
    working_on,
)


@command(("out", "cluster"), changes=TrainSettings, upstream=(FeatureSettings, "seed backend"))
def train(path: RunFolder, *, jobs: Jobs = None, changes: Changes, upstream: Changes) -> Outcome:
    """Train GraphSAGE and the MLP. Options left out keep the run's values.

    Example: spreadcast train reposts --model paper
    """
    from spreadcast.pipeline.links import LinkPipeline
    from spreadcast.pipeline.store.directory import RunDirectory

    with RunDirectory.edit(path) as run, working_on("Training"):
        settings = replace(run.settings, **changes, **upstream)
        fits = LinkPipeline(run).train(settings)
    text = (
        f"Trained the {settings.model} model for {fits.epochs} epochs, and refitted it on all "
        "events."
    )
    document = {"model": settings.model, "epochs": fits.epochs, "curve": fits.curve}
    return Outcome(text, document, fits.curve)


if __name__ == "__main__":
    run_script(train)
