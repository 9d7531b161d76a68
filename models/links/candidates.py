"""The likeliest links without scoring every pair: gather candidates, then rank them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from spreadcast.core.parallel import distribute, shards
from spreadcast.features.links.contacts import recent_neighbours, scratch_for, two_step_neighbours
from spreadcast.features.links.indexes import Indexes
from spreadcast.graphs.keys import distinct, pair_keys, reverse_keys, split_keys
from spreadcast.models.links.scorer import LinkScorer

_EXHAUSTIVE_PAIRS = 60_000
# A source's candidates of each kind, for a top ten.
_PARTNERS = 40
_TWO_STEP = 50
_POPULAR = 110
_ITEMS_OF_A_PEER = 4  # in a bipartite log
# For the whole graph, in multiples of the links asked for.
_LATEST_EVENTS = 100
_LATEST_PAIRS = 8
_LEAST_DEPTH = 1000
# The model's favourite nodes are found among the most active, by pairing each with a few others.
_ACTIVITY_EVENTS = 200_000
_PROBED_NODES = 1500
_PROBES = 12
_PAIRS_AT_ONCE = 200_000

Ranked = tuple[np.ndarray, np.ndarray]  # pairs and their logits


@dataclass(frozen=True)
class LinkSearch:
    """Searches the window after `as_of`. `new_only` leaves out pairs linked before it."""

    scorer: LinkScorer
    indexes: Indexes
    as_of: float
    new_only: bool = False

    @cached_property
    def sources(self) -> np.ndarray:
        return self.indexes.pairs.pools(self.as_of)[0]

    @cached_property
    def targets(self) -> np.ndarray:
        return self.indexes.pairs.pools(self.as_of)[1]

    def overall(self, k: int) -> Ranked:
        """Every candidate for the k likeliest links of the whole graph, best first."""
        pairs = self.indexes.pairs
        if len(self.sources) * len(self.targets) <= max(_EXHAUSTIVE_PAIRS, 4 * k):
            keys = _every_pair(self.sources, self.targets)
        else:
            side = 100 + int(3 * np.sqrt(k))
            senders, receivers = self._promising
            depth = max(k, _LEAST_DEPTH)
            events = self._latest_events(_LATEST_EVENTS * depth)
            latest = pair_keys(pairs.source[events], pairs.target[events])[::-1]
            recent = pd.unique(latest)[: _LATEST_PAIRS * depth]
            keys = np.concatenate(
                [
                    _every_pair(senders[:side], receivers[:side]),
                    self._nearby(senders[: 2 * side], 1),
                    recent,
                    reverse_keys(recent),
                ]
            )
        keys, logits = self._scored(pairs.canonical(keys))
        order = np.argsort(-logits, kind="stable")
        return keys[order], logits[order]

    def per_source(self, sources: np.ndarray, k: int, exhaustive: bool = False) -> Ranked:
        """The k likeliest links of each source, by source and then best first."""
        if not len(sources):
            return np.zeros(0, np.int64), np.zeros(0, np.float32)
        scale = max(1, k / 10)
        each = int(scale * (_PARTNERS + _TWO_STEP + _POPULAR))
        exhaustive |= len(self.targets) <= max(each, 4 * _EXHAUSTIVE_PAIRS // len(sources))
        popular = self.targets
        if not exhaustive:
            _, receivers = self._promising
            spare = 3 if self.new_only else 1  # many of the favourites are linked already
            popular = receivers[: int(scale * _POPULAR * spare)]
        size = max(1, _PAIRS_AT_ONCE // (len(self.targets) if exhaustive else each))
        parts = [sources[part] for part in shards(len(sources), size)]

        def best_of(part: np.ndarray) -> Ranked:
            keys = _every_pair(part, popular)
            keys, logits = self._scored(
                keys if exhaustive else np.append(self._nearby(part, scale), keys)
            )
            owner = split_keys(keys)[0]
            order = np.lexsort((-logits, owner))
            best = order[np.arange(len(keys)) - np.searchsorted(owner, owner) < k]
            return keys[best], logits[best]

        keys, logits = map(np.concatenate, zip(*distribute(best_of, parts), strict=True))
        return keys, logits

    def _latest_events(self, count: int) -> slice:
        end = np.searchsorted(self.indexes.pairs.time, self.as_of)
        return slice(max(0, end - count), end)

    def _scored(self, keys: np.ndarray) -> Ranked:
        pairs = self.indexes.pairs
        keys = distinct(keys)
        keys = keys[pairs.possible(keys, self.as_of)]
        if self.new_only:
            keys = keys[~pairs.seen_before(keys, self.as_of)]
        return keys, self.scorer.logits(self.indexes, keys, self.as_of)

    def _nearby(self, sources: np.ndarray, scale: float) -> np.ndarray:
        """Latest partners, and where short walks end: two steps, or three in a bipartite log."""
        recent = self.indexes.history.recent
        window = self.indexes.history.window
        sources = sources.copy()  # a read-only array would have the kernels compiled again
        partners = recent_neighbours(recent, sources, self.as_of, int(scale * _PARTNERS))
        count = int(scale * _TWO_STEP)
        far = two_step_neighbours(recent, sources, self.as_of, window, count, scratch_for(recent))
        if self.indexes.pairs.is_bipartite(self.as_of):
            peers = far[:, : count // 2].ravel()
            far = recent_neighbours(recent, np.maximum(peers, 0), self.as_of, _ITEMS_OF_A_PEER)
            far = np.where(peers[:, None] >= 0, far, -1).reshape(len(sources), -1)
        targets = np.hstack([partners, far])
        return pair_keys(sources[:, None], targets)[targets >= 0]

    @cached_property
    def _promising(self) -> tuple[np.ndarray, np.ndarray]:
        """Active sources and targets, in order of the model's scores with a few strangers."""
        pairs = self.indexes.pairs
        events = self._latest_events(_ACTIVITY_EVENTS)
        age = (self.as_of - pairs.time[events]) / self.indexes.schedule.window
        nodes = np.append(pairs.source[events], pairs.target[events])
        weights = np.tile(1 / (1 + age) ** 2, 2)
        activity = np.bincount(nodes, weights, len(self.indexes.graph.ids))
        pools = (self.sources, self.targets)
        by_activity = [pool[np.argsort(-activity[pool], kind="stable")] for pool in pools]
        ranked = []
        for side, (own, other) in enumerate((by_activity, by_activity[::-1])):
            own = own[:_PROBED_NODES]
            probes = other[(np.geomspace(1, len(other), _PROBES) - 1).astype(int)]
            keys = _every_pair(own, probes)
            logits = self.scorer.logits(
                self.indexes, reverse_keys(keys) if side else keys, self.as_of
            )
            logits = logits.reshape(len(own), -1)
            # Different kinds of partner favour different nodes; each kind's favourites come first.
            place = np.argsort(np.argsort(-logits, axis=0, kind="stable"), axis=0)
            ranked.append(
                own[np.argsort(np.sort(place, axis=1)[:, 1:4].sum(axis=1), kind="stable")]
            )
        return ranked[0], ranked[1]


def _every_pair(sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
    return pair_keys(sources[:, None], targets).ravel()
