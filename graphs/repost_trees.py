"""Each cascade as a tree of its participants, which can be read as of any of its rows."""

from typing import NamedTuple, Self

import numpy as np

from spreadcast.core.kernels import kernel
from spreadcast.graphs.cascades import Cascades

OUTSIDE, AUTHOR = 0, 1  # the places of a cascade's first two nodes
NOBODY = -1


class RepostTrees(NamedTuple):
    """A node is a user in a cascade. Nodes are in order of their first mention.

    A parent who has no earlier row, such as an author whose post the export lacks, is a node too.
    Such parents, and rows that name none, hang under the cascade's node `OUTSIDE`.
    """

    start: np.ndarray  # cascade c owns the nodes start[c]:start[c + 1]
    user: np.ndarray  # of each node; NOBODY for the outside
    above: np.ndarray  # the node that it heard from
    first_row: np.ndarray  # that mentions it
    writer: np.ndarray  # each row's node
    source: np.ndarray  # the node that drew each row

    @classmethod
    def of(cls, cascades: Cascades) -> Self:
        return cls(*_grow(cascades.start, cascades.user, cascades.parent, len(cascades.users)))


@kernel
def _grow(
    row_start: np.ndarray, users: np.ndarray, parents: np.ndarray, user_count: int
) -> tuple[np.ndarray, ...]:
    start = np.zeros(len(row_start), np.int64)
    most = 2 * len(users) + len(row_start)
    user = np.empty(most, np.int32)
    above = np.empty(most, np.int64)
    first_row = np.empty(most, np.int64)
    writer = np.empty(len(users), np.int64)
    source = np.empty(len(users), np.int64)
    latest_node = np.full(user_count, -1)
    count = 0
    for cascade in range(len(row_start) - 1):
        outside = count
        user[count], above[count], first_row[count] = NOBODY, outside, row_start[cascade]
        count += 1
        for row in range(row_start[cascade], row_start[cascade + 1]):
            node = outside
            for person, nodes in ((parents[row], source), (users[row], writer)):
                if person >= 0:
                    if latest_node[person] < outside:
                        latest_node[person] = count
                        user[count], above[count], first_row[count] = person, node, row
                        count += 1
                    node = latest_node[person]
                nodes[row] = node
        start[cascade + 1] = count
    return (
        start,
        user[:count].copy(),
        above[:count].copy(),
        first_row[:count].copy(),
        writer,
        source,
    )


@kernel
def nodes_known(trees: RepostTrees, cascades: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """How many nodes each cascade had before the row `ends`."""
    counts = np.empty(len(cascades), np.int64)
    for i, cascade in enumerate(cascades):
        first_rows = trees.first_row[trees.start[cascade] : trees.start[cascade + 1]]
        counts[i] = np.searchsorted(first_rows, ends[i])
    return counts


@kernel
def later_posts(
    trees: RepostTrees, time: np.ndarray, cascade: int, known: int, end: int, last: int
) -> tuple[np.ndarray, np.ndarray]:
    """Credit each of the rows `end:last` to its nearest ancestor among the `known` first nodes.

    Gives that node's place in the cascade, and the time at which the row's branch left it.
    """
    first = trees.start[cascade]
    credit = np.arange(trees.start[cascade + 1] - first)
    left_at = np.zeros(len(credit))
    for place in range(known, len(credit)):
        above = trees.above[first + place] - first
        credit[place] = credit[above]
        left_at[place] = time[trees.first_row[first + place]] if above < known else left_at[above]
    credited, left = np.empty(last - end, np.int64), np.empty(last - end)
    for row in range(end, last):
        source = trees.source[row] - first
        credited[row - end] = credit[source]
        left[row - end] = time[row] if source < known else left_at[source]
    return credited, left
