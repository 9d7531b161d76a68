"""Stage 3: GraphSAGE and the MLP."""

from dataclasses import replace
from typing import TYPE_CHECKING

from spreadcast.commands.frame import Changes, RunFolder, command, working_on
from spreadcast.features.settings import FeatureSettings
from spreadcast.models.links.settings import TrainSettings

if TYPE_CHECKING:
    from spreadcast.reports.result import Result


@command(
    ("jobs", "out", "cluster"), changes=TrainSettings, upstream=(FeatureSettings, "seed backend")
)
def train(path: RunFolder, *, changes: Changes, upstream: Changes) -> "Result":
    """Train GraphSAGE and the MLP. Options left out keep the run's values.

    Example: spreadcast train reposts --model paper
    """
    from spreadcast.pipeline.links import LinkPipeline
    from spreadcast.pipeline.store.directory import RunDirectory
    from spreadcast.reports.result import Result

    with RunDirectory.edit(path) as run, working_on("Training"):
        settings = replace(run.settings, **changes, **upstream)
        fits = LinkPipeline(run).train(settings)
    text = (
        f"Trained the {settings.model} model for {fits.epochs} epochs, and refitted it on all "
        "events."
    )
    document = {"model": settings.model, "epochs": fits.epochs, "curve": fits.curve}
    return Result(text, document, fits.curve)
