"""LinkPredictor: the link pipeline in memory, as one estimator."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, cast

import pandas as pd

from spreadcast.core.estimator import Estimator
from spreadcast.core.parallel import parallel_config
from spreadcast.features.links.own_feature import Feature, checked_features
from spreadcast.graphs.cascades import read_cascades
from spreadcast.graphs.schedule import Schedule
from spreadcast.graphs.temporal import TemporalGraph
from spreadcast.models.backtest import Backtest
from spreadcast.models.links.evaluation import COLUMNS, MODELS, Evaluation
from spreadcast.models.links.fitted import FittedLinks
from spreadcast.models.links.forecast import LinkForecast
from spreadcast.models.links.rivals import Scorer, checked_scorers
from spreadcast.models.links.settings import LinkSettings
from spreadcast.outputs import Answer, Outputs
from spreadcast.pipeline.forecast_result import forecast_result
from spreadcast.pipeline.links import LinkPipeline
from spreadcast.pipeline.saving import load_pipeline, save_pipeline
from spreadcast.reports.result import Result, Shown

if TYPE_CHECKING:
    from spreadcast.reports.page import Page


class _Lock(threading.Condition):
    """A re-entrant lock that lets its owner be copied. The copy gets a lock of its own."""

    readers = 0  # forecasts that are reading the live indexes, without the lock

    def __reduce__(self) -> tuple[Any, ...]:
        return _Lock, ()


class LinkPredictor(Shown, Outputs, Estimator[LinkPipeline], LinkSettings):
    """Forecast who will be linked in the next window. Threads may share one.

    {settings}

    Attributes
    ----------
    evaluation_ : Evaluation or None
        The scores of a model that saw only the training part, as of `fit` or the last `evaluate`.
        Predictions come from further training on all events.
    graph_ : TemporalGraph
        The log, with its updates.
    schedule_ : Schedule
        The windows and the split that the model was trained on.
    entropy_ : pandas.DataFrame
        Global entropy and DTWRE, window by window.
    model_ : FittedLinks
        Both fits, and the training `curve`.

    Examples
    --------
    >>> import pandas, spreadcast
    >>> chats = [("ann", "bob"), ("cy", "di"), ("ann", "bob"), ("di", "eve")] * 50
    >>> log = pandas.DataFrame(chats, columns=["source", "target"]).assign(time=range(200))
    >>> model = spreadcast.LinkPredictor(window=8).fit(log)
    >>> model.top_links(1, node="cy").target.tolist()
    ['di']
    """

    def fit(
        self,
        events: Any,
        *,
        nodes: Any = None,
        features: Sequence[Feature] = (),
        scorers: Sequence[Scorer] = (),
        rolling: bool = False,
        jobs: int | None = None,
        **reading: Any,
    ) -> Self:
        """Build the features, train, and evaluate.

        Parameters
        ----------
        events
            Anything that `read_events` takes, or what it gives.
        nodes
            A table of attributes, or a list of such tables: paths or DataFrames with a column
            `node`. A column `since` says from when a row holds.
        features
            Your own, which the model reads too. The scores then show it with and without them.
        scorers
            Your own models, to be fitted and judged beside ours.
        rolling
            Also walk forward through the log, refitting four times.
        jobs
            Cores to use; all by default.
        **reading
            The options of `read_events`.

        Returns
        -------
        self
        """
        settings = LinkSettings.of(self)
        own = checked_features(features), checked_scorers(scorers, (*MODELS, *COLUMNS))
        with parallel_config(jobs):
            pipeline = LinkPipeline.in_memory(events, settings, reading, nodes)
            pipeline.features, pipeline.scorers = own
            pipeline.fit(settings)
            pipeline.evaluate(rolling)
        return self._fitted_as(pipeline)

    def top_links(
        self,
        k: int = 10,
        *,
        node: Any = None,
        per_node: bool = False,
        new_only: bool = False,
        targets: Any = None,
        exclude: Any = None,
        as_of: Any = None,
        explain: bool = False,
        jobs: int | None = None,
    ) -> pd.DataFrame:
        """List the likeliest links of the next window.

        Parameters
        ----------
        k
            How many: of the whole graph, or from each source that is asked for.
        node
            A source's id, a list of them, or a table or `pathlib.Path` with a column of them.
        per_node
            Ask for every source.
        new_only
            Leave out pairs that have been linked before.
        targets
            List only these targets: a list of ids, or a table or a path with a column of them.
        exclude
            Leave out these pairs, or these accounts: a list, a table or a path.
        as_of
            The window's start; just after the last event by default. For a time that the model
            has seen, it is fitted again on earlier events alone.
        explain
            Add the `reasons` for each link.
        jobs
            Cores to use; all by default.

        Returns
        -------
        pandas.DataFrame
            `source`, `target`, `probability`, `new` and `cold_start`, the likeliest first.
        """
        with self._forecast(as_of, jobs) as forecast:
            return forecast.top(
                k,
                node=node,
                per_node=per_node,
                new_only=new_only,
                targets=targets,
                exclude=exclude,
                explain=explain,
            )

    def activity(
        self, *, node: Any = None, as_of: Any = None, jobs: int | None = None
    ) -> pd.DataFrame:
        """Forecast the events that each node will send and receive in the next window.

        Events with a newcomer at the other end count. `result(activity=True)` adds the number of
        `newcomers`, and a `backtest`.

        Parameters
        ----------
        node, as_of, jobs
            As for `top_links`. By default, every known node is listed, the busiest first.

        Returns
        -------
        pandas.DataFrame
            `node`, and the expected counts `sent` and `received`. Each has a `_lower` and an
            `_upper` column, which bound a 90% interval.
        """
        with self._alone(jobs) as pipeline:
            return pipeline.activity(as_of).nodes(node)

    def predict(
        self,
        pairs: Any,
        *,
        as_of: Any = None,
        explain: bool = False,
        jobs: int | None = None,
        **reading: Any,
    ) -> pd.DataFrame:
        """Give the chance that each pair is linked in the next window.

        Parameters
        ----------
        pairs
            Sources and targets: a list of pairs, or a table, which is read as the log was.
        as_of, explain, jobs
            As for `top_links`.
        **reading
            Options of `read_events`, for this table alone.

        Returns
        -------
        pandas.DataFrame
            `source`, `target`, `probability` and `cold_start`, in the order given.
        """
        with self._forecast(as_of, jobs) as forecast:
            return forecast.of_pairs(pairs, reading, explain)

    def result(self, *, jobs: int | None = None, **question: Any) -> Result:
        """Give a forecast as `spreadcast predict` does, with its summary and its own report.

        Parameters
        ----------
        jobs
            Cores to use; all by default.
        **question
            `pairs` and the other arguments of `predict`; or those of `top_links`, with `top` for k;
            or `activity=True`.

        Returns
        -------
        Result
            The `links`, and the `start` and `end` of their window. With `activity`, that table
            takes the place of `links`, beside `newcomers` and a `backtest`.
        """
        with self._alone(jobs) as pipeline:
            return forecast_result(pipeline, **question)

    def forecast_window(self, as_of: Any = None) -> tuple[float, float]:
        """Give the window that a forecast is for.

        Parameters
        ----------
        as_of
            As for `top_links`.

        Returns
        -------
        tuple of float
            Its start and its end, in seconds.
        """
        with self._alone() as pipeline:
            return pipeline.forecast_window(as_of)

    def update(self, events: Any = None, *, nodes: Any = None, **reading: Any) -> Self:
        """Take in new events and new users, without retraining. Overlap is counted once.

        Parameters
        ----------
        events
            Anything that `read_events` takes. It is read as the first file was.
        nodes
            Tables with new nodes, or new values of their attributes. A row without a time holds
            from now on.
        **reading
            Options of `read_events`, for this file alone.

        Returns
        -------
        self
        """
        with self._lock:
            self.learned.update(events, reading, nodes)
        return self

    def undo_update(self) -> Self:
        """Take back the last update that added anything.

        Returns
        -------
        self
        """
        with self._alone() as pipeline:
            pipeline.undo_update()
        return self

    def evaluate(self, *, rolling: bool = False, jobs: int | None = None) -> Evaluation:
        """Score the model on the test part and on every update since, and renew `evaluation_`.

        Parameters
        ----------
        rolling, jobs
            As for `fit`.

        Returns
        -------
        Evaluation
        """
        with self._alone(jobs) as pipeline:
            return pipeline.evaluate(rolling)

    def backtest(self, jobs: int | None = None) -> Backtest:
        """Tell how often the top links of the test windows came true, beside simple rules.

        Parameters
        ----------
        jobs
            Cores to use, if updates have to be scored; all by default.

        Returns
        -------
        Backtest
            The `precision` at each `k`.
        """
        with self._alone(jobs) as pipeline:
            scores = None if pipeline.unscored_events else pipeline.evaluation
            return (scores or pipeline.evaluate()).backtest()

    def report(self, jobs: int | None = None, *, cascades: Any = None) -> "Page":
        """Draw the run's report, as `spreadcast report` does.

        Parameters
        ----------
        jobs
            Cores to use; all by default.
        cascades
            A table of cascades for the briefing, in place of the log's own.

        Returns
        -------
        Page
        """
        from spreadcast.pipeline.run_report import run_report  # which a forecast does without

        with self._alone(jobs) as pipeline:
            if cascades is not None:
                cascades = read_cascades(cascades, stances=False, like=pipeline.events)
            return run_report(pipeline, cascades).page

    def save(self, path: str | Path, force: bool = False) -> None:
        """Write a run directory, which the commands can use too.

        Parameters
        ----------
        path
            The directory. Updates that it has had meanwhile are kept.
        force
            Replace a run on other events, or one that has been trained again meanwhile.
        """
        with self._alone() as pipeline:
            save_pipeline(pipeline, Path(path), force)

    @classmethod
    def load(cls, path: str | Path, features: Sequence[Feature] = ()) -> Self:
        """Read a run's last trained model, with all its events.

        Parameters
        ----------
        path
            A run directory.
        features
            Those of your own with which it was fitted, since their code is never saved.

        Returns
        -------
        LinkPredictor
        """
        pipeline = load_pipeline(Path(path))
        pipeline.features = checked_features(features)
        return cls(**pipeline.model_settings.as_dict())._fitted_as(pipeline)

    @property
    def graph_(self) -> TemporalGraph:
        with self._alone() as pipeline:
            return replace(pipeline.events, cascades=pipeline.cascades)

    @property
    def schedule_(self) -> Schedule:
        return self.learned.model_schedule

    @property
    def model_(self) -> FittedLinks:
        return self.learned.trained.fits

    @property
    def evaluation_(self) -> Evaluation | None:
        with self._alone() as pipeline:
            return pipeline.evaluation

    @property
    def entropy_(self) -> pd.DataFrame:
        with self._alone() as pipeline:
            return pipeline.entropy.copy()

    @property
    def _lock(self) -> _Lock:
        return cast(_Lock, vars(self).get("_turns") or vars(self).setdefault("_turns", _Lock()))

    @contextmanager
    def _alone(self, jobs: int | None = None) -> Iterator[LinkPipeline]:
        """The pipeline, for one thread at a time. Its indexes change only while none reads them."""
        with self._lock, parallel_config(jobs):
            self._lock.wait_for(lambda: not self._lock.readers or self.learned.is_indexed)
            yield self.learned

    def _ask(
        self, question: Callable[[Any], Answer], stages: type, may_write: bool = False
    ) -> Answer:
        with self._alone() as pipeline:
            return question(pipeline)

    @contextmanager
    def _forecast(self, as_of: Any, jobs: int | None) -> Iterator[LinkForecast]:
        """Threads can use forecasts side by side, and an update does not wait for them."""
        lock = self._lock
        with self._alone(jobs) as pipeline:
            forecast = pipeline.forecast(as_of)
            lock.readers += 1
        try:
            with parallel_config(jobs):
                yield forecast
        finally:
            with lock:
                lock.readers -= 1
                lock.notify_all()
