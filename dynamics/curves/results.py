"""One curve's fit, as the tables that a CurveFit joins."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from spreadcast.core.errors import InputError
from spreadcast.dynamics.curves.counts import Curve
from spreadcast.dynamics.curves.declaration import CompartmentModel
from spreadcast.dynamics.curves.expressions import evaluate
from spreadcast.dynamics.curves.forecast import (
    Blend,
    blend,
    curve_with_interval,
    default_candidates,
    landmarks,
)
from spreadcast.dynamics.curves.lessons import Lesson
from spreadcast.dynamics.curves.pooling import PooledGrowth
from spreadcast.dynamics.curves.problem import Problem
from spreadcast.dynamics.curves.settings import CurveSettings
from spreadcast.dynamics.curves.solver import Fit, solve
from spreadcast.models.intervals import NORMAL_QUANTILE
from spreadcast.tables.values.steps import as_column

_DETERMINED_WITHIN = 3  # a factor, each way
_SHARP = 0.1  # a spread in logs, at which a rate is determined without a second look


def fit_curve(
    settings: CurveSettings,
    model: CompartmentModel | None,
    fixed: dict[str, float],
    task: tuple[Curve | InputError, Lesson],
) -> dict[str, pd.DataFrame] | InputError:
    """The curve's tables, or why it has none."""
    curve, lesson = task
    if isinstance(curve, InputError):
        return curve
    times = curve.model_time(curve.time)
    observed = curve.values.to_numpy()
    if len(times) > 2 and not (curve.values.max() > curve.values.min()).any():
        return InputError("The counts never change, so there is nothing to fit.")
    fit = partial(solve, seed=settings.seed)
    if settings.method == "pinn":
        from spreadcast.dynamics.curves.pinn import fit_pinn  # the solver needs no torch

        fit = partial(fit_pinn, settings=settings)
    try:
        if model:
            problems = [Problem(model, times, observed, fixed)]
        else:
            problems = default_candidates(times, observed)
        with np.errstate(all="ignore"):
            result = blend(problems, fit, settings.seed, tested=bool(settings.horizon) or not model)
            return _tables(
                curve, replace(result, handicap=lesson.handicap), lesson.pooled, settings
            )
    except InputError as error:
        return error


def _tables(
    curve: Curve, result: Blend, pooled: PooledGrowth | None, settings: CurveSettings
) -> dict[str, pd.DataFrame]:
    step = curve.step
    closest = result.closest
    observed = closest.problem.observed
    future = step.after(curve.time[-1], 1 + np.arange(settings.horizon or 0))
    seconds = np.append(curve.time, future)
    times = as_column(seconds, step.calendar)
    bands = curve_with_interval(result, curve.model_time(future))
    peak, final = landmarks(result)
    if pooled:
        ahead = bands[:, len(observed) :, 0]
        alone = ahead[0, -1]
        ahead[:] = observed[-1] + pooled.blended(ahead - observed[-1])
        final = np.maximum(final - alone, 0) + ahead[0, -1]
    estimate, lower, upper = bands
    table = {
        "time": np.repeat(times, observed.shape[1]),
        "series": np.tile(curve.values.columns, len(times)),
        "estimate": estimate.ravel(),
        "lower": lower.ravel(),
        "upper": upper.ravel(),
        "observed": np.append(observed, np.full_like(estimate[len(observed) :], np.nan)),
    }
    rates = _rates(closest, settings.population)
    summary = {
        "model": closest.name,
        "forecast_by": result.leader.name,
        "mse": np.nanmean(np.square(estimate[: len(observed)] - observed)),
        **({} if closest.network_mse is None else {"network_mse": closest.network_mse}),
        "r0": rates.value[rates.determined & (rates.name == "r0")].max(),
        "peak_time": as_column(np.array([curve.start + peak * curve.unit]), step.calendar),
        "final_size": final,
        "time_unit": str(step) if step.calendar else "as given",
    }
    if len(result.fits) > 1 and settings.horizon:
        summary |= {
            "peers": pooled.peers[-1] if pooled else 0,
            "peer_share": pooled.shares[-1] if pooled else 0.0,
            "handicap": result.handicap,
        }
    values = closest.problem.values(np.exp(closest.minimum.point))
    states = closest.problem.model.trajectory(values, curve.model_time(seconds))
    return {
        "curve": pd.DataFrame(table),
        "parameters": rates,
        "summary": pd.DataFrame(summary),
        "states": pd.DataFrame({"time": times} | states),
        "backtest": pd.DataFrame(result.backtest, columns=["model", "seen", "error"]),
    }


def _rates(fit: Fit, population: float | None) -> pd.DataFrame:
    """Each parameter and derived value with a 90% interval, or none if it is undetermined."""
    model = fit.problem.model
    values = fit.problem.values(np.exp(fit.lanes))
    formulas = {name: name for name in model.parameters} | model.derived
    if population and "pool" in model.parameters:
        formulas["p"] = f"pool / {population}"
    rows = []
    for name, formula in formulas.items():
        lanes = evaluate(formula, values) + np.zeros(len(fit.lanes))
        spread = fit.log_spread(np.log(lanes.clip(1e-300)))
        determined = spread < np.log(_DETERMINED_WITHIN) / NORMAL_QUANTILE
        if determined and spread > _SHARP and name in fit.problem.free and fit.network_mse is None:
            determined = not fit.is_ambiguous(name, _DETERMINED_WITHIN)
        margin = NORMAL_QUANTILE * spread if determined else np.nan
        lower, upper = lanes[0] * np.exp([-margin, margin])
        if model.parameters.get(name, "").startswith("share"):
            upper = np.minimum(upper, 1)
        rows.append((name, lanes[0], lower, upper, determined))
    return pd.DataFrame(rows, columns=["name", "value", "lower", "upper", "determined"])
