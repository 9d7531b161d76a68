"""Links that involve a node never seen before, from the rate at which newcomers have had them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from spreadcast.features.links.indexes import Indexes
from spreadcast.graphs.keys import split_keys

# Recent windows are read until there are this many of them, or of newcomers in them.
_MOST_WINDOWS = 50
_ENOUGH_NEWCOMERS = 200


@dataclass(frozen=True)
class ColdStart:
    """A newcomer has as many links as recent newcomers had in their first window.

    Half of them fall on the known nodes that those went to, and half evenly.
    """

    newcomers: int
    among_newcomers: float  # the chance of a link between two of them
    partners: list[np.ndarray]  # the known sources of their links, and the known targets; sorted
    pools: tuple[np.ndarray, np.ndarray]

    @classmethod
    def fit(cls, indexes: Indexes, as_of: float) -> Self:
        graph = indexes.graph
        window = indexes.schedule.window
        known_sources, known_targets = [], []  # of the newcomers' links
        newcomers = links_among_newcomers = pairs_of_newcomers = 0
        end = as_of
        for _ in range(_MOST_WINDOWS):
            if newcomers >= _ENOUGH_NEWCOMERS or not graph.nodes_before(end):
                break
            end = min(end, graph.first_seen[graph.nodes_before(end) - 1] + window)
            known = graph.nodes_before(end - window)
            joined = graph.nodes_before(end) - known
            senders, receivers = split_keys(indexes.pairs.linked_between(end - window, end))
            known_sources.append(senders[(senders < known) & (receivers >= known)])
            known_targets.append(receivers[(receivers < known) & (senders >= known)])
            links_among_newcomers += int(((senders >= known) & (receivers >= known)).sum())
            newcomers += joined
            pairs_of_newcomers += joined**2
            end -= window
        if not graph.directed:
            known_sources = known_targets = known_sources + known_targets
        return cls(
            newcomers,
            (links_among_newcomers + 0.5) / (pairs_of_newcomers + 1),
            [np.sort(np.concatenate(ends)) for ends in (known_sources, known_targets)],
            indexes.pairs.pools(as_of),
        )

    def chance(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        """Of each pair, given that its unknown ends, which are -1, join in the coming window."""
        chance = np.full(len(source), self.among_newcomers)
        for nodes, links, pool in zip((source, target), self.partners, self.pools, strict=True):
            own = np.searchsorted(links, nodes, "right") - np.searchsorted(links, nodes)
            rate = (own + (len(links) + 1) / len(pool)) / 2 / max(self.newcomers, 1)
            chance = np.where(nodes >= 0, -np.expm1(-rate), chance)
        return chance

    def likeliest_targets(self, among: np.ndarray) -> np.ndarray:
        """The same nodes, with a new source's likeliest first."""
        return among[np.argsort(-self.chance(np.full(len(among), -1), among), kind="stable")]

    @cached_property
    def usual_targets(self) -> np.ndarray:
        return self.likeliest_targets(self.pools[1])
