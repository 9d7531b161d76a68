"""What a live forecast knows of the log as a whole: its entropy, level and favourite nodes.

Each takes far longer than a list does, and moves slowly. So they are renewed on a grid of times,
and are as of the last of those. That depends on the events alone, and not on how they came in.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from spreadcast.core.array_cache import ArrayCache
from spreadcast.features.entropy import EntropyHistory, NodeEntropy
from spreadcast.features.links.indexes import Indexes
from spreadcast.graphs.origins import SHARED_SNAPSHOT, on_tick
from spreadcast.graphs.restrictions import Pools
from spreadcast.models.links.cold_start import ColdStart
from spreadcast.models.links.favourites import favourite_nodes
from spreadcast.models.links.level import at_level
from spreadcast.models.links.scorer import LinkScorer


def outlook_time(indexes: Indexes, as_of: float) -> float:
    """The last time of a grid that begins at the end of the model's training."""
    schedule = indexes.schedule
    step = SHARED_SNAPSHOT * schedule.window
    on_grid = schedule.end + step * max((as_of - schedule.end) // step, 0)
    return min(float(on_tick(indexes.log, np.array([on_grid]))[0]), as_of)


@dataclass(frozen=True, eq=False)
class Outlook:
    """Each part is computed when it is first needed, unless the cache has it."""

    trained: LinkScorer
    indexes: Indexes
    as_of: float
    array_cache: ArrayCache

    def applied_to(self, indexes: Indexes) -> Indexes:
        """The same indexes, with this entropy at any time."""
        return replace(indexes, entropy=_HeldEntropy(indexes.entropy, self._held))

    @cached_property
    def scorer(self) -> LinkScorer:
        def intercept() -> list[np.ndarray]:
            levelled = at_level(self.trained, self.applied_to(self.indexes), self.as_of)
            return [np.array([levelled.intercept])]

        return replace(self.trained, intercept=self.array_cache.get("level", intercept)[0].item())

    @cached_property
    def favourites(self) -> Pools:
        pools = Pools(*self.indexes.pairs.pools(self.as_of))
        question = self.scorer, self.applied_to(self.indexes), self.as_of, pools
        return Pools(*self.array_cache.get("favourites", lambda: favourite_nodes(*question)))

    @cached_property
    def cold_start(self) -> ColdStart:
        return ColdStart.fit(self.indexes, self.as_of)

    @cached_property
    def _held(self) -> "_WholeGraph":
        return _WholeGraph(self.indexes.entropy, self.as_of, self.array_cache)


class _WholeGraph:
    """Each node's measures as of one time. A last 0 serves the nodes that came later."""

    def __init__(self, entropy: EntropyHistory, as_of: float, array_cache: ArrayCache) -> None:
        self.entropy = entropy
        self.as_of = as_of
        self.array_cache = array_cache
        self._columns: dict[str, list[np.ndarray]] = {}

    def columns(self, name: str, measure: Callable[[np.ndarray], list[Any]]) -> list[np.ndarray]:
        def build() -> list[np.ndarray]:
            measures = measure(np.arange(self.entropy.graph.nodes_before(self.as_of)))
            self.entropy.forget()
            return [np.append(values, 0.0) for values in measures]

        if name not in self._columns:
            self._columns[name] = self.array_cache.get(name, build)
        return self._columns[name]


class _HeldEntropy(EntropyHistory):
    def __init__(self, entropy: EntropyHistory, held: _WholeGraph) -> None:
        vars(self).update(vars(entropy))
        self._held = held

    def __reduce__(self) -> tuple[Any, ...]:
        return _HeldEntropy, (EntropyHistory(self.graph, self.schedule, self.settings), self._held)

    def as_of(self, nodes: np.ndarray, as_of: float) -> NodeEntropy:
        held = self._held
        latest, weighted, dtwre = held.columns(
            "entropy", lambda known: list(held.entropy.as_of(known, held.as_of))
        )
        latest, weighted = (column.take(nodes, mode="clip") for column in (latest, weighted))
        return NodeEntropy(latest, weighted, dtwre[0])

    def centrality(self, nodes: np.ndarray, as_of: float, kind: str) -> np.ndarray:
        held = self._held
        (values,) = held.columns(
            kind, lambda known: [held.entropy.centrality(known, held.as_of, kind)]
        )
        return values.take(nodes, mode="clip")
