"""A column of times, however it is written, as float seconds."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from spreadcast.core.durations import DAY
from spreadcast.core.errors import InputError
from spreadcast.core.parallel import in_parallel, shards
from spreadcast.tables.columns import plain_name
from spreadcast.tables.settings import ReadSettings
from spreadcast.tables.table import Table, encode, is_text, matches
from spreadcast.tables.values.dates import Refusal, read_dates, twitter_dates_as_iso, wall_to_epoch
from spreadcast.tables.values.numbers import mostly_numbers, parse_numbers

_PER_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}
_UNIT_NAMES = {"s": "seconds", "ms": "milliseconds", "us": "microseconds", "ns": "nanoseconds"}
_EPOCH_SECONDS = (3e8, 5e9)  # 1979 to 2128; numbers outside it in every unit are plain steps
_CALENDAR_SECONDS = (-6e10, 2.5e11)  # about the years that datetime can hold
_SERIAL_DAYS = (36526, 55000)  # a spreadsheet's numbers for 2000 to 2050
_SERIAL_OF_EPOCH = 25569
_COMPACT_DATE = r"^(19[89]|20\d)\d(0[1-9]|1[0-2])((0[1-9]|[12]\d|3[01])([0-2]\d([0-5]\d){1,2})?)?$"
_SHARD_ROWS = 500_000
_ORDERS = ("day-first", "month-first")
STEPS = "plain numbers"
DAY_NUMBERS = "spreadsheet day numbers"
MISSING_TIME = r"^(|\\N|NULL|null|None|NA|N/A|NaN|nan|NaT)$"


@dataclass(frozen=True)
class Times:
    seconds: np.ndarray  # NaN where a cell is empty
    unit: str
    order: str | None = None  # of day and month

    @property
    def calendar(self) -> bool:
        return self.unit != STEPS

    @property
    def is_filled(self) -> bool:
        """Whether any cell holds a time."""
        return not np.isnan(self.seconds).all()


def epoch_unit(magnitude: float) -> str | None:
    """The unit in which a number is a date of our era, if there is one."""
    low, high = _EPOCH_SECONDS
    fits = (unit for unit, per in _PER_SECOND.items() if low <= magnitude / per <= high)
    return None if pd.isna(magnitude) else next(fits, None)


def read_times(table: Table, position: int, column: pa.ChunkedArray, how: ReadSettings) -> Times:
    """Read `column`, which is the table's column at `position` or is derived from it."""

    def refuse(cause: str, row: int) -> InputError:
        return table.error(f"the time {str(column[row].as_py())[:60]!r} {cause}", row)

    return _read(column, plain_name(table.names[position]), how, refuse)


def parse_time(value: Any, calendar: bool, timezone: str = "UTC", option: str = "--as-of") -> float:
    """One moment, on the clock of a log that has dates or plain numbers."""
    how = ReadSettings(timezone=timezone, time_format=None if calendar else "steps")

    def refuse(cause: str, _: int) -> InputError:
        example = "2024-03-01T12:00" if calendar else "a plain number, as in the log"
        return InputError(f"{option} {str(value)!r} is unclear or no time. Write {example}.")

    time = _read(pa.chunked_array([[str(value)]]), "", how, refuse)
    if np.isnan(time.seconds[0]) or time.calendar != calendar:
        raise refuse("", 0)
    return float(time.seconds[0])


def format_time(seconds: float, calendar: bool, zone: str = "UTC") -> str:
    if not calendar:
        return f"{seconds:.10g}"
    moment = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=seconds)
    return f"{moment.astimezone(ZoneInfo(zone)):%Y-%m-%d %H:%M} {zone}"


def _read(column: pa.ChunkedArray, name: str, how: ReadSettings, refuse: Refusal) -> Times:
    form = how.time_format
    if form and "%" not in form and form not in (*_PER_SECOND, *_ORDERS, "steps", "excel"):
        raise InputError(
            f"--time-format {form!r} is unknown. Use day-first, month-first, s, ms, us, ns, steps, "
            "excel, or a pattern such as '%d.%m.%Y %H:%M'."
        )
    if pa.types.is_temporal(column.type) and not pa.types.is_time(column.type):
        return _from_typed(column, how.timezone)
    if pa.types.is_nested(column.type):
        raise refuse("is no time. Choose another column with --time.", 0)
    head = column[:1000].cast(pa.string())
    head = head.filter(~matches(head, MISSING_TIME)).drop_null()
    is_compact = matches(head, _COMPACT_DATE).sum() > 0.9 * len(head)
    spelled = (form and "%" in form) or (is_compact and form in (None, *_ORDERS))
    if not spelled:
        try:
            numbers = _as_floats(column)
        except pa.ArrowInvalid:
            pass
        else:
            return _from_numbers(numbers, name, how, refuse)
        iso = twitter_dates_as_iso(column) if is_text(column) else column
        for zone in ("UTC", None):
            try:
                iso[:10].cast(pa.timestamp("us", zone))  # a failing cast is slow to fail
                return _from_typed(iso.cast(pa.timestamp("us", zone)), how.timezone)
            except pa.ArrowInvalid:
                pass
    return _from_text(column.cast(pa.string()), bool(spelled), name, how, refuse)


def _as_floats(column: pa.ChunkedArray) -> np.ndarray:
    parts = [column[rows] for rows in shards(len(column), _SHARD_ROWS)] or [column]
    floats = in_parallel(lambda part: part.cast(pa.float64(), safe=False).to_numpy(), parts)
    return np.concatenate(list(floats))


def _from_typed(column: pa.ChunkedArray, timezone: str) -> Times:
    if pa.types.is_date(column.type):
        column = column.cast(pa.timestamp("s"))
    ticks = column.cast(pa.int64()).cast(pa.float64(), safe=False).to_numpy()
    seconds = _in_seconds(ticks, column.type.unit)
    if pa.types.is_duration(column.type):
        return Times(seconds, STEPS)
    return Times(seconds if column.type.tz else wall_to_epoch(seconds, timezone), "dates")


def _in_seconds(ticks: np.ndarray, unit: str) -> np.ndarray:
    # A float cannot hold epoch nanoseconds; rounding makes every unit give the same seconds.
    if unit == "ns":
        return np.round(ticks / 1e3) / 1e6
    return ticks if unit == "s" else ticks / _PER_SECOND[unit]


def _from_text(
    column: pa.ChunkedArray, spelled: bool, name: str, how: ReadSettings, refuse: Refusal
) -> Times:
    """The careful way, for columns with gaps, spaces, separators in numbers or spelled dates."""
    column = pc.utf8_trim_whitespace(column)
    codes, text = encode(pc.if_else(matches(column, MISSING_TIME), None, column))

    def refuse_text(cause: str, index: int) -> Exception:
        return refuse(cause, int((codes == index).argmax()))

    form = how.time_format
    order = form if form in _ORDERS else None
    is_numeric = not spelled and (mostly_numbers(text) or not len(text))
    numbers = parse_numbers(text, refuse_text) if is_numeric else None
    if numbers is not None:
        values = numbers
    elif form and "%" in form:
        values = _by_pattern(text, form, how.timezone)
    else:
        values, order = read_dates(text, order, how.timezone, refuse_text)
    if np.isnan(values).any():
        raise refuse_text(
            "cannot be read. Mend or delete the row, or describe the column with --time-format.",
            int(np.isnan(values).argmax()),
        )
    values = np.append(values, np.nan)[codes]
    if numbers is not None:
        return _from_numbers(values, name, how, refuse)
    return Times(values, f"dates, {order}" if order else "dates", order)


def _by_pattern(text: pa.Array, pattern: str, timezone: str) -> np.ndarray:
    try:
        parsed = pd.to_datetime(text.to_pandas(), format=pattern, errors="coerce", utc=True)
    except ValueError as error:
        raise InputError(f"--time-format {pattern!r} cannot be used: {error}") from None
    seconds = (parsed - pd.Timestamp(0, tz="UTC")).dt.total_seconds().to_numpy()
    return seconds if "%z" in pattern.lower() else wall_to_epoch(seconds, timezone)


def _from_numbers(numbers: np.ndarray, name: str, how: ReadSettings, refuse: Refusal) -> Times:
    if np.isinf(numbers).any():
        raise refuse("is no time. Mend or delete the row.", int(np.isinf(numbers).argmax()))
    filled = numbers[~np.isnan(numbers)]
    filled = filled[:: 1 + len(filled) // 1000]
    if not len(filled):
        return Times(numbers, STEPS)
    form = None if how.time_format in _ORDERS else how.time_format
    extremes = np.fmin.reduce(numbers), np.fmax.reduce(numbers)
    if not form and _SERIAL_DAYS[0] <= extremes[0] <= extremes[1] <= _SERIAL_DAYS[1]:
        if "date" not in name:
            cause = "could be a spreadsheet's day number. Give --time-format excel or steps."
            raise refuse(cause, int(np.isfinite(numbers).argmax()))
        form = "excel"
    if form == "excel":
        wall = np.round((numbers - _SERIAL_OF_EPOCH) * DAY)
        if (beyond := (wall < _CALENDAR_SECONDS[0]) | (wall > _CALENDAR_SECONDS[1])).any():
            raise refuse("is no day number of a spreadsheet.", int(beyond.argmax()))
        return Times(wall_to_epoch(wall, how.timezone), DAY_NUMBERS)
    unit = form or epoch_unit(np.median(filled))
    if unit is None or unit == "steps":
        return Times(numbers, STEPS)
    seconds = _in_seconds(numbers, unit)
    for row in (int((numbers == extreme).argmax()) for extreme in extremes):
        if epoch_unit(numbers[row]) not in (None, unit) and not form:
            raise refuse(f"is not in {_UNIT_NAMES[unit]} as other rows are. Use one unit.", row)
        if not _CALENDAR_SECONDS[0] < seconds[row] < _CALENDAR_SECONDS[1]:
            raise refuse(f"is no date in {_UNIT_NAMES[unit]}. Mend it or give --time-format.", row)
    return Times(seconds, f"epoch {_UNIT_NAMES[unit]}")
