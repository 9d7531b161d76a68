"""What stopping a story's drivers would spare, now or later, if nobody takes their place.

Stopping an account spares the posts expected under it, so effects are parts of the forecast. How
soon those posts come is read from the finished stories that were most like this one at its age.
"""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from spreadcast.features.cascades.spreaders import DRAWN
from spreadcast.graphs.repost_trees import AUTHOR, OUTSIDE
from spreadcast.models.cascades.briefing import Briefing
from spreadcast.models.cascades.chances import LOWER, MEDIAN, UPPER
from spreadcast.models.cascades.driver_backtest import later_posts_at
from spreadcast.models.cascades.drivers import Stories, leading
from spreadcast.models.cascades.log_linear import log_counts
from spreadcast.models.cascades.story_models import StoryModels
from spreadcast.models.intervals import LEVEL

_SIMILAR = 200  # finished stories that give the timing
_SIMILAR_SHARES = 60  # held-out stories that give the doubt about a share
_FEWEST_SHARES = 10
_DELAYS = np.array([1 / 96, 1 / 24, 1 / 8, 1 / 4])  # in horizons: 15 minutes to 6 hours, of a day
_EFFECT_COLUMNS = ["choice", "delay", "effect", "lower", "upper"]
_LEAST_EFFECT = 0.5  # posts, for an account to be worth acting on


class Timing(NamedTuple):
    """The later posts of similar stories, with times from the moment of the forecast."""

    posted: np.ndarray
    left: np.ndarray  # when its branch left the participant whom it is credited to
    under_author: np.ndarray
    weight: np.ndarray

    @classmethod
    def of(cls, briefing: Briefing, story: int) -> Self:
        history, horizon = briefing.present.history, briefing.present.horizon
        age = briefing.outlook.ages[story]
        finished = briefing.present.finished
        own = log_counts(briefing.outlook.stories.cascades, np.array([story]), age)
        distance = np.square(log_counts(history, finished, age) - own).sum(axis=1)
        nearest = finished[np.argsort(distance, kind="stable")[:_SIMILAR]]
        similar = Stories.of(history.only(np.isin(np.arange(len(history)), nearest)))
        moments = similar.at(np.arange(len(nearest)), np.full(len(nearest), age))
        time, parts = similar.cascades.time, []
        followed = similar.followed(moments, horizon)
        for root, end, (credit, left) in zip(moments.root, moments.end, followed, strict=True):
            now = time[root] + age
            posted = time[end : end + len(credit)]
            # A story weighs as the root of its posts, so that no single one sets the timing.
            weight = np.ones(len(credit)) / np.sqrt(max(len(credit), 1))
            parts.append((posted - now, left - now, credit == AUTHOR, weight))
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def come_by(self, waits: np.ndarray) -> np.ndarray:
        """The share of the growth that has come after each wait. The last is the horizon's."""
        if not len(self.posted):
            return waits / waits[-1]
        order = np.argsort(self.posted)
        shares = np.append(0, self.weight[order].cumsum() / self.weight.sum())
        return np.append(shares[np.searchsorted(self.posted[order], waits[:-1], "right")], 1)

    def still_spared(self, delay: float, of_author: bool) -> float:
        """The share of an account's later posts whose branch has not left it after a delay."""
        if not len(self.weight) or not delay:
            return float(not delay)
        alike = self.under_author == of_author
        weight = self.weight * alike if alike.any() else self.weight
        return float(np.average(self.left > delay, weights=weight))


class Acting(NamedTuple):
    nodes: pd.DataFrame
    effects: pd.DataFrame

    @classmethod
    def on_nobody(cls) -> Self:
        nodes = pd.DataFrame(columns=["node", "rank", "author", "degree", "expected"])
        return cls(nodes, pd.DataFrame(columns=_EFFECT_COLUMNS))


def acting_on(briefing: Briefing, story: int, budget: int, timing: Timing) -> Acting:
    """The accounts that spare most of a story that has a forecast, and what they spare."""
    outlook, models = briefing.outlook, briefing.models
    assert models is not None, "the story has a forecast"
    nodes, expected = outlook.part(story)
    is_account = nodes.place != OUTSIDE
    chosen = leading(nodes, expected, is_account & (expected >= _LEAST_EFFECT), budget)
    if not len(chosen):
        return Acting.on_nobody()
    accounts = outlook.accounts(nodes.part(chosen)).assign(expected=expected[chosen])
    accounts = accounts.rename(columns={"user": "node", "reposts": "degree"})
    accounts.insert(1, "rank", np.arange(len(chosen)) + 1)

    age, more = outlook.ages[story], outlook.more[story]
    now = expected[chosen].sum()
    share = now / np.round(more[MEDIAN])
    ends = _effect_range(more, _likely_shares(models, age, len(chosen), share))
    now_and_ends = np.array([now, min(ends[0], now), max(ends[1], now)])
    by_degree = leading(nodes, nodes.values[:, DRAWN], is_account, len(chosen))
    rows = [
        ("spreadcast", 0.0, *now_and_ends),
        ("top degree", 0.0, expected[by_degree].sum(), np.nan, np.nan),
        ("random", 0.0, expected[is_account].mean() * len(chosen), np.nan, np.nan),
    ]
    horizon = briefing.present.horizon
    for delay in horizon * _DELAYS[age + horizon * _DELAYS < horizon]:
        kept = np.where(accounts.author, *(timing.still_spared(delay, of) for of in (True, False)))
        rows.append(("spreadcast", delay, *now_and_ends * (kept @ expected[chosen]) / now))
    return Acting(accounts, pd.DataFrame(rows, columns=_EFFECT_COLUMNS))


def _likely_shares(models: StoryModels, age: float, count: int, share: float) -> np.ndarray:
    """What as many named accounts went on to draw, where a like share was forecast for them."""
    if models.earlier is None or models.earlier.drivers is None:
        return np.zeros(0)
    nodes, shares, drew = later_posts_at(models.earlier.drivers, models.later, age)
    named = leading(nodes, shares, nodes.place != OUTSIDE, count)
    total = np.bincount(nodes.moment, drew)
    forecast, true = (
        np.bincount(nodes.moment[named], of[named])[total > 0] for of in (shares, drew)
    )
    nearest = np.argsort(np.abs(forecast - share), kind="stable")[:_SIMILAR_SHARES]
    return ((true / total[total > 0])[nearest] * share / forecast[nearest]).clip(max=1)


def _effect_range(more: np.ndarray, shares: np.ndarray) -> tuple[float, float]:
    """The 90% range of growth times share. Neither end passes that of the growth."""
    least, most = np.floor(more[LOWER]), np.ceil(more[UPPER])
    if len(shares) < _FEWEST_SHARES:
        return 0.0, most
    lower, upper = np.quantile(np.outer(more, shares), [(1 - LEVEL) / 2, (1 + LEVEL) / 2])
    return min(np.floor(lower), least), min(np.ceil(upper), most)
