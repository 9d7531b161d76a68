"""How many of some kind of happening the next window will have, such as events or newcomers.

Several simple guesses are blended, each by how well it did in the latest windows: the rate over
shorter and longer times, their trends, and rates that allow for the hour and the weekday.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from spreadcast.features.links.rhythm import cycles_of, rhythms
from spreadcast.graphs.origins import on_tick
from spreadcast.graphs.temporal import TemporalGraph

_SCALES = np.array([0.1, 0.25, 0.5, 1, 2, 8])  # in windows
_LAST_WINDOW = 3  # its place in _SCALES
_TRENDS = [1, 2, 3], [3, 4, 4]  # places of shorter scales, and of the longer ones beside them
_STEEPEST_TRENDS = (0.3, 1.5)
_AGES = np.append(
    0, np.geomspace(1 / 64, 64, 49)
)  # the edges of the bins in which times are counted
_PAST_ORIGINS = 80
_ORIGINS_A_WINDOW = 2
_MEMORY = 4  # windows, after which an origin's errors count half
_SHARPNESS = 3  # the power of its error by which a guess loses weight
_STEADYING = 1  # as if so many more had come at the usual rate
_PRIOR_COUNT = 0.1  # keeps a rate above 0
_LATEST_WINDOWS = 4
_FADING = 0.35  # of a window's weight, against the next one's
_WORST_MISS = 3  # in logs


class Total(NamedTuple):
    expected: float
    past_expected: np.ndarray  # the same blend's, in earlier windows
    past_counts: np.ndarray


def forecast_total(graph: TemporalGraph, times: np.ndarray, as_of: float, window: float) -> Total:
    """The count of `times`, which are in order, in the window after `as_of`."""
    earlier = as_of - window * (1 + np.arange(_PAST_ORIGINS) / _ORIGINS_A_WINDOW)
    earlier = on_tick(graph, earlier[earlier > graph.time[0] + window / 2])
    earlier = earlier[earlier + window <= as_of]
    guesses = _guesses(graph, times, np.append(as_of, earlier), window)
    counts = np.searchsorted(times, earlier + window) - np.searchsorted(times, earlier)

    misses = np.minimum(np.log((counts[:, None] + 1) / (guesses[1:] + 1)), _WORST_MISS)
    relevance = 1 / (1 + (as_of - earlier) / window / _MEMORY)
    errors = relevance @ (np.expm1(misses) - misses) + 1e-9  # the gamma deviance
    weights = (errors.min() / errors) ** _SHARPNESS
    blended = np.exp(np.log(guesses) @ (weights / weights.sum()))
    return Total(float(blended[0]), blended[1:], counts)


def latest_windows(
    time: np.ndarray, as_of: float, window: float
) -> Iterator[tuple[float, float, float]]:
    """The start, end and weight of a few windows with events, the latest first."""
    end = as_of
    for age in range(_LATEST_WINDOWS):
        last_event = time[max(int(np.searchsorted(time, end)) - 1, 0)]
        end = min(end, last_event + window)  # passes over a silence
        if end - window <= time[0]:
            return
        yield end - window, end, _FADING**age
        end -= window


def _guesses(
    graph: TemporalGraph, times: np.ndarray, origins: np.ndarray, window: float
) -> np.ndarray:
    """A row for each origin, from the times before it."""
    counts = -np.diff(np.searchsorted(times, origins[:, None] - window * _AGES), axis=1)
    known = np.minimum(_AGES, (origins[:, None] - graph.time[0]) / window)
    weights = np.exp(-(_AGES[1:] + _AGES[:-1])[:, None] / 2 / _SCALES)
    exposure = np.maximum(np.diff(known, axis=1) @ weights, 1e-3)
    # In a sparse log, one event just now is no sign of a rush.
    usual = (counts.sum(axis=1, keepdims=True) + _PRIOR_COUNT) / known[:, -1:].clip(1e-3)
    rates = (counts @ weights + _STEADYING) / (exposure + _STEADYING / usual)
    seasonal = []
    coming_and_last = rhythms(graph, origins, window).T.reshape(2, 2, -1)
    for cycle, (coming, last) in zip(cycles_of(graph, window), coming_and_last, strict=True):
        length = max(cycle, window)
        in_cycle = np.searchsorted(times, origins) - np.searchsorted(times, origins - length)
        even_pace = (in_cycle + _PRIOR_COUNT) * window / np.minimum(length, origins - graph.time[0])
        seasonal += [even_pace * np.exp(coming), rates[:, _LAST_WINDOW] * np.exp(coming - last)]
    shorter, longer = rates[:, _TRENDS[0]], rates[:, _TRENDS[1]]
    trending = shorter * np.clip(shorter / longer, *_STEEPEST_TRENDS)
    return np.column_stack([rates, trending, *seasonal])
