"""A cascade's timing, tree shape, entropy and participants, as they stood at a given age."""

import numpy as np

from spreadcast.core.durations import DAY
from spreadcast.core.kernels import kernel
from spreadcast.features.cascades.participants import Participants
from spreadcast.features.entropy import run_entropies
from spreadcast.graphs.cascades import Cascades

_LATEST_SHARES = np.array([1, 3 / 4, 1 / 2, 1 / 3, 1 / 6, 1 / 12, 1 / 30])
_SHAPE_COLUMNS = 16
_ALPHA = 0.6
COUNT_COLUMNS = [0, 2, 4]  # all rows, and those of the latest half and sixth of the age


def growth_features(
    cascades: Cascades,
    which: np.ndarray,
    ages: np.ndarray,
    horizon: float,
    participants: Participants,
    known_as: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Features of the cascades `which`, from their rows up to `ages`; and those rows' counts.

    `known_as` gives each row's user in the participants' history.
    """
    record = participants.as_of(known_as, cascades.began[cascades.cascade])
    counts = rows_by_age(cascades, which, ages)
    shape, children, runs = _shapes(
        cascades.start[which],
        counts,
        ages,
        cascades.time,
        cascades.parent_row,
        cascades.is_first,
        record,
    )
    roots = record[cascades.start[which]]
    positive = np.column_stack([shape, roots, roots[:, 3] / np.maximum(roots[:, 2], 1)])
    now = cascades.began[which] + ages
    phase = 2 * np.pi * (now % DAY) / DAY * cascades.calendar
    columns = [
        np.log1p(positive),
        np.log1p(shape[:, 1 : len(_LATEST_SHARES)]) - np.log1p(shape[:, :1]),
        run_entropies(children, runs, _ALPHA),
        np.log(np.maximum(ages / horizon, 1e-5)),
        np.log(np.maximum(1 - ages / horizon, 1e-5)),
        *(wave(turns * phase) for wave in (np.sin, np.cos) for turns in (1, 2)),
    ]
    return np.column_stack(columns), counts


def rows_by_age(cascades: Cascades, which: np.ndarray, ages: np.ndarray) -> np.ndarray:
    """How many rows each cascade had at an age, that age included."""
    start, time = cascades.start, cascades.time
    runs = ((time[start[c] : start[c + 1]], age) for c, age in zip(which, ages, strict=True))
    return np.array(
        [np.searchsorted(times - times[0], age, "right") for times, age in runs], np.int64
    )


@kernel
def _shapes(
    firsts: np.ndarray,
    counts: np.ndarray,
    ages: np.ndarray,
    time: np.ndarray,
    parent_row: np.ndarray,
    is_first: np.ndarray,
    record: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Counts and shares for each prefix; and, run after run, its parents' numbers of children."""
    shares = len(_LATEST_SHARES)
    values = np.zeros((len(firsts), shares + _SHAPE_COLUMNS))
    runs, broods = np.zeros(len(firsts) + 1, np.int64), []
    for i in range(len(firsts)):
        first, count, age, out = firsts[i], counts[i], max(ages[i], 1e-9), values[i]
        children, depth, latest_children = np.zeros(count), np.zeros(count), np.zeros(count)
        for k in range(count):
            row = first + k
            ago = max(0.0, 1 - (time[row] - time[first]) / age)
            for s in range(shares):
                out[s] += ago <= _LATEST_SHARES[s]
            out[shares] = 100 * ago
            out[shares + 1] += 100 * ago / count
            out[shares + 2] += 100 * (not is_first[row]) / count
            if k == 0:
                continue
            parent = parent_row[row] - first
            children[parent] += 1
            depth[k] = depth[parent] + 1
            out[shares + 3] = max(out[shares + 3], depth[k])
            out[shares + 4] += 10 * depth[k] / count
            out[shares + 5] += 100 * (parent > 0) / count
            if ago <= 1 / 3:
                latest_children[parent] += 1
                out[shares + 6] += parent > 0
                out[shares + 7] += record[row, 1]
            if parent > 0:
                out[shares + 8] = max(out[shares + 8], children[parent])
                out[shares + 9] = max(out[shares + 9], latest_children[parent])
                out[shares + 10] += children[parent] == 1
            out[shares + 11] += 100 * (record[row, 0] > 0) / count
            out[shares + 12] += record[row, 1]
            out[shares + 13] = max(out[shares + 13], record[row, 3])
        out[shares + 14], out[shares + 15] = children[0], latest_children[0]
        children[0] = max(children[0], 1)
        for brood in children:
            if brood:
                broods.append(brood)
        runs[i + 1] = len(broods)
    return values, np.array(broods), runs
