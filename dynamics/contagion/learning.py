"""Each model's numbers, learned from observed cascades."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from spreadcast.core.parallel import in_parallel
from spreadcast.core.sampling import evenly_spaced
from spreadcast.dynamics.contagion.draws import key_of
from spreadcast.dynamics.contagion.observed import CHECKPOINTS, Observed
from spreadcast.dynamics.contagion.settings import ContagionSettings
from spreadcast.dynamics.contagion.spread import Spread, simulate, uape_numbers
from spreadcast.tables.values.stances import NEGATIVE, NEUTRAL, POSITIVE, STANCES

_EM_ROUNDS = 25
_PRIOR_SUCCESSES = 1.0  # an edge's own record outweighs the wider rate after this many expected
_PRIOR_POSTS = 3.0
_MATCHED_CASCADES, _MATCHED_RUNS, _BISECTIONS = 100, 400, 9
_UAPE_ROUNDS = (1, 2, 4, 8)


def learn(model: str, seen: Observed, settings: ContagionSettings, jobs: int | None) -> Spread:
    if model == "uape":
        return _uape(seen, settings, jobs)
    network, tries = seen.network, seen.attempts
    edge = tries.edge.to_numpy()
    if model == "lt":
        # A node with k of its d in-neighbours reached turns with the chance scale · k / d.
        share = 1 / network.in_degree[network.target]
        turned = tries.receiver[tries.could].nunique()
        missed = tries[tries.receiver < 0]
        pressure = np.bincount(
            np.unique(
                seen.cascades.cascade[missed.sender].astype(np.int64) * len(network.ids)
                + network.target[missed.edge],
                return_inverse=True,
            )[1],
            share[missed.edge],
        )
        scale = _bisect(
            lambda s: -turned / s + (pressure / (1 - s * pressure + 1e-12)).sum(), 1e-6, 1, 30
        )
        return Spread(model, network, scale * share, numbers={"scale": scale})

    overall = _em(seen, 0 * edge, 1, np.full(len(edge), 0.5), 1e-9)[0]
    base = np.full(len(edge), overall)
    numbers = {"probability": overall}
    if model in ("ic", "tic"):
        chance = _smoothed(seen, edge, len(network.target), base, overall)
        by_topic = {}
        for code, name in enumerate(seen.cascades.topics.to_pylist() if model == "tic" else ()):
            inside = seen.cascades.topic[tries.sender] == code
            if inside.any():
                lift = _em(seen, inside.astype(int), 2, base, _PRIOR_SUCCESSES)[1] / overall
                prior = np.minimum(chance * lift, 1)
                group = np.where(inside, edge, len(chance))
                by_topic[name] = _smoothed(
                    seen,
                    group,
                    len(chance) + 1,
                    np.where(inside, prior[edge], chance[edge]),
                    np.append(prior, overall),
                )[:-1]
        return Spread(model, network, chance, by_topic, numbers)

    preference, copy, polarise = _stance_mixture(seen, personal=model == "eic")
    numbers |= {"copy": copy, "polarise": polarise}
    if model == "eic":
        chance = _smoothed(seen, network.target[edge], len(network.ids), base, overall)[
            network.target
        ]
    else:
        chance = np.full(len(network.target), overall)
        rates = _smoothed(seen, seen.cascades.stance[tries.sender] % 4, 4, base, overall)
        numbers |= {
            f"weight_{stance}": rate / overall for stance, rate in zip(STANCES, rates, strict=False)
        }
    return Spread(model, network, chance, numbers=numbers, preference=preference)


def _em(
    seen: Observed, group: np.ndarray, groups: int, prior: np.ndarray, strength: float
) -> np.ndarray:
    """One chance for each group of tries (Saito et al., 2008), drawn towards each try's prior.

    Several senders may have reached a node; each gets the credit that its chance deserves.
    """
    tries = seen.attempts
    could, receiver = tries.could.to_numpy(), tries.receiver[tries.could].to_numpy()
    count = np.bincount(group, minlength=groups)
    centre = (np.bincount(group, prior, groups) + 1e-12) / np.maximum(count, 1)
    chance = centre.clip(1e-9, 1 - 1e-9)
    for _ in range(_EM_ROUNDS):
        own = chance[group[could]]
        reached = -np.expm1(np.bincount(receiver, np.log1p(-own)))[receiver]
        credit = np.bincount(group[could], own / reached, groups)
        chance = ((credit + strength) / (count + strength / centre)).clip(1e-9, 1 - 1e-9)
    return chance


def _smoothed(
    seen: Observed, group: np.ndarray, groups: int, prior: np.ndarray, untried: np.ndarray | float
) -> np.ndarray:
    chance = _em(seen, group, groups, prior, _PRIOR_SUCCESSES)
    return np.where(np.bincount(group, minlength=groups) > 0, chance, untried)


def _stance_mixture(seen: Observed, personal: bool) -> tuple[np.ndarray, float, float]:
    """How often a stance is the sender's, the leading side's (if `personal`), or a habit."""
    cascades, stance = seen.cascades, seen.cascades.stance
    heard = seen.attempts[seen.attempts.could].drop_duplicates("receiver", keep="last")
    heard = heard[(stance[heard.receiver] >= 0) & (stance[heard.sender] >= 0)]
    replies = np.flatnonzero((stance >= 0) & (seen.age > 0))
    if not len(replies):
        return np.full((1, 3), 1 / 3), 1.0, 0.0
    rows, taken = heard.receiver.to_numpy(), stance[heard.receiver]
    usual = (np.bincount(stance[replies], minlength=3) + 0.5) / (len(replies) + 1.5)
    habits = np.zeros((len(seen.network.ids), 3))
    np.add.at(habits, (seen.node[replies], stance[replies]), personal)
    # A reply is left out of the habit that is to explain it.
    own = (habits[seen.node[rows], taken] - personal + _PRIOR_POSTS * usual[taken]) / (
        habits[seen.node[rows]].sum(axis=1) - personal + _PRIOR_POSTS
    )
    balance = np.append(0, np.cumsum((stance == POSITIVE) * 1 - (stance == NEGATIVE)))
    leading = np.where(
        balance[rows] >= balance[cascades.start[cascades.cascade[rows]]], POSITIVE, NEGATIVE
    )
    fits = np.column_stack([taken == stance[heard.sender], (taken == leading) * personal, own])
    shares = np.full(3, 1 / 3)
    for _ in range(4 * _EM_ROUNDS):
        credit = fits * shares / (fits @ shares)[:, None]
        shares = (credit.sum(axis=0) + [0, 0, 1]) / (len(rows) + 1)
    preference = (habits + _PRIOR_POSTS * usual) / (
        habits.sum(axis=1, keepdims=True) + _PRIOR_POSTS
    )
    if not personal and len(rows):
        preference = (np.bincount(taken, credit[:, 2], 3)[None] + usual) / (credit[:, 2].sum() + 1)
    return preference, float(shares[0]), float(shares[1])


def _uape(seen: Observed, settings: ContagionSettings, jobs: int | None) -> Spread:
    """Match simulations: the scale to the reach, the rounds to its curve, ρ to neutrals."""
    network, share = seen.network, 1 / seen.network.in_degree[seen.network.target]
    sample = evenly_spaced(len(seen.cascades), _MATCHED_CASCADES)
    scenarios = [seen.scenario(cascade) for cascade in sample]
    wanted = np.mean([seen.reach_curve(cascade, seen.clock) for cascade in sample], axis=0)
    seeds, runs = np.mean([len(s.node) for s in scenarios]), -(-_MATCHED_RUNS // len(sample))

    def model(scale: float, **numbers: float) -> Spread:
        return Spread(
            "uape",
            network,
            np.minimum(scale * share, 1),
            numbers=uape_numbers(settings) | numbers | {"scale": scale},
        )

    def outcome(spread: Spread, most: float = np.inf) -> np.ndarray:
        """Mean counts by round and stance. It stops early once the reach is plainly too large."""
        rules, total = spread.rules([""]), 0
        for i, scenario in enumerate(scenarios):
            total = total + simulate(
                rules, scenario, 1, key_of(settings.seed, 1, i), runs
            ).by_round.mean(axis=(0, 1))
            if np.sum(total) > most * len(scenarios):
                break
        return np.cumsum(total, axis=0) / len(scenarios)

    def matched(rounds: int, persistence: float) -> tuple[float, Spread]:
        def at(log_scale: float) -> Spread:
            return model(np.exp(log_scale), rounds=rounds, persistence=persistence)

        spread = at(
            _bisect(lambda x: outcome(at(x), wanted[-1])[-1].sum() - wanted[-1], -7, 3, _BISECTIONS)
        )
        return float(np.abs(on_clock(outcome(spread).sum(axis=1), rounds) - wanted).mean()), spread

    options = (
        [settings.rounds]
        if settings.rounds
        else [max(1, int(seen.age.max()))]
        if seen.in_rounds
        else _UAPE_ROUNDS
    )
    _, spread = min(
        in_parallel(lambda rounds: matched(rounds, settings.persistence), options, jobs),
        key=lambda fit: fit[0],
    )
    stance = seen.cascades.stance[seen.age > 0]
    if (stance >= 0).any() and wanted[-1] > seeds:
        neutral = np.mean(stance[stance >= 0] == NEUTRAL)

        def excess(log_persistence: float) -> float:
            counts = outcome(
                replace(spread, numbers=spread.numbers | {"persistence": np.exp(log_persistence)})
            )
            return (counts[-1, NEUTRAL] - counts[0, NEUTRAL]) / max(
                counts[-1].sum() - seeds, 1e-9
            ) - neutral

        for _ in range(2):
            _, spread = matched(
                int(spread.numbers["rounds"]), float(np.exp(_bisect(excess, -7, 5, _BISECTIONS)))
            )
    return spread


def on_clock(by_round: np.ndarray, rounds: float) -> np.ndarray:
    """Reach at the checkpoints, with `rounds` rounds spread evenly over them."""
    return np.interp(
        np.arange(1, CHECKPOINTS + 1) / CHECKPOINTS * rounds, np.arange(len(by_round)), by_round
    )


def _bisect(excess: Callable[[float], float], low: float, high: float, steps: int) -> float:
    """Where a rising function crosses 0, or the nearer end."""
    for _ in range(steps):
        middle = (low + high) / 2
        low, high = (low, middle) if excess(middle) > 0 else (middle, high)
    return (low + high) / 2
