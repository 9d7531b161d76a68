"""The undirected simple graph of a run of events."""

from typing import NamedTuple

import numpy as np

from spreadcast.core.array_cache import ArrayCache, Builder
from spreadcast.core.sharding import build_in_shards, rows_within, shard_count, value_shards
from spreadcast.graphs.keys import distinct, pair_keys, split_keys
from spreadcast.graphs.temporal import TemporalGraph


class Snapshot(NamedTuple):
    """Row i is node `nodes[i]`, and its neighbours the rows `neighbours[start[i]:start[i+1]]`."""

    nodes: np.ndarray
    start: np.ndarray
    neighbours: np.ndarray

    @property
    def degree(self) -> np.ndarray:
        return np.diff(self.start)


def snapshot(source: np.ndarray, target: np.ndarray) -> Snapshot:
    keys = distinct(np.concatenate([pair_keys(source, target), pair_keys(target, source)]))
    rows, columns = split_keys(keys)
    if (loops := rows == columns).any():
        rows, columns = rows[~loops], columns[~loops]
    start = np.flatnonzero(np.diff(rows, prepend=np.int32(-1), append=np.int32(-1)))
    nodes = rows[start[:-1]]
    row_of = np.empty(nodes[-1] + 1 if len(nodes) else 0, np.int32)
    row_of[nodes] = np.arange(len(nodes))
    return Snapshot(nodes, start if len(nodes) else np.zeros(1, np.int64), row_of[columns])


def snapshot_in_shards(graph: TemporalGraph, array_cache: ArrayCache, name: str) -> Snapshot:
    """The `snapshot` of a whole log, in which every node has a neighbour."""

    def of_nodes(span: tuple[int, int]) -> list[Builder]:
        rows = rows_within([graph.source, graph.target], *span)
        part = snapshot(graph.source[rows], graph.target[rows])
        low, high = part.nodes.searchsorted(span)
        start = part.start[low : high + 1]
        neighbours = part.nodes[part.neighbours[start[0] : start[-1]]]
        return [lambda: [start - start[0], part.nodes[low:high], neighbours]]

    def spans() -> list[tuple[int, int]]:
        count = shard_count(len(graph), array_cache)
        return value_shards([graph.source, graph.target], 0, len(graph.ids), count)

    ((start, nodes, neighbours),) = build_in_shards(array_cache, [name], of_nodes, spans, [name])
    return Snapshot(nodes, start, neighbours)
