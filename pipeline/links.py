"""The link pipeline: features, training, evaluation and forecasts, over a store.

The commands run it on a run directory, and `LinkPredictor` and the studies on a store in memory.
A stage is passed over where its output would come out the same.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from spreadcast.core.errors import InputError, notices
from spreadcast.features.columns.coding import Coding
from spreadcast.features.entropy import EntropyHistory
from spreadcast.features.links.indexes import Indexer, Indexes
from spreadcast.features.links.live import LiveIndexer
from spreadcast.features.links.own_feature import Feature
from spreadcast.features.node2vec.checkpoints import Checkpoints
from spreadcast.features.settings import LINK_WALKS, FeatureSettings, Node2VecSettings
from spreadcast.graphs.event_types import is_of_types
from spreadcast.graphs.schedule import Schedule
from spreadcast.graphs.temporal import TemporalGraph
from spreadcast.models.links.evaluation import Evaluation, evaluate
from spreadcast.models.links.fitting import FittedLinks, coding_for, fit_links, indexes_for
from spreadcast.models.links.forecast import LinkForecast
from spreadcast.models.links.rivals import Scorer, fit_rivals
from spreadcast.models.links.settings import LinkSettings, TrainSettings
from spreadcast.pipeline.event_log import EventLog
from spreadcast.pipeline.live import LiveModel
from spreadcast.pipeline.store.links import EMBEDDINGS, EVALUATE, FEATURES, TRAIN, Trained
from spreadcast.pipeline.store.manifest import Record
from spreadcast.pipeline.store.memory import Store
from spreadcast.pipeline.store.migration import walks_of
from spreadcast.tables.values.times import format_time

if TYPE_CHECKING:
    from spreadcast.models.activity.forecast import ActivityForecast

# It is found by name when it is needed, so that a forecast of links does not wait for torch.
_ACTIVITY_OUTLOOK = "spreadcast.models.activity.forecast:ActivityOutlook"


class LinkPipeline(EventLog):
    """The stages after `ingest`, and the forecasts of the last model that was trained."""

    _device = "cpu"  # where it last trained, which is no part of what is stored
    # A user's own code, which is never stored either.
    features: tuple[Feature, ...] = ()
    scorers: tuple[Scorer, ...] = ()

    @classmethod
    def in_memory(
        cls, events: Any, settings: LinkSettings, reading: dict[str, Any], nodes: Any = None
    ) -> Self:
        """A pipeline that has ingested these events."""
        pipeline = cls(Store())
        pipeline.ingest(events, reading, settings, nodes=nodes)
        pipeline.store.keep_settings(settings)
        return pipeline

    # The stages

    @contextmanager
    def retraining(self) -> Iterator[None]:
        """The stages inside replace a trained model together, or leave the run as it was."""
        with self.store.transaction() if "train" in self.store.manifest.stages else nullcontext():
            yield

    def fit(self, settings: LinkSettings) -> None:
        """Take in any updates, build the features, and train."""
        if settings.link_type is not None:  # a slip is told before the long work begins
            is_of_types(self.events, settings.link_type)
        with self.retraining():
            self.build_features(settings)
            self.train(settings)

    def build_features(self, settings: FeatureSettings) -> bool:
        """Fit Node2Vec, and compute entropy by window. Tells whether the vectors were reused."""
        self.split_again({})
        settings = FeatureSettings.of(settings)
        walking = Node2VecSettings.of(settings).to_json()
        reused = self.store.is_current("embeddings", (walking, LINK_WALKS))
        if not reused:
            notices.info("Fitting Node2Vec")
            self._begin_embeddings(walking, LINK_WALKS)
        self._checkpoints(settings)
        if not self.store.is_current("features", settings.to_json()):
            series = EntropyHistory(self.ingested, self.schedule, settings).series()
            with self.store.transaction():
                self.store.put(FEATURES, series, settings.to_json())
                self.store.keep_settings(settings)
        return reused

    def train(self, settings: LinkSettings) -> FittedLinks:
        """Fit a model on the training part, and another on all events."""
        self.store.require("features")
        if self.store.has_updates:
            run = self.store.quoted_path
            raise InputError(
                f"{run} has events newer than its features. Run: spreadcast features {run}"
            )
        training = TrainSettings.of(settings)
        self._device = settings.device
        with self.retraining():
            self.build_features(settings)  # if the seed, the back end or the code has changed
            if not self.store.is_current("train", self._training_inputs(training)):
                self._train(settings)
        return self.trained.fits

    def _training_inputs(self, training: TrainSettings) -> Any:
        return training.to_json(), [feature.name for feature in self.features]

    def _train(self, settings: LinkSettings) -> None:
        notices.info("Training")
        training = TrainSettings.of(settings)
        checkpoints = self._checkpoints(settings)
        ingested = self.store.require("ingest")
        coding = coding_for(self._indexer(ingested), self.schedule, settings)
        indexes = self._indexes(ingested, self.schedule, settings, checkpoints, coding)
        trained = Trained(fit_links(indexes, settings), checkpoints.vectors[-1], coding)
        with self.store.transaction():
            self.store.put(
                TRAIN,
                trained,
                self._training_inputs(training),
                settings=LinkSettings.of(settings).to_json(),
                trained_on=self.store.require("ingest"),
                most_walks=LINK_WALKS,
                shares_outlook=True,
                trained_at=time.time(),
            )
            self.store.keep_settings(training)

    def evaluate(self, rolling: bool = False) -> Evaluation:
        """Score the model that saw only the training part. Updates lengthen the test part."""
        self.store.require("train")
        record = self.events_record
        inputs = rolling, record["folder"] if self.store.has_updates else None
        if not self.store.is_current("evaluate", inputs):
            notices.info("Evaluating")
            settings = self.model_settings
            indexes = self.evaluation_indexes()
            fits = self.trained.fits
            rivals = fit_rivals(indexes, settings, self.scorers)
            newcomers = fits.newcomers.get("evaluated")
            scores = evaluate(fits.evaluated, indexes, settings, rolling, rivals, newcomers)
            self.store.put(
                EVALUATE, scores, inputs, rolling=rolling, scored_events=len(self.events)
            )
        return self.store.get(EVALUATE, self.store.require("evaluate"))

    def evaluation_indexes(self) -> Indexes:
        """Over all events, with the Node2Vec vectors that were known at each time."""
        record, settings = self.events_record, self.model_settings
        schedule = self.extended_schedule
        checkpoints = self._checkpoints(settings, walks_of(self.model_record))
        if (graph := self.events_of(record)) is not self.ingested:
            checkpoints = checkpoints.renumbered(graph, self.ingested)
        return self._indexes(record, schedule, settings, checkpoints, self.trained.coding)

    # The last trained model, which answers even while earlier stages are being redone

    @property
    def model_record(self) -> Record:
        record = self.store.manifest.stages.get("train")
        return record if record and "trained_on" in record else self.store.require("train")

    @property
    def trained(self) -> Trained:
        return self.store.get(TRAIN, self.model_record)

    @property
    def model_settings(self) -> LinkSettings:
        return replace(LinkSettings.from_json(self.model_record["settings"]), device=self._device)

    @property
    def model_schedule(self) -> Schedule:
        return Schedule(**self.model_record["trained_on"]["schedule"])

    @property
    def evaluation(self) -> Evaluation | None:
        """The model's latest scores, if it has any."""
        record = self._evaluation_record
        return self.store.get(EVALUATE, record) if record else None

    @property
    def unscored_events(self) -> int:
        """How many events have come since `evaluation` was made."""
        record = self._evaluation_record
        scored = record and record.get("scored_events")
        return len(self.live) - (scored or len(self._trained_on))

    @property
    def entropy(self) -> pd.DataFrame:
        """Global entropy and DTWRE in each window of the events that the model learned from."""
        record = self.store.record("features")
        if record and self.store.record("train") and self.store.is_intact(record):
            return self.store.get(FEATURES, record)
        return EntropyHistory(self._trained_on, self.model_schedule, self.model_settings).series()

    def forecast_window(self, as_of: Any = None) -> tuple[float, float]:
        """The start and end, in seconds, of the window that a forecast is for."""
        log = self.live
        start = log.moment(as_of, log.present)
        return start, start + self.model_schedule.window

    def forecast(self, as_of: Any = None) -> LinkForecast:
        """The model's view of the window after `as_of`, which by default is the present."""
        start, _ = self.forecast_window(as_of)
        if start <= self._trained_on.time[-1]:
            # These weights have seen what came after that time, so they cannot replay it.
            graph, schedule = self.events, self.model_schedule
            notices.warning(f"Fitting on the events before {format_time(start, graph.calendar)}.")
            settings = replace(self.model_settings, **schedule.as_settings())
            earlier = self.in_memory(graph.before(start), settings, {})
            earlier.features = self.features
            earlier.fit(settings)
            return earlier._live_model().forecast(start)
        if not self.store.record("train"):
            notices.warning(
                "The run's features have changed since it was trained, so this is the earlier "
                f"model's forecast. For a new one: spreadcast run {self.store.quoted_path}"
            )
        return self._live_model().forecast(start)

    def activity(self, as_of: Any = None) -> "ActivityForecast":
        """What each node will do in the window after `as_of`. It needs no link model's weights."""
        start, _ = self.forecast_window(as_of)
        model = self._live_model()
        start = model.on_tick(start)
        outlook = model.outlook(start)
        question = model.indexes.history, self.model_schedule, outlook.as_of
        fit = partial(resolve_name(_ACTIVITY_OUTLOOK), *question, self.model_settings.seed)
        return self.remember("activity", outlook, fit).forecast(model.indexer.log, start)

    @property
    def is_indexed(self) -> bool:
        """Whether a forecast would leave the live indexes as they are, for others to read."""
        built = self._latest_built.get("live model")
        return built is None or built[1].indexer.log is self.live

    def _live_model(self) -> LiveModel:
        key = self.frozen_record["folder"], self.model_record["folder"], self.features
        model = self.remember("live model", key, self._model_over_frozen_events)
        try:
            model.follow(self.live, self.changed_from)
        except BaseException:  # as after Ctrl-C, which may leave the indexes half changed
            del self._latest_built["live model"]
            raise
        self.changed_from = np.inf
        return model

    def _model_over_frozen_events(self) -> LiveModel:
        record, settings = self.frozen_record, self.model_settings
        array_cache = self.store.array_cache(record)
        vectors = self.trained.vectors
        if record["folder"] != self.model_record["trained_on"]["folder"]:
            (vectors,) = array_cache.get(
                f"vectors-{self.model_record['folder']}",
                lambda: [self.events_of(record).renumbered(self.trained.vectors, self._trained_on)],
            )
        checkpoints = Checkpoints(np.array([-np.inf]), [vectors])
        coding = self.trained.coding
        indexes = self._indexes(record, self.model_schedule, settings, checkpoints, coding)
        link_types = None
        if settings.link_type is not None:
            link_types, _ = self._indexer(record).link_types(settings.link_type)
        indexer = LiveIndexer(indexes, self.frozen, link_types)
        self.changed_from = -np.inf
        return LiveModel(indexer, self.trained, self.model_record, array_cache)

    @property
    def _trained_on(self) -> TemporalGraph:
        return self.events_of(self.model_record["trained_on"])

    @property
    def _evaluation_record(self) -> Record | None:
        record = self.store.manifest.stages.get("evaluate")
        is_the_models = record and record["built_on"] == self.model_record["fingerprint"]
        return record if record and is_the_models and self.store.exists(record) else None

    # Indexes

    def _indexes(
        self,
        events: Record,
        schedule: Schedule,
        settings: LinkSettings,
        checkpoints: Checkpoints,
        coding: Coding,
    ) -> Indexes:
        indexes = indexes_for(self._indexer(events), schedule, settings, checkpoints, coding)
        return replace(indexes, own_features=self.features)

    def _indexer(self, events: Record) -> Indexer:
        return self.remember(
            "indexer",
            events["folder"],
            lambda: Indexer(self.events_of(events), self.store.array_cache(events)),
        )

    def _checkpoints(self, settings: Node2VecSettings, most_walks: int = LINK_WALKS) -> Checkpoints:
        """Node2Vec over the ingested events. Whatever the store lacks of it is fitted."""
        walking = Node2VecSettings.of(settings).to_json()
        record = self.store.record("embeddings")
        is_usable = (
            record
            and self.store.exists(record)
            and walking.items() <= record["settings"].items()
            and walks_of(record) == most_walks
        )
        if not is_usable:
            self._begin_embeddings(walking, most_walks)
        record = self.store.require("embeddings")
        fit = partial(
            Checkpoints.fit, self.ingested, self.schedule, settings, most_walks=most_walks
        )
        array_cache = self.store.array_cache(record)
        return self.remember("checkpoints", record["folder"], lambda: fit(array_cache=array_cache))

    def _begin_embeddings(self, walking: dict[str, Any], most_walks: int) -> None:
        inputs = walking, most_walks
        self.store.put(EMBEDDINGS, None, inputs, settings=walking, most_walks=most_walks)
