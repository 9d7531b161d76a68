"""What a cascade's participants had done in earlier cascades, as of any time."""

import numpy as np

from spreadcast.core.kernels import kernel
from spreadcast.features.grouping import first_not_before, group
from spreadcast.graphs.cascades import Cascades

# A user's rows, direct reposts, own cascades, and the rows of those cascades
JOINED, REPOSTED, STARTED, DREW = range(4)


class Participants:
    """The record of each user of a history."""

    def __init__(self, history: Cascades) -> None:
        by_time = np.argsort(history.time, kind="stable")

        def times_by_user(users: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            start, order = group(users[rows].astype(np.int32), len(history.users))
            return start, history.time[rows[order]]

        root = history.start[history.cascade]
        is_root = root[by_time] == by_time
        self.history = history
        self._times = [
            times_by_user(history.user, by_time),
            times_by_user(history.user[history.parent_row], by_time[~is_root]),
            times_by_user(history.user, by_time[is_root]),
            times_by_user(history.user[root], by_time),
        ]

    def records(self, cascades: Cascades) -> np.ndarray:
        """The record of each row's user, from before the row's cascade began."""
        return self.of_users(cascades, cascades.user, cascades.began[cascades.cascade])

    def of_users(self, cascades: Cascades, users: np.ndarray, as_of: np.ndarray) -> np.ndarray:
        """The records of some of the cascades' users, each as of a time. -1 is nobody."""
        users = users.astype(np.int64)
        if cascades.users is not self.history.users:
            users = np.append(self.history.find(cascades.users), -1)[users]
        return np.column_stack([_count_before(*own, users, as_of) for own in self._times])


@kernel
def _count_before(
    start: np.ndarray, time: np.ndarray, users: np.ndarray, as_of: np.ndarray
) -> np.ndarray:
    counts = np.zeros(len(users), np.float32)
    for i, user in enumerate(users):
        if user >= 0:
            counts[i] = first_not_before(time, start[user], start[user + 1], as_of[i]) - start[user]
    return counts
