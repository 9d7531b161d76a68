"""Observed cascades laid on a graph: who could have passed each one to whom."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from spreadcast.dynamics.contagion.scenario import Scenario
from spreadcast.graphs.cascades import Cascades
from spreadcast.graphs.pairs import pair_keys, positions
from spreadcast.graphs.static import Network
from spreadcast.tables.values.stances import POSITIVE

CHECKPOINTS = 10
_MOST_STEPS = 60


@dataclass(frozen=True, eq=False)
class Observed:
    """Each user's first row in each cascade. `node` is -1 for a user outside the graph.

    A cascade's seeds are its first user who is in the graph, and any who came at the same time.
    """

    cascades: Cascades
    network: Network
    node: np.ndarray
    parent: np.ndarray

    @classmethod
    def lay(cls, cascades: Cascades, network: Network) -> "Observed":
        nodes = np.append(network.find(cascades.users), -1)
        once = cascades.rows(cascades.is_first & (nodes[cascades.user] >= 0))
        return cls(once, network, nodes[once.user], nodes[once.parent])

    @cached_property
    def age(self) -> np.ndarray:
        return self.cascades.time - self.cascades.began[self.cascades.cascade]

    @cached_property
    def in_rounds(self) -> bool:
        """Whether the times are round numbers already."""
        return (
            not self.cascades.calendar
            and not (self.age % 1).any()
            and self.age.max() <= _MOST_STEPS
        )

    @cached_property
    def clock(self) -> np.ndarray:
        """Ages at which reach is compared: evenly through the rounds, or through the adoptions."""
        shares, later = np.arange(1, CHECKPOINTS + 1) / CHECKPOINTS, self.age[self.age > 0]
        return (
            np.floor(shares * self.age.max())
            if self.in_rounds or not len(later)
            else np.quantile(later, shares)
        )

    def rows(self, cascade: int) -> slice:
        return slice(*self.cascades.start[cascade : cascade + 2])

    def topic(self, cascade: int) -> str:
        code = self.cascades.topic[self.cascades.start[cascade]]
        return "" if code < 0 else self.cascades.topics[code].as_py()

    def scenario(self, cascade: int) -> Scenario:
        rows = self.rows(cascade)
        is_seed = self.age[rows] == 0
        stances = self.cascades.stance[rows][is_seed]
        return Scenario.of(
            self.node[rows][is_seed],
            np.where(stances < 0, POSITIVE, stances),
            0 * stances,
            len(self.network.ids),
        )

    def reach_curve(self, cascade: int, clock: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.age[self.rows(cascade)], clock, "right")

    @cached_property
    def attempts(self) -> pd.DataFrame:
        """Each time a reached `sender` row could try an `edge`. `receiver` is the row that came
        later at its other end, or -1; `could` says whether this try may be what reached it."""
        cascades, network, start = self.cascades, self.network, self.network.start
        degree = np.diff(start)[self.node]
        sender = np.repeat(np.arange(len(degree)), degree)
        edge = np.arange(len(sender)) - np.repeat(
            degree.cumsum() - degree - start[self.node], degree
        )
        keys = pair_keys(cascades.cascade, self.node)
        order = np.argsort(keys)
        found = positions(keys[order], pair_keys(cascades.cascade[sender], network.target[edge]))
        receiver = np.where(found >= 0, order[found], -1)
        lag = cascades.time[receiver] - cascades.time[sender]
        tries = pd.DataFrame(
            {
                "sender": sender,
                "edge": edge,
                "receiver": receiver,
                "could": (receiver >= 0) & ((lag == 1) | (not self.in_rounds)),
            }
        )
        tries = tries[(receiver < 0) | (lag > 0)]
        # Where the named parent is among the senders, it was that one. Later ones never tried.
        is_parent = (tries.receiver >= 0) & (self.node[tries.sender] == self.parent[tries.receiver])
        parent_row = np.full(len(degree) + 1, len(degree))
        parent_row[tries.receiver[is_parent]] = tries.sender[is_parent]
        named = parent_row[tries.receiver]
        return tries.assign(could=is_parent | (tries.could & (named == len(degree))))[
            tries.sender <= named
        ]
