"""The briefing, as its users call it."""

import json
import re

import numpy as np
import pandas as pd
import pytest

from spreadcast import Contagion, InputError, Run, SizePredictor, brief, read_cascades
from spreadcast.reports.page_data import page_data

HOUR, DAY = 3600, 86_400
HOAX = "帮忙转发一下，有一位二十一岁的女孩，请速回县人民医院，家人想见她"


def story(name, now, agos, text=None):
    """A story whose posts lie so many seconds back, and all repost its first."""
    users = [f"{name}{n}" for n in range(len(agos))]
    parents = ["", *users[:1] * (len(users) - 1)]
    times = now - np.asarray(agos, int)
    return pd.DataFrame({"cascade": name, "user": users, "parent": parents, "time": times}).assign(
        text=text
    )


@pytest.fixture(scope="module")
def past(make_cascades):
    posts, rng = make_cascades(count=60), np.random.default_rng(0)
    texts = {
        name: " ".join(map(str, rng.integers(10**6, size=8))) for name in posts.cascade.unique()
    }
    return posts.assign(text=posts.cascade.map(texts))


@pytest.fixture(scope="module")
def now(past):
    return int(past.time.max() + 2 * DAY)


@pytest.fixture(scope="module")
def posts(past, now):
    live = [
        story("fast", now, [1500, 1000, *range(700, 0, -50)], "Dam\nburst upstream, they say"),
        story("large", now, [*range(12 * HOUR, 9 * HOUR, -200), 5000], "Lunch is served"),
        story("hoax", now, range(3000, 0, -500), HOAX),
        story("copy", now, range(2000, 0, -700), f"【求扩散】{HOAX}！"),
        story("dead", now, [20 * HOUR], "Anyone there?"),
    ]
    return pd.concat([past, *live], ignore_index=True)


@pytest.fixture(scope="module")
def morning(posts, now):
    return brief(posts, as_of=now)


def test_live_stories_are_sorted_by_growth_and_not_by_size(morning):
    stories = morning.stories.set_index("cascade")
    assert list(stories.index) == ["fast", "hoax", "copy", "large"]
    fast = stories.loc["fast"]
    assert (fast.age, fast.posts, fast.pace, fast.trend) == (1500, 16, 16, "speeding up")
    assert (stories.pace["large"], stories.trend["large"]) == (0, "quiet")
    assert "4 stories are live" in morning.text and "“Dam burst upstream" in morning.text


def test_the_size_is_that_of_size(morning, posts, now):
    sizes = SizePredictor().fit(posts, as_of=now).predict(posts, as_of=now).set_index("cascade")
    stories, ends = morning.stories.set_index("cascade"), ["estimate", "lower", "upper"]
    assert (stories[ends] == sizes.loc[stories.index, ends]).all(axis=None)
    assert (stories.posts + stories.growth == stories.estimate).all()


@pytest.mark.parametrize("count", [1, 1000])
def test_drivers_add_up_to_the_growth(posts, now, count):
    result = brief(posts, as_of=now, drivers=count)
    stories = result.stories.set_index("cascade")
    listed = result.drivers.groupby("cascade").expected.sum().reindex(stories.index, fill_value=0)
    assert (listed + stories.by_others).tolist() == pytest.approx(stories.growth.tolist())
    assert (stories.by_others["fast"] > 0) == (count == 1) and not stories.from_outside.any()


def test_the_chance_agrees_with_the_range(morning, posts, now):
    fast = morning.stories.iloc[0]
    for size, chance in ((fast.posts - 1, 1), (fast.estimate, 0.5), (fast.upper, 0.05)):
        said = brief(posts, as_of=now, passing=int(size)).stories.chance[0]
        assert said == pytest.approx(chance, abs=0.04)


def test_copies_are_forecast_together(morning):
    copies = morning.stories[morning.stories.same_story == "hoax"]
    (group,) = morning.same_stories.to_dict("records")
    assert list(copies.cascade) == ["hoax", "copy"] and group["text"] == HOAX
    for column in ("posts", "growth", "estimate", "lower", "upper"):
        assert group[column] == copies[column].sum()
    assert "2 of the live stories are copies" in morning.text and "story as #3" in morning.text


@pytest.fixture(scope="module")
def copied(posts, now):
    earlier = story("earlier", now, range(30 * HOUR, 29 * HOUR, -100), f"打扰大家啦{HOAX}")
    return pd.concat([posts, earlier])


@pytest.mark.parametrize("name", ["hoax", "copy", "earlier"])
def test_a_story_tells_of_its_copies_as_the_briefing_does(copied, now, name):
    whole, opened = (brief(copied, as_of=now, story=own) for own in (None, name))
    for part in ("same_stories", "copies"):
        assert opened.to_dict()[part] == whole.to_dict()[part]
    assert opened.copies.cascade.tolist() == ["hoax", "copy", "earlier"]
    assert "The 2 live ones have 9 posts" in opened.text
    assert "no longer live has 36 posts" in opened.text and "打扰大家啦" in opened.report().html()


def test_a_group_goes_by_its_leading_live_copy(copied, now):
    result = brief(copied, as_of=now)
    assert result.same_stories[["same_story", "text"]].iloc[0].tolist() == ["earlier", HOAX]
    assert "#2, #3" in result.text and "打扰大家啦" not in result.text
    assert "can be missed" in result.text and "can be missed" in result.report().html()


def test_a_group_with_no_live_copy_has_no_forecast(copied, now):
    opened = brief(copied, as_of=now + 2 * DAY, story="hoax")
    assert opened.same_stories.live_copies[0] == 0 and opened.same_stories.growth.isna().all()
    assert "3 copies, with 45 posts in all. None is live." in opened.text
    assert opened.report().html()


@pytest.mark.parametrize(("horizon", "sign"), [("6h", -1), ("4d", 1)])
def test_the_horizon_changes_only_the_forecast(copied, now, horizon, sign):
    results = [brief(copied, as_of=now, horizon=own, passing=40) for own in (None, horizon)]
    usual, other = (result.stories.set_index("cascade").sort_index() for result in results)
    facts = ["age", "posts", "pace", "trend"]
    assert other[facts].equals(usual[facts]) and results[1].span == HOUR
    changes = (other.chance - usual.chance).dropna()
    assert len(changes) >= 3 and (sign * changes >= 0).all()
    assert "16 posts in 25 minutes; speeding up" in results[1].text


def test_the_live_stories_download_as_plain_values(posts, now):
    long = "A long text, " * 30
    result = brief(posts.replace({"Lunch is served": long}), as_of=now)
    data = json.loads(page_data(result.report().sections[:1], 10**6))["sections"][0]["table"]
    saved = pd.DataFrame([row[-1] for row in data["rows"]], columns=data["headings"])
    stories = result.stories
    assert saved["id"].tolist() == stories.cascade.tolist()
    assert saved["story"].iloc[-1] == stories.text.iloc[-1] and len(stories.text.iloc[-1]) > 300
    assert saved["in the last hour"].tolist() == stories.pace.tolist()
    assert saved["more to come, high end"].tolist() == stories.growth_upper.tolist()
    chances = saved[f"chance of over {result.passing}"]
    assert chances.tolist() == pytest.approx(stories.chance.tolist())


def test_figures_have_units_and_rules_have_names(morning, posts, now):
    assert re.search(r"through fast0 \(author, \d+ posts\)", morning.text)
    assert "simple rule, which scales up" in morning.text
    sections = {
        part.title: part for part in brief(posts, as_of=now, story="fast").report().sections
    }
    pace = sections["Its pace"].chart
    assert pace["layout"]["yaxis"]["title"]["text"] == "new posts every minute"
    assert pace["data"][0]["y"].sum() == 16
    assert list(sections["The cost of acting later"].table)[-2:] == ["low end", "high end"]


def test_a_ring_is_named_by_its_handles(posts, now, tmp_path):
    firsts = posts.drop_duplicates("cascade").query("cascade.str.endswith('0')")
    ring = [firsts.assign(user=f"r{n}", time=firsts.time + 900 + n) for n in range(3)]
    log = pd.concat([posts, *ring]).sort_values("time", kind="stable", ignore_index=True)
    roots = log.reset_index().groupby("cascade")["index"].transform("first")
    tweets = [
        {
            "id": str(post.Index + 1),
            "author_id": str(account + 1),
            "author": {"username": f"at_{post.user}"},
            "created_at": f"{pd.Timestamp(post.time, unit='s'):%Y-%m-%dT%H:%M:%SZ}",
            "referenced_tweets": [{"type": "retweeted", "id": str(root + 1)}] * (root < post.Index),
        }
        for post, root, account in zip(
            log.itertuples(), roots, log.user.factorize()[0], strict=True
        )
    ]
    (file := tmp_path / "t.jsonl").write_text("\n".join(map(json.dumps, tweets)))
    result = brief(file, as_of=now)
    assert "Group 1 (at_r0, at_r1, at_r2)" in result.text
    assert result.groups["name"].tolist() == ["at_r0", "at_r1", "at_r2"]
    assert result.groups.user.str.isdigit().all() and result.report().html()
    assert "referenced_tweets.id" not in read_cascades(file).reading["ignored"]


def test_a_ring_is_listed_and_marks_its_live_story(posts, now):
    firsts = posts.drop_duplicates("cascade").query(
        "cascade == 'fast' or cascade.str.endswith('0')"
    )
    ring = [
        firsts.assign(user=f"r{n}", parent=firsts.user, time=firsts.time + 900 + n)
        for n in range(3)
    ]
    result = brief(pd.concat([posts, *ring]), as_of=now)
    assert sorted(result.groups.user[result.groups.group == 1]) == ["r0", "r1", "r2"]
    assert result.stories.set_index("cascade").shared_by.dropna().to_dict() == {"fast": "1"}
    assert "lead, not a verdict" in result.report().answer


def test_one_story_has_the_figures_of_its_row(morning, posts, now):
    opened = brief(posts, as_of=now, story="dam BURST")
    assert opened.to_dict()["stories"] == morning.to_dict()["stories"][:1]
    row, curve, tree = opened.stories.iloc[0], opened.curve, opened.tree
    assert curve.posts.max() == row.posts == curve.estimate.min()
    assert curve.iloc[-1][["age", "estimate", "upper"]].tolist() == [DAY, row.estimate, row.upper]
    assert tree.parent.fillna("").tolist() == ["", *["fast0"] * 15]
    assert tree.expected.sum() == pytest.approx(row.growth)
    assert opened.effects.effect[0] == pytest.approx(opened.drivers.expected.sum())


def test_any_story_opens_but_no_unclear_one(posts, now):
    finished = brief(posts, as_of=now, story="c3")
    assert finished.stories.growth.isna().all()
    assert len(finished.tree) == posts.user[posts.cascade == "c3"].nunique()
    assert "Its repost tree" in finished.report().html()
    assert brief(posts, as_of=now, story="dead").report().html()
    with pytest.raises(InputError, match="2 stories. Give one of their ids: 'hoax', 'copy'"):
        brief(posts, as_of=now, story="女孩")
    with pytest.raises(InputError, match="no story's id.*Live now"):
        brief(posts, as_of=now, story="(volcano")


@pytest.mark.parametrize("options", [{}, {"story": "fast"}, {"horizon": "12h"}, {"live": True}])
def test_no_look_ahead(posts, now, make_cascades, options):
    posts = posts.assign(followers=posts.time // 1000 % 5000)
    future = make_cascades(seed=3, count=40).assign(text=HOAX, followers=10**7)
    future["time"] += now - future.time.min()
    future["cascade"] = future.cascade.replace({"c0": "fast", "c1": "hoax"}) + ""
    future.loc[future.parent == "", "parent"] = "fast0"
    answers = []
    for log in (posts, pd.concat([future, posts])):
        given = options | {"live": log[log.time > now - DAY]} if "live" in options else options
        result = brief(log, as_of=now, stray_dates="keep", **given)
        answers.append((result.to_dict(), result.text))
    assert answers[0] == answers[1] and answers[0][0]["drivers"]


def test_nothing_is_live(cli, past, now, tmp_path):
    past.to_csv(file := tmp_path / "posts.csv", index=False)
    said = cli("brief", file, "--as-of", now, "--report", tmp_path / "page.html").out
    assert said.startswith("Nothing is live") and "last post was 2 days ago" in said
    document = cli("brief", file, "--as-of", now, "--json").json
    assert document["stories"] == document["drivers"] == []


def test_a_short_log_is_briefed_without_a_forecast(posts, now):
    result = brief(posts[posts.time > now - DAY], as_of=now)
    assert list(result.stories.cascade[:1]) == ["fast"] and result.stories.growth.isna().all()
    assert result.drivers.reposts[0] == 15 and "at least 20 stories" in result.text
    assert json.dumps(result.to_dict(), allow_nan=False) and result.report().html()


def test_a_log_without_parents_names_no_driver(posts, now):
    result = brief(posts.drop(columns="parent"), as_of=now)
    assert result.drivers.empty and result.stories.growth[0] > 10
    assert "does not say whom each post reposts" in result.text
    assert brief(posts.drop(columns="parent"), as_of=now, story="fast").report().html()


def test_an_old_story_that_leads_lengthens_the_horizon(posts, now):
    old = pd.concat([posts, story("old", now, range(30 * HOUR, 0, -300))])
    assert brief(old, as_of=now).horizon == 3 * DAY
    last = brief(old, as_of=now, horizon="24h").stories.iloc[-1]
    assert last.cascade == "old" and pd.isna(last.growth)


@pytest.mark.parametrize(
    ("before", "latest", "trend"),
    [(20, 60, "speeding up"), (40, 9, "slowing"), (12, 9, "no clear change")],
)
def test_the_pace_is_called_only_when_it_is_clear(now, before, latest, trend):
    agos = [5 * HOUR, *np.linspace(7000, 3700, before), *np.linspace(3500, 1, latest)]
    row = brief(story("news", now, agos), as_of=now).stories.iloc[0]
    assert (row.pace, row.trend) == (latest, trend)


def test_bare_dates_give_a_pace_by_the_day():
    days = np.repeat(["2024-03-01", "2024-03-02", "2024-03-03"], [80, 40, 3])
    posts = pd.DataFrame({"cascade": "news", "user": range(len(days)), "time": days})
    whole, shorter = (brief(table).stories.iloc[0] for table in (posts, posts[:120]))
    assert (whole.pace, whole.trend, shorter.trend) == (3, "slowing", "no clear change")


def test_a_live_file_goes_on_from_the_history(morning, posts, now):
    is_new = posts.time > now - 1200
    apart = brief(posts[~is_new], live=posts[is_new], as_of=now)
    assert apart.stories.posts.tolist() == morning.stories.posts[:3].tolist()
    assert apart.same_stories.text.tolist() == [HOAX]


def test_an_export_shows_its_texts_and_handles(past, now, tmp_path):
    def tweet(number, user, time, text):
        account = {"id_str": str(user), "screen_name": f"user{user}", "followers_count": user}
        created = f"{pd.Timestamp(time, unit='s'):%a %b %d %H:%M:%S +0000 %Y}"
        return {"id_str": str(number), "created_at": created, "text": text, "user": account}

    tweets = [tweet(1, 7, now - 600, "Kites over the bay")]
    tweets += [tweet(n, n, now - n, "RT") | {"retweeted_status": tweets[0]} for n in (20, 30)]
    (tmp_path / "t.jsonl").write_text("\n".join(map(json.dumps, tweets)))
    result = brief(tmp_path / "t.jsonl")
    assert result.stories[["text", "posts", "drivers"]].iloc[0].tolist() == [
        "Kites over the bay",
        3,
        "user7",
    ]


@pytest.fixture(scope="module")
def run(posts, now, tmp_path_factory):
    run = Run(tmp_path_factory.mktemp("brief") / "run")
    run.ingest(posts[posts.time < now - 2500], stray_dates="keep")
    run.update(posts[posts.time > now - 4000], stray_dates="keep")
    return run.path


def test_a_run_is_briefed_as_its_file_is(cli, morning, run, now):
    assert cli("brief", run, "--as-of", now, "--json").json == morning.to_dict()
    assert "is a run" in cli("brief", run, "--timezone", "Asia/Tokyo", code=2).err


def test_intervene_on_a_run_gives_the_briefings_account(cli, morning, run, now):
    plan = cli("intervene", run, "--as-of", now, "--budget", 3, "--json").json
    fast, drivers = morning.stories.iloc[0], morning.drivers[:3]
    assert (plan["story"], plan["without"]) == ("fast", fast.estimate)
    assert [row["node"] for row in plan["nodes"]] == list(drivers.user) and plan["nodes"][0][
        "author"
    ]
    ours = pd.DataFrame(plan["effects"]).query("choice == 'spreadcast'")
    assert (
        ours.effect[0] == pytest.approx(drivers.expected.sum())
        and ours.upper[0] <= fast.growth_upper
    )
    assert ours.delay.tolist() == [0, 900, HOUR, 3 * HOUR, 6 * HOUR]
    assert (np.diff(ours.effect) < 0).all()

    other = Contagion().fit(run).intervene(story="hoax", as_of=now)
    assert (
        other.nodes.node.str.startswith("hoax").all() and "nobody takes their place" in other.text
    )
    assert other.report().html()
    assert "nothing is live" in cli("intervene", run, "--as-of", now + 2 * DAY).out
