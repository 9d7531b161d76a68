"""The likeliest links without scoring every pair: gather candidates, then rank them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from spreadcast.core.parallel import distribute, shards
from spreadcast.features.links.contacts import recent_neighbours, scratch_for, two_step_neighbours
from spreadcast.features.links.indexes import Indexes
from spreadcast.features.links.transitions import most_voted
from spreadcast.graphs.keys import distinct, every_pair, pair_keys, reverse_keys
from spreadcast.graphs.restrictions import Restrictions
from spreadcast.models.links.ranked import Ranked
from spreadcast.models.links.scorer import LinkScorer

_EXHAUSTIVE_PAIRS = 60_000
# A source's candidates for a top ten: its share of a request's pairs, between two bounds.
_PAIRS_OF_A_REQUEST = 2_000_000
_FEWEST_CANDIDATES = 130
_MOST_CANDIDATES = 400
# The most that each kind may have of them.
_PARTNERS = 0.2
_TWO_STEP = 0.2
_VOTED = 0.2
_POPULAR = 0.4
_SPARE_POPULAR = 4  # times as many are looked at, since many are linked already
_ITEMS_OF_A_PEER = 4  # in a bipartite log
# For the whole graph, in multiples of the links asked for.
_LATEST_EVENTS = 100
_LATEST_PAIRS = 8
_LEAST_DEPTH = 1000
_NEARBY_CANDIDATES = 200  # of each promising source
# The model's favourite nodes are found among the most active, by pairing each with a few others.
_ACTIVITY_EVENTS = 200_000
_PROBED_NODES = 1500
_PROBES = 8
_PAIRS_AT_ONCE = 50_000


class _Pools(NamedTuple):
    sources: np.ndarray
    targets: np.ndarray


@dataclass(frozen=True)
class LinkSearch:
    """Searches the window after `as_of`, among the pairs that `restrictions` allow."""

    scorer: LinkScorer
    indexes: Indexes
    as_of: float
    restrictions: Restrictions = field(default_factory=Restrictions)

    @cached_property
    def pools(self) -> _Pools:
        return _Pools(*self.restrictions.pools(self.indexes.pairs, self.as_of))

    def overall(self, k: int) -> Ranked:
        """Every candidate for the k likeliest links of the whole graph, best first."""
        pairs = self.indexes.pairs
        if len(self.pools.sources) * len(self.pools.targets) <= max(_EXHAUSTIVE_PAIRS, 4 * k):
            keys = every_pair(*self.pools)
        else:
            side = 60 + int(3 * np.sqrt(k))
            senders, receivers = self._promising
            depth = max(k, _LEAST_DEPTH)
            events = self._latest_events(_LATEST_EVENTS * depth)
            latest = pair_keys(pairs.source[events], pairs.target[events])[::-1]
            recent = pd.unique(latest)[: _LATEST_PAIRS * depth]
            width = side * side // min(side, len(receivers))  # few targets leave room for sources
            keys = np.concatenate(
                [
                    every_pair(senders[:width], receivers[:side]),
                    self._nearby(senders[: 2 * side], _NEARBY_CANDIDATES),
                    recent,
                    reverse_keys(recent),
                ]
            )
        return self._scored(self.restrictions.each_once(pairs, keys, self.as_of)).best_first()

    def per_source(
        self, sources: np.ndarray, k: int, keep: Callable[[Ranked], Ranked] | None = None
    ) -> Ranked:
        """The k likeliest links of each source, by source and then best first.

        `keep` chooses otherwise among the scored candidates of some sources.
        """
        if not (len(sources) and len(self.pools.targets)):
            return Ranked.joined([])
        share = np.clip(_PAIRS_OF_A_REQUEST // len(sources), _FEWEST_CANDIDATES, _MOST_CANDIDATES)
        count = int(share * max(1, k / 10))
        targets = self.pools.targets
        is_exhaustive = len(targets) <= max(count, _EXHAUSTIVE_PAIRS // len(sources))
        favourites = targets if is_exhaustive else self._promising.targets

        def best_of(part: np.ndarray) -> Ranked:
            keys = (
                every_pair(part, targets)
                if is_exhaustive
                else self._candidates(part, favourites, count, k)
            )
            scored = self._scored(self._allowed(keys))
            return keep(scored) if keep else scored.top_of_each_source(k)

        size = max(1, _PAIRS_AT_ONCE // (len(targets) if is_exhaustive else count))
        parts = [sources[part] for part in shards(len(sources), size)]
        return Ranked.joined(distribute(best_of, parts))

    def _candidates(
        self, sources: np.ndarray, favourites: np.ndarray, count: int, k: int
    ) -> np.ndarray:
        """The nodes near each source, and the favourite targets, with enough that are new to it."""
        pairs = self.indexes.pairs
        wanted = int(_POPULAR * count)
        popular = pair_keys(sources[:, None], favourites[: _SPARE_POPULAR * wanted])
        keys = popular.ravel()
        is_open = self.restrictions.allows(pairs, keys, self.as_of)
        is_open = (is_open & ~pairs.seen_before(keys, self.as_of)).reshape(popular.shape)
        chosen = is_open & (is_open.cumsum(axis=1) <= wanted)
        chosen[:, :wanted] = True
        # A source that has met or excluded nearly all the favourites still gets a whole list.
        starved = every_pair(sources[is_open.sum(axis=1) < k], self.pools.targets)
        return np.concatenate([self._nearby(sources, count), popular[chosen], starved])

    def _latest_events(self, count: int) -> slice:
        end = np.searchsorted(self.indexes.pairs.time, self.as_of)
        return slice(max(0, end - count), end)

    def _allowed(self, keys: np.ndarray) -> np.ndarray:
        keys = distinct(keys)
        return keys[self.restrictions.allows(self.indexes.pairs, keys, self.as_of)]

    def _scored(self, keys: np.ndarray) -> Ranked:
        return Ranked(keys, self.scorer.logits(self.indexes, keys, self.as_of))

    def _nearby(self, sources: np.ndarray, count: int) -> np.ndarray:
        """Latest partners, peers' next targets, and the ends of two steps; three if bipartite."""
        recent = self.indexes.history.recent
        window = self.indexes.history.window
        directed = self.indexes.graph.directed
        marks = scratch_for(recent)
        sources = sources.astype(np.int32)  # a read-only array would have kernels compiled again
        partners = recent_neighbours(recent, sources, self.as_of, int(_PARTNERS * count))
        voted = most_voted(recent, sources, self.as_of, directed, int(_VOTED * count), marks)
        ends = int(_TWO_STEP * count)
        far = two_step_neighbours(recent, sources, self.as_of, window, ends, marks)
        if self.indexes.pairs.is_bipartite(self.as_of):
            peers = far[:, : ends // 2].ravel()
            far = recent_neighbours(recent, np.maximum(peers, 0), self.as_of, _ITEMS_OF_A_PEER)
            far = np.where(peers[:, None] >= 0, far, -1).reshape(len(sources), -1)
        targets = np.hstack([partners, voted, far])
        return pair_keys(sources[:, None], targets)[targets >= 0]

    @cached_property
    def _promising(self) -> _Pools:
        """Active sources and targets, in order of the model's scores with a few strangers."""
        pairs = self.indexes.pairs
        events = self._latest_events(_ACTIVITY_EVENTS)
        age = (self.as_of - pairs.time[events]) / self.indexes.schedule.window
        nodes = np.append(pairs.source[events], pairs.target[events])
        weights = np.tile(1 / (1 + age) ** 2, 2)
        activity = np.bincount(nodes, weights, len(self.indexes.graph.ids))
        by_activity = [pool[np.argsort(-activity[pool], kind="stable")] for pool in self.pools]
        ranked = []
        for side, (own, other) in enumerate((by_activity, by_activity[::-1])):
            own, rest = own[:_PROBED_NODES], own[_PROBED_NODES:]
            probes = other[(np.geomspace(1, len(other), _PROBES) - 1).astype(int)]
            keys = every_pair(own, probes)
            logits = self.scorer.logits(
                self.indexes, reverse_keys(keys) if side else keys, self.as_of
            )
            logits = logits.reshape(len(own), -1)
            # Different kinds of partner favour different nodes; each kind's favourites come first.
            place = np.argsort(np.argsort(-logits, axis=0, kind="stable"), axis=0)
            order = np.argsort(np.sort(place, axis=1)[:, 1:3].sum(axis=1), kind="stable")
            ranked.append(np.append(own[order], rest))
        return _Pools(*ranked)
