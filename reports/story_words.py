"""How a briefing words a story, a length of time and a chance, for a reader in a hurry."""

import re
from typing import Any

import pandas as pd

from spreadcast.core.durations import format_duration
from spreadcast.models.cascades.briefing import Briefing
from spreadcast.models.cascades.examples import FEWEST_CASCADES, finished_cascades

_LONGEST_NAME = 40
_UNITS = {"s": "second", "min": "minute", "h": "hour", "d": "day"}
# Controls, and the marks that would turn the direction of the words around a user's text.
_STEERING = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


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


def story_name(story: Any, longest: int = 70) -> str:
    """By its words if the log has them, and otherwise by its id."""
    words = excerpt(story.text, longest)
    return f"“{words}”" if words else f"story {excerpt(story.cascade, longest)}"


def account_names(accounts: pd.DataFrame) -> pd.Series:
    """Handles where the export has them, and ids elsewhere."""
    ids = accounts["user" if "user" in accounts else "node"]
    names = accounts["name"].fillna(ids) if "name" in accounts else ids
    return names.map(excerpt).astype(object)


def in_words(length: float, briefing: Briefing) -> str:
    """A length of time in full, such as 3 hours."""
    if not briefing.present.history.calendar:
        return counted(round(length, 0 if length >= 100 else 2), "step")
    short = format_duration(round(length, 1), digits=2 if length >= 60 else 3)
    number, unit = re.split(r"(?=[a-z]+$)", short, maxsplit=1)
    return counted(float(number), _UNITS[unit])


def latest_span(briefing: Briefing) -> str:
    return "the last " + in_words(briefing.present.span, briefing).removeprefix("1 ")


def counted(count: float, noun: str, plural: str = "") -> str:
    """
    >>> counted(1, "post"), counted(1200, "story", "stories")
    ('1 post', '1,200 stories')
    """
    return f"{count:,.10g} {noun if count == 1 else plural or noun + 's'}"


def percent(chance: float) -> str:
    """No forecast is certain, so only what has happened already is 100%."""
    if pd.isna(chance):
        return ""
    if chance == 1:
        return "already"
    return "under 1%" if chance < 0.01 else "over 99%" if chance > 0.99 else f"{chance:.0%}"


def growth_range(story: Any) -> str:
    if pd.isna(story.growth):
        return "no forecast"
    return f"{story.growth:,} ({story.growth_lower:,} to {story.growth_upper:,})"


def why_no_forecast(briefing: Briefing, age: float) -> str:
    """The reason, and the horizon that would give one if the log is long enough for it."""
    present = briefing.present
    horizon = present.horizon if age < present.horizon else 2 * age
    finished = len(finished_cascades(present.history, horizon))
    if finished < FEWEST_CASCADES:
        return (
            f"A forecast learns from at least {FEWEST_CASCADES} stories that were followed for "
            f"{in_words(horizon, briefing)}, and this log has {finished}. Give more history."
        )
    return (
        f"Forecasts end at the age of {in_words(present.horizon, briefing)}. For an older story, "
        f"give --horizon {format_duration(horizon, present.history.calendar, 2)}."
    )
