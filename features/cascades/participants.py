"""What a cascade's participants had done in earlier cascades, as of any time."""

import numpy as np

from spreadcast.features.streams import Streams, build_streams, read_streams
from spreadcast.graphs.cascades import Cascades

# A user's rows, direct reposts, own cascades, and the rows of those cascades
JOINED, REPOSTED, STARTED, DREW = range(4)


class Participants:
    """The record of each user of a history."""

    def __init__(self, history: Cascades) -> None:
        def counter(users: np.ndarray, time: np.ndarray) -> Streams:
            order = np.argsort(time, kind="stable")
            ones = np.ones((len(time), 1), np.float32)
            return build_streams(users[order], len(history.users), time[order], ones, [0], [np.inf])

        root = history.start[history.cascade]
        is_root = root == np.arange(len(root))
        self.history = history
        self.streams = [
            counter(history.user, history.time),
            counter(history.user[history.parent_row][~is_root], history.time[~is_root]),
            counter(history.user[is_root], history.time[is_root]),
            counter(history.user[root], history.time),
        ]

    def records(self, cascades: Cascades) -> np.ndarray:
        """The record of each row's user, from before the row's cascade began."""
        return self.of_users(cascades, cascades.user, cascades.began[cascades.cascade])

    def of_users(self, cascades: Cascades, users: np.ndarray, as_of: np.ndarray) -> np.ndarray:
        """The records of some of the cascades' users, each as of a time. -1 is nobody."""
        users = users.astype(np.int64)
        if cascades.users is not self.history.users:
            users = np.append(self.history.find(cascades.users), -1)[users]
        counts = [read_streams(one, users, as_of, 1.0, 1.0)[0][:, 1] for one in self.streams]
        return np.column_stack(counts)
