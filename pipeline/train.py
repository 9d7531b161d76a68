"""Stage 3: GraphSAGE and the MLP."""

from dataclasses import replace
from typing import TYPE_CHECKING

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
from spreadcast.pipeline.features import build_features
from spreadcast.tables.errors import InputError

if TYPE_CHECKING:
    from spreadcast.pipeline.run_directory import Run


def train_model(run: "Run", changes: Changes, jobs: int | None) -> Outcome:
    from spreadcast.models.fitting import fit_model
    from spreadcast.pipeline.stored_features import load_features
    from spreadcast.pipeline.stored_model import load_model, store_model

    settings = replace(run.settings, **changes)
    if run.is_current("train", TrainSettings.of(settings).to_json()):
        model = load_model(run)
    else:
        with working_on("Training"):
            features = load_features(run, jobs)
            model = fit_model(features, settings, jobs)
        store_model(run, model, features.checkpoints.vectors[-1], settings)
    epochs = int(model.curve.epoch[model.curve.kept].item())
    text = f"Trained the {settings.model} model for {epochs} epochs, and refitted it on all events."
    return Outcome(
        text, {"model": settings.model, "epochs": epochs, "curve": model.curve}, model.curve
    )


@command(("out", "cluster"), changes=TrainSettings, upstream=(FeatureSettings, "seed backend"))
def train(path: RunFolder, *, jobs: Jobs = None, changes: Changes, upstream: Changes) -> Outcome:
    """Train GraphSAGE and the MLP. Options left out keep the run's values.

    Example: spreadcast train reposts --model paper
    """
    from spreadcast.pipeline.run_directory import Run

    with Run.edit(path) as run:
        run.require("features")
        if run.record("update"):
            raise InputError(
                f"{path} has events newer than its features. Run: spreadcast features {path}"
            )
        settings = replace(run.settings, **changes, **upstream)
        if FeatureSettings.of(settings) != FeatureSettings.of(run.settings):
            build_features(run, upstream, jobs)
        return train_model(run, changes, jobs)


if __name__ == "__main__":
    run_script(train)
