"""Rows that are dated so early that they would pass for the start of their cascade."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from spreadcast.core.durations import HOUR, format_duration
from spreadcast.core.errors import InputError, notices
from spreadcast.tables.settings import ReadSettings
from spreadcast.tables.values.times import format_time

_FEW_ROWS = 3  # more rows than this, before the rest, are a slow start rather than slips
_SILENCE_FACTOR = 5
_FEWEST_ROWS = 5  # after the silence, for the cascade to have a length of its own
_USUAL_SHARE = 0.98  # of the other cascades, whose whole length a silence must outlast
_NAMED_ROWS = 5


def settle_false_starts(
    rows: pd.DataFrame, calendar: bool, how: ReadSettings, place_of: Callable[[int], str]
) -> np.ndarray:
    """Find the false starts, and do with them what `how.stray_dates` says.

    Parameters
    ----------
    rows
        The codes `cascade`, `user` and `parent`, and the `time`. The index is the row's place
        in its table, or negative for a row that has been accepted before.

    Returns
    -------
    numpy.ndarray
        The places of the rows to drop.
    """
    if how.stray_dates == "keep":
        return np.empty(0, int)
    rows = rows.iloc[np.lexsort((rows.time, rows.cascade))]
    lead = np.fmax(_lead_on_root(rows, calendar), _lead_on_rest(rows))
    lead = lead[lead.notna() & (lead.index >= 0)].sort_index()
    if not len(lead):
        return np.empty(0, int)
    row = lead.index[0]
    found = (
        f"{place_of(row)}: the time {format_time(rows.time[row], calendar, how.timezone)} lies "
        f"{format_duration(lead[row], calendar)} before the rest of its cascade"
    )
    if len(lead) > 1:
        others = "; ".join(map(place_of, lead.index[1:_NAMED_ROWS]))
        found += f", and {len(lead) - 1:,} more lie long before theirs ({others})"
    if how.stray_dates is None:
        raise InputError(
            f"{found}. A mistyped date would move the cascade's start. Mend it, or give "
            "--stray-dates keep if it is real, or --stray-dates drop to leave such rows out."
        )
    notices.warning(f"{found}. Rows dropped for that: {len(lead):,}.")
    return lead.index.to_numpy()


def _lead_on_root(rows: pd.DataFrame, calendar: bool) -> pd.Series:
    """How long a few replies come before both their cascade's only root and their own parent."""
    is_root = rows.parent < 0
    root_time = rows.time.where(is_root).groupby(rows.cascade).transform("min")
    has_one_root = is_root.groupby(rows.cascade).transform("sum") == 1
    lead = root_time - rows.time
    # Clocks differ by a little, and plain numbers have no unit but the cascade's own length.
    slack = HOUR if calendar else rows.time.groupby(rows.cascade).transform("max") - root_time
    is_early = has_one_root & (lead > slack)
    is_early &= is_early.groupby(rows.cascade).transform("sum") <= _FEW_ROWS
    if is_early.any():
        joined = rows.groupby(["cascade", "user"]).time.min()
        parents = pd.MultiIndex.from_frame(rows[["cascade", "parent"]])
        is_early &= joined.reindex(parents).to_numpy() > rows.time
    return lead.where(is_early)


def _lead_on_rest(rows: pd.DataFrame) -> pd.Series:
    """How long a first row comes before the second, if neither it nor other cascades last so."""
    times = rows.time.groupby(rows.cascade)
    second = times.shift(-1)
    is_first = times.cumcount() == 0
    lead, rest = (second - rows.time)[is_first], (times.transform("max") - second)[is_first]
    is_long = times.transform("size")[is_first] > _FEWEST_ROWS
    usual = rest[is_long].quantile(_USUAL_SHARE)
    is_early = (rest[is_long].gt(0).any()) & (lead > _SILENCE_FACTOR * np.fmax(rest, usual))
    return lead.where(is_early).reindex(rows.index)
