"""Python gives what the commands for cascades, key nodes and contagion give."""

import pickle

import pandas as pd
import pytest

import spreadcast
from spreadcast import Backtest, Contagion, InputError, NextUserPredictor, SizePredictor


@pytest.fixture(scope="module")
def posts(make_cascades):
    return make_cascades(count=50)


def assert_is_the_commands(result, cli, *words):
    assert result.to_dict() == cli(*words, "--json").json
    assert result.summary() == cli(*words).out.rstrip("\n")
    assert repr(pickle.loads(pickle.dumps(result)).report()) == repr(result.report())


@pytest.mark.parametrize(("verb", "kind"), [("size", SizePredictor), ("next", NextUserPredictor)])
def test_size_and_next(cli, posts, tmp_path, verb, kind):
    history, live = tmp_path / "history.csv", tmp_path / "live.csv"
    table = posts.rename(columns={"cascade": "saga"})
    table[table.saga != "c45"].to_csv(history, index=False)
    table[table.saga == "c45"].to_csv(live, index=False)
    as_of = int(table.time[table.saga == "c45"].median())
    words = (verb, history, "--cascade", "saga", "--as-of", as_of)
    model = kind().fit(history, cascade="saga", as_of=as_of)
    assert_is_the_commands(model.result(), cli, *words)
    result = model.result(live, as_of=as_of)
    assert_is_the_commands(result, cli, *words, "--live", live)
    assert model.backtest().best_baseline in set(model.backtest().model[1:])
    trust = result.report().trust
    model.set_params(seed=1)
    assert result.report().trust == trust


def test_a_saved_model_is_refitted_only_for_other_settings(cli, posts, tmp_path, monkeypatch):
    SizePredictor().fit(posts).save(saved := tmp_path / "m.spreadcast")
    changed = cli("size", saved, "--horizon", "12h", "--json").json
    assert changed == SizePredictor(horizon="12h").fit(posts).result().to_dict()
    monkeypatch.setattr(SizePredictor, "refitted", None)
    assert cli("size", saved, "--horizon", "24h", "--json").json != changed


def test_a_short_history_has_a_report_but_no_backtest(cli, posts, tmp_path):
    assert "not for a backtest" in SizePredictor(horizon="9d").fit(posts).report().trust
    posts.to_csv(file := tmp_path / "history.csv", index=False)
    assert "or --live for a forecast" in cli("size", file, "--horizon", "9d", code=2).err


def test_rank_and_paths(cli, run_folder):
    result = spreadcast.rank(run_folder, top=3)
    assert_is_the_commands(result, cli, "rank", run_folder, "--top", 3)
    assert len(result.table) == 3 and isinstance(result.backtest, Backtest)
    arrivals = spreadcast.rank(run_folder, paths="u0", top=3)
    assert_is_the_commands(arrivals, cli, "rank", run_folder, "--paths", "u0", "--top", 3)
    pd.testing.assert_frame_equal(arrivals.paths, spreadcast.paths(run_folder, "u0")[:3])
    with pytest.raises(InputError, match=r"^since is where paths begins"):
        spreadcast.rank(run_folder, since=0)


def test_contagion_on_a_run(cli, posts, tmp_path):
    posts.to_csv(file := tmp_path / "posts.csv", index=False)
    cli("ingest", file, "--out", run := tmp_path / "run")
    words = (run, "--fit", file, "--model", "ic", "--runs", 80)
    Contagion(model="ic", runs=80).fit(run, file).save(tmp_path / "saved")
    model = Contagion.load(tmp_path / "saved")
    assert_is_the_commands(model.result(), cli, "simulate", *words)
    assert_is_the_commands(model.intervene(budget=2), cli, "intervene", *words, "--budget", 2)
    assert model.backtest().model_score == model.backtest_.auc[0]


def test_contagion_names_what_python_lacks(posts):
    edges = posts.loc[posts.parent != "", ["parent", "user"]]
    model = Contagion().fit(edges)
    with pytest.raises(InputError, match="no backtest. Give cascades"):
        model.backtest()
    with pytest.raises(InputError, match="give the seeds"):
        model.intervene()
    with pytest.raises(InputError, match="rename the cascades' columns"):
        Contagion().fit(edges, posts.rename(columns={"user": "x", "parent": "y"}))
