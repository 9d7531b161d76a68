"""Lengths of time, to and from the way people write them."""

import re
from datetime import timedelta

from spreadcast.core.errors import InputError

MINUTE, HOUR, DAY, WEEK = 60.0, 3600.0, 86400.0, 604800.0
_UNITS = {
    spelling: seconds
    for seconds, spellings in {
        0.001: "ms",
        1.0: "s sec secs second seconds step steps",
        MINUTE: "m min mins minute minutes",
        HOUR: "h hr hrs hour hours",
        DAY: "d day days",
        WEEK: "w week weeks",
    }.items()
    for spelling in spellings.split()
}

Duration = str | float | timedelta


def parse_duration(value: Duration, option: str) -> float:
    """Seconds, or plain steps where no unit is given.

    >>> parse_duration("1.5h", "--window")
    5400.0
    """
    text = str(value.total_seconds() if isinstance(value, timedelta) else value).strip()
    match = re.fullmatch(r"(\d+\.?\d*(?:e[+-]?\d\d?)?|\.\d+) *([a-zA-Z]*)", text)
    # A capital M is as often a month as a minute.
    if match and match[2] != "M" and (unit := _UNITS.get(match[2].lower() or "s")):
        seconds = float(match[1]) * unit
        if seconds > 0:
            return seconds
    raise InputError(
        f"{option} {text!r} is not a positive duration. Write one like 90s, 15min, 12h, 7d or 2w."
    )


def require_unit(value: Duration | None, option: str) -> None:
    """On dated data, a bare 24 could be seconds, hours or days."""
    if value is None or isinstance(value, timedelta):
        return
    parse_duration(value, option)
    if bare := re.fullmatch(r"(.*[\d.]) *(steps?)?", str(value).strip().lower()):
        number = bare[1]
        raise InputError(
            f"{option} {value} needs a unit, as the times are dates. Write {number}min, {number}h "
            f"or {number}d."
        )


def format_duration(seconds: float, calendar: bool = True, digits: int = 3) -> str:
    """In the largest unit that fits, or as a plain number for step-numbered logs.

    >>> format_duration(604800)
    '7d'
    """
    if not calendar:
        return f"{seconds:.10g}"
    for name, unit in (("d", DAY), ("h", HOUR), ("min", MINUTE)):
        if seconds >= unit:
            return (
                f"{seconds / unit:.{digits}g}{name}"
                if seconds < 100 * unit
                else f"{seconds / unit:.0f}{name}"
            )
    return f"{seconds:.3g}s"
