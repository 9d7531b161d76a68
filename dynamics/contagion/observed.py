"""Observed cascades laid on a graph: who could have passed each one to whom."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from spreadcast.dynamics.contagion.known_edges import known_from
from spreadcast.dynamics.contagion.scenario import Scenario
from spreadcast.graphs.cascades import Cascades
from spreadcast.graphs.keys import pair_keys, positions
from spreadcast.graphs.static import Network

CHECKPOINTS = np.arange(1, 11) / 10  # shares of a spread's length, at which its reach is compared
_MOST_ROUNDS = 60  # whole-numbered ages up to this are taken for rounds


class Attempts(NamedTuple):
    """Each time that a reached user could try an edge."""

    sender: np.ndarray  # a row
    edge: np.ndarray
    receiver: np.ndarray  # the row that came later at the edge's other end, or -1
    could: np.ndarray  # whether this attempt may be what reached it


@dataclass(frozen=True, eq=False)
class Observed:
    """The first row in each cascade of each user who was in the graph when it began.

    A cascade's seeds are its first such user, and any who came at the same time.
    """

    cascades: Cascades
    network: Network
    node: np.ndarray
    parent: np.ndarray  # a node, or -1
    edge_from: np.ndarray  # the first cascade that began with each edge in the graph
    node_from: np.ndarray

    @classmethod
    def lay(cls, cascades: Cascades, network: Network) -> Self:
        nodes = np.append(network.find(cascades.users), -1)
        edge_from, node_from = known_from(network, cascades)
        user_from = np.append(node_from, len(cascades))[nodes]
        is_kept = cascades.is_first & (user_from[cascades.user] <= cascades.cascade)
        once, kept = cascades.rows(is_kept), np.unique(cascades.cascade[is_kept])
        edge_from, node_from = np.searchsorted(kept, edge_from), np.searchsorted(kept, node_from)
        return cls(once, network, nodes[once.user], nodes[once.parent], edge_from, node_from)

    @property
    def has_spread(self) -> bool:
        """Whether any user came after one of their neighbours."""
        return bool(len(self.cascades) and self.attempts.could.any())

    @property
    def can_be_fitted(self) -> bool:
        """Whether any edge was tried, and anyone but a seed adopted."""
        return bool(len(self.cascades) and self.age.any() and len(self.attempts.edge))

    @cached_property
    def age(self) -> np.ndarray:
        return self.cascades.time - self.cascades.began[self.cascades.cascade]

    @cached_property
    def is_reply(self) -> np.ndarray:
        """Whether each row is no seed, and has a stance."""
        return (self.age > 0) & (self.cascades.stance >= 0)

    @cached_property
    def in_rounds(self) -> bool:
        """Whether the times are round numbers already."""
        is_whole = not self.cascades.calendar and not (self.age % 1).any()
        return is_whole and self.age.max() <= _MOST_ROUNDS

    @property
    def rounds(self) -> int | None:
        """How many the longest cascade had, where the times are rounds."""
        return max(1, int(self.age.max())) if self.in_rounds else None

    @cached_property
    def clock(self) -> np.ndarray:
        """Ages at which reach is compared: evenly through the rounds, or through the adoptions."""
        if self.in_rounds or not self.age.any():
            return np.floor(CHECKPOINTS * self.age.max())
        return np.quantile(self.age[self.age > 0], CHECKPOINTS)

    def rows(self, cascade: int) -> slice:
        return slice(*self.cascades.start[cascade : cascade + 2])

    def topic(self, cascade: int) -> str:
        code = self.cascades.topic[self.cascades.start[cascade]]
        return "" if code < 0 else self.cascades.topics[code].as_py()

    def scenario(self, cascade: int) -> Scenario:
        rows = self.rows(cascade)
        seeds = rows.start + np.flatnonzero(self.age[rows] == 0)
        stances = self.cascades.stance[seeds]
        return Scenario.of(self.node[seeds], stances, np.zeros_like(seeds), len(self.network.ids))

    def reach_curve(self, cascade: int, clock: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.age[self.rows(cascade)], clock, "right")

    def spared(self, cascade: int, blocked: np.ndarray) -> int:
        """How many adopters were blocked, or can have heard only through some who were."""
        rows = self.rows(cascade)
        sender, _, receiver, could = self.attempts
        own = slice(*np.searchsorted(sender, [rows.start, rows.stop]))
        sender, receiver = (ends[own][could[own]] - rows.start for ends in (sender, receiver))
        is_blocked = np.isin(self.node[rows], blocked)
        has_sender = np.bincount(receiver, minlength=len(is_blocked)) > 0
        is_spared, count = is_blocked, 0
        while is_spared.sum() > count:
            count = is_spared.sum()
            still_hears = np.bincount(receiver, ~is_spared[sender], len(is_blocked)) > 0
            is_spared = is_blocked | (has_sender & ~still_hears)
        return int(count)

    @cached_property
    def attempts(self) -> Attempts:
        cascade = self.cascades.cascade
        start = self.network.start
        degree = np.diff(start)[self.node]
        sender = np.repeat(np.arange(len(degree)), degree)
        edge = np.arange(len(sender)) - (degree.cumsum() - degree - start[self.node])[sender]
        was_there = self.edge_from[edge] <= cascade[sender]
        sender, edge = sender[was_there], edge[was_there]
        keys = pair_keys(cascade, self.node)
        order = np.argsort(keys)
        found = positions(keys[order], pair_keys(cascade[sender], self.network.target[edge]))
        receiver = np.where(found >= 0, order[found], -1)
        lag = self.cascades.time[receiver] - self.cascades.time[sender]
        came_later = (receiver >= 0) & (lag > 0)
        # Where the named parent is among the senders, it was that one. Later ones never tried.
        is_parent = came_later & (self.node[sender] == self.parent[receiver])
        unnamed = len(degree)  # after every row
        parent_row = np.full(len(degree) + 1, unnamed)
        parent_row[receiver[is_parent]] = sender[is_parent]
        is_timely = came_later & ((lag == 1) | (not self.in_rounds))
        could = is_parent | (is_timely & (parent_row[receiver] == unnamed))
        tried = ((receiver < 0) | came_later) & (sender <= parent_row[receiver])
        return Attempts(sender[tried], edge[tried], receiver[tried], could[tried])
