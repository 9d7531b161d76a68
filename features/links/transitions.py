"""Who followed what: where others went just after, and just before, the source's latest contacts.

A source has lately met the anchor a. Each peer that met a in the same way then casts a vote for
the nodes that it wrote to next, and one for those that it wrote to before.
"""

import numpy as np

from spreadcast.core.kernels import kernel, kernel_step
from spreadcast.features.links.block import FeatureBlock, PairQuery
from spreadcast.features.links.contacts import (
    Contacts,
    clear_marks,
    partner_at,
    received_at,
    scratch_for,
    take_heaviest,
)
from spreadcast.features.timelines import ALL, first_row_from, rows_before, time_at

TRANSITIONS = ("followed_last", "followed_recent", "preceded_recent", "own_sequence")
_FOLLOWED_LAST, _FOLLOWED, _PRECEDED, _OWN = range(len(TRANSITIONS))

_ANCHORS = np.int64(6)  # the source's latest contacts
_PEERS = np.int64(32)  # each anchor's latest contacts
_LAGS = 3  # a peer's contacts on each side of the anchor
_MOST_TIES = 32  # simultaneous contacts among which the anchor is looked for
_PRIOR_PEERS = 2  # so that one peer's vote is no certainty
_GAIN = 100  # keeps the usual values apart from 0 after log(1 + x)
_MOST_VOTES = 2 * _ANCHORS * _PEERS * _LAGS


class Transitions(FeatureBlock):
    """The target's share of the votes. The source's own earlier sequences are counted apart."""

    name = "transitions"
    inputs = ("history",)
    pair_columns = TRANSITIONS

    def of_pairs(self, query: PairQuery) -> np.ndarray:
        recent = self.indexes.history.recent
        directed = self.indexes.graph.directed
        marks = scratch_for(recent)
        votes = _votes_of_pairs(recent, query.source, query.target, query.as_of, directed, marks)
        return np.log(1 + _GAIN * votes)


@kernel
def _votes_of_pairs(
    recent: Contacts,
    source: np.ndarray,
    target: np.ndarray,
    times: np.ndarray,
    directed: bool,
    marks: np.ndarray,
) -> np.ndarray:
    values = np.zeros((len(source), len(TRANSITIONS)), np.float32)
    used = np.empty(_MOST_VOTES, np.int32)
    count = 0
    for i in range(len(source)):
        if i == 0 or source[i] != source[i - 1] or times[i] != times[i - 1]:
            clear_marks(marks, used, count)
            count = _cast_votes(recent, source[i], times[i], directed, marks, used)
        for column in range(len(TRANSITIONS)):
            values[i, column] = marks[target[i], column]
    clear_marks(marks, used, count)
    return values


@kernel
def most_voted(
    recent: Contacts, nodes: np.ndarray, as_of: float, directed: bool, most: int, marks: np.ndarray
) -> np.ndarray:
    """The targets with the most votes for each source, padded with -1."""
    found = np.full((len(nodes), most), -1, np.int32)
    used = np.empty(_MOST_VOTES, np.int32)
    for i, node in enumerate(nodes):
        count = _cast_votes(recent, node, as_of, directed, marks, used)
        for voted in used[:count]:
            marks[voted, _FOLLOWED] += marks[voted, _PRECEDED]
            marks[voted, _PRECEDED] = 0
        take_heaviest(marks, used, count, _FOLLOWED, found[i])
        clear_marks(marks, used, count)
    return found


@kernel_step
def _cast_votes(
    recent: Contacts, node: int, as_of: float, directed: bool, marks: np.ndarray, used: np.ndarray
) -> int:
    """Add one source's votes to `marks`. Gives the number of rows `used`."""
    count = 0
    own = rows_before(recent, node, as_of, _ANCHORS)
    for row in range(own.low, own.end):
        anchor = partner_at(recent, own, row)
        meetings = rows_before(recent, anchor, as_of, _PEERS)
        share = 1 / (meetings.end - meetings.low + _PRIOR_PEERS)
        weight = share / (own.end - row)
        for meeting in range(meetings.low, meetings.end):
            if directed and received_at(recent, meetings, meeting) == received_at(recent, own, row):
                continue
            peer = partner_at(recent, meetings, meeting)
            theirs = rows_before(recent, peer, as_of, ALL)
            at = first_row_from(recent, theirs, theirs.low, time_at(recent, meetings, meeting))
            last_tie = min(at + _MOST_TIES, theirs.end - 1)
            while at < last_tie and partner_at(recent, theirs, at) != anchor:
                at += 1
            for other in range(max(theirs.low, at - _LAGS), min(theirs.end, at + _LAGS + 1)):
                if other == at or (directed and received_at(recent, theirs, other)):
                    continue
                voted = partner_at(recent, theirs, other)
                closeness = 1 / abs(other - at)
                if other < at:
                    marks[voted, _PRECEDED] += weight * closeness * (peer != node)
                elif peer == node:
                    marks[voted, _OWN] += weight * closeness
                else:
                    marks[voted, _FOLLOWED] += weight * closeness
                    marks[voted, _FOLLOWED_LAST] += share * closeness * (row == own.end - 1)
                used[count] = voted
                count += 1
    return count
