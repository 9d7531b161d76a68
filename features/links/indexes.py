"""The indexes over one log, from which feature blocks read."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeVar, cast

import numpy as np

from spreadcast.core.array_cache import NO_CACHE, ArrayCache
from spreadcast.core.errors import InputError
from spreadcast.features.columns.attributes import NodeAttributes
from spreadcast.features.columns.coding import Coding
from spreadcast.features.columns.event_kinds import EventKinds
from spreadcast.features.entropy import EntropyHistory
from spreadcast.features.links.history import History
from spreadcast.features.links.own_feature import Feature
from spreadcast.features.node2vec.checkpoints import Checkpoints
from spreadcast.features.settings import EntropySettings
from spreadcast.graphs.event_types import is_of_types
from spreadcast.graphs.negatives import Proposal, Proposals
from spreadcast.graphs.pairs import PairIndex
from spreadcast.graphs.schedule import FEWEST_EVENTS, Schedule
from spreadcast.graphs.temporal import TemporalGraph

Built = TypeVar("Built")


@dataclass(frozen=True)
class Indexes:
    """Each index answers as of a time, from earlier events alone.

    `history` holds the events that are links, and `context` any others. Entropy and Node2Vec are
    of both together.
    """

    history: History
    entropy: EntropyHistory
    checkpoints: Checkpoints
    context: History | None = None
    kinds: EventKinds | None = None
    attributes: NodeAttributes | None = None
    own_features: tuple[Feature, ...] = ()

    @property
    def pairs(self) -> PairIndex:
        return self.history.pairs

    @property
    def graph(self) -> TemporalGraph:
        """The events that are links, among all the log's nodes."""
        return self.history.pairs.graph

    @property
    def log(self) -> TemporalGraph:
        """Every event, context included."""
        return self.entropy.graph

    @property
    def schedule(self) -> Schedule:
        return self.entropy.schedule

    def histories(self, as_of: float) -> list[History]:
        """That of the links, and that of the context once it has an event."""
        has_context = self.context and self.context.pairs.time[0] < as_of
        return [self.history, self.context] if self.context and has_context else [self.history]

    def proposal(self, links: PairIndex, as_of: float, hard: bool) -> Proposals:
        """Pairs that met only in the context must be drawn too, or no view would ever fail."""
        indexes = [links, *(history.pairs for history in self.histories(as_of)[1:])]
        return Proposals([Proposal(each, as_of, self.schedule.window, hard) for each in indexes])


class Indexer:
    """Makes the indexes over one log for any settings, and shares what those do not change."""

    def __init__(self, graph: TemporalGraph, array_cache: ArrayCache = NO_CACHE) -> None:
        self.graph = graph
        self.array_cache = array_cache
        self._built: dict[Any, Any] = {}

    @property
    def pairs(self) -> PairIndex:
        """Of every event, whatever its type."""
        return self._once("pairs", lambda: PairIndex(self.graph, self.array_cache))

    def coding(self, schedule: Schedule, link_type: str | None) -> Coding:
        key = "coding", schedule.train_end, schedule.window, link_type
        return self._once(key, lambda: Coding.fit(self.graph, schedule, link_type))

    def indexes(
        self,
        schedule: Schedule,
        settings: EntropySettings,
        checkpoints: Checkpoints,
        link_type: str | None = None,
        coding: Coding | None = None,
    ) -> Indexes:
        """Without a `coding`, no type, value or attribute is a feature."""
        window = schedule.window
        parts = self._once(("parts", link_type), lambda: self._split(link_type, schedule))
        histories = self._once(
            ("histories", link_type, window),
            lambda: [History(pairs, window, cache) for pairs, cache in parts],
        )
        entropy = EntropyHistory(self.graph, schedule, settings)
        context = histories[1] if len(histories) > 1 else None
        indexes = Indexes(histories[0], entropy, checkpoints, context)
        if coding and (coding.slots or coding.value_scale):
            name = _digest(link_type, coding.slot_of_type, coding.value_scale)
            indexes = replace(indexes, kinds=EventKinds(histories, coding, self._cache(name)))
        if coding and coding.attributes:
            name = _digest(*(code.fingerprint for code in coding.attributes))
            attributes = self._once(
                name, lambda: NodeAttributes(self.graph, coding.attributes, self._cache(name))
            )
            indexes = replace(indexes, attributes=attributes)
        return indexes

    def _split(
        self, link_type: str | None, schedule: Schedule
    ) -> list[tuple[PairIndex, ArrayCache]]:
        """The links and any context, each with its share of the cache."""
        is_link = np.ones(1, bool) if link_type is None else is_of_types(self.graph, link_type)
        if is_link.all():
            return [(self.pairs, self.array_cache)]
        training = np.count_nonzero(is_link[: self.graph.events_before(schedule.train_end)])
        if training < FEWEST_EVENTS:
            raise InputError(
                f"--link-type {link_type!r} has {training} events in the training part, and "
                f"needs {FEWEST_EVENTS}. Add types, or give a longer log."
            )

        def part(is_kept: np.ndarray, name: str) -> tuple[PairIndex, ArrayCache]:
            cache = self._cache(_digest(link_type, name))
            events = replace(self.graph, event_ids=None, posts=None, attributes=None)
            events = events.with_events(np.flatnonzero(is_kept)).cached(cache)
            return PairIndex(events, cache, whole_log=self.graph), cache

        return [part(is_link, "links"), part(~is_link, "context")]

    def _cache(self, name: str) -> ArrayCache:
        return replace(self.array_cache, prefix=f"{name}-")

    def _once(self, key: Any, build: Callable[[], Built]) -> Built:
        if key not in self._built:
            self._built[key] = build()
        return cast(Built, self._built[key])


def _digest(*parts: Any) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]
