"""Numbers, chances, times and names as a reader would write them."""

import math
import re
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import pandas as pd

from spreadcast.core.durations import format_duration

_NEGLIGIBLE = 1e-12
_COUNTLESS = 1e18
_LEAST_CHANCE = 1e-6
_LONGEST_NAME = 40
_UNITS = {"s": "second", "min": "minute", "h": "hour", "d": "day"}
# Controls, and the marks that would turn the direction of the words around a user's text.
_STEERING = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


@dataclass(frozen=True)
class Worded:
    """A table's cell that reads as `text`, and sorts as `value`."""

    text: str
    value: float

    def __str__(self) -> str:
        return self.text


def number(value: float, digits: int = 3) -> str:
    """With so many significant digits or all of its whole part, and never an exponent.

    >>> number(7.45e-05), number(5827.2), number(0.5)
    ('0.0000745', '5,827', '0.5')
    """
    if math.isnan(value):
        return ""
    if abs(value) >= _COUNTLESS:
        return "unlimited" if value > 0 else "-unlimited"
    if abs(value) >= 10 ** (digits - 1):
        return f"{value:,.0f}"
    return "0" if abs(value) < _NEGLIGIBLE else f"{Decimal(f'{value:.{digits}g}'):,f}"


def share(value: float) -> str:
    """A chance or a share as a percentage. Only certainty is 100%.

    >>> share(0.126), share(0.000745), share(0.998)
    ('13%', '0.074%', 'over 99%')
    """
    if 0.99 < value < 1:
        return "over 99%"
    if 0 < value < _LEAST_CHANCE:
        return f"under {share(_LEAST_CHANCE)}"
    return "" if math.isnan(value) else f"{number(100 * value, 2)}%"


def moment(time: Any) -> str:
    """A date to the minute, or a step's number."""
    if pd.isna(time):
        return ""
    if isinstance(time, pd.Timestamp):
        return f"{time:%Y-%m-%d %H:%M}".removesuffix(" 00:00")
    return number(time, 4)


def counted(count: float, noun: str, plural: str = "") -> str:
    """
    >>> counted(1, "post"), counted(1200, "story", "stories")
    ('1 post', '1,200 stories')
    """
    return f"{number(count, 6)} {noun if count == 1 else plural or noun + 's'}"


def duration(length: float, calendar: bool, digits: int = 2) -> str:
    """A length of time in full.

    >>> duration(10_800, True), duration(1, False)
    ('3 hours', '1 step')
    """
    if not calendar:
        return counted(round(length, 0 if length >= 100 else 2), "step")
    short = format_duration(round(length, 1), digits=digits if length >= 60 else 3)
    amount, unit = re.split(r"(?=[a-z]+$)", short, maxsplit=1)
    return counted(float(amount), _UNITS[unit])


def listed(words: list[str]) -> str:
    """
    >>> listed(["a", "b", "c"])
    'a, b and c'
    """
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def cut(text: Any, longest: int) -> str:
    """A user's text, with its line breaks but with nothing that steers the words around it."""
    text = str(text)
    text = text if len(text) <= longest else text[:longest] + "…"
    if text.isprintable():
        return text
    return "\n".join(_STEERING.sub(" ", line) for line in text.split("\n"))


def excerpt(text: Any, longest: int = _LONGEST_NAME) -> str:
    """A user's text on one line. Chinese says as much in half as many characters."""
    if pd.isna(text):
        return ""
    line = " ".join(_STEERING.sub(" ", str(text)[: 10 * longest]).split())
    width = 0
    for place, character in enumerate(line):
        width += 1 + (character >= "\u2e80")
        if width > longest:
            return line[:place].rstrip() + "…"
    return line
