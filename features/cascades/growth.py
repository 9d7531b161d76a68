"""A cascade's timing, tree shape, entropy and participants, as they stood at a given age."""

from collections.abc import Sequence

import numpy as np

from spreadcast.core.durations import DAY
from spreadcast.core.kernels import kernel
from spreadcast.features.cascades.accounts import audience_features
from spreadcast.features.cascades.participants import DREW, JOINED, REPOSTED, STARTED, Participants
from spreadcast.features.entropy import run_entropies
from spreadcast.graphs.cascades import Cascades

# The first columns count the rows in these latest shares of the age.
_LATEST_SHARES = np.array([1, 3 / 4, 1 / 2, 1 / 3, 1 / 6, 1 / 12, 1 / 30])
_RECENT = 1 / 3  # of the age
_PERCENT = 100  # shares are scaled up, so that log1p tells small ones apart
_ALPHA = 0.6  # the entropy's order, as in the paper

# The columns that follow. Saved models know them by position. A relay is a parent but the root.
(
    _SILENCE,  # since the last row, as a share of the age
    _MEAN_AGO,
    _REPEATS,  # the share of rows whose user had one before
    _DEPTH,
    _MEAN_DEPTH,
    _RELAYED,  # the share of rows whose parent is a relay
    _RECENT_RELAYED,
    _RECENT_INFLUENCE,  # the earlier reposts of the recent rows' users
    _LARGEST_RELAY,  # by its children
    _BUSIEST_RELAY,  # by its recent children
    _RELAYS,
    _RETURNING,  # the share of rows whose user had joined an earlier cascade
    _INFLUENCE,
    _LARGEST_DRAW,  # of any user's own earlier cascades
    _ROOT_CHILDREN,
    _ROOT_RECENT_CHILDREN,
    _SHAPE_COLUMNS,  # their number
) = range(len(_LATEST_SHARES), len(_LATEST_SHARES) + 17)


def growth_features(
    cascades: Cascades,
    which: np.ndarray,
    ages: np.ndarray,
    horizon: float,
    users: Participants,
    facts: Sequence[str] = (),
) -> tuple[np.ndarray, np.ndarray]:
    """Features of the cascades `which`, from their rows up to `ages`; and those rows' counts."""
    record = users.records(cascades)
    counts = rows_by_age(cascades, which, ages)
    roots = cascades.start[which]
    rows = cascades.time, cascades.parent_row, cascades.is_first, record
    shape, broods, brood_start = _shapes(roots, counts, ages, rows)
    usual_draw = record[roots, DREW] / np.maximum(record[roots, STARTED], 1)
    as_of = cascades.began[which] + ages
    time_of_day = 2 * np.pi * (as_of % DAY) / DAY * cascades.calendar
    columns = [
        np.log1p(np.column_stack([shape, record[roots], usual_draw])),
        np.log1p(shape[:, 1 : len(_LATEST_SHARES)]) - np.log1p(shape[:, :1]),
        run_entropies(broods, brood_start, _ALPHA),
        np.log(np.maximum(ages / horizon, 1e-5)),
        np.log(np.maximum(1 - ages / horizon, 1e-5)),
        *(wave(turns * time_of_day) for wave in (np.sin, np.cos) for turns in (1, 2)),
    ]
    if facts:
        earlier = rows_by_age(cascades, which, (1 - _RECENT) * ages)
        columns.append(audience_features(cascades, facts, roots, counts, earlier))
    return np.column_stack(columns), counts


def rows_by_age(cascades: Cascades, which: np.ndarray, ages: np.ndarray | float) -> np.ndarray:
    """How many rows each cascade had at an age, that age included."""
    limits = np.broadcast_to(ages, len(which)).astype(float)
    return _count_by_age(cascades.time, cascades.start[which], cascades.start[which + 1], limits)


@kernel
def _count_by_age(
    time: np.ndarray, roots: np.ndarray, ends: np.ndarray, ages: np.ndarray
) -> np.ndarray:
    counts = np.empty(len(roots), np.int64)
    for i, root in enumerate(roots):
        low, high = root, ends[i]
        while low < high:
            middle = (low + high) >> 1
            if time[middle] - time[root] <= ages[i]:
                low = middle + 1
            else:
                high = middle
        counts[i] = low - root
    return counts


@kernel
def _shapes(
    roots: np.ndarray, counts: np.ndarray, ages: np.ndarray, rows: tuple[np.ndarray, ...]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The columns of each prefix; its parents' numbers of children; and where those start."""
    time, parent_row, is_first, record = rows
    values = np.zeros((len(roots), _SHAPE_COLUMNS))
    broods = []
    brood_start = np.zeros(len(roots) + 1, np.int64)
    for i, root in enumerate(roots):
        count = counts[i]
        out = values[i]
        children, recent_children, depth = np.zeros((3, count))
        for place in range(count):
            row = root + place
            ago = max(0.0, 1 - (time[row] - time[root]) / max(ages[i], 1e-9))
            for column in range(len(_LATEST_SHARES)):
                out[column] += ago <= _LATEST_SHARES[column]
            out[_SILENCE] = _PERCENT * ago
            out[_MEAN_AGO] += _PERCENT * ago / count
            out[_REPEATS] += _PERCENT * (not is_first[row]) / count
            if place == 0:
                continue
            parent = parent_row[row] - root
            children[parent] += 1
            depth[place] = depth[parent] + 1
            out[_DEPTH] = max(out[_DEPTH], depth[place])
            out[_MEAN_DEPTH] += 10 * depth[place] / count
            if ago <= _RECENT:
                recent_children[parent] += 1
                out[_RECENT_RELAYED] += parent > 0
                out[_RECENT_INFLUENCE] += record[row, REPOSTED]
            if parent > 0:
                out[_RELAYED] += _PERCENT / count
                out[_LARGEST_RELAY] = max(out[_LARGEST_RELAY], children[parent])
                out[_BUSIEST_RELAY] = max(out[_BUSIEST_RELAY], recent_children[parent])
                out[_RELAYS] += children[parent] == 1
            out[_RETURNING] += _PERCENT * (record[row, JOINED] > 0) / count
            out[_INFLUENCE] += record[row, REPOSTED]
            out[_LARGEST_DRAW] = max(out[_LARGEST_DRAW], record[row, DREW])
        out[_ROOT_CHILDREN] = children[0]
        out[_ROOT_RECENT_CHILDREN] = recent_children[0]
        children[0] = max(children[0], 1)  # a root alone has an entropy of 0
        for brood in children[children > 0]:
            broods.append(brood)
        brood_start[i + 1] = len(broods)
    return values, np.array(broods), brood_start
