"""How the published protocols score a next-event model."""

from collections.abc import Callable
from typing import Any

import numpy as np

from spreadcast.core.parallel import shards
from spreadcast.core.random_streams import random_stream
from spreadcast.graphs.event_negatives import BATCH, KINDS, EventNegatives
from spreadcast.graphs.keys import pair_keys, positions
from spreadcast.graphs.pairs import PairIndex
from spreadcast.graphs.temporal import TemporalGraph
from spreadcast.models.links.sampled_pairs import RANKING_NEGATIVES
from spreadcast.models.metrics import middle_ranks, ranking_scores

UNSEEN = "unseen"  # random negatives, for the events of nodes that training did not see
_RANKED_AT_ONCE = 1_000_000  # pairs

Scores = Callable[[np.ndarray, np.ndarray], np.ndarray]  # of pairs, each beside one event
Row = dict[str, Any]


def true_pairs(graph: TemporalGraph, events: np.ndarray) -> np.ndarray:
    return pair_keys(graph.source[events], graph.target[events])


def edgebank(pairs: PairIndex, test_start: int) -> Scores:
    """Unlimited memory, updated after each batch."""
    first_event = np.full(len(pairs.keys), len(pairs.time))
    np.minimum.at(first_event, pairs.of_event, np.arange(len(pairs.time)))
    first_event //= len(pairs.time) // len(pairs.graph)

    def scores(keys: np.ndarray, events: np.ndarray) -> np.ndarray:
        found = positions(pairs.keys, keys)
        return 1.0 * ((found >= 0) & (first_event[found] < events - (events - test_start) % BATCH))

    return scores


def batch_means(positive: np.ndarray, negative: np.ndarray) -> dict[str, float]:
    """AUC and AP, as means over batches."""
    both = np.stack([positive, negative])
    batches = (both[:, batch].ravel() for batch in shards(len(positive), BATCH))
    auc, ap = np.mean([ranking_scores(np.arange(len(b)) < len(b) / 2, b) for b in batches], axis=0)
    return {"auc": auc, "ap": ap}


def dyglib_scores(
    scores: dict[str, Scores],
    negatives: EventNegatives,
    test: np.ndarray,
    is_unseen: np.ndarray,
    seed: int,
) -> list[Row]:
    """Against each kind of negative, and on the test events of the nodes that `is_unseen` marks."""
    graph = negatives.graph
    rows = []
    for kind in KINDS:
        drawn = negatives.draw(kind, test, random_stream(seed, kind))
        both = (scores[kind](keys, test) for keys in (true_pairs(graph, test), drawn))
        rows.append({"negatives": kind, **batch_means(*both)})
    has_unseen = is_unseen[graph.source[test]] | is_unseen[graph.target[test]]
    if has_unseen.any():
        events = test[has_unseen]
        targets = np.unique(graph.target[events])  # DyGLib draws among these events' own
        drawn = random_stream(seed, UNSEEN).choice(targets, len(events))
        pairs = true_pairs(graph, events), pair_keys(graph.source[events], drawn)
        both = (scores["random"](keys, events) for keys in pairs)
        rows.append({"negatives": UNSEEN, **batch_means(*both)})
    return rows


def rank_scores(
    scores: Scores, negatives: EventNegatives, test: np.ndarray, among_all: bool, seed: int
) -> list[Row]:
    """Each true target's rank among all others, or among a hundred random ones.

    A target that the source had at that very time is no negative.
    """
    graph = negatives.graph
    rng = random_stream(seed, "ranking")
    width = len(negatives.targets) if among_all else RANKING_NEGATIVES
    # An occasion is a source at a time.
    instants = np.searchsorted(graph.time, graph.time[test])
    _, occasions = np.unique(pair_keys(instants, graph.source[test]), return_inverse=True)
    true = np.sort(pair_keys(occasions, graph.target[test]))
    ranks = []
    for part in shards(len(test), max(1, _RANKED_AT_ONCE // width)):
        events = test[part]
        shape = len(events), width
        others = (
            np.broadcast_to(negatives.targets, shape)
            if among_all
            else rng.choice(negatives.targets, shape)
        )
        targets = np.column_stack([graph.target[events], others])
        keys = pair_keys(graph.source[events, None], targets)
        scored = scores(keys.ravel(), np.repeat(events, width + 1)).reshape(keys.shape)
        happened = positions(true, pair_keys(occasions[part, None], others).ravel()) >= 0
        rivals = np.where(happened.reshape(shape), np.nan, scored[:, 1:])
        ranks.append(middle_ranks(scored[:, 0], rivals))
    rank = np.concatenate(ranks)
    kind = "all" if among_all else "random"
    return [{"negatives": kind, "mrr": np.mean(1 / rank), "hits_at_10": np.mean(rank <= 10)}]
