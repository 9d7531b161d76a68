"""Which column holds the time, or which two hold the date and the time of day."""

import re
from collections.abc import Collection

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spreadcast.core.durations import DAY
from spreadcast.core.errors import InputError
from spreadcast.tables.cells import MOST_COLUMNS, few_cells, sample
from spreadcast.tables.columns import columns_named, listing, plain_name, spellings
from spreadcast.tables.settings import ReadSettings
from spreadcast.tables.table import Table, matches
from spreadcast.tables.values.dates import looks_like_clock, looks_like_date
from spreadcast.tables.values.times import MISSING_TIME, Times, read_times

TIME_NAMES = spellings(
    "time timestamp ts t date datetime created createdat sent sentat posted postedat when "
    "unixts unixtime epoch eventtime eventdate step timestep 时间 日期",
    ("", "utc", "s", "ms", "us", "ns", "sec", "seconds"),
)
_CLOCK_NAMES = spellings(
    "time timeofday clock hour starttime eventtime uhrzeit zeit heure hora 时间 时刻", ("", "utc")
)
_DURATION_WORDS = ("duration", "length", "elapsed")
_DIGIT_CLOCK = r"^([01]\d|2[0-3])([0-5]\d)([0-5]\d)?$"  # HHMM or HHMMSS
_DIGIT_DATE = r"^((?:19|20)\d\d)([01]\d)([0-3]\d)$"  # YYYYMMDD
_MIDNIGHT = r"[ T]00:00:00(\.0+)?$"
_ZONES_APART = 14 * 3600  # a date may be that of another zone than the time beside it


def time_by_name(
    table: Table, taken: Collection[int] = (), other_names: Collection[str] = ()
) -> dict[str, int]:
    """The `time` of a table with a header, and its `clock` if any. Empty if there is no time."""
    dates = [i for i in date_columns(table) if i not in taken]
    named = [i for i in columns_named(table, TIME_NAMES) if i not in taken]
    has_days = any(holds_days(table, i) for i in {*dates, *named})
    named = [i for i in named if not _is_clock(table, i, beside_date=has_days)]
    if dates and named and not any(i in dates or _is_calendar(table, i) for i in named):
        named += dates  # small numbers beside a date could be hours, or a duration
    candidates = named or dates or [i for i in columns_named(table, other_names) if i not in taken]
    candidates = [
        i for i in candidates if not any(_is_day_of(table, i, j) for j in candidates if j != i)
    ]
    if len(candidates) > 1:
        raise table.error(
            f"the time could be any of {listing(table, candidates)}. Choose with --time."
        )
    if not candidates:
        return {}
    found = with_clock(table, candidates[0])
    if "clock" not in found and holds_days(table, found["time"]):
        unclear = [i for i in clock_columns(table) if not _is_duration(table.names[i])]
        if unclear:
            raise table.error(
                f"{listing(table, unclear)} could be a time of day or a duration. Give --time "
                f"{table.names[unclear[0]]!r} to join it to the date, or --time "
                f"{table.names[found['time']]!r} for the date alone."
            )
    return found


def with_clock(table: Table, position: int) -> dict[str, int]:
    """A date with the time of day that plainly belongs to it, or a time of day with its date."""
    if _is_clock(table, position, beside_date=True):
        days = [i for i in range(len(table.names[:MOST_COLUMNS])) if holds_days(table, i)]
        return {"time": days[0], "clock": position} if len(days) == 1 else {"time": position}
    if not holds_days(table, position):
        return {"time": position}
    clocks = columns_named(table, _CLOCK_NAMES)
    if table.names[position + 1 : position + 2] == [str(position + 2)]:
        clocks.append(position + 1)  # it has no name: a space has cut one value in two
    clocks = [i for i in clocks if _is_clock(table, i, beside_date=True)]
    if len(clocks) > 1:
        raise table.error(
            f"the time of day could be any of {listing(table, clocks)}. Choose with --time."
        )
    return {"time": position, "clock": clocks[0]} if clocks else {"time": position}


def read_time(table: Table, roles: dict[str, int], how: ReadSettings) -> Times:
    """The times in the columns that `roles` gives as `time` and, optionally, `clock`."""
    return read_times(table, roles["time"], time_cells(table, roles), how)


def time_cells(table: Table, roles: dict[str, int]) -> pa.ChunkedArray:
    """The column of times, with the time of day joined to it if that stands apart."""
    column = table.columns[roles["time"]]
    if "clock" in roles:
        day, clock = (
            pc.utf8_trim_whitespace(table.columns[roles[role]].cast(pa.string()))
            for role in ("time", "clock")
        )
        has_day = ~matches(day, MISSING_TIME)
        day = pc.replace_substring_regex(day, _MIDNIGHT, "")
        day = pc.replace_substring_regex(day, _DIGIT_DATE, r"\1-\2-\3")
        clock = pc.replace_substring_regex(clock.fill_null(""), MISSING_TIME, "")
        clock = pc.utf8_rtrim(pc.replace_substring_regex(clock, _DIGIT_CLOCK, r"\1:\2:\3"), ":")
        column = pc.if_else(has_day, pc.binary_join_element_wise(day, clock, " "), None)
    return column


def may_hold_times(column: pa.ChunkedArray) -> bool:
    cells = few_cells(column)
    return looks_like_date(cells) or any(re.match(r"[-+.]?\d", cell) for cell in cells)


def date_columns(table: Table) -> list[int]:
    columns = table.columns[:MOST_COLUMNS]
    return [i for i, column in enumerate(columns) if looks_like_date(few_cells(column))]


def clock_columns(table: Table) -> list[int]:
    return [i for i in range(len(table.columns[:MOST_COLUMNS])) if _is_clock(table, i)]


def _is_clock(table: Table, position: int, beside_date: bool = False) -> bool:
    """Digits alone are a time of day only beside a date, and under a name that says so."""
    column = table.columns[position]
    if looks_like_clock(few_cells(column)):
        return True
    if not beside_date or plain_name(table.names[position]) not in _CLOCK_NAMES:
        return False
    if not all(re.match(_DIGIT_CLOCK, cell) for cell in few_cells(column)):
        return False
    cells = sample(column)
    return bool(cells.str.len().nunique() == 1 and cells.str.match(_DIGIT_CLOCK).all())


def _is_duration(name: str) -> bool:
    return any(word in name.casefold() for word in _DURATION_WORDS)


def holds_days(table: Table, position: int) -> bool:
    """Whether a column holds dates without a time of day."""
    cells = [re.sub(_MIDNIGHT, "", cell) for cell in few_cells(table.columns[position])]
    is_named = plain_name(table.names[position]) in TIME_NAMES | {"day"}
    if is_named and cells and all(re.match(_DIGIT_DATE, cell) for cell in cells):
        return True
    return not any(":" in cell for cell in cells) and looks_like_date(cells)


def _is_calendar(table: Table, position: int) -> bool:
    times = _times_if_plain(table, position)
    return times is not None and times.calendar


def _is_day_of(table: Table, day: int, exact: int) -> bool:
    """Whether one column only repeats the day of another's times, as a partition key does."""
    if not holds_days(table, day) or holds_days(table, exact):
        return False
    days, times = _times_if_plain(table, day), _times_if_plain(table, exact)
    if days is None or times is None or not times.calendar or not times.is_filled:
        return False
    since_midnight = times.seconds - days.seconds
    return not (np.abs(since_midnight - DAY / 2) > DAY / 2 + _ZONES_APART).any()


def _times_if_plain(table: Table, position: int) -> Times | None:
    try:
        return read_times(table, position, table.columns[position], ReadSettings())
    except InputError:
        return None
