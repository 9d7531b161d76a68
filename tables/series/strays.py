"""Mistyped dates in series, each of which may run on a clock of its own."""

import numpy as np

from spreadcast.core.durations import DAY
from spreadcast.tables.series.reading import Series
from spreadcast.tables.settings import ReadSettings
from spreadcast.tables.values.steps import is_stepped
from spreadcast.tables.values.strays import last_trusted, settle_strays

_WRONG_YEAR = 330 * DAY
_SHORT = 10  # different times; fewer set no standard for a silence by themselves
_FEWEST_TIMES = 4
_TAIL_ROWS = 30  # that show how heavy a tail is
_SURPRISE = 5  # times the usual gap of that tail


def without_strays(series: Series, how: ReadSettings) -> Series:
    """Refuse, keep or drop the rows whose dates lie far from the rest of their own series."""
    if how.stray_dates == "keep":
        return series
    groups = [rows for _, rows in series.groups()]
    # While other stories run, a late or an early post is no surprise.
    starts, ends = (np.sort([series.time[rows[end]] for rows in groups]) for end in (0, -1))
    watched = (starts[1], ends[-2]) if len(groups) > 1 else (np.inf, -np.inf)
    dropped = np.zeros(len(series.time), bool)
    for rows in groups:
        dropped[rows] = stray_rows(series, rows, how, watched)
    return series.without(dropped)


def stray_rows(
    series: Series,
    rows: np.ndarray,
    how: ReadSettings,
    watched: tuple[float, float] = (np.inf, -np.inf),
) -> np.ndarray:
    """Which of one series' rows, given in order of time, to drop.

    `watched` is the period that the file's other series cover.
    """
    time, calendar = series.time[rows], series.calendar
    distinct = time[np.append(True, np.diff(time) > 0)]
    gaps = np.diff(distinct)
    if len(distinct) < _FEWEST_TIMES or gaps.max() < 2 * gaps.min():
        return np.zeros(len(rows), bool)

    def place_of(position: int) -> str:
        return series.place_of(rows[position])

    is_even = series.values.shape[1] > 0 and (is_stepped(distinct[1:]) or is_stepped(distinct[:-1]))
    if is_even:
        first, last = np.inf, -np.inf
    else:
        first = -_last_plausible(-time[::-1], calendar, -watched[0])
        last = _last_plausible(time, calendar, watched[1])
    # A short series is lengthened at its other end by its usual gap, to have a standard.
    reach = np.median(gaps) * np.arange(1, _SHORT + 1 if len(distinct) < _SHORT else 1)
    dropped = np.zeros(len(rows), bool)
    if time[-1] > last:
        padded = np.append(time, time[0] - reach)
        accepted = np.sort(padded[padded <= last]) if not is_even else None
        dropped |= settle_strays(padded, calendar, how, place_of, accepted=accepted)[: len(rows)]
    if time[0] < first:
        kept = time[~dropped]
        padded = np.append(kept, kept[-1] + reach)
        early = settle_strays(padded, calendar, how, place_of, accepted=np.sort(padded), early=True)
        dropped[: len(kept)] |= early[: len(kept)]
    return dropped


def _last_plausible(time: np.ndarray, calendar: bool, watched_until: float) -> float:
    """The last of some sorted, uneven times that a fading story explains.

    Its gaps grow with its age, so they are judged on the log of the age. A gap as long as a wrong
    year would make is never explained.
    """
    gaps = np.diff(time)
    log_age = np.log1p((time - time[0]) / np.median(gaps[gaps > 0]))
    trusted = int(np.searchsorted(log_age, last_trusted(log_age, False), "right"))
    # In a power-law tail the k-th gap from the end, times k, is as large as the others (Hill).
    spacings = np.diff(log_age) * np.arange(len(gaps), 0, -1)
    usual = spacings[: trusted - 1][-_TAIL_ROWS:].mean()
    surprises = np.flatnonzero(spacings[trusted - 1 :] > _SURPRISE * usual)
    last = max(time[trusted - 1 + surprises[0]] if len(surprises) else time[-1], watched_until)
    half = len(gaps) // 2
    if calendar and (wrong_years := np.flatnonzero(gaps[half:] >= _WRONG_YEAR)).size:
        last = min(last, time[half + wrong_years[0]])
    return float(last)
