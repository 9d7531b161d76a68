"""TrendForecaster: counts by keyword and place, forecast with 90% intervals."""

from typing import Any, Self

import numpy as np
import pandas as pd

from spreadcast.core import limits
from spreadcast.core.errors import InputError, notices
from spreadcast.core.estimator import SavedEstimator
from spreadcast.core.parallel import in_parallel
from spreadcast.dynamics.trends import simple
from spreadcast.dynamics.trends.blending import FEWEST_STEPS, forecast, scorable, usable_period
from spreadcast.dynamics.trends.cube import Cube
from spreadcast.dynamics.trends.findings import Findings, findings
from spreadcast.dynamics.trends.fluxcube import FluxCube
from spreadcast.dynamics.trends.reading import read_cube
from spreadcast.dynamics.trends.settings import TrendSettings
from spreadcast.models.intervals import coverage
from spreadcast.tables.settings import ReadSettings
from spreadcast.tables.values.steps import as_column

_BACKTEST_HORIZONS, _BACKTEST_ORIGINS, _OPINIONS = (13, 26, 52), 3, 4


class TrendForecaster(SavedEstimator, TrendSettings):
    """After `fit`: `forecast_` has the forecast, and `parts_` each part's weight and its mean
    absolute error in a rolling backtest."""

    cube_: Cube
    forecast_: pd.DataFrame
    parts_: pd.DataFrame

    def fit(self, data: Any, *, jobs: int | None = None, **reading: Any) -> Self:
        """`data` is a path, a DataFrame, or a list of them."""
        cube = self.cube_ = read_cube(data, ReadSettings(**reading), self.counts)
        steps, wanted = len(cube.time), self.period or cube.usual_period
        limits.enforce(
            self.horizon * cube.values[0].size,
            limits.CELLS,
            "The forecast's size",
            "Shorten --horizon.",
        )
        has_values = np.isfinite(cube.values).any(axis=(1, 2))
        if has_values.sum() < FEWEST_STEPS:
            raise InputError(
                f"There are values in {has_values.sum()} steps of {cube.step}, and a forecast "
                f"needs {FEWEST_STEPS}."
            )
        self.period_ = usable_period(wanted, steps)
        if self.period_ != wanted and self.period:
            raise InputError(
                f"--period {wanted} needs {2 * wanted} steps, to see the season twice, and there "
                f"are {steps}. Give a shorter one, or 1 for none."
            )
        if self.period_ != wanted:
            notices.warning(
                f"{steps} steps are too few for a season of {wanted}, so the forecast has none."
            )
        times = cube.step.after(cube.time[-1], np.arange(1, self.horizon + 1))
        result = forecast(cube.values, self.horizon, self.period_, self, jobs)
        # A phase that never has values, as a weekend in weekday data, gets no forecast.
        seen_phases = np.flatnonzero(has_values) % self.period_
        is_seen = np.isin((steps + np.arange(self.horizon)) % self.period_, seen_phases)
        if not is_seen.any():
            raise InputError("The data never has values at the coming steps. Lengthen --horizon.")
        ahead, place, word = np.nonzero(
            is_seen[:, None, None] & np.isfinite(cube.values).any(axis=0)
        )
        table = {
            "time": as_column(times[ahead], cube.step.calendar),
            "location": np.array(cube.locations, object)[place],
            "keyword": np.array(cube.keywords, object)[word],
        }
        self.forecast_ = pd.DataFrame(
            table
            | dict(
                zip(
                    ("estimate", "lower", "upper"), result.bands[:, ahead, place, word], strict=True
                )
            )
        )
        self.parts_ = (
            pd.DataFrame({"weight": result.weights, "mae": result.errors})
            .reindex(list(result.errors))
            .reset_index(names="part")
        )
        self.groups_ = result.fluxcube.groups
        return self

    def explain(self, jobs: int | None = None) -> Findings:
        """Relations, groups, flows and seasons, from FluxCube fitted with four seeds."""
        self.check_fitted()
        values = self.cube_.filled(len(self.cube_.time))

        def opinion(number: int) -> FluxCube:
            return FluxCube.fit(
                values, self.period_, self, self.seed + number, self.groups_ if number else None
            )

        return findings(self.cube_, list(in_parallel(opinion, range(_OPINIONS), jobs)))

    def backtest(self, jobs: int | None = None) -> pd.DataFrame:
        """The whole forecast, remade at three past origins: MAE and RMSE at 13, 26 and 52 steps."""
        self.check_fitted()
        cube, steps = self.cube_, len(self.cube_.time)
        horizons = [
            h for h in _BACKTEST_HORIZONS if 2 * h <= steps and steps - h >= FEWEST_STEPS
        ] or [min(steps // 3, steps - FEWEST_STEPS)]
        if (reach := horizons[-1]) < 1:
            raise InputError("The history is too short for a backtest.")
        origins = [
            o
            for back in range(_BACKTEST_ORIGINS)
            if (o := steps - reach - back * (reach * 3 // 4 + 1)) >= max(FEWEST_STEPS, steps // 2)
        ]
        said, bands = [], []
        for origin in origins:
            past, period = cube.filled(origin), usable_period(self.period_, origin)
            result = forecast(cube.values[:origin], reach, period, self, jobs)
            plain = {
                "last value": simple.last_value(past, reach),
                "season ago": simple.season_ago(past, reach, min(self.period_, origin)),
            }
            said.append({self.model: result.bands[0], **result.parts, **plain})
            bands.append(result.bands)
        rows = []
        for horizon in horizons:
            true = np.array([scorable(cube.values, origin, horizon)[-1] for origin in origins])
            known = np.isfinite(true)
            if not known.any():
                continue
            for model in said[0]:
                errors = (np.array([each[model][horizon - 1] for each in said]) - true)[known]
                rows.append(
                    {
                        "horizon": horizon,
                        "model": model,
                        "mae": np.abs(errors).mean(),
                        "rmse": np.sqrt(np.square(errors).mean()),
                    }
                )
            rows[-len(said[0])]["coverage"] = coverage(
                true[known], *np.array(bands)[:, 1:, horizon - 1].swapaxes(0, 1)[:, known]
            )
        return pd.DataFrame(rows)
