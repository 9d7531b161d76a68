"""How a briefing words a story, a length of time and a chance, for a reader in a hurry."""

from typing import Any

import pandas as pd

from spreadcast.core.durations import format_duration
from spreadcast.models.cascades.briefing import Briefing
from spreadcast.models.cascades.size import FEWEST_CASCADES, finished_cascades
from spreadcast.reports.wording import duration, excerpt


def story_name(story: Any, longest: int = 70) -> str:
    """By its words if the log has them, and otherwise by its id."""
    words = excerpt(story.text, longest)
    return f"“{words}”" if words else f"story {excerpt(story.cascade, longest)}"


def account_names(accounts: pd.DataFrame, with_id: bool = False) -> pd.Series:
    """Handles where the export has them, and ids elsewhere. `with_id` cuts neither short."""
    ids = accounts["user" if "user" in accounts else "node"]
    names = accounts["name"].fillna(ids) if "name" in accounts else ids
    if with_id:
        return names.where(names == ids, names.astype(str) + " (" + ids.astype(str) + ")")
    return names.map(excerpt).astype(object)


def in_words(length: float, briefing: Briefing) -> str:
    return duration(length, briefing.present.history.calendar)


def latest_span(briefing: Briefing) -> str:
    return "the last " + in_words(briefing.present.span, briefing).removeprefix("1 ")


def time_unit(briefing: Briefing) -> str:
    return "seconds" if briefing.present.history.calendar else "steps"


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


def growth_values(briefing: Briefing, stories: pd.DataFrame) -> dict[str, pd.Series]:
    """The forecast's columns for a download, with one number in a cell."""
    columns = {
        "more to come": stories.growth,
        "more to come, low end": stories.growth_lower,
        "more to come, high end": stories.growth_upper,
    }
    if briefing.models and "chance" in stories:
        columns[f"chance of over {briefing.models.passing:,}"] = stories.chance
    return columns


def why_no_forecast(briefing: Briefing, age: float) -> str:
    horizon, finished = _horizon_for(briefing, age)
    if finished < FEWEST_CASCADES:
        return (
            f"A forecast learns from at least {FEWEST_CASCADES} stories that were followed for "
            f"{in_words(horizon, briefing)}, and this log has {finished}."
        )
    return f"Forecasts end at the age of {in_words(briefing.present.horizon, briefing)}."


def remedy(briefing: Briefing) -> str:
    """What would give every story a forecast. It is for whoever runs the command, not a page."""
    ages = briefing.stories.age[briefing.stories.growth.isna()]
    if ages.empty:
        return ""
    horizon, finished = _horizon_for(briefing, ages.max())
    if finished < FEWEST_CASCADES:
        return "Give more history."
    length = format_duration(horizon, briefing.present.history.calendar, 2)
    return f"For an older story, give --horizon {length}."


def _horizon_for(briefing: Briefing, age: float) -> tuple[float, int]:
    """A horizon that a story of this age has not reached, and the stories followed for so long."""
    present = briefing.present
    horizon = present.horizon if age < present.horizon else 2 * age
    return horizon, len(finished_cascades(present.history, horizon))
