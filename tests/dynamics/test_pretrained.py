import sys

import numpy as np
import pandas as pd
import pytest

from spreadcast import InputError, TrendForecaster
from spreadcast.dynamics.trends import blending, pretrained
from spreadcast.dynamics.trends.pretrained import Pretrained
from spreadcast.dynamics.trends.settings import TrendSettings


@pytest.fixture(scope="module")
def chronos():
    pytest.importorskip("chronos")
    try:
        return Pretrained.load(12, 1, "cpu")
    except InputError as error:
        pytest.skip(f"no pretrained model can be had: {error}")


def waves(steps):
    """A cycle of nine steps, which no calendar tells the other parts of."""
    cycle = 1 + 0.5 * np.sin(2 * np.pi * np.arange(steps) / 9)
    return cycle[:, None, None] * np.array([[100.0, 1e-7], [3e9, 0]])


def test_chronos_follows_each_series_in_its_own_unit_and_over_gaps(chronos):
    past, true = np.split(waves(112), [100])
    past[[40, 41, -1], 0, 0] = np.nan
    estimate, lower, upper = chronos.bands(past, 12, np.ones((2, 2), bool))
    assert estimate == pytest.approx(true, rel=0.1)
    assert (lower <= estimate).all() and (estimate <= upper).all() and not upper[:, 1, 1].any()


def test_the_backtest_gives_it_the_weight_that_it_earns(chronos, cli, tmp_path):
    past, true = np.split(waves(129)[:, 0, 0], [120])
    table = pd.DataFrame({"time": range(120), "tea": past})
    table.to_csv(tmp_path / "t.csv", index=False)
    said = cli("trends", tmp_path / "t.csv", "--horizon", 9, "--pretrained", "--json").json
    parts = pd.DataFrame(said["parts"]).set_index("part")
    assert parts.weight["pretrained"] > 0.8 and parts.weight.sum() == pytest.approx(1)
    assert pd.DataFrame(said["forecast"]).estimate.to_numpy() == pytest.approx(true, rel=0.15)

    model = TrendForecaster(horizon=9, pretrained=True).fit(table, jobs=1)
    assert model.forecast_.estimate.tolist() == pytest.approx(
        [row["estimate"] for row in said["forecast"]]
    )
    assert "may overlap your past" in model.result().summary()


def test_a_poor_member_loses_weight_and_is_asked_little_and_only_about_the_past(monkeypatch):
    asked = []

    class Poor:
        def bands(self, observed, horizon, wanted):
            asked.append((len(observed), wanted.ravel().tolist()))
            return np.full((3, horizon, *wanted.shape), 500.0)

    monkeypatch.setattr(Pretrained, "load", lambda *_: Poor())
    monkeypatch.setattr(blending, "_PRETRAINED_SERIES", 2)
    values = np.random.default_rng(0).normal([[10], [90], [50]], 1, (60, 3, 1))
    scores = blending.forecast(values, 5, 1, TrendSettings(pretrained=True)).scores
    assert scores.set_index("part").weight["pretrained"] < 0.01
    assert asked == [(40, [False, True, True]), (55, [False, True, True]), (60, [True] * 3)]


def test_refusals(monkeypatch, tmp_path):
    with pytest.raises(InputError, match="adds to the blend"):
        TrendForecaster(pretrained=True, model="fluxcube")
    monkeypatch.setattr(pretrained, "MODEL", str(tmp_path))
    with monkeypatch.context() as without:
        without.setitem(sys.modules, "chronos", None)
        with pytest.raises(InputError, match=r"pip install '\.\[pretrained\]'"):
            Pretrained.load(5, 1, "cpu")
    pytest.importorskip("chronos")
    with pytest.raises(InputError, match="cannot be loaded"):
        Pretrained.load(5, 1, "cpu")


def test_a_horizon_beyond_its_reach_is_refused(chronos):
    with pytest.raises(InputError, match="up to 1,024 steps"):
        Pretrained.load(1025, 1, "cpu")
