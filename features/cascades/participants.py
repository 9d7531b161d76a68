"""What a cascade's participants had done in earlier cascades, as of any time."""

import numpy as np

from spreadcast.features.streams import build_streams, read_streams
from spreadcast.graphs.cascades import Cascades

RECORD = ("joined", "reposted_by", "started", "drew")


class Participants:
    """Counts of each user's rows, direct reposts, own cascades, and rows of those cascades."""

    def __init__(self, history: Cascades) -> None:
        root = history.start[history.cascade]
        is_root = root == np.arange(len(root))
        events = (
            (history.user, history.time),
            (history.user[history.parent_row][~is_root], history.time[~is_root]),
            (history.user[is_root], history.time[is_root]),
            (history.user[root], history.time),
        )
        self.streams = []
        for users, time in events:
            order = np.argsort(time, kind="stable")
            ones = np.ones((len(time), 1), np.float32)
            self.streams.append(
                build_streams(users[order], len(history.users), time[order], ones, [0], [np.inf])
            )

    def as_of(self, users: np.ndarray, moments: np.ndarray) -> np.ndarray:
        """RECORD of each user, who may be -1, before the moment beside it."""
        keys = users.astype(np.int64)
        return np.column_stack(
            [read_streams(s, keys, moments, 1.0, 1.0)[0][:, 1] for s in self.streams]
        )
