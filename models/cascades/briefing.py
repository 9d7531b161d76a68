"""One account of every live story: its size, pace and drivers all come from here."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from spreadcast.features.cascades.spreaders import DRAWN
from spreadcast.graphs.cascades import Cascades
from spreadcast.graphs.repost_trees import AUTHOR, OUTSIDE
from spreadcast.models.backtest import Backtest
from spreadcast.models.cascades.chances import LEVELS, LOWER, MEDIAN, UPPER, chance_of_passing
from spreadcast.models.cascades.drivers import Nodes, Stories, leading
from spreadcast.models.cascades.examples import FEWEST_CASCADES
from spreadcast.models.cascades.present import BUSY, Present
from spreadcast.models.cascades.settings import BriefSettings
from spreadcast.models.cascades.size import whole_sizes
from spreadcast.models.cascades.story_models import StoryModels


class Outlook(NamedTuple):
    """The stories that are shown, in order of their start."""

    stories: Stories
    ages: np.ndarray
    posts: np.ndarray
    more: np.ndarray  # (stories, LEVELS): the posts still to come, or NaN without a forecast
    nodes: Nodes  # whose `moment` is their story
    expected: np.ndarray  # further posts under each node, or NaN

    def part(self, story: int) -> tuple[Nodes, np.ndarray]:
        """One story's nodes, and what is expected under them."""
        own = self.nodes.moment == story
        return self.nodes.part(own), self.expected[own]

    def accounts(self, nodes: Nodes) -> pd.DataFrame:
        """Each node's `user`, any `name`, whether it is the `author`, and its `reposts` so far."""
        cascades = self.stories.cascades
        table = pd.DataFrame({"user": cascades.users.take(nodes.user).to_pandas()})
        if cascades.posts is not None and cascades.posts["name"].notna().any():
            named = cascades.posts[cascades.posts.user.isin(table.user)]
            table["name"] = table.user.map(named.groupby("user")["name"].last())
        return table.assign(
            author=nodes.place == AUTHOR, reposts=nodes.values[:, DRAWN].astype(int)
        )


@dataclass(frozen=True, eq=False)
class Briefing:
    present: Present
    settings: BriefSettings
    models: StoryModels | None  # None if nothing is live, or too few stories have finished
    outlook: Outlook
    stories: pd.DataFrame  # by expected growth; the index is the story's place in `outlook`
    drivers: pd.DataFrame
    backtests: dict[str, Backtest]


def forecast_stories(present: Present, settings: BriefSettings, story: Any = None) -> Briefing:
    """Forecast the live stories, or the one that `story` names, live or not."""
    is_young = present.ages < present.horizon
    more = np.full((is_young.sum(), len(LEVELS)), np.nan)
    models = None
    if is_young.any() and len(present.finished) >= FEWEST_CASCADES:
        models = StoryModels.fit(present, settings)
        young = present.stories.only(is_young)
        _, more = models.whole.size.quantiles(young, present.ages[is_young], present.horizon)
    is_shown = (is_young & (present.latest(2) > 0)) | (present.latest() >= BUSY)
    is_shown[is_young] |= np.round(more[:, MEDIAN]) >= 1
    if story is not None:
        is_shown = np.arange(len(is_shown)) == present.find(story, is_shown)
    shown_more = np.full((is_shown.sum(), len(LEVELS)), np.nan)
    shown_more[is_young[is_shown]] = more[is_shown[is_young]]

    outlook = _outlook(present.stories.only(is_shown), present.ages[is_shown], shown_more, models)
    listed = _listed_drivers(outlook, settings.drivers)
    stories = _story_table(present, is_shown, outlook, listed, models)
    drivers = _driver_table(outlook, listed, stories.index)
    backtests = models.backtests() if models else {}
    return Briefing(present, settings, models, outlook, stories, drivers, backtests)


def growth_table(posts: np.ndarray, more: np.ndarray, passing: int | None) -> pd.DataFrame:
    """The further growth and the final size with their ranges, and the chance of passing a size."""
    sizes = whole_sizes(posts, *np.nan_to_num(more[:, [LOWER, MEDIAN, UPPER]]).T)
    growth = {
        "growth": sizes["estimate"] - posts,
        "growth_lower": sizes["lower"] - posts,
        "growth_upper": sizes["upper"] - posts,
    }
    table = pd.DataFrame(growth | sizes, dtype="Int64")
    table["chance"] = chance_of_passing(passing, posts, more) if passing else np.nan
    table.loc[np.isnan(more[:, MEDIAN])] = np.nan
    return table


def _outlook(
    cascades: Cascades, ages: np.ndarray, more: np.ndarray, models: StoryModels | None
) -> Outlook:
    stories = Stories.of(cascades)
    moments = stories.at(np.arange(len(cascades)), ages)
    if models and models.whole.drivers and len(cascades):
        nodes, shares = models.whole.drivers.shares(stories, moments)
    else:
        nodes = Nodes.of(stories, moments, has_outside=False)
        shares = np.full(len(nodes.moment), np.nan)
    expected = shares * np.round(more[nodes.moment, MEDIAN])
    return Outlook(stories, ages, moments.end - moments.root, more, nodes, expected)


def _listed_drivers(outlook: Outlook, count: int) -> np.ndarray:
    """Those with most expected under them; or without a forecast, with most reposts so far."""
    nodes = outlook.nodes
    score = np.where(np.isnan(outlook.expected), nodes.values[:, DRAWN], outlook.expected)
    return leading(nodes, score, (nodes.place != OUTSIDE) & (score > 0), count)


def _story_table(
    present: Present,
    is_shown: np.ndarray,
    outlook: Outlook,
    listed: np.ndarray,
    models: StoryModels | None,
) -> pd.DataFrame:
    cascades, nodes = outlook.stories.cascades, outlook.nodes
    so_far = {
        "cascade": cascades.names.to_pandas(),
        "text": cascades.texts,
        "age": outlook.ages,
        "posts": outlook.posts,
        "pace": present.latest()[is_shown],
        "trend": present.trends()[is_shown],
    }
    unlisted = np.where(nodes.place == OUTSIDE, 0, outlook.expected)
    unlisted[listed] *= 0
    rest = {
        "by_others": np.bincount(nodes.moment, unlisted, len(cascades)),
        "from_outside": outlook.expected[nodes.place == OUTSIDE],
    }
    growth = growth_table(outlook.posts, outlook.more, models.passing if models else None)
    table = pd.DataFrame(so_far).join(growth).assign(**rest)
    return table.sort_values(["growth", "pace", "posts"], ascending=False, kind="stable")


def _driver_table(outlook: Outlook, listed: np.ndarray, order: pd.Index) -> pd.DataFrame:
    listed = listed[np.argsort(order.get_indexer(outlook.nodes.moment[listed]), kind="stable")]
    nodes = outlook.nodes.part(listed)
    table = outlook.accounts(nodes)
    table.insert(0, "cascade", outlook.stories.cascades.names.take(nodes.moment).to_pandas())
    table["expected"] = outlook.expected[listed]
    table["share"] = table.expected / np.round(outlook.more[nodes.moment, MEDIAN])
    return table
