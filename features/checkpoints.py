"""Node2Vec refitted at a few checkpoints, so that a query uses only earlier events."""

from dataclasses import dataclass, replace

import numpy as np

from spreadcast.features.node2vec import embed
from spreadcast.features.settings import Node2VecSettings
from spreadcast.graphs.schedule import Schedule
from spreadcast.graphs.snapshots import snapshot
from spreadcast.graphs.temporal import TemporalGraph
from spreadcast.tables.parallel import in_parallel

_TRAINING_CHECKPOINTS = 5
_STEP_BUDGET = 2_000_000
_SHORTEST_WALK = 10


@dataclass(frozen=True)
class Checkpoints:
    """`vectors[i]` has a row for each node known before `times[i]`, from earlier events."""

    times: np.ndarray
    vectors: list[np.ndarray]

    @classmethod
    def fit(
        cls,
        graph: TemporalGraph,
        schedule: Schedule,
        settings: Node2VecSettings,
        jobs: int | None,
        until: float = np.inf,
    ) -> "Checkpoints":
        """A few through the training part, then one at each cut and at the end, before `until`."""
        # The first ones crowd the start, where a log's nodes are most quickly out of date.
        shares = np.linspace(0, 1, _TRAINING_CHECKPOINTS + 1)[1:-1] ** 1.5
        start, end = schedule.part("train")
        busy = max(start, graph.time[graph.events_before(end) // 100])
        times = np.unique(
            [*(busy + shares * (end - busy)), end, schedule.validation_end, schedule.end]
        )
        return cls(np.zeros(0), []).extended(graph, list(times[times < until]), settings, jobs)

    def extended(
        self, graph: TemporalGraph, times: list[float], settings: Node2VecSettings, jobs: int | None
    ) -> "Checkpoints":
        def fit_one(time: float) -> np.ndarray:
            past = graph.before(time)
            nodes = len(past.ids)
            return embed(snapshot(past.source, past.target), nodes, _budgeted(settings, nodes))

        vectors = list(self.vectors)
        # The node2vec package draws from global generators, which threads would share.
        for fitted in in_parallel(fit_one, times, 1 if settings.backend == "dgl" else jobs):
            vectors.append(_rotated_onto(vectors[-1], fitted) if vectors else fitted)
        return Checkpoints(np.append(self.times, times), vectors)

    def latest(self, time: float) -> np.ndarray:
        index = int(np.searchsorted(self.times, time, "right")) - 1
        return self.vectors[index] if index >= 0 else self.vectors[0][:0]


def _budgeted(settings: Node2VecSettings, nodes: int) -> Node2VecSettings:
    """On a large graph, fewer and then shorter walks; at least one from every node."""
    steps = _STEP_BUDGET // max(nodes, 1)
    walks = int(np.clip(steps // settings.length, 1, settings.walks))
    length = min(settings.length, max(_SHORTEST_WALK, steps))
    return replace(Node2VecSettings.of(settings), walks=walks, length=length)


def _rotated_onto(earlier: np.ndarray, later: np.ndarray) -> np.ndarray:
    """Separate fits lie in unrelated spaces; orthogonal Procrustes turns one into the other's."""
    if not len(earlier):
        return later
    left, _, right = np.linalg.svd(later[: len(earlier)].T @ earlier)
    return later @ (left @ right)
