"""A saved forecast of links, and a simple rule's, set against the events of their window."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from spreadcast.core.parallel import shards
from spreadcast.graphs.keys import (
    distinct,
    first_targets,
    pair_keys,
    places_by_source,
    positions,
    reverse_keys,
    split_keys,
)
from spreadcast.graphs.pairs import PairIndex
from spreadcast.models.links.list_rules import ListRules
from spreadcast.models.links.ranked import Ranked
from spreadcast.models.metrics import ranking_scores

TOP_LINKS, LISTS, PAIRS = "top links", "lists", "pairs"
_SOURCES_AT_ONCE = 50_000


@dataclass(frozen=True)
class LinkCheck:
    """`rows` have the user's `source` and `target`, and their `probability`."""

    pairs: PairIndex
    start: float
    end: float
    rows: pd.DataFrame
    is_listed: bool  # whether the model chose the pairs

    @cached_property
    def listed(self) -> Ranked:
        return Ranked(pair_keys(*map(self._nodes, ("source", "target"))), self._probability)

    @cached_property
    def kind(self) -> str:
        """`predict` writes top links by falling probability, and lists a source at a time."""
        if not self.is_listed:
            return PAIRS
        source = split_keys(self.listed.keys)[0]
        lengths = np.unique(source, return_counts=True)[1]
        is_grouped = np.count_nonzero(np.diff(source)) == len(lengths) - 1
        is_falling = (np.diff(self._probability) <= 0).all()
        are_equally_long = lengths.min() == lengths.max() > 1
        return LISTS if are_equally_long or (is_grouped and not is_falling) else TOP_LINKS

    @cached_property
    def new_only(self) -> bool:
        return self.is_listed and bool(self._is_new(self.listed.keys).all())

    @property
    def rule(self) -> str:
        """It is fixed, so that one night's figures can be compared with the next's."""
        return "popularity" if self.new_only else "frequency"

    def happened(self, keys: np.ndarray) -> np.ndarray:
        return positions(self._linked, self.pairs.canonical(keys)) >= 0

    def figures(self, listed: Ranked) -> dict[str, Any]:
        happened = self.happened(listed.keys)
        figures = {
            "listed": len(happened),
            "happened": int(happened.sum()),
            "precision": float(happened.mean()) if len(happened) else np.nan,
        }
        if self.kind == LISTS:
            figures["ndcg"] = self._ndcg(listed)
        if self.kind == PAIRS:
            figures["auc"], figures["ap"] = ranking_scores(happened, listed.scores)
        return figures

    def of_rule(self) -> Ranked:
        """The rule's answer to the same question, from the events before the window."""
        rules = ListRules(self.pairs, self.start, self.end - self.start)
        keys = self.listed.keys
        if self.kind == TOP_LINKS:
            return self._eligible(rules.overall(self.rule, len(keys))).take(slice(len(keys)))
        if self.kind == LISTS:
            parts = shards(len(self._lengths[0]), _SOURCES_AT_ONCE)
            return Ranked.joined(self._rule_lists(rules, part) for part in parts)
        is_known = np.maximum(*split_keys(keys)) < self.pairs.graph.nodes_before(self.start)
        scored = rules.of_pairs(self.rule, keys[is_known])
        return Ranked(keys, np.append(scored.scores, 0)[positions(scored.keys, keys)])

    def _rule_lists(self, rules: ListRules, part: slice) -> Ranked:
        sources, lengths = (column[part] for column in self._lengths)
        is_known = self.pairs.can_be("source", self._in_log(sources), self.start)
        of_known = rules.of_sources(self.rule, sources[is_known], int(lengths.max()))
        # A newcomer has no past, and gets the most popular targets.
        popular = rules.popular_targets(self.rule)
        keys = first_targets(
            sources[~is_known], popular, np.minimum(lengths[~is_known], len(popular))
        )
        both = Ranked.joined([self._eligible(of_known), Ranked(keys, np.zeros(len(keys)))])
        best = both.top_of_each_source(int(lengths.max()))
        owner = np.searchsorted(sources, split_keys(best.keys)[0])
        return best.take(places_by_source(best.keys) < lengths[owner])

    def _ndcg(self, listed: Ranked) -> float:
        """The mean over the sources that linked to a target which their list could have had."""
        sources, lengths = self._lengths
        truth = self._linked
        if not self.pairs.graph.directed:
            truth = distinct(np.append(truth, reverse_keys(truth)))
        source, target = split_keys(truth)
        is_fair = self.pairs.can_be("target", target, self.start) & (source != target)
        truth = truth[is_fair & self._is_new(truth)] if self.new_only else truth[is_fair]
        owner = positions(sources, split_keys(truth)[0])
        wanted = np.minimum(np.bincount(owner[owner >= 0], minlength=len(sources)), lengths)
        if not wanted.any():
            return np.nan
        discount = 1 / np.log2(np.arange(lengths.max()) + 2)
        keys = listed.top_of_each_source(int(lengths.max())).keys
        gains = discount[places_by_source(keys)] * (positions(truth, keys) >= 0)
        gain = np.bincount(np.searchsorted(sources, split_keys(keys)[0]), gains, len(sources))
        return float(np.mean(gain[wanted > 0] / discount.cumsum()[wanted[wanted > 0] - 1]))

    def _nodes(self, side: str) -> np.ndarray:
        """An id that the log has never had gets a number beyond the log's own."""
        graph = self.pairs.graph
        nodes = graph.find(pa.array(self.rows[side], pa.string()), side)
        unseen = len(graph.ids) + pd.factorize(self.rows[side])[0]
        return np.where(nodes < 0, unseen, nodes).astype(np.int32)

    def _in_log(self, nodes: np.ndarray) -> np.ndarray:
        return np.where(nodes < len(self.pairs.graph.ids), nodes, -1)

    def _is_new(self, keys: np.ndarray) -> np.ndarray:
        return ~self.pairs.seen_before(keys, self.start)

    def _eligible(self, scored: Ranked) -> Ranked:
        return scored.take(self._is_new(scored.keys)) if self.new_only else scored

    @property
    def _probability(self) -> np.ndarray:
        return self.rows.probability.to_numpy()

    @cached_property
    def _lengths(self) -> tuple[np.ndarray, np.ndarray]:
        """The sources in order, and the length of each one's list."""
        return np.unique(split_keys(self.listed.keys)[0], return_counts=True)

    @cached_property
    def _linked(self) -> np.ndarray:
        return self.pairs.linked_between(self.start, self.end)
