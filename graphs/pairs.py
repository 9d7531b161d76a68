"""The index of all pairs that a log links."""

import numpy as np

from spreadcast.core.array_cache import NO_CACHE, ArrayCache, read_only
from spreadcast.graphs.keys import distinct, pair_keys, positions, reverse_keys, split_keys
from spreadcast.graphs.temporal import TemporalGraph


class PairIndex:
    """A log's events by ordered pair. An undirected event counts once in each direction."""

    def __init__(
        self,
        graph: TemporalGraph,
        array_cache: ArrayCache = NO_CACHE,
        whole_log: TemporalGraph | None = None,
    ) -> None:
        """Where `graph` has only some types of event, `whole_log` says who can send and receive."""
        self.graph = graph
        events = [read_only(column) for column in (graph.source, graph.target, graph.time)]
        if not graph.directed:
            events = array_cache.get("both-ways", lambda: _both_ways(graph))
        self.source, self.target, self.time = events
        self.keys, self.of_event, self.first_time, *self._by_arrival = array_cache.get(
            "pairs", lambda: _distinct_pairs(*events)
        )
        count = len(graph.ids)
        self._all_nodes, *self._first_in_role = array_cache.get(
            "roles",
            lambda: [
                np.arange(count, dtype=np.int32),
                *_first_times_by_role(graph if whole_log is None else whole_log),
            ],
        )
        self._first_mixed_role = float(np.maximum(*self._first_in_role).min())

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

    def seen_before(self, keys: np.ndarray, as_of: float | np.ndarray) -> np.ndarray:
        found = positions(self.keys, keys)
        return (found >= 0) & (self.first_time[found] < as_of)

    def past(self, as_of: float) -> np.ndarray:
        """The pairs linked before `as_of`, in order of their first event."""
        keys, times = self._by_arrival
        return keys[: np.searchsorted(times, as_of)]

    def is_bipartite(self, as_of: float) -> bool:
        """Whether, before `as_of`, no node has been both a source and a target."""
        return bool(as_of <= self._first_mixed_role)

    def pools(self, as_of: float) -> tuple[np.ndarray, np.ndarray]:
        """The nodes known before `as_of` that can be sources, and those that can be targets."""
        if not self.is_bipartite(as_of):
            return (self._all_nodes[: self.graph.nodes_before(as_of)],) * 2
        sources, targets = (np.flatnonzero(first < as_of) for first in self._first_in_role)
        return sources.astype(np.int32), targets.astype(np.int32)

    def can_be(self, side: str, nodes: np.ndarray, as_of: float) -> np.ndarray:
        """Which nodes are in the pool of the "source" or of the "target". A node of -1 is not."""
        if self.is_bipartite(as_of):
            return (nodes >= 0) & (self._first_in_role[side == "target"][nodes] < as_of)
        return (nodes >= 0) & (nodes < self.graph.nodes_before(as_of))

    def possible(self, keys: np.ndarray, as_of: float) -> np.ndarray:
        """Which pairs join two different nodes of the pools."""
        source, target = split_keys(keys)
        are_known = self.can_be("source", source, as_of) & self.can_be("target", target, as_of)
        return are_known & (source != target)


def _both_ways(graph: TemporalGraph) -> list[np.ndarray]:
    ends = [graph.source, graph.target]
    return [*(np.column_stack(e).ravel() for e in (ends, ends[::-1])), np.repeat(graph.time, 2)]


def _distinct_pairs(source: np.ndarray, target: np.ndarray, time: np.ndarray) -> list[np.ndarray]:
    """The sorted pairs, each event's, their first times; then pairs and times in order of those."""
    keys, of_event = np.unique(pair_keys(source, target), return_inverse=True)
    first_time = _first_times(of_event, time, len(keys))
    order = np.argsort(first_time, kind="stable")
    return [keys, of_event.astype(np.int32), first_time, keys[order], first_time[order]]


def _first_times_by_role(graph: TemporalGraph) -> list[np.ndarray]:
    firsts = [_first_times(end, graph.time, len(graph.ids)) for end in (graph.source, graph.target)]
    return firsts if graph.directed else [np.minimum(*firsts)] * 2


def _first_times(keys: np.ndarray, time: np.ndarray, count: int) -> np.ndarray:
    first = np.full(count, np.inf)
    np.minimum.at(first, keys, time)
    return first
