"""Forecast how information spreads, from a log of who passed what to whom."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from spreadcast.dynamics.bursts.influence import InfluencePredictor as InfluencePredictor
    from spreadcast.dynamics.bursts.measurement import find_bursts as find_bursts
    from spreadcast.dynamics.contagion.estimator import Contagion as Contagion
    from spreadcast.dynamics.curves.catalogue import compartment_model as compartment_model
    from spreadcast.dynamics.curves.declaration import CompartmentModel as CompartmentModel
    from spreadcast.dynamics.curves.estimator import CurveFitter as CurveFitter
    from spreadcast.dynamics.trends.estimator import TrendForecaster as TrendForecaster
    from spreadcast.features.entropy import renyi_entropy as renyi_entropy
    from spreadcast.features.node2vec import Node2Vec as Node2Vec
    from spreadcast.graphs.cascades import read_cascades as read_cascades
    from spreadcast.graphs.intake import read_events as read_events
    from spreadcast.graphs.intake import sample_events as sample_events
    from spreadcast.models.next_users import NextUserPredictor as NextUserPredictor
    from spreadcast.models.size import SizePredictor as SizePredictor
    from spreadcast.pipeline.predictor import LinkPredictor as LinkPredictor
    from spreadcast.pipeline.protocols import benchmark as benchmark
    from spreadcast.pipeline.ranking import paths as paths
    from spreadcast.pipeline.ranking import rank as rank
    from spreadcast.pipeline.studies import experiment as experiment
    from spreadcast.pipeline.studies import sweep as sweep
    from spreadcast.tables.errors import InputError as InputError

# Names load on first use, so that `--help` does not wait for torch or Numba.
_HOMES = {
    "CompartmentModel": "dynamics.curves.declaration",
    "Contagion": "dynamics.contagion.estimator",
    "CurveFitter": "dynamics.curves.estimator",
    "InfluencePredictor": "dynamics.bursts.influence",
    "InputError": "tables.errors",
    "LinkPredictor": "pipeline.predictor",
    "NextUserPredictor": "models.next_users",
    "Node2Vec": "features.node2vec",
    "SizePredictor": "models.size",
    "TrendForecaster": "dynamics.trends.estimator",
    "benchmark": "pipeline.protocols",
    "compartment_model": "dynamics.curves.catalogue",
    "experiment": "pipeline.studies",
    "find_bursts": "dynamics.bursts.measurement",
    "paths": "pipeline.ranking",
    "rank": "pipeline.ranking",
    "read_cascades": "graphs.cascades",
    "read_events": "graphs.intake",
    "renyi_entropy": "features.entropy",
    "sample_events": "graphs.intake",
    "sweep": "pipeline.studies",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'spreadcast' has no attribute {name!r}")
    return getattr(import_module(f"spreadcast.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
