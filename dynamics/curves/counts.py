"""From a table of counts or of events to the curves that are to be fitted."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from spreadcast.dynamics.curves.declaration import CompartmentModel
from spreadcast.tables.errors import InputError, notices
from spreadcast.tables.series import Series
from spreadcast.tables.steps import Step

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
    is_events = counts == "events" or not series.values.shape[1]
    if is_events:
        notices.warning(f"The {len(series.time):,} rows are read as events, and counted over time.")
    names = ["count"] if is_events else list(series.values)
    joint = model is not None and len(model.observed) > 1
    totals = None if model and not model.cumulative else counts or _kind_of_counts(series)
    for key, rows in series.groups():
        for columns in [names] if joint else ([name] for name in names):
            labels = dict(zip(series.keys, key, strict=True)) | (
                {} if joint else {"series": columns[0]}
            )
            try:
                time, values = (
                    _binned(series.time[rows])
                    if is_events
                    else _counts(series, rows, columns, totals)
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


def _kind_of_counts(series: Series) -> str:
    """Running totals that fall now and then are a fault; counts that often fall are per step."""
    changes = np.concatenate(
        [np.diff(series.values.to_numpy()[rows], axis=0).ravel() for _, rows in series.groups()]
    )
    rises, falls = np.count_nonzero(changes > 0), np.count_nonzero(changes < 0)
    if falls <= max(1, 0.2 * rises):
        return "cumulative"
    notices.warning("The counts rise and fall, so they are read as per step, and added up.")
    return "per-step"


def _counts(
    series: Series, rows: np.ndarray, columns: list[str], totals: str | None
) -> tuple[np.ndarray, pd.DataFrame]:
    values = series.values[columns].iloc[rows].dropna(how="all")
    values = values[~values.assign(_=series.time[values.index]).duplicated()]
    rows, numbers = values.index.to_numpy(), values.to_numpy()
    if not len(rows):
        raise InputError(f"{columns[0]!r} has no values.")
    time = series.time[rows]
    faults = [
        (
            np.diff(time, prepend=-np.inf) == 0,
            "this time comes twice. For several curves, give --id.",
        ),
        ((numbers < 0).any(axis=1), "a count is negative."),
        (
            (numbers < np.fmax.accumulate(numbers) * (1 - 1e-9)).any(axis=1)
            & (totals == "cumulative"),
            "the cumulative count falls here. Mend the row, or give --counts per-step.",
        ),
    ]
    for found, cause in faults:
        if found.any():
            raise series.error(cause, rows[found.argmax()])
    return time, values.fillna(0).cumsum() if totals == "per-step" else values


def _binned(events: np.ndarray) -> tuple[np.ndarray, pd.DataFrame]:
    time = np.unique(np.linspace(events[0], events[-1], _EVENT_STEPS + 1))
    return time, pd.DataFrame({"count": np.searchsorted(events, time, "right").astype(float)})
