"""From a table of counts or of events to the curves that are to be fitted."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from spreadcast.core.errors import InputError, notices
from spreadcast.dynamics.curves.declaration import CompartmentModel
from spreadcast.dynamics.series import EVENT_STEPS, without_repeats
from spreadcast.tables.series.reading import Series
from spreadcast.tables.series.shapes import deletable
from spreadcast.tables.series.totals import CUMULATIVE, PER_STEP, kinds_of_counts, per_step
from spreadcast.tables.values.steps import Step, resolution


class Curve(NamedTuple):
    time: np.ndarray
    values: pd.DataFrame
    step: Step
    start: float  # when the spread began
    events: np.ndarray | None = None  # their times, where the values are counted from events
    bridged: Sequence[float] = ()  # the times whose counts were filled in

    @property
    def unit(self) -> float:
        """Rates are per step where there are dates, and else per unit of the user's numbers."""
        return self.step.length if self.step.calendar else 1.0

    def model_time(self, time: np.ndarray) -> np.ndarray:
        return (time - self.start) / self.unit


def curves_of(
    series: Series, counts: str | None, model: CompartmentModel | None, start: float | None
) -> Iterator[tuple[dict[str, str], Curve | InputError]]:
    """Each curve's labels, and the curve or its fault.

    A curve is running totals, or a level for a model that observes one. Its labels are its id, and
    its series where each is fitted alone.
    """
    is_events = not series.values.shape[1]
    kinds = {}
    if model and not model.cumulative:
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
    names = list(series.values) or ["count"]
    is_joint = model and len(model.observed) > 1
    for key, rows in series.groups():
        for columns in [names] if is_joint else ([name] for name in names):
            labels = dict(zip(series.keys, key, strict=True))
            if not is_joint:
                labels["series"] = columns[0]
            try:
                events = series.time[rows] if is_events else None
                if events is not None:
                    time, values = _binned(events, series.calendar)
                else:
                    time, values = _counts(series, rows, columns, kinds)
                began = time[0] if start is None else start
                if began > time[0]:
                    raise InputError("--start is later than the first row.")
                step = Step.of(time, series.calendar)
                bridged = [] if is_events else _bridged_times(series, values, time)
                yield labels, Curve(time, values, step, began, events, bridged)
            except InputError as error:
                yield labels, error


def _counts(
    series: Series, rows: np.ndarray, columns: list[str], kinds: dict[str, str]
) -> tuple[np.ndarray, pd.DataFrame]:
    is_known = series.values[columns].iloc[rows].notna().any(axis=1).to_numpy()
    if not is_known.any():
        raise InputError(f"{columns[0]!r} has no values.")
    added = [name for name in columns if kinds.get(name) == PER_STEP]
    if added:
        # A step without its count still belongs to the sum.
        time = series.time[rows]
        known = time[is_known]
        is_known = is_known | ((known[0] < time) & (time < known[-1]) & ~np.isin(time, known))
    rows = without_repeats(series, rows[is_known], columns)
    values = series.values[columns].iloc[rows]
    # A step's net count is negative where more was deleted than added.
    levels = values.assign(**dict(values[added].cumsum()))
    negative = ((values < -deletable(levels.clip(lower=0))) | (levels < 0)).any(axis=1)
    if negative.any():
        raise series.error("a count is negative.", negative.idxmax())
    totals = values[[name for name in columns if kinds.get(name) == CUMULATIVE]].ffill().to_numpy()
    falls = -np.diff(totals, axis=0, prepend=0) > deletable(np.fmax.accumulate(totals))
    if falls.any():
        cause = "the cumulative count falls here. Mend the row, or give --counts per-step."
        raise series.error(cause, rows[falls.any(axis=1).argmax()])
    for name in added:
        bridged = values[name].interpolate(limit_area="inside")
        if (gaps := values[name].isna() & bridged.notna()).any():
            notices.warning(
                f"{series.place_of(gaps.idxmax())}: {name!r} has no count here. Such steps are "
                f"bridged from their neighbours: {gaps.sum():,}."
            )
        levels[name] = bridged.cumsum()
    return series.time[rows], levels


def _bridged_times(series: Series, values: pd.DataFrame, time: np.ndarray) -> list[float]:
    """The times at which the table has no count for a curve's row."""
    is_empty = np.isnan(series.values[values.columns[0]].to_numpy()[values.index])
    return time[is_empty].tolist()


def _binned(events: np.ndarray, calendar: bool) -> tuple[np.ndarray, pd.DataFrame]:
    """The running count of sorted events, in steps no finer than their times are written."""
    finest = resolution(events, calendar)
    steps = min(EVENT_STEPS, round(np.ptp(events) / finest)) if finest else EVENT_STEPS
    time = np.unique(np.linspace(events[0], events[-1], steps + 1))
    # A clock change moves a day's events by an hour.
    slack = finest / 10 if steps < EVENT_STEPS else 0
    counts = np.searchsorted(events, time + slack, "right")
    return time, pd.DataFrame({"count": counts}, dtype=float)
