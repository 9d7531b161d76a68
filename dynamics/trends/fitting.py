"""From a table of counts by keyword and place to a table of forecasts."""

from typing import Any

import numpy as np
import pandas as pd

from spreadcast.core import limits
from spreadcast.core.errors import InputError, notices
from spreadcast.dynamics.trends.blending import FEWEST_STEPS, forecast, usable_period
from spreadcast.dynamics.trends.cube import Cube
from spreadcast.dynamics.trends.reading import read_cube
from spreadcast.dynamics.trends.results import TrendFit
from spreadcast.dynamics.trends.settings import TrendSettings
from spreadcast.tables.settings import ReadSettings


def fit_trends(data: Any, settings: TrendSettings, how: ReadSettings) -> TrendFit:
    cube = read_cube(data, how, settings.counts)
    cells = settings.horizon * cube.values[0].size
    limits.enforce(cells, limits.CELLS, "The forecast's size", "Shorten --horizon.")
    known_steps = np.flatnonzero(np.isfinite(cube.values).any(axis=(1, 2)))
    if len(known_steps) < FEWEST_STEPS:
        raise InputError(
            f"There are values in {len(known_steps)} steps of {cube.step}, and a forecast "
            f"needs {FEWEST_STEPS}."
        )
    period = _period(cube, settings.period)
    times = cube.next_times(settings.horizon)
    # A phase that never has values, as a weekend in weekday data, gets no forecast.
    phases = (len(cube.time) + np.arange(settings.horizon)) % period
    is_seen = np.isin(phases, known_steps % period)
    if not is_seen.any():
        raise InputError("The data never has values at the coming steps. Lengthen --horizon.")

    blend = forecast(cube.values, settings.horizon, period, settings)
    ahead, place, word = np.nonzero(is_seen[:, None, None] & np.isfinite(cube.values).any(axis=0))
    estimate, lower, upper = blend.bands[:, ahead, place, word]
    labels = {"time": times[ahead], **cube.labels(place, word)}
    table = pd.DataFrame(labels).assign(estimate=estimate, lower=lower, upper=upper)
    return TrendFit(cube, period, table, blend.scores, blend.groups, blend.coefficients)


def _period(cube: Cube, given: int | None) -> int:
    steps = len(cube.time)
    wanted = given or cube.usual_period
    if usable_period(wanted, steps) == wanted:
        return wanted
    if given:
        raise InputError(
            f"--period {wanted} needs {2 * wanted} steps, to see the season twice, and there "
            f"are {steps}. Give a shorter one, or 1 for none."
        )
    notices.warning(
        f"{steps} steps are too few for a season of {wanted}, so the forecast has none."
    )
    return 1
