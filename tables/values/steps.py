"""The regular step of a series, which may be a number of calendar months."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from spreadcast.core.archive import Stored
from spreadcast.core.durations import DAY, HOUR, MINUTE, WEEK, format_duration
from spreadcast.core.errors import InputError

_MONTH, _YEAR_9000 = 365.25 / 12 * DAY, 2.2e11
SLACK = 0.2  # of a step, by which a time may miss it: months differ, and clocks change
_EVEN_SHARE = 0.8  # of the gaps, which in a stepped table are one step long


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


def is_stepped(time: np.ndarray, owner: np.ndarray | None = None) -> bool:
    """Whether each owner has one row for each step, apart from a few that lack or repeat.

    >>> is_stepped(np.array([3.0, 1, 2, 4])), is_stepped(np.array([1.0, 1, 2, 7]))
    (True, False)
    """
    owner = np.zeros(len(time), int) if owner is None else owner
    order = np.lexsort((time, owner))
    gaps = np.diff(time[order])[np.diff(owner[order]) == 0]
    gaps = gaps[~np.isnan(gaps)]
    if len(gaps) < 2 or not (usual := np.median(gaps)):
        return False
    return bool(np.mean(np.abs(gaps / usual - 1) < SLACK) >= _EVEN_SHARE)


def is_on_grid(time: np.ndarray) -> bool:
    """Whether sorted times lie whole steps apart, however many steps lack a row."""
    gaps = np.diff(time)
    gaps = gaps[gaps > 0]
    if not len(gaps):
        return True
    steps = gaps / np.quantile(gaps, 0.1, method="lower")
    return bool(np.mean(np.abs(steps - np.round(steps)) < SLACK) >= _EVEN_SHARE)


def resolution(time: np.ndarray, calendar: bool) -> float:
    """The unit to which sorted times were rounded, such as a day for bare dates; else 0."""
    gaps = np.diff(time)
    gaps = gaps[gaps > 0]
    for unit in (WEEK, DAY, HOUR, MINUTE, 1.0) if calendar else (1.0,):
        misses = np.abs(gaps - unit * np.round(gaps / unit).clip(1))
        is_clock_change = (misses == HOUR) & (unit >= DAY)
        if len(gaps) and ((misses == 0) | is_clock_change).all():
            return unit
    return 0.0


def as_column(seconds: np.ndarray, calendar: bool) -> Any:
    """Times for a result: dates in UTC, or the user's own numbers."""
    if calendar:
        return pd.to_datetime(np.round(np.asarray(seconds) * 1000), unit="ms")
    return seconds.astype(np.int64) if not (seconds % 1).any() else seconds
