"""Finding outbreaks: peaks that stand far above a series' surroundings and its noise."""

import math

import numpy as np

from spreadcast.core.kernels import kernel
from spreadcast.dynamics.bursts.decay import FEWEST_POINTS, fit_decay

_SURROUNDINGS = 60  # points on each side of a peak
_LONGEST_DECAY = 45  # points
_SHORT_SERIES = 20  # points, of which one outbreak may take up most
_SIGMAS = 6.0  # of the noise, by which an outbreak stands out
_LEAST_RISE = 0.3  # of the level around it
_FALSE_ALARMS = 0.02  # in a series of pure Poisson counts
_LOWER_SPREAD = 1.77  # standard deviations from a normal's 5% to its 55% quantile
_MEDIAN_MOVE = 0.954  # standard deviations between two normal draws
_ONSET, _PEAK, _END = range(3)  # the columns of what `find_outbreaks` gives


@kernel
def _poisson_tail(count: float, mean: float) -> float:
    """A close upper bound on the chance of at least `count`."""
    if count <= mean + 1:
        return 1.0
    exactly = math.exp(count * math.log(mean) - mean - math.lgamma(count + 1))
    return exactly / (1 - mean / (count + 1))


@kernel
def _sorted(values: np.ndarray) -> np.ndarray:
    """By insertion. On so few values it is as quick as NumPy's sort, which is slow to compile."""
    ordered = np.empty(len(values))
    for place, value in enumerate(values):
        while place > 0 and ordered[place - 1] > value:
            ordered[place] = ordered[place - 1]
            place -= 1
        ordered[place] = value
    return ordered


@kernel
def _level_and_noise(
    t: np.ndarray, y: np.ndarray, peak: int, near: np.ndarray, ordered: np.ndarray
) -> tuple[float, float]:
    """`near` holds the values around a peak, and `ordered` the same by size."""
    last = len(near) - 1
    # The lower part of the values gives the noise, since outbreaks only add to the upper.
    spread = ordered[int(0.55 * last)] - ordered[int(0.05 * last)]
    moves = _sorted(np.abs(near[1:] - near[:-1]))
    move = (moves[(last - 1) // 2] + moves[last // 2]) / 2
    noise = max(spread / _LOWER_SPREAD, move / _MEDIAN_MOVE)
    if len(y) <= _SHORT_SERIES and len(y) - peak >= FEWEST_POINTS + 2:
        ages = t[peak:] - t[peak]
        a, b, c = fit_decay(ages, y[peak:])
        scatter = np.sqrt(np.square(np.exp(a * ages + b) + c - y[peak:]).sum() / (len(ages) - 3))
        if 3 * scatter < noise:
            return ordered[0], 3 * scatter
    return ordered[int(0.4 * last)], noise


@kernel
def _chance(near: np.ndarray, ordered: np.ndarray, peak: int, level: float) -> float:
    """Of a count as large as `near[peak]`, or as the sum of four there, in a Poisson process."""
    rest = near[: max(0, peak - 2)].sum() + near[peak + 5 :].sum()
    trimmed = ordered[: int(0.9 * len(near)) + 1].mean()
    mean = min(max(rest, 0.5) / max(len(near) - 7, 1), max(trimmed, level) + 0.3)
    four = near[max(0, peak - 1) : peak + 3].sum()
    return min(_poisson_tail(near[peak], mean), _poisson_tail(four, 4 * mean))


@kernel
def _prominence(y: np.ndarray, peak: int, lowest: float) -> float:
    """How far the series falls between a peak and a higher one nearby, or else to `lowest`."""
    height = y[peak]
    valley = lowest
    for side in (-1, 1):
        at = peak + side
        least = height
        while 0 <= at < len(y) and abs(at - peak) <= _SURROUNDINGS:
            if y[at] > height or (side < 0 and y[at] == height):
                valley = max(valley, least if abs(at - peak) > FEWEST_POINTS else height)
                break
            least = min(least, y[at])
            at += side
    return height - valley


@kernel
def find_outbreaks(t: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Rows of (onset, peak, end of the decay), as positions."""
    lowest = y.min()
    is_counts = (y == np.floor(y)).all() and lowest >= 0
    rows = np.empty((len(y), 3), np.int64)
    count = 0
    for peak, height in enumerate(y):
        if (peak and y[peak - 1] >= height) or y[peak : peak + 2].max() > height:
            continue
        # A bump on the slope of a higher peak belongs to it, unless the series fell well between.
        prominence = _prominence(y, peak, lowest)
        if prominence <= _LEAST_RISE / 2 * abs(height):
            continue
        first = max(0, peak - _SURROUNDINGS)
        near = y[first : peak + _SURROUNDINGS + 1]
        ordered = _sorted(near)
        level, noise = _level_and_noise(t, y, peak, near, ordered)
        rise = height - level
        least_rise = max(_SIGMAS * noise, _LEAST_RISE * abs(level))
        if rise <= least_rise or prominence <= max(least_rise, 0.7 * rise):
            continue
        if is_counts and _chance(near, ordered, peak - first, level) * len(y) >= _FALSE_ALARMS:
            continue
        raised = level + max(least_rise / 2, 0.1 * rise)
        onset = peak
        while onset and y[onset - 1] > raised and peak - onset < _SURROUNDINGS:
            onset -= 1
        if count:
            onset = max(onset, min(rows[count - 1, _PEAK] + FEWEST_POINTS, peak))
            rows[count - 1, _END] = min(rows[count - 1, _END], onset)
        rows[count, _ONSET] = onset
        rows[count, _PEAK] = peak
        rows[count, _END] = min(len(y), peak + _LONGEST_DECAY)
        count += 1
    return rows[:count]
