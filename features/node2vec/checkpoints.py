"""Node2Vec refitted at a few checkpoints, so that a query uses only earlier events."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from spreadcast.core.array_cache import NO_CACHE, ArrayCache
from spreadcast.core.parallel import distribute, shards
from spreadcast.core.sharding import shard_count
from spreadcast.features.node2vec.embedding import embed
from spreadcast.features.settings import LINK_WALKS, USUAL_LENGTH, Node2VecSettings
from spreadcast.graphs.schedule import Schedule
from spreadcast.graphs.snapshots import Snapshot, snapshot, snapshot_in_shards
from spreadcast.graphs.temporal import TemporalGraph

_TRAINING_CHECKPOINTS = 5
STEP_BUDGET = 2_000_000
_HALF_PRECISION_NODES = 200_000  # beyond, the vectors would outweigh the history index
_SHORTEST_WALK = 10


@dataclass(frozen=True)
class Checkpoints:
    """`vectors[i]` has a row for each node known before `times[i]`, from earlier events."""

    times: np.ndarray
    vectors: list[np.ndarray]
    rows: np.ndarray | None = None  # each node's, or -1, where late events have moved any

    @classmethod
    def fit(
        cls,
        graph: TemporalGraph,
        schedule: Schedule,
        settings: Node2VecSettings,
        until: float = np.inf,
        array_cache: ArrayCache = NO_CACHE,
        most_walks: int = LINK_WALKS,
    ) -> "Checkpoints":
        """A few through the training part, then one at each cut and at the end, before `until`.

        Those that the cache holds are not fitted again.
        """
        # The first ones crowd the start, where a log's nodes are most quickly out of date.
        shares = np.linspace(0, 1, _TRAINING_CHECKPOINTS + 1)[1:-1] ** 1.5
        start, end = schedule.part("train")
        busy = max(start, graph.time[graph.events_before(end) // 100])
        times = np.unique(
            [*(busy + shares * (end - busy)), end, schedule.validation_end, schedule.end]
        )
        times = times[times < until]
        settings = Node2VecSettings.of(settings)
        kept = {i: array_cache.find(f"vectors-{i}") for i in range(len(times))}

        missing = [i for i, found in kept.items() if not found]
        pasts = {i: graph.before(times[i]) for i in missing}
        snapshots = {
            i: snapshot_in_shards(past, array_cache, f"snapshot-{i}")
            for i, past in pasts.items()
            if len(past) and shard_count(len(past), array_cache) > 1
        }

        def fit_one(i: int) -> list[np.ndarray]:
            return array_cache.get(
                f"unaligned-{i}", lambda: [_fit(pasts[i], snapshots.get(i), settings, most_walks)]
            )

        # The node2vec package draws from global generators, which threads would share.
        share_out = map if settings.backend == "dgl" else distribute
        fits = share_out(fit_one, missing)
        vectors: list[np.ndarray] = []
        for i, found in kept.items():
            vectors += found or array_cache.get(
                f"vectors-{i}", partial(_aligned, vectors[-1:], *next(fits))
            )
            array_cache.discard(f"unaligned-{i}")
        for i in snapshots:
            array_cache.discard(f"snapshot-{i}")
        return cls(times, vectors)

    def renumbered(self, graph: TemporalGraph, earlier: TemporalGraph) -> "Checkpoints":
        """For a later state of the log, in which late rows may have changed the nodes' numbers."""
        return Checkpoints(self.times, [graph.renumbered(rows, earlier) for rows in self.vectors])

    @property
    def dimensions(self) -> int:
        return int(self.vectors[0].shape[1])

    def latest(self, as_of: float) -> np.ndarray:
        index = int(np.searchsorted(self.times, as_of, "right")) - 1
        return self.vectors[index] if index >= 0 else self.vectors[0][:0]

    def vectors_of(self, nodes: np.ndarray, as_of: float) -> np.ndarray:
        """From the latest checkpoint. A node that is newer, or is -1, has zeros."""
        fitted = self.latest(as_of)
        if self.rows is not None:
            nodes = np.where(nodes < 0, -1, self.rows[nodes])
        vectors = np.zeros((*nodes.shape, fitted.shape[1]), np.float32)
        known = (nodes >= 0) & (nodes < len(fitted))
        vectors[known] = fitted[nodes[known]]
        return vectors


def _fit(
    past: TemporalGraph, built: Snapshot | None, settings: Node2VecSettings, most_walks: int
) -> np.ndarray:
    nodes = len(past.ids)
    vectors = embed(
        built or snapshot(past.source, past.target), nodes, _budgeted(settings, nodes, most_walks)
    )
    return vectors.astype(np.float16) if nodes > _HALF_PRECISION_NODES else vectors


def _budgeted(settings: Node2VecSettings, nodes: int, most_walks: int) -> Node2VecSettings:
    """On a large graph, fewer and then shorter walks, unless the user has chosen them."""
    steps = STEP_BUDGET // max(nodes, 1)
    length = settings.length or int(np.clip(steps, _SHORTEST_WALK, USUAL_LENGTH))
    walks = settings.walks or int(np.clip(steps // length, 1, most_walks))
    return replace(settings, walks=walks, length=length)


def _aligned(previous: list[np.ndarray], later: np.ndarray) -> list[np.ndarray]:
    """Separate fits lie in unrelated spaces; orthogonal Procrustes turns one into the other's."""
    if not previous or not len(earlier := previous[0]):
        return [later]
    common = later[: len(earlier)]
    overlap = sum(
        common[rows].astype(np.float32).T @ earlier[rows].astype(np.float32)
        for rows in shards(len(earlier), _HALF_PRECISION_NODES)
    )
    left, _, right = np.linalg.svd(overlap)
    turned = np.empty(later.shape, later.dtype)
    for rows in shards(len(later), _HALF_PRECISION_NODES):
        turned[rows] = later[rows].astype(np.float32) @ (left @ right)
    return [turned]
