"""Live cascades beside their history: which rows they have, how old they are, what is refused."""

from datetime import timedelta

import numpy as np
import pandas as pd
import pytest

from spreadcast import Contagion, InputError, NextUserPredictor, SizePredictor, brief, read_cascades

HOUR, DAY = 3600, 86400


@pytest.fixture(scope="module")
def posts(make_cascades):
    """Sixty cascades, of which the last is three hours old."""
    table = make_cascades(count=60)
    return table[table.time <= table.time[table.cascade == "c59"].min() + 3 * HOUR]


@pytest.fixture(scope="module")
def cut(posts):
    return posts.time[posts.cascade == "c59"].min() + HOUR


@pytest.fixture(scope="module")
def sizes(posts, cut):
    return SizePredictor().fit(posts[posts.time < cut])


def as_lines(table, path):
    items = table.user + " " + table.time.astype(str)
    path.write_text("\n".join(items.groupby(table.cascade, sort=False).agg(",".join)))
    return path


@pytest.mark.parametrize("kind", [SizePredictor, NextUserPredictor])
@pytest.mark.parametrize("columns", [slice(None), ["cascade", "user", "time"]])
def test_a_live_cascade_goes_on_from_the_history(posts, cut, tmp_path, kind, columns):
    posts = posts[columns]
    kind().fit(posts[posts.time < cut]).save(tmp_path / "model")
    model, story = kind.load(tmp_path / "model"), posts[posts.cascade == "c59"]
    whole = model.predict(story)
    for start in (cut, cut - HOUR / 2):
        pd.testing.assert_frame_equal(model.predict(story[story.time >= start]), whole)
    if kind is SizePredictor:
        assert whole.observed[0] == len(story)
        assert whole.age[0] == pytest.approx(np.ptp(story.time))
    else:
        pd.testing.assert_frame_equal(
            kind().fit(posts[posts.time < cut].query("cascade != 'c59'")).predict(story), whole
        )


@pytest.mark.parametrize("options", [[], ["--observe", "1h"]])
def test_one_file_is_both_history_and_live(cli, posts, tmp_path, options):
    posts.to_csv(file := tmp_path / "all.csv", index=False)
    answer = pd.DataFrame(cli("size", file, "--live", file, *options, "--json").json["forecast"])
    answer, began = answer.set_index("cascade"), posts.groupby("cascade").time.min()
    ages = (posts.time.max() - began).clip(upper=DAY)
    true = posts.cascade[posts.time <= posts.cascade.map(began) + DAY].value_counts()
    assert answer.observed.to_dict() == true.to_dict()
    assert answer.age.to_dict() == pytest.approx(ages.to_dict())
    assert (answer.upper == answer.observed)[ages == DAY].all() and answer.upper["c59"] > true[
        "c59"
    ]


def test_no_cascade_of_one_file_learns_from_itself(posts):
    strangers = posts.user.mask(posts.cascade == "c59", "new" + posts.user)
    posts = posts.assign(user=strangers).drop(columns="parent")
    answer = NextUserPredictor().fit(posts).predict(posts, top=3)
    turn = posts.cascade.str[1:].astype(int) % 5 == 4
    alone = NextUserPredictor().fit(posts[~turn]).predict(posts[posts.cascade == "c59"], top=3)
    pd.testing.assert_frame_equal(answer[answer.cascade == "c59"].reset_index(drop=True), alone)
    assert answer.cascade.nunique() == 60


def test_names_that_start_again_are_other_cascades(posts, cut, sizes, tmp_path):
    story = posts[posts.cascade == "c59"]
    history = as_lines(posts[posts.cascade != "c59"], tmp_path / "history.txt")
    model = SizePredictor().fit(history)
    for live in (as_lines(story, tmp_path / "live.txt"), story[["user", "time"]]):
        assert model.predict(live).observed.tolist() == [len(story)]
    # With parents, its own root shows that it is new.
    assert sizes.predict(story.assign(cascade="c0")).observed.tolist() == [len(story)]
    bare = posts.drop(columns="parent")
    with pytest.raises(InputError, match="cascade 'c0' too"):
        SizePredictor().fit(bare).predict(story.drop(columns="parent").assign(cascade="c0"))


def test_observe_caps_the_age_only_of_a_file_that_was_cut(posts):
    model = SizePredictor(observe="1h").fit(posts)
    live = pd.DataFrame({"cascade": list("aab"), "user": list("xyz")})
    for second, age in ((HOUR / 2, HOUR), (2 * HOUR, 5 * HOUR)):
        times = posts.time.max() + np.array([0, second, 5 * HOUR])
        assert model.predict(live.assign(time=times)).age[0] == pytest.approx(age)


def test_a_bare_number_is_refused_on_dated_data(cli, posts, tmp_path):
    for settings in ({"horizon": 24}, {"horizon": "24"}, {"observe": 1}):
        with pytest.raises(InputError, match="needs a unit"):
            SizePredictor(**settings).fit(posts)
    SizePredictor(horizon=timedelta(hours=12)).fit(posts).save(saved := tmp_path / "m.spreadcast")
    SizePredictor.load(saved).fit(posts)
    assert "needs a unit" in cli("size", saved, "--horizon", 24, code=2).err
    assert "saved model" in cli("size", saved, "--only", "kind=a", code=2).err
    steps = posts.assign(time=(posts.time - posts.time.min()) // HOUR)
    assert SizePredictor(horizon=24).fit(steps).backtest().cascades[0] > 5


def test_a_present_long_after_the_data_is_refused(posts, sizes):
    story, late = posts[posts.cascade == "c59"], posts.time.max() + 30 * DAY
    with pytest.raises(InputError, match="30d after the last row"):
        sizes.predict(story, as_of=late)
    answer = sizes.predict(story, as_of=late, stray_dates="keep")
    assert answer.upper[0] == len(story)


@pytest.mark.parametrize("verb", ["size", "next"])
@pytest.mark.parametrize("days", [365, -365])
def test_a_mistyped_date_is_refused_or_dropped(cli, posts, tmp_path, verb, days):
    history, live = tmp_path / "history.csv", tmp_path / "live.csv"
    posts[posts.cascade != "c59"].to_csv(history, index=False)
    story = posts[posts.cascade == "c59"][:4]
    story.to_csv(live, index=False)
    right = cli(verb, history, "--live", live, "--json").json
    slip = story[-1:].assign(user="late", time=story.time.max() + days * DAY)
    pd.concat([story, slip]).to_csv(live, index=False)
    assert "live.csv, line 6" in cli(verb, history, "--live", live, code=2).err
    assert cli(verb, history, "--live", live, "--stray-dates", "drop", "--json").json == right


def test_refusals_give_the_true_reason(posts):
    with pytest.raises(InputError, match="the history has 5"):
        SizePredictor().fit(posts[posts.cascade.isin(posts.cascade.unique()[:5])])
    with pytest.raises(InputError, match="enough for a forecast, but not for a backtest"):
        SizePredictor(horizon="12d").fit(posts).backtest()
    strangers = posts.assign(user=np.arange(len(posts))).drop(columns="parent")
    with pytest.raises(InputError, match="users come back"):
        NextUserPredictor().fit(strangers)


def test_users_without_a_chance_are_not_listed():
    time = np.arange(3000)
    pairs = pd.DataFrame({"cascade": time // 2, "user": time % 100, "time": time})
    answer = NextUserPredictor().fit(pairs).predict(pd.DataFrame({"user": [40], "time": [3000]}))
    assert answer.user[0] == "41" and len(answer) < 10


@pytest.mark.parametrize("columns", [slice(None), ["cascade", "user", "time", "topic"]])
def test_the_order_of_the_rows_changes_nothing(posts, columns):
    graph = posts.loc[posts.parent != "", ["parent", "user"]]
    coarse = posts.assign(time=posts.time // (2 * HOUR) * 2 * HOUR, topic=posts.user.str[-1] < "5")

    def answers(seed):
        table = coarse[columns].sample(frac=1, random_state=seed)
        history, live = table[table.cascade != "c58"], table[table.cascade == "c58"]
        briefing = brief(table)
        contagion = Contagion(model="tic").fit(graph.sample(frac=1, random_state=seed), table)
        return [
            SizePredictor().fit(history).predict(live),
            NextUserPredictor().fit(history).predict(live, top=30),
            contagion.backtest_,
            contagion.simulate(["u1"]).nodes,
            briefing.stories,
            briefing.drivers,
        ]

    for one, other in zip(answers(0), answers(1), strict=True):
        pd.testing.assert_frame_equal(one, other, check_exact=True)


def test_simultaneous_rows_follow_their_parents():
    chain = pd.DataFrame({"user": list("edcba"), "parent": ["", *"edcb"], "time": 5})
    for seed in range(3):
        rows = read_cascades(chain.sample(frac=1, random_state=seed)).to_frame()
        assert rows.user.tolist() == list("edcba")
