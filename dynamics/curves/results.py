"""One curve's fit, as the tables that CurveFitter joins."""

import numpy as np
import pandas as pd

from spreadcast.core.errors import InputError
from spreadcast.dynamics.curves.catalogue import POWER, SFI
from spreadcast.dynamics.curves.counts import Curve, Failed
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
from spreadcast.tables.values.steps import as_column


def fit_curve(
    settings: CurveSettings,
    model: CompartmentModel | None,
    fixed: dict[str, float],
    curve: Curve | Failed,
) -> dict[str, pd.DataFrame] | InputError:
    if isinstance(curve, Failed):
        return curve.error
    try:
        with np.errstate(all="ignore"):
            return _tables(settings, model, fixed, curve)
    except InputError as error:
        return error


def _tables(
    settings: CurveSettings, model: CompartmentModel | None, fixed: dict[str, float], curve: Curve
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
