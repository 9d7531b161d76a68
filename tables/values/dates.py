"""Spelled dates, read by fixed patterns so that the machine's locale and zone play no part."""

import re
from collections.abc import Callable
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from spreadcast.core.durations import DAY, HOUR, MINUTE

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_WEEKDAY = r"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +)?"
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})[a-z]*\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_CLOCK = (
    r"(?:(?:t|,? +(?:at +)?)(?P<hour>\d\d?)[:.](?P<minute>\d\d)"
    r"(?:[:.](?P<second>\d\d(?:[.,]\d+)?))? *(?P<half>[ap]\.?m\.?)?)?"
)
_ZONE = (
    r" *(?P<utc>z|utc|gmt)?(?:(?P<sign>[+-])(?P<east>\d\d?):?(?P<east_minutes>\d\d)?"
    r"(?: \([a-z ]+\))?)?"  # mail repeats its offset by name
)
_DATES = (
    r"(?P<year>\d{4}) ?[-/.年] ?(?P<month>\d\d?) ?[-/.月] ?(?P<day>\d\d?)日?",
    r"(?P<first>\d\d?)[-/.] ?(?P<other>\d\d?)[-/.] ?(?P<year>\d{4}|\d\d)",
    rf"{_DAY}[-/. ]*{_MONTH}[-/, ]*(?P<year>\d{{4}}|\d\d)",
    rf"{_MONTH}[-/ ]*{_DAY}[-/, ]+(?P<year>\d{{4}}|\d\d)",
)
_PATTERNS = [
    *(f"{_WEEKDAY}{date}{_CLOCK}{_ZONE}$" for date in _DATES),
    rf"{_WEEKDAY}{_MONTH} +{_DAY}{_CLOCK}{_ZONE} +(?P<year>\d{{4}})$",
    r"^(?P<year>\d{4})-?(?P<month>\d\d)$",
    r"^(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)"
    rf"(?:t?(?P<hour>\d\d)(?P<minute>\d\d)(?P<second>\d\d)?)?{_ZONE}$",
]
_TWITTER_DATE = rf"(?i)^[a-z]{{3}} (?:{'|'.join(_MONTHS)}) \d\d \d\d:\d\d:\d\d [+-]\d{{4}} \d{{4}}$"
_DATE_HINT = re.compile(
    rf"\d[-/.年] ?\d+[-/.月] ?\d|^\d{{4}}-\d\d$|(?i:{'|'.join(_MONTHS)}).*\d{{4}}"
)
_CLOCK_ALONE = re.compile(r"(?i)\d\d?:\d\d(:\d\d([.,]\d+)?)? *([ap]m)? *(z|[+-]\d\d:?\d\d)?")
_WORDS = {month: str(number) for number, month in enumerate(_MONTHS, 1)}
_WORDS |= {"+": "1", "-": "-1", "z": "0", "utc": "0", "gmt": "0", "am": "0", "pm": "12"}
_PARTS = "year month day first other hour minute second half utc sign east east_minutes"

Refusal = Callable[[str, int], Exception]  # a cause and a cell's index give the error


def looks_like_date(cells: list[str]) -> bool:
    if not any(map(_DATE_HINT.search, cells)):
        return False
    return bool(np.isfinite(_parts(pa.array(cells, pa.string()))["year"]).mean() > 0.5)


def looks_like_clock(cells: list[str]) -> bool:
    return 2 * sum(bool(_CLOCK_ALONE.fullmatch(cell)) for cell in cells) > len(cells)


def read_dates(
    text: pa.Array, order: str | None, zone: str, refuse: Refusal
) -> tuple[np.ndarray, str | None]:
    """Epoch seconds, NaN where a cell is no date; and "day-first" or "month-first", if known."""
    parts = _parts(text)
    if np.isfinite(parts["first"]).any():
        order = order or _settle_order(parts, refuse)
        day, month = ("first", "other") if order == "day-first" else ("other", "first")
        parts["day"] = np.fmax(parts["day"], parts[day])
        parts["month"] = np.fmax(parts["month"], parts[month])
    hour, minute, second = (np.nan_to_num(parts[name]) for name in ("hour", "minute", "second"))
    valid = (hour <= np.where(np.isnan(parts["half"]), 24, 12)) & (minute < 60) & (second < 61)
    hour = np.where(np.isnan(parts["half"]), hour, hour % 12 + parts["half"])
    midnight = _midnight(parts["year"], parts["month"], np.nan_to_num(parts["day"], nan=1))
    wall = np.where(valid, midnight + hour * HOUR + minute * MINUTE + second, np.nan)
    east = parts["sign"] * (parts["east"] * HOUR + np.nan_to_num(parts["east_minutes"]) * MINUTE)
    east = np.where(np.isnan(east), parts["utc"], east)
    return np.where(np.isnan(east), wall_to_epoch(wall, zone), wall - east), order


def twitter_dates_as_iso(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """A column that is all like `Mon Mar 04 08:25:00 +0000 2024`, in a form that Arrow reads."""
    for cells in (column[:10], column):
        if not pc.all(pc.match_substring_regex(cells, _TWITTER_DATE)).as_py():
            return column
    text = column.cast(pa.binary())
    month, day, clock, east, year = (
        pc.binary_slice(text, *span).cast(pa.string())
        for span in ((4, 7), (8, 10), (11, 19), (20, 25), (26, 30))
    )
    numbers = pa.array([f"-{number:02}-" for number in range(1, 13)])
    month = pc.take(numbers, pc.index_in(pc.ascii_lower(month), pa.array(_MONTHS)))
    return pc.binary_join_element_wise(year, month, day, "T", clock, east, "")


def wall_to_epoch(wall: np.ndarray, zone: str) -> np.ndarray:
    """Seconds on a zone's wall clock as epoch seconds. A repeated hour is its first passing."""
    if zone == "UTC":
        return wall
    whole = np.nan_to_num(wall).astype("datetime64[s]")
    local = pd.DatetimeIndex(whole).tz_localize(
        ZoneInfo(zone), ambiguous=np.ones(len(wall), bool), nonexistent="shift_forward"
    )
    return wall + (local.tz_convert(None).to_numpy() - whole) / np.timedelta64(1, "s")


def _parts(text: pa.Array) -> dict[str, np.ndarray]:
    """Each part of each cell as a number, NaN where the cell has none."""
    parts = {name: np.full(len(text), np.nan) for name in _PARTS.split()}
    text = pc.utf8_lower(pc.utf8_normalize(text, "NFKC"))
    rows = np.arange(len(text))
    for pattern in _PATTERNS:
        found = pc.extract_regex(text, pattern)
        matched = found.is_valid().to_numpy(zero_copy_only=False)
        found = found.filter(matched)
        for field in found.type:
            words = found.field(field.name).dictionary_encode()
            values = np.array([_number(word) for word in words.dictionary.to_pylist()], float)
            parts[field.name][rows[matched]] = values[words.indices.to_numpy()]
        text, rows = text.filter(~matched), rows[~matched]
        if not len(rows):
            break
    return parts


def _number(word: str) -> float:
    return float(_WORDS.get(word.replace(".", ""), word.replace(",", ".")) or "nan")


def _midnight(year: np.ndarray, month: np.ndarray, day: np.ndarray) -> np.ndarray:
    year = np.where(year < 100, year + np.where(year < 69, 2000, 1900), year)
    months = np.nan_to_num((year - 1970) * 12 + month - 1).astype("datetime64[M]")
    first, following = (
        (months + np.timedelta64(n, "M")).astype("datetime64[D]").astype(float) for n in (0, 1)
    )
    valid = np.isfinite(year) & (month >= 1) & (month <= 12) & (day >= 1)
    return np.where(valid & (day <= following - first), (first + day - 1) * DAY, np.nan)


def _settle_order(parts: dict[str, np.ndarray], refuse: Refusal) -> str | None:
    first, other, year = parts["first"], parts["other"], parts["year"]
    rows = np.flatnonzero(np.isfinite(first))
    day_first, month_first = (first > 12).any(), (other > 12).any()
    remedy = "Choose with --time-format day-first or --time-format month-first."
    if day_first and month_first:
        row = int(np.max([(first > 12).argmax(), (other > 12).argmax()]))
        raise refuse("puts day and month in the other order than rows above. Use one.", row)
    if not day_first and not month_first and (first[rows] != other[rows]).any():
        row = rows[(first[rows] != other[rows]).argmax()]
        raise refuse(f"could have the day or the month first, as could every row. {remedy}", row)
    if day_first and (year[rows] < 100).all():
        # 24/03/01, 24/03/02, ...: daily rows with the year first, or one day of each year?
        readings = _midnight(first, other, year)[rows], _midnight(year, other, first)[rows]
        if np.ptp(readings[0]) < np.ptp(readings[1]):
            cause = "could have the year first or last. Give --time-format, such as %y/%m/%d."
            raise refuse(cause, rows[0])
    return "day-first" if day_first else "month-first" if month_first else None
