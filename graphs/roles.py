"""Which nodes can send and which can receive, for as long as no node has done both."""

from copy import copy
from typing import Self

import numpy as np

from spreadcast.core.array_cache import NO_CACHE, ArrayCache
from spreadcast.core.sharding import scan
from spreadcast.core.spliced import Growable
from spreadcast.graphs.temporal import TemporalGraph


class Roles:
    """A node's role is that of its first event."""

    def __init__(self, log: TemporalGraph, array_cache: ArrayCache = NO_CACHE) -> None:
        self.log = log
        *columns, mixed_at = array_cache.get("roles", self._build)
        self._all_nodes, self._is_target, *self._in_role = map(Growable, columns)
        self._mixed_at = float(mixed_at[0])

    def is_bipartite(self, as_of: float) -> bool:
        """Whether, before `as_of`, no node has been both a source and a target."""
        return as_of <= self._mixed_at

    def pools(self, as_of: float) -> tuple[np.ndarray, np.ndarray]:
        """The nodes known before `as_of` that can be sources, and those that can be targets."""
        known = np.int32(self.log.nodes_before(as_of))
        if not self.is_bipartite(as_of):
            return (self._all_nodes.rows[:known],) * 2
        sources, targets = (role.rows[: role.rows.searchsorted(known)] for role in self._in_role)
        return sources, targets

    def can_be(self, side: str, nodes: np.ndarray, as_of: float) -> np.ndarray:
        """Which nodes are in the pool of the "source" or of the "target". A node of -1 is not."""
        is_known = (nodes >= 0) & (nodes < self.log.nodes_before(as_of))
        if not self.is_bipartite(as_of):
            return is_known
        return is_known & (self._is_target.rows.take(nodes, mode="clip") == (side == "target"))

    def copy(self) -> Self:
        """One that can `follow` a log, and leave this one as it is."""
        roles = copy(self)
        columns = self._all_nodes, self._is_target, *self._in_role
        roles._all_nodes, roles._is_target, *roles._in_role = (Growable(c.rows) for c in columns)
        return roles

    def follow(self, log: TemporalGraph, since: float) -> None:
        """Take in a log that is the same as the last one before a time."""
        self.log = log
        known = log.nodes_before(since)
        self._all_nodes.splice(known, np.arange(known, len(log.ids)))
        if self._mixed_at < since:
            return
        self._mixed_at = np.inf if log.directed else float(log.time[0])
        first = log.events_before(since)
        for part in scan(len(log) - first):
            if self._mixed_at == np.inf:
                known = self._take_in(slice(first + part.start, first + part.stop), known)

    def _take_in(self, events: slice, known: int) -> int:
        """Note the roles of the nodes after the `known` ones. Gives how many are known then."""
        source, target, time = (
            c[events] for c in (self.log.source, self.log.target, self.log.time)
        )
        count = max(int(source.max()) + 1, int(target.max()) + 1, known)
        first_times = np.full((2, count - known), np.inf)
        for first, nodes in zip(first_times, (source, target), strict=True):
            np.minimum.at(first, nodes[nodes >= known] - known, time[nodes >= known])
        is_target = first_times[1] < first_times[0]
        self._is_target.splice(known, is_target)
        for role, is_own in zip(self._in_role, (~is_target, is_target), strict=True):
            kept = int(role.rows.searchsorted(np.int32(known)))
            role.splice(kept, known + np.flatnonzero(is_own))
        is_mixed = self._is_target.rows[source] | ~self._is_target.rows[target]
        if is_mixed.any():
            self._mixed_at = float(time[is_mixed.argmax()])
        return count

    def _build(self) -> list[np.ndarray]:
        kinds = np.int32, bool, np.int32, np.int32
        columns = [Growable(np.zeros(0, kind)) for kind in kinds]
        self._all_nodes, self._is_target, *self._in_role = columns
        self._mixed_at = np.inf
        self.follow(self.log, -np.inf)
        return [*(column.rows for column in columns), np.array([self._mixed_at])]
