"""LinkPredictor: the link pipeline as one estimator."""

import threading
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import pandas as pd

from spreadcast.core.errors import NotFitted
from spreadcast.core.estimator import Estimator
from spreadcast.core.parallel import parallel_config
from spreadcast.graphs.cascades import read_cascades
from spreadcast.graphs.schedule import Schedule
from spreadcast.graphs.temporal import TemporalGraph
from spreadcast.models.links.evaluation import Evaluation
from spreadcast.models.links.fitting import FittedLinks
from spreadcast.models.links.forecast import LinkForecast
from spreadcast.models.links.settings import LinkSettings
from spreadcast.pipeline.links import LinkPipeline
from spreadcast.pipeline.run_report import run_report
from spreadcast.pipeline.saving import load_pipeline, save_pipeline
from spreadcast.reports.page import Page, Shown


class _Lock(threading.Condition):
    """A re-entrant lock that lets its owner be copied. The copy gets a lock of its own."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _Lock, ()


class LinkPredictor(Shown, Estimator[LinkPipeline], LinkSettings):
    """Forecasts the links of the next window. The settings are the command line's options.

    After `fit`: `evaluation_` scores a model fitted on the training part alone, and predictions
    come from a refit on all events. `graph_` is the log, and `schedule_` its windows and split.
    """

    _fitted: LinkPipeline
    _lock: _Lock

    def fit(self, events: Any, *, rolling: bool = False, jobs: int | None = None) -> Self:
        """`events` is anything that `read_events` takes. `rolling` also walks through the log."""
        settings = LinkSettings.of(self)
        with parallel_config(jobs):
            pipeline = LinkPipeline.in_memory(events, settings)
            pipeline.fit(settings)
            pipeline.evaluate(rolling)
        return self._use(pipeline)

    def evaluate(self, *, rolling: bool = False, jobs: int | None = None) -> Evaluation:
        """Score the model again, on the test part and every update since."""
        with self._pipeline_lock, parallel_config(jobs):
            return self._pipeline.evaluate(rolling)

    def predict(
        self,
        pairs: Any,
        *,
        as_of: Any = None,
        explain: bool = False,
        jobs: int | None = None,
        **reading: Any,
    ) -> pd.DataFrame:
        """The chance that each (source, target) of a file, DataFrame or list is linked."""
        with parallel_config(jobs):
            return self._forecast(as_of).of_pairs(pairs, reading, explain)

    def top_links(
        self,
        k: int = 10,
        *,
        node: Any = None,
        per_node: bool = False,
        new_only: bool = False,
        as_of: Any = None,
        explain: bool = False,
        jobs: int | None = None,
    ) -> pd.DataFrame:
        """The k likeliest links: of the whole graph, from each `node` given, or from every node."""
        with parallel_config(jobs):
            return self._forecast(as_of).top(k, node, per_node, new_only, explain)

    def forecast_window(self, as_of: Any = None) -> tuple[float, float]:
        """The start and end, in seconds, of the window that predictions are for."""
        with self._pipeline_lock:
            return self._pipeline.forecast_window(as_of)

    def update(self, events: Any, **reading: Any) -> Self:
        """Take in new events and new users, without retraining. Overlap is counted once."""
        with self._pipeline_lock:
            self._pipeline.update(events, reading)
        return self

    def undo_update(self) -> Self:
        """Take back the last update that added anything."""
        with self._pipeline_lock:
            self._pipeline.undo_update()
        return self

    def report(self, jobs: int | None = None, *, cascades: Any = None) -> Page:
        """The report, to `save` as HTML. It follows the log's own cascades, or these."""
        with self._pipeline_lock, parallel_config(jobs):
            followed = None
            if cascades is not None:
                followed = read_cascades(cascades, stances=False, like=self._pipeline.events)
            return run_report(self._pipeline, followed).page

    def save(self, path: str | Path, force: bool = False) -> None:
        """Write a run directory, which the command line can use too."""
        with self._pipeline_lock:
            save_pipeline(self._pipeline, Path(path), force)

    @classmethod
    def load(cls, path: str | Path) -> Self:
        pipeline = load_pipeline(Path(path))
        return cls(**pipeline.model_settings.as_dict())._use(pipeline)

    @property
    def graph_(self) -> TemporalGraph:
        with self._pipeline_lock:
            return replace(self._pipeline.events, cascades=self._pipeline.cascades)

    @property
    def schedule_(self) -> Schedule:
        return self._pipeline.model_schedule

    @property
    def model_(self) -> FittedLinks:
        return self._pipeline.trained.fits

    @property
    def evaluation_(self) -> Evaluation | None:
        with self._pipeline_lock:
            return self._pipeline.evaluation

    @property
    def entropy_(self) -> pd.DataFrame:
        with self._pipeline_lock:
            return self._pipeline.entropy.copy()

    @property
    def _pipeline(self) -> LinkPipeline:
        if "_fitted" not in vars(self):
            raise NotFitted("This LinkPredictor is not fitted. Call fit or load first.")
        return self._fitted

    @property
    def _pipeline_lock(self) -> _Lock:
        return vars(self).setdefault("_lock", _Lock())

    def _use(self, pipeline: LinkPipeline) -> Self:
        with self._pipeline_lock:
            self._fitted = pipeline
        return self

    def _forecast(self, as_of: Any) -> LinkForecast:
        """It holds all that it reads, so updates from other threads cannot disturb it."""
        with self._pipeline_lock:
            return self._pipeline.forecast(as_of)
