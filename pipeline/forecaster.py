"""The last model that was trained, which answers even while earlier stages are being redone."""

from dataclasses import replace
from functools import partial
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from spreadcast.features.columns.coding import Coding
from spreadcast.features.entropy import EntropyHistory
from spreadcast.features.links.indexes import Indexer, Indexes
from spreadcast.features.links.live import LiveIndexer
from spreadcast.features.links.own_feature import Feature
from spreadcast.features.node2vec.checkpoints import Checkpoints
from spreadcast.graphs.schedule import Schedule
from spreadcast.graphs.temporal import TemporalGraph
from spreadcast.models.links.evaluation import Evaluation
from spreadcast.models.links.fitted import indexes_for
from spreadcast.models.links.settings import LinkSettings
from spreadcast.pipeline.event_log import EventLog
from spreadcast.pipeline.live import LiveModel
from spreadcast.pipeline.store.links import EVALUATE, FEATURES, TRAIN, Trained
from spreadcast.pipeline.store.manifest import Record

if TYPE_CHECKING:
    from spreadcast.models.activity.forecast import ActivityForecast

# It is found by name when it is needed, so that a forecast of links does not wait for torch.
_ACTIVITY_OUTLOOK = "spreadcast.models.activity.forecast:ActivityOutlook"


class Forecaster(EventLog):
    _device = "cpu"  # where it last trained, which is no part of what is stored
    features: tuple[Feature, ...] = ()  # a user's own code, which is never stored either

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
