"""What a released version saved still opens, and answers as it did then.

Each folder here was written by the first release of its format, from generated data, with those
answers as CSV beside it. Never regenerate one: a new format gets a new folder.
"""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import spreadcast
from spreadcast.pipeline import links

HERE = Path(__file__).parent
LIVE = pd.DataFrame(
    {
        "cascade": "live",
        "user": ["u3", "u4", "u5"],
        "time": [1_711_000_000 + t for t in (0, 60, 900)],
    }
)
QUESTIONS = {
    "LinkPredictor": lambda model: model.top_links(20),
    "SizePredictor": lambda model: model.predict(LIVE),
    "NextUserPredictor": lambda model: model.predict(LIVE, 5),
    "CurveFitter": lambda model: model.curve_,
    "TrendForecaster": lambda model: model.forecast_,
    "Contagion": lambda model: model.simulate(["u1"]).nodes,
    "InfluencePredictor": lambda model: model.predict(pd.DataFrame({"id": ["r1", "new"]})),
}


def format_and_estimator(answers):
    return f"{answers.parent.name}-{answers.stem}"


def saved(folder, name):
    return folder / ("run" if name == "LinkPredictor" else f"{name}.spreadcast")


@pytest.mark.parametrize("answers", sorted(HERE.glob("v*/*.csv")), ids=format_and_estimator)
def test_the_same_answers(answers, tmp_path):
    release, name = shutil.copytree(answers.parent, tmp_path / "release"), answers.stem
    answer = QUESTIONS[name](getattr(spreadcast, name).load(saved(release, name)))
    pd.testing.assert_frame_equal(answer, pd.read_csv(answers), check_dtype=False, rtol=1e-4)


def test_format_2_keeps_posts_cascades_and_the_undo(tmp_path):
    run = shutil.copytree(HERE / "v2" / "run", tmp_path / "run")
    graph = spreadcast.LinkPredictor.load(run).graph_
    assert (len(graph.posts), len(graph.cascades.time)) == (700, 700)
    spreadcast.Run(run).undo_update()
    graph = spreadcast.LinkPredictor.load(run).graph_
    assert (len(graph.posts), len(graph.cascades.time)) == (600, 600)


def test_an_old_run_can_be_reported_updated_and_retrained(tmp_path, cli, make_log):
    run = shutil.copytree(HERE / "v1" / "run", tmp_path / "run")
    later = make_log(nodes=30, events=900, days=40)[-200:]
    scores = cli("evaluate", run, "--json").json["auc"]
    shutil.rmtree(next(run.glob("evaluate-*")))
    assert cli("evaluate", run, "--json").json["auc"] == pytest.approx(scores, abs=0.005)
    cli("report", run)
    assert cli("update", run, "-", "--json", input=later.to_csv(index=False)).json["added"] > 190
    assert cli("run", run, "--json").json["per_step"][-1]["end"] > later.time.max()


@pytest.mark.parametrize(("choice", "kept"), [("drop", 0), ("keep", 1)])
def test_a_late_event_that_format_1_passed_over_waits_for_a_decision(cli, tmp_path, choice, kept):
    run = shutil.copytree(HERE / "v1" / "run", tmp_path / "run")
    before = cli("predict", run, "--json").json
    file = next(run.glob("update-*/events.parquet"))
    events = pd.read_parquet(file)
    pd.concat([events, events[-1:].assign(time=events.time.max() + 60 * 86400)]).to_parquet(file)

    said = cli("predict", run, "--json")
    assert said.json == before and "--stray-dates" in said.err
    assert "--stray-dates" in cli("run", run, code=2).err
    assert cli("run", run, "--stray-dates", choice, "--json").json["events"] == len(events) + kept


def test_format_3_keeps_types_values_attributes_and_the_newcomers_model(tmp_path):
    model = spreadcast.LinkPredictor.load(shutil.copytree(HERE / "v3" / "run", tmp_path / "run"))
    graph = model.graph_
    assert (len(graph.types), len(graph.values), len(graph.attributes)) == (2000, 2000, 201)
    expected = pd.read_parquet(HERE / "v3" / "newcomer.parquet")
    pd.testing.assert_frame_equal(
        model.top_links(node="late"), expected, check_dtype=False, rtol=1e-4
    )


def test_an_old_models_vectors_are_fitted_again_with_its_own_budget(make_log, quick, monkeypatch):
    """A saved model has no earlier checkpoints. Release 0.3 took ten walks for them."""
    settings = quick | {"walks": None}
    with monkeypatch.context() as old:
        old.setattr(links, "LINK_WALKS", 10)
        old.setattr(links.LinkPipeline._checkpoints, "__defaults__", (10,))
        model = spreadcast.LinkPredictor(**settings).fit(make_log())
    before = model.evaluation_.score()
    del model.learned.model_record["most_walks"]
    model.learned.store.set_records({"embeddings": None, "evaluate": None})
    assert model.evaluate().score() == before


def test_format_4_keeps_merged_events_a_tail_its_undo_and_a_servers_inbox(tmp_path):
    run = shutil.copytree(HERE / "v4" / "run", tmp_path / "run")
    assert len(spreadcast.LinkPredictor.load(run).graph_) == 1001
    assert spreadcast.Run(run).undo_update().events == 940
    assert len(spreadcast.LinkPredictor.load(run).graph_) == 990
