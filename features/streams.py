"""Events grouped by a key and sorted by time, with running decayed sums.

The sum of w_i · exp(-(t - t_i) / τ) over the events before t is the running sum at the last of
them, decayed to t. So a query is one binary search, and never sees a later event.
"""

from typing import NamedTuple

import numpy as np

from spreadcast.core.array_cache import read_only
from spreadcast.core.kernels import kernel, kernel_step

TIMING = ("count", "last", "previous", "first", "season")
_COUNT, _LAST, _PREVIOUS, _FIRST, _SEASON = range(len(TIMING))
_CLOSENESS_GAIN = 100
_LEAST_AGE = 1e-4  # in windows
_LONGEST_DECAY = 20  # in time scales; anything older counts as 0
SUM_GAIN = 10.0  # keeps small sums apart after log1p
# Sums are most of the index. In a log this long they take 16 bits, in logs, good to 0.04%.
COMPACT_EVENTS = 5_000_000
_LEVELS_AN_OCTAVE = 1024
_OCTAVES = 32  # on each side of 1


class Streams(NamedTuple):
    start: np.ndarray  # key k owns the rows start[k]:start[k + 1]
    time: np.ndarray
    sums: np.ndarray  # (events, channels)
    rates: np.ndarray  # 1 / τ of each channel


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


def build_streams(
    keys: np.ndarray,
    key_count: int,
    time: np.ndarray,
    weights: np.ndarray,
    kinds: list[int],
    scales: list[float],
) -> Streams:
    """Channel c sums the column `kinds[c]` of the events' weights, over the time `scales[c]`."""
    start, events = group(keys.astype(np.int32), key_count)
    sums = np.empty(
        (len(time), len(kinds)), np.uint16 if len(time) > COMPACT_EVENTS else np.float32
    )
    streams = Streams(start, time[events], sums, 1 / np.array(scales))
    _accumulate(streams, events, weights, np.array(kinds))
    return Streams._make(map(read_only, streams))


@kernel
def _accumulate(
    streams: Streams, events: np.ndarray, weights: np.ndarray, kinds: np.ndarray
) -> None:
    start, time, sums, rates = streams
    running = np.zeros(len(rates))
    for key in range(len(start) - 1):
        running[:] = 0
        for row in range(start[key], start[key + 1]):
            gap = time[row] - time[row - 1] if row > start[key] else 0.0
            for c in range(len(rates)):
                running[c] = running[c] * _decay(gap * rates[c]) + weights[events[row], kinds[c]]
                sums[row, c] = _as_level(running[c]) if sums.itemsize == 2 else running[c]


@kernel(inline="always")
def _as_level(total: float) -> float:
    return np.rint(_LEVELS_AN_OCTAVE * (np.log2(max(total, 2.0**-_OCTAVES)) + _OCTAVES))


@kernel(inline="always")
def _of_level(level: int) -> float:
    return np.exp2(level / _LEVELS_AN_OCTAVE - _OCTAVES)


@kernel(inline="always")
def _decay(exponent: float) -> float:
    return np.exp(-exponent) if exponent < _LONGEST_DECAY else 0.0


@kernel_step
def first_not_before(time: np.ndarray, low: int, high: int, as_of: float) -> int:
    if low < high and time[high - 1] < as_of:
        return high
    while low < high:
        middle = (low + high) >> 1
        if time[middle] < as_of:
            low = middle + 1
        else:
            high = middle
    return low


@kernel(inline="always")
def _closeness(age: float, window: float) -> float:
    """Falls from 10^6 at once to 100 after a window. Something that never happened has 0."""
    return _CLOSENESS_GAIN / (age / window + _LEAST_AGE)


def age_of(closeness: np.ndarray, window: float) -> np.ndarray:
    return (_CLOSENESS_GAIN / closeness - _LEAST_AGE) * window


@kernel
def read_streams(
    streams: Streams, keys: np.ndarray, times: np.ndarray, window: float, period: float
) -> tuple[np.ndarray, np.ndarray]:
    """For each key as of its time, the channels and then TIMING; and its last event's time.

    A key of -1 has no events. "season" counts the events in the same window one period ago.
    """
    start, time, sums, rates = streams
    channels = len(rates)
    values = np.zeros((len(keys), channels + len(TIMING)), np.float32)
    last_times = np.full(len(keys), -np.inf)
    for i, key in enumerate(keys):
        if key < 0:
            continue
        low = start[key]
        as_of = times[i]
        end = first_not_before(time, low, start[key + 1], as_of)
        if end == low:
            continue
        last_times[i] = time[end - 1]
        age = as_of - time[end - 1]
        for c in range(channels):
            total = _of_level(sums[end - 1, c]) if sums.itemsize == 2 else sums[end - 1, c]
            values[i, c] = SUM_GAIN * total * _decay(age * rates[c])
        values[i, channels + _COUNT] = end - low
        values[i, channels + _LAST] = _closeness(age, window)
        earlier = first_not_before(time, low, end, time[end - 1])
        if earlier > low:
            values[i, channels + _PREVIOUS] = _closeness(as_of - time[earlier - 1], window)
        values[i, channels + _FIRST] = (as_of - time[low]) / window
        season = first_not_before(time, low, end, as_of - period)
        after = first_not_before(time, season, end, as_of - period + window)
        values[i, channels + _SEASON] = after - season
    return values, last_times


@kernel
def count_between(
    streams: Streams, keys: np.ndarray, after: np.ndarray, before: np.ndarray
) -> np.ndarray:
    """Events of each key strictly between two times; infinite where `after` is."""
    counts = np.full(len(keys), np.inf, np.float32)
    for i, key in enumerate(keys):
        if after[i] > -np.inf:
            low, high = streams.start[key], streams.start[key + 1]
            high = first_not_before(streams.time, low, high, before[i])
            just_after = np.nextafter(after[i], np.inf)
            counts[i] = high - first_not_before(streams.time, low, high, just_after)
    return counts
