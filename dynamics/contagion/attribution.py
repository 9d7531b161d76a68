"""Whom each adopter heard from: one of the earlier neighbours, or somebody outside the graph.

The sources compete in time. An edge of chance p, whose delay has the density f and the distribution
F, presses with the hazard p·f / (1 - p·F). The outside presses with its rate times the density of
the cascade's age. Each source is the one that won with a chance in proportion to its hazard.
"""

from typing import NamedTuple

import numpy as np

from spreadcast.dynamics.contagion.observed import Observed

_PRIOR_COUNT = 0.1  # in each bin, so that no delay is impossible


class Credit(NamedTuple):
    won: np.ndarray  # of each attempt that could have: that it reached its receiver first
    succeeded: np.ndarray  # that it won, or would have got through later
    from_outside: np.ndarray  # of each row


class _Durations:
    """Lengths of time in bins that double, whose distribution depends on their weights."""

    def __init__(self, lengths: np.ndarray) -> None:
        powers = np.ceil(np.log2(lengths)).astype(int)
        least = powers.min() if len(powers) else 0
        self.bin = powers - least
        self.width = np.diff(2.0 ** (least + np.arange(self.bin.max(initial=0) + 1)), prepend=0)

    def distribution(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The density at each length, and the share that is longer."""
        shares = np.bincount(self.bin, weights, len(self.width)) + _PRIOR_COUNT
        shares /= shares.sum()
        return (shares / self.width)[self.bin], (1 - shares.cumsum() + shares / 2)[self.bin]


class Attribution:
    """The expectation step of EM. It learns the delays as it goes."""

    def __init__(self, observed: Observed) -> None:
        sender, edge, receiver, could = observed.attempts
        sender, self.edge, self.receiver = sender[could], edge[could], receiver[could]
        self.is_late = observed.age > 0  # no seed
        self.delays = _Durations(
            observed.cascades.time[self.receiver] - observed.cascades.time[sender]
        )
        self.ages = _Durations(observed.age[self.is_late])
        senders = np.bincount(self.receiver, minlength=len(self.is_late))
        self.is_unexplained = self.is_late & (senders == 0)
        self.names_a_neighbour = np.zeros(len(senders), bool)
        is_parent = observed.node[sender] == observed.parent[self.receiver]
        self.names_a_neighbour[self.receiver[is_parent]] = True
        won = 1 / senders[self.receiver]
        self.credit = Credit(won, won, self.is_unexplained.astype(float))

    def outside_timing(self) -> tuple[np.ndarray, np.ndarray]:
        """Of the outside's pressure on a cascade: its density at each row, and the share left."""
        density, left = np.zeros(len(self.is_late)), np.ones(len(self.is_late))
        weights = self.credit.from_outside[self.is_late]
        density[self.is_late], left[self.is_late] = self.ages.distribution(weights)
        return density, left

    def update(self, chance: np.ndarray, rate: np.ndarray) -> Credit:
        """From each edge's chance, and each row's rate from outside."""
        density, longer = self.delays.distribution(self.credit.won)
        own = chance[self.edge]
        is_silent = 1 - own * (1 - longer)
        hazard = own * density / is_silent
        outside = np.where(self.names_a_neighbour, 0, rate * self.outside_timing()[0])
        total = outside + np.bincount(self.receiver, hazard, len(rate))
        won = hazard / total[self.receiver]
        from_outside = np.divide(outside, total, self.is_unexplained.astype(float), where=total > 0)
        self.credit = Credit(won, won + (1 - won) * own * longer / is_silent, from_outside)
        return self.credit
