"""Counts by step, location and keyword."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from spreadcast.core.archive import Stored
from spreadcast.core.durations import DAY, HOUR, WEEK
from spreadcast.tables.values.steps import Step, as_column

LONGEST_LAG = 8  # steps by which a series may end before the others, and still be forecast
_PERIODS = {WEEK: 52, DAY: 7, HOUR: 24}  # steps in a season, by the length of a step


@dataclass(frozen=True, eq=False)
class Cube(Stored):
    """`values` is (steps, locations, keywords), with NaN where the input has none."""

    values: np.ndarray
    time: np.ndarray
    locations: list[str]
    keywords: list[str]
    step: Step

    def times(self, steps: np.ndarray) -> Any:
        """The times of some steps, as a result's column."""
        return as_column(self.time[steps], self.step.calendar)

    def next_times(self, horizon: int) -> Any:
        """The times of the coming steps, as a result's column."""
        seconds = self.step.after(self.time[-1], np.arange(1, horizon + 1))
        return as_column(seconds, self.step.calendar)

    def labels(self, place: np.ndarray, word: np.ndarray) -> dict[str, np.ndarray]:
        """The columns that name some series in a result."""
        return {
            "location": np.array(self.locations, object)[place],
            "keyword": np.array(self.keywords, object)[word],
        }

    @property
    def usual_period(self) -> int:
        """A year of weeks or months, a week of days, a day of hours; else none."""
        if self.step.months:
            return max(1, 12 // self.step.months)
        return _PERIODS.get(self.step.length, 1) if self.step.calendar else 1


def bridged(values: np.ndarray) -> np.ndarray:
    """Fill each series' gaps with straight lines, and its ends with its nearest value."""
    if not np.isnan(values).any():
        return values
    table = pd.DataFrame(values.reshape(len(values), -1)).interpolate(limit_direction="both")
    return table.fillna(0).to_numpy().reshape(values.shape)


def lags(values: np.ndarray) -> np.ndarray:
    """How many steps ago each series had its last value; infinite where it has none."""
    is_known = np.isfinite(values[::-1])
    return np.where(is_known.any(axis=0), is_known.argmax(axis=0), np.inf)
