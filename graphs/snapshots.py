"""The undirected simple graph of a run of events."""

from typing import NamedTuple

import numpy as np

from spreadcast.graphs.keys import distinct, pair_keys, split_keys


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
