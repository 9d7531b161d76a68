"""The level of the probabilities, which follows the log at each origin.

A model learns the ups and downs of a few windows, and then meets others. So its probabilities of
all pairs are added up, from a sample, and that sum is drawn towards a forecast of the window's
links that rests on the log's own totals. All log odds move alike, so no ranking changes.
"""

from dataclasses import replace

import numpy as np
import scipy

from spreadcast.core.random_streams import random_stream
from spreadcast.features.links.indexes import Indexes
from spreadcast.models.links.scorer import LinkScorer
from spreadcast.models.totals import forecast_total, latest_windows

_DRAWS = 6000
_PRIOR_LINKS = 15  # totals of a few links are too noisy to overrule the model
# Of a disagreement up to this size, in logs, the model keeps a share. Beyond it, the model errs.
_PLAUSIBLE_GAP = 0.5
_MODELS_SHARE = 0.4
_LARGEST_SHIFT = 15


def at_level(scorer: LinkScorer, indexes: Indexes, as_of: float) -> LinkScorer:
    """The scorer for the window after `as_of`. One from before release 0.4 keeps its level."""
    if not scorer.follows_level:
        return scorer
    pairs = indexes.pairs
    proposal = indexes.proposal(pairs, as_of, hard=True)
    drawn = proposal.draw(_DRAWS, random_stream(0, "level"))
    keys, counts = np.unique(drawn[pairs.possible(drawn, as_of)], return_counts=True)
    logits = scorer.logits(indexes, keys, as_of).astype(float)
    stands_for = counts / _DRAWS / proposal.chance(keys)

    def links_at(shift: float) -> float:
        return float(stands_for @ scipy.special.expit(logits + shift))

    gap = np.log((_expected_links(indexes, as_of) + _PRIOR_LINKS) / (links_at(0) + _PRIOR_LINKS))
    gap -= _MODELS_SHARE * np.clip(gap, -_PLAUSIBLE_GAP, _PLAUSIBLE_GAP)
    # Where nearly every pair is linked, the sum cannot rise as far as the totals would have it.
    most = (links_at(0) + links_at(_LARGEST_SHIFT)) / 2
    wanted = np.clip(links_at(0) * np.exp(gap), links_at(-_LARGEST_SHIFT), most)
    shift = scipy.optimize.brentq(
        lambda shift: links_at(shift) - wanted, -_LARGEST_SHIFT, _LARGEST_SHIFT
    )
    return replace(scorer, intercept=scorer.intercept + shift)


def _expected_links(indexes: Indexes, as_of: float) -> float:
    """The coming events, times the links between known nodes that an event has lately made."""
    graph, pairs, window = indexes.graph, indexes.pairs, indexes.schedule.window
    links, events = 0.5, 1.0
    for start, end, weight in latest_windows(graph.time, as_of, window):
        links += weight * pairs.possible(pairs.linked_between(start, end), start).sum()
        events += weight * (graph.events_before(end) - graph.events_before(start))
    return forecast_total(graph, graph.time, as_of, window).expected * links / events
