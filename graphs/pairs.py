"""Pairs of nodes as single integers, and the index of all pairs that a log links."""

from functools import cached_property

import numpy as np

from spreadcast.graphs.temporal import TemporalGraph


def pair_keys(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    return source.astype(np.int64) << 32 | target


def split_keys(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return (keys >> 32).astype(np.int32), keys.astype(np.int32)


def reverse_keys(keys: np.ndarray) -> np.ndarray:
    return pair_keys(*split_keys(keys)[::-1])


def distinct(keys: np.ndarray) -> np.ndarray:
    # np.unique hashes integers before it sorts them, which is several times slower.
    keys = np.sort(keys)
    return keys[np.append(True, keys[1:] != keys[:-1])] if len(keys) else keys


def positions(sorted_keys: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Where each key is among the sorted ones, or -1."""
    if not len(sorted_keys):
        return np.full(len(keys), -1)
    found = np.minimum(np.searchsorted(sorted_keys, keys), len(sorted_keys) - 1)
    return np.where(sorted_keys[found] == keys, found, -1)


class PairIndex:
    """A log's events by ordered pair. An undirected event counts once in each direction."""

    def __init__(self, graph: TemporalGraph) -> None:
        self.graph = graph
        self.source, self.target, self.time = graph.source, graph.target, graph.time
        if not graph.directed:
            self.source = np.column_stack([graph.source, graph.target]).ravel()
            self.target = np.column_stack([graph.target, graph.source]).ravel()
            self.time = np.repeat(graph.time, 2)
        self.keys, self.of_event = np.unique(
            pair_keys(self.source, self.target), return_inverse=True
        )
        self.first_time = _first_times(self.of_event, self.time, len(self.keys))

    def canonical(self, keys: np.ndarray) -> np.ndarray:
        """One key for the two spellings of an undirected pair."""
        return keys if self.graph.directed else np.minimum(keys, reverse_keys(keys))

    def linked_between(self, start: float, end: float) -> np.ndarray:
        """The distinct pairs with an event in [start, end), sorted."""
        events = slice(*np.searchsorted(self.graph.time, [start, end]))
        keys = pair_keys(self.graph.source[events], self.graph.target[events])
        return distinct(self.canonical(keys))

    def seen_before(self, keys: np.ndarray, time: float) -> np.ndarray:
        found = positions(self.keys, keys)
        return (found >= 0) & (self.first_time[found] < time)

    def past(self, time: float) -> np.ndarray:
        """The pairs linked before `time`, in order of their first event."""
        keys, times = self._pairs_by_arrival
        return keys[: np.searchsorted(times, time)]

    def is_bipartite(self, time: float) -> bool:
        """Whether, before `time`, no node has been both a source and a target."""
        return bool(time <= self._first_mixed_role)

    def pools(self, time: float) -> tuple[np.ndarray, np.ndarray]:
        """The nodes known before `time` that can be sources, and those that can be targets."""
        if not self.is_bipartite(time):
            return (self._all_nodes[: self.graph.nodes_before(time)],) * 2
        sources, targets = (np.flatnonzero(first < time) for first in self._first_in_role)
        return sources.astype(np.int32), targets.astype(np.int32)

    def possible(self, keys: np.ndarray, time: float) -> np.ndarray:
        """Which pairs join two different nodes of the pools."""
        source, target = split_keys(keys)
        if not self.is_bipartite(time):
            return (source != target) & (np.maximum(source, target) < self.graph.nodes_before(time))
        first_sent, first_received = self._first_in_role
        return (first_sent[source] < time) & (first_received[target] < time)

    @cached_property
    def _all_nodes(self) -> np.ndarray:
        return np.arange(len(self.graph.ids), dtype=np.int32)

    @cached_property
    def _pairs_by_arrival(self) -> tuple[np.ndarray, np.ndarray]:
        order = np.argsort(self.first_time, kind="stable")
        return self.keys[order], self.first_time[order]

    @cached_property
    def _first_in_role(self) -> list[np.ndarray]:
        count = len(self.graph.ids)
        return [_first_times(nodes, self.time, count) for nodes in (self.source, self.target)]

    @cached_property
    def _first_mixed_role(self) -> float:
        return float(np.maximum(*self._first_in_role).min())


def _first_times(keys: np.ndarray, time: np.ndarray, count: int) -> np.ndarray:
    first = np.full(count, np.inf)
    np.minimum.at(first, keys, time)
    return first
