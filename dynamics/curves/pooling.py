"""A running curve's growth, from how its peers went on from the same age.

With g(s, t) the log of a curve's growth between two shares of its age, the log of its growth to
come is regressed on g(1/2, 1), with a slope of 1, and on the differences from that of g(0.9, 1),
g(3/4, 1), g(1/4, 1/2) and its log total; on its size; and on the time of day.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from spreadcast.core.durations import DAY
from spreadcast.dynamics.curves.peers import Peers
from spreadcast.models.intervals import conformal_margins

FEWEST_PEERS = 10
_MOST_PEERS = 400  # the latest, in one regression
_AGE_SHARES = np.array([0.25, 0.5, 0.75, 0.9, 1])
_KNOT_RATIO = 1.4  # between the steps ahead at which a regression is fitted
_FLOOR_COUNT = 0.5  # added to a growth before its log is taken; less where counts are not whole
_FLOOR_SHARE = 2e-3  # of the total, added likewise
_BEND = 0.25  # of Huber's loss, in logs
_ROUNDS = 8  # of reweighing for that loss
_RIDGE = 1.0
# Priors, chosen on the earlier half of the Weibo cascades and on 30 retweet curves.
_PRIOR_MOMENTUM = 0.5  # the slope on the last quarter's growth, to which the ridge draws
_EVEN_PEERS = 15  # with so many, the peers' forecast counts as much as the curve's own


class Regression(NamedTuple):
    """In logs of a growth plus its floor."""

    estimate: float  # for the running curve
    held_out: np.ndarray  # for each peer, from the others
    true: np.ndarray


@dataclass(frozen=True)
class Snapshot:
    """Some curves as they stood at one age. The running curve is the last."""

    totals: np.ndarray
    floors: np.ndarray
    pace: np.ndarray  # the log of the growth in the later half of the age
    features: np.ndarray

    @classmethod
    def of(cls, peers: Peers, numbers: np.ndarray, age: float, by_hour: bool) -> "Snapshot":
        quarter, half, late, latest, now = peers.totals(numbers, age * _AGE_SHARES).T
        # Shares and indexes have no least count, so theirs follows the running curve's size.
        own = peers.records[numbers[-1]].totals
        least = _FLOOR_COUNT if not (own % 1).any() else min(_FLOOR_COUNT, own.max() / 100)
        floors = least + _FLOOR_SHARE * now

        def log(growth: np.ndarray) -> np.ndarray:
            return np.log(growth.clip(0) + floors)

        pace = log(now - half)
        columns = [log(each) - pace for each in (now - late, now - latest, half - quarter, now)]
        columns.append(log(now) / 2)
        if by_hour:
            angle = 2 * np.pi * ((peers.began[numbers] + age) % DAY) / DAY
            columns += [np.sin(angle), np.cos(angle), np.sin(2 * angle) / 2, np.cos(2 * angle) / 2]
        return cls(now, floors, pace, np.column_stack(columns))

    def regress(self, rows: np.ndarray, later_totals: np.ndarray) -> Regression:
        """Learn from some rows and what they came to, by a ridge regression with Huber's loss."""
        true = np.log((later_totals - self.totals[rows]).clip(0) + self.floors[rows])
        centred = self.features - self.features[rows].mean(axis=0)
        prior = self.pace + _PRIOR_MOMENTUM * centred[:, 0]
        design = np.column_stack([np.ones(len(centred)), centred])
        known = design[rows]
        penalty = np.diag([0] + [_RIDGE] * centred.shape[1])
        weights = np.ones(len(rows))
        for _ in range(_ROUNDS):
            solver = np.linalg.solve(known.T * weights @ known + penalty, known.T * weights)
            fitted = prior + design @ (solver @ (true - prior[rows]))
            errors = true - fitted[rows]
            weights = _BEND / np.maximum(np.abs(errors), _BEND)
        leverage = np.einsum("ij,ji->i", known, solver)
        # A curve unlike all its peers gets no more than the most that one of them did.
        gains = true - self.pace[rows]
        estimate = np.clip(fitted[-1], *(self.pace[-1] + [gains.min(), gains.max()]))
        return Regression(estimate, true - errors / (1 - leverage), true)


@dataclass(frozen=True)
class PooledGrowth:
    """The peers' forecast at some of the steps ahead, and its share in the curve's forecast."""

    knots: np.ndarray  # positions among the steps ahead
    logs: np.ndarray  # (estimate, lower, upper) by knot, of the growth plus the floor
    floor: float
    peers: np.ndarray  # how many inform each knot
    shares: np.ndarray

    def with_last_share(self, share: float) -> "PooledGrowth":
        return replace(self, shares=(self.shares * share / self.shares[-1]).clip(max=1))

    def blended(self, growth: np.ndarray) -> np.ndarray:
        """Move the curve's own (estimate, lower, upper) of growth by step towards the peers'.

        Beyond the oldest peers, the last move is kept.
        """
        logs = np.log(growth + self.floor)
        moves = self.shares * (self.logs - logs[:, self.knots])
        steps = np.log1p(np.arange(growth.shape[1]))
        logs += [np.interp(steps, steps[self.knots], move) for move in moves]
        estimate, lower, upper = np.maximum.accumulate((np.exp(logs) - self.floor).clip(0), axis=1)
        return np.array([estimate, np.minimum(lower, estimate), np.maximum(upper, estimate)])


def latest_peers(known_ages: np.ndarray, age: float) -> np.ndarray:
    """The numbers of the peers that are known up to an age."""
    return np.flatnonzero(known_ages >= age)[-_MOST_PEERS:]


def pooled_growth(
    peers: Peers, number: int, future_ages: np.ndarray, by_hour: bool
) -> PooledGrowth | None:
    """The peers' forecast for one of the records, or None where too few have outlived it."""
    known_ages = peers.known_ages(number)
    if len(known_ages) < FEWEST_PEERS:
        return None
    oldest = np.partition(known_ages, -FEWEST_PEERS)[-FEWEST_PEERS]
    reach = np.searchsorted(future_ages, oldest, "right")
    if not reach:
        return None
    powers = _KNOT_RATIO ** np.arange(np.log(reach) / np.log(_KNOT_RATIO))
    knots = np.unique(np.append(powers.astype(int), reach)) - 1
    groups = [latest_peers(known_ages, age) for age in future_ages[knots]]
    used = np.unique(np.concatenate(groups))
    snapshot = Snapshot.of(peers, np.append(used, number), peers.records[number].ages[-1], by_hour)
    later = peers.totals(used, future_ages[knots])
    logs = []
    for column, group in enumerate(groups):
        rows = np.searchsorted(used, group)
        estimate, held_out, true = snapshot.regress(rows, later[rows, column])
        logs.append(estimate + np.array([0, *conformal_margins(true - held_out)]))
    counts = np.array([len(group) for group in groups])
    shares = counts / (counts + _EVEN_PEERS)
    return PooledGrowth(knots, np.transpose(logs), snapshot.floors[-1], counts, shares)
