"""Rules of thumb for lists of links. Each finds its own candidates, in the latest events.

    frequency    the pair's count of spells, decayed over some windows
    conversation the same, with half of the count in the other direction
    popularity   the source's decayed count of spells sent, times the target's of those received
    neighbours   contacts in common, each over its degree; in a bipartite log, the targets of peers

Where a rule has no opinion, popularity decides.
"""

from functools import cache, cached_property

import numpy as np
from scipy.sparse import csr_array, diags_array

from spreadcast.graphs.keys import distinct, every_pair, first_targets, pair_keys, split_keys
from spreadcast.graphs.pairs import PairIndex
from spreadcast.graphs.restrictions import Restrictions
from spreadcast.models.links.ranked import Ranked

# Each rule's kind, and the windows over which its counts decay.
RULES = {
    "recent frequency": ("frequency", 1.0),
    "frequency": ("frequency", 4.0),
    "long-run frequency": ("frequency", 32.0),
    "recent conversation": ("conversation", 0.5),
    "conversation": ("conversation", 4.0),
    "recent popularity": ("popularity", 0.5),
    "popularity": ("popularity", 4.0),
    "recent neighbours": ("neighbours", 1.0),
    "neighbours": ("neighbours", 8.0),
}
_LATEST_EVENTS = 300_000
_SPELLS_A_WINDOW = 8  # a pair counts once in each
_MOST_SPELLS = 2**30
_OLDEST_AGE = 50  # in time scales; older events weigh alike, rather than nothing
_REPLY_WEIGHT = 0.5
_FAN = 20  # strongest contacts that a walk follows from each node
_POPULAR_TARGETS = 60  # besides as many as a source has partners
_WALKING_SOURCES = 300  # the busiest, for a list of the whole graph
_TIE_BREAK = 1e-12  # times popularity, which is at most 1


class ListRules:
    """The rules' lists for the window after `as_of`."""

    def __init__(self, pairs: PairIndex, as_of: float, window: float) -> None:
        self.pairs = pairs
        self.as_of = as_of
        events = pairs.latest_events(as_of, _LATEST_EVENTS)
        keys = pair_keys(pairs.source[events], pairs.target[events])
        self._keys, pair = np.unique(keys, return_inverse=True)
        age = (as_of - pairs.time[events]) / window
        # A burst of messages says little more about the next window than one does.
        spell = np.minimum(age * _SPELLS_A_WINDOW, _MOST_SPELLS).astype(int)
        _, firsts = np.unique(pair_keys(pair, spell)[::-1], return_index=True)
        self._pair, self._age = pair[::-1][firsts], age[::-1][firsts]
        self._counts = cache(self._decayed_counts)

    def overall(self, rule: str, k: int) -> Ranked:
        """Candidates for the k likeliest links, and for the k likeliest new ones; best first."""
        kind, scale = RULES[rule]
        sources, targets = self._busiest(scale)
        side = _POPULAR_TARGETS + int(2 * np.sqrt(k))
        keys = every_pair(sources[:side], targets[:side])
        walking = sources[:_WALKING_SOURCES] if kind == "neighbours" else sources
        scored = self._scored(rule, np.sort(walking), keys).best_first()
        _, firsts = np.unique(self.pairs.canonical(scored.keys), return_index=True)
        return scored.take(np.sort(firsts))

    def of_sources(self, rule: str, sources: np.ndarray, depth: int = 10) -> Ranked:
        """Candidates for the first `depth` links of some sources, which must be in order."""
        _, scale = RULES[rule]
        _, targets = self._busiest(scale)
        partners = np.diff(self._counts(scale).indptr)[sources]
        counts = np.minimum(max(_POPULAR_TARGETS, 2 * depth) + partners, len(targets))
        return self._scored(rule, sources, first_targets(sources, targets, counts))

    def of_pairs(self, rule: str, keys: np.ndarray) -> Ranked:
        """Scores of some pairs of known nodes, among others of their sources; sorted by pair."""
        return self._scored(rule, distinct(split_keys(keys)[0]), keys)

    def popular_targets(self, rule: str) -> np.ndarray:
        return self._busiest(RULES[rule][1])[1]

    def _scored(self, rule: str, sources: np.ndarray, popular: np.ndarray) -> Ranked:
        kind, scale = RULES[rule]
        counts = self._counts(scale)
        opinions = self._opinions(kind, counts, sources).tocoo()
        own = pair_keys(sources[opinions.row], opinions.col)
        keys = distinct(np.append(own, popular))
        source, target = split_keys(keys)
        sent, received = counts.sum(axis=1), counts.sum(axis=0)
        scores = _TIE_BREAK * sent[source] / sent.max() * received[target] / received.max()
        scores += _TIE_BREAK**2 * received[target] / received.max()  # for a silent source
        scores[np.searchsorted(keys, own)] += opinions.data
        return Ranked(keys, scores).take(Restrictions().allows(self.pairs, keys, self.as_of))

    def _opinions(self, kind: str, counts: csr_array, sources: np.ndarray) -> csr_array:
        """A row of scores for each source."""
        if kind == "popularity":
            return csr_array((len(sources), counts.shape[1]))
        if kind == "frequency":
            return counts[sources]
        if kind == "conversation":
            return (counts + _REPLY_WEIGHT * counts.T).tocsr()[sources]
        ties = _strongest((counts + counts.T).tocsr().log1p())
        steps = (diags_array(1 / np.maximum(ties.sum(axis=1), 1e-300)) @ ties).tocsr()
        reached = ties[sources] @ steps
        return _strongest(reached) @ steps if self.pairs.is_bipartite(self.as_of) else reached

    def _decayed_counts(self, scale: float) -> csr_array:
        age = self._age - self._age.min()  # only ratios matter, and these never all vanish
        counts = np.bincount(self._pair, np.exp(-np.minimum(age / scale, _OLDEST_AGE)))
        return csr_array((counts, split_keys(self._keys)), shape=(self._nodes,) * 2)

    def _busiest(self, scale: float) -> tuple[np.ndarray, np.ndarray]:
        """The nodes that have sent, and those that have received, the busiest first."""
        counts = self._counts(scale)
        sent, received = (
            np.argsort(-total, kind="stable")[: np.count_nonzero(total)]
            for total in (counts.sum(axis=1), counts.sum(axis=0))
        )
        return sent, received

    @cached_property
    def _nodes(self) -> int:
        return self.pairs.graph.nodes_before(self.as_of)


def _strongest(matrix: csr_array) -> csr_array:
    """Only the `_FAN` largest entries of each row."""
    entries = matrix.tocoo()
    kept = Ranked(pair_keys(entries.row, entries.col), entries.data).top_of_each_source(_FAN)
    return csr_array((kept.scores, split_keys(kept.keys)), shape=matrix.shape)
