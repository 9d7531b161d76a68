"""Each edge's chance, and each node's rate of adopting from outside the graph.

EM shares the credit for each adoption among its possible sources, and fits the rates to the credit.
Each rate is a simple answer, times a trend with degree, times lifts of its own. All but the first
stay 1 unless the data say more:

    edge     the graph's weight or one chance · trend · sender's lift · receiver's lift · own lift
    outside  one rate for each neighbour · trend · the node's lift · the cascade's lift
"""

from typing import NamedTuple

import numpy as np

from spreadcast.dynamics.contagion.attribution import Attribution
from spreadcast.dynamics.contagion.observed import Observed
from spreadcast.dynamics.contagion.outside import Outside
from spreadcast.dynamics.contagion.shrinkage import lifts, refit_trend
from spreadcast.graphs.static import Network
from spreadcast.tables.values.stances import STANCES

_TREND_ROUNDS = 20  # of EM, before any lift
_LIFT_ROUNDS = 4  # with them; in many more, a lift would feed on the credit that it drew
# Prior standard deviations: of a trend's log level, and of the power of each of its traits.
_UNKNOWN = (10.0, 0.3)
_GIVEN = (0.5, 0.1)  # where the graph has chances of its own
_SURE = 1 - 1e-9
_LEAST = 1e-12
_FEWEST_SUCCESSES = 0.5  # that EM starts from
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
        self,
        base: np.ndarray,
        traits: list[np.ndarray],
        exposure: np.ndarray,
        doubt: tuple[float, float],
    ) -> None:
        logs = np.log(np.maximum(np.column_stack(traits), _LEAST))
        is_seen = (exposure > 0) & (base > 0)
        seen = logs[is_seen] if is_seen.any() else logs
        # A trend is not followed beyond the traits that the data had.
        logs = logs.clip(seen.min(axis=0), seen.max(axis=0))
        centre = np.average(logs, axis=0, weights=base * exposure + _LEAST)
        self.columns = np.column_stack([np.ones(len(base)), logs - centre])
        self.doubt = np.repeat(doubt, [1, len(traits)])
        self.weights = np.zeros(len(self.doubt))
        self.base = base

    def refit(self, successes: np.ndarray, exposure: np.ndarray) -> np.ndarray:
        seen = np.flatnonzero(exposure * self.base)
        expected = (exposure * self.base)[seen]
        columns = self.columns[seen]
        self.weights = refit_trend(self.weights, columns, self.doubt, successes[seen], expected)
        return self.base * np.exp(self.columns @ self.weights)


def fit_rates(observed: Observed) -> tuple[Rates, Rates]:
    """The simple rates, which follow the trends alone, and those with the lifts."""
    _, edge, _, could = observed.attempts
    attribution = Attribution(observed)
    has_outside = attribution.is_unexplained.any()
    edges = _Edges(observed.network, edge, could)
    nodes = _Nodes(observed, attribution)

    def improved(rounds: int, with_lifts: bool) -> Rates:
        for _ in range(rounds):
            credit = attribution.update(edges.chance, nodes.rate_of_rows())
            edges.refit(credit.succeeded, with_lifts)
            if has_outside:
                nodes.refit(with_lifts)
        by_attempt = np.zeros(len(edge))
        by_attempt[could] = credit.succeeded
        outside = nodes.outside() if has_outside else None
        return Rates(edges.chance, edges.by_trend, by_attempt, outside, credit.from_outside)

    return improved(_TREND_ROUNDS, with_lifts=False), improved(_LIFT_ROUNDS, with_lifts=True)


class _Edges:
    def __init__(self, network: Network, tried: np.ndarray, could: np.ndarray) -> None:
        self.network = network
        self.credited = tried[could]
        self.trials = np.bincount(tried, minlength=len(network.target))
        traits = [network.in_degree[network.target], np.diff(network.start)[network.source]]
        if network.probability is not None:
            base, doubt = network.probability, _GIVEN
            traits.append(base)
        else:
            weight = np.ones(len(self.trials))
            if network.strength is not None:
                weight = network.strength
                traits.append(weight)
            level = max(could.sum(), _FEWEST_SUCCESSES) / max(float(weight @ self.trials), _LEAST)
            base, doubt = level * weight, _UNKNOWN
        self.trend = _Trend(base, traits, self.trials, doubt)
        self.chance = self.by_trend = base.clip(_LEAST, _SURE)

    def refit(self, succeeded: np.ndarray, with_lifts: bool) -> None:
        network, count = self.network, len(self.trials)
        successes = np.bincount(self.credited, succeeded, count)
        self.chance = self.by_trend = self.trend.refit(successes, self.trials).clip(_LEAST, _SURE)
        for group in (network.source, network.target, np.arange(count)) if with_lifts else ():
            lift = lifts(group, successes, self.chance * self.trials, group.max() + 1)
            self.chance = (self.chance * lift[group]).clip(_LEAST, _SURE)


class _Nodes:
    """A node is exposed to the outside in each cascade since it was known, until it adopts."""

    def __init__(self, observed: Observed, attribution: Attribution) -> None:
        self.observed = observed
        self.attribution = attribution
        self.cascade_lift = np.ones(len(observed.cascades))
        network = observed.network
        degrees = [network.in_degree + 1.0, np.diff(network.start) + 1.0]
        exposure = self._exposure(attribution.outside_timing()[1])
        self.rate = degrees[0] * attribution.is_unexplained.sum() / (degrees[0] @ exposure)
        self.trend = _Trend(self.rate, degrees, exposure, _UNKNOWN)

    def rate_of_rows(self) -> np.ndarray:
        return self.rate[self.observed.node] * self.cascade_lift[self.observed.cascades.cascade]

    def refit(self, with_lifts: bool) -> None:
        node, cascade = self.observed.node, self.observed.cascades.cascade
        nodes, cascades = len(self.rate), len(self.cascade_lift)
        from_outside = self.attribution.credit.from_outside
        _, left = self.attribution.outside_timing()
        exposure, adoptions = self._exposure(left), np.bincount(node, from_outside, nodes)
        rate = self.trend.refit(adoptions, exposure)
        if with_lifts:
            rate *= lifts(np.arange(nodes), adoptions, rate * exposure, nodes)

        # Without a lift for each cascade, the edges would get the credit for a story in the news.
        known = np.bincount(self.observed.node_from, rate, cascades + 1).cumsum()[:-1]
        due = known - np.bincount(cascade, rate[node] * left)
        lift = lifts(np.arange(cascades), np.bincount(cascade, from_outside), due, cascades)
        self.rate, self.cascade_lift = rate * lift.mean(), lift / lift.mean()

    def outside(self) -> Outside:
        observed = self.observed
        bins = np.sort(np.repeat(self.cascade_lift, _LIFT_BINS)).reshape(_LIFT_BINS, -1)
        weights = self.attribution.credit.from_outside[observed.is_reply]
        stances = np.bincount(observed.cascades.stance[observed.is_reply], weights, len(STANCES))
        return Outside.of(self.rate, bins.mean(axis=1), stances, observed.rounds)

    def _exposure(self, left: np.ndarray) -> np.ndarray:
        observed = self.observed
        since = np.append(self.cascade_lift[::-1].cumsum()[::-1], 0)[observed.node_from]
        after = self.cascade_lift[observed.cascades.cascade] * left
        return np.maximum(since - np.bincount(observed.node, after, len(since)), 0)
