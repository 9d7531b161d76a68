"""Each edge's chance, and each node's rate of adopting from outside the graph.

An adopter may have heard from any earlier neighbour, or from outside. EM shares the credit among
those (Saito et al., 2008, have it for the neighbours). Each rate is then a simple answer, times a
trend with degree, times lifts of its own, and all but the first stay 1 unless the data say more:

    edge     the graph's weight or one chance · trend · sender's lift · receiver's lift · own lift
    outside  one rate for each neighbour · trend · the node's lift · the cascade's lift
"""

from typing import NamedTuple

import numpy as np

from spreadcast.dynamics.contagion.observed import Observed
from spreadcast.dynamics.contagion.outside import Outside
from spreadcast.dynamics.contagion.shrinkage import lifts, refit_trend
from spreadcast.graphs.static import Network

_TREND_ROUNDS = 20  # of EM, before any lift
_LIFT_ROUNDS = 4  # with them; in many more, a lift would feed on the credit that it drew
_FREE = 10.0  # prior standard deviation of a log rate of which nothing is known
_GIVEN = 0.5  # of the log of the factor by which a graph's own chances are off
_TREND = 0.3  # of the power of a degree or of a weight
_SURE = 1 - 1e-9
_LEAST = 1e-12
_HALF = 0.5  # a success, which edges are given where none was seen
_LIFT_BINS = 20  # of the cascades' lifts, which simulations draw from


class Rates(NamedTuple):
    chance: np.ndarray  # of each edge
    trend: np.ndarray  # the same without any lift
    credit: np.ndarray  # of each attempt: how likely it is to have succeeded
    outside: Outside | None  # None where a neighbour came before every adopter
    from_outside: np.ndarray  # of each row: how likely that is


class _Trend:
    """A rate for each edge or node: a base, times the powers of some traits."""

    def __init__(
        self, base: np.ndarray, traits: list[np.ndarray], exposure: np.ndarray, level_doubt: float
    ) -> None:
        logs = np.log(np.maximum(np.column_stack(traits), _LEAST))
        is_seen = (exposure > 0) & (base > 0)
        seen = logs[is_seen] if is_seen.any() else logs
        # A trend is not followed beyond the traits that the data had.
        logs = logs.clip(seen.min(axis=0), seen.max(axis=0))
        centre = np.average(logs, axis=0, weights=base * exposure + _LEAST)
        self.columns = np.column_stack([np.ones(len(base)), logs - centre])
        self.doubt = np.array([level_doubt, *[_TREND] * len(traits)])
        self.weights = np.zeros(len(self.doubt))
        self.base = base

    def refit(self, successes: np.ndarray, exposure: np.ndarray) -> np.ndarray:
        seen = np.flatnonzero(exposure * self.base)
        expected = (exposure * self.base)[seen]
        columns = self.columns[seen]
        self.weights = refit_trend(self.weights, columns, self.doubt, successes[seen], expected)
        return self.base * np.exp(self.columns @ self.weights)


def fit_rates(observed: Observed) -> Rates:
    network, cascade, node = observed.network, observed.cascades.cascade, observed.node
    nodes, edges, cascades = len(network.ids), len(network.target), len(observed.cascades)
    _, edge, _, could = observed.attempts
    trials = np.bincount(edge, minlength=edges)
    edge_trend = _edge_trend(network, trials, could.sum())
    node_trend = _node_trend(
        network, _exposure(observed, np.ones(cascades)), observed.is_unexplained.sum()
    )
    chance, rate = edge_trend.base.clip(_LEAST, _SURE), node_trend.base
    cascade_lift = np.ones(cascades)
    for step in range(_TREND_ROUNDS + _LIFT_ROUNDS):
        credit, from_outside = _credit(observed, chance, rate[node] * cascade_lift[cascade])
        successes = np.bincount(edge[could], credit, edges)
        chance = trend = edge_trend.refit(successes, trials).clip(_LEAST, _SURE)
        if step >= _TREND_ROUNDS:
            for group in (network.target, network.source, np.arange(edges)):
                lift = lifts(group, successes, chance * trials, max(nodes, edges))
                chance = (chance * lift[group]).clip(_LEAST, _SURE)
        if not observed.is_unexplained.any():
            continue

        exposure = _exposure(observed, cascade_lift)
        adoptions = np.bincount(node, from_outside, nodes)
        rate = node_trend.refit(adoptions, exposure)
        if step >= _TREND_ROUNDS:
            rate = rate * lifts(np.arange(nodes), adoptions, rate * exposure, nodes)
        # Without this, the edges would get the credit for a story that is everywhere.
        due = _due(observed, rate)
        cascade_lift = lifts(np.arange(cascades), np.bincount(cascade, from_outside), due, cascades)
        cascade_lift /= cascade_lift.mean()

    by_attempt = np.zeros(len(edge))
    by_attempt[could] = credit
    outside = _outside(observed, rate, cascade_lift, from_outside)
    return Rates(chance, trend, by_attempt, outside, from_outside)


def _edge_trend(network: Network, trials: np.ndarray, successes: int) -> _Trend:
    traits = [network.in_degree[network.target], np.diff(network.start)[network.source]]
    if network.probability is not None:
        return _Trend(network.probability, [*traits, network.probability], trials, _GIVEN)
    weight = np.ones(len(trials))
    if network.strength is not None:
        weight = network.strength
        traits.append(weight)
    return _Trend(
        weight * max(successes, _HALF) / max(weight @ trials, _LEAST), traits, trials, _FREE
    )


def _node_trend(network: Network, exposure: np.ndarray, adoptions: int) -> _Trend:
    degrees = [network.in_degree + 1.0, np.diff(network.start) + 1.0]
    base = degrees[0] * adoptions / (degrees[0] @ exposure)
    return _Trend(base, degrees, exposure, _FREE)


def _exposure(observed: Observed, cascade_lift: np.ndarray) -> np.ndarray:
    """Each node's to the outside: in every cascade since it was known, until it adopts."""
    since = np.append(cascade_lift[::-1].cumsum()[::-1], 0)[observed.node_from]
    after = cascade_lift[observed.cascades.cascade] * observed.time_left
    return np.maximum(since - np.bincount(observed.node, after, len(since)), 0)


def _due(observed: Observed, rate: np.ndarray) -> np.ndarray:
    """The adoptions from outside that each cascade would have without a lift."""
    known = np.bincount(observed.node_from, rate, len(observed.cascades) + 1).cumsum()[:-1]
    return known - np.bincount(observed.cascades.cascade, rate[observed.node] * observed.time_left)


def _credit(
    observed: Observed, chance: np.ndarray, rate: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """That each attempt that could have did succeed, and that each row came from outside."""
    _, edge, receiver, could = observed.attempts
    own, receiver = chance[edge[could]], receiver[could]
    hazard = rate * observed.outside_window
    reached = -np.expm1(np.bincount(receiver, np.log1p(-own), len(rate)) - hazard)
    from_outside = -np.expm1(-hazard) / np.maximum(reached, _LEAST)
    return own / reached[receiver], np.where(observed.is_unexplained, 1, from_outside)


def _outside(
    observed: Observed, rate: np.ndarray, cascade_lift: np.ndarray, from_outside: np.ndarray
) -> Outside | None:
    if not observed.is_unexplained.any():
        return None
    bins = np.array_split(np.sort(np.repeat(cascade_lift, _LIFT_BINS)), _LIFT_BINS)
    replies = observed.is_reply
    stances = np.bincount(observed.cascades.stance[replies], from_outside[replies], 3)
    return Outside.of(rate, np.mean(bins, axis=1), stances, observed.rounds)
