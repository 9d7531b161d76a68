"""How much more often two accounts share a story together than chance allows.

Chance is what the story's other participants did. Of all pairs of accounts in a story, a share c
is within the window of each other, so two unrelated accounts that both shared it meet with the
chance c. That holds however busy the two are, and however popular the story.

A group that has a story to itself makes c large. Such a story is a flash. Among the stories of
at least half its size, a pair is together in a flash with the chance f.

Each story that both accounts shared multiplies their evidence by

    1 - θ + θ · met · ((1 - λ) / c + λ · flash / f)

whose mean under chance is 1 for any θ and λ. So the product, averaged over a few such bets, is
an e-value: chance makes it reach x at most once in x times (Markov's inequality).
"""

from typing import NamedTuple, Self

import numpy as np

from spreadcast.core.kernels import kernel
from spreadcast.graphs.co_shares import Shares

_THETA, _LAMBDA, _FLASH = np.transpose(
    [
        # θ is the share of their common stories on which partners meet, λ how much flashes count,
        # and the last is the least c of a flash. Flashes count only for those who nearly always
        # meet, since readers who merely like fast stories meet in some of them too.
        (0.05, 0.0, np.inf),
        (0.4, 0.0, np.inf),
        (0.9, 0.0, np.inf),
        (0.9, 0.6, 0.2),
        (0.9, 0.9, 0.6),
    ]
).copy()
_SITTING = 5  # windows; two readers of one feed meet on every story for about that long


class Chances(NamedTuple):
    """Of each story, that two of its accounts are together."""

    least: np.ndarray  # c, or f where the story is a flash and that is less
    log_factor: np.ndarray  # (stories, bets): what a meeting there does to the evidence

    @classmethod
    def of(cls, shares: Shares, parent: np.ndarray) -> Self:
        """`parent` is the share that each one repeats, or -1. Those pairs are not counted."""
        place = np.arange(len(parent))
        size = np.bincount(shares.story)
        pairs = size * (size - 1) / 2 - np.bincount(shares.story, parent >= 0)
        together = np.bincount(shares.story, place - shares.low - (parent >= shares.low))
        own = (together / np.maximum(pairs, 1))[:, None]
        is_flash = own >= _FLASH

        by_size = np.flatnonzero(pairs > 0)
        by_size = by_size[np.argsort(-size[by_size], kind="stable")]
        flashes = np.vstack([np.zeros(len(_FLASH)), (own * is_flash)[by_size].cumsum(axis=0)])
        alike = np.searchsorted(-size[by_size], -size / 2, "right")
        # One more flash is assumed, so that a few stories cannot make flashes look rare.
        in_flash = np.where(is_flash, (flashes[alike] + 1) / (alike[:, None] + 1), np.inf)
        odds = (1 - _LAMBDA) / np.where(own > 0, own, np.inf) + _LAMBDA / in_flash
        least = np.minimum(own[:, 0], in_flash.min(axis=1))
        return cls(least, np.log(1 - _THETA + _THETA * odds))


class Evidence(NamedTuple):
    """Of each pair of accounts."""

    log_e: np.ndarray
    common: np.ndarray  # stories that both shared, and neither from the other
    together: np.ndarray  # those on which they met
    occasions: np.ndarray  # the meetings that count, being at different sittings
    by_chance: np.ndarray  # the meetings to expect
    seconds: np.ndarray  # the median gap at a meeting


def weigh_pairs(
    shares: Shares,
    parent: np.ndarray,
    user: np.ndarray,
    other: np.ndarray,
    window: float,
) -> Evidence:
    """Each user has at most one share of a story."""
    evidence = Evidence._make(np.zeros((len(Evidence._fields), len(user))))
    _weigh(shares, parent, Chances.of(shares, parent), user, other, _SITTING * window, evidence)
    return evidence


@kernel
def _weigh(
    shares: Shares,
    parent: np.ndarray,
    chances: Chances,
    users: np.ndarray,
    others: np.ndarray,
    sitting: float,
    evidence: Evidence,
) -> None:
    start = shares.user_start
    stories = shares.story[shares.by_user]
    met = np.empty(len(chances.least), np.int64)  # the earlier share of each meeting
    gaps = np.empty(len(chances.least))
    log_miss = np.log(1 - _THETA)
    for pair in range(len(users)):
        quiet, busy = users[pair], others[pair]
        if start[quiet + 1] - start[quiet] > start[busy + 1] - start[busy]:
            quiet, busy = busy, quiet
        common = together = 0
        for own in shares.by_user[start[quiet] : start[quiet + 1]]:
            story = shares.story[own]
            place = start[busy] + np.searchsorted(stories[start[busy] : start[busy + 1]], story)
            if place == start[busy + 1] or stories[place] != story:
                continue
            earlier, later = min(own, shares.by_user[place]), max(own, shares.by_user[place])
            if parent[later] == earlier:
                continue
            common += 1
            evidence.by_chance[pair] += chances.least[story]
            if shares.low[later] <= earlier:
                met[together] = earlier
                gaps[together] = shares.time[later] - shares.time[earlier]
                together += 1

        log_e = (common - together) * log_miss
        counted = -np.inf
        for share in met[:together][np.argsort(shares.time[met[:together]], kind="mergesort")]:
            log_factor = chances.log_factor[shares.story[share]]
            if shares.time[share] - counted > sitting:
                counted = shares.time[share]
                evidence.occasions[pair] += 1
                log_e += log_factor
            else:  # a further meeting at one sitting adds nothing
                log_e += np.minimum(log_factor, 0)
        evidence.log_e[pair] = log_e.max() + np.log(np.exp(log_e - log_e.max()).mean())
        evidence.common[pair] = common
        evidence.together[pair] = together
        evidence.seconds[pair] = _median(gaps[:together])


@kernel
def _median(values: np.ndarray) -> float:
    """By the sort that is compiled already. NumPy's own median would take seconds to compile."""
    if not len(values):
        return np.nan
    order = np.argsort(values, kind="mergesort")
    return (values[order[(len(values) - 1) // 2]] + values[order[len(values) // 2]]) / 2
