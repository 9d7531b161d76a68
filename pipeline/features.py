"""Stage 2: Rényi entropy, DTWRE and Node2Vec."""

from dataclasses import replace
from typing import TYPE_CHECKING

from spreadcast.features.settings import FeatureSettings
from spreadcast.pipeline.command import (
    Changes,
    Jobs,
    Outcome,
    RunFolder,
    command,
    run_script,
    working_on,
)
from spreadcast.pipeline.ingest import split_again
from spreadcast.tables.errors import notices

if TYPE_CHECKING:
    from spreadcast.pipeline.run_directory import Run


def build_features(run: "Run", changes: Changes, jobs: int | None) -> Outcome:
    from spreadcast.features.entropy import EntropyHistory
    from spreadcast.pipeline import stored_events, stored_features

    settings = replace(run.settings, **changes)
    split_again(run, {})
    graph, schedule = stored_events.load_graph(run), stored_events.load_schedule(run)
    reused = stored_features.has_checkpoints(run, settings)
    with working_on("Fitting Node2Vec"):
        stored_features.load_checkpoints(run, graph, settings, jobs)
    series = EntropyHistory(graph, schedule, settings).series(jobs)
    stored_features.store_entropy(run, series, settings)
    text = (
        f"Entropy of {len(series):,} windows (alpha {settings.alpha:g}, decay {settings.decay:g}, "
        f"by {settings.weights}); Node2Vec vectors {'reused' if reused else 'fitted'}."
    )
    document = {
        **FeatureSettings.of(settings).to_json(),
        "embeddings_reused": reused,
        "stale": run.stale_stages(),
        "entropy": series,
    }
    return Outcome(text, document, series)


@command(("out", "cluster"), changes=FeatureSettings)
def features(path: RunFolder, *, jobs: Jobs = None, changes: Changes) -> Outcome:
    """Compute entropy and Node2Vec features. Options left out keep the run's values.

    Example: spreadcast features reposts --alpha 2
    """
    from spreadcast.pipeline.run_directory import Run

    with Run.edit(path) as run:
        outcome = build_features(run, changes, jobs)
        if stale := run.stale_stages():
            notices.warning(f"Now out of date: {', '.join(stale)}. Next: spreadcast train {path}")
    return outcome


if __name__ == "__main__":
    run_script(features)
