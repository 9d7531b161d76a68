"""Events grouped by a key and sorted by time, with running decayed sums.

The sum of w_i · exp(-(t - t_i) / τ) over the events before t is the running sum at the last of
them, decayed to t. So a query is one binary search, and never sees a later event.
"""

from typing import NamedTuple

import numpy as np

from spreadcast.core.kernels import kernel, kernel_step
from spreadcast.core.sharding import scan
from spreadcast.features.grouping import group_within
from spreadcast.features.timelines import (
    ALL,
    Rows,
    Tail,
    add_row,
    first_row_from,
    rows_before,
    time_at,
)

TIMING = ("count", "last", "previous", "first", "season")
_COUNT, _LAST, _PREVIOUS, _FIRST, _SEASON = range(len(TIMING))
MARKS = ("slot", "value")  # of an event's type, and its scaled value
_CLOSENESS_GAIN = 100
_LEAST_AGE = 1e-4  # in windows
_LONGEST_DECAY = 20  # in time scales; anything older counts as 0
SUM_GAIN = 10.0  # keeps small sums apart after log1p
# Sums are most of the index. In a log this long they take 16 bits, in logs, good to 0.04%.
COMPACT_EVENTS = 5_000_000
_LEVELS_AN_OCTAVE = 1024
_OCTAVES = 32  # on each side of 1


class Streams(NamedTuple):
    start: np.ndarray  # key k owns the frozen rows start[k]:start[k + 1]
    time: np.ndarray
    sums: np.ndarray  # (events, channels)
    rates: np.ndarray  # 1 / τ of each channel
    tail: Tail  # its values are the sums, and then the event's MARKS

    @classmethod
    def frozen(cls, arrays: list[np.ndarray], rates: np.ndarray) -> "Streams":
        return cls._make([*arrays, rates, Tail.empty(len(rates) + len(MARKS), np.float32)])


def sum_type(events: int) -> type:
    return np.uint16 if events > COMPACT_EVENTS else np.float32


def stream_arrays(
    keys: np.ndarray,
    kept: range,
    time: np.ndarray,
    weights: np.ndarray,
    kinds: np.ndarray,
    rates: np.ndarray,
    dtype: type,
) -> list[np.ndarray]:
    """The frozen `start`, `time` and `sums` of the `kept` keys.

    Channel c sums the column `kinds[c]` of the events' weights.
    """
    start, events = group_within(keys, kept)
    sums: np.ndarray = np.empty((len(events), len(kinds)), dtype)
    time = time[events]
    _accumulate(start, time, sums, rates, events, weights, kinds, np.zeros(len(rates)), -np.inf)
    return [start, time, sums]


def unweighed_sums(time: np.ndarray, rates: np.ndarray) -> np.ndarray:
    """The `sums` of a single key that has all the events, each with the weight 1."""
    sums: np.ndarray = np.empty((len(time), len(rates)), sum_type(len(time)))
    weights, kinds = np.ones((1, 1), np.float32), np.zeros(len(rates), np.int64)
    running = np.zeros(len(rates))
    for part in scan(len(time)):
        own = time[part].copy()
        start, events = np.array([0, len(own)]), np.zeros(len(own), np.int64)
        last = time[part.start - 1] if part.start else -np.inf
        _accumulate(start, own, sums[part], rates, events, weights, kinds, running, last)
    return sums


@kernel
def _accumulate(
    start: np.ndarray,
    time: np.ndarray,
    sums: np.ndarray,
    rates: np.ndarray,
    events: np.ndarray,
    weights: np.ndarray,
    kinds: np.ndarray,
    running: np.ndarray,
    last: float,
) -> None:
    """Fill in `sums`. The first key goes on from the sums `running` at the time `last`."""
    for key in range(len(start) - 1):
        for row in range(start[key], start[key + 1]):
            for c in range(len(rates)):
                weight = weights[events[row], kinds[c]]
                running[c] = _decayed(running[c], (time[row] - last) * rates[c]) + weight
                sums[row, c] = _as_level(running[c]) if sums.itemsize == 2 else running[c]
            last = time[row]
        last = -np.inf


@kernel
def add_events(
    streams: Streams,
    keys: np.ndarray,
    time: np.ndarray,
    weights: np.ndarray,
    kinds: np.ndarray,
    marks: np.ndarray,
) -> None:
    """Add events to the tail, which has room for them. None is earlier than its key's last."""
    values, rates = streams.tail.values, streams.rates
    for event, key in enumerate(keys):
        rows = rows_before(streams, key, np.nextafter(time[event], np.inf), 1)
        row = add_row(streams.tail, key, time[event])
        for c in range(len(rates)):
            values[row, c] = weights[event, kinds[c]]
            if rows.end > rows.low:
                age = time[event] - time_at(streams, rows, rows.low)
                values[row, c] += _decayed(_sum_at(streams, rows, rows.low, c), age * rates[c])
        for mark in range(marks.shape[1]):
            values[row, len(rates) + mark] = marks[event, mark]


@kernel_step
def _sum_at(streams: Streams, rows: Rows, row: int, channel: int) -> float:
    if row >= rows.split:
        return streams.tail.values[row + rows.shift, channel]
    total = streams.sums[row, channel]
    return _of_level(total) if streams.sums.itemsize == 2 else total


@kernel(inline="always")
def _as_level(total: float) -> float:
    return np.rint(_LEVELS_AN_OCTAVE * (np.log2(max(total, 2.0**-_OCTAVES)) + _OCTAVES))


@kernel(inline="always")
def _of_level(level: int) -> float:
    return np.exp2(level / _LEVELS_AN_OCTAVE - _OCTAVES)


@kernel(inline="always")
def _decayed(total: float, exponent: float) -> float:
    return total * np.exp(-exponent) if exponent < _LONGEST_DECAY else 0.0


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
    rates = streams.rates
    channels = len(rates)
    values = np.zeros((len(keys), channels + len(TIMING)), np.float32)
    last_times = np.full(len(keys), -np.inf)
    for i, key in enumerate(keys):
        if key < 0:
            continue
        as_of = times[i]
        rows = rows_before(streams, key, as_of, ALL)
        low, end = rows.low, rows.end
        if end == low:
            continue
        last_times[i] = last = time_at(streams, rows, end - 1)
        age = as_of - last
        for c in range(channels):
            values[i, c] = _decayed(SUM_GAIN * _sum_at(streams, rows, end - 1, c), age * rates[c])
        values[i, channels + _COUNT] = end - low
        values[i, channels + _LAST] = _closeness(age, window)
        earlier = first_row_from(streams, Rows(low, end - 1, rows.split, rows.shift), low, last)
        if earlier > low:
            previous = time_at(streams, rows, earlier - 1)
            values[i, channels + _PREVIOUS] = _closeness(as_of - previous, window)
        values[i, channels + _FIRST] = (as_of - time_at(streams, rows, low)) / window
        season = first_row_from(streams, rows, low, as_of - period)
        after = first_row_from(streams, rows, season, as_of - period + window)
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
            rows = rows_before(streams, key, before[i], ALL)
            just_after = np.nextafter(after[i], np.inf)
            counts[i] = rows.end - first_row_from(streams, rows, rows.low, just_after)
    return counts
