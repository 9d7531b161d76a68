"""How good the lists for newcomers with attributes are, beside the usual ones."""

from functools import partial

import numpy as np
import pandas as pd

from spreadcast.core.parallel import distribute
from spreadcast.core.sampling import evenly_spaced
from spreadcast.features.links.indexes import Indexes
from spreadcast.graphs.keys import distinct, every_pair, positions, split_keys
from spreadcast.models.links.list_scores import compare_lists
from spreadcast.models.links.newcomer_lists import likely_partners, top_partners
from spreadcast.models.links.newcomers import Arrivals, NewcomerModel, arrivals, usual_chance
from spreadcast.models.links.ranked import Ranked
from spreadcast.models.links.whole_lists import DEPTH, Outcome, discounted_gain

NEWCOMERS = "newcomers' partners"
RULE = "where newcomers went"
_TEST_WINDOWS = 24
_TESTED_NEWCOMERS = 400  # in all windows and roles together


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
