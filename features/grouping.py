"""Rows grouped by a key, and searches among one key's rows."""

import numpy as np

from spreadcast.core.kernels import kernel, kernel_step


def group_within(keys: np.ndarray, kept: range) -> tuple[np.ndarray, np.ndarray]:
    """As `group`, for only the rows whose keys are in a range."""
    if not len(keys) or (kept.start <= keys.min() and keys.max() < kept.stop):
        return group((keys - kept.start).astype(np.int32, copy=False), len(kept))
    inside = np.flatnonzero((keys >= kept.start) & (keys < kept.stop))
    start, rows = group((keys[inside] - kept.start).astype(np.int32, copy=False), len(kept))
    return start, inside[rows]


@kernel
def group(keys: np.ndarray, key_count: int) -> tuple[np.ndarray, np.ndarray]:
    """A stable counting sort: where each key's rows start, and the event in each row."""
    start = np.zeros(key_count + 1, np.int64)
    for key in keys:
        start[key + 1] += 1
    for key in range(key_count):
        start[key + 1] += start[key]
    free, events = start[:-1].copy(), np.empty(len(keys), np.int64)
    for event, key in enumerate(keys):
        events[free[key]] = event
        free[key] += 1
    return start, events


@kernel_step
def first_not_before(time: np.ndarray, low: int, high: int, as_of: float) -> int:
    """Among the rows `low` to `high`, whose times are in order."""
    if low < high and time[high - 1] < as_of:
        return high
    while low < high:
        middle = (low + high) >> 1
        if time[middle] < as_of:
            low = middle + 1
        else:
            high = middle
    return low
