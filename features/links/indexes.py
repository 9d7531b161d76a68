"""The indexes over one log, from which feature blocks read."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeVar, cast

import numpy as np
import pyarrow as pa

from spreadcast.core.array_cache import NO_CACHE, ArrayCache
from spreadcast.core.errors import InputError
from spreadcast.core.sharding import build_in_shards, row_shards, scan
from spreadcast.features.columns.attributes import NodeAttributes
from spreadcast.features.columns.coding import Coding
from spreadcast.features.columns.event_kinds import EventKinds
from spreadcast.features.entropy import EntropyHistory
from spreadcast.features.links.history import History
from spreadcast.features.links.own_feature import Feature
from spreadcast.features.node2vec.checkpoints import Checkpoints
from spreadcast.features.settings import EntropySettings
from spreadcast.graphs.event_types import has_types, type_names
from spreadcast.graphs.negatives import Proposal, Proposals
from spreadcast.graphs.pairs import PairIndex
from spreadcast.graphs.roles import Roles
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
        has_context = self.context and self.context.pairs.graph.events_before(as_of)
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
        return self._once("pairs", lambda: PairIndex(self.graph, self.array_cache, self.roles))

    @property
    def roles(self) -> Roles:
        return self._once("roles", lambda: Roles(self.graph, self.array_cache))

    def link_types(self, link_type: str) -> tuple[pa.Array, int]:
        """The names of the types that are links, and how many events have them."""

        def build() -> list[Any]:
            names = type_names(self.graph, link_type)
            parts = map(self.graph.with_events, scan(len(self.graph)))
            return [names, np.array([sum(has_types(part, names).sum() for part in parts)])]

        names, (count,) = self._cache(_digest(link_type)).get("types", build)
        return names, int(count)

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
        if link_type is None or self.link_types(link_type)[1] == len(self.graph):
            return [(self.pairs, self.array_cache)]
        names, _ = self.link_types(link_type)
        caches = [self._cache(_digest(link_type, part)) for part in ("links", "context")]
        links = self._events_of_types(names, True, caches[0])
        if (training := links.events_before(schedule.train_end)) < FEWEST_EVENTS:
            raise InputError(
                f"--link-type {link_type!r} has {training} events in the training part, and "
                f"needs {FEWEST_EVENTS}. Add types, or give a longer log."
            )
        graphs = links, self._events_of_types(names, False, caches[1])
        return [(PairIndex(g, c, self.roles), c) for g, c in zip(graphs, caches, strict=True)]

    def _events_of_types(self, names: pa.Array, wanted: bool, cache: ArrayCache) -> TemporalGraph:
        """The events that have these types, or else those that have not."""
        bare = replace(self.graph, event_ids=None, posts=None, attributes=None)

        def columns(rows: slice) -> list[Any]:
            part = bare.with_events(rows)
            part = part.with_events(np.flatnonzero(has_types(part, names) == wanted))
            values = np.zeros(0) if part.values is None else part.values
            return [part.source, part.target, part.time, part.types, values]

        ((source, target, time, types, values),) = build_in_shards(
            cache,
            ["events"],
            lambda rows: [lambda: columns(rows)],
            lambda: row_shards(len(bare), cache),
        )
        events = replace(bare, source=source, target=target, time=time)
        return replace(
            events, types=pa.chunked_array(types), values=values if len(values) else None
        )

    def _cache(self, name: str) -> ArrayCache:
        return replace(self.array_cache, prefix=f"{name}-")

    def _once(self, key: Any, build: Callable[[], Built]) -> Built:
        if key not in self._built:
            self._built[key] = build()
        return cast(Built, self._built[key])


def _digest(*parts: Any) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]
