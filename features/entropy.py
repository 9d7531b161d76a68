"""Local node entropy and dynamic time-weighted Rényi entropy, in nats.

    LNE      H(v, t) = log(Σ p_u^α) / (1 - α)         u over v's neighbours in window t   Eq. 1
    global   H(t)    = Σ_v H(v, t)                                                        Eq. 2
    DTWRE    D(t)    = Σ_{k < t} exp(-λ (t - k)) H(k)                                     Eqs. 3, 4

p_u is u's degree or PageRank, normalised over v's neighbours. A node's own DTWRE, which is our
addition, weighs H(v, k) in the same way, so the nodes' values sum to D(t).
"""

from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy

from spreadcast.core.errors import InputError
from spreadcast.core.parallel import distribute, shards
from spreadcast.features.settings import EntropySettings
from spreadcast.graphs.schedule import Schedule
from spreadcast.graphs.snapshots import Snapshot, snapshot
from spreadcast.graphs.temporal import TemporalGraph

_DAMPING = 0.85
_PAGERANK_ROUNDS = 100
_NEGLIGIBLE_WEIGHT = 1e-9
_SERIES_SHARDS = 64


def renyi_entropy(weights: Sequence[float], alpha: float) -> float:
    """Compute the Rényi entropy of some weights, in nats.

    Parameters
    ----------
    weights
        Numbers of at least 0. They are normalised to sum to one.
    alpha
        The order. 1 gives Shannon's entropy, and infinity the min-entropy.

    Returns
    -------
    float

    Examples
    --------
    >>> round(renyi_entropy([1, 2, 5], alpha=0.6), 6)
    0.974562
    """
    values = np.asarray(weights, float)
    if not (values >= 0).all():
        raise InputError("Weights must be numbers of at least 0.")
    values = values[values > 0]
    alpha = EntropySettings(alpha=alpha).alpha
    return (
        float(run_entropies(values, np.array([0, len(values)]), alpha)[0]) if len(values) else 0.0
    )


def run_entropies(weights: np.ndarray, start: np.ndarray, alpha: float) -> np.ndarray:
    """The entropy of each run `weights[start[i]:start[i + 1]]`."""
    firsts, sizes = start[:-1], np.diff(start)
    p = weights / np.repeat(np.add.reduceat(weights, firsts), sizes)
    if alpha == 1:
        return -np.add.reduceat(p * np.log(p), firsts)
    if abs(alpha - 1) < 0.01:
        # Σ p^α is nearly 1 here, so work with its distance from 1.
        excess = np.add.reduceat(p * np.expm1((alpha - 1) * np.log(p)), firsts)
        return np.log1p(excess) / (1 - alpha)
    largest = np.maximum.reduceat(p, firsts)
    if alpha == np.inf:
        return -np.log(largest)
    scaled = np.add.reduceat((p / np.repeat(largest, sizes)) ** alpha, firsts)
    return np.log(scaled) / (1 - alpha) + alpha / (1 - alpha) * np.log(largest)


def local_entropy(graph: Snapshot, settings: EntropySettings) -> np.ndarray:
    """LNE of each row of a snapshot."""
    if not len(graph.nodes):
        return np.zeros(0)
    weights = graph.degree if settings.weights == "degree" else pagerank(graph)
    return run_entropies(weights[graph.neighbours].astype(float), graph.start, settings.alpha)


def pagerank(graph: Snapshot) -> np.ndarray:
    entries = np.ones(len(graph.neighbours)), graph.neighbours, graph.start
    return pagerank_by(graph.degree, scipy.sparse.csr_array(entries, (len(graph.nodes),) * 2).dot)


def pagerank_by(
    degree: np.ndarray, neighbour_sums: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    """Of a graph that is known only by a way to sum values over each node's neighbours."""
    count = len(degree)
    rank = np.full(count, 1 / max(count, 1))
    for _ in range(_PAGERANK_ROUNDS if count else 0):
        rank = (1 - _DAMPING) / count + _DAMPING * neighbour_sums(rank / degree)
    return rank


def centralities(graph: TemporalGraph, as_of: float, kind: str) -> np.ndarray:
    """Each node's "degree" or "pagerank" in the undirected graph of the events before `as_of`."""
    past = graph.before(as_of)
    whole = snapshot(past.source, past.target)
    values = np.zeros(len(graph.ids))
    values[whole.nodes] = whole.degree if kind == "degree" else pagerank(whole)
    return values


class NodeEntropy(NamedTuple):
    latest: np.ndarray  # LNE in the window that has just ended
    weighted: np.ndarray  # the node's own DTWRE
    dtwre: float


class EntropyHistory:
    """Entropy as of any time, over full windows that end at or before it."""

    def __init__(self, graph: TemporalGraph, schedule: Schedule, settings: EntropySettings) -> None:
        self.graph = graph
        self.schedule = schedule
        self.settings = EntropySettings.of(settings)
        self.forget()

    def __reduce__(self) -> tuple[Any, ...]:
        return EntropyHistory, (self.graph, self.schedule, self.settings)

    def forget(self) -> None:
        """Free what was remembered. Only origins on one grid of windows can share it."""
        self._windows: dict[tuple[int, int], tuple[np.ndarray, np.ndarray, float]] = {}
        self._last_asked: tuple[float, NodeEntropy] | None = None

    def as_of(self, nodes: np.ndarray, as_of: float) -> NodeEntropy:
        asked = self._last_asked
        if asked is None or asked[0] != as_of:
            asked = self._last_asked = as_of, self._of_every_node(as_of)
        latest, weighted, dtwre = asked[1]
        return NodeEntropy(latest[nodes], weighted[nodes], dtwre)

    def centrality(self, nodes: np.ndarray, as_of: float, kind: str) -> np.ndarray:
        """Each node's "degree", or its "pagerank" as a multiple of the mean."""
        values = centralities(self.graph, as_of, kind)
        return values[nodes] * (np.count_nonzero(values) if kind == "pagerank" else 1)

    def _of_every_node(self, as_of: float) -> NodeEntropy:
        decay, stride = self.settings.decay, self.schedule.stride
        reach = min(-np.log(_NEGLIGIBLE_WEIGHT) / decay, (as_of - self.schedule.start) / stride)
        ends = as_of - stride * np.arange(max(1, np.ceil(reach)))
        lows, highs = np.searchsorted(self.graph.time, [ends - self.schedule.window, ends])
        latest, weighted = np.zeros((2, len(self.graph.ids)))
        dtwre = 0.0
        for age in np.flatnonzero(highs > lows):
            if (window := self._windows.get(bounds := (lows[age], highs[age]))) is None:
                members, entropy = self._window(bounds)
                kept = entropy != 0  # most nodes have one neighbour, and so no entropy
                window = self._windows[bounds] = members[kept], entropy[kept], entropy.sum()
            members, entropy, total = window
            weight = np.exp(-decay * (age + 1))
            weighted[members] += weight * entropy
            dtwre += weight * total
            if age == 0:
                latest[members] = entropy
        return NodeEntropy(latest, weighted, dtwre)

    def series(self) -> pd.DataFrame:
        """Each window with events: its size, its global entropy, and DTWRE as of its start."""
        steps = self.schedule.steps(self.graph, self.schedule.start, self.schedule.end)
        bounds = np.searchsorted(self.graph.time, steps[["start", "end"]].to_numpy())

        def totals(shard: slice) -> list[tuple[int, float]]:
            return [(len(values), values.sum()) for _, values in map(self._window, bounds[shard])]

        parts = distribute(totals, shards(len(bounds), 1 + len(bounds) // _SERIES_SHARDS))
        nodes, entropy = map(np.array, zip(*chain.from_iterable(parts), strict=True))
        # Overlapping windows count only once they have ended.
        lag = int(np.ceil(self.schedule.window / self.schedule.stride))
        index, decay = steps.index.to_numpy(), self.settings.decay
        running = entropy.copy()
        for i in range(1, len(index)):
            running[i] += running[i - 1] * np.exp(-decay * (index[i] - index[i - 1]))
        ended = np.searchsorted(index, index - lag, "right") - 1
        age = np.maximum(index - index[ended] - lag + 1, 0)
        dtwre = np.where(ended >= 0, running[ended] * np.exp(-decay * age), 0)
        return steps.assign(nodes=nodes, entropy=entropy, dtwre=dtwre).reset_index(names="window")

    def _window(self, bounds: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
        events = slice(*bounds)
        graph = snapshot(self.graph.source[events], self.graph.target[events])
        return graph.nodes, local_entropy(graph, self.settings)
