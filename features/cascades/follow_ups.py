"""Who might join a cascade next: those who came soon after its users in earlier cascades."""

from typing import NamedTuple

import numpy as np

from spreadcast.core.kernels import kernel
from spreadcast.features.streams import first_not_before, group
from spreadcast.graphs.cascades import Cascades

CANDIDATES = 80
_POPULAR = 25  # of the candidates, kept for users who are simply active
_LATEST_USERS, _OCCURRENCES, _AHEAD, _BEHIND = 40, 60, 20, 5
(
    FOLLOWS,
    _FOLLOWS_LAST,
    _IS_NEXT,
    _FOLLOWS_SLOWLY,
    _PRECEDES,
    _PROMPT,
    _FRESH,
    _SIMILAR,
    _ON_TIME,
    _SUPPORT,
    _FRIENDS,
    _NEW_FRIENDS,
) = range(12)
_EVIDENCE = 12
FEATURES = _EVIDENCE + 15


class Adoptions(NamedTuple):
    """Cascades with each user once, and each user's rows in order of time."""

    cascade: np.ndarray
    user: np.ndarray
    time: np.ndarray
    start: np.ndarray
    user_start: np.ndarray
    user_rows: np.ndarray
    user_times: np.ndarray
    friend_start: np.ndarray
    friends: np.ndarray


def index_adoptions(history: Cascades, user_count: int, friendships: np.ndarray) -> Adoptions:
    """`friendships` is (2, edges): the second user hears from the first."""
    once = history.rows(history.is_first)
    by_time = np.argsort(once.time, kind="stable")
    user_start, order = group(once.user[by_time].astype(np.int32), user_count)
    friend_start, edges = group(friendships[0].astype(np.int32), user_count)
    rows = by_time[order]
    return Adoptions(
        once.cascade,
        once.user,
        once.time,
        once.start,
        user_start,
        rows,
        once.time[rows],
        friend_start,
        friendships[1][edges],
    )


def popular_users(index: Adoptions, cutoff: float, count: int) -> np.ndarray:
    """The most active users before a time, recent activity counting most."""
    past = index.time < cutoff
    ago = cutoff - index.time[past]
    weight = np.bincount(index.user[past], 1 / (1 + 20 * ago / (ago.max(initial=0) + 1e-9)) ** 2)
    active = np.flatnonzero(weight)
    # Ties go by first appearance, which later rows cannot change.
    return active[np.lexsort((index.user_times[index.user_start[active]], -weight[active]))[:count]]


@kernel(fastmath=True)
def _gather(
    index: Adoptions,
    users: np.ndarray,
    times: np.ndarray,
    cutoff: float,
    span: float,
    evidence: np.ndarray,
    overlap: np.ndarray,
    touched: np.ndarray,
) -> int:
    """Add up the evidence for every user near the prefix's users. Gives how many were touched."""
    cascade, user, time, start, user_start, user_rows, user_times, friend_start, friends = index
    count, latest = 0, min(len(users), _LATEST_USERS)
    lows, highs = np.zeros(latest, np.int64), np.zeros(latest, np.int64)
    for gap in range(latest):
        u = users[-1 - gap]
        if u >= 0:
            highs[gap] = first_not_before(user_times, user_start[u], user_start[u + 1], cutoff)
            lows[gap] = max(user_start[u], highs[gap] - _OCCURRENCES)
            for row in user_rows[lows[gap] : highs[gap]]:
                overlap[cascade[row]] += 0.95**gap
    for gap in range(latest):
        u = users[-1 - gap]
        if u < 0:
            continue
        quick, slow = 0.7**gap, 0.93**gap / (1 + highs[gap] - lows[gap])
        waited = times[-1] - times[-1 - gap] + 1e-7 * span
        for row in user_rows[lows[gap] : highs[gap]]:
            c = cascade[row]
            fresh, alike = (
                1 / (1 + 20 * (cutoff - time[row]) / span),
                (overlap[c] / (3 + latest)) ** 2,
            )
            for other in range(max(start[c], row - _BEHIND), min(start[c + 1], row + _AHEAD + 1)):
                if other == row or time[other] >= cutoff:
                    continue
                v, ahead = user[other], other - row - 1
                if evidence[v, _SUPPORT] == 0:
                    touched[count] = v
                    count += 1
                evidence[v, _SUPPORT] += 1
                evidence[v, _SIMILAR] += alike / (2 + abs(ahead - gap)) / (1 + gap)
                if ahead < 0:
                    evidence[v, _PRECEDES] += quick / (row - other)
                    continue
                near, lag = 0.7**ahead, time[other] - time[row] + 1e-7 * span
                evidence[v, FOLLOWS] += quick * near
                evidence[v, _FOLLOWS_LAST] += near * (gap == 0)
                evidence[v, _IS_NEXT] += slow * (ahead == gap)
                evidence[v, _FOLLOWS_SLOWLY] += slow / (1 + 0.3 * ahead)
                evidence[v, _PROMPT] += (
                    slow
                    * (lag >= waited)
                    / (1 + 1e4 * (lag - waited) / span if lag >= waited else 1)
                )
                evidence[v, _FRESH] += quick * near * fresh
                evidence[v, _ON_TIME] += slow * min(lag / waited, waited / lag)
        for edge in range(friend_start[u], min(friend_start[u + 1], friend_start[u] + 2000)):
            v = friends[edge]
            if evidence[v, _SUPPORT] == 0:
                touched[count], evidence[v, _SUPPORT] = v, 0.5
                count += 1
            evidence[v, _FRIENDS] += 1
            evidence[v, _NEW_FRIENDS] += quick / np.sqrt(friend_start[u + 1] - friend_start[u])
    for gap in range(latest):
        for row in user_rows[lows[gap] : highs[gap]]:
            overlap[cascade[row]] = 0
    return count


def scratch_for(index: Adoptions) -> np.ndarray:
    # NumPy's zeros cost nothing until they are touched, however many users there are.
    return np.zeros((len(index.user_start) - 1, _EVIDENCE), np.float32)


@kernel
def describe_candidates(
    index: Adoptions,
    users: np.ndarray,
    times: np.ndarray,
    firsts: np.ndarray,
    ends: np.ndarray,
    cutoffs: np.ndarray,
    popular: np.ndarray,
    span: float,
    width: int,
    evidence: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """`width` candidates, padded with -1, and their FEATURES, for each prefix users[first:end].

    Only history before the prefix's cutoff is read. `span` is the history's length of time.
    """
    overlap, touched = np.zeros(len(index.start)), np.empty(len(evidence), np.int64)
    taken = np.zeros(len(evidence) + 1, np.bool_)
    chosen = np.full((len(firsts), width), -1, np.int64)
    values = np.zeros((len(firsts), width, FEATURES), np.float32)
    for q in range(len(firsts)):
        prefix, when, cutoff = users[firsts[q] : ends[q]], times[firsts[q] : ends[q]], cutoffs[q]
        count = _gather(index, prefix, when, cutoff, span, evidence, overlap, touched)
        for u in prefix:
            taken[u] = True
        promise, totals = np.zeros(count), np.full(3, 1e-9)
        for i, v in enumerate(touched[:count]):
            if not taken[v]:
                e = evidence[v]
                promise[i] = (
                    e[_FRESH]
                    + 0.3 * e[FOLLOWS]
                    + e[_FOLLOWS_SLOWLY]
                    + 0.3 * e[_PRECEDES]
                    + e[_NEW_FRIENDS]
                )
                totals[0] += e[FOLLOWS]
                totals[1] += e[_SIMILAR]
                totals[2] += e[_FOLLOWS_SLOWLY]
        best = touched[np.argsort(-promise, kind="mergesort")[: width - _POPULAR]]
        filled = 0
        for v in np.concatenate((best, popular)):
            if taken[v] or filled == width:
                continue
            low = index.user_start[v]
            high = first_not_before(index.user_times, low, index.user_start[v + 1], cutoff)
            out, joined = values[q, filled], high - low
            for column in range(_EVIDENCE):
                out[column] = evidence[v, column]
            extra = out[_EVIDENCE:]
            extra[0], extra[1], extra[2] = (
                out[FOLLOWS] / totals[0],
                out[_SIMILAR] / totals[1],
                out[_FOLLOWS_SLOWLY] / totals[2],
            )
            extra[3], extra[4], extra[5] = (
                out[FOLLOWS] / (1 + joined),
                out[_SUPPORT] / (1 + joined),
                joined,
            )
            extra[6] = (cutoff - index.user_times[high - 1]) / span if joined else 2
            for row in index.user_rows[max(low, high - _OCCURRENCES) : high]:
                first, ago = index.start[index.cascade[row]], (cutoff - index.time[row]) / span
                extra[7] += np.exp(-50 * ago)
                extra[8] += np.exp(-8 * ago)
                extra[9] += (
                    min(row - first + 1, len(prefix) + 1)
                    / max(row - first + 1, len(prefix) + 1)
                    / min(joined, _OCCURRENCES)
                )
                age, now = (
                    index.time[row] - index.time[first] + 1e-6 * span,
                    when[-1] - when[0] + 1e-6 * span,
                )
                extra[10] += min(age / now, now / age) / min(joined, _OCCURRENCES)
            extra[11], extra[12], extra[13] = filled, len(prefix), (when[-1] - when[0]) / span
            extra[14] = (when[-1] - when[max(0, len(when) - 2)]) / span
            chosen[q, filled], taken[v] = v, True
            filled += 1
        for v in touched[:count]:
            evidence[v] = 0
        for v in np.concatenate((prefix, chosen[q])):
            taken[v] = False
    return chosen, values
