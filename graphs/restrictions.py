"""Which pairs a list of links may hold."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from spreadcast.graphs.keys import distinct, positions, reverse_keys, split_keys
from spreadcast.graphs.pairs import PairIndex


class Pools(NamedTuple):
    sources: np.ndarray
    targets: np.ndarray


def _none() -> np.ndarray:
    return np.zeros(0, np.int64)


@dataclass(frozen=True)
class Restrictions:
    """Every array is sorted and distinct. Without `targets`, any known node may be one."""

    new_only: bool = False
    targets: np.ndarray | None = None
    excluded_sources: np.ndarray = field(default_factory=_none)
    excluded_targets: np.ndarray = field(default_factory=_none)
    excluded_pairs: np.ndarray = field(default_factory=_none)  # as canonical keys

    def pools(self, pairs: PairIndex, as_of: float) -> Pools:
        """The nodes that may be sources, and those that may be targets."""
        sources, targets = pairs.pools(as_of)
        if self.targets is not None:
            targets = self.targets
        return Pools(
            _without(sources, self.excluded_sources), _without(targets, self.excluded_targets)
        )

    def pool_sizes(self, pairs: PairIndex, as_of: float) -> tuple[int, int]:
        """The lengths of the `pools`, without a pass over all nodes."""
        sources, targets = pairs.pools(as_of)
        if self.targets is not None:
            targets = self.targets
        return _count_without(sources, self.excluded_sources), _count_without(
            targets, self.excluded_targets
        )

    def allows(self, pairs: PairIndex, keys: np.ndarray, as_of: float) -> np.ndarray:
        """Whether each pair may be listed, in the direction in which it is given."""
        source, target = split_keys(keys)
        allowed = pairs.possible(keys, as_of)
        allowed &= positions(self.excluded_sources, source) < 0
        allowed &= positions(self.excluded_targets, target) < 0
        allowed &= positions(self.excluded_pairs, pairs.canonical(keys)) < 0
        if self.targets is not None:
            allowed &= positions(self.targets, target) >= 0
        if self.new_only:
            allowed &= ~pairs.seen_before(keys, as_of)
        return allowed

    def each_once(self, pairs: PairIndex, keys: np.ndarray, as_of: float) -> np.ndarray:
        """The allowed pairs, sorted. An undirected one comes in one direction that is allowed."""
        keys = distinct(pairs.canonical(keys))
        allowed = self.allows(pairs, keys, as_of)
        if pairs.graph.directed:
            return keys[allowed]
        turned = reverse_keys(keys[~allowed])
        return np.sort(np.append(keys[allowed], turned[self.allows(pairs, turned, as_of)]))


def _without(nodes: np.ndarray, excluded: np.ndarray) -> np.ndarray:
    return nodes[positions(excluded, nodes) < 0] if len(excluded) else nodes


def _count_without(nodes: np.ndarray, excluded: np.ndarray) -> int:
    return len(nodes) - int(np.count_nonzero(positions(nodes, excluded.astype(nodes.dtype)) >= 0))
