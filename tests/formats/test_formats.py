"""What a released version saved still opens, and answers as it did then.

Each folder here was written by the first release of its format, from generated data, with those
answers as CSV beside it. Never regenerate one: a new format gets a new folder.
"""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import spreadcast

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


def saved(folder, name):
    return folder / ("run" if name == "LinkPredictor" else f"{name}.spreadcast")


@pytest.fixture(params=sorted(Path(__file__).parent.glob("v*")), ids=lambda path: path.name)
def release(request, tmp_path):
    return shutil.copytree(request.param, tmp_path / "release")


@pytest.mark.parametrize("name", QUESTIONS)
def test_the_same_answers(release, name):
    answer = QUESTIONS[name](getattr(spreadcast, name).load(saved(release, name)))
    expected = pd.read_csv(release / f"{name}.csv")
    pd.testing.assert_frame_equal(answer, expected, check_dtype=False, rtol=1e-4)


def test_an_old_run_can_be_reported_updated_and_retrained(release, cli, make_log):
    run, later = release / "run", make_log(nodes=30, events=900, days=40)[-200:]
    scores = cli("evaluate", run, "--json").json["auc"]
    shutil.rmtree(next(run.glob("evaluate-*")))
    assert cli("evaluate", run, "--json").json["auc"] == pytest.approx(scores, abs=0.005)
    cli("report", run)
    assert cli("update", run, "-", "--json", input=later.to_csv(index=False)).json["added"] > 190
    assert cli("run", run, "--json").json["per_step"][-1]["end"] > later.time.max()


@pytest.mark.parametrize(("choice", "kept"), [("drop", 0), ("keep", 1)])
def test_a_late_event_that_format_1_passed_over_waits_for_a_decision(cli, tmp_path, choice, kept):
    run = shutil.copytree(Path(__file__).parent / "v1" / "run", tmp_path / "run")
    before = cli("predict", run, "--json").json
    file = next(run.glob("update-*/events.parquet"))
    events = pd.read_parquet(file)
    pd.concat([events, events[-1:].assign(time=events.time.max() + 60 * 86400)]).to_parquet(file)

    said = cli("predict", run, "--json")
    assert said.json == before and "--stray-dates" in said.err
    assert "--stray-dates" in cli("run", run, code=2).err
    assert cli("run", run, "--stray-dates", choice, "--json").json["events"] == len(events) + kept
