"""An index of who joined which cascade and when, to be read as of any time."""

from typing import NamedTuple, Self

import numpy as np

from spreadcast.features.grouping import group
from spreadcast.graphs.cascades import Cascades

FADING = 20  # per length of the history: what lies a twentieth of it back counts half
_LATEST_COUNTS = np.array([1, 5, 20])  # of a prefix's users, among whom newcomers are counted


class Prefixes(NamedTuple):
    """Prefix i has the rows `first[i]:end[i]`, and may read the history before `as_of[i]`."""

    user: np.ndarray  # of each row; -1 for one whom the history lacks
    time: np.ndarray  # of each row
    first: np.ndarray
    end: np.ndarray
    as_of: np.ndarray

    def part(self, shard: slice) -> Self:
        return self._replace(first=self.first[shard], end=self.end[shard], as_of=self.as_of[shard])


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
    span: float  # the history's length of time
    end: float  # just after its last row

    def popular_users(self, as_of: float, count: int) -> np.ndarray:
        """The most active users before a time, recent activity counting most."""
        past = self.time < as_of
        ago = as_of - self.time[past]
        recency = 1 / (1 + FADING * ago / (ago.max(initial=0) + 1e-9)) ** 2
        weight = np.bincount(self.user[past], recency)
        active = np.flatnonzero(weight)
        # Ties go by first appearance, which later rows cannot change.
        first_seen = self.user_times[self.user_start[active]]
        return active[np.lexsort((first_seen, -weight[active]))[:count]]

    def knows(self, users: np.ndarray, as_of: np.ndarray | float) -> np.ndarray:
        """Whether each user has a friend, or had joined a cascade by then."""
        start = self.user_start
        first_seen = self.user_times[np.minimum(start[users], len(self.user_times) - 1)]
        has_joined = (start[users + 1] > start[users]) & (first_seen < as_of)
        has_friends = self.friend_start[users + 1] > self.friend_start[users]
        return (users >= 0) & (has_joined | has_friends)

    def first_timers(self) -> float:
        """The share of the latest quarter of the rows that are their user's very first."""
        is_late = self.time >= np.quantile(self.time, 0.75)
        first_rows = self.user_rows[self.user_start[:-1][np.diff(self.user_start) > 0]]
        return float(is_late[first_rows].sum() / is_late.sum())

    def novelty(self, prefixes: Prefixes) -> np.ndarray:
        """How long each prefix is, and what shares of its latest users were unknown."""
        rows = prefixes.end[:, None] - 1 - np.arange(_LATEST_COUNTS[-1])
        inside = rows >= prefixes.first[:, None]
        is_new = inside & ~self.knows(prefixes.user[np.maximum(rows, 0)], prefixes.as_of[:, None])
        shares = is_new.cumsum(axis=1) / inside.cumsum(axis=1)
        return np.column_stack([prefixes.end - prefixes.first, shares[:, _LATEST_COUNTS - 1]])


def index_adoptions(history: Cascades, user_count: int, friendships: np.ndarray) -> Adoptions:
    """`friendships` is (2, edges): the second user hears from the first."""
    time = history.time
    if len(history) and not np.ptp(history.began):
        # Cascades on clocks of their own are taken to have happened one after another.
        time = time + history.cascade * (np.ptp(time) + 1)
    span = max(float(np.ptp(time)), 1e-9) if len(history) else 1.0
    end = float(np.nextafter(time.max(initial=-np.inf), np.inf))
    once = history.rows(history.is_first)
    time = time[history.is_first]
    by_time = np.argsort(time, kind="stable")
    user_start, order = group(once.user[by_time].astype(np.int32), user_count)
    rows = by_time[order]
    friend_start, edges = group(friendships[0].astype(np.int32), user_count)
    by_cascade = once.cascade, once.user, time, once.start
    by_user = user_start, rows, time[rows]
    return Adoptions(*by_cascade, *by_user, friend_start, friendships[1][edges], span, end)
