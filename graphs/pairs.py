"""The index of all pairs that a log links."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from spreadcast.core.array_cache import NO_CACHE, ArrayCache, Builder, read_only
from spreadcast.core.sharding import (
    build_in_shards,
    row_shards,
    rows_within,
    shard_count,
    value_shards,
)
from spreadcast.graphs.keys import distinct, pair_keys, positions, reverse_keys, split_keys
from spreadcast.graphs.roles import Roles
from spreadcast.graphs.temporal import TemporalGraph


class NodeShard(NamedTuple):
    """All the events that some nodes sent or received, and so all the events of those pairs."""

    nodes: range
    rows: np.ndarray | slice  # in the whole index
    source: np.ndarray
    target: np.ndarray
    time: np.ndarray
    keys: np.ndarray  # the distinct pairs, sorted
    of_event: np.ndarray  # each event's place in `keys`

    @property
    def own_pairs(self) -> range:
        """The places in `keys` of the pairs whose source is one of the nodes."""
        bounds = np.array([self.nodes.start, self.nodes.stop], np.int64) << 32
        return range(*self.keys.searchsorted(bounds))


class PairIndex:
    """A log's events by ordered pair. An undirected event counts once in each direction."""

    def __init__(
        self, graph: TemporalGraph, array_cache: ArrayCache = NO_CACHE, roles: Roles | None = None
    ) -> None:
        """Where `graph` has only some types of event, the whole log's `roles` say who can send."""
        self.graph = graph
        self.roles = roles or Roles(graph, array_cache)
        self._array_cache = array_cache
        events = [read_only(column) for column in (graph.source, graph.target, graph.time)]
        if not graph.directed:
            (events,) = build_in_shards(
                array_cache,
                ["both-ways"],
                lambda rows: [lambda: ordered_events(graph, rows)],
                lambda: row_shards(len(graph), array_cache),
            )
        self.source, self.target, self.time = events
        ((self.keys, self.first_time),) = build_in_shards(
            array_cache, ["pairs"], self._first_meetings, self.node_ranges
        )
        (self._by_arrival,) = build_in_shards(
            array_cache, ["arrivals"], self._arrivals, self._time_spans
        )

    @property
    def count(self) -> int:
        return len(self.keys)

    @property
    def of_event(self) -> np.ndarray:
        """Each event's pair, as a place in `keys`."""
        return self._numbered[1]

    def node_ranges(self) -> list[range]:
        """The nodes of each shard in which the log is indexed."""
        count = shard_count(len(self.time), self._array_cache)
        spans = value_shards([self.source, self.target], 0, len(self.graph.ids), count)
        return [range(*span) for span in spans]

    def shard(self, nodes: range) -> NodeShard:
        events = self.source, self.target, self.time
        if len(nodes) == len(self.graph.ids):
            return NodeShard(nodes, slice(None), *events, *self._numbered)
        rows = rows_within(events[:2], nodes.start, nodes.stop)
        source, target, time = (read_only(column[rows]) for column in events)
        return NodeShard(nodes, rows, source, target, time, *_number_pairs(source, target))

    def canonical(self, keys: np.ndarray) -> np.ndarray:
        """One key for the two spellings of an undirected pair."""
        return keys if self.graph.directed else np.minimum(keys, reverse_keys(keys))

    def linked_between(self, start: float, end: float) -> np.ndarray:
        """The distinct pairs with an event in [start, end), sorted."""
        events = slice(*np.searchsorted(self.graph.time, [start, end]))
        keys = pair_keys(self.graph.source[events], self.graph.target[events])
        return distinct(self.canonical(keys))

    def latest_events(self, as_of: float, count: int) -> slice:
        """The rows of up to `count` events just before `as_of`."""
        end = int(np.searchsorted(self.time, as_of))
        return slice(max(0, end - count), end)

    def numbers(self, keys: np.ndarray) -> np.ndarray:
        """Each pair's number, which is below `count`; or -1."""
        return positions(self.keys, keys)

    def first_times(self, numbers: np.ndarray) -> np.ndarray:
        """When each numbered pair first met; infinite for -1."""
        times = np.full(len(numbers), np.inf)
        times[numbers >= 0] = self.first_time[numbers[numbers >= 0]]
        return times

    def seen_before(self, keys: np.ndarray, as_of: float | np.ndarray) -> np.ndarray:
        return self.first_times(self.numbers(keys)) < as_of

    def past(self, as_of: float) -> np.ndarray:
        """The pairs linked before `as_of`, in order of their first event."""
        keys, times = self._by_arrival
        return keys[: np.searchsorted(times, as_of)]

    def is_bipartite(self, as_of: float) -> bool:
        return self.roles.is_bipartite(as_of)

    def pools(self, as_of: float) -> tuple[np.ndarray, np.ndarray]:
        return self.roles.pools(as_of)

    def can_be(self, side: str, nodes: np.ndarray, as_of: float) -> np.ndarray:
        return self.roles.can_be(side, nodes, as_of)

    def possible(self, keys: np.ndarray, as_of: float) -> np.ndarray:
        """Which pairs join two different nodes of the pools."""
        source, target = split_keys(keys)
        are_known = self.can_be("source", source, as_of) & self.can_be("target", target, as_of)
        return are_known & (source != target)

    @cached_property
    def _numbered(self) -> list[np.ndarray]:
        return self._array_cache.get("numbered", lambda: _number_pairs(self.source, self.target))

    def _first_meetings(self, nodes: range) -> list[Builder]:
        shard = self.shard(nodes)
        first_time = np.full(len(shard.keys), np.inf)
        np.minimum.at(first_time, shard.of_event, shard.time)
        own = slice(shard.own_pairs.start, shard.own_pairs.stop)
        return [lambda: [shard.keys[own], first_time[own]]]

    def _time_spans(self) -> list[tuple[float, float]]:
        count = shard_count(len(self.time), self._array_cache)
        return value_shards([self.first_time], -np.inf, np.inf, count)

    def _arrivals(self, span: tuple[float, float]) -> list[Builder]:
        pairs = rows_within([self.first_time], *span)
        pairs = pairs[np.argsort(self.first_time[pairs], kind="stable")]
        return [lambda: [self.keys[pairs], self.first_time[pairs]]]


def ordered_events(graph: TemporalGraph, rows: slice) -> list[np.ndarray]:
    """The source, target and time of some events; each way in turn, if they have no direction."""
    *ends, time = graph.source[rows], graph.target[rows], graph.time[rows]
    if graph.directed:
        return [*ends, time]
    return [*(np.column_stack(e).ravel() for e in (ends, ends[::-1])), np.repeat(time, 2)]


def _number_pairs(source: np.ndarray, target: np.ndarray) -> list[np.ndarray]:
    keys, of_event = np.unique(pair_keys(source, target), return_inverse=True)
    return [keys, read_only(of_event.astype(np.int32))]
