"""CurveFitter: from a table of counts to rates, a fitted curve and a forecast."""

from functools import partial
from typing import Any, Self

import pandas as pd

from spreadcast.core import limits
from spreadcast.core.errors import InputError, notices
from spreadcast.core.estimator import SavedEstimator
from spreadcast.core.parallel import distribute
from spreadcast.dynamics.curves.catalogue import SFI, compartment_model
from spreadcast.dynamics.curves.counts import curves_of
from spreadcast.dynamics.curves.declaration import CompartmentModel
from spreadcast.dynamics.curves.results import fit_curve
from spreadcast.dynamics.curves.settings import CurveSettings
from spreadcast.tables.series.columns import ID_NAMES
from spreadcast.tables.series.reading import joined, read_series
from spreadcast.tables.series.strays import without_strays
from spreadcast.tables.settings import ReadSettings
from spreadcast.tables.values.times import parse_time

_PROCESSES_FROM = 100  # curves; fewer are done before a process has started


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
        how, columns = ReadSettings(**reading), self.column.split(",") if self.column else ()
        if columns and self.counts == "events":
            raise InputError("--counts events counts the rows, so it takes no --column.")
        parts = read_series(data, how, {"id": self.id or ID_NAMES}, columns, self.counts)
        series = without_strays(joined(parts), how)
        model = self._model(series.values.shape[1])
        start = (
            None
            if self.start is None
            else parse_time(self.start, series.calendar, how.timezone, "--start")
        )
        tasks = list(curves_of(series, self.counts, model, start))
        limits.enforce(
            self.horizon * len(tasks), limits.CELLS, "The forecast's size", "Shorten --horizon."
        )
        work = partial(fit_curve, CurveSettings.of(self), model, _fixed(self.fix))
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
