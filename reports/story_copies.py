"""Stories that are copies of one another, as the briefing and a story's page both tell them."""

from typing import Any

import pandas as pd

from spreadcast.models.cascades.briefing import Briefing
from spreadcast.models.cascades.story_groups import Groups
from spreadcast.reports.sections import Section
from spreadcast.reports.story_words import growth_range, growth_values, percent
from spreadcast.reports.wording import Worded, counted, excerpt

GROUPING = (
    "Copies are found by their wording or their link, and not by their meaning. A text that "
    "quotes only part of another, or is filled in anew with other names, places and numbers, can "
    "be missed. Short texts that differ in one key word can be joined. Read the texts before you "
    "rely on a sum."
)
_TABLED = 2000  # rows on the page
_NUMBERED = 8  # live copies beside a group


def copies_sections(briefing: Briefing, groups: Groups) -> list[Section]:
    """The groups, and each of their copies."""
    title = "The same story twice"
    if groups.same_stories.empty:
        has_texts = briefing.stories.text.notna().any()
        return [Section(title, f"No copy was found. {GROUPING}")] if has_texts else []
    text = (
        "The forecast and the chance are of the live copies together. They leave out the other "
        f"copies, and any that are yet to be posted. {GROUPING}"
    )
    same = groups.same_stories[:_TABLED]
    plain = {
        "first copy": same.same_story,
        "story": same.text,
        "live copies": same.live_copies,
        "live posts": same.posts,
        **growth_values(briefing, same),
        "other copies": same.copies - same.live_copies,
        "their posts": same.all_posts - same.posts,
    }
    table, total = copies_table(briefing, groups, 140), len(groups.same_stories)
    summed = Section(title, text, table=table, total_rows=total, download=pd.DataFrame(plain))
    return [summed, _each_copy(briefing, groups)]


def copies_table(briefing: Briefing, groups: Groups, longest: int) -> pd.DataFrame:
    """A row for each group, under the text of its leading live copy."""
    rows = []
    live = groups.copies.dropna(subset="number").groupby("same_story").number.agg(list)
    for same in groups.same_stories[:_TABLED].itertuples():
        row = {
            "story": excerpt(same.text, longest) or excerpt(same.same_story, longest),
            "live copies": _numbers(live.get(same.same_story, [])),
            "live posts": same.posts,
            "more to come": Worded(growth_range(same), same.growth),
        }
        if briefing.models:
            row[f"chance of over {briefing.models.passing:,}"] = Worded(
                percent(same.chance), same.chance
            )
        others = same.copies - same.live_copies
        rows.append(row | {"other copies": others, "their posts": same.all_posts - same.posts})
    return pd.DataFrame(rows)


def copies_sentence(briefing: Briefing, same: Any) -> str:
    """What a story's page says of its group, which is a row of `same_stories`."""
    if not same.live_copies:
        posts = counted(same.all_posts, "post")
        return f"It is one of {same.copies:,} copies, with {posts} in all. None is live."
    live = f"The {same.live_copies:,} live ones have"
    live = "The live one has" if same.live_copies == 1 else live
    said = f"It is one of {same.copies:,} copies. {live} {counted(same.posts, 'post')}"
    said += "." if pd.isna(same.growth) else f", and should gain {growth_range(same)} more."
    if briefing.models and same.live_copies > 1 and same.chance < 1:
        passing = counted(briefing.models.passing, "post")
        said += f" Their chance of passing {passing} together is {percent(same.chance)}."
    if others := same.copies - same.live_copies:
        rest = "1 copy that is no longer live has"
        rest = rest if others == 1 else f"{others:,} copies that are no longer live have"
        said += f" Apart from that, {rest} {counted(same.all_posts - same.posts, 'post')}."
    return said


def _numbers(numbers: list[int]) -> str:
    named = ", ".join(f"#{number}" for number in numbers[:_NUMBERED])
    hidden = len(numbers) - _NUMBERED
    return f"{named} and {hidden:,} more" if hidden > 0 else named or "none"


def _each_copy(briefing: Briefing, groups: Groups) -> Section:
    order = pd.Index(groups.same_stories.same_story).get_indexer(groups.copies.same_story)
    copies = groups.copies.iloc[order.argsort(kind="stable")[:_TABLED]]
    rows = [
        {
            "live story": "not live" if pd.isna(copy.number) else f"#{copy.number}",
            "story": f"{excerpt(copy.text, 140)}\nid: {copy.cascade}".strip(),
            "posts": copy.posts,
            "more to come": Worded(growth_range(copy), copy.growth),
        }
        for copy in copies.itertuples()
    ]
    plain = {
        "first copy": copies.same_story,
        "live story": copies.number,
        "id": copies.cascade,
        "story": copies.text,
        "posts": copies.posts,
        **growth_values(briefing, copies),
    }
    text = "Group by group, with each live copy's number in the briefing's list of live stories."
    table, download = pd.DataFrame(rows), pd.DataFrame(plain)
    return Section("Each copy", text, table=table, total_rows=len(groups.copies), download=download)
