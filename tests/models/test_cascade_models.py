import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

from spreadcast import InputError, NextUserPredictor, SizePredictor, read_cascades
from spreadcast.models.cascades.chances import MEDIAN
from spreadcast.models.cascades.growth import earned_weight
from spreadcast.models.intervals import conformal_margins

HOUR, DAY = 3600, 86400


def first_hour(table):
    return table[table.time <= table.groupby("cascade").time.transform("min") + HOUR]


@pytest.fixture(scope="module")
def sizes(make_cascades):
    return SizePredictor(observe="1h").fit(make_cascades())


@pytest.fixture(scope="module")
def followers(make_cascades):
    return NextUserPredictor().fit(make_cascades())


@pytest.fixture(scope="module")
def later(make_cascades):
    table = make_cascades(seed=1)
    return table.assign(time=table.time + 100 * DAY)


def test_conformal_margins_cover_nine_in_ten():
    errors = np.random.default_rng(0).exponential(size=(3000, 40)) - 0.7
    margins = np.array([conformal_margins(row[1:]) for row in errors])
    assert np.mean(
        (margins[:, 0] <= errors[:, 0]) & (errors[:, 0] <= margins[:, 1])
    ) == pytest.approx(0.9, abs=0.02)


def test_sizes_of_new_cascades(sizes, later):
    answer = sizes.predict(first_hour(later)).set_index("cascade")
    true = later.groupby("cascade").size()[answer.index]
    assert answer.observed.equals(first_hour(later).groupby("cascade").size()[answer.index])
    assert 0.82 < true.between(answer.lower, answer.upper).mean() < 0.99
    assert np.log(answer.estimate / true).std() < 0.7 * np.log(true).std()


def test_a_cascade_that_has_gone_quiet_is_forecast_lower(sizes, later):
    live = first_hour(later[later.cascade == "c3"])
    answer = [
        sizes.predict(live, as_of=live.time.min() + hours * HOUR + 1).iloc[0]
        for hours in (1, 12, 30)
    ]
    assert answer[0].estimate > answer[1].estimate
    assert answer[2].lower == answer[2].upper == len(live)


def test_a_lone_unknown_root_gets_a_wide_answer(sizes, followers, later):
    root = later[:1].assign(user="stranger")
    answer = sizes.predict(root).iloc[0]
    assert answer.observed == 1 and answer.upper > 3 * answer.lower
    users = followers.predict(root, top=5)
    assert len(users) == 5 and users.probability.max() < 0.5


def test_unfinished_cascades_are_no_examples(make_cascades):
    table = make_cascades(count=60)
    finished = (table.groupby("cascade").time.min() + 15 * DAY <= table.time.max()).sum()
    with pytest.raises(InputError, match=f"and {finished} of its 60 cascades"):
        SizePredictor(horizon="15d").fit(table)
    with pytest.raises(InputError, match="too small"):
        NextUserPredictor().fit(table[:30])


def test_the_planted_follower_comes_first_with_its_probability(followers):
    live = pd.DataFrame(
        {"cascade": "x", "user": ["u5", "u6", "u7"], "time": 2e9 + np.arange(3) * 600}
    )
    answer = followers.predict(live, top=60)
    assert answer.user[0] == "u8" and answer.probability[0] == pytest.approx(0.8, abs=0.15)
    assert (
        not answer.user.isin(live.user).any()
        and answer.probability.sum() + answer.unseen[0] <= 1 + 1e-9
    )


def test_chances_fade_with_a_stale_history_only_where_users_keep_arriving(make_cascades, followers):
    table = make_cascades()
    is_new = np.random.default_rng(0).random(len(table)) < 0.3
    table["user"] = table.user.mask(is_new, "new" + table.index.astype(str))
    live = pd.DataFrame({"cascade": "x", "user": ["u5", "u6"], "time": [1, 9]})

    live["time"] += table.time.max()

    def kept(model):
        fresh, stale = (
            model.predict(live.assign(time=live.time + wait), top=1).probability[0]
            for wait in (0, 3 * np.ptp(table.time))
        )
        return stale / fresh

    assert kept(followers) == 1
    assert kept(NextUserPredictor().fit(table)) == pytest.approx(4 ** (-3 * 0.3), rel=0.25)


@pytest.mark.parametrize("count", [25, 40, 80])
@pytest.mark.parametrize("seed", range(3))
def test_a_short_history_does_not_lose_to_three_log_counts(make_cascades, later, count, seed):
    def counts_and_growth(table):
        age = table.time - table.groupby("cascade").time.transform("min")
        half, most, seen, final = (
            (age <= limit).groupby(table.cascade).sum() for limit in (1800, 3000, HOUR, DAY)
        )
        return np.log1p(np.c_[seen, seen - half, seen - most]), np.log1p(final - seen)

    history = make_cascades(seed=10 + seed, count=count)
    began = history.groupby("cascade").time.transform("min")
    rule = LinearRegression().fit(*counts_and_growth(history[began + DAY <= history.time.max()]))
    counts, true = counts_and_growth(later)
    model = SizePredictor(observe="1h").fit(history).learned
    live = read_cascades(later)
    _, more = model.quantiles(live, np.full(len(live), float(HOUR)), DAY)
    ours = pd.Series(np.log1p(more[:, MEDIAN]), live.names.to_pandas())
    assert np.mean((ours - true) ** 2) <= 1.02 * np.mean((rule.predict(counts) - true) ** 2)


def test_a_correction_earns_the_weight_that_its_errors_support():
    correction, noise = np.random.default_rng(0).normal(size=(2, 20_000))
    cascade = np.arange(20_000) // 4
    assert earned_weight(correction, noise + 0.5 * correction, cascade) == pytest.approx(0.5, 0.05)
    assert earned_weight(correction, noise - correction, cascade) == 0
    assert earned_weight(correction[:100], correction[:100], cascade[:100]) < 0.05


def test_a_cascade_far_beyond_the_history_grows_in_proportion(sizes):
    ages = np.append(0, np.random.default_rng(0).exponential(10_000, 50_000))
    giant = pd.DataFrame({"user": np.arange(len(ages)), "time": 2e9 + ages})
    answer = sizes.predict(giant[ages < HOUR]).iloc[0]
    assert answer.lower < 50_000 < answer.upper and 0.6 < answer.estimate / 50_000 < 1.4


def test_each_live_cascade_is_scored_alone(followers, later):
    together = followers.predict(first_hour(later))
    alone = followers.predict(first_hour(later).query("cascade == 'c7'"))
    pd.testing.assert_frame_equal(together[together.cascade == "c7"].reset_index(drop=True), alone)


def test_friendships_find_users_whom_no_cascade_has():
    time = np.arange(400)
    table = pd.DataFrame({"cascade": time // 2, "user": time, "time": time})
    friends = pd.DataFrame({"source": np.arange(0, 500, 2), "target": np.arange(1, 500, 2)})
    answer = (
        NextUserPredictor()
        .fit(table, friends)
        .predict(pd.DataFrame({"user": [440], "time": [999]}))
    )
    assert answer.user[0] == "441" and answer.probability[0] > 0.5


def test_the_chance_of_a_newcomer_is_the_observed_one(make_cascades):
    table = make_cascades()
    is_new = np.random.default_rng(0).random(len(table)) < 0.4
    table["user"] = table.user.mask(is_new, "new" + table.index.astype(str))
    scores = NextUserPredictor().fit(table).backtest().iloc[0]
    assert scores.expected_unseen == pytest.approx(scores.unseen, abs=0.06) and scores.unseen > 0.3


@pytest.mark.parametrize("kind", [SizePredictor, NextUserPredictor])
def test_no_look_ahead(make_cascades, kind):
    table, other = make_cascades(), make_cascades(seed=2)
    now = table[table.cascade == "c100"].time.min() + HOUR
    other = other[other.time >= now].assign(user=lambda t: t.user.str.replace("u1", "new"))
    answers = []
    for log in (table, pd.concat([other, table[table.time < now]])):
        is_live = log.cascade.isin(["c100", "c120"])
        answers.append(kind().fit(log[~is_live]).predict(log[is_live], as_of=now))
    pd.testing.assert_frame_equal(*answers)
    assert set(answers[0].cascade) == {"c100"}


@pytest.mark.parametrize("verb", ["size", "next"])
def test_the_commands_backtest_save_and_load(cli, make_cascades, later, tmp_path, verb):
    history, live, saved = (
        tmp_path / name for name in ("history.csv", "live.csv", "model.spreadcast")
    )
    make_cascades().to_csv(history, index=False)
    first_hour(later)[:30].to_csv(live, index=False)
    assert len(cli(verb, history, "--json").json["backtest"]) >= 2
    answer = cli(
        verb, history, "--live", live, "--save", saved, "--json", "--report", tmp_path / "r.html"
    ).json
    assert cli(verb, saved, "--live", live, "--json").json == answer
    assert "must end in" in cli(verb, saved, "--save", history, code=2).err


def test_cascades_on_their_own_clocks_under_another_column_name(make_cascades):
    table = make_cascades(count=60)
    table["time"] -= table.groupby("cascade").time.transform("min")
    scores = NextUserPredictor().fit(table.rename(columns={"cascade": "tweet_id"})).backtest()
    assert scores.hits_at_10[0] > 0.8
