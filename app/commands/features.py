"""Stage 2: Rényi entropy, DTWRE and Node2Vec."""

from dataclasses import replace
from typing import TYPE_CHECKING

from spreadcast.commands.frame import Changes, RunFolder, command, working_on
from spreadcast.core.errors import notices
from spreadcast.features.settings import FeatureSettings

if TYPE_CHECKING:
    from spreadcast.reports.result import Result


@command(("jobs", "out", "cluster"), changes=FeatureSettings)
def features(path: RunFolder, *, changes: Changes) -> "Result":
    """Compute entropy and Node2Vec features. Options left out keep the run's values.

    Example: spreadcast features reposts --alpha 2
    """
    from spreadcast.pipeline.links import LinkPipeline
    from spreadcast.pipeline.store.directory import RunDirectory
    from spreadcast.pipeline.store.links import FEATURES
    from spreadcast.reports.result import Result

    with RunDirectory.edit(path) as run, working_on("Fitting Node2Vec"):
        settings = FeatureSettings.of(replace(run.settings, **changes))
        reused = LinkPipeline(run).build_features(settings)
        series = run.get(FEATURES, run.require("features"))
        stale = run.stale_stages()
    if stale:
        notices.warning(f"Now out of date: {', '.join(stale)}. Next: spreadcast train {path}")
    text = (
        f"Entropy of {len(series):,} windows (alpha {settings.alpha:g}, decay {settings.decay:g}, "
        f"by {settings.weights}); Node2Vec vectors {'reused' if reused else 'fitted'}."
    )
    document = {"embeddings_reused": reused, "stale": stale, "entropy": series}
    return Result(text, settings.to_json() | document, series)
