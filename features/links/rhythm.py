"""The hour and the weekday, as what they have meant for this log.

    rhythm = log((events in this stretch of earlier cycles + 1/2) / (their fair share + 1/2))

The fair share is what an even pace through those cycles would have given. So a Saturday of a log
that is silent at weekends is far below 0, in whatever zone, and a steady log stays near 0.
"""

import numpy as np

from spreadcast.core.durations import DAY, MINUTE, WEEK
from spreadcast.features.links.block import FeatureBlock, PairQuery
from spreadcast.graphs.temporal import TemporalGraph

_CYCLES = 8  # earlier days, or weeks, that are looked at
_CYCLES_OF_STEPS = (7, 168)  # a week of numbered days, and one of numbered hours
_PRIOR_EVENTS = 0.5
_LOWEST_RHYTHM = -4.0  # a silent stretch is the same news in a busy log as in a small one


class Rhythm(FeatureBlock):
    """The rhythm of the coming window and of the last one, by day and by week."""

    name = "rhythm"
    inputs = ("history",)
    pair_columns = (
        "coming_daily_rhythm",
        "last_daily_rhythm",
        "coming_weekly_rhythm",
        "last_weekly_rhythm",
    )

    def of_pairs(self, query: PairQuery) -> np.ndarray:
        as_of, rows = np.unique(query.as_of, return_inverse=True)
        return rhythms(self.indexes.graph, as_of, self.indexes.schedule.window)[rows]


def cycles_of(graph: TemporalGraph, window: float) -> tuple[float, float]:
    """The lengths of the short cycle and of the long one, on the log's clock."""
    in_seconds = graph.calendar or window >= MINUTE
    return (DAY, WEEK) if in_seconds else _CYCLES_OF_STEPS


def rhythms(graph: TemporalGraph, as_of: np.ndarray, window: float) -> np.ndarray:
    """A row for each time, with the columns of `Rhythm`."""
    columns = [
        rhythm(graph.time, start, window, cycle)
        for cycle in cycles_of(graph, window)
        for start in (as_of, as_of - window)
    ]
    return np.column_stack(columns).astype(np.float32)


def rhythm(time: np.ndarray, starts: np.ndarray, window: float, cycle: float) -> np.ndarray:
    """The rhythm of the window after each start, from the events before that start.

    >>> weekdays = np.array([day for day in range(28) if day % 7 < 5], float)
    >>> rhythm(weekdays, np.array([25.0, 26.0]), window=1, cycle=7).round(2).tolist()
    [0.28, -1.67]
    """
    if window >= cycle:
        return np.zeros(len(starts))
    earlier = starts[:, None] - cycle * np.arange(1, _CYCLES + 1)
    is_whole = earlier >= time[0]
    before = np.searchsorted(time, earlier)
    in_window = np.searchsorted(time, earlier + window) - before
    in_cycle = np.searchsorted(time, earlier + cycle) - before
    events = (in_window * is_whole).sum(axis=1)
    fair_share = (in_cycle * is_whole).sum(axis=1) * window / cycle
    ratio = (events + _PRIOR_EVENTS) / (fair_share + _PRIOR_EVENTS)
    return np.maximum(np.log(ratio), _LOWEST_RHYTHM)
