"""Node2Vec's second-order random walks.

From v, having come from t, the walk moves to a neighbour x with weight 1/p if x is t, 1 if x is
a neighbour of t, and 1/q otherwise. Rejection sampling needs no table of these weights.
"""

import numpy as np

from spreadcast.core.kernels import kernel
from spreadcast.graphs.snapshots import Snapshot


@kernel(inline="always")
def advance(state: np.uint64) -> np.uint64:
    """One step of a 64-bit linear congruential generator (Knuth's constants)."""
    return state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)


@kernel(inline="always")
def below(state: np.uint64, bound: int) -> np.int64:
    """A whole number under `bound`, from the state's high bits."""
    return np.int64(((state >> np.uint64(32)) * np.uint64(bound)) >> np.uint64(32))


@kernel
def random_walks(
    graph: Snapshot, origins: np.ndarray, length: int, p: float, q: float, state: np.uint64
) -> np.ndarray:
    """A walk of rows from each origin row."""
    start, neighbours = graph.start, graph.neighbours
    walks = np.empty((len(origins), length), np.int32)
    for i in range(len(origins)):  # assigning a whole column would triple the time to compile
        walks[i, 0] = origins[i]
    ceiling = max(1.0, 1 / q)
    # A heavy return step is drawn apart, so that a small p does not slow the rejection.
    extra_return = max(0.0, 1 / p - ceiling)
    # All walks take each step together: their memory reads then overlap.
    for step in range(1, length):
        for walk in walks:
            first = start[walk[step - 1]]
            degree = start[walk[step - 1] + 1] - first
            while True:
                state = advance(state)
                chosen = neighbours[first + below(state, degree)]
                if step == 1 or degree == 1 or (p == 1 and q == 1):
                    break
                previous = walk[step - 2]
                state = advance(state)
                height = below(state, 1 << 30) / (1 << 30) * (ceiling + extra_return / degree)
                if height >= ceiling:
                    chosen = previous
                    break
                if chosen == previous:
                    weight = 1 / p
                elif height < min(1.0, 1 / q):
                    break
                else:
                    around = neighbours[start[previous] : start[previous + 1]]
                    at = min(np.searchsorted(around, chosen), len(around) - 1)
                    weight = 1.0 if around[at] == chosen else 1 / q
                if height < weight:
                    break
            walk[step] = chosen
    return walks
