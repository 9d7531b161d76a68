import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from spreadcast import InputError, TrendForecaster
from spreadcast.dynamics.trends.fluxcube import FluxCube
from spreadcast.dynamics.trends.moves import DRIFT, LEVEL_AND_SEASON, Moves
from spreadcast.dynamics.trends.pooled import draw_examples, quantile_margins
from spreadcast.dynamics.trends.reading import read_cube
from spreadcast.dynamics.trends.settings import TrendSettings
from spreadcast.dynamics.trends.weighing import learn_weights
from spreadcast.tables.settings import ReadSettings

PERIOD, PEAK = 12, 7
GROUPS = np.arange(12) // 6


def planted(steps=180):
    """Two keywords compete in six places, and help each other in six. A growing flow runs from
    the first group to the second, and every series has its top in the eighth month."""
    rng = np.random.default_rng(0)
    c = np.array([[[1, 0.6], [0.5, 1]], [[1, -0.4], [-0.3, 1]]])[GROUPS]
    a = np.array([[0.12, 0.06], [0.05, 0.1]])[GROUPS]
    level = 0.15 * np.cos(2 * np.pi * (np.arange(PERIOD + 1) - PEAK) / PERIOD)
    x = [rng.uniform(0.01, 0.3, (12, 2))]
    for t in range(steps - 1):
        flow = 0.05 * (t / steps) ** 2 * GROUPS[:, None] * x[-1][:6].mean(axis=0)
        reaction = a * x[-1] * (1 - np.einsum("ijk,ik->ij", c, x[-1]))
        # Without shocks, a settled system would say nothing more about its interactions.
        shock = np.where(
            rng.random((12, 2)) < 0.02 * (t < steps - 13), rng.uniform(0.5, 1.4, (12, 2)), 1
        )
        x.append(shock * np.exp(np.diff(level)[t % PERIOD]) * (x[-1] + reaction + flow))
    return 100 * np.array(x)


def long_table(values):
    index = pd.MultiIndex.from_product(
        [
            pd.date_range("2005-01-01", periods=len(values), freq="MS"),
            [f"p{i:02}" for i in range(values.shape[1])],
            ["a", "b"][: values.shape[2]],
        ],
        names=["time", "location", "keyword"],
    )
    return pd.DataFrame({"value": values.ravel()}, index).reset_index()


def test_fluxcube_recovers_signs_groups_and_the_seasonal_peak():
    found = TrendForecaster(model="fluxcube").fit(long_table(planted())).explain()
    assert found.groups.group.tolist() == (GROUPS + 1).tolist()
    assert found.relations.relation.tolist() == ["competition"] * 6 + ["mutualism"] * 6
    assert found.relations.sure.mean() > 0.5
    assert found.seasons.groupby("phase").lift.mean().idxmax() == PEAK
    flows = found.flows.groupby(["from_group", "time"]).strength.mean()
    assert flows[1].iloc[-1] > 2 * max(flows[1].iloc[0], flows[2].iloc[-1])


def test_relations_in_pure_noise_are_unsure():
    noise = np.random.default_rng(0).lognormal(0, 0.2, (100, 12, 2))
    assert (
        TrendForecaster(model="fluxcube").fit(long_table(noise)).explain().relations.sure.mean()
        < 0.2
    )


def test_each_ablation_does_worse():
    values, errors = planted(), {}
    for ablation in (None, "no-seasonality", "no-diffusion", "constant-diffusion"):
        fit = FluxCube.fit(values[:168], PERIOD, TrendSettings(ablation=ablation), 0)
        errors[ablation] = np.abs(fit.forecast(values[:168], 12) - values[168:]).mean()
    assert min(errors, key=errors.get) is None, errors


def test_the_blend_beats_the_naive_forecasts_and_its_intervals_hold():
    noisy = planted() * np.random.default_rng(1).lognormal(0, 0.05, (180, 12, 2))
    scores = (
        TrendForecaster(horizon=6).fit(long_table(noisy[:100])).backtest().groupby("model").mean()
    )
    assert scores.mae["blend"] < 0.9 * scores.mae[["last value", "season ago"]].min()
    assert scores.coverage["blend"] > 0.8


def learned(recipe, values, horizon, period):
    coefficients = Moves.fit(recipe, values, horizon, period, 0).coefficients
    return {term.name: value for term, value in zip(recipe.terms, coefficients, strict=True)}


def test_drift_learns_whether_a_places_last_step_lasts():
    shocks = np.random.default_rng(0).normal(0, 0.05, (150, 20, 3))
    walk, noise = (learned(DRIFT, 100 * np.exp(x), 4, 1) for x in (shocks.cumsum(axis=0), shocks))
    assert walk["place's last step"] > 0.6 and abs(noise["place's last step"]) < 0.2
    assert noise["place's stray"] < -0.6 and walk["place's stray"] > -0.3


def test_many_keywords_move_a_shared_prior_further_than_many_places():
    season = np.exp(0.3 * np.sin(2 * np.pi * np.arange(60) / PERIOD))[:, None, None]
    places, keywords = (
        learned(LEVEL_AND_SEASON, season * np.full(shape, 50.0), 12, PERIOD)["usual move"]
        for shape in ((40, 1), (2, 20))
    )
    assert 0.5 < places < 0.7 < keywords < 1.01


def test_more_witnesses_move_the_blends_prior_further():
    true = np.random.default_rng(0).normal(size=500)
    predicted = np.array([true + 0.5, true + 1])
    one, three = (learn_weights(predicted, true, [0.02, 0.98], n)[0] for n in (1, 3))
    assert 0.02 < one < 0.5 < 0.9 < three


def test_the_quantile_trees_find_which_keyword_spikes():
    rng = np.random.default_rng(0)
    values = rng.normal(100, 3, (200, 10, 2))
    values[:, :, 1] += 60 * (rng.random((200, 1)) < 0.15)  # in all places at once
    past, future = values[:160], values[160:]
    drift = Moves.fit(DRIFT, past, 40, 1, 0)
    lower, upper = quantile_margins(past, 40, drift, draw_examples(past, 40, drift, 0), 0)
    errors = future - drift.forecast(past, 40)
    assert 0.8 < np.mean((lower <= errors) & (errors <= upper)) < 0.99
    assert upper[..., 1].mean() > 3 * max(upper[..., 0].mean(), -lower[..., 1].mean())


def test_a_series_that_wakes_from_nothing_leaves_the_others_intervals_in_bounds():
    values = np.random.default_rng(0).normal(100, 5, (60, 3, 2))
    values[:50, :, 1] *= 1e-6
    said = TrendForecaster(horizon=6).fit(long_table(values)).forecast_
    assert said.query("keyword == 'a'").upper.max() < 400


def test_awkward_but_real_input(cli, tmp_path):
    weeks = pd.date_range("2022-01-02", periods=40, freq="7D")
    table = pd.DataFrame(
        {"Geo": "NA", "Week": weeks, "flu": np.linspace(30, 1, 40).round(), "never": 0}
    )
    pd.concat([table.drop([5, 6]), table[9:10]]).to_csv(tmp_path / "t.csv", index=False)
    done = cli(
        "trends",
        tmp_path / "t.csv",
        "--horizon",
        20,
        "--json",
        "--report",
        tmp_path / "r.html",
        "--explain",
        tmp_path / "found",
    )
    said = pd.DataFrame(done.json["forecast"])
    assert set(said.location) == {"NA"} and said.time.iloc[0].startswith("2022-10-09")
    assert ((said.lower >= 0) & (said.lower <= said.estimate) & (said.estimate <= said.upper)).all()
    assert not said.query("keyword == 'never'").upper.any()
    assert all(words in done.err for words in ("too few for a season", "more than once", "missing"))


def test_google_trends_exports(tmp_path):
    months = pd.period_range("2020-01", periods=14, freq="M")
    exports = {
        "en.csv": "Category: All categories\n\nMonth,tea: (Namibia),cake: (Namibia)\n",
        "ja.csv": "カテゴリ: すべて\n\n月,tea: (日本),cake: (日本)\n",
    }
    for name, head in exports.items():
        (tmp_path / name).write_text(
            head + "".join(f"{month},<1,{month.month}\n" for month in months), "utf-8"
        )
    cube = read_cube([tmp_path / name for name in exports], ReadSettings())
    assert (cube.locations, cube.keywords, cube.usual_period) == (
        ["Namibia", "日本"],
        ["cake", "tea"],
        12,
    )
    assert cube.values[-1].tolist() == [[2, 0.5], [2, 0.5]]
    assert pd.Timestamp(cube.step.after(cube.time[-1], np.array([1]))[0], unit="s") == pd.Timestamp(
        "2021-03-01"
    )


@pytest.mark.parametrize(
    ("change", "cause"),
    [(lambda t: t[:5], "needs 12"), (lambda t: t.assign(value=-1), "row 1: 'value' is negative")],
)
def test_refusals(change, cause):
    with pytest.raises(InputError, match=cause):
        TrendForecaster().fit(change(long_table(planted()[:, :1, :1])))


def test_spellings_of_one_place_are_joined():
    table = pd.DataFrame({"time": range(5), "geo": ["us", "US", "US.", "ＵＳ", "US"], "tea": "７"})
    cube = read_cube(table, ReadSettings())
    assert cube.locations == ["US"] and cube.values.ravel().tolist() == [7] * 5


def weekly(steps=40, **columns):
    rng = np.random.default_rng(0)
    volumes = {word: rng.integers(40, 90, steps) for word in ("tea", "cake")}
    weeks = pd.date_range("2022-01-02", periods=steps, freq="7D")
    return pd.DataFrame({"week": weeks, **volumes, **columns})


def test_the_inner_backtest_sees_no_later_value_through_a_gap():
    """The level jumps inside a gap, so the last value must miss by the whole jump."""
    values = np.r_[np.full(30, 10.0), np.full(9, np.nan), 110.0]
    values[:30:2] = 11
    parts = TrendForecaster(horizon=1).fit(pd.DataFrame({"time": range(40), "tea": values})).parts_
    # Of the origins 27, 28, 30, 32, 33, 35, 37 and 39, the first two and the last can be scored.
    assert parts.set_index("part").mae["last value"] == pytest.approx((1 + 1 + 100) / 3)


def test_a_series_that_ended_is_not_forecast(caplog):
    table = weekly()
    table["old"] = table.tea[:20]
    table["late"] = table.cake[:-2]
    said = TrendForecaster(horizon=2).fit(table).forecast_
    assert set(said.keyword) == {"tea", "cake", "late"}
    assert "not forecast: 'old' in 'all' at 2022-05-15" in caplog.text


@pytest.mark.parametrize(
    ("days", "cause"),
    [(364, "stray_dates"), (365, "stray_dates"), (3, "between the steps"), (-7, "same step")],
)
def test_a_mistyped_last_date_is_named(days, cause):
    table = weekly()
    table.loc[39, "week"] += pd.Timedelta(days=days)
    with pytest.raises(InputError, match=f"row 40: .*{cause}"):
        read_cube(table, ReadSettings())
    if days > 300:
        cube = read_cube(table, ReadSettings(stray_dates="drop"))
        assert cube.values[:, 0, 1].tolist() == table.tea[:39].tolist()


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (pd.concat([weekly(app="web"), weekly(app="phone", tea=3)]), "in the same step"),
        (weekly(geo="PE", query="kites"), "the value could be any of"),
        (weekly().assign(tea=lambda t: t.tea.cumsum()), "looks like running totals"),
    ],
)
def test_tables_with_two_readings_are_refused(table, cause):
    with pytest.raises(InputError, match=cause):
        read_cube(table, ReadSettings())


def test_the_absent_rows_of_a_tally_are_zeros():
    counts = np.random.default_rng(0).poisson(1.5, 60) + np.r_[1, np.zeros(58, int), 1]
    table = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=60), "posts": counts})
    cube = read_cube(table[counts > 0], ReadSettings())
    assert cube.values.ravel().tolist() == counts.tolist()


def test_weekday_data_gets_no_weekend_forecast():
    table = weekly(50).assign(week=pd.bdate_range("2024-01-01", periods=50))
    said = TrendForecaster(horizon=7).fit(table).forecast_
    assert sorted(set(said.time.dt.day_of_week)) == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("word", ["Country", "Term", "Week", "Value"])
@pytest.mark.parametrize("suffix", ["", ": (Peru)"])
def test_a_keyword_is_no_role(word, suffix):
    table = weekly().set_axis(["date", f"tea{suffix}", word + suffix], axis=1)
    assert set(read_cube(table, ReadSettings()).keywords) == {"tea", word}


@pytest.mark.parametrize(("unit", "period"), [("W", 52), ("M", 12), ("Q", 4), ("D", 7)])
def test_periods_keep_their_season(unit, period):
    table = weekly().assign(week=pd.period_range("2015-01-01", periods=40, freq=unit))
    assert read_cube(table.rename(columns={"week": "time"}), ReadSettings()).usual_period == period


def test_a_result_outlives_its_estimator_and_findings_are_saved(tmp_path):
    model = TrendForecaster(model="fluxcube", horizon=2).fit(weekly(14))
    result = model.result()
    model.explain().save(tmp_path / "found")
    model.set_params(seed=1)
    sections = pickle.loads(pickle.dumps(result)).report().sections
    assert "Groups of places" in [section.title for section in sections]
    assert pd.read_csv(tmp_path / "found" / "groups.csv").group.tolist() == [1]


def test_a_saved_forecast_is_read_without_torch():
    path = Path(__file__).parents[1] / "formats" / "v1" / "TrendForecaster.spreadcast"
    code = "spreadcast.TrendForecaster.load(sys.argv[1]).result(); sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", f"import sys, spreadcast; {code}", path], check=True)
