"""Rows whose dates lie so far from the rest that they may be mistyped.

Nothing in a file tells a mistyped date from a real event after a long silence. Trusting the one
would move the present, and ignoring the other would lose news, so the user decides.
"""

from collections.abc import Callable

import numpy as np

from spreadcast.core.durations import DAY, format_duration
from spreadcast.core.errors import InputError, notices
from spreadcast.core.sharding import scan
from spreadcast.tables.settings import ReadSettings
from spreadcast.tables.values.times import format_time

_SILENCE_FACTOR = 5  # a silence is this many times the longest gap that is usual
_LEAST_GAP_SHARE = 0.001  # of the whole length; in a dense log, a short pause is no silence
_FEWEST_TIMES = 8  # different times, below which no gap is usual yet
_FEW_ROWS = 10  # more rows than this, close together, are activity rather than slips
_MOST_STRAY_SHARE = 0.1
_WRONG_YEAR = 330 * DAY
_NAMED_ROWS = 5


def settle_strays(
    time: np.ndarray,
    calendar: bool,
    how: ReadSettings,
    place_of: Callable[[int], str],
    *,
    accepted: np.ndarray | None = None,
    early: bool = False,
) -> np.ndarray:
    """Find the rows with stray dates, and do with them what `how.stray_dates` says.

    Parameters
    ----------
    time
        Each row's time in seconds, in any order. NaN is no stray.
    calendar
        Whether the times are dates rather than plain numbers.
    how
        Its `stray_dates` is the user's decision, and its `timezone` spells the message.
    place_of
        Names a row for the user, as in "log.csv, line 12".
    accepted
        The sorted times of the data that these rows continue. They are not doubted again.
    early
        Also doubt rows far before the rest, where those would change a result.

    Returns
    -------
    numpy.ndarray
        Which rows to drop.

    Raises
    ------
    InputError
        If there are stray rows and the user has not decided.
    """
    if how.stray_dates == "keep":
        return np.zeros(len(time), bool)
    ordered = _in_order(time)
    settled = 0
    if accepted is not None and len(accepted):
        if not early and _goes_on(accepted, ordered):
            return np.zeros(len(time), bool)
        settled = len(accepted) + int(np.searchsorted(ordered, accepted[-1], "right"))
        ordered = _in_order(np.concatenate([accepted, ordered]))
    if not len(ordered):
        return np.zeros(len(time), bool)
    last = last_trusted(ordered, calendar, settled)
    first = -last_trusted(-ordered[::-1], calendar) if early else -np.inf
    is_stray = (time > last) | (time < first)
    rows = np.flatnonzero(is_stray)
    if not len(rows):
        return is_stray

    row = rows[0]
    is_late = time[row] > last
    distance = format_duration(time[row] - last if is_late else first - time[row], calendar)
    found = (
        f"{place_of(row)}: the time {format_time(time[row], calendar, how.timezone)} lies "
        f"{distance} {'after' if is_late else 'before'} the rest of the data"
    )
    if len(rows) > 1:
        others = "; ".join(map(place_of, rows[1:_NAMED_ROWS]))
        more = "; ..." if len(rows) > _NAMED_ROWS else ""
        found += f", and {len(rows) - 1:,} more lie far from it too ({others}{more})"
    if how.stray_dates is None:
        raise InputError(
            f"{found}. A mistyped date would move the forecast. Mend it, or give "
            "--stray-dates keep if it is real, or --stray-dates drop to leave such rows out."
        )
    notices.warning(f"{found}. Rows dropped for that: {len(rows):,}.")
    return is_stray


def last_trusted(ordered: np.ndarray, calendar: bool, settled: int = 0) -> float:
    """The last of some sorted times that is not in doubt. The first `settled` never are.

    Times are in doubt after a silence, if the rows then come only a few at a time, or if it is as
    long as all that came before it or as a wrong year would make it.
    """
    settled = settled or len(ordered) - int(np.ceil(_MOST_STRAY_SHARE * len(ordered)))
    # The earliest rows may be strays themselves, or a slow start, and set no standard.
    start = settled // 10
    count, longest = _gaps(ordered[start:settled])
    if count < _FEWEST_TIMES - 1:
        return float(ordered[-1])
    length = ordered[settled - 1] - ordered[start]
    least = max(longest, _LEAST_GAP_SHARE * length)
    if _gaps(ordered[settled - 1 :])[1] <= _SILENCE_FACTOR * least:
        return float(ordered[-1])
    later = np.diff(ordered[settled - 1 :])
    # Gaps that grow by degrees, as when a story dies down, raise the standard as they go.
    usual = np.maximum.accumulate(np.append(least, later))[:-1]
    for first in np.flatnonzero(later > _SILENCE_FACTOR * usual):
        silences = np.flatnonzero(later[first:] > _SILENCE_FACTOR * usual[first])
        rows_together = np.diff(silences, append=len(later) - first)
        is_far = later[first] >= (min(length, _WRONG_YEAR) if calendar else length)
        if is_far or rows_together.max() <= _FEW_ROWS:
            return float(ordered[settled - 1 + first])
    return float(ordered[-1])


def _gaps(ordered: np.ndarray) -> tuple[int, float]:
    """How many there are between some sorted times, and the longest."""
    count, longest = 0, 0.0
    for part in scan(len(ordered) - 1):
        gaps = np.diff(ordered[part.start : part.stop + 1])
        count, longest = count + int(np.count_nonzero(gaps)), max(longest, gaps.max())
    return count, longest


def _goes_on(accepted: np.ndarray, ordered: np.ndarray) -> bool:
    """Whether later rows leave no gap that could be a silence, whatever the earlier gaps were."""
    last = accepted[-1]
    length = last - accepted[min((len(accepted) + len(ordered)) // 10, len(accepted) - 1)]
    gaps = np.diff(np.append(last, ordered[ordered > last]))
    return bool((gaps <= _SILENCE_FACTOR * (_LEAST_GAP_SHARE * length)).all())


def _in_order(time: np.ndarray) -> np.ndarray:
    if (time[1:] >= time[:-1]).all() and not np.isnan(time[:1]).any():
        return time
    ordered = np.sort(time)
    return ordered[: np.searchsorted(ordered, np.nan)]
