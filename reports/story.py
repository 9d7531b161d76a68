"""One story in full, and what acting on it would spare."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from spreadcast.core.durations import DAY, HOUR, MINUTE
from spreadcast.models.cascades.acting import Acting
from spreadcast.models.cascades.briefing import Briefing
from spreadcast.models.cascades.story_detail import StoryDetail
from spreadcast.models.cascades.story_groups import Groups
from spreadcast.reports.briefing import (
    METHOD,
    briefing_parts,
    page_settings,
    page_source,
    present_time,
    story_outlook,
)
from spreadcast.reports.briefing_trust import backtest_sections, briefing_trust
from spreadcast.reports.charts import COLOURS, chart, forecast, line, on_axis, ranked_bars
from spreadcast.reports.coordination import coordination_sections
from spreadcast.reports.page import Page
from spreadcast.reports.repost_tree import tree_chart
from spreadcast.reports.result import Result, show_table
from spreadcast.reports.sections import Section
from spreadcast.reports.story_copies import copies_sections, copies_sentence
from spreadcast.reports.story_tables import driven_by
from spreadcast.reports.story_words import (
    account_names,
    in_words,
    remedy,
    story_name,
    time_unit,
    why_no_forecast,
)
from spreadcast.reports.wording import Worded, counted, excerpt

_BARS = 40  # of the chart of the pace, at most
_BAR_LENGTHS = np.r_[
    1, 5, 15, MINUTE * np.r_[1, 2, 5, 10, 15, 30], HOUR * np.r_[1, 2, 3, 6, 12], DAY
]
_DRAWN = 25  # drivers
_ASSUMPTION = (
    "The effect assumes that nobody takes their place: that nobody whom they would have reached "
    "hears the story from someone else. So it is the most that acting can spare."
)
_DOING = {"block": "Blocking", "correct": "Correcting"}


def story_result(briefing: Briefing, groups: Groups, detail: StoryDetail) -> Result:
    """The briefing has that one story."""
    parts = briefing_parts(briefing, groups) | {"curve": detail.curve, "tree": detail.tree}
    parts["effects"] = detail.acting.effects if detail.acting else None
    tables = [show_table(_driver_table(briefing), 50)] if len(briefing.drivers) else []
    answer = f"{_answer(briefing, groups, detail)}\n{remedy(briefing)}".strip()
    paragraphs = [answer, *tables, _trust(briefing, detail.acting)]
    draw = partial(_page, briefing, groups, detail)
    return Result("\n\n".join(filter(None, paragraphs)), parts, briefing.drivers, draw)


def acting_result(briefing: Briefing, place: int | None, acting: Acting, action: str) -> Result:
    """What `intervene` gives on a run. `place` is the story's in the briefing, if any is live."""
    parts: dict[str, Any] = acting._asdict() | {"action": action, "without": 0, "story": None}
    answer = f"No account is listed: nothing is live at {present_time(briefing)}."
    if place is not None:
        story = briefing.stories.loc[place]
        without = story.posts if pd.isna(story.estimate) else story.estimate
        parts |= {"without": without, "story": story.cascade}
        answer = (
            f"{_acting_answer(briefing, story, acting, action)}\n"
            f"This is about {story_name(story)}. {story_outlook(briefing, story)}"
        )
    sections, tables = [], []
    if len(acting.nodes):
        sections = [Section("Accounts", table=acting.nodes), _delay_section(briefing, acting)]
        tables = [show_table(acting.nodes, 50), show_table(_effect_table(briefing, acting))]
    trust = _trust(briefing, acting)
    if action == "correct" and len(acting.nodes):
        trust = f"A correction is taken to stop each account that gets it. {trust}"
    sections += backtest_sections(briefing)
    draw = partial(
        Page,
        "Intervention",
        answer,
        trust,
        sections,
        METHOD,
        page_settings(briefing),
        page_source(briefing),
    )
    if place is not None and pd.isna(briefing.stories.growth[place]):
        answer += f"\n{remedy(briefing)}"
    return Result("\n\n".join(filter(None, [answer, *tables, trust])), parts, acting.nodes, draw)


def _answer(briefing: Briefing, groups: Groups, detail: StoryDetail) -> str:
    story, marks = briefing.stories.iloc[0], groups.of_stories.iloc[0]
    name = story_name(story, 280)
    lines = [
        f"{name[0].upper()}{name[1:]}, at {present_time(briefing)}.",
        story_outlook(briefing, story),
    ]
    if detail.acting:
        lines.append(_acting_answer(briefing, story, detail.acting, "block"))
    else:
        if drivers := driven_by(briefing, 1)[0]:
            lines[1] += f" It was reposted most from {', '.join(drivers)}."
        if pd.isna(story.growth):
            lines.append(why_no_forecast(briefing, story.age))
    if len(groups.same_stories):
        lines.append(copies_sentence(briefing, next(groups.same_stories.itertuples())))
    if pd.notna(marks.shared_by):
        lines.append(
            f"Accounts that may be acting together shared it (group {marks.shared_by}). That is a "
            "lead, not a verdict."
        )
    return "\n".join(lines)


def _acting_answer(briefing: Briefing, story: pd.Series, acting: Acting, action: str) -> str:
    if pd.isna(story.growth):
        return f"No account is listed. {why_no_forecast(briefing, story.age)}"
    if acting.nodes.empty:
        return "No account is worth stopping: none is expected to draw another post."
    ours = acting.effects.iloc[0]
    accounts = account_names(acting.nodes).iloc[0]
    if len(acting.nodes) > 1:
        accounts += f" and {counted(len(acting.nodes) - 1, 'other account')}"
    return (
        f"{_DOING[action]} {accounts} now would spare about {ours.effect:,.0f} of the "
        f"{story.growth:,} posts to come ({ours.lower:,.0f} to {ours.upper:,.0f}), if nobody takes "
        f"their place. It would then end near {story.estimate - ours.effect:,.0f} posts, and "
        f"otherwise near {story.estimate:,}."
    )


def _trust(briefing: Briefing, acting: Acting | None) -> str:
    assumed = _ASSUMPTION if acting and len(acting.nodes) else ""
    return f"{assumed}\n{briefing_trust(briefing)}".strip()


def _page(briefing: Briefing, groups: Groups, detail: StoryDetail) -> Page:
    sections = _curve_sections(briefing, detail.curve)
    if len(briefing.drivers):
        sections += [_drivers_section(briefing), _tree_section(briefing, detail.tree)]
    if detail.acting and len(detail.acting.nodes):
        sections.append(_delay_section(briefing, detail.acting))
    sections += copies_sections(briefing, groups)
    if groups.of_stories.shared_by.notna().any():
        sections += coordination_sections(groups.coordination, groups.handles)
    title = f"Story {excerpt(briefing.stories.cascade.iloc[0], 80)}"
    answer, trust = _answer(briefing, groups, detail), _trust(briefing, detail.acting)
    sections += backtest_sections(briefing)
    return Page(
        title, answer, trust, sections, METHOD, page_settings(briefing), page_source(briefing)
    )


def _curve_sections(briefing: Briefing, curve: pd.DataFrame) -> list[Section]:
    story, age = briefing.outlook.stories.cascades, briefing.outlook.ages[0]
    zone = story.reading["options"]["timezone"]
    axis = f"time ({zone})" if story.calendar else "time"

    def times(ages: Any) -> np.ndarray:
        return on_axis(story.began[0] + ages, story.calendar, zone)

    past, ahead = curve.dropna(subset="posts"), curve.dropna(subset="estimate")
    traces = [line(times(past.age), past.posts, "so far", 0, "lines")]
    text = ""
    if len(ahead):
        ends = ahead.estimate, ahead.lower, ahead.upper
        traces += forecast(times(ahead.age), *ends, "posts to expect", 1, word="about")
        text = "The band ends in the 90% range. Its shape is that of similar finished stories."
    length = _bar_length(age, story.calendar)
    edges = age - length * np.arange(age // length + 1, -1, -1)  # so that the last bar is whole
    counts, _ = np.histogram((story.time - story.began[0]).clip(max=age), edges)
    middles = times(edges[1:] - length / 2)
    bars = {"type": "bar", "x": middles, "y": counts, "marker": {"color": COLOURS[0]}}
    bars["hovertemplate"] = "%{y:,} posts around %{x}<extra></extra>"
    step = f"new posts every {in_words(length, briefing).removeprefix('1 ')}"
    return [
        Section("Its curve", text, chart(traces, axis, "posts")),
        Section("Its pace", chart=chart([bars], axis, step)),
    ]


def _bar_length(age: float, calendar: bool) -> float:
    """A round length of time, of which a story's age has no more than the chart has bars."""
    multiples = np.outer(10.0 ** np.arange(19), [1, 2, 5]).ravel()
    lengths = np.r_[_BAR_LENGTHS, DAY * multiples] if calendar else multiples
    return float(lengths[lengths.searchsorted(age / _BARS)])


def _driver_table(briefing: Briefing) -> pd.DataFrame:
    """The drivers and the rest, which add up to the forecast."""
    drivers, story = briefing.drivers, briefing.stories.iloc[0]
    names = account_names(drivers) + np.where(drivers.author, " (author)", "")
    table = pd.DataFrame({"account": names, "reposts so far": drivers.reposts})
    if drivers.expected.isna().all():
        return table
    table["more to come"] = drivers.expected
    table.loc[len(table)] = ["everyone else in it", np.nan, story.by_others]
    if story.from_outside:
        table.loc[len(table)] = ["nobody in it", np.nan, story.from_outside]
    table.loc[len(table)] = ["in all", np.nan, story.growth]
    return table.astype({"reposts so far": float, "more to come": float}).round(1)


def _drivers_section(briefing: Briefing) -> Section:
    drivers = briefing.drivers[:_DRAWN]
    values, title = drivers.expected, "posts still to come under the account"
    if values.isna().all():
        values, title = drivers.reposts, "reposts so far"
    figure = ranked_bars(account_names(drivers), values, title)
    text = f"The chart has the first {_DRAWN}." if len(briefing.drivers) > _DRAWN else ""
    table = _driver_table(briefing)
    if "more to come" in table:  # a row of totals would be sorted among the accounts
        text += f" The rows add up to the {briefing.stories.growth.iloc[0]:,} posts to come."
        table = table[:-1]
    return Section("Who drives it", text.strip(), figure, table)


def _tree_section(briefing: Briefing, tree: pd.DataFrame) -> Section:
    unit, axis = 1.0, "age"
    if briefing.present.history.calendar:
        units = {"days": DAY, "hours": HOUR}.items()
        fitting = ((name, length) for name, length in units if tree.age.max() > 3 * length)
        name, unit = next(fitting, ("minutes", MINUTE))
        axis = f"{name} after the first post"
    text = (
        f"The largest branches among its {counted(len(tree), 'account')}. Each hangs from the one "
        "that it heard from, and a larger mark drew more reposts."
    )
    figure = tree_chart(tree, briefing.drivers.user[:_DRAWN], unit, axis)
    return Section("Its repost tree", text, figure)


def _effect_table(briefing: Briefing, acting: Acting) -> pd.DataFrame:
    effects = acting.effects
    whom = {
        "spreadcast": "the listed drivers",
        "top degree": "as many of the most reposted",
        "random": "as many at random",
    }
    return pd.DataFrame(
        {
            "accounts stopped": effects.choice.map(whom),
            "when": [
                Worded(f"in {in_words(wait, briefing)}" if wait else "now", wait)
                for wait in effects.delay
            ],
            "posts spared": effects.effect.round(1),
            "low end": effects.lower.round(),
            "high end": effects.upper.round(),
        }
    )


def _delay_section(briefing: Briefing, acting: Acting) -> Section:
    table = _effect_table(briefing, acting)
    ours = table[acting.effects.choice == "spreadcast"]
    figure = ranked_bars(ours.when, ours["posts spared"], "posts spared")
    text = "Once others have passed it on, stopping these accounts no longer stops those branches."
    text += " The low end and the high end are those of the 90% range of the posts spared."
    wait = f"delay in {time_unit(briefing)}"
    plain = table.assign(when=acting.effects.delay).rename(columns={"when": wait})
    return Section("The cost of acting later", text, figure, table, download=plain)
