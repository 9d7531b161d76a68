"""Time-respecting paths: each step happens strictly later than the one before it."""

import numpy as np

from spreadcast.core.kernels import kernel
from spreadcast.graphs.keys import distinct
from spreadcast.graphs.pairs import PairIndex

_SKETCH = 64  # draws kept for each node


def reach_between(pairs: PairIndex, start: float, end: float) -> tuple[np.ndarray, np.ndarray]:
    """The nodes active in [start, end), and how many others each reaches within it.

    Counts are exact below 64. Above, a bottom-k sketch estimates them to about 13%.
    """
    events = slice(*np.searchsorted(pairs.time, [start, end]))
    nodes = distinct(np.append(pairs.source[events], pairs.target[events]))
    source, target = (np.searchsorted(nodes, ends[events]) for ends in (pairs.source, pairs.target))
    draws = np.random.default_rng(0).permutation(len(nodes)).astype(np.int32)
    sketches = np.full((len(nodes), _SKETCH), len(nodes), np.int32)
    sketches[:, 0] = draws
    _merge_sketches(source, target, pairs.time[events], sketches)
    exact = (sketches < len(nodes)).sum(axis=1)
    estimate = np.maximum((_SKETCH - 1) * (len(nodes) + 1.0) / (sketches[:, -1] + 1) - 1, _SKETCH)
    return nodes, np.where(exact < _SKETCH, exact, estimate) - 1


@kernel
def _merge_sketches(
    source: np.ndarray, target: np.ndarray, time: np.ndarray, sketches: np.ndarray
) -> None:
    """Keep the lowest draws among each node and those it reaches, from the last event back."""
    empty = len(sketches)
    # A node's sketch from before the current time, so that simultaneous events form no path.
    later = sketches.copy()
    changed_at = np.full(empty, np.inf)
    merged = np.empty(_SKETCH, np.int32)
    for event in range(len(time) - 1, -1, -1):
        u, v = source[event], target[event]
        if changed_at[u] != time[event]:
            changed_at[u] = time[event]
            for k in range(_SKETCH):
                later[u, k] = sketches[u, k]
        own = sketches[u]
        other = later[v] if changed_at[v] == time[event] else sketches[v]
        i = j = 0
        for k in range(_SKETCH):
            merged[k] = min(own[i], other[j])
            i += own[i] == merged[k] and merged[k] < empty
            j += other[j] == merged[k] and merged[k] < empty
        for k in range(_SKETCH):
            own[k] = merged[k]


@kernel
def earliest_paths(
    source: np.ndarray, target: np.ndarray, time: np.ndarray, node: int, node_count: int
) -> tuple[np.ndarray, np.ndarray]:
    """The events by which a node's message could first reach each other node, and their hops."""
    arrival = np.full(node_count, np.inf)
    arrival[node] = -np.inf
    hops = np.zeros(node_count, np.int64)
    used = np.zeros(len(time), np.bool_)
    for event in range(len(time)):
        u, v = source[event], target[event]
        if arrival[u] < time[event] and arrival[v] == np.inf:
            arrival[v] = time[event]
            hops[v] = hops[u] + 1
            used[event] = True
    return np.flatnonzero(used), hops[target[used]]
