"""From a table of counts or of events to the curves that are to be fitted."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from spreadcast.core.errors import InputError, notices
from spreadcast.dynamics.curves.declaration import CompartmentModel
from spreadcast.tables.series.reading import Series
from spreadcast.tables.series.shapes import deletable
from spreadcast.tables.series.totals import CUMULATIVE, PER_STEP, kinds_of_counts, per_step
from spreadcast.tables.values.steps import Step, resolution

_EVENT_STEPS = 60


class Curve(NamedTuple):
    labels: dict[str, str]  # its id, and its series where each is fitted alone
    time: np.ndarray
    values: pd.DataFrame
    step: Step
    origin: float


class Failed(NamedTuple):
    labels: dict[str, str]
    error: InputError


def curves_of(
    series: Series, counts: str | None, model: CompartmentModel | None, start: float | None
) -> Iterator[Curve | Failed]:
    """Each curve as running totals, or as a level for a model that observes one."""
    is_events = not series.values.shape[1]
    kinds: dict[str, str] = {}
    if model is not None and not model.cumulative:
        if is_events:
            raise InputError(
                f"{series.origin} lists events, and {model.name} is fitted to a level, such as "
                "the number now active. Give a column of those, or use --model sfi."
            )
        remedy = (
            f"{model.name} is fitted to a level. Give --counts cumulative to fit it to their "
            "rises, or --counts per-step to fit it to the values as they are."
        )
        series = per_step(series, counts, remedy)
    elif is_events:
        notices.warning(f"The {len(series.time):,} rows are read as events, and counted over time.")
    else:
        kinds = kinds_of_counts(series, counts)
    names = ["count"] if is_events else list(series.values)
    joint = model is not None and len(model.observed) > 1
    for key, rows in series.groups():
        for columns in [names] if joint else ([name] for name in names):
            labels = dict(zip(series.keys, key, strict=True)) | (
                {} if joint else {"series": columns[0]}
            )
            try:
                time, values = (
                    _binned(series.time[rows], series.calendar)
                    if is_events
                    else _counts(series, rows, columns, kinds)
                )
                if start is not None and start > time[0]:
                    raise InputError("--start is later than the first row.")
                yield Curve(
                    labels,
                    time,
                    values,
                    Step.of(time, series.calendar),
                    time[0] if start is None else start,
                )
            except InputError as error:
                yield Failed(labels, error)


def _counts(
    series: Series, rows: np.ndarray, columns: list[str], kinds: dict[str, str]
) -> tuple[np.ndarray, pd.DataFrame]:
    values = series.values[columns].iloc[rows]
    is_known = values.notna().any(axis=1).to_numpy()
    if not is_known.any():
        raise InputError(f"{columns[0]!r} has no values.")
    added = [name for name in columns if kinds.get(name) == PER_STEP]
    if added:
        # A step without its count still belongs to the sum.
        is_inside = (
            np.logical_or.accumulate(is_known) & np.logical_or.accumulate(is_known[::-1])[::-1]
        )
        is_repeat = np.isin(series.time[rows], series.time[rows[is_known]])
        is_known = is_known | (is_inside & ~is_repeat)
    values = values[is_known]
    values = values[~values.assign(_=series.time[values.index]).duplicated()]
    rows = values.index.to_numpy()
    time = series.time[rows]
    totals = values[[name for name in columns if kinds.get(name) == CUMULATIVE]].ffill().to_numpy()
    falls = -np.diff(totals, axis=0, prepend=0) > deletable(np.fmax.accumulate(totals))
    # A step's net count is negative where more was deleted than added.
    levels = values.assign(**{name: values[name].cumsum() for name in added})
    faults = [
        (
            np.diff(time, prepend=-np.inf) == 0,
            "this time comes twice. For several curves, give --id; to count the rows, "
            "--counts events.",
        ),
        (
            (values < -deletable(levels.clip(lower=0))).any(axis=1).to_numpy()
            | (levels < 0).any(axis=1).to_numpy(),
            "a count is negative.",
        ),
        (
            falls.any(axis=1),
            "the cumulative count falls here. Mend the row, or give --counts per-step.",
        ),
    ]
    for found, cause in faults:
        if found.any():
            raise series.error(cause, rows[found.argmax()])
    for name in added:
        bridged = values[name].interpolate(limit_area="inside")
        if (gaps := (values[name].isna() & bridged.notna()).to_numpy()).any():
            notices.warning(
                f"{series.place_of(rows[gaps.argmax()])}: {name!r} has no count here. Such steps "
                f"are bridged from their neighbours: {gaps.sum():,}."
            )
        levels[name] = bridged.cumsum()
    return time, levels


def _binned(events: np.ndarray, calendar: bool) -> tuple[np.ndarray, pd.DataFrame]:
    """The running count of sorted events, in steps no finer than their times are written."""
    span, finest = events[-1] - events[0], resolution(events, calendar)
    steps = min(_EVENT_STEPS, round(span / finest)) if finest else _EVENT_STEPS
    time = np.unique(np.linspace(events[0], events[-1], steps + 1))
    # A clock change moves a day's events by an hour.
    slack = finest / 10 if steps < _EVENT_STEPS else 0
    counts = np.searchsorted(events, time + slack, "right")
    return time, pd.DataFrame({"count": counts.astype(float)})
