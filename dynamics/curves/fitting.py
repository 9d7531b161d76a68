"""From a table of counts to rates, fitted curves and forecasts."""

from dataclasses import dataclass, replace
from functools import partial
from statistics import median_low
from typing import Any

import pandas as pd

from spreadcast.core import limits
from spreadcast.core.errors import InputError, notices
from spreadcast.core.parallel import distribute
from spreadcast.dynamics.curves.catalogue import SFI, compartment_model
from spreadcast.dynamics.curves.counts import Curve, curves_of
from spreadcast.dynamics.curves.declaration import CompartmentModel
from spreadcast.dynamics.curves.lessons import Lesson, learn_lessons
from spreadcast.dynamics.curves.results import fit_curve
from spreadcast.dynamics.curves.settings import CurveSettings
from spreadcast.tables.series.columns import ID_NAMES
from spreadcast.tables.series.reading import joined, read_series
from spreadcast.tables.series.strays import without_strays
from spreadcast.tables.settings import ReadSettings
from spreadcast.tables.values.times import parse_time

_PROCESSES_FROM = 100  # curves; fewer are done before a process has started


@dataclass(frozen=True)
class CurveFit:
    """What a CurveFitter learns, and describes as its attributes. The fields are saved."""

    curve: pd.DataFrame
    parameters: pd.DataFrame
    summary: pd.DataFrame
    states: pd.DataFrame
    backtest: pd.DataFrame
    failures: pd.DataFrame


def fit_curves(data: Any, settings: CurveSettings, how: ReadSettings) -> CurveFit:
    """Fit every curve of a table. One that fails is listed, and the others go on."""
    columns = settings.column.split(",") if settings.column else ()
    if columns and settings.counts == "events":
        raise InputError("--counts events counts the rows, so it takes no --column.")
    parts = read_series(data, how, {"id": settings.id or ID_NAMES}, columns, settings.counts)
    series = without_strays(joined(parts), how)
    model = _model(settings, series.values.shape[1])
    if settings.ages and series.calendar:
        raise InputError("--ages is for times that are plain numbers, and these are dates.")
    if settings.ages and (model or settings.horizon == 0):
        raise InputError("--ages needs a --horizon, and the default --model and --method.")
    start = settings.start
    if start is not None:
        start = parse_time(start, series.calendar, how.timezone, "--start")
    labels, curves = zip(*curves_of(series, settings.counts, model, start), strict=True)
    horizon = settings.horizon
    if horizon is None:
        horizon = 0 if model else _usual_horizon(curves)
        settings = replace(settings, horizon=horizon)
    cells = horizon * len(curves)
    limits.enforce(cells, limits.CELLS, "The forecast's size", "Shorten --horizon.")

    lessons = [Lesson()] * len(curves)
    if horizon and not model:
        lessons = learn_lessons(labels, curves, settings)
    work = partial(fit_curve, settings, model, _fixed_values(settings.fix))
    outcomes = distribute(
        work, zip(curves, lessons, strict=True), processes=len(curves) >= _PROCESSES_FROM
    )
    fitted, failures = [], []
    for own, outcome in zip(labels, outcomes, strict=True):
        if isinstance(outcome, InputError):
            failures.append(own | {"cause": str(outcome)})
        else:
            fitted.append({name: _labelled(table, own) for name, table in outcome.items()})
    if not fitted:
        raise InputError(failures[0]["cause"])
    if failures:
        notices.warning(
            f"{len(failures)} of {len(curves)} curves were not fitted. The first: {failures[0]}"
        )
    tables = {
        name: pd.concat([each[name] for each in fitted], ignore_index=True) for name in fitted[0]
    }
    return CurveFit(**tables, failures=pd.DataFrame(failures))


def _usual_horizon(curves: tuple[Curve | InputError, ...]) -> int:
    """As far as a backtest looks: the shortest refit forecasts half of its curve."""
    lengths = [len(curve.time) for curve in curves if isinstance(curve, Curve)]
    most = min(limits.HORIZON, limits.CELLS // len(curves))
    return min(median_low(lengths or [0]) // 2, most)


def _labelled(table: pd.DataFrame, labels: dict[str, str]) -> pd.DataFrame:
    for position, (name, value) in enumerate(labels.items()):
        if name not in table:
            table.insert(position, name, value)
    return table


def _model(settings: CurveSettings, series: int) -> CompartmentModel | None:
    """The model for so many series, or None for the default blend."""
    model = settings.model
    if model is None:
        if settings.fix or settings.start is not None:
            raise InputError("--fix and --start need a --model.")
        return SFI if settings.method == "pinn" else None
    if not isinstance(model, CompartmentModel):
        model = compartment_model(str(model), series)
    if len(model.observed) not in (1, series):
        raise InputError(
            f"{model.name} needs the columns {', '.join(model.observed)} in this order, and "
            f"there are {series}. Choose them with --column."
        )
    return model


def _fixed_values(fix: Any) -> dict[str, float]:
    pairs = [item.split("=") for item in fix.split(",")] if isinstance(fix, str) else fix
    try:
        return {name.strip(): float(value) for name, value in dict(pairs or {}).items()}
    except ValueError:
        raise InputError(f"--fix {fix!r} must read NAME=NUMBER,NAME=NUMBER.") from None
