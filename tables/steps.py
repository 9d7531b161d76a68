"""The regular step of a series, which may be a number of calendar months."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from spreadcast.tables.archive import Stored
from spreadcast.tables.durations import DAY, format_duration
from spreadcast.tables.errors import InputError

_MONTH, _YEAR_9000 = 365.25 / 12 * DAY, 2.2e11


@dataclass(frozen=True)
class Step(Stored):
    length: float
    calendar: bool

    @classmethod
    def of(cls, time: np.ndarray, calendar: bool) -> "Step":
        """The usual gap between sorted times."""
        gaps = np.diff(time)
        gaps = np.sort(gaps[gaps > 0])
        length = float(gaps[(len(gaps) - 1) // 2]) if len(gaps) else DAY if calendar else 1.0
        months = round(length / _MONTH)
        is_months = calendar and months and abs(length - months * _MONTH) < 2.5 * DAY
        if is_months and len(np.unique(gaps)) > (len(gaps) > 12 * months):
            length = months * _MONTH
        return cls(length, calendar)

    @property
    def months(self) -> int:
        months = round(self.length / _MONTH)
        return months if self.calendar and self.length == months * _MONTH else 0

    def __str__(self) -> str:
        return (
            f"{self.months} month" if self.months else format_duration(self.length, self.calendar)
        )

    def after(self, last: float, steps: np.ndarray) -> np.ndarray:
        if self.calendar and last + self.length * steps.max(initial=0) > _YEAR_9000:
            raise InputError("The forecast would run past the calendar's end. Shorten --horizon.")
        if not self.months:
            return last + self.length * steps
        start = pd.Timestamp(last, unit="s")
        move = pd.offsets.MonthEnd if start.is_month_end else lambda n: pd.DateOffset(months=n)
        return np.array([(start + move(int(n) * self.months)).timestamp() for n in steps])


def as_column(seconds: np.ndarray, calendar: bool) -> Any:
    """Times for a result: dates in UTC, or the user's own numbers."""
    if calendar:
        return pd.to_datetime(np.round(np.asarray(seconds) * 1000), unit="ms")
    return seconds.astype(np.int64) if not (seconds % 1).any() else seconds
