"""Every outbreak of one or many series, with its coefficients."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from spreadcast.core import limits
from spreadcast.core.durations import DAY, HOUR, MINUTE, WEEK
from spreadcast.core.errors import notices
from spreadcast.dynamics.bursts.decay import FEWEST_POINTS, fit_decay, paper_iteration
from spreadcast.dynamics.bursts.detection import find_outbreaks
from spreadcast.dynamics.bursts.settings import BurstSettings
from spreadcast.tables.series.columns import ID_NAMES
from spreadcast.tables.series.reading import Series, joined, read_series
from spreadcast.tables.series.strays import without_strays
from spreadcast.tables.series.totals import per_step
from spreadcast.tables.settings import ReadSettings
from spreadcast.tables.values.steps import Step, as_column, resolution

_EVENT_STEPS = 60
_ROUND_STEPS = MINUTE, 5 * MINUTE, 15 * MINUTE, HOUR, 6 * HOUR, DAY, WEEK
_COLUMNS = [
    "series",
    "onset",
    "peak",
    "attenuation",
    "baseline",
    "peak_time",
    "r2",
    "points",
    "note",
]


class Trace(NamedTuple):
    """One series, in order of time and without its gaps."""

    key: tuple[str, ...]
    name: str
    time: np.ndarray
    values: np.ndarray


class Burst(NamedTuple):
    onset: int
    top: int
    end: int
    attenuation: float
    peak: float
    baseline: float


def find_bursts(data: Any, **options: Any) -> pd.DataFrame:
    """A row for each outbreak: y = exp(attenuation · t + peak) + baseline, t in steps from the top.

    The options are `id`, `counts`, `method`, and those that say how to read the file.
    """
    settings = BurstSettings.take(options)
    traces, step = read_traces(data, settings.id, ReadSettings(**options), settings.counts)
    return burst_table(traces, step, settings.method)


def read_traces(
    data: Any, id_column: str | None, how: ReadSettings, counts: str | None = None
) -> tuple[list[Trace], Step]:
    """Each series as counts per step, and the step. `counts` is the user's --counts."""
    roles = {"id": id_column or ID_NAMES, "entity": {"entity"}}
    series = without_strays(joined(read_series(data, how, roles, counts=counts)), how)
    if not series.values.shape[1]:
        groups = [(key, series.time[rows]) for key, rows in series.groups()]
        length = np.median([np.ptp(times) for _, times in groups])
        step = counting_step(series.time, length, series.calendar)
        notices.warning(f"The {len(series.time):,} rows are read as events, and counted by {step}.")
        steps = sum(np.ptp(times) for _, times in groups) / step.length
        limits.enforce(steps, limits.CELLS, "The number of steps", "Count the events first.")
        return [counted(key, times, step, times[-1]) for key, times in groups], step
    traces = list(_traces(per_step(series, counts)))
    gaps = np.concatenate([np.zeros(1), *(np.diff(trace.time) for trace in traces[:200])])
    return traces, Step.of(gaps.cumsum(), series.calendar)


def counting_step(times: np.ndarray, length: float, calendar: bool) -> Step:
    """A round step that cuts a `length` of time into at most sixty.

    It is no finer than the times are written: bare dates, counted by the hour, would burst daily.
    """
    finest = resolution(np.sort(times), calendar)
    least = max(length / _EVENT_STEPS, finest) or 1.0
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
    names, values = list(series.values), series.values.to_numpy()
    for key, rows in series.groups():
        time = series.time[rows]
        if (again := time[1:] == time[:-1]).any():
            if not np.array_equal(
                values[rows[1:][again]], values[rows[:-1][again]], equal_nan=True
            ):
                raise series.error(
                    "this time comes twice. For several series, give --id; to count the rows, "
                    "--counts events.",
                    rows[again.argmax() + 1],
                )
            rows, time = rows[np.append(True, ~again)], time[np.append(True, ~again)]
        for name, column in zip(names, values[rows].T, strict=True):
            known = ~np.isnan(column)
            label = "/".join(key + (name,) * (len(names) > 1 or not key))
            yield Trace(key, label, time[known], column[known])


def measure(trace: Trace, step: Step, method: str = "least-squares") -> list[Burst]:
    if len(trace.time) < FEWEST_POINTS:
        return []
    t, fit = trace.time / step.length, fit_decay if method == "least-squares" else paper_iteration
    bursts = []
    for onset, top, end in find_outbreaks(t, trace.values).tolist():
        enough = end - top >= FEWEST_POINTS
        coefficients = fit(t[top:end] - t[top], trace.values[top:end]) if enough else (np.nan,) * 3
        bursts.append(Burst(onset, top, end, *coefficients))
    return bursts


def decay_curve(trace: Trace, step: Step, burst: Burst) -> np.ndarray:
    ages = (trace.time[burst.top : burst.end] - trace.time[burst.top]) / step.length
    return np.exp(burst.attenuation * ages + burst.peak) + burst.baseline


def burst_table(traces: list[Trace], step: Step, method: str) -> pd.DataFrame:
    rows = []
    for trace in traces:
        for burst in measure(trace, step, method):
            seen = trace.values[burst.top : burst.end]
            errors, spread = decay_curve(trace, step, burst) - seen, seen - seen.mean()
            r2 = 1 - (errors @ errors) / max(spread @ spread, 1e-300)
            note = (
                ""
                if np.isfinite(r2)
                else "too few points after the top"
                if len(seen) < FEWEST_POINTS
                else "the fit diverged"
            )
            rows.append(
                (
                    trace.name,
                    trace.time[burst.onset],
                    burst.peak,
                    burst.attenuation,
                    burst.baseline,
                    trace.time[burst.top],
                    r2,
                    len(seen),
                    note,
                )
            )
    table = pd.DataFrame(rows, columns=_COLUMNS).astype(dict.fromkeys(_COLUMNS[1:7], float))
    table.insert(5, "half_life", np.log(2) / -table.attenuation)
    table.insert(6, "total", np.exp(table.peak) / -np.expm1(table.attenuation))
    return table.assign(
        **{
            name: as_column(table[name].to_numpy(), step.calendar)
            for name in ("onset", "peak_time")
        }
    )
