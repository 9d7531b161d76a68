"""The live stories, listed for a terminal and for a page."""

from typing import Any

import numpy as np
import pandas as pd

from spreadcast.models.cascades.briefing import Briefing
from spreadcast.reports.charts import by_name, ranges
from spreadcast.reports.result import REST_OF_TABLE
from spreadcast.reports.sections import Section
from spreadcast.reports.story_words import (
    account_names,
    growth_range,
    growth_values,
    in_words,
    latest_span,
    percent,
    time_unit,
)
from spreadcast.reports.wording import Worded, counted, excerpt

_DRAWN = 15  # stories in the chart
_TABLED = 2000  # stories on the page
_PRINTED = 20
_NAMED = 3  # drivers beside a story
_LEAST_NAMED = 0.5  # posts to come under a driver who is named there


def driven_by(briefing: Briefing, count: int) -> list[list[str]]:
    """The leading drivers of each of the first stories, with their figures.

    Without a forecast, those are the reposts so far.
    """
    named: dict[str, list[str]] = {name: [] for name in briefing.stories.cascade[:count]}
    drivers = briefing.drivers[briefing.drivers.cascade.isin(list(named))]
    for name, driver in zip(account_names(drivers), drivers.itertuples(), strict=True):
        role = "author, " if driver.author else ""
        if pd.isna(driver.expected):
            named[driver.cascade].append(
                f"{name} ({role}{counted(driver.reposts, 'repost')} so far)"
            )
        elif driver.expected > _LEAST_NAMED:
            posts = counted(round(driver.expected), "post")
            named[driver.cascade].append(f"{name} ({role}{posts})")
    return [own[:_NAMED] for own in named.values()]


def story_lines(briefing: Briefing, stories: pd.DataFrame) -> str:
    """A few lines for each story, since its words would not fit a terminal's table."""
    blocks, named = [], driven_by(briefing, _PRINTED)
    for number, story in enumerate(stories[:_PRINTED].itertuples(), 1):
        facts = [
            f"{counted(story.posts, 'post')} in {in_words(story.age, briefing)}",
            _pace(briefing, story),
            "no forecast" if pd.isna(story.growth) else f"{growth_range(story)} more",
        ]
        if briefing.models and pd.notna(story.chance):
            facts.append(f"over {briefing.models.passing:,}: {percent(story.chance)}")
        lines = [f"{number:2}. {excerpt(story.cascade, 80)}  {excerpt(story.text, 70)}".rstrip()]
        lines.append("; ".join(facts))
        if drivers := named[number - 1]:
            lines.append(f"driven by {', '.join(drivers)}")
        blocks.append("\n    ".join(filter(None, [*lines, _marks(story, number, stories)])))
    if hidden := len(stories[_PRINTED:]):
        blocks.append(f"... and {hidden:,} more stories; {REST_OF_TABLE}")
    return "\n".join(blocks)


def _pace(briefing: Briefing, story: Any) -> str:
    if story.age < briefing.present.span:  # all of its posts are that recent
        return str(story.trend)
    return f"{story.pace:,} in {latest_span(briefing)}, {story.trend}"


def _marks(story: Any, number: int, stories: pd.DataFrame) -> str:
    """What ties a story to others, which are named by their place in the list."""
    marks = []
    if pd.notna(story.same_story):
        places = np.flatnonzero(stories.same_story.isin([story.same_story])) + 1
        others = [f"#{place}" for place in places[: _NAMED + 2] if place != number]
        named = ", ".join(others[:_NAMED]) + ", ..." * (len(others) > _NAMED)
        marks.append(f"the same story as {named or 'one that is no longer live'}")
    if pd.notna(story.shared_by):
        marks.append(f"shared by group {story.shared_by}")
    return "; ".join(marks)


def stories_section(briefing: Briefing, stories: pd.DataFrame) -> Section:
    rows = []
    named = driven_by(briefing, _TABLED)
    for number, story in enumerate(stories[:_TABLED].itertuples(), 1):
        words = excerpt(story.text, 140)
        notes = [f"id: {story.cascade}" if words else story.cascade, _marks(story, number, stories)]
        more = growth_range(story).replace(" (", "\n(")
        row = {
            "#": number,
            "story": "\n".join(filter(None, [words, *notes])),
            "age": Worded(in_words(story.age, briefing), story.age),
            "posts": story.posts,
            f"in {latest_span(briefing)}": Worded(f"{story.pace:,}\n{story.trend}", story.pace),
            "more to come": Worded(more, story.growth),
        }
        if briefing.models:
            row[f"chance of over {briefing.models.passing:,}"] = Worded(
                percent(story.chance), story.chance
            )
        rows.append(row | {"driven by": "\n".join(named[number - 1])})
    text = "By the posts still to come, with the range that should hold nine times in ten."
    text += " Beside each driver are the posts still to come under that account."
    table, download = pd.DataFrame(rows), _plain_stories(briefing, stories[:_TABLED])
    return Section("Live stories", text, table=table, total_rows=len(stories), download=download)


def _plain_stories(briefing: Briefing, stories: pd.DataFrame) -> pd.DataFrame:
    drivers = briefing.drivers[~(briefing.drivers.expected <= _LEAST_NAMED)]
    names = account_names(drivers, with_id=True).groupby(drivers.cascade).agg(", ".join)
    columns = {
        "#": np.arange(len(stories)) + 1,
        "id": stories.cascade,
        "story": stories.text,
        f"age in {time_unit(briefing)}": stories.age,
        "posts": stories.posts,
        f"in {latest_span(briefing)}": stories.pace,
        "trend": stories.trend,
        **growth_values(briefing, stories),
        "driven by": stories.cascade.map(names),
        "first copy": stories.same_story,
        "shared by group": stories.shared_by,
    }
    return pd.DataFrame(columns)


def growth_sections(stories: pd.DataFrame) -> list[Section]:
    drawn = stories[stories.growth.notna()][:_DRAWN]
    if drawn.empty:
        return []
    growth, least, most = drawn[["growth", "growth_lower", "growth_upper"]].to_numpy(float).T
    trace = ranges(growth, least, most, "more to come")
    names = [
        f"{number}. {excerpt(story.text) or excerpt(story.cascade)}"
        for number, story in enumerate(drawn.itertuples(), 1)
    ]
    text = (
        f"The first {len(drawn)} of {len(stories):,} stories." if len(drawn) < len(stories) else ""
    )
    return [Section("Growth to come", text, by_name([trace], names, "further posts"))]
