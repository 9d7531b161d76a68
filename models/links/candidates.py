"""The likeliest links without scoring every pair: gather candidates, then rank them."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from spreadcast.core.parallel import distribute, shards
from spreadcast.features.links.contacts import recent_neighbours, scratch_for, two_step_neighbours
from spreadcast.features.links.history import History
from spreadcast.features.links.indexes import Indexes
from spreadcast.features.links.transitions import most_voted
from spreadcast.graphs.keys import (
    distinct,
    every_pair,
    first_targets,
    pair_keys,
    positions,
    reverse_keys,
    split_keys,
)
from spreadcast.graphs.pairs import PairIndex
from spreadcast.graphs.restrictions import Pools, Restrictions
from spreadcast.models.links.favourites import favourite_nodes
from spreadcast.models.links.outlook import Outlook
from spreadcast.models.links.ranked import Ranked
from spreadcast.models.links.scorer import Scoring

_EXHAUSTIVE_PAIRS = 60_000
_EXHAUSTIVE_TARGETS = 1000  # of one source, which take a few times as long as its candidates
# A source's candidates for a top ten: its share of a request's pairs, between two bounds.
_PAIRS_OF_A_REQUEST = 2_000_000
_FEWEST_CANDIDATES = 130
_MOST_CANDIDATES = 400
# The most that each kind may have of them.
_PARTNERS = 0.2
_TWO_STEP = 0.2
_VOTED = 0.2
_POPULAR = 0.4
_RISING = 0.05  # of the popular, those that a live log has only just made so
_RISING_EVENTS = 1000  # the latest, which tell those
_LEAST_RUNNERS_UP = 10  # as many again as a list has are scored with their neighbours
_SPARE_POPULAR = 4  # times as many are looked at, since many are linked already
_ITEMS_OF_A_PEER = 4  # in a bipartite log
# For the whole graph, in multiples of the links asked for.
_LATEST_EVENTS = 100
_LATEST_PAIRS = 20
_ROUNDS = (10, 0.3), (25, 0.5)  # each has pairs of favourites, and sources that are searched near
_ANSWERED_PAIRS = 5
_LEAST_DEPTH = 1000
_NEARBY_CANDIDATES = 120  # of each such source
_EVEN_PLACES = 2  # among the first few favourites, the order is not to be trusted
_PAIRS_AT_ONCE = 50_000


@dataclass(frozen=True)
class LinkSearch:
    """Searches the window after `as_of`, among the pairs that `restrictions` allow."""

    scorer: Scoring
    indexes: Indexes
    as_of: float
    restrictions: Restrictions = field(default_factory=Restrictions)
    outlook: Outlook | None = None  # whose favourites spare a search for them

    @cached_property
    def pools(self) -> Pools:
        return self.restrictions.pools(self.indexes.pairs, self.as_of)

    @cached_property
    def pool_sizes(self) -> tuple[int, int]:
        return self.restrictions.pool_sizes(self.indexes.pairs, self.as_of)

    def overall(self, k: int) -> Ranked:
        """Every candidate for the k likeliest links of the whole graph, best first.

        Each round searches further around the nodes that lead the list so far.
        """
        pairs = self.indexes.pairs
        if len(self.pools.sources) * len(self.pools.targets) <= max(_EXHAUSTIVE_PAIRS, 4 * k):
            keys = self.restrictions.each_once(pairs, every_pair(*self.pools), self.as_of)
            return self._scored(keys).best_first()
        depth = max(k, _LEAST_DEPTH)
        found = Ranked.joined([])
        histories = self.indexes.histories(self.as_of)
        recent = [_latest_pairs(history.pairs, self.as_of, depth) for history in histories]
        for favourite_pairs, nearby_sources in _ROUNDS:
            sources, targets = self._leading(found, depth)
            proposed = [
                _favourite_pairs(sources, targets, favourite_pairs * depth),
                self._nearby(sources[: int(nearby_sources * depth)], _NEARBY_CANDIDATES),
                reverse_keys(
                    self._nearby(targets[: int(nearby_sources * depth / 2)], _NEARBY_CANDIDATES)
                ),
                *recent,
            ]
            keys = self.restrictions.each_once(pairs, np.concatenate(proposed), self.as_of)
            fresh = keys[positions(np.sort(found.keys), keys) < 0]
            found = Ranked.joined([found, self._scored(fresh)]).best_first()
        return found

    def per_source(
        self, sources: np.ndarray, k: int, keep: Callable[[Ranked], Ranked] | None = None
    ) -> Ranked:
        """The k likeliest links of each source, by source and then best first.

        `keep` chooses otherwise among the scored candidates of some sources.
        """
        if not (len(sources) and (among := self.pool_sizes[1])):
            return Ranked.joined([])
        share = np.clip(_PAIRS_OF_A_REQUEST // len(sources), _FEWEST_CANDIDATES, _MOST_CANDIDATES)
        count = int(share * max(1, k / 10))
        affordable = _EXHAUSTIVE_PAIRS // len(sources)
        if self._has_usual_favourites:
            affordable = min(affordable, _EXHAUSTIVE_TARGETS)
        is_exhaustive = among <= max(count, affordable)
        targets = self.pools.targets if is_exhaustive else self._favourite_targets(count)

        def best_of(part: np.ndarray) -> Ranked:
            keys = (
                every_pair(part, targets)
                if is_exhaustive
                else self._candidates(part, targets, count, k)
            )
            keys = self._allowed(keys)
            if not is_exhaustive and self._may_shortlist(len(keys)):
                assert self.outlook
                scored = self.outlook.scorer.shortlist(
                    self.indexes, keys, self.as_of, k + max(k, _LEAST_RUNNERS_UP)
                )
            else:
                scored = self._scored(keys)
            return keep(scored) if keep else scored.top_of_each_source(k)

        size = max(1, _PAIRS_AT_ONCE // (len(targets) if is_exhaustive else count))
        parts = [sources[part] for part in shards(len(sources), size)]
        return Ranked.joined(distribute(best_of, parts))

    def _may_shortlist(self, pairs: int) -> bool:
        """With more pairs than nodes, they share their neighbours, and nothing would be saved."""
        reads_history = self.outlook and "forward_count" in self.outlook.scorer.recipe.pair_columns
        return bool(reads_history and 0 < pairs < self.pool_sizes[1])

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
        found = [self._nearby(sources, count), popular[chosen]]
        # A source that has met or excluded nearly all the favourites still gets a whole list.
        if len(starved := sources[is_open.sum(axis=1) < k]):
            found.append(every_pair(starved, self.pools.targets))
        return np.concatenate(found)

    def _leading(self, found: Ranked, depth: int) -> Pools:
        """The favourites, behind the nodes that are most often among the best links found."""
        new = found.keys[~self.indexes.pairs.seen_before(found.keys, self.as_of)]
        leaders = split_keys(np.append(found.keys[: depth // 4], new[:depth]))
        orders = []
        for ends, favourites in zip(leaders, self._favourites, strict=True):
            counts = np.bincount(ends, minlength=favourites.max() + 1)
            orders.append(favourites[np.argsort(-counts[favourites], kind="stable")])
        return Pools(*orders)

    def _allowed(self, keys: np.ndarray) -> np.ndarray:
        keys = distinct(keys)
        return keys[self.restrictions.allows(self.indexes.pairs, keys, self.as_of)]

    def _scored(self, keys: np.ndarray) -> Ranked:
        return Ranked(keys, self.scorer.logits(self.indexes, keys, self.as_of))

    def _nearby(self, sources: np.ndarray, count: int) -> np.ndarray:
        histories = self.indexes.histories(self.as_of)
        return np.concatenate([self._nearby_in(history, sources, count) for history in histories])

    def _nearby_in(self, history: History, sources: np.ndarray, count: int) -> np.ndarray:
        """Latest partners, peers' next targets, and the ends of two steps; three if bipartite."""
        recent = history.recent
        window = history.window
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
    def _favourites(self) -> Pools:
        limits = self.restrictions
        has_all_nodes = not (len(limits.excluded_sources) or len(limits.excluded_targets))
        is_current = self.outlook is not None and self.outlook.as_of == self.as_of
        if self.outlook and self._has_usual_favourites and has_all_nodes and is_current:
            return self.outlook.favourites
        return favourite_nodes(self.scorer, self.indexes, self.as_of, self.pools)

    @property
    def _has_usual_favourites(self) -> bool:
        return self.outlook is not None and self.restrictions.targets is None

    def _favourite_targets(self, count: int) -> np.ndarray:
        """Those of the outlook come after the targets that have been busiest since its time."""
        if not (self.outlook and self._has_usual_favourites):
            return self._favourites.targets
        pairs, excluded = self.indexes.pairs, self.restrictions.excluded_targets
        events = pairs.latest_events(self.as_of, _RISING_EVENTS)
        is_since = pairs.time[events] >= self.outlook.as_of
        nodes, counts = np.unique(pairs.target[events][is_since], return_counts=True)
        nodes, counts = nodes[counts > 1], counts[counts > 1]
        rising = nodes[np.argsort(-counts, kind="stable")[: int(_RISING * count)]]
        usual = self.outlook.favourites.targets[: _SPARE_POPULAR * count + len(excluded)]
        favourites = pd.unique(np.append(rising, usual))
        return favourites[positions(excluded, favourites) < 0]


def _latest_pairs(pairs: PairIndex, as_of: float, depth: int) -> np.ndarray:
    """The pairs that have lately met, and answers to the very latest."""
    events = pairs.latest_events(as_of, _LATEST_EVENTS * depth)
    latest = pd.unique(pair_keys(pairs.source[events], pairs.target[events])[::-1])
    return np.append(
        latest[: _LATEST_PAIRS * depth], reverse_keys(latest[: _ANSWERED_PAIRS * depth])
    )


def _favourite_pairs(sources: np.ndarray, targets: np.ndarray, count: int) -> np.ndarray:
    """About `count` pairs whose two places in the orders have the least product.

    So the first source gets very many targets, and the first target very many sources.
    """
    places = np.arange(1, min(len(sources), count) + 1) + _EVEN_PLACES

    def widths(product: float) -> np.ndarray:
        return np.clip(product / places - _EVEN_PLACES, 0, len(targets)).astype(int)

    products = np.geomspace(_EVEN_PLACES**2, (count + _EVEN_PLACES) ** 2, 200)
    enough = bisect_left(products, count, key=lambda product: widths(product).sum())
    counts = widths(products[min(enough, len(products) - 1)])
    return first_targets(sources[: len(counts)], targets, counts)
