"""Each model's numbers, learned from observed cascades."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.optimize import bisect

from spreadcast.core.parallel import in_parallel
from spreadcast.core.sampling import evenly_spaced
from spreadcast.dynamics.contagion.draws import MATCHING, key_of
from spreadcast.dynamics.contagion.observed import CHECKPOINTS, Observed
from spreadcast.dynamics.contagion.rates import Rates, fit_rates
from spreadcast.dynamics.contagion.settings import ContagionSettings
from spreadcast.dynamics.contagion.shrinkage import lifts
from spreadcast.dynamics.contagion.spread import Spread, simulate, uape_numbers
from spreadcast.graphs.keys import pair_keys
from spreadcast.graphs.static import Network
from spreadcast.tables.values.stances import NEGATIVE, NEUTRAL, POSITIVE, STANCES

_MIXTURE_ROUNDS = 100  # of EM for the sources of a stance, which settles slowly
_PRIOR_POSTS = 3.0  # a user's own stances outweigh the usual ones after this many
_MATCHED_CASCADES = 100  # whose seeds UAPE's simulations start from
_MATCHED_RUNS = 400  # over all of those
_HALVINGS = 9  # of a range below, which leaves a step of 2%
_LOG_SCALES = (-7, 3)
_LOG_PERSISTENCES = (-7, 5)
_UAPE_ROUNDS = (1, 2, 4, 8)  # tried where the times are not rounds


def learn(models: Sequence[str], observed: Observed, settings: ContagionSettings) -> list[Spread]:
    """UAPE is as its paper has it. The others also have adoption from outside the graph."""
    simple, lifted = fit_rates(observed)
    return [
        _UapeMatcher(observed, settings).fit()
        if model == "uape"
        else _cascade_model(model, observed, simple if model == "simple" else lifted)
        for model in models
    ]


def on_clock(by_round: np.ndarray, rounds: float) -> np.ndarray:
    """Reach at the checkpoints, with `rounds` rounds spread evenly over them."""
    return np.interp(CHECKPOINTS * rounds, np.arange(len(by_round)), by_round)


def _cascade_model(model: str, observed: Observed, rates: Rates) -> Spread:
    network = observed.network
    sender, edge, *_ = observed.attempts
    spread = Spread(model, network, rates.chance, outside=rates.outside)
    numbers = {"probability": rates.credit.mean()}
    if model == "lt":
        share = _share(model, network)
        numbers = {"scale": _threshold_scale(observed, share, rates)}
        spread = replace(spread, chance=numbers["scale"] * share)
    elif model == "tic":
        spread = replace(spread, chance_by_topic=_by_topic(observed, rates))
    elif model in ("eic", "cecm"):
        preference, copy, polarise = _stance_mixture(observed, personal=model == "eic")
        numbers |= {"copy": copy, "polarise": polarise}
        chance = rates.trend
        if model == "eic":
            lift = lifts(network.target[edge], rates.credit, chance[edge], len(network.ids))
            chance = np.minimum(chance * lift[network.target], 1)
        else:
            groups = len(STANCES) + 1  # the last is of the senders without a stance
            stance = observed.cascades.stance[sender] % groups
            lift = lifts(stance, rates.credit, chance[edge], groups)
            numbers |= {f"weight_{name}": lift[code] for code, name in enumerate(STANCES)}
        spread = replace(spread, chance=chance, preference=preference)
    numbers["outside"] = rates.from_outside.sum() / np.count_nonzero(observed.age)
    return replace(spread, numbers=numbers)


def _share(model: str, network: Network) -> np.ndarray:
    """The edges' weights without a fit: the graph's own, or 1 / in-degree."""
    return Spread.given(model, network, ContagionSettings()).chance


def _threshold_scale(observed: Observed, share: np.ndarray, rates: Rates) -> float:
    """A node whose reached in-neighbours have the share k turns with the chance scale · k."""
    network = observed.network
    sender, edge, receiver, could = observed.attempts
    turned = (1 - rates.from_outside[np.unique(receiver[could])]).sum()
    missed = receiver < 0
    holdout = pair_keys(observed.cascades.cascade[sender[missed]], network.target[edge[missed]])
    pressure = np.bincount(np.unique(holdout, return_inverse=True)[1], share[edge[missed]])

    def slope(scale: float) -> float:
        """Of the negative log-likelihood."""
        return -turned / scale + (pressure / (1 - scale * pressure + 1e-12)).sum()

    heard = np.bincount(network.target, share).max()
    return _crossing(slope, 1e-6, 1 / heard if heard else 1, halvings=30)


def _by_topic(observed: Observed, rates: Rates) -> dict[str, np.ndarray]:
    """Each topic's chances: the edges' own, times the topic's lift and each edge's within it."""
    sender, edge, *_ = observed.attempts
    names = observed.cascades.topics.to_pylist()
    topic = observed.cascades.topic[sender] % (len(names) + 1)  # the last is for no topic
    topic_lift = lifts(topic, rates.credit, rates.chance[edge], len(names) + 1)
    by_topic = {}
    for code, name in enumerate(names):
        if (inside := topic == code).any():
            chance = rates.chance * topic_lift[code]
            lift = lifts(edge[inside], rates.credit[inside], chance[edge[inside]], len(chance))
            by_topic[name] = np.minimum(chance * lift, 1)
    return by_topic


def _stance_mixture(observed: Observed, personal: bool) -> tuple[np.ndarray, float, float]:
    """The preferences; and how often a stance is the sender's, or the leading side's.

    Only a `personal` mixture has a leading side, and a habit for each user.
    """
    cascades = observed.cascades
    stance = cascades.stance
    replies = np.flatnonzero(observed.is_reply)
    if not len(replies):
        return np.full((1, 3), 1 / 3), 1.0, 0.0
    sender, _, receiver, could = observed.attempts
    heard = np.flatnonzero(could)[~pd.Index(receiver[could]).duplicated(keep="last")]
    heard = heard[(stance[receiver[heard]] >= 0) & (stance[sender[heard]] >= 0)]
    rows = receiver[heard]
    taken = stance[rows]

    usual = (np.bincount(stance[replies], minlength=3) + 0.5) / (len(replies) + 1.5)
    habits = np.zeros((len(observed.network.ids), 3))
    np.add.at(habits, (observed.node[replies], stance[replies]), personal)
    posts = habits.sum(axis=1) + _PRIOR_POSTS
    # A reply is left out of the habit that is to explain it.
    alike = habits[observed.node[rows], taken] - personal + _PRIOR_POSTS * usual[taken]
    by_habit = alike / (posts[observed.node[rows]] - personal)
    balance = np.append(0, np.cumsum((stance == POSITIVE).astype(int) - (stance == NEGATIVE)))
    roots = cascades.start[cascades.cascade[rows]]
    leading = np.where(balance[rows] >= balance[roots], POSITIVE, NEGATIVE)

    fits = np.c_[taken == stance[sender[heard]], personal & (taken == leading), by_habit]
    shares = np.full(3, 1 / 3)
    for _ in range(_MIXTURE_ROUNDS):
        credit = fits * shares / (fits @ shares)[:, None]
        shares = (credit.sum(axis=0) + [0, 0, 1]) / (len(rows) + 1)  # habit never falls to 0
    preference = (habits + _PRIOR_POSTS * usual) / posts[:, None]
    if not personal and len(rows):
        habitual = credit[:, -1]
        preference = (np.bincount(taken, habitual, 3)[None] + usual) / (habitual.sum() + 1)
    return preference, float(shares[0]), float(shares[1])


class _UapeMatcher:
    """Match simulations: the scale to the reach, the rounds to its curve, ρ to the neutrals."""

    def __init__(self, observed: Observed, settings: ContagionSettings) -> None:
        self.observed = observed
        self.settings = settings
        sample = evenly_spaced(len(observed.cascades), _MATCHED_CASCADES)
        self.scenarios = [observed.scenario(cascade) for cascade in sample]
        self.keys = [key_of(settings.seed, MATCHING, i) for i in range(len(sample))]
        self.curve = np.mean([observed.reach_curve(c, observed.clock) for c in sample], axis=0)

    def fit(self) -> Spread:
        observed = self.observed
        options = [observed.rounds] if observed.rounds else _UAPE_ROUNDS
        if self.settings.rounds:
            options = [self.settings.rounds]
        numbers = [uape_numbers(self.settings) | {"rounds": rounds} for rounds in options]
        spread = min(in_parallel(self._with_scale, numbers), key=self._curve_error)
        seeds = sum(len(scenario.node) for scenario in self.scenarios) / len(self.scenarios)
        if observed.is_reply.any() and self.curve[-1] > seeds:
            for _ in range(2):  # each of the two numbers moves the other
                persistence = self._persistence(spread, seeds)
                spread = self._with_scale(spread.numbers | {"persistence": persistence})
        return spread

    def _with_scale(self, numbers: dict[str, float]) -> Spread:
        network = self.observed.network
        share = _share("uape", network)

        def scaled(log_scale: float) -> Spread:
            scale = np.exp(log_scale)
            chance = np.minimum(scale * share, 1)
            return Spread("uape", network, chance, numbers=numbers | {"scale": scale})

        def excess(log_scale: float) -> float:
            return self._counts(scaled(log_scale), self.curve[-1])[-1].sum() - self.curve[-1]

        return scaled(_crossing(excess, *_LOG_SCALES))

    def _curve_error(self, spread: Spread) -> float:
        reach = on_clock(self._counts(spread).sum(axis=1), spread.numbers["rounds"])
        return float(np.abs(reach - self.curve).mean())

    def _persistence(self, spread: Spread, seeds: float) -> float:
        neutral = np.mean(self.observed.cascades.stance[self.observed.is_reply] == NEUTRAL)

        def excess(log_persistence: float) -> float:
            numbers = spread.numbers | {"persistence": np.exp(log_persistence)}
            first, *_, last = self._counts(replace(spread, numbers=numbers))
            return (last[NEUTRAL] - first[NEUTRAL]) / max(last.sum() - seeds, 1e-9) - neutral

        return float(np.exp(_crossing(excess, *_LOG_PERSISTENCES)))

    def _counts(self, spread: Spread, most: float = np.inf) -> np.ndarray:
        """Mean counts by round and stance. It stops early once the reach is plainly too large."""
        rules = spread.rules([""])
        runs = -(-_MATCHED_RUNS // len(self.scenarios))
        total = 0
        for scenario, key in zip(self.scenarios, self.keys, strict=True):
            total += simulate(rules, scenario, 1, key, runs).by_round.sum(axis=(0, 1)) / runs
            if np.sum(total) > most * len(self.scenarios):
                break
        return np.cumsum(total, axis=0) / len(self.scenarios)


def _crossing(
    rising: Callable[[float], float], low: float, high: float, halvings: int = _HALVINGS
) -> float:
    """Where a rising function crosses 0, or the nearer end: the middle of the last bracket.

    >>> _crossing(lambda x: x - 0.3, 0, 1, halvings=2), _crossing(lambda x: x + 5, 0, 1, halvings=2)
    (0.375, 0.125)
    """

    def side(x: float) -> int:
        # The ends count as a bracket unseen, since they are the dearest to simulate.
        return 1 if x == high or (x > low and rising(x) > 0) else -1

    bracket = (high - low) / 2**halvings
    return bisect(side, low, high, maxiter=halvings, disp=False) + bracket / 2
