"""The briefing on every live story: its text, its tables and its page."""

from functools import partial
from typing import Any

import pandas as pd

from spreadcast.core.durations import format_duration
from spreadcast.models.cascades.briefing import Briefing
from spreadcast.models.cascades.story_groups import Groups
from spreadcast.reports.briefing_trust import backtest_sections, briefing_trust
from spreadcast.reports.coordination import (
    COORDINATION_METHOD,
    SAME_STORY_METHOD,
    coordination_lines,
    coordination_parts,
    coordination_sections,
)
from spreadcast.reports.page import Page
from spreadcast.reports.result import Result, show_table
from spreadcast.reports.sections import Source
from spreadcast.reports.story_copies import GROUPING, copies_sections, copies_table
from spreadcast.reports.story_lookup import lookup_section
from spreadcast.reports.story_tables import (
    driven_by,
    growth_sections,
    stories_section,
    story_lines,
)
from spreadcast.reports.story_words import (
    account_names,
    growth_range,
    in_words,
    latest_span,
    percent,
    remedy,
    story_name,
    why_no_forecast,
)
from spreadcast.reports.wording import counted
from spreadcast.tables.values.times import format_time

METHOD = (
    "Growth is learned from the finished stories of this log. It is the typical outcome, and its "
    "range should hold nine times in ten. Each later post is credited to the nearest account above "
    "it that has already joined, so the drivers' figures are parts of that growth and add up to it."
)


def briefing_result(briefing: Briefing, groups: Groups) -> Result:
    parts = briefing_parts(briefing, groups)
    paragraphs = [f"{_answer(briefing, groups)}\n{remedy(briefing)}".strip()]
    if len(briefing.stories):
        paragraphs.append(story_lines(briefing, parts["stories"]))
    if len(groups.same_stories):
        table = show_table(copies_table(briefing, groups, 40))
        paragraphs.append(f"The same story twice:\n{table}\n{GROUPING}")
    paragraphs += [
        coordination_lines(groups.coordination, groups.handles),
        briefing_trust(briefing),
    ]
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
        "copies": groups.copies,
        **coordination_parts(groups.coordination, groups.handles),
        "backtests": briefing.backtests,
    }


def briefing_page(briefing: Briefing, groups: Groups) -> Page:
    sections = []
    if len(briefing.stories):
        stories = briefing.stories.join(groups.of_stories)
        sections.append(stories_section(briefing, stories))
        sections += [*growth_sections(stories), lookup_section(briefing, story_outlook)]
    sections += copies_sections(briefing, groups)
    sections += coordination_sections(groups.coordination, groups.handles)
    sections += backtest_sections(briefing)
    method = "\n".join([METHOD, SAME_STORY_METHOD, COORDINATION_METHOD])
    answer, trust = _answer(briefing, groups), briefing_trust(briefing)
    settings, source = page_settings(briefing), page_source(briefing)
    return Page("Briefing", answer, trust, sections, method, settings, source)


def page_source(briefing: Briefing) -> Source:
    present = briefing.present
    holds = counted(len(present.history), "story", "stories")
    last = present.stories.time.max(initial=present.history.time.max())
    return Source.of_log(present.history, holds, last)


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
