"""What only a single story's page shows: its curve, its repost tree, and the effect of acting."""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from spreadcast.features.cascades.growth import rows_by_age
from spreadcast.features.cascades.spreaders import BELOW
from spreadcast.graphs.repost_trees import OUTSIDE
from spreadcast.models.cascades.acting import Acting, Timing, acting_on
from spreadcast.models.cascades.briefing import Briefing

_PAST_POINTS = 200
_POINTS_AHEAD = 40


class StoryDetail(NamedTuple):
    curve: pd.DataFrame  # by `age`: the `posts` so far, and then `estimate`, `lower` and `upper`
    tree: pd.DataFrame  # a row for each account, after its `parent`'s
    acting: Acting | None  # on the listed drivers, where they have a forecast

    @classmethod
    def of(cls, briefing: Briefing) -> Self:
        """Of a briefing on one story."""
        timing = acting = None
        if briefing.stories.growth.notna().all():
            timing = Timing.of(briefing, 0)
            if not np.isnan(briefing.outlook.expected).any():
                acting = acting_on(briefing, 0, briefing.settings.drivers, timing)
        return cls(_curve(briefing, timing), _tree(briefing), acting)


def _curve(briefing: Briefing, timing: Timing | None) -> pd.DataFrame:
    story, age = briefing.stories.iloc[0], briefing.outlook.ages[0]
    ages = np.linspace(0, age, _PAST_POINTS)
    posts = rows_by_age(briefing.outlook.stories.cascades, np.zeros(len(ages), int), ages)
    parts = [pd.DataFrame({"age": ages, "posts": posts})]
    ends = ["estimate", "lower", "upper"]
    if timing is not None:
        waits = (briefing.present.horizon - age) * np.linspace(0, 1, _POINTS_AHEAD) ** 2
        come = timing.come_by(waits)
        sizes = {end: story.posts + come * (story[end] - story.posts) for end in ends}
        parts.append(pd.DataFrame({"age": age + waits} | sizes))
    return pd.concat(parts, ignore_index=True).reindex(columns=["age", "posts", *ends])


def _tree(briefing: Briefing) -> pd.DataFrame:
    outlook = briefing.outlook
    story, trees = outlook.stories
    is_account = outlook.nodes.place != OUTSIDE
    nodes = outlook.nodes.part(is_account)
    tree = outlook.accounts(nodes)
    tree.insert(1, "parent", tree.user.reindex(trees.above[nodes.place] - 1).array)
    return tree.assign(
        age=story.time[trees.first_row[nodes.place]] - story.began[0],
        below=nodes.values[:, BELOW].astype(int),
        expected=outlook.expected[is_account],
    )
