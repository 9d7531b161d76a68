"""The whole trend forecast, remade at past origins and scored beside simple rules."""

import numpy as np
import pandas as pd

from spreadcast.core.errors import InputError
from spreadcast.dynamics.trends import simple
from spreadcast.dynamics.trends.blending import FEWEST_STEPS, forecast, scorable, usable_period
from spreadcast.dynamics.trends.cube import bridged
from spreadcast.dynamics.trends.results import TrendFit
from spreadcast.dynamics.trends.settings import TrendSettings
from spreadcast.models.backtest import Backtest, Comparison
from spreadcast.models.intervals import coverage

_HORIZONS = (13, 26, 52)  # steps, as in the paper
_ORIGINS = 3  # each costs a whole fit


def backtest_trends(fit: TrendFit, settings: TrendSettings) -> Backtest:
    values = fit.cube.values
    horizons, origins = _schedule(len(values))
    reach = horizons[-1]
    predictions, intervals = [], []
    for origin in origins:
        past = bridged(values[:origin])
        blend = forecast(values[:origin], reach, usable_period(fit.period, origin), settings)
        rules = {
            "last value": simple.last_value(past, reach),
            "season ago": simple.season_ago(past, reach, min(fit.period, origin)),
        }
        predictions.append({settings.model: blend.bands[0]} | blend.parts | rules)
        intervals.append(blend.bands[1:])

    rows = []
    for horizon in horizons:
        true = np.array([scorable(values, origin, horizon)[-1] for origin in origins])
        known = np.isfinite(true)
        if not known.any():
            continue
        lower, upper = np.stack(intervals, axis=1)[:, :, horizon - 1]
        for model in predictions[0]:
            errors = (np.array([each[model][horizon - 1] for each in predictions]) - true)[known]
            row = {"horizon": horizon, "model": model, "mae": np.abs(errors).mean()}
            row["rmse"] = np.sqrt(np.square(errors).mean())
            if model == settings.model:
                row["coverage"] = coverage(true[known], lower[known], upper[known])
            rows.append(row)
    comparison = Comparison(settings.model, list(rules), "mae", higher_is_better=False)
    return Backtest(pd.DataFrame(rows), comparison)


def _schedule(steps: int) -> tuple[list[int], list[int]]:
    """The horizons and origins that a history allows. Each origin learns from half of it."""
    earliest = max(FEWEST_STEPS, steps // 2)
    horizons = [ahead for ahead in _HORIZONS if ahead <= min(steps // 2, steps - FEWEST_STEPS)]
    horizons = horizons or [min(steps // 3, steps - FEWEST_STEPS)]
    reach = horizons[-1]
    if reach < 1:
        raise InputError("The history is too short for a backtest.")
    stride = reach * 3 // 4 + 1
    return horizons, list(range(steps - reach, earliest - 1, -stride))[:_ORIGINS]
