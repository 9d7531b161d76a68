"""Live stories that are copies of one another, and accounts that act together."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from spreadcast.features.same_story import same_stories
from spreadcast.graphs.cascades import Cascades, merged
from spreadcast.models.cascades.briefing import Briefing, growth_table
from spreadcast.models.cascades.present import Present
from spreadcast.models.coordination import Coordination, find_coordination


class Groups(NamedTuple):
    of_stories: pd.DataFrame  # `same_story` and `shared_by`, with the index of the briefing's
    same_stories: pd.DataFrame
    coordination: Coordination


def find_groups(briefing: Briefing) -> Groups:
    """Both look at the finished stories too, since evidence builds up over many."""
    everything, names = _all_stories(briefing.present)
    first = same_stories(everything, texts=everything.texts.tolist())
    coordination = find_coordination(everything, same_story=first)
    known = pd.Index(everything.names.to_pandas())
    shown = names[briefing.outlook.stories.cascades.names.to_pandas()].to_numpy()
    origin = first[known.get_indexer(shown)]

    pushes = coordination.shares[coordination.shares.cascade.isin(shown)]
    groups = pushes.groupby("cascade").group.agg(lambda own: sorted(set(own)))
    of_stories = {
        "same_story": pd.Series(known[origin]).where(np.bincount(first)[origin] > 1),
        "shared_by": [", ".join(map(str, groups.get(name, ()))) or None for name in shown],
    }
    copies = _same_story_table(briefing, everything, first, origin)
    return Groups(pd.DataFrame(of_stories), copies, coordination)


def _all_stories(present: Present) -> tuple[Cascades, pd.Series]:
    """The history with the live stories, and each live story's name in that."""
    history, live = present.history, present.stories
    names = live.names
    if live is not history:
        own, earlier = live.names, present.live.in_history
        is_namesake = pc.is_in(own, history.names).to_numpy(zero_copy_only=False)
        apart = pc.if_else(is_namesake, pc.utf8_replace_slice(own, 0, 0, "live "), own)
        names = pc.if_else(earlier >= 0, history.names.take(earlier.clip(0)), apart)
        history = merged(history, replace(live, names=names))
    return history, names.to_pandas().set_axis(live.names.to_pandas())


def _same_story_table(
    briefing: Briefing, everything: Cascades, first: np.ndarray, origin: np.ndarray
) -> pd.DataFrame:
    """A row for each group with a story that is shown, whose forecast is the sum of theirs.

    Adding quantiles takes the copies to rise and fall together, which gives the widest range.
    """
    outlook = briefing.outlook
    copies = np.flatnonzero(np.bincount(first)[origin] > 1)
    groups, group = np.unique(origin[copies], return_inverse=True)
    live = np.bincount(group, minlength=len(groups))
    posts = np.bincount(group, outlook.posts[copies], len(groups)).astype(int)
    members = growth_table(outlook.posts[copies], outlook.more[copies], None)
    more = pd.DataFrame(np.round(outlook.more[copies])).groupby(group).sum(min_count=1).to_numpy()
    growth = growth_table(posts, more, briefing.models.passing if briefing.models else None)
    for column in ("growth_lower", "growth_upper"):  # so that the rows add up, rounding and all
        growth[column] = members[column].groupby(group).sum(min_count=1)
    growth = growth.assign(lower=posts + growth.growth_lower, upper=posts + growth.growth_upper)
    table = {
        "same_story": everything.names.take(groups).to_pandas(),
        "text": everything.texts[groups].array,
        "copies": np.bincount(first)[groups],
        "all_posts": np.bincount(first, np.diff(everything.start))[groups].astype(int),
        "live_copies": live,
        "posts": posts,
    }
    by_growth = pd.DataFrame(table).join(growth).sort_values(["growth", "posts"], ascending=False)
    return by_growth.reset_index(drop=True)
