"""Forecast how information spreads, from a log of who passed what to whom."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from spreadcast.features.entropy import renyi_entropy
    from spreadcast.features.node2vec import Node2Vec
    from spreadcast.graphs.intake import read_events, sample_events
    from spreadcast.graphs.temporal import TemporalGraph
    from spreadcast.pipeline.predictor import LinkPredictor
    from spreadcast.pipeline.protocols import benchmark
    from spreadcast.pipeline.studies import experiment, sweep
    from spreadcast.tables.errors import InputError

__all__ = [
    "InputError",
    "LinkPredictor",
    "Node2Vec",
    "TemporalGraph",
    "benchmark",
    "experiment",
    "read_events",
    "renyi_entropy",
    "sample_events",
    "sweep",
]

# Names load on first use, so that `--help` does not wait for torch or Numba.
_HOMES = {
    "InputError": "tables.errors",
    "LinkPredictor": "pipeline.predictor",
    "Node2Vec": "features.node2vec",
    "TemporalGraph": "graphs.temporal",
    "benchmark": "pipeline.protocols",
    "experiment": "pipeline.studies",
    "read_events": "graphs.intake",
    "renyi_entropy": "features.entropy",
    "sample_events": "graphs.intake",
    "sweep": "pipeline.studies",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'spreadcast' has no attribute {name!r}")
    return getattr(import_module(f"spreadcast.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
