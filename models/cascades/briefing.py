"""One account of every live story: its size, pace and drivers all come from here."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from spreadcast.features.cascades.growth import rows_by_age
from spreadcast.features.cascades.spreaders import DRAWN
from spreadcast.graphs.cascades import Cascades
from spreadcast.graphs.repost_trees import AUTHOR, OUTSIDE
from spreadcast.models.backtest import Backtest
from spreadcast.models.cascades.chances import LEVELS, LOWER, MEDIAN, UPPER, chance_of_passing
from spreadcast.models.cascades.drivers import Nodes, Stories, leading
from spreadcast.models.cascades.examples import FEWEST_CASCADES
from spreadcast.models.cascades.present import BUSY, Present
from spreadcast.models.cascades.settings import BriefSettings
from spreadcast.models.cascades.size import SizeModel, whole_sizes
from spreadcast.models.cascades.story_models import StoryModels, default_size_model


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


class Forecasts(NamedTuple):
    """The size that some stories will reach."""

    place: np.ndarray  # among the present's stories
    posts: np.ndarray
    more: np.ndarray  # as in `Outlook`
    by_default: np.ndarray  # the same, up to the default horizon

    def only(self, rows: np.ndarray) -> "Forecasts":
        return Forecasts(*(column[rows] for column in self))

    def summed(self, group: np.ndarray, count: int) -> "Forecasts":
        """Of each group. Adding quantiles takes its stories to rise and fall together."""

        def total(more: np.ndarray) -> np.ndarray:
            sums = pd.DataFrame(np.round(more)).groupby(group).sum(min_count=1)
            return sums.reindex(range(count)).to_numpy(float)

        posts = np.bincount(group, self.posts, count).astype(int)
        return Forecasts(np.arange(count), posts, total(self.more), total(self.by_default))

    def table(self, present: Present, passing: int | None) -> pd.DataFrame:
        """The further growth and the final size with their ranges, and the chance of `passing`."""
        table = _growth_table(self.posts, self.more, passing)
        if passing and present.horizon != present.default_horizon:
            # Each horizon has a model of its own, but more time cannot make passing less likely.
            bound = np.fmax if present.horizon > present.default_horizon else np.fmin
            by_default = _growth_table(self.posts, self.by_default, passing).chance
            table["chance"] = bound(table.chance, by_default).where(table.chance.notna())
        return table


@dataclass(frozen=True, eq=False)
class Briefing:
    present: Present
    settings: BriefSettings
    models: StoryModels | None  # None if nothing is live, or too few stories have finished
    outlook: Outlook
    stories: pd.DataFrame  # by expected growth; the index is the story's place in `outlook`
    drivers: pd.DataFrame
    backtests: dict[str, Backtest]
    live: Forecasts  # of every live story in the briefing's order, even where only one is shown


def forecast_stories(present: Present, settings: BriefSettings, story: Any = None) -> Briefing:
    """Forecast the live stories, or the one that `story` names, live or not."""
    models = None
    if (present.ages < present.horizon).any() and len(present.finished) >= FEWEST_CASCADES:
        models = StoryModels.fit(present, settings)
    is_young = present.ages < present.default_horizon
    size = default_size = models.whole.size if models else None
    if present.horizon != present.default_horizon:
        default_size = default_size_model(present, settings) if is_young.any() else None
    is_live = (is_young & (present.latest(2) > 0)) | (present.latest() >= BUSY)
    expected = _more(present, is_young, default_size, present.default_horizon)[:, MEDIAN]
    is_live[is_young] |= np.round(expected) >= 1

    def forecasts(is_wanted: np.ndarray) -> Forecasts:
        places = np.flatnonzero(is_wanted)
        more = by_default = _more(present, is_wanted, size, present.horizon)
        if present.horizon != present.default_horizon:
            by_default = _more(present, is_wanted, default_size, present.default_horizon)
        posts = rows_by_age(present.stories, places, present.ages[places])
        return Forecasts(places, posts, more, by_default)

    is_shown = is_live
    shown = live = forecasts(is_live)
    if story is not None:
        is_shown = np.arange(len(is_live)) == present.find(story, is_live)
        shown = forecasts(is_shown)

    outlook = _outlook(present.stories.only(is_shown), present.ages[is_shown], shown.more, models)
    listed = _listed_drivers(outlook, settings.drivers)
    stories = _story_table(present, shown, outlook, listed, models)
    drivers = _driver_table(outlook, listed, stories.index)
    backtests = models.backtests() if models else {}
    live = live.only(_by_growth(present, live))
    return Briefing(present, settings, models, outlook, stories, drivers, backtests, live)


def _more(
    present: Present, is_wanted: np.ndarray, size: SizeModel | None, horizon: float
) -> np.ndarray:
    """The wanted stories' posts still to come by a horizon, or NaN without a forecast."""
    is_young = is_wanted & (present.ages < horizon)
    more = np.full((is_wanted.sum(), len(LEVELS)), np.nan)
    if size and is_young.any():
        young = present.stories.only(is_young)
        _, more[is_young[is_wanted]] = size.quantiles(young, present.ages[is_young], horizon)
    return more


def _by_growth(present: Present, stories: Forecasts) -> np.ndarray:
    growth = np.nan_to_num(np.round(stories.more[:, MEDIAN]), nan=-1)
    return np.lexsort((-stories.posts, -present.latest()[stories.place], -growth))


def _growth_table(posts: np.ndarray, more: np.ndarray, passing: int | None) -> pd.DataFrame:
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
    shown: Forecasts,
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
        "pace": present.latest()[shown.place],
        "trend": present.trends()[shown.place],
    }
    unlisted = np.where(nodes.place == OUTSIDE, 0, outlook.expected)
    unlisted[listed] *= 0
    rest = {
        "by_others": np.bincount(nodes.moment, unlisted, len(cascades)),
        "from_outside": outlook.expected[nodes.place == OUTSIDE],
    }
    growth = shown.table(present, models.passing if models else None)
    table = pd.DataFrame(so_far).join(growth).assign(**rest)
    return table.iloc[_by_growth(present, shown)]


def _driver_table(outlook: Outlook, listed: np.ndarray, order: pd.Index) -> pd.DataFrame:
    listed = listed[np.argsort(order.get_indexer(outlook.nodes.moment[listed]), kind="stable")]
    nodes = outlook.nodes.part(listed)
    table = outlook.accounts(nodes)
    table.insert(0, "cascade", outlook.stories.cascades.names.take(nodes.moment).to_pandas())
    table["expected"] = outlook.expected[listed]
    table["share"] = table.expected / np.round(outlook.more[nodes.moment, MEDIAN])
    return table
