"""TrendForecaster: counts by keyword and place, forecast with 90% intervals."""

from typing import Any, Self

import numpy as np
import pandas as pd

from spreadcast.dynamics.trends import simple
from spreadcast.dynamics.trends.blending import FEWEST_STEPS, forecast, usable_period
from spreadcast.dynamics.trends.cube import Cube, read_cube
from spreadcast.dynamics.trends.findings import Findings, findings
from spreadcast.dynamics.trends.fluxcube import FluxCube
from spreadcast.dynamics.trends.settings import TrendSettings
from spreadcast.models.intervals import coverage
from spreadcast.tables import limits
from spreadcast.tables.archive import SavedEstimator
from spreadcast.tables.errors import InputError, notices
from spreadcast.tables.parallel import in_parallel
from spreadcast.tables.settings import ReadSettings
from spreadcast.tables.steps import as_column

_BACKTEST_HORIZONS, _BACKTEST_ORIGINS, _OPINIONS = (13, 26, 52), 3, 4


class TrendForecaster(SavedEstimator, TrendSettings):
    """After `fit`: `forecast_` has the forecast, and `parts_` each part's weight and its mean
    absolute error in the backtest that chose the weights."""

    cube_: Cube
    forecast_: pd.DataFrame
    parts_: pd.DataFrame

    def fit(self, data: Any, *, jobs: int | None = None, **reading: Any) -> Self:
        """`data` is a path, a DataFrame, or a list of them."""
        cube = self.cube_ = read_cube(data, ReadSettings(**reading))
        steps, wanted = len(cube.time), self.period or cube.usual_period
        limits.enforce(
            self.horizon * cube.values[0].size,
            limits.CELLS,
            "The forecast's size",
            "Shorten --horizon.",
        )
        limits.enforce(self.horizon, limits.HORIZON, "--horizon", "Forecast fewer steps.")
        if steps < FEWEST_STEPS:
            raise InputError(
                f"There are {steps} steps of {cube.step}, and a forecast needs {FEWEST_STEPS}."
            )
        self.period_ = usable_period(wanted, steps)
        if self.period_ != wanted:
            notices.warning(
                f"{steps} steps are too few for a season of {wanted}, so the forecast has none."
            )
        times = cube.step.after(cube.time[-1], np.arange(1, self.horizon + 1))
        result = forecast(cube.filled(steps), self.horizon, self.period_, self, jobs)
        ahead, place, word = np.nonzero(
            np.broadcast_to(np.isfinite(cube.values).any(axis=0), result.bands.shape[1:])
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
            result = forecast(past, reach, period, self, jobs)
            plain = {
                "last value": simple.last_value(past, reach),
                "season ago": simple.season_ago(past, reach, min(self.period_, origin)),
            }
            said.append({self.model: result.bands[0], **result.parts, **plain})
            bands.append(result.bands)
        rows = []
        for horizon in horizons:
            true = cube.values[np.array(origins) + horizon - 1]
            known = np.isfinite(true)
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
