"""A trained model over a live log: its indexes, and the outlook that its forecasts share."""

import shutil
from dataclasses import replace

import numpy as np

from spreadcast.core.array_cache import ArrayCache
from spreadcast.features.links.indexes import Indexes
from spreadcast.features.links.live import LiveIndexer
from spreadcast.graphs.live import LiveGraph
from spreadcast.graphs.origins import on_tick
from spreadcast.models.links.forecast import LinkForecast
from spreadcast.models.links.outlook import Outlook, outlook_time
from spreadcast.models.links.pair_forecast import PairForecast
from spreadcast.pipeline.store.events import content_hash
from spreadcast.pipeline.store.links import Trained
from spreadcast.pipeline.store.manifest import Record, fingerprint

_OUTLOOK = "outlook-"


class LiveModel:
    """`array_cache` is the frozen events'. It lets one command's outlook serve the next."""

    def __init__(
        self, indexer: LiveIndexer, trained: Trained, record: Record, array_cache: ArrayCache
    ) -> None:
        self.indexer = indexer
        self.fits = trained.fits
        self.record = record
        self.array_cache = array_cache
        self._outlook: Outlook | None = None

    @property
    def indexes(self) -> Indexes:
        return self.indexer.indexes

    def follow(self, log: LiveGraph, since: float) -> None:
        """Take in another state of the log, which is the same as the last one before a time."""
        held = self.indexer.log
        if log is held:
            return
        is_stale = not log.has_tables_of(held) or log.resolution != held.resolution
        if self._outlook and (is_stale or since < self._outlook.as_of):
            self._outlook = None
        self.indexer.follow(log, since)

    def on_tick(self, as_of: float) -> float:
        log = self.indexer.log
        return as_of if as_of == log.present else float(on_tick(log, np.array([as_of]))[0])

    def outlook(self, as_of: float) -> Outlook:
        """For a time on a tick. A model from before release 0.5 has a new one at every time."""
        if self.record.get("shares_outlook"):
            as_of = outlook_time(self.indexes, as_of)
        if self._outlook is None or self._outlook.as_of != as_of:
            self._outlook = Outlook(self.fits.final, self.indexes, as_of, self._cache_for(as_of))
        return self._outlook

    def forecast(self, as_of: float) -> LinkForecast:
        as_of = self.on_tick(as_of)
        outlook = self.outlook(as_of)
        indexes = outlook.applied_to(self.indexes)
        pairs = PairForecast(outlook, indexes, as_of, self.fits.newcomers.get("final"))
        return LinkForecast(pairs)

    def _cache_for(self, as_of: float) -> ArrayCache:
        """Named by all that an outlook depends on. Only the latest is kept."""
        folder = self.array_cache.folder
        if folder is None or self.indexes.own_features:  # whose code may have changed
            return ArrayCache()
        log = self.indexer.log
        tail = log.tail.rows
        earlier = (
            content_hash(before) if len(before := tail.before(as_of)) or before.attributes else None
        )
        posts = None if tail.posts is None else len(tail.posts)
        facts = self.record["folder"], as_of, log.resolution, earlier, posts
        prefix = f"{_OUTLOOK}{fingerprint(facts)}-"
        for group in folder.glob(f"{_OUTLOOK}*"):
            if not group.name.startswith(prefix):
                shutil.rmtree(group, ignore_errors=True)
        return replace(self.array_cache, prefix=prefix)
