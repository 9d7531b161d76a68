"""Crediting later posts, and forecasting each participant's share of them."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from spreadcast import SizePredictor, brief, read_cascades
from spreadcast.features.cascades.spreaders import BELOW, DRAWN
from spreadcast.models.cascades.chances import (
    LEVELS,
    LOWER,
    MEDIAN,
    UPPER,
    chance_of_passing,
    error_quantiles,
)
from spreadcast.models.cascades.drivers import Nodes, Stories
from spreadcast.models.intervals import conformal_margins

START, HOUR, DAY = 1_709_251_200, 3600, 86_400


def branching(count=150, live_counts=True):
    """Each post draws reposts by its author's followers, a few hours later."""
    rng, rows = np.random.default_rng(0), []
    for cascade in range(count):
        waiting = [(None, START + cascade * 6 * HOUR, 3000)]
        for parent, time, followers in waiting:
            user = f"u{len(rows)}" if parent else f"author{cascade % 15}"
            gained = cascade * (live_counts and not parent)
            rows.append((f"c{cascade}", user, parent, int(time), followers + gained))
            for wait in rng.exponential(3 * HOUR, rng.poisson(followers / 100)):
                waiting.append((user, time + wait, 1200 if rng.random() < 0.04 else 10))
    return pd.DataFrame(rows, columns=["cascade", "user", "parent", "time", "followers"])


def with_a_fresh_star(posts):
    """A live story in which the star and an unknown have just reposted."""
    now = posts.time.max() + HOUR
    live = {
        "user": ["ann", "bob", "star", "unknown"],
        "parent": [None, "ann", "ann", "ann"],
        "time": now - np.array([1800, 900, 61, 60]),
        "followers": [3000, 10, 1200, 10],
    }
    return pd.concat([posts, pd.DataFrame(live).assign(cascade="live")]), now


def test_later_posts_go_to_the_nearest_present_ancestor():
    rows = [
        *[("ann", None, 0), ("bob", "ann", 1), ("cy", "lost", 2)],
        *[("dee", "bob", 11), ("eve", "dee", 12), ("bob", "ann", 13), ("fay", "lost", 14)],
        *[("gus", None, 15), ("hal", "gus", 16), ("ida", "eve", 21)],
    ]
    stories = Stories.of(read_cascades(pd.DataFrame(rows, columns=["user", "parent", "time"])))
    moments = stories.at(np.array([0]), np.array([10]))
    users = stories.cascades.users.take(stories.trees.user[1:5]).to_pylist()
    assert users == ["ann", "bob", "lost", "cy"]
    assert stories.credited(moments, horizon=20).tolist() == [2, 1, 2, 1, 0]
    ((_, left_at),) = stories.followed(moments, horizon=20)
    assert left_at.tolist() == [11, 11, 13, 14, 15, 15]


def test_the_counts_are_those_of_networkx():
    story = branching(count=1)
    stories = Stories.of(read_cascades(story))
    nodes = Nodes.of(stories, stories.at(np.array([0]), np.array([5 * HOUR])), False)
    seen = story[story.time <= START + 5 * HOUR].dropna()
    tree = nx.from_pandas_edgelist(seen, "parent", "user", create_using=nx.DiGraph)
    users = stories.cascades.users.take(nodes.user[1:]).to_pylist()
    assert nodes.values[1:, DRAWN].tolist() == [tree.out_degree(user) for user in users]
    assert nodes.values[1:, BELOW].tolist() == [len(nx.descendants(tree, user)) for user in users]


def test_followers_name_a_driver_before_anyone_has_reposted_them():
    posts, now = with_a_fresh_star(branching())
    result = brief(posts, story="live", as_of=now)
    expected = result.drivers.set_index("user").expected
    assert expected["star"] > 5 * expected["unknown"]
    scores = result.backtests["drivers"]
    assert scores.beats_baseline
    assert scores.expected[0] == pytest.approx(scores.drew[0], rel=0.35)


def test_counts_from_the_day_of_the_export_are_never_replayed():
    posts, now = with_a_fresh_star(branching(count=80, live_counts=False))
    bare = posts.drop(columns="followers")
    assert brief(posts, as_of=now).to_dict() == brief(bare, as_of=now).to_dict()
    today = brief(posts, story="live")
    assert today.drivers.user[1] == "star"
    assert today.to_dict()["backtests"] == brief(bare).to_dict()["backtests"]


def test_a_live_file_without_followers_is_not_taken_to_have_none():
    history = branching(count=60)
    posts, _ = with_a_fresh_star(history)
    live = posts[posts.cascade == "live"].drop(columns="followers")
    bare = history.drop(columns="followers")
    assert SizePredictor().fit(history).facts_ == ["followers"]
    assert (
        SizePredictor().fit(history).predict(live).equals(SizePredictor().fit(bare).predict(live))
    )
    assert brief(history, live=live).to_dict() == brief(bare, live=live).to_dict()


def test_an_author_whose_post_is_missing_is_still_the_driver():
    posts, _ = with_a_fresh_star(branching(count=40))
    first = brief(posts.dropna(), story="live").drivers.iloc[0]
    assert (first.user, first.author, first.reposts) == ("ann", True, 3)


def test_posts_without_a_parent_are_credited_to_nobody():
    posts = branching(count=60).drop(columns="followers")
    posts = posts.assign(parent=posts.parent.mask(posts.parent.str.startswith("author", na=False)))
    result = brief(posts, story="c59", as_of=START + 59 * 6 * HOUR + 2 * HOUR, drivers=1000)
    story = result.stories.iloc[0]
    assert story.from_outside > 0.4 * story.growth
    assert result.drivers.expected[result.drivers.author].sum() < 0.1 * story.growth
    assert result.drivers.expected.sum() + story.from_outside == pytest.approx(story.growth)


@pytest.mark.parametrize("count", [5, 30, 5000])
def test_quantiles_agree_with_the_estimate_and_the_interval(count):
    errors = np.random.default_rng(count).exponential(size=count) - 0.8
    quantiles = error_quantiles(errors)
    assert (np.diff(quantiles) >= 0).all() and quantiles[MEDIAN] == 0
    assert (quantiles[LOWER], quantiles[UPPER]) == conformal_margins(errors)


def test_the_chance_of_passing_by_hand():
    more = np.tile(1000 * LEVELS, (3, 1))  # any number up to 1,000 is as likely
    chances = chance_of_passing(800, np.array([100, 800, 801]), more)
    assert chances == pytest.approx([0.3, 0.9975, 1], abs=0.005)


def test_the_chances_come_true(make_cascades):
    posts = make_cascades(count=600)
    scores = brief(posts, passing=20, as_of=posts.time.max() - DAY).backtests["passing"]
    assert scores.expected[0] == pytest.approx(scores.passed[0], rel=0.2)
    assert scores.brier[0] < 0.7 * scores.set_index("model").brier["base rate"]
