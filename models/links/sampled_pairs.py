"""The pairs on which a model is judged. They depend on the log and the seed, never on the model."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from spreadcast.core.parallel import distribute
from spreadcast.core.random_streams import random_stream
from spreadcast.core.sampling import evenly_spaced
from spreadcast.graphs.keys import pair_keys, split_keys
from spreadcast.graphs.negatives import draw_unlinked, random_pairs
from spreadcast.graphs.pairs import PairIndex
from spreadcast.graphs.schedule import Schedule

RANKING_NEGATIVES = 100
_MOST_STEPS = 200
# Shared among a part's steps.
_POSITIVES = 30_000
_RANKED_POSITIVES = 1000
_FEWEST_RANKED = 10  # in a step


class TestPairs(NamedTuple):
    """One time step. A negative of -1 could not be drawn."""

    start: float
    end: float
    partial: bool
    links: int  # all links of the step, those with a newcomer too
    known_links: int
    positives: np.ndarray
    negatives: dict[str, np.ndarray]
    ranking_negatives: (
        np.ndarray
    )  # for the first positives: RANKING_NEGATIVES other targets of the same source


def sample_test_pairs(
    pairs: PairIndex,
    schedule: Schedule,
    span: tuple[float, float],
    seed: int,
    ranked: bool,
) -> list[TestPairs]:
    """The pairs of the steps of a span that link known nodes; of many steps, a sample."""
    start, end = span
    steps = schedule.steps(pairs.graph, start, end)
    chosen = [step for _, step in steps.iloc[evenly_spaced(len(steps), _MOST_STEPS)].iterrows()]
    # Quotas follow the clock alone, so that later events cannot change an earlier step's sample.
    count = int(min(np.ceil((end - start) / schedule.stride), _MOST_STEPS))
    most_ranked = max(_RANKED_POSITIVES // count, _FEWEST_RANKED) if ranked else 0
    quotas = _POSITIVES // count, most_ranked
    sampled = distribute(lambda step: _sample_step(pairs, step, *quotas, seed), chosen)
    return [step for step in sampled if len(step.positives)]


def _sample_step(pairs: PairIndex, step: pd.Series, most: int, ranked: int, seed: int) -> TestPairs:
    as_of = step.start
    rng = random_stream(seed, "questions", as_of)
    linked = pairs.linked_between(as_of, step.end)
    known = linked[pairs.possible(linked, as_of)]
    positives = rng.permutation(known)[:most].copy()
    sources, targets = pairs.pools(as_of)
    past = pairs.past(as_of)
    draws = {
        "random": lambda slots: random_pairs(sources, targets, len(slots), rng),
        "historical": lambda slots: rng.choice(past, len(slots)),
    }
    negatives = {
        kind: draw_unlinked(pairs, draw, len(positives), linked) for kind, draw in draws.items()
    }
    owners = np.repeat(split_keys(positives[:ranked])[0], RANKING_NEGATIVES)
    ranking_negatives = draw_unlinked(
        pairs,
        lambda slots: pair_keys(owners[slots], rng.choice(targets, len(slots))),
        len(owners),
        linked,
    )
    return TestPairs(
        as_of,
        step.end,
        step.partial,
        len(linked),
        len(known),
        positives,
        negatives,
        ranking_negatives.reshape(-1, RANKING_NEGATIVES),
    )
