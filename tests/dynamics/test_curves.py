import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.integrate import odeint

from spreadcast import CompartmentModel, CurveFitter, InputError, compartment_model
from spreadcast.dynamics.curves.expressions import evaluate

SFI = {"beta": 2e-5, "alpha": 0.05, "pool": 15000, "f0": 1}
RUMOR = {
    "alpha": 0.6,
    "beta": 0.3,
    "delta": 0.1,
    "theta": 0.3,
    "epsilon": 0.2,
    "k": 1,
    "i0": 0.01,
    "scale": 1e4,
    "baseline": 50,
}
E_SFI = {
    "beta": 4e-5,
    "pool": 9000,
    "alpha_1": 0.05,
    "alpha_2": 0.2,
    "f0_1": 30,
    "f0_2": 10,
    "q_1_1": 0.7,
    "q_2_1": 0.25,
}
PSFI = {
    "d": 0.02,
    "beta_1": 4e-4,
    "alpha_1": 0.1,
    "pool_1": 1000,
    "f0_1": 20,
    "beta_2": 1e-4,
    "alpha_2": 0.06,
    "pool_2": 3000,
    "f0_2": 5,
}
TS_SFI = {
    "pool": 3000,
    "educated": 1000,
    "unaware": 2500,
    "f0": 10,
    "tau": 20,
    "launch": 0.02,
    "conversion": 1e-4,
}
TS_SFI |= {
    "beta_super": 4e-5,
    "beta_normal": 8e-5,
    "beta_educated_super": 1e-5,
    "beta_educated_normal": 2e-5,
    "beta_deny": 1e-4,
}
TS_SFI |= {
    "exposure_super": 1e-5,
    "exposure_normal": 3e-5,
    "alpha_super": 0.1,
    "alpha_normal": 0.15,
    "alpha_after": 0.2,
    "alpha_deny": 0.1,
}
# Each model's planted values, and those of them that its series can determine together.
PLANTED = {
    "sfi": (SFI, "beta alpha pool f0"),
    "rumor": (RUMOR, "k epsilon scale i0 baseline"),
    "e-sfi": (E_SFI, "beta pool alpha_1 alpha_2 q_1_1 q_2_1"),
    "psfi": (PSFI, "d beta_1 alpha_1 pool_1 beta_2 alpha_2 pool_2"),
    "ts-sfi": (
        TS_SFI,
        "pool unaware beta_super beta_normal beta_deny exposure_normal alpha_deny launch",
    ),
}


def planted(name, steps=50):
    model = compartment_model(name, 2)
    return model.simulate(np.arange(steps), **PLANTED[name][0])[["time", *model.observed]]


def test_the_integrator_agrees_with_scipy():
    def rates(state, _):
        flow = 2e-5 * state[0] * state[1]
        return [-flow, flow - 0.05 * state[1], flow]

    ours = compartment_model("sfi").simulate(np.arange(50), **SFI)[["S", "F", "C"]]
    assert ours.to_numpy() == pytest.approx(
        odeint(rates, [15000, 1, 1], np.arange(50), rtol=1e-11), rel=1e-6
    )


def test_the_rumor_models_known_values():
    states = compartment_model("rumor").simulate([10, 500], **RUMOR)[["S", "I", "R1", "R2"]]
    assert states.iloc[0].tolist() == pytest.approx(
        [0.759376, 0.019170, 0.191612, 0.029841], abs=1e-6
    )
    assert states.S[1] == pytest.approx(0.192235, abs=1e-6)
    assert states.sum(axis=1).tolist() == pytest.approx([1, 1])


@pytest.mark.parametrize(("method", "within"), [("solver", 0.01), ("pinn", 0.05)])
@pytest.mark.parametrize("name", PLANTED)
def test_planted_rates_are_recovered(name, method, within):
    values, free = PLANTED[name]
    fixed = {key: value for key, value in values.items() if key not in free.split()}
    found = (
        CurveFitter(model=name, method=method, fix=fixed)
        .fit(planted(name))
        .parameters_.set_index("name")
    )
    assert found.value[list(values)].to_dict() == pytest.approx(values, rel=within)


def test_the_boarding_school_outbreak_matches_its_published_fit():
    """Boys in bed, from the British Medical Journal of 4 March 1978."""
    in_bed = [3, 8, 26, 76, 225, 298, 258, 233, 189, 128, 68, 29, 14, 4]
    table = pd.DataFrame({"date": pd.date_range("1978-01-22", periods=14), "in_bed": in_bed})
    fit = CurveFitter(model="sir", fix="pool=762,f0=1", start="1978-01-21").fit(table)
    found = fit.parameters_.set_index("name").value
    assert [found.transmissions, found.recovery_time] == pytest.approx([1.66, 2.2], rel=0.03)


def test_a_users_own_model():
    logistic = CompartmentModel(
        "logistic",
        {"r": "contact", "size": "count"},
        {"S": "size - first_0", "C": "first_0"},
        ["S -> C: r * S * C"],
        {"count": "C"},
    )
    table = pd.DataFrame(
        {"time": range(30), "count": 500 / (1 + 99 * np.exp(-0.4 * np.arange(30)))}
    )
    fit = CurveFitter(model=logistic).fit(table)
    assert fit.parameters_.value.tolist() == pytest.approx([0.4 / 500, 500], rel=1e-4)
    assert fit.summary_[["peak_time", "final_size"]].iloc[0].tolist() == pytest.approx(
        [np.log(99) / 0.4, 500], rel=0.01
    )
    with pytest.raises(InputError, match="not arithmetic"):
        CompartmentModel("bad", {}, {"S": "open('x')"}, [], {})


def test_early_growth_leaves_the_pool_undetermined():
    table = planted("sfi", 15)
    table["count"] = np.round(table["count"])
    assert not CurveFitter(model="sfi").fit(table).parameters_.set_index("name").determined["pool"]
    assert CurveFitter(model="sfi").fit(planted("sfi")).parameters_.determined.all()


@pytest.mark.parametrize("name", ["sfi", "power"])
def test_the_default_picks_the_planted_shape(name):
    values = SFI if name == "sfi" else {"exponent": 1.6, "onset": 0.3, "amount": 800}
    table = compartment_model(name).simulate(np.arange(100), **values)[["time", "count"]]
    fit = CurveFitter(horizon=50).fit(table[:50])
    last, true = fit.curve_.iloc[-1], table["count"].iloc[-1]
    assert fit.summary_.model[0] == name and last.time == 99
    assert (
        last.estimate == pytest.approx(true, rel=0.01)
        and last.lower <= true * 1.0001 <= last.upper * 1.001
    )


def test_it_forecasts_unless_it_is_only_to_fit():
    counts = pd.DataFrame({"time": range(20), "count": np.cumsum(300 / np.arange(2, 22))})
    for settings, ahead in (({}, 10), ({"horizon": 0}, 0), ({"model": "power"}, 0)):
        assert CurveFitter(**settings).fit(counts).curve_.observed.isna().sum() == ahead


def test_totals_steps_and_raw_events_give_one_answer():
    totals = planted("sfi").round()
    steps = totals.assign(count=np.diff(totals["count"], prepend=0))
    events = pd.DataFrame(
        {
            "user": 7,
            "time": np.interp(np.arange(1, totals["count"].max()), totals["count"], totals.time),
        }
    )
    fits = [
        CurveFitter(model="sfi").fit(table)
        for table in (totals, steps, events, totals.drop([3, 4, 20, 31]))
    ]
    assert [fit.summary_.final_size[0] for fit in fits] == pytest.approx([14963] * 4, rel=0.01)


def test_one_bad_curve_does_not_lose_the_others(cli, tmp_path):
    good = planted("sfi")
    falling = good.assign(count=good["count"].mask(good.time == 30, 5))
    pd.concat(
        [good.assign(post="007"), falling.assign(post="b"), good[:2].assign(post="c")]
    ).to_csv(tmp_path / "c.csv", index=False)
    said = cli(
        "curve",
        tmp_path / "c.csv",
        "--id",
        "post",
        "--horizon",
        5,
        "--json",
        "--report",
        tmp_path / "r.html",
    ).json
    assert {row["id"] for row in said["curve"]} == {"007"}
    assert "line 82: the cumulative count falls" in said["failures"][0]["cause"]
    assert "needs at least" in said["failures"][1]["cause"]


def test_by_default_a_bell_is_followed_through_its_peak():
    day = np.arange(40)
    table = pd.DataFrame(
        {
            "time": day,
            "source": "twitter",
            "count": np.round(500 * np.exp(-((day - 15) ** 2) / 40) + 5),
        }
    )
    fit = CurveFitter(horizon=5).fit(table)
    assert fit.summary_.peak_time[0] == pytest.approx(15, abs=1)
    assert fit.curve_.estimate[:40].to_numpy() == pytest.approx(
        table["count"].cumsum().to_numpy(), abs=100
    )


def test_the_numbers_beside_raw_events_are_no_counts():
    table = pd.DataFrame(
        {"time": np.arange(100) ** 2, "id": np.arange(100) + 7, "author": "a", "followers": 500}
    )
    assert CurveFitter(horizon=0).fit(table).curve_["observed"].iloc[-1] == 100


def test_a_total_beside_its_daily_counts_gives_the_same_curve():
    total = (5000 / (1 + np.exp((12 - np.arange(40)) / 2.5))).round()
    deleted = total + np.r_[np.zeros(32), np.resize([1, -1, 0, -2], 8)]
    table = pd.DataFrame({"time": range(40), "new": np.diff(deleted, prepend=0), "total": deleted})
    curves = CurveFitter(horizon=3).fit(table).curve_.groupby("series")
    assert curves["observed"].last().tolist() == [deleted[-1]] * 2
    assert curves.estimate.last().tolist() == pytest.approx([5000, 5000], rel=0.01)


def test_a_missing_daily_count_is_no_zero():
    table = pd.DataFrame({"time": range(8), "new": [10, 30, 50, np.nan, 50, 30, 10, 5]})
    assert CurveFitter(horizon=0).fit(table).curve_.observed.iloc[-1] == 235


def test_events_with_bare_dates_are_counted_by_day():
    counts = [5, 20, 60, 90, 50, 20, 8, 3]
    days = pd.date_range("2024-03-01", periods=8)
    fit = CurveFitter(horizon=1).fit(pd.DataFrame({"date": days.repeat(counts), "user": "a"}))
    assert fit.curve_.observed[:8].tolist() == np.cumsum(counts).tolist()
    assert fit.curve_.time.iloc[-1] == pd.Timestamp("2024-03-09")


def test_a_model_of_a_level_is_not_fitted_to_totals():
    with pytest.raises(InputError, match="looks like running totals"):
        CurveFitter(model="sir").fit(planted("sfi"))
    with pytest.raises(InputError, match="lists events"):
        CurveFitter(model="rumor").fit(pd.DataFrame({"time": np.arange(50) ** 2, "user": "a"}))


def test_the_result_is_the_commands_and_pickles(cli, tmp_path):
    planted("sfi").to_csv(tmp_path / "c.csv", index=False)
    fit = CurveFitter(model="sfi", horizon=3).fit(tmp_path / "c.csv")
    result = pickle.loads(pickle.dumps(fit.result()))
    printed = cli("curve", tmp_path / "c.csv", "--model", "sfi", "--horizon", 3, "--json")
    assert result.to_dict() == printed.json
    assert result.report().answer in result.summary()
    assert fit.backtest().beats_baseline and type(fit.backtest_) is pd.DataFrame


def test_weighing_by_size_gives_a_small_series_its_due():
    """One rate serves two series that disagree, so the fit is a weighted mean of their rates."""
    time = np.arange(10.0)
    table = pd.DataFrame({"time": time, "large": 1000 * time, "small": 125 * time})
    found = []
    for weigh in (False, True):
        model = CompartmentModel(
            "steady",
            {"r": "rate", "n": "count"},
            {"A": "0", "B": "0"},
            ["-> A: r * n", "-> B: r * n / 10"],
            {"large": "A", "small": "B"},
            weigh_by_size=weigh,
        )
        fit = CurveFitter(model=model, fix={"n": 9000}, counts="cumulative").fit(table)
        found.append(9000 * fit.parameters_.value[0])
    # A series an eighth the size has its errors counted four times, and their squares sixteen.
    assert found == pytest.approx([1012.5 / 1.01, (1000 + 16 * 12.5) / 1.16], rel=1e-4)


def test_psfi_keeps_up_with_sfi_alone_at_every_depth():
    rng = np.random.default_rng(0)
    table = planted("psfi", 30)
    for depth in ("depth_1", "depth_2"):
        table[depth] = rng.poisson(np.diff(table[depth], prepend=0)).cumsum()
    errors = []
    for model in ("psfi", "sfi"):
        curve = CurveFitter(model=model, counts="cumulative").fit(table).curve_
        errors.append(((curve.estimate - curve.observed) ** 2).groupby(curve.series).mean())
    assert (errors[0] <= 1.01 * errors[1]).all() and errors[0].sum() < errors[1].sum()


def test_the_r0_of_ts_sfi_is_the_threshold_of_its_first_stage():
    model = compartment_model("ts-sfi")
    r0 = evaluate(model.derived["r0"], TS_SFI)
    for share in (0.95, 1.05):
        values = TS_SFI | {"f0": 1e-6, "tau": 1e5}
        values |= {name: TS_SFI[name] * r0 / share for name in ("alpha_super", "alpha_normal")}
        early, late = model.simulate([150, 300], **values).N
        assert (late > early) == (share > 1)
