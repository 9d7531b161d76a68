"""Node2Vec (Grover and Leskovec, 2016) on an undirected, unweighted graph."""

import numpy as np

from spreadcast.core import limits
from spreadcast.core.extras import import_extra
from spreadcast.core.parallel import shards
from spreadcast.features.node2vec.skipgram import train_on_walks
from spreadcast.features.node2vec.walks import random_walks
from spreadcast.features.settings import USUAL_LENGTH, USUAL_WALKS, Node2VecSettings
from spreadcast.graphs.snapshots import Snapshot

# The rate falls as the steps for each node rise; a small graph is otherwise learned by heart.
_RATE_TIMES_STEPS = 5.0
_FIRST_RATES = (0.005, 0.025)  # the least and the most
_FINAL_RATE = 0.0001
_SHARD_STEPS = 20_000
_NOISE_POWER = 0.75
_MOST_NUMBERS = 32_000_000_000  # in all vectors together
_MOST_STEPS = 100_000_000_000


def embed(graph: Snapshot, node_count: int, settings: Node2VecSettings) -> np.ndarray:
    """A vector for each of the nodes 0 to `node_count`."""
    walks = settings.walks or USUAL_WALKS
    length = settings.length or USUAL_LENGTH
    limits.enforce(
        node_count * settings.dimensions,
        _MOST_NUMBERS,
        "Nodes × --dimensions",
        "Lower --dimensions.",
    )
    limits.enforce(
        node_count * walks * length,
        _MOST_STEPS,
        "Nodes × --walks × --length",
        "Lower --walks or --length.",
    )
    fit = _fit_with_package if settings.backend == "dgl" else _fit
    if len(graph.nodes) == node_count > 0:
        return fit(graph, settings, walks, length)
    vectors = np.zeros((node_count, settings.dimensions), np.float32)
    if len(graph.nodes):
        vectors[graph.nodes] = fit(graph, settings, walks, length)
    return vectors


def _fit(graph: Snapshot, settings: Node2VecSettings, walks: int, length: int) -> np.ndarray:
    rng = np.random.default_rng(settings.seed)
    rows, size = len(graph.nodes), settings.dimensions
    vectors, contexts = _aligned_zeros(rows, size), _aligned_zeros(rows, size)
    rng.random(dtype=np.float32, out=vectors)
    vectors -= 0.5
    vectors /= size
    # Walks visit a node in proportion to its degree, so no count of visits is needed.
    mass = np.cumsum(graph.degree**_NOISE_POWER)
    slots = 8 * rows
    noise = np.searchsorted(mass, (np.arange(slots) + 0.5) * mass[-1] / slots).astype(np.int32)
    starts = np.concatenate([rng.permutation(rows).astype(np.int32) for _ in range(walks)])
    parts = shards(len(starts), max(1, min(_SHARD_STEPS // length, len(starts) // 50)))
    p, q = float(settings.p), float(settings.q)
    first_rate = np.clip(_RATE_TIMES_STEPS / walks / length, *_FIRST_RATES)
    for part, rate in zip(parts, np.linspace(first_rate, _FINAL_RATE, len(parts)), strict=True):
        walk_state, train_state = rng.integers(2**63, size=2, dtype=np.uint64)
        paths = random_walks(graph, starts[part], length, p, q, walk_state)
        train_on_walks(vectors, contexts, paths, noise, settings.context, rate, train_state)
    # With its context vector added, a node lies close to its neighbours as well as to its peers.
    vectors += contexts
    return vectors


def _aligned_zeros(rows: int, size: int) -> np.ndarray:
    """Rows that start on a cache line are read and written much faster."""
    flat = np.zeros(rows * size + 16, np.float32)
    skip = -flat.ctypes.data % 64 // 4
    return flat[skip : skip + rows * size].reshape(rows, size)


def _fit_with_package(
    graph: Snapshot, settings: Node2VecSettings, walks: int, length: int
) -> np.ndarray:
    networkx = import_extra("networkx", "paper")
    rows = np.arange(len(graph.nodes))
    edges = zip(np.repeat(rows, graph.degree).tolist(), graph.neighbours.tolist(), strict=True)
    walker = import_extra("node2vec", "paper").Node2Vec(
        networkx.Graph(edges),
        dimensions=settings.dimensions,
        walk_length=length,
        num_walks=walks,
        p=settings.p,
        q=settings.q,
        workers=1,  # more than one would make the result differ from run to run
        quiet=True,
        seed=settings.seed,
    )
    model = walker.fit(window=settings.context, min_count=1, epochs=1, seed=settings.seed)
    return model.wv[[str(row) for row in rows]]
