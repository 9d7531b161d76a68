"""A run's features on disk. They are a cache: whatever is missing is built again."""

from contextlib import suppress

import pandas as pd
from safetensors.numpy import load_file, save_file

from spreadcast.features.checkpoints import Checkpoints
from spreadcast.features.inputs import Features
from spreadcast.features.settings import FeatureSettings, Node2VecSettings
from spreadcast.pipeline.run_directory import Run
from spreadcast.pipeline.stored_events import load_graph, load_schedule, reading
from spreadcast.tables.errors import InputError

_VECTORS = "node2vec.safetensors"


def cached_checkpoints(run: Run, settings: Node2VecSettings) -> Checkpoints | None:
    if run.is_current("embeddings", Node2VecSettings.of(settings).to_json()):
        with suppress(InputError), reading(run.path):
            stored = load_file(run.folder("embeddings") / _VECTORS)
            return Checkpoints(stored["times"], [stored[str(i)] for i in range(len(stored) - 1)])
    return None


def store_checkpoints(run: Run, checkpoints: Checkpoints, settings: Node2VecSettings) -> None:
    with run.writing("embeddings", Node2VecSettings.of(settings).to_json()) as folder:
        vectors = {str(i): matrix for i, matrix in enumerate(checkpoints.vectors)}
        save_file({"times": checkpoints.times, **vectors}, folder / _VECTORS)


def store_entropy(run: Run, series: pd.DataFrame, settings: FeatureSettings) -> None:
    kept = FeatureSettings.of(settings)
    with run.writing("features", kept.to_json(), kept) as folder:
        series.to_parquet(folder / "entropy.parquet", index=False)


def load_features(run: Run, jobs: int | None) -> Features:
    run.require("features")
    graph, schedule, settings = load_graph(run), load_schedule(run), run.settings
    checkpoints = cached_checkpoints(run, settings) or Checkpoints.fit(
        graph, schedule, settings, jobs
    )
    return Features.build(graph, schedule, settings, checkpoints)
