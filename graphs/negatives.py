"""Drawing pairs that are not linked, from what is known at a forecast's as-of time."""

from collections.abc import Callable

import numpy as np

from spreadcast.graphs.keys import pair_keys, positions, reverse_keys, split_keys
from spreadcast.graphs.pairs import PairIndex

_RECENT_EVENTS = (200, 200_000)
_RECENT_WINDOWS = 3
_ROUNDS = 12
_CONTEXT_SHARE = 0.4
# The kinds of draw: any-any, active-any, any-active, active-active, a past pair, a recent pair.
_HARD_SHARES = np.array([0.15, 0.15, 0.1, 0.2, 0.15, 0.25])
_RANDOM_SHARES = np.array([1.0, 0, 0, 0, 0, 0])
_PAST_PAIR, _RECENT_PAIR = 4, 5
_MOST_REPEATS = 10  # that count towards a recent pair's chance
_REVERSED_SHARE = 0.25  # of the past and recent pairs


def draw_unlinked(
    pairs: PairIndex, draw: Callable[[np.ndarray], np.ndarray], count: int, linked: np.ndarray
) -> np.ndarray:
    """Fill `count` slots with `draw(slots)`, redrawing linked pairs. A slot left open is -1."""
    keys = np.full(count, -1, np.int64)
    for _ in range(_ROUNDS):
        slots = np.flatnonzero(keys < 0)
        if not len(slots):
            break
        drawn = draw(slots)
        usable = (positions(linked, pairs.canonical(drawn)) < 0) & (drawn != reverse_keys(drawn))
        keys[slots[usable]] = drawn[usable]
    return keys


def random_pairs(
    sources: np.ndarray, targets: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    return pair_keys(rng.choice(sources, count), rng.choice(targets, count))


class Proposal:
    """A mixture of easy and hard negatives whose chance of drawing any pair is known exactly.

    Knowing it lets training undo the sampling, so that the model's output is a real probability.
    Each end is any known node or a recently active one; or the pair is an old or a recent one.
    """

    def __init__(self, pairs: PairIndex, as_of: float, window: float, hard: bool) -> None:
        self.pairs = pairs
        self.as_of = as_of
        self.sources, self.targets = pairs.pools(as_of)
        self.past = pairs.past(as_of)
        begin, end = np.searchsorted(pairs.time, [as_of - _RECENT_WINDOWS * window, as_of])
        events = slice(max(0, end - np.clip(end - begin, *_RECENT_EVENTS)), end)
        keys = pair_keys(pairs.source[events], pairs.target[events])
        self.recent, counts = np.unique(keys, return_counts=True)
        self.recent_chance = _favouring_talk(self.recent, counts)
        ends = split_keys(self.recent)
        if pairs.is_bipartite(as_of):
            self.active = [np.sort(end) for end in ends]
            self.reversed_share = 0.0
        else:
            self.active = [np.sort(np.concatenate(ends))] * 2
            self.reversed_share = _REVERSED_SHARE
        self.shares = _HARD_SHARES if hard else _RANDOM_SHARES

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        counts = rng.multinomial(count, self.shares)
        ends = [
            (s, t) for t in (self.targets, self.active[1]) for s in (self.sources, self.active[0])
        ]
        apart = [random_pairs(s, t, n, rng) for (s, t), n in zip(ends, counts, strict=False)]
        known = np.append(
            rng.choice(self.past, counts[_PAST_PAIR]),
            rng.choice(self.recent, counts[_RECENT_PAIR], p=self.recent_chance),
        )
        flip = rng.random(len(known)) < self.reversed_share
        known[flip] = reverse_keys(known[flip])
        return self.pairs.canonical(np.concatenate([*apart, known]))

    def chance(self, keys: np.ndarray) -> np.ndarray:
        """The probability that one draw gives each pair."""
        if self.pairs.graph.directed:
            return self._ordered_chance(keys)
        return self._ordered_chance(keys) + self._ordered_chance(reverse_keys(keys))

    def _ordered_chance(self, keys: np.ndarray) -> np.ndarray:
        source, target = (
            (np.searchsorted(active, nodes, "right") - np.searchsorted(active, nodes)) / len(active)
            for active, nodes in zip(self.active, split_keys(keys), strict=True)
        )
        any_source, any_target = 1 / len(self.sources), 1 / len(self.targets)
        apart = [s * t for t in (any_target, target) for s in (any_source, source)]
        chance = np.zeros(len(keys))
        for share, part in zip(self.shares, apart, strict=False):
            chance += share * part
        flip = self.reversed_share
        for weight, pair in ((1 - flip, keys), (flip, reverse_keys(keys))):
            past = self.pairs.seen_before(pair, self.as_of) / len(self.past)
            recent = np.append(self.recent_chance, 0)[positions(self.recent, pair)]
            chance = chance + weight * (
                self.shares[_PAST_PAIR] * past + self.shares[_RECENT_PAIR] * recent
            )
        return chance


class Proposals:
    """A mixture of the proposals of a log's links and of its context, if it has any."""

    def __init__(self, parts: list[Proposal]) -> None:
        self.parts = parts
        self.shares = [1.0] if len(parts) == 1 else [1 - _CONTEXT_SHARE, _CONTEXT_SHARE]

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        counts = [count] if len(self.parts) == 1 else rng.multinomial(count, self.shares)
        return np.concatenate([p.draw(n, rng) for p, n in zip(self.parts, counts, strict=True)])

    def chance(self, keys: np.ndarray) -> np.ndarray:
        """The probability that one draw gives each pair."""
        return np.average([part.chance(keys) for part in self.parts], 0, self.shares)


def _favouring_talk(pairs: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The chance of drawing each recent pair. Half of it goes to those that met more than once.

    They head every list. Where they are rare, as among reposts, even draws would hardly ever show
    one that then fell silent, and the model would take their return for certain.
    """
    answers = np.append(counts, 0)[positions(pairs, reverse_keys(pairs))]
    repeats = np.minimum(counts + answers - 1, _MOST_REPEATS)
    even = np.full(len(pairs), 1 / len(pairs))
    return (even + repeats / repeats.sum()) / 2 if repeats.any() else even
