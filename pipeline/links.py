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
from typing import Any, Self

from spreadcast.core.errors import InputError, notices
from spreadcast.features.entropy import EntropyHistory
from spreadcast.features.links.indexes import Indexes
from spreadcast.features.node2vec.checkpoints import Checkpoints
from spreadcast.features.settings import LINK_WALKS, FeatureSettings, Node2VecSettings
from spreadcast.graphs.event_types import is_of_types
from spreadcast.models.links.evaluation import Evaluation
from spreadcast.models.links.fitted import FittedLinks, coding_for
from spreadcast.models.links.forecast import LinkForecast
from spreadcast.models.links.rivals import Scorer
from spreadcast.models.links.settings import LinkSettings, TrainSettings
from spreadcast.pipeline.forecaster import Forecaster
from spreadcast.pipeline.store.links import EMBEDDINGS, EVALUATE, FEATURES, TRAIN, Trained
from spreadcast.pipeline.store.memory import Store
from spreadcast.pipeline.store.migration import walks_of
from spreadcast.tables.values.times import format_time

# These are found by name when they are needed, so that a forecast does not wait for them.
_FIT_LINKS = "spreadcast.models.links.fitting:fit_links"
_FIT_RIVALS = "spreadcast.models.links.rival_fits:fit_rivals"
_EVALUATE = "spreadcast.models.links.judging:evaluate"


class LinkPipeline(Forecaster):
    """The stages after `ingest`, and the forecasts of the last model that was trained."""

    scorers: tuple[Scorer, ...] = ()  # a user's own code, which is never stored

    @classmethod
    def in_memory(
        cls, events: Any, settings: LinkSettings, reading: dict[str, Any], nodes: Any = None
    ) -> Self:
        """A pipeline that has ingested these events."""
        pipeline = cls(Store())
        pipeline.ingest(events, reading, settings, nodes=nodes)
        pipeline.store.keep_settings(settings)
        return pipeline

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
        trained = Trained(
            resolve_name(_FIT_LINKS)(indexes, settings), checkpoints.vectors[-1], coding
        )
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
            rivals = resolve_name(_FIT_RIVALS)(indexes, settings, self.scorers)
            newcomers = fits.newcomers.get("evaluated")
            scores = resolve_name(_EVALUATE)(
                fits.evaluated, indexes, settings, rolling, rivals, newcomers
            )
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
