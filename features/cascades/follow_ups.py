"""Who might join a cascade next: those who came soon after its users in earlier cascades.

A prefix's user is `gap` places from its end. In an earlier cascade of that user, a candidate came
`ahead` places after the one who came next. The evidence sums weights that fall with both.
"""

import numpy as np

from spreadcast.core.kernels import kernel
from spreadcast.features.cascades.adoptions import FADING, Adoptions, Prefixes
from spreadcast.features.grouping import first_not_before

CANDIDATES = 80
_POPULAR = 25  # of the candidates, kept for users who are simply active
_LATEST_USERS = 40  # of a prefix, whose earlier cascades are read
_OCCURRENCES = 60  # the latest cascades that are read of each user
_AHEAD = 20  # places that are read after the user in each of them
_BEHIND = 5  # and before the user
_MOST_FRIENDS = 2000  # that are read of each user
_QUICK_DECAY = 0.7  # for each place
_SLOW_DECAY = 0.93
_OVERLAP_DECAY = 0.95
_INSTANT = 1e-7  # in lengths of the history; it keeps ratios of times finite
_NEVER_JOINED = 2  # the value of _IDLE, which is otherwise at most 1

# The columns of a candidate. Saved trees know them by position.
(
    FOLLOWS,  # came soon after the prefix's latest users
    _FOLLOWS_LAST,  # after its very last one
    _IS_NEXT,  # at just the distance that is now open
    _FOLLOWS_SLOWLY,  # as FOLLOWS, fading slowly, and for each cascade of the prefix's user
    _PRECEDES,
    _PROMPT,  # after a lag just above the present wait
    _FRESH,  # as FOLLOWS, in recent cascades
    _SIMILAR,  # in cascades that share many users with the prefix
    _ON_TIME,  # after a lag like the present wait
    _SUPPORT,  # times met
    _FRIENDS,  # in the prefix
    _NEW_FRIENDS,  # among its latest users
    _FOLLOWS_SHARE,  # of all the candidates' FOLLOWS
    _SIMILAR_SHARE,
    _SLOWLY_SHARE,
    _FOLLOWS_RATE,  # for each cascade that the candidate joined
    _SUPPORT_RATE,
    JOINED,
    _IDLE,  # the time since the last of those, in lengths of the history
    _ACTIVE_NOW,
    _ACTIVE_LATELY,
    _USUAL_PLACE,  # how like the next place the candidate's earlier places were
    _USUAL_AGE,  # the same for the cascade's age
    _ORDER,  # among the candidates
    _PREFIX_LENGTH,
    _PREFIX_AGE,
    _LAST_PAUSE,
    FEATURES,  # their number
) = range(28)
_EVIDENCE = _NEW_FRIENDS + 1  # the columns that `_gather` adds up


def candidates(
    index: Adoptions, prefixes: Prefixes, popular: np.ndarray, width: int
) -> tuple[np.ndarray, np.ndarray]:
    """`width` candidates for each prefix, padded with -1, and their FEATURES."""
    # NumPy's zeros cost nothing until they are touched, however many users there are.
    evidence = np.zeros((len(index.user_start) - 1, _EVIDENCE), np.float32)
    chosen = np.full((len(prefixes.end), width), -1, np.int64)
    features = np.zeros((*chosen.shape, FEATURES), np.float32)
    _choose(index, prefixes, popular, evidence, chosen, features)
    return chosen, features


@kernel
def _choose(
    index: Adoptions,
    prefixes: Prefixes,
    popular: np.ndarray,
    evidence: np.ndarray,
    chosen: np.ndarray,
    features: np.ndarray,
) -> None:
    """Fill in `chosen` and `features`: first the users with most evidence, then popular ones."""
    width = chosen.shape[1]
    overlap = np.zeros(len(index.start))
    touched = np.empty(len(evidence), np.int64)
    taken = np.zeros(len(evidence) + 1, np.bool_)  # the spare cell is that of the user -1
    for prefix, as_of in enumerate(prefixes.as_of):
        users = prefixes.user[prefixes.first[prefix] : prefixes.end[prefix]]
        times = prefixes.time[prefixes.first[prefix] : prefixes.end[prefix]]
        count = _gather(index, users, times, as_of, evidence, overlap, touched)
        taken[users] = True
        promise = np.zeros(count)
        all_follows = all_similar = all_slowly = 1e-9
        for i, v in enumerate(touched[:count]):
            if not taken[v]:
                own = evidence[v]
                follows = own[_FRESH] + 0.3 * own[FOLLOWS] + own[_FOLLOWS_SLOWLY]
                promise[i] = follows + 0.3 * own[_PRECEDES] + own[_NEW_FRIENDS]
                all_follows += own[FOLLOWS]
                all_similar += own[_SIMILAR]
                all_slowly += own[_FOLLOWS_SLOWLY]
        best = touched[np.argsort(-promise, kind="mergesort")[: width - _POPULAR]]
        filled = 0
        for v in np.concatenate((best, popular)):
            if taken[v] or filled == width:
                continue
            out = features[prefix, filled]
            for column in range(_EVIDENCE):
                out[column] = evidence[v, column]
            out[_FOLLOWS_SHARE] = out[FOLLOWS] / all_follows
            out[_SIMILAR_SHARE] = out[_SIMILAR] / all_similar
            out[_SLOWLY_SHARE] = out[_FOLLOWS_SLOWLY] / all_slowly
            out[_ORDER] = filled
            _describe(index, v, times, as_of, out)
            chosen[prefix, filled] = v
            taken[v] = True
            filled += 1
        for v in touched[:count]:
            evidence[v] = 0
        taken[users] = False
        taken[chosen[prefix]] = False


@kernel(inline="always")
def _describe(
    index: Adoptions, user: int, times: np.ndarray, as_of: float, out: np.ndarray
) -> None:
    """Fill in the columns of a candidate's own record, and those of the prefix."""
    span = index.span
    low = index.user_start[user]
    high = first_not_before(index.user_times, low, index.user_start[user + 1], as_of)
    joined = high - low
    out[_FOLLOWS_RATE] = out[FOLLOWS] / (1 + joined)
    out[_SUPPORT_RATE] = out[_SUPPORT] / (1 + joined)
    out[JOINED] = joined
    out[_IDLE] = (as_of - index.user_times[high - 1]) / span if joined else _NEVER_JOINED
    out[_PREFIX_LENGTH] = len(times)
    out[_PREFIX_AGE] = (times[-1] - times[0]) / span
    out[_LAST_PAUSE] = (times[-1] - times[max(0, len(times) - 2)]) / span
    read = min(joined, _OCCURRENCES)
    for row in index.user_rows[high - read : high]:
        root = index.start[index.cascade[row]]
        ago = (as_of - index.time[row]) / span
        age = index.time[row] - index.time[root] + 1e-6 * span
        out[_ACTIVE_NOW] += np.exp(-50 * ago)
        out[_ACTIVE_LATELY] += np.exp(-8 * ago)
        out[_USUAL_PLACE] += _likeness(row - root + 1, len(times) + 1) / read
        out[_USUAL_AGE] += _likeness(age, times[-1] - times[0] + 1e-6 * span) / read


@kernel(inline="always")
def _likeness(one: float, other: float) -> float:
    return min(one / other, other / one)


@kernel(fastmath=True)
def _gather(
    index: Adoptions,
    users: np.ndarray,
    times: np.ndarray,
    as_of: float,
    evidence: np.ndarray,
    overlap: np.ndarray,
    touched: np.ndarray,
) -> int:
    """Add up the evidence for every user near the prefix's users. Gives how many were touched."""
    cascade, user, time, start, user_start, rows, user_times, friend_start, friends, span, _ = index
    count = 0
    latest = min(len(users), _LATEST_USERS)
    lows, highs = np.zeros((2, latest), np.int64)
    for gap in range(latest):
        u = users[-1 - gap]
        if u >= 0:
            highs[gap] = first_not_before(user_times, user_start[u], user_start[u + 1], as_of)
            lows[gap] = max(user_start[u], highs[gap] - _OCCURRENCES)
            for row in rows[lows[gap] : highs[gap]]:
                overlap[cascade[row]] += _OVERLAP_DECAY**gap
    for gap in range(latest):
        u = users[-1 - gap]
        if u < 0:
            continue
        quick = _QUICK_DECAY**gap
        slow = _SLOW_DECAY**gap / (1 + highs[gap] - lows[gap])
        waited = times[-1] - times[-1 - gap] + _INSTANT * span
        for row in rows[lows[gap] : highs[gap]]:
            c = cascade[row]
            fresh = 1 / (1 + FADING * (as_of - time[row]) / span)
            alike = (overlap[c] / (3 + latest)) ** 2
            for other in range(max(start[c], row - _BEHIND), min(start[c + 1], row + _AHEAD + 1)):
                if other == row or time[other] >= as_of:
                    continue
                v = user[other]
                ahead = other - row - 1
                if evidence[v, _SUPPORT] == 0:
                    touched[count] = v
                    count += 1
                evidence[v, _SUPPORT] += 1
                evidence[v, _SIMILAR] += alike / (2 + abs(ahead - gap)) / (1 + gap)
                if ahead < 0:
                    evidence[v, _PRECEDES] += quick / (row - other)
                    continue
                near = _QUICK_DECAY**ahead
                lag = time[other] - time[row] + _INSTANT * span
                evidence[v, FOLLOWS] += quick * near
                evidence[v, _FOLLOWS_LAST] += near * (gap == 0)
                evidence[v, _IS_NEXT] += slow * (ahead == gap)
                evidence[v, _FOLLOWS_SLOWLY] += slow / (1 + 0.3 * ahead)
                if lag >= waited:
                    evidence[v, _PROMPT] += slow / (1 + 1e4 * (lag - waited) / span)
                evidence[v, _FRESH] += quick * near * fresh
                evidence[v, _ON_TIME] += slow * _likeness(lag, waited)
        own_friends = friends[friend_start[u] : friend_start[u + 1]]
        for v in own_friends[:_MOST_FRIENDS]:
            if evidence[v, _SUPPORT] == 0:
                evidence[v, _SUPPORT] = 0.5
                touched[count] = v
                count += 1
            evidence[v, _FRIENDS] += 1
            evidence[v, _NEW_FRIENDS] += quick / np.sqrt(len(own_friends))
    for gap in range(latest):
        for row in rows[lows[gap] : highs[gap]]:
            overlap[cascade[row]] = 0
    return count
