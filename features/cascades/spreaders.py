"""Each participant's place in a cascade, and the reposts that they have drawn, at a given age."""

from typing import NamedTuple, Self

import numpy as np

from spreadcast.core.kernels import kernel
from spreadcast.features.cascades.growth import rows_by_age
from spreadcast.graphs.cascades import Cascades
from spreadcast.graphs.repost_trees import AUTHOR, OUTSIDE, RepostTrees, nodes_known

_MEMORIES = np.array([1 / 2, 1 / 6, 1 / 20])  # in ages: how fast a repost fades, three ways
_NEVER = 2.0  # in ages, for the time since something that has not happened

(
    DRAWN,  # direct reposts
    DRAWN_LATELY,  # the same, fading by each of _MEMORIES
    DRAWN_RECENTLY,
    _DRAWN_JUST_NOW,
    BELOW,  # reposts at any depth
    _BELOW_LATELY,
    _BELOW_RECENTLY,
    _BELOW_JUST_NOW,
    SINCE_POSTED,  # in ages, as the next three are
    _SINCE_JOINED,
    _SINCE_DRAWN,
    _FIRST_WAIT,  # for their first repost
    _POSTS,  # their own
    _DEPTH,  # 0 for the outside, and 1 for the author
    _RELAYS,  # those who reposted them, and were reposted in turn
    _ABOVE_DRAWN,  # of the one whom they heard from
    _ABOVE_RECENTLY,
    _HEARD_AFTER,  # how long after that one they joined
    _PACE,  # direct reposts for each age since they joined
    _STORY_POSTS,
    _STORY_RECENTLY,
    _STORY_RELAYED,  # the share of recent reposts that the author did not draw
    _COLUMNS,  # their number
) = range(23)
_SUMS = BELOW - DRAWN


class Moments(NamedTuple):
    """Cascades as they stood at some ages. A cascade may come several times."""

    cascade: np.ndarray
    age: np.ndarray
    root: np.ndarray  # the cascade's first row
    end: np.ndarray  # its first row after that age
    known: np.ndarray  # its nodes by then

    @classmethod
    def of(
        cls, cascades: Cascades, trees: RepostTrees, which: np.ndarray, ages: np.ndarray
    ) -> Self:
        root = cascades.start[which]
        end = root + rows_by_age(cascades, which, ages)
        return cls(which, ages.astype(float), root, end, nodes_known(trees, which, end))

    def part(self, chosen: slice | np.ndarray) -> Self:
        return type(self)(*(column[chosen] for column in self))

    def places(self) -> tuple[np.ndarray, np.ndarray]:
        """For each known node of each moment: the moment, and the node's place in its cascade."""
        moment = np.repeat(np.arange(len(self.known)), self.known)
        return moment, np.arange(len(moment)) - (self.known.cumsum() - self.known)[moment]


@kernel
def spreader_features(
    trees: RepostTrees, time: np.ndarray, moments: Moments
) -> tuple[np.ndarray, np.ndarray]:
    """The columns of each of `moments.places()`, and that node's latest row, or -1."""
    values = np.zeros((moments.known.sum(), _COLUMNS), np.float32)
    latest_row = np.full(len(values), -1)
    filled = 0
    for i, cascade in enumerate(moments.cascade):
        first, root = trees.start[cascade], moments.root[i]
        own = slice(filled, filled + moments.known[i])
        filled += moments.known[i]
        out = values[own]
        ago = 1 - (time[root : moments.end[i]] - time[root]) / max(moments.age[i], 1e-9)
        for place in range(len(out)):
            out[place, _SINCE_JOINED] = ago[trees.first_row[first + place] - root]
            out[place, SINCE_POSTED] = out[place, _SINCE_JOINED]
            out[place, _SINCE_DRAWN] = out[place, _FIRST_WAIT] = _NEVER
        _count_rows(trees, first, root, ago, out, latest_row[own])
        _relate(trees, first, out)
    return values, latest_row


@kernel
def _count_rows(
    trees: RepostTrees,
    first: int,
    root: int,
    ago: np.ndarray,
    out: np.ndarray,
    latest_row: np.ndarray,
) -> None:
    """Fill in what each node has written and drawn."""
    for step in range(len(ago)):
        writer, source = trees.writer[root + step] - first, trees.source[root + step] - first
        out[writer, _POSTS] += 1
        out[writer, SINCE_POSTED] = ago[step]
        latest_row[writer] = root + step
        if step == 0 and source == OUTSIDE:  # nobody drew the first post
            continue
        if not out[source, DRAWN]:
            out[source, _FIRST_WAIT] = out[source, _SINCE_JOINED] - ago[step]
        out[source, DRAWN] += 1
        out[source, _SINCE_DRAWN] = ago[step]
        for k in range(len(_MEMORIES)):
            out[source, DRAWN_LATELY + k] += np.exp(-ago[step] / _MEMORIES[k])


@kernel
def _relate(trees: RepostTrees, first: int, out: np.ndarray) -> None:
    """Fill in what lies below and above each node, and the columns of the whole cascade."""
    for place in range(len(out) - 1, -1, -1):
        above = trees.above[first + place] - first
        for k in range(_SUMS):
            out[place, BELOW + k] += out[place, DRAWN + k]
            if place != OUTSIDE:
                out[above, BELOW + k] += out[place, BELOW + k]
        out[above, _RELAYS] += out[place, DRAWN] > 0
    recently = out[OUTSIDE, _BELOW_RECENTLY]
    for place in range(len(out)):
        above = trees.above[first + place] - first
        out[place, _DEPTH] = out[above, _DEPTH] + (place != OUTSIDE)
        out[place, _ABOVE_DRAWN] = out[above, DRAWN]
        out[place, _ABOVE_RECENTLY] = out[above, DRAWN_RECENTLY]
        out[place, _HEARD_AFTER] = out[above, _SINCE_JOINED] - out[place, _SINCE_JOINED]
        out[place, _PACE] = out[place, DRAWN] / (out[place, _SINCE_JOINED] + 0.02)
        out[place, _STORY_POSTS] = out[OUTSIDE, BELOW]
        out[place, _STORY_RECENTLY] = recently
        out[place, _STORY_RELAYED] = 1 - out[AUTHOR, DRAWN_RECENTLY] / (recently + 1e-6)
