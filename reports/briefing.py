"""The briefing on every live story: its text, its tables and its page."""

from functools import partial
from typing import Any

import pandas as pd

from spreadcast.core.durations import format_duration
from spreadcast.models.cascades.briefing import Briefing
from spreadcast.models.cascades.story_groups import Groups
from spreadcast.reports.briefing_trust import backtest_sections, briefing_trust
from spreadcast.reports.charts import by_name, line
from spreadcast.reports.coordination import (
    COORDINATION_METHOD,
    SAME_STORY_METHOD,
    coordination_lines,
    coordination_parts,
    coordination_sections,
)
from spreadcast.reports.page import Page, Section
from spreadcast.reports.result import Result, show_table
from spreadcast.reports.story_words import (
    account_names,
    counted,
    excerpt,
    growth_range,
    in_words,
    latest_span,
    percent,
    story_name,
    why_no_forecast,
)
from spreadcast.tables.values.times import format_time

_DRAWN = 15  # stories in the chart
_TABLED = 100  # stories on the page
_PRINTED = 20
_NAMED = 3  # drivers beside a story
METHOD = (
    "Growth is learned from the finished stories of this log. It is the typical outcome, and its "
    "range should hold nine times in ten. Each later post is credited to the nearest account above "
    "it that has already joined, so the drivers' figures are parts of that growth and add up to it."
)


def briefing_result(briefing: Briefing, groups: Groups) -> Result:
    parts = briefing_parts(briefing, groups)
    paragraphs = [_answer(briefing, groups)]
    if len(briefing.stories):
        paragraphs.append(_story_lines(briefing, parts["stories"]))
    if len(groups.same_stories):
        paragraphs.append(
            f"The same story twice:\n{show_table(_copies_table(briefing, groups, 40))}"
        )
    paragraphs += [coordination_lines(groups.coordination), briefing_trust(briefing)]
    text = "\n\n".join(filter(None, paragraphs))
    return Result(text, parts, parts["stories"], partial(briefing_page, briefing, groups))


def briefing_parts(briefing: Briefing, groups: Groups) -> dict[str, Any]:
    """What `--json` gives."""
    stories = briefing.stories.join(groups.of_stories).reset_index(drop=True)
    drivers = briefing.drivers
    names = account_names(drivers).groupby(drivers.cascade).agg(", ".join)
    stories.insert(list(stories).index("by_others"), "drivers", stories.cascade.map(names))
    return {
        "as_of": present_time(briefing),
        "horizon": briefing.present.horizon,
        "span": briefing.present.span,
        "passing": briefing.models.passing if briefing.models else None,
        "stories": stories,
        "drivers": drivers,
        "same_stories": groups.same_stories,
        **coordination_parts(groups.coordination),
        "backtests": briefing.backtests,
    }


def briefing_page(briefing: Briefing, groups: Groups) -> Page:
    sections = []
    if len(briefing.stories):
        stories = briefing.stories.join(groups.of_stories)
        sections.append(_stories_section(briefing, stories))
        sections += _growth_sections(stories)
    sections += copies_sections(briefing, groups)
    sections += coordination_sections(groups.coordination) + backtest_sections(briefing)
    method = "\n".join([METHOD, SAME_STORY_METHOD, COORDINATION_METHOD])
    answer, trust = _answer(briefing, groups), briefing_trust(briefing)
    return Page("Briefing", answer, trust, sections, method, page_settings(briefing))


def page_settings(briefing: Briefing) -> dict[str, Any]:
    present = briefing.present
    return {
        "as_of": present_time(briefing),
        "horizon": format_duration(present.horizon, present.history.calendar),
        "finished_stories": len(present.finished),
        "seed": briefing.settings.seed,
    }


def present_time(briefing: Briefing) -> str:
    history = briefing.present.history
    zone = history.reading["options"]["timezone"]
    return format_time(briefing.present.as_of, history.calendar, zone)


def story_outlook(briefing: Briefing, story: Any) -> str:
    """Where a story stands, and where it is going."""
    stands = f"It has {counted(story.posts, 'post')} after {in_words(story.age, briefing)}"
    if story.pace < story.posts:
        stands += (
            f", {f'{story.pace:,}' if story.pace else 'none'} of them in {latest_span(briefing)}"
        )
    if story.trend in ("speeding up", "slowing"):
        stands += f", and is {story.trend}"
    if briefing.models is None or pd.isna(story.growth):
        return f"{stands}."
    more = f"about {story.growth:,} more ({story.growth_lower:,} to {story.growth_upper:,})"
    if not story.growth:
        more = f"no more (at most {story.growth_upper:,})" if story.growth_upper else "no more"
    passing = counted(briefing.models.passing, "post")
    chance = f"Its chance of passing {passing} is {percent(story.chance)}."
    if story.chance == 1:
        chance = f"It has passed {passing}."
    horizon = in_words(briefing.present.horizon, briefing)
    return f"{stands}. Expect {more} by the time it is {horizon} old. {chance}"


def driven_by(briefing: Briefing, count: int) -> list[list[str]]:
    """The leading drivers of each of the first stories, with their figures.

    Without a forecast, those are the reposts so far.
    """
    named: dict[str, list[str]] = {name: [] for name in briefing.stories.cascade[:count]}
    drivers = briefing.drivers[briefing.drivers.cascade.isin(list(named))]
    for name, driver in zip(account_names(drivers), drivers.itertuples(), strict=True):
        role = "author, " if driver.author else ""
        if pd.isna(driver.expected):
            named[driver.cascade].append(f"{name} ({role}{driver.reposts:,} so far)")
        elif driver.expected > 0.5:
            named[driver.cascade].append(f"{name} ({role}{driver.expected:,.0f})")
    return [own[:_NAMED] for own in named.values()]


def copies_sections(briefing: Briefing, groups: Groups) -> list[Section]:
    if groups.same_stories.empty:
        return []
    text = (
        "These have nearly the same words or the same link. The forecast adds up the live copies, "
        "and leaves out any that are yet to be posted."
    )
    return [Section("The same story twice", text, table=_copies_table(briefing, groups, 140))]


def _answer(briefing: Briefing, groups: Groups) -> str:
    stories, when = briefing.stories, present_time(briefing)
    lines = [_nothing_live(briefing)]
    if len(stories):
        first = next(stories.itertuples())
        live = "1 story is" if len(stories) == 1 else f"{len(stories):,} stories are"
        will_grow = pd.notna(first.growth) and first.growth > 0
        leads = "Most growth is expected of" if will_grow else "The busiest is"
        lines = [
            f"{live} live at {when}. {leads} {story_name(first)}.",
            story_outlook(briefing, first),
        ]
        if drivers := driven_by(briefing, 1)[0]:
            come = (
                "It was reposted most from"
                if pd.isna(first.growth)
                else "The most should come through"
            )
            lines[1] += f" {come} {', '.join(drivers)}."
    if len(unforecast := stories[stories.growth.isna()]):
        has = "1 story has" if len(unforecast) == 1 else f"{len(unforecast):,} stories have"
        lines.append(f"{has} no forecast. {why_no_forecast(briefing, unforecast.age.max())}")
    if len(copied := groups.same_stories[groups.same_stories.live_copies > 1]):
        same = next(copied.rename(columns={"same_story": "cascade"}).itertuples())
        more = "" if pd.isna(same.growth) else f", and should gain {growth_range(same)} more"
        lines.append(
            f"{same.live_copies:,} of the live stories are copies of {story_name(same)}. Together "
            f"they have {counted(same.posts, 'post')}{more}."
        )
    if found := len(groups.coordination.groups):
        pushed = groups.of_stories.shared_by.notna().sum()
        lines.append(
            f"{counted(found, 'group')} of accounts may be acting together, and shared "
            f"{pushed or 'none'} of the live stories. That is a lead, not a verdict."
        )
    return "\n".join(lines)


def _nothing_live(briefing: Briefing) -> str:
    present = briefing.present
    silence = in_words(present.as_of - present.stories.time.max(), briefing)
    last = f", and the last post was {silence} ago" if present.is_replay else ""
    return (
        f"Nothing is live at {present_time(briefing)}. The newest story is "
        f"{in_words(present.ages.min(), briefing)} old{last}."
    )


def _story_lines(briefing: Briefing, stories: pd.DataFrame) -> str:
    """A few lines for each story, since its words would not fit a terminal's table."""
    blocks, named = [], driven_by(briefing, _PRINTED)
    for number, story in enumerate(stories[:_PRINTED].itertuples(), 1):
        facts = [
            f"{counted(story.posts, 'post')} in {in_words(story.age, briefing)}",
            f"{story.pace:,} in {latest_span(briefing)}, {story.trend}",
            "no forecast" if pd.isna(story.growth) else f"{growth_range(story)} more",
        ]
        if briefing.models and pd.notna(story.chance):
            facts.append(f"over {briefing.models.passing:,}: {percent(story.chance)}")
        lines = [f"{number:2}. {excerpt(story.cascade, 80)}  {excerpt(story.text, 70)}".rstrip()]
        lines.append("; ".join(facts))
        if drivers := named[number - 1]:
            lines.append(f"driven by {', '.join(drivers)}")
        blocks.append("\n    ".join(filter(None, [*lines, _marks(story)])))
    if hidden := len(stories[_PRINTED:]):
        blocks.append(f"... and {hidden:,} more stories; --out writes them all.")
    return "\n".join(blocks)


def _marks(story: Any) -> str:
    marks = []
    if pd.notna(story.same_story):
        is_first = story.same_story == story.cascade
        marks.append("has copies" if is_first else f"a copy of {excerpt(story.same_story)}")
    if pd.notna(story.shared_by):
        marks.append(f"shared by group {story.shared_by}")
    return "; ".join(marks)


def _stories_section(briefing: Briefing, stories: pd.DataFrame) -> Section:
    calendar, rows = briefing.present.history.calendar, []
    named = driven_by(briefing, _TABLED)
    for number, story in enumerate(stories[:_TABLED].itertuples(), 1):
        notes = [f"id: {excerpt(story.cascade, 80)}", _marks(story)]
        row = {
            "#": number,
            "story": "\n".join(filter(None, [excerpt(story.text, 140), *notes])),
            "age": format_duration(story.age, calendar, 2 if story.age >= 60 else 3),
            "posts": f"{story.posts:,}",
            f"in {latest_span(briefing)}": _stacked([f"{story.pace:,}", story.trend]),
            "more to come": _stacked(growth_range(story).replace(" (", "\n(").splitlines()),
        }
        if briefing.models:
            row[f"chance of over {briefing.models.passing:,}"] = percent(story.chance)
        rows.append(row | {"driven by": _stacked(named[number - 1])})
    text = "By the posts still to come, with the range that should hold nine times in ten."
    text += " Beside each driver are the posts still to come under that account."
    if len(stories) > _TABLED:
        text += f" These are the first {_TABLED} of {len(stories):,}."
    return Section("Live stories", text, table=pd.DataFrame(rows))


def _stacked(lines: list[str]) -> str:
    """A cell of short lines, none of which is broken."""
    return "\n".join(line.replace(" ", "\N{NO-BREAK SPACE}") for line in lines)


def _growth_sections(stories: pd.DataFrame) -> list[Section]:
    drawn = stories[stories.growth.notna()][:_DRAWN]
    if drawn.empty:
        return []
    growth, least, most = drawn[["growth", "growth_lower", "growth_upper"]].to_numpy(float).T
    bars = {"array": most - growth, "arrayminus": growth - least, "thickness": 1}
    trace = line(growth, growth, "more to come", 0, "markers") | {"error_x": bars}
    names = [
        f"{number}. {excerpt(story.text) or excerpt(story.cascade)}"
        for number, story in enumerate(drawn.itertuples(), 1)
    ]
    return [Section("Growth to come", chart=by_name([trace], names, "further posts"))]


def _copies_table(briefing: Briefing, groups: Groups, longest: int) -> pd.DataFrame:
    rows = []
    for same in groups.same_stories[:_TABLED].itertuples():
        row = {
            "story": excerpt(same.text, longest) or excerpt(same.same_story, longest),
            "live copies": same.live_copies,
            "other copies": same.copies - same.live_copies,
            "live posts": same.posts,
            "more to come": growth_range(same),
        }
        if briefing.models:
            row[f"chance of over {briefing.models.passing:,}"] = percent(same.chance)
        rows.append(row)
    return pd.DataFrame(rows)
