"""Forecast how information spreads, from a log of who passed what to whom."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.3.0"

if TYPE_CHECKING:
    from spreadcast.core.cluster import Cluster as Cluster
    from spreadcast.core.errors import InputError as InputError
    from spreadcast.core.parallel import parallel_config as parallel_config
    from spreadcast.dynamics.curves.catalogue import compartment_model as compartment_model
    from spreadcast.dynamics.curves.declaration import CompartmentModel as CompartmentModel
    from spreadcast.dynamics.trends.results import Findings as Findings
    from spreadcast.estimators.bursts import bursts as bursts
    from spreadcast.estimators.bursts import find_bursts as find_bursts
    from spreadcast.estimators.cascades import NextUserPredictor as NextUserPredictor
    from spreadcast.estimators.cascades import SizePredictor as SizePredictor
    from spreadcast.estimators.contagion import Contagion as Contagion
    from spreadcast.estimators.curves import CurveFitter as CurveFitter
    from spreadcast.estimators.influence import InfluencePredictor as InfluencePredictor
    from spreadcast.estimators.links import LinkPredictor as LinkPredictor
    from spreadcast.estimators.node2vec import Node2Vec as Node2Vec
    from spreadcast.estimators.trends import TrendForecaster as TrendForecaster
    from spreadcast.features.entropy import renyi_entropy as renyi_entropy
    from spreadcast.graphs.cascades import read_cascades as read_cascades
    from spreadcast.graphs.intake import read_events as read_events
    from spreadcast.graphs.intake import sample_events as sample_events
    from spreadcast.models.backtest import Backtest as Backtest
    from spreadcast.pipeline.studies.comparison import experiment as experiment
    from spreadcast.pipeline.studies.comparison import sweep as sweep
    from spreadcast.pipeline.studies.protocols import benchmark as benchmark
    from spreadcast.ranking import paths as paths
    from spreadcast.ranking import rank as rank
    from spreadcast.reports.page import Page as Page
    from spreadcast.reports.result import Result as Result
    from spreadcast.run import Run as Run

# Names load on first use, so that `--help` does not wait for torch or Numba.
_HOMES = {
    "Backtest": "models.backtest",
    "Cluster": "core.cluster",
    "CompartmentModel": "dynamics.curves.declaration",
    "Contagion": "estimators.contagion",
    "CurveFitter": "estimators.curves",
    "Findings": "dynamics.trends.results",
    "InfluencePredictor": "estimators.influence",
    "InputError": "core.errors",
    "LinkPredictor": "estimators.links",
    "NextUserPredictor": "estimators.cascades",
    "Node2Vec": "estimators.node2vec",
    "Page": "reports.page",
    "Result": "reports.result",
    "Run": "run",
    "SizePredictor": "estimators.cascades",
    "TrendForecaster": "estimators.trends",
    "benchmark": "pipeline.studies.protocols",
    "bursts": "estimators.bursts",
    "compartment_model": "dynamics.curves.catalogue",
    "experiment": "pipeline.studies.comparison",
    "find_bursts": "estimators.bursts",
    "parallel_config": "core.parallel",
    "paths": "ranking",
    "rank": "ranking",
    "read_cascades": "graphs.cascades",
    "read_events": "graphs.intake",
    "renyi_entropy": "features.entropy",
    "sample_events": "graphs.intake",
    "sweep": "pipeline.studies.comparison",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'spreadcast' has no attribute {name!r}")
    return getattr(import_module(f"spreadcast.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
