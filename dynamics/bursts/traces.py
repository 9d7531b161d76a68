"""From a table of counts or of events to each series' counts per step."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from spreadcast.core import limits
from spreadcast.core.durations import DAY, HOUR, MINUTE, WEEK
from spreadcast.core.errors import notices
from spreadcast.dynamics.series import EVENT_STEPS, without_repeats
from spreadcast.tables.series.columns import ID_NAMES
from spreadcast.tables.series.reading import Series, joined, read_series
from spreadcast.tables.series.strays import without_strays
from spreadcast.tables.series.totals import per_step
from spreadcast.tables.settings import ReadSettings
from spreadcast.tables.values.steps import Step, resolution

_ROUND_STEPS = MINUTE, 5 * MINUTE, 15 * MINUTE, HOUR, 6 * HOUR, DAY, WEEK
_SAMPLED_TRACES = 200  # whose gaps tell the step


class Trace(NamedTuple):
    """One series, in order of time and without its gaps."""

    key: tuple[str, ...]
    name: str
    time: np.ndarray
    values: np.ndarray


def read_traces(
    data: Any, id_column: str | None, how: ReadSettings, counts: str | None = None
) -> tuple[list[Trace], Step]:
    """Each series as counts per step, and the step. `counts` is the user's --counts."""
    roles = {"id": id_column or ID_NAMES, "entity": {"entity"}}
    series = without_strays(joined(read_series(data, how, roles, counts=counts)), how)
    if not series.values.shape[1]:
        groups = [(key, series.time[rows]) for key, rows in series.groups()]
        lengths = [np.ptp(times) for _, times in groups]
        step = counting_step(series.time, np.median(lengths), series.calendar)
        notices.warning(f"The {len(series.time):,} rows are read as events, and counted by {step}.")
        steps = sum(lengths) / step.length
        limits.enforce(steps, limits.CELLS, "The number of steps", "Count the events first.")
        return [counted(key, times, step, times[-1]) for key, times in groups], step
    traces = list(_traces(per_step(series, counts)))
    gaps = np.concatenate([[0], *(np.diff(trace.time) for trace in traces[:_SAMPLED_TRACES])])
    return traces, Step.of(gaps.cumsum(), series.calendar)


def counting_step(times: np.ndarray, length: float, calendar: bool) -> Step:
    """A round step that cuts a `length` of time into at most sixty.

    It is no finer than the times are written: bare dates, counted by the hour, would burst daily.
    """
    finest = resolution(np.sort(times), calendar)
    least = max(length / EVENT_STEPS, finest) or 1.0
    if calendar:
        least = next((step for step in _ROUND_STEPS if step >= least), least)
    return Step(float(np.ceil(least / finest) * finest if finest else least), calendar)


def counted(key: tuple[str, ...], times: np.ndarray, step: Step, end: float) -> Trace:
    """Count sorted events in whole steps, of which the last ends at `end` with the newest event.

    The steps are laid back from the end, so that only the first can be partly empty.
    """
    # A bare date stands for its whole day.
    finest = min(resolution(times, step.calendar), step.length)
    end = max(end, times[-1] + finest)
    # The middle of that day stays in it when the clocks change.
    back = np.ceil((end - times - finest / 2) / step.length).clip(1).astype(np.int64)
    counts = np.bincount(back - 1)[::-1].astype(float)
    starts = end - step.length * np.arange(len(counts), 0, -1)
    return Trace(key, "/".join(key) or "count", starts, counts)


def _traces(series: Series) -> Iterator[Trace]:
    names = list(series.values)
    values = series.values.to_numpy()
    for key, rows in series.groups():
        rows = without_repeats(series, rows, names)
        time = series.time[rows]
        for name, column in zip(names, values[rows].T, strict=True):
            known = ~np.isnan(column)
            label = key if key and len(names) == 1 else (*key, name)
            yield Trace(key, "/".join(label), time[known], column[known])
