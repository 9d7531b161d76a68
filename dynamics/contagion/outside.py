"""Adoption from outside the graph: by search, by the news, or along a tie that the graph lacks."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from spreadcast.core.archive import Stored
from spreadcast.tables.values.stances import POSITIVE

_ROUNDS = 5  # over which they arrive, where the cascades' times are not rounds


class Arrivals(NamedTuple):
    """`Outside`, as the kernels take it."""

    hazard: np.ndarray  # in one round, summed over the nodes before each; the last is the total
    lifts: np.ndarray
    stances: np.ndarray
    rounds: int


NO_ARRIVALS = Arrivals(np.zeros(1), np.ones(1), np.ones(3), 0)


@dataclass(frozen=True, eq=False)
class Outside(Stored):
    """A node adopts with the chance 1 - exp(-rate · lift), in any of the first `rounds`."""

    rate: np.ndarray  # of each node
    lifts: np.ndarray  # each run draws one, since some stories are everywhere; their mean is 1
    stances: np.ndarray  # the shares of those who arrive
    rounds: int

    @classmethod
    def of(
        cls, rate: np.ndarray, lifts: np.ndarray, stances: np.ndarray, rounds: int | None
    ) -> Self:
        """`stances` are counts. Without any, those who arrive take the story as it is told."""
        shares = stances / stances.sum() if stances.any() else np.eye(3)[POSITIVE]
        return cls(rate, lifts, shares, rounds or _ROUNDS)

    @cached_property
    def arrivals(self) -> Arrivals:
        hazard = np.append(0, self.rate.cumsum()) / self.rounds
        return Arrivals(hazard, self.lifts, self.stances, self.rounds)

    def chance(self, rounds: int | None = None) -> np.ndarray:
        """That each node adopts within some rounds, if no neighbour gets there first."""
        if rounds is None or rounds >= self.rounds:
            return self._whole_chance
        return self._chance_within(rounds)

    @cached_property
    def _whole_chance(self) -> np.ndarray:
        return self._chance_within(self.rounds)

    def _chance_within(self, rounds: int) -> np.ndarray:
        return -np.expm1(-np.outer(self.rate, self.lifts * rounds / self.rounds)).mean(axis=1)
