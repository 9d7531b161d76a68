"""Which accounts shared the same story at nearly the same time."""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from spreadcast.core.durations import MINUTE, Duration, parse_duration
from spreadcast.core.kernels import kernel
from spreadcast.graphs.cascade_arrays import Cascades


class Shares(NamedTuple):
    """Posts in order of story and time, with those around each one, and with each user's."""

    story: np.ndarray
    user: np.ndarray
    time: np.ndarray
    low: np.ndarray  # the shares low[i]:high[i] are of i's story, and within the window of it
    high: np.ndarray
    by_user: np.ndarray  # user u's shares are by_user[user_start[u]:user_start[u + 1]], in order
    user_start: np.ndarray

    @classmethod
    def of(cls, story: np.ndarray, user: np.ndarray, time: np.ndarray, window: float) -> Self:
        """From rows that are in order of story and time."""
        story, user = story.astype(np.int64), user.astype(np.int64)
        time = time.astype(np.float64)
        low, high = _windows(story, time, window)
        user_start = np.append(0, np.bincount(user).cumsum())
        return cls(story, user, time, low, high, np.argsort(user, kind="stable"), user_start)


def co_shares(cascades: Cascades, window: Duration = MINUTE, as_of: float = np.inf) -> pd.DataFrame:
    """List every pair of accounts that posted in the same cascade at nearly the same time.

    This is the raw co-retweet network. Most of its pairs are chance, and their number grows with
    the square of a story's pace. `find_coordination` has neither fault.

    Parameters
    ----------
    cascades
        From `read_cascades`.
    window
        The longest gap between two posts that are together.
    as_of
        On the cascades' clock. Only earlier posts count.

    Returns
    -------
    pandas.DataFrame
        `user`, `other` and `posts`: how many of the user's posts have one of the other's beside
        them. Each pair is listed from both ends.

    Examples
    --------
    >>> from spreadcast import read_cascades
    >>> posts = pd.DataFrame({"cascade": 1, "user": ["ann", "bob", "cy"], "time": [0, 60, 200]})
    >>> co_shares(read_cascades(posts)).values.tolist()
    [['ann', 'bob', 1], ['bob', 'ann', 1]]
    """
    past = cascades.before(as_of)
    shares = Shares.of(past.cascade, past.user, past.time, parse_duration(window, "window"))
    everyone = len(past.time)
    user, other, posts = frequent_partners(shares, everyone, 1, everyone)
    names = past.users.to_pandas().array
    return pd.DataFrame({"user": names.take(user), "other": names.take(other), "posts": posts})


@kernel
def frequent_partners(shares: Shares, reach: int, fewest: int, most: int) -> np.ndarray:
    """Rows of users, of their partners, and of how many of the user's shares had them near.

    Each share looks at most `reach` shares back and ahead. A partner was near `fewest` times or
    more, and a user keeps the `most` who were near most often.
    """
    users = len(shares.user_start) - 1
    count = np.zeros(users, np.int64)
    counted_for = np.full(users, -1)
    met = np.empty(users, np.int64)
    found = np.empty((3, users), np.int64)
    size = 0
    for user in range(users):
        own = shares.by_user[shares.user_start[user] : shares.user_start[user + 1]]
        if len(own) < fewest:
            continue
        distinct = 0
        for share in own:
            low = max(shares.low[share], share - reach)
            high = min(shares.high[share], share + reach + 1)
            for other in shares.user[low:high]:
                if other != user and counted_for[other] != share:
                    counted_for[other] = share
                    if count[other] == 0:
                        met[distinct] = other
                        distinct += 1
                    count[other] += 1
        partners = met[:distinct][count[met[:distinct]] >= fewest]
        if len(partners) > most:
            # As floats, for which the evidence compiles this sort too.
            partners = partners[np.argsort(-1.0 * count[partners], kind="mergesort")[:most]]
        if size + len(partners) > found.shape[1]:
            found = np.hstack((found, np.empty_like(found)))
        for other in partners:
            found[0, size], found[1, size], found[2, size] = user, other, count[other]
            size += 1
        for other in met[:distinct]:
            count[other] = 0
    return found[:, :size]


@kernel
def _windows(story: np.ndarray, time: np.ndarray, window: float) -> tuple[np.ndarray, np.ndarray]:
    low, high = np.empty_like(story), np.empty_like(story)
    first = last = 0
    for share in range(len(story)):
        while story[first] != story[share] or time[share] - time[first] > window:
            first += 1
        while last < len(story) and story[last] == story[share]:
            if time[last] - time[share] > window:
                break
            last += 1
        low[share], high[share] = first, last
    return low, high
