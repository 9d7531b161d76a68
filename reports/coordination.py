"""What a briefing says of accounts that act together: a lead, with its evidence."""

from dataclasses import replace

import pandas as pd

from spreadcast.models.coordination import FEWEST_OCCASIONS, LEVEL, Coordination
from spreadcast.reports.charts import chart, line, on_axis
from spreadcast.reports.sections import Section
from spreadcast.reports.wording import excerpt
from spreadcast.tables.values.times import format_time

_GROUPS_TOLD = 3
_GROUPS_DRAWN = 6
_ACCOUNTS_NAMED = 5
_CAUTION = (
    "This is a lead to look into, not a verdict on anyone. Colleagues, one owner's accounts, "
    "scheduling tools and fans with alerts also share together."
)
SAME_STORY_METHOD = (
    "Stories are grouped where their first posts have at least half of their wording in common, or "
    "link to the same page. A correction that quotes a story is grouped with it."
)
COORDINATION_METHOD = (
    "Two accounts are compared with the other pairs in the stories that both shared, so being busy "
    "or liking the same popular stories is no evidence. The test allows for every pair that could "
    f"have been named: chance alone gives any group in at most {LEVEL:.0%} of logs."
)


def coordination_parts(
    found: Coordination, handles: pd.Series | None = None
) -> dict[str, pd.DataFrame]:
    """The tables for a result, with times as text. `handles` has the accounts' names by id."""
    members = found.members.copy()
    if handles is not None and len(handles):
        members.insert(2, "name", members.user.map(handles))
    return {
        "groups": members,
        "group_evidence": _with_dates(found, found.groups, "first", "last"),
        "group_pairs": found.pairs,
        "group_shares": _with_dates(found, found.shares, "time"),
    }


def coordination_lines(found: Coordination, handles: pd.Series | None = None) -> str:
    """A few lines on the strongest groups, or one on why there is none."""
    if found.groups.empty:
        return _why_none(found)
    found = _by_handle(found, handles)
    told = found.groups.group[:_GROUPS_TOLD]
    return "\n".join([_headline(found), *(_group_line(found, group) for group in told), _CAUTION])


def coordination_sections(found: Coordination, handles: pd.Series | None = None) -> list[Section]:
    """The groups, their accounts, and the evidence that an analyst can check."""
    title = "Accounts that act together"
    if found.groups.empty:
        return [Section(title, _why_none(found))]
    members = coordination_parts(found, handles)["groups"]
    found = _by_handle(found, handles)
    parts = coordination_parts(found)
    drawn = found.shares[found.shares.group <= _GROUPS_DRAWN].groupby("group")
    traces = []
    for style, (group, shares) in enumerate(drawn):
        when = on_axis(shares.time, found.calendar, found.zone)
        traces.append(line(when, shares.accounts, f"group {group}", style, "markers"))
    cut = ""
    if len(traces) < len(found.groups):
        cut = f"The chart has {len(traces)} of {len(found.groups):,} groups. "
    return [
        Section(
            title,
            f"{coordination_lines(found)}\n{cut}"
            "The delay is the usual time from a story's start to the "
            "group's shares. A short one with a single source is also what alerts look like.",
            chart(traces, "time", "accounts that shared a story together"),
            parts["group_evidence"],
        ),
        Section(
            "The groups' accounts",
            "How many stories each one shared, and how many of them together with another member.",
            table=members,
        ),
        Section(
            "What the groups shared together",
            "The seconds run from the first of those shares to the last.",
            table=parts["group_shares"],
        ),
        Section(
            "The evidence for each pair",
            "Of the stories that both shared, those that they shared together, beside the number "
            "to expect by chance. Meetings at one sitting are one occasion.",
            table=found.pairs,
            appendix=True,
        ),
    ]


def _by_handle(found: Coordination, handles: pd.Series | None) -> Coordination:
    """With handles in place of ids. Where two accounts have one handle, the id follows it."""
    if handles is None or handles.empty:
        return found
    names = handles.map(excerpt)
    names = names.mask(names.duplicated(keep=False), names + " (" + names.index + ")")

    def named(table: pd.DataFrame, *columns: str) -> pd.DataFrame:
        return table.assign(**{own: table[own].map(names).fillna(table[own]) for own in columns})

    return replace(
        found,
        members=named(found.members, "user"),
        groups=named(found.groups, "source"),
        pairs=named(found.pairs, "user", "other"),
    )


def _headline(found: Coordination) -> str:
    count = len(found.groups)
    groups = "1 group of accounts shares" if count == 1 else f"{count:,} groups of accounts share"
    return f"{groups} stories within {_span(found, found.window)} more often than chance allows."


def _group_line(found: Coordination, group: int) -> str:
    users = found.members.user[found.members.group == group].tolist()
    names = ", ".join(users[:_ACCOUNTS_NAMED])
    if len(users) > _ACCOUNTS_NAMED:
        names += f" and {len(users) - _ACCOUNTS_NAMED:,} more"
    row = found.groups.iloc[group - 1]
    source = "" if pd.isna(row.source) else f", mostly from {row.source}"
    pair = found.pairs[found.pairs.group == group].iloc[0]
    return (
        f"Group {group} ({names}) shared {row.stories:,} stories together{source}. Its closest "
        f"pair met on {pair.together:,} of {pair.common:,} common stories, typically "
        f"{_span(found, pair.seconds)} apart, where chance gives {pair.by_chance:,.2f}."
    )


def _why_none(found: Coordination) -> str:
    if found.tick:
        return (
            f"The log's clock moves in steps of {_span(found, found.tick)}, which is too coarse to "
            "tell whether accounts act together."
        )
    if found.accounts < 2:
        return (
            f"No two accounts have shared {FEWEST_OCCASIONS} stories each, so there is too little "
            "to tell whether any act together."
        )
    return (
        f"No accounts share stories within {_span(found, found.window)} of each other more often "
        f"than chance allows, among the {found.accounts:,} with {FEWEST_OCCASIONS} stories or more."
    )


def _span(found: Coordination, length: float) -> str:
    return f"{round(length, 1):,g} {'s' if found.calendar else 'units of time'}"


def _with_dates(found: Coordination, table: pd.DataFrame, *columns: str) -> pd.DataFrame:
    if not found.calendar:
        return table
    dates = {name: [format_time(t, True, found.zone) for t in table[name]] for name in columns}
    return table.assign(**dates)
