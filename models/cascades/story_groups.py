"""Live stories that are copies of one another, and accounts that act together."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from spreadcast.features.same_story import same_stories
from spreadcast.graphs.cascades import Cascades, merged
from spreadcast.models.cascades.briefing import Briefing
from spreadcast.models.cascades.present import Present
from spreadcast.models.coordination import Coordination, find_coordination


class Groups(NamedTuple):
    of_stories: pd.DataFrame  # `same_story` and `shared_by`, with the index of the briefing's
    same_stories: pd.DataFrame
    copies: pd.DataFrame  # every story of those groups, the live ones first
    coordination: Coordination
    handles: pd.Series  # of the accounts that `coordination` names, by id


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
    live = known.get_indexer(names.iloc[briefing.live.place])
    same, copies = _same_story_tables(briefing, everything, first, origin, live)
    handles = _handles(everything, coordination)
    return Groups(pd.DataFrame(of_stories), same, copies, coordination, handles)


def _handles(stories: Cascades, coordination: Coordination) -> pd.Series:
    if stories.posts is None:
        return pd.Series(dtype=object)
    named = {*coordination.members.user, *coordination.groups.source.dropna()}
    return stories.posts[stories.posts.user.isin(named)].groupby("user")["name"].last().dropna()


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


def _same_story_tables(
    briefing: Briefing,
    everything: Cascades,
    first: np.ndarray,
    origin: np.ndarray,
    live: np.ndarray,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A row for each group with a story that is shown, and a row for each of their copies.

    A group's forecast is the sum of its live copies', whether those are shown or not. `live` has
    the place in `everything` of each story of `briefing.live`.
    """
    present, counts = briefing.present, np.bincount(first)
    groups = np.unique(origin[counts[origin] > 1])
    rows = np.flatnonzero(np.isin(first[live], groups))
    forecasts, group = briefing.live.only(rows), groups.searchsorted(first[live[rows]])
    members = forecasts.table(present, None)
    summed = forecasts.summed(group, len(groups))
    growth = summed.table(present, briefing.models.passing if briefing.models else None)
    for end in ("lower", "upper"):  # so that the rows add up, rounding and all
        growth[f"growth_{end}"] = members[f"growth_{end}"].groupby(group).sum(min_count=1)
        growth[end] = summed.posts + growth[f"growth_{end}"]

    others = np.setdiff1d(np.flatnonzero(np.isin(first, groups)), live)
    places = np.r_[live[rows], others]
    copies = pd.DataFrame(
        {
            "same_story": everything.names.take(first[places]).to_pandas(),
            "cascade": everything.names.take(places).to_pandas(),
            "text": everything.texts[places].array,
            "number": pd.Series(rows + 1, dtype="Int64"),
            "posts": np.r_[forecasts.posts, np.diff(everything.start)[others]],
        }
    ).join(members[["growth", "growth_lower", "growth_upper"]])
    leaders = np.unique(first[places], return_index=True)[1]
    table = {
        "same_story": everything.names.take(groups).to_pandas(),
        "text": copies.text[leaders].array,
        "copies": counts[groups],
        "all_posts": np.bincount(first[places], copies.posts)[groups].astype(int),
        "live_copies": np.bincount(group, minlength=len(groups)),
        "posts": summed.posts,
    }
    by_growth = pd.DataFrame(table).join(growth).sort_values(["growth", "posts"], ascending=False)
    return by_growth.reset_index(drop=True), copies
