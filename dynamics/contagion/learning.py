"""Each model's numbers, learned from observed cascades."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.optimize import bisect

from spreadcast.core.parallel import in_parallel
from spreadcast.core.sampling import evenly_spaced
from spreadcast.dynamics.contagion.draws import MATCHING, key_of
from spreadcast.dynamics.contagion.observed import CHECKPOINTS, Observed
from spreadcast.dynamics.contagion.settings import ContagionSettings
from spreadcast.dynamics.contagion.spread import Spread, simulate, uape_numbers
from spreadcast.graphs.keys import pair_keys
from spreadcast.tables.values.stances import NEGATIVE, NEUTRAL, POSITIVE, STANCES

_EM_ROUNDS = 25
_MIXTURE_ROUNDS = 100  # of EM for the sources of a stance, which settles slowly
_PRIOR_SUCCESSES = 1.0  # an edge's own record outweighs the wider rate after this many expected
_PRIOR_POSTS = 3.0  # and a user's own stances the usual ones after this many
_MATCHED_CASCADES = 100  # whose seeds UAPE's simulations start from
_MATCHED_RUNS = 400  # over all of those
_HALVINGS = 9  # of a range below, which leaves a step of 2%
_LOG_SCALES = (-7, 3)
_LOG_PERSISTENCES = (-7, 5)
_UAPE_ROUNDS = (1, 2, 4, 8)  # tried where the times are not rounds


def learn(model: str, observed: Observed, settings: ContagionSettings) -> Spread:
    if model == "uape":
        return _UapeMatcher(observed, settings).fit()
    if model == "lt":
        return _linear_threshold(observed)
    network = observed.network
    sender, edge, *_ = observed.attempts
    overall = _em(observed, np.zeros_like(edge), np.array([0.5]), strength=1e-9)[0]
    numbers = {"probability": overall}
    chance = np.full(len(network.target), overall)
    if model in ("ic", "tic"):
        chance = _em(observed, edge, chance)
        by_topic = _by_topic(observed, chance, overall) if model == "tic" else {}
        return Spread(model, network, chance, by_topic, numbers)

    preference, copy, polarise = _stance_mixture(observed, personal=model == "eic")
    numbers |= {"copy": copy, "polarise": polarise}
    if model == "eic":
        by_receiver = _em(observed, network.target[edge], np.full(len(network.ids), overall))
        chance = by_receiver[network.target]
    else:
        groups = len(STANCES) + 1  # the last is of the senders without a stance
        rates = _em(observed, observed.cascades.stance[sender] % groups, np.full(groups, overall))
        numbers |= {f"weight_{name}": rates[code] / overall for code, name in enumerate(STANCES)}
    return Spread(model, network, chance, numbers=numbers, preference=preference)


def on_clock(by_round: np.ndarray, rounds: float) -> np.ndarray:
    """Reach at the checkpoints, with `rounds` rounds spread evenly over them."""
    return np.interp(CHECKPOINTS * rounds, np.arange(len(by_round)), by_round)


def _linear_threshold(observed: Observed) -> Spread:
    """A node with k of its d in-neighbours reached turns with the chance scale · k / d."""
    network = observed.network
    sender, edge, receiver, could = observed.attempts
    share = 1 / network.in_degree[network.target]
    turned = len(np.unique(receiver[could]))
    missed = receiver < 0
    holdout = pair_keys(observed.cascades.cascade[sender[missed]], network.target[edge[missed]])
    pressure = np.bincount(np.unique(holdout, return_inverse=True)[1], share[edge[missed]])

    def slope(scale: float) -> float:
        """Of the negative log-likelihood."""
        return -turned / scale + (pressure / (1 - scale * pressure + 1e-12)).sum()

    scale = _crossing(slope, 1e-6, 1, halvings=30)
    return Spread("lt", network, scale * share, numbers={"scale": scale})


def _by_topic(observed: Observed, chance: np.ndarray, overall: float) -> dict[str, np.ndarray]:
    """Each topic's chances, drawn towards the edges' own times the topic's lift."""
    sender, edge, *_ = observed.attempts
    by_topic = {}
    for code, name in enumerate(observed.cascades.topics.to_pylist()):
        inside = observed.cascades.topic[sender] == code
        if inside.any():
            lift = _em(observed, inside.astype(int), np.full(2, overall))[1] / overall
            # The attempts of all other topics make one more group.
            others = chance[edge[~inside]].sum() / max(1, (~inside).sum())
            prior = np.append(np.minimum(chance * lift, 1), others)
            by_topic[name] = _em(observed, np.where(inside, edge, len(chance)), prior)[:-1]
    return by_topic


def _em(
    observed: Observed, group: np.ndarray, prior: np.ndarray, strength: float = _PRIOR_SUCCESSES
) -> np.ndarray:
    """One chance for each group of attempts (Saito et al., 2008), drawn towards its prior.

    Several senders may have reached a node; each gets the credit that its chance deserves. A group
    without attempts keeps its prior.
    """
    could = observed.attempts.could
    receiver = observed.attempts.receiver[could]
    count = np.bincount(group, minlength=len(prior))
    centre = (np.bincount(group, prior[group], len(prior)) + 1e-12) / np.maximum(count, 1)
    trials = count + strength / centre
    credited = group[could]
    chance = centre.clip(1e-9, 1 - 1e-9)
    for _ in range(_EM_ROUNDS):
        own = chance[credited]
        reached = -np.expm1(np.bincount(receiver, np.log1p(-own)))[receiver]
        credit = np.bincount(credited, own / reached, len(prior))
        chance = ((credit + strength) / trials).clip(1e-9, 1 - 1e-9)
    return np.where(count > 0, chance, prior)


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
        options = [max(1, int(observed.age.max()))] if observed.in_rounds else _UAPE_ROUNDS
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
        share = 1 / network.in_degree[network.target]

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
