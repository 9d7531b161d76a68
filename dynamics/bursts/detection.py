"""Finding outbreaks: peaks that stand far above a series' surroundings and its noise."""

import math

import numpy as np

from spreadcast.core.kernels import kernel
from spreadcast.dynamics.bursts.decay import FEWEST_POINTS, fit_decay

_SURROUNDINGS, _LONGEST_DECAY = 60, 45  # in points
_SIGMAS, _LEAST_RISE, _FALSE_ALARMS = 6.0, 0.3, 0.02
_SHORT_SERIES = 20


@kernel
def _poisson_tail(count: float, mean: float) -> float:
    """A close upper bound on the chance of at least `count`."""
    if count <= mean + 1:
        return 1.0
    return math.exp(count * math.log(mean) - mean - math.lgamma(count + 1)) / (
        1 - mean / (count + 1)
    )


@kernel
def _sorted(values: np.ndarray) -> np.ndarray:
    """By insertion. On so few values it is as quick as NumPy's sort, which is slow to compile."""
    ordered = np.empty(len(values))
    for place, value in enumerate(values):
        while place and ordered[place - 1] > value:
            ordered[place] = ordered[place - 1]
            place -= 1
        ordered[place] = value
    return ordered


@kernel
def _stands_out(
    t: np.ndarray, y: np.ndarray, peak: int, is_counts: bool
) -> tuple[bool, float, float]:
    """Whether a peak is an outbreak; the level around it; and the least rise that counts."""
    low, high = max(0, peak - _SURROUNDINGS), min(len(y), peak + _SURROUNDINGS + 1)
    around = _sorted(y[low:high])
    level = around[int(0.4 * (len(around) - 1))]
    # The lower part of the values gives the noise, since outbreaks only add to the upper.
    noise = (around[int(0.55 * (len(around) - 1))] - around[int(0.05 * (len(around) - 1))]) / 1.77
    moves = _sorted(np.abs(y[low + 1 : high] - y[low : high - 1]))
    noise = max(noise, (moves[(len(moves) - 1) // 2] + moves[len(moves) // 2]) / 2 / 0.954)
    if len(y) <= _SHORT_SERIES and len(y) - peak >= 5:
        a, b, c = fit_decay(t[peak:] - t[peak], y[peak:])
        scatter = np.sqrt(
            np.square(np.exp(a * (t[peak:] - t[peak]) + b) + c - y[peak:]).sum()
            / (len(y) - peak - 3)
        )
        if 3 * scatter < noise:
            noise, level = 3 * scatter, around[0]
    rise = max(_SIGMAS * noise, _LEAST_RISE * abs(level))
    if y[peak] - level <= rise:
        return False, level, rise
    if is_counts:
        rest = max(y[low : max(low, peak - 2)].sum() + y[peak + 5 : high].sum(), 0.5) / max(
            high - low - 7, 1
        )
        mean = min(rest, max(around[: int(0.9 * len(around)) + 1].mean(), level) + 0.3)
        chance = min(
            _poisson_tail(y[peak], mean),
            _poisson_tail(y[max(0, peak - 1) : peak + 3].sum(), 4 * mean),
        )
        return chance * len(y) < _FALSE_ALARMS, level, rise
    return True, level, rise


@kernel
def find_outbreaks(t: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Rows of (onset, peak, end of the decay), as positions."""
    is_counts = (y == np.floor(y)).all() and y.min() >= 0
    found, lowest = [], y.min()
    for peak in range(len(y)):
        height = y[peak]
        if (peak and y[peak - 1] >= height) or y[peak : peak + 2].max() > height:
            continue
        # A bump on the slope of a higher peak belongs to it, unless the series fell well between.
        valley = lowest
        for side in (-1, 1):
            at, least = peak + side, height
            while 0 <= at < len(y) and abs(at - peak) <= _SURROUNDINGS:
                if y[at] > height or (side < 0 and y[at] == height):
                    valley = max(valley, least if abs(at - peak) > 3 else height)
                    break
                least, at = min(least, y[at]), at + side
        if height - valley <= _LEAST_RISE / 2 * abs(height):
            continue
        is_outbreak, level, rise = _stands_out(t, y, peak, is_counts)
        if is_outbreak and height - valley > max(rise, 0.7 * (height - level)):
            onset = peak
            while (
                onset
                and y[onset - 1] > level + max(rise / 2, 0.1 * (height - level))
                and peak - onset < _SURROUNDINGS
            ):
                onset -= 1
            found.append([onset, peak, min(len(y), peak + _LONGEST_DECAY)])
    rows = np.zeros((len(found), 3), np.int64)
    for i in range(len(found)):
        rows[i, 0], rows[i, 1], rows[i, 2] = found[i]
        if i:
            rows[i, 0] = max(rows[i, 0], min(rows[i - 1, 1] + FEWEST_POINTS, rows[i, 1]))
            rows[i - 1, 2] = min(rows[i - 1, 2], rows[i, 0])
    return rows
