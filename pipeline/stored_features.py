"""A run's features on disk. They are a cache: whatever is missing is built again."""

from pathlib import Path

import pandas as pd

from spreadcast.features.checkpoints import Checkpoints
from spreadcast.features.inputs import Features
from spreadcast.features.settings import FeatureSettings, Node2VecSettings
from spreadcast.graphs.temporal import TemporalGraph
from spreadcast.pipeline.run_directory import Run
from spreadcast.pipeline.stored_events import load_graph, load_schedule, shelf_of
from spreadcast.tables.shelf import Shelf


def has_checkpoints(run: Run, settings: Node2VecSettings) -> bool:
    return run.is_current("embeddings", Node2VecSettings.of(settings).to_json())


def load_checkpoints(
    run: Run, graph: TemporalGraph, settings: Node2VecSettings, jobs: int | None
) -> Checkpoints:
    """Fitted and stored first, if the run lacks them. The caller holds its lock."""

    def fit(folder: Path) -> Checkpoints:
        shelf = Shelf(folder.absolute())
        return Checkpoints.fit(graph, load_schedule(run), settings, jobs, shelf=shelf)

    if has_checkpoints(run, settings):
        return fit(run.folder("embeddings"))
    with run.writing("embeddings", Node2VecSettings.of(settings).to_json()) as folder:
        return fit(folder)


def store_entropy(run: Run, series: pd.DataFrame, settings: FeatureSettings) -> None:
    kept = FeatureSettings.of(settings)
    with run.writing("features", kept.to_json(), kept) as folder:
        series.to_parquet(folder / "entropy.parquet", index=False)


def cached_entropy(run: Run) -> pd.DataFrame | None:
    try:
        return pd.read_parquet(run.folder("features") / "entropy.parquet")
    except (OSError, ValueError):
        return None


def load_features(run: Run, jobs: int | None) -> Features:
    run.require("features")
    graph, settings = load_graph(run), run.settings
    checkpoints = load_checkpoints(run, graph, settings, jobs)
    return Features.build(graph, load_schedule(run), settings, checkpoints, shelf_of(run), jobs)
