"""CurveFitter: from a table of counts to rates, a fitted curve and a forecast."""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from spreadcast.dynamics.curves.catalogue import POWER, SFI, compartment_model
from spreadcast.dynamics.curves.declaration import CompartmentModel
from spreadcast.dynamics.curves.forecast import (
    blend,
    curve_with_interval,
    describe_parameters,
    landmarks,
)
from spreadcast.dynamics.curves.problem import Problem, RecentGrowth
from spreadcast.dynamics.curves.settings import CurveSettings
from spreadcast.dynamics.curves.solver import Fit, solve
from spreadcast.tables import limits
from spreadcast.tables.archive import SavedEstimator
from spreadcast.tables.errors import InputError, notices
from spreadcast.tables.parallel import distribute
from spreadcast.tables.series import ID_NAMES, Series, joined, read_series
from spreadcast.tables.settings import ReadSettings
from spreadcast.tables.steps import Step, as_column
from spreadcast.tables.times import parse_time

_EVENT_STEPS = 60
_PROCESSES_FROM = 100  # curves; fewer are done before a process has started


class _Curve(NamedTuple):
    labels: dict[str, str]  # its id, and its series where each is fitted alone
    time: np.ndarray
    values: pd.DataFrame
    step: Step
    origin: float


class CurveFitter(SavedEstimator, CurveSettings):
    """Fits a compartment model to counts over time. `model` may be a CompartmentModel.

    After `fit`: `curve_` has the fit and the forecast; `parameters_` the rates with intervals;
    `summary_` a row for each curve; `states_` the hidden states; `backtest_` the errors of
    shorter fits beside the last value's; `failures_` the curves that could not be fitted.
    """

    curve_: pd.DataFrame
    parameters_: pd.DataFrame
    summary_: pd.DataFrame
    states_: pd.DataFrame
    backtest_: pd.DataFrame
    failures_: pd.DataFrame

    def fit(self, data: Any, *, jobs: int | None = None, **reading: Any) -> Self:
        """`data` is a path, a DataFrame, or a list of them that continue each other."""
        limits.enforce(self.horizon, limits.HORIZON, "--horizon", "Forecast fewer steps.")
        how, columns = ReadSettings(**reading), self.column.split(",") if self.column else ()
        series = joined(read_series(data, how, {"id": self.id or ID_NAMES}, columns))
        model = self._model(series.values.shape[1])
        start = (
            None
            if self.start is None
            else parse_time(self.start, series.calendar, how.timezone, "--start")
        )
        tasks = list(self._curves(series, model, start))
        work = partial(_fit_one, CurveSettings.of(self), model, _fixed(self.fix))
        results = list(distribute(work, tasks, jobs, processes=len(tasks) >= _PROCESSES_FROM))
        failures = [
            {**task.labels, "cause": str(r)}
            for task, r in zip(tasks, results, strict=True)
            if isinstance(r, InputError)
        ]
        if len(failures) == len(results):
            raise InputError(failures[0]["cause"])
        if failures:
            notices.warning(
                f"{len(failures)} of {len(results)} curves were not fitted. The first: "
                f"{failures[0]}"
            )
        fitted = [result for result in results if isinstance(result, dict)]
        for name in fitted[0]:
            vars(self)[f"{name}_"] = pd.concat(
                [result[name] for result in fitted], ignore_index=True
            )
        self.failures_ = pd.DataFrame(failures)
        return self

    def _model(self, series: int) -> CompartmentModel | None:
        if self.model is None:
            if self.fix or self.start is not None:
                raise InputError("--fix and --start need a --model.")
            return SFI if self.method == "pinn" else None
        model = (
            self.model
            if isinstance(self.model, CompartmentModel)
            else compartment_model(str(self.model), series)
        )
        if len(model.observed) not in (1, series):
            raise InputError(
                f"{model.name} needs the columns {', '.join(model.observed)} in this order, and "
                f"there are {series}. Choose them with --column."
            )
        return model

    def _curves(
        self, series: Series, model: CompartmentModel | None, start: float | None
    ) -> Iterator["_Curve | _Failed"]:
        is_events = self.counts == "events" or not series.values.shape[1]
        if is_events:
            notices.warning(
                f"The {len(series.time):,} rows are read as events, and counted over time."
            )
        names = ["count"] if is_events else list(series.values)
        joint = model is not None and len(model.observed) > 1
        totals = None if model and not model.cumulative else self.counts or _kind_of_counts(series)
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
                    yield _Curve(
                        labels,
                        time,
                        values,
                        Step.of(time, series.calendar),
                        time[0] if start is None else start,
                    )
                except InputError as error:
                    yield _Failed(labels, error)


class _Failed(NamedTuple):
    labels: dict[str, str]
    error: InputError


def _fixed(given: str | dict[str, float] | None) -> dict[str, float]:
    try:
        pairs = (
            (item.split("=") for item in given.split(","))
            if isinstance(given, str)
            else (given or {}).items()
        )
        return {name.strip(): float(value) for name, value in pairs}
    except ValueError:
        raise InputError(f"--fix {given!r} must read NAME=NUMBER,NAME=NUMBER.") from None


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


def _fit_one(
    settings: CurveSettings,
    model: CompartmentModel | None,
    fixed: dict[str, float],
    curve: _Curve | _Failed,
) -> dict[str, pd.DataFrame] | InputError:
    if isinstance(curve, _Failed):
        return curve.error
    try:
        with np.errstate(all="ignore"):
            return _tables(settings, model, fixed, curve)
    except InputError as error:
        return error


def _tables(
    settings: CurveSettings, model: CompartmentModel | None, fixed: dict[str, float], curve: _Curve
) -> dict[str, pd.DataFrame]:
    step, observed = curve.step, curve.values.to_numpy()
    unit = step.length if step.calendar else 1.0
    times = (curve.time - curve.origin) / unit
    if len(times) > 2 and not (np.nanmax(observed, axis=0) > np.nanmin(observed, axis=0)).any():
        raise InputError("The counts never change, so there is nothing to fit.")

    def fit(problem: Problem) -> Fit:
        if settings.method == "solver":
            return solve(problem, settings.seed)
        from spreadcast.dynamics.curves.pinn import fit_pinn

        return fit_pinn(problem, settings)

    problems = (
        [Problem(model, times, observed, fixed)]
        if model
        else [Problem(SFI, times, observed), RecentGrowth(POWER, times, observed)]
    )
    result = blend(problems, fit, settings.seed, tested=bool(settings.horizon) or not model)
    future = step.after(curve.time[-1], np.arange(1, settings.horizon + 1))
    bands = curve_with_interval(result, (future - curve.origin) / unit)
    every = as_column(np.append(curve.time, future), step.calendar)
    table = {
        "time": np.repeat(every, observed.shape[1]),
        "series": np.tile(curve.values.columns, len(every)),
    }
    table |= dict(zip(("estimate", "lower", "upper"), bands.reshape(3, -1), strict=True))
    table["observed"] = np.append(observed, np.full(len(future) * observed.shape[1], np.nan))

    closest, (peak, final) = result.closest, landmarks(result)
    parameters = describe_parameters(closest, settings.population)
    values = closest.problem.values(np.exp(closest.minimum.point))
    states = closest.problem.model.trajectories(
        values, (np.append(curve.time, future) - curve.origin) / unit, (1, 1)
    )
    summary = {
        "model": closest.problem.model.name,
        "forecast_by": result.leader.problem.model.name,
        "mse": np.nanmean(np.square(bands[0, : len(times)] - observed)),
        **({} if closest.network_mse is None else {"network_mse": closest.network_mse}),
        "r0": next(
            (row["value"] for row in parameters if row["name"] == "r0" and row["determined"]),
            np.nan,
        ),
        "peak_time": as_column(np.array([curve.origin + peak * unit]), step.calendar)[0],
        "final_size": final,
        "time_unit": str(step) if step.calendar else "as given",
    }
    tables = {
        "curve": pd.DataFrame(table),
        "parameters": pd.DataFrame(parameters),
        "summary": pd.DataFrame([summary]),
        "states": pd.DataFrame(
            {"time": every} | {name: state[:, 0, 0] for name, state in states.items()}
        ),
        "backtest": pd.DataFrame(result.backtest, columns=["model", "seen", "error"]),
    }
    for frame in tables.values():
        for position, (name, value) in enumerate(curve.labels.items()):
            if name not in frame:
                frame.insert(position, name, value)
    return tables
