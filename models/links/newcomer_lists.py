"""The lists of nodes that have attributes but no event yet, and their test."""

from functools import partial

import numpy as np
import pandas as pd

from spreadcast.core.parallel import distribute, shards
from spreadcast.core.sampling import evenly_spaced
from spreadcast.features.links.indexes import Indexes
from spreadcast.graphs.keys import distinct, every_pair, positions, split_keys
from spreadcast.models.links.favourites import by_activity
from spreadcast.models.links.list_scores import compare_lists
from spreadcast.models.links.newcomers import Arrivals, NewcomerModel, arrivals, usual_chance
from spreadcast.models.links.ranked import Ranked
from spreadcast.models.links.whole_lists import DEPTH, Outcome, discounted_gain

NEWCOMERS = "newcomers' partners"
RULE = "where newcomers went"
_CANDIDATES = 2000  # of each kind: where newcomers went, and the busiest nodes
_PAIRS_AT_ONCE = 200_000
_TEST_WINDOWS = 24
_TESTED_NEWCOMERS = 400  # in all windows and roles together


def likely_partners(
    indexes: Indexes, pool: np.ndarray, role: int, as_of: float, k: int
) -> np.ndarray:
    """The nodes of a pool among which a newcomer's top k is looked for."""
    count = max(_CANDIDATES, k)
    usual = pool[np.argsort(-usual_chance(indexes, pool, role, as_of), kind="stable")]
    (busiest,) = by_activity(indexes, as_of, [pool])
    return distinct(np.append(usual[:count], busiest[:count]))


def top_partners(
    model: NewcomerModel,
    indexes: Indexes,
    newcomers: np.ndarray,
    partners: np.ndarray,
    role: int,
    as_of: float,
    k: int,
) -> Ranked:
    """Keys of (newcomer, partner): each newcomer's k likeliest, best first."""

    def best_of(part: slice) -> Ranked:
        keys = every_pair(newcomers[part], partners)
        return Ranked(keys, model.logits(indexes, keys, role, as_of)).top_of_each_source(k)

    size = max(1, _PAIRS_AT_ONCE // max(len(partners), 1))
    return Ranked.joined(distribute(best_of, shards(len(newcomers), size)))


def check_newcomers(model: NewcomerModel, indexes: Indexes, seed: int) -> pd.DataFrame:
    """A row like those of the four lists: NDCG over the test part's newcomers that had a link."""
    schedule = indexes.schedule
    steps = schedule.steps(indexes.graph, *schedule.part("test"))
    steps = steps.iloc[evenly_spaced(len(steps), _TEST_WINDOWS)]
    groups = [
        group
        for start, end in zip(steps.start, steps.end, strict=True)
        for group in arrivals(indexes, start, end)
        if len(group.links)
    ]
    if not groups:
        return pd.DataFrame()
    judge = partial(_outcomes, model, indexes, max(1, _TESTED_NEWCOMERS // len(groups)))
    ours, rule = (
        [{NEWCOMERS: o} for o in side] for side in zip(*distribute(judge, groups), strict=True)
    )
    return compare_lists(ours, rule, {NEWCOMERS: RULE}, seed)


def _outcomes(
    model: NewcomerModel, indexes: Indexes, most: int, group: Arrivals
) -> tuple[Outcome, Outcome]:
    acting = distinct(split_keys(group.links)[0])
    acting = acting[evenly_spaced(len(acting), most)]
    truth = group.links[positions(acting, split_keys(group.links)[0]) >= 0]
    pool = indexes.pairs.pools(group.as_of)[1 - group.role]
    partners = likely_partners(indexes, pool, group.role, group.as_of, DEPTH)
    ours = top_partners(model, indexes, acting, partners, group.role, group.as_of, DEPTH)
    usual = usual_chance(indexes, partners, group.role, group.as_of)
    best = partners[np.argsort(-usual, kind="stable")[:DEPTH]]
    rule = Ranked(every_pair(acting, best), np.zeros(len(acting) * len(best)))
    return discounted_gain(ours, truth, len(pool)), discounted_gain(rule, truth, len(pool))
