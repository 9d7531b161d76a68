"""LinkPredictor: the whole pipeline as one estimator."""

from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from spreadcast.features.checkpoints import Checkpoints
from spreadcast.features.entropy import EntropyHistory
from spreadcast.features.inputs import Features
from spreadcast.graphs.cascades import read_cascades
from spreadcast.graphs.intake import read_events, read_pairs
from spreadcast.graphs.merging import merge, read_update
from spreadcast.graphs.schedule import Schedule, make_schedule
from spreadcast.graphs.temporal import TemporalGraph
from spreadcast.models.evaluation import Evaluation, evaluate
from spreadcast.models.fitting import LinkModel, fit_model
from spreadcast.models.forecast import LinkForecast
from spreadcast.models.settings import LinkSettings
from spreadcast.pipeline import stored_events, stored_features, stored_model
from spreadcast.pipeline.run_directory import Run
from spreadcast.reports.links import links_page
from spreadcast.reports.page import Page, Shown, joined
from spreadcast.tables.errors import InputError, notices
from spreadcast.tables.settings import Estimator
from spreadcast.tables.shelf import NO_SHELF, Shelf
from spreadcast.tables.times import format_time


class LinkPredictor(Shown, Estimator, LinkSettings):
    """Forecasts the links of the next window. The settings are the command line's options.

    After `fit`: `evaluation_` scores a model fitted on the training part alone, and predictions
    come from a refit on all events. `graph_` is the log, and `schedule_` its windows and split.
    """

    graph_: TemporalGraph
    schedule_: Schedule
    model_: LinkModel
    evaluation_: Evaluation | None
    _present: Features | None  # the indexes over `graph_`, built when first asked for
    _entropy: pd.DataFrame | None
    _shelf: Shelf
    _vectors_name = "vectors"

    def fit(self, events: Any, *, rolling: bool = False, jobs: int | None = None) -> Self:
        """`events` is anything that `read_events` takes. `rolling` also walks through the log."""
        features = self._train(read_events(events), jobs)
        self.evaluation_ = evaluate(self.model_.evaluated, features, self, rolling, jobs)
        return self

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
        if isinstance(pairs, list | tuple | np.ndarray):
            pairs = pd.DataFrame(list(pairs))
        source, target = read_pairs(pairs, self.graph_, reading)
        return self._forecast(as_of, jobs).of_pairs(source, target, explain)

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
        """The k likeliest links: of the whole graph, from one `node`, or from every node."""
        node = None if node is None else str(node).strip()
        return self._forecast(as_of, jobs).top(k, node, per_node, new_only, explain)

    def forecast_window(self, as_of: Any = None) -> tuple[float, float]:
        """The start and end, in seconds, of the window that predictions are for."""
        self._check_fitted()
        start = self.graph_.moment(as_of, max(self.graph_.present, self.schedule_.end))
        return start, start + self.schedule_.window

    def update(self, events: Any, **reading: Any) -> Self:
        """Take in new events and new users, without retraining. Overlap is counted once."""
        self._check_fitted()
        self.graph_ = read_update(self.graph_, events, reading)
        self._present, self._shelf = None, NO_SHELF
        return self

    @property
    def entropy_(self) -> pd.DataFrame:
        """Global entropy and DTWRE, window by window."""
        self._check_fitted()
        if self._entropy is None:
            self._entropy = EntropyHistory(self._trained_on, self.schedule_, self).series(None)
        return self._entropy.copy()

    def report(self, jobs: int | None = None, *, cascades: Any = None) -> Page:
        """The report, to `save` as HTML. With `cascades`, it follows the busiest of them too."""
        return self.report_with_links(jobs, cascades)[0]

    def report_with_links(self, jobs: int | None, cascades: Any) -> tuple[Page, pd.DataFrame]:
        top = self.top_links(10, explain="history" in self.groups, jobs=jobs)
        if self.evaluation_ is None:
            raise InputError("This run has no scores yet. Run: spreadcast evaluate RUN")
        graph, schedule = self.graph_, self.schedule_
        page = links_page(
            graph, schedule, self, self.model_.curve, self.evaluation_, self.entropy_, top
        )
        if cascades is None:
            return page, top
        from spreadcast.models.key_nodes import rank_nodes
        from spreadcast.pipeline.briefing import cascade_pages

        cascades = read_cascades(cascades, stances=False)
        if graph.time[-1] >= graph.present and cascades.began[0] < graph.present:
            cascades = cascades.before(graph.present)  # a mistyped date is not the present
        rank = partial(rank_nodes, graph, schedule, self, graph.present, None, jobs, self._shelf)
        zone = graph.reading["options"]["timezone"]
        pages = [*cascade_pages(cascades, rank, self.seed, zone, jobs), page]
        return joined(f"Spread forecast: {graph.reading['input']}", pages), top

    def save(self, path: str | Path, force: bool = False) -> None:
        """Write a run directory, which the command line can use too."""
        self._check_fitted()
        with Run.edit(Path(path), create=True) as run:
            ingested = run.record("ingest") or {}
            same_base = ingested.get("sha256") == stored_events.content_hash(self._trained_on)
            if same_base and not force and ingested["schedule"] == asdict(self.schedule_):
                latest = merge(stored_events.load_graph(run, latest=True), self.graph_)
            else:
                stored_events.store_ingest(run, self._trained_on, self.schedule_, self, force)
                latest = self.graph_
            if len(latest) > len(self._trained_on):
                stored_events.store_update(run, latest)
            stored_features.store_entropy(run, self.entropy_, self)
            stored_model.store_model(run, self.model_, self._vectors, self)
            if self.evaluation_ is not None:
                rolling = "rolling" in set(self.evaluation_.per_step.get("split", ()))
                stored_model.store_evaluation(run, self.evaluation_, rolling)

    @classmethod
    def load(cls, path: str | Path) -> Self:
        return Run.read(Path(path), cls.from_run)

    @classmethod
    def from_run(cls, run: Run) -> Self:
        self = cls(**run.settings.as_dict())
        self.model_, self._vectors = stored_model.load_model(run), stored_model.load_vectors(run)
        self._entropy = stored_features.cached_entropy(run)
        self._shelf = stored_events.shelf_of(run, latest=True)
        self._vectors_name = f"vectors-{run.folder('train').name}"
        self.graph_ = self._trained_on = stored_events.load_graph(run)
        if run.record("update"):
            self.graph_ = stored_events.load_graph(run, latest=True)
        self.schedule_, self._present = stored_events.load_schedule(run), None
        self.evaluation_ = stored_model.load_evaluation(run) if run.has("evaluate") else None
        return self

    def _train(self, graph: TemporalGraph, jobs: int | None) -> Features:
        schedule = make_schedule(graph, self)
        checkpoints = Checkpoints.fit(graph, schedule, self, jobs)
        features = Features.build(graph, schedule, self, checkpoints, jobs=jobs)
        self.model_ = fit_model(features, self, jobs)
        self.graph_ = self._trained_on = graph
        self.schedule_, self._vectors = schedule, checkpoints.vectors[-1]
        self._present, self._entropy, self._shelf = features, None, NO_SHELF
        return features

    def _forecast(self, as_of: Any, jobs: int | None) -> LinkForecast:
        origin, _ = self.forecast_window(as_of)
        graph, schedule = self.graph_, self.schedule_
        if origin <= self._trained_on.span[1]:
            # These weights have seen what came after the origin, so they cannot replay it.
            notices.warning(f"Fitting on the events before {format_time(origin, graph.calendar)}.")
            earlier = replace(self, window=schedule.window, stride=schedule.stride)
            features = earlier._train(graph.before(origin), jobs)
            return LinkForecast(earlier.model_.final, features, origin, jobs)
        if self._present is None:
            vectors, trained_on = self._vectors, self._trained_on
            if graph is not trained_on:
                (vectors,) = self._shelf.get(
                    self._vectors_name, lambda: [graph.renumbered(vectors, trained_on)]
                )
            checkpoints = Checkpoints(np.array([-np.inf]), [vectors])
            self._present = Features.build(graph, schedule, self, checkpoints, self._shelf, jobs)
        return LinkForecast(self.model_.final, self._present, origin, jobs)

    def _check_fitted(self) -> None:
        if not hasattr(self, "model_"):
            raise InputError("This LinkPredictor is not fitted. Call fit or load first.")
