import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import ndcg_score, roc_auc_score

from spreadcast import InputError, LinkPredictor, Run

PAST = [("a", "b")] * 5 + [("a", "c")] * 2 + [("c", "d"), ("d", "b"), ("e", "b")]
SINCE = [("a", "b", 100), ("a", "d", 101), ("a", "d", 102), ("z", "b", 103), ("a", "y", 104)]
AFTER = [("c", "d", 110)]  # just outside the window


def events(rows):
    return pd.DataFrame(rows, columns=["source", "target", "time"])


def links(*rows, listed=True):
    table = pd.DataFrame(rows, columns=["source", "target", "probability"])
    return table.assign(start=100, end=110, **({"new": False} if listed else {}))


TOP = links(("a", "b", 0.9), ("c", "d", 0.6), ("a", "d", 0.3))


@pytest.fixture
def waiting(tmp_path):
    """A run without a model."""
    run = Run(tmp_path / "small")
    run.ingest(events([(*pair, time) for time, pair in enumerate(PAST * 10)]), window=10)
    return run


@pytest.fixture
def small(waiting):
    waiting.update(events(SINCE + AFTER), stray_dates="keep")
    return waiting


def test_top_links_by_hand(small):
    result = small.check_forecast(TOP)
    assert result.to_dict() == pytest.approx(
        {"status": "complete", "covered": 1, "start": 100, "end": 110, "events": 5}
        | {"kind": "top links", "new_only": False, "listed": 3, "happened": 2}
        | {"precision": 2 / 3, "expected": 1.8, "level": 0.9, "rule": "frequency"}
        | {"rule_listed": 3, "rule_happened": 1, "rule_precision": 1 / 3}
    )
    assert result.table.happened.tolist() == [True, False, True]


def test_pending_then_partial(waiting):
    result = waiting.check_forecast(TOP)
    assert (result.status, result.covered, result.precision) == ("pending", 0, None)
    assert "Nothing has arrived" in result.summary() and result.listed == 3
    waiting.update(events(SINCE))
    result = waiting.check_forecast(TOP)
    assert (result.status, result.covered, result.happened) == ("partial", 0.5, 2)
    assert "50%" in result.summary() and "partial" in result.summary()


def test_lists_with_a_silent_source_and_newcomers(small):
    table = links(
        *[("a", "c", 0.5), ("a", "d", 0.4), ("c", "d", 0.6), ("c", "b", 0.1)],
        *[("z", "c", 0.2), ("z", "b", 0.1), ("never", "b", 0.2), ("never", "c", 0.1)],
    )
    result = small.check_forecast(table)
    truth = [[1, 0, 1], [1, 0, 0]]  # of a and z, for b, c and d; y could not have been listed
    assert (result.kind, result.happened, result.rule_listed) == ("lists", 2, 8)
    assert result.ndcg == pytest.approx(ndcg_score(truth, [[0, 5, 4], [1, 2, 0]], k=2))
    assert result.rule_ndcg == pytest.approx(ndcg_score(truth, [[2, 1, 0], [2, 1, 0]], k=2))
    resorted = table.sort_values("probability", ascending=False)
    assert small.check_forecast(resorted).to_dict() == pytest.approx(result.to_dict())
    assert small.check_forecast(table[6:]).rule_listed == 2


def test_the_rule_lists_new_links_beside_new_links(small):
    result = small.check_forecast(links(("a", "e", 0.2), ("e", "a", 0.1)))
    # The busiest source and target give a to d, which happened, and c to b.
    assert (result.new_only, result.rule, result.rule_happened) == (True, "popularity", 1)
    assert result.to_dict()["level"] is None


def test_scored_pairs(small):
    rows = [("a", "b", 0.9), ("a", "c", 0.5), ("z", "b", 0.2), ("q", "r", 0.1), ("a", "b", 0.9)]
    result = small.check_forecast(links(*rows, listed=False))
    assert (result.kind, result.listed, result.happened) == ("pairs", 4, 2)
    assert result.auc == roc_auc_score([1, 0, 1, 0], [0.9, 0.5, 0.2, 0.1])
    assert result.rule_auc == roc_auc_score([1, 0, 1, 0], [2, 1, 0, 0])
    assert small.check_forecast(links(rows[2], listed=False)).happened == 1


@pytest.mark.parametrize(("traits", "hits"), [({"directed": False}, 1), ({"bipartite": True}, 0)])
def test_direction_and_sides(tmp_path, traits, hits):
    run = Run(tmp_path / "run")
    past = [(*pair, time) for time, pair in enumerate(PAST * 10)]
    run.ingest(events(past + SINCE + AFTER), window=10, stray_dates="keep", **traits)
    result = run.check_forecast(links(("d", "a", 0.5), ("d", "c", 0.4)))
    assert result.happened == hits and result.to_dict()["ndcg"] == (1 if hits else None)
    counts = {"sent": 1, "sent_lower": 0, "sent_upper": 1}
    counts |= {"received": 1, "received_lower": 0, "received_upper": 2}
    nodes = pd.DataFrame({"node": "d", "side": ["source", "target"], **counts})
    rows = run.check_forecast(nodes, as_of=100).table
    expected = [[2, 2]] if hits else [[0, 0], [0, 2]]
    assert rows[["sent_happened", "received_happened"]].to_numpy().tolist() == expected


@pytest.mark.parametrize(
    ("table", "as_of", "message"),
    [
        (TOP.drop(columns=["start", "end"]), None, "start with as_of"),
        (TOP, 90, "names another"),
        (TOP.assign(start=[100, 100, 101]), None, "row 3: .* one forecast at a time"),
        (pd.concat([TOP, TOP.assign(probability=0.1)]), None, "row 4: .* other figures"),
        (TOP.assign(probability=[90, 60, 30]), None, "between 0 and 1"),
        (TOP.assign(probability=[0.9, None, 0.3]), None, "row 2: 'probability' is empty"),
        (TOP.drop(columns="probability"), None, "no column 'probability'"),
        (TOP.assign(start=-20, end=-10), None, "before the log"),
        (TOP.assign(source="p", target=["q", "r", "s"]), None, "none of its ids"),
        ({"start": 100}, None, "neither"),
    ],
)
def test_faults_are_named(small, table, as_of, message):
    with pytest.raises(InputError, match=message):
        small.check_forecast(table, as_of=as_of)


def test_files_that_a_spreadsheet_has_saved(small, tmp_path):
    text = TOP.to_csv(sep=";", decimal=",", index=False) + "\n;;;;;\n"
    (file := tmp_path / "top.csv").write_text(text, "utf-8-sig")
    assert small.check_forecast(file).parts == small.check_forecast(TOP).parts
    file.write_text(text.replace("c;", "é;"), "cp1252")
    with pytest.raises(InputError, match="top.csv.* Save it as UTF-8"):
        small.check_forecast(file)


def test_an_empty_document(small, tmp_path):
    (file := tmp_path / "top.json").write_text('{"start": 100, "end": 110, "links": []}')
    with pytest.raises(InputError, match="lists nothing"):
        small.check_forecast(file)


@pytest.fixture
def later(make_log):
    log = make_log(seed=1, days=63)
    return log[log.time > make_log().time.max()]


QUESTIONS = {
    "top links": ["--top", 40, "--explain"],
    "lists": ["--per-node", "--top", 3, "--new-only"],
    "pairs": ["--pairs", "top.csv"],
    "activity": ["--activity"],
}


@pytest.mark.parametrize("kind", QUESTIONS)
def test_what_predict_wrote_comes_back(cli, run_folder, later, tmp_path, monkeypatch, kind):
    monkeypatch.chdir(tmp_path)
    cli("predict", run_folder, "--top", 30, "--out", "top.csv")
    files = ["a.csv", "a.parquet", "a.json"]
    for file in files:
        document = cli("predict", run_folder, *QUESTIONS[kind], "--out", file, "--json").json
    (tmp_path / "printed.json").write_text(json.dumps(document))
    assert "Nothing has arrived" in cli("evaluate", run_folder, "--forecast", "a.csv").out
    Run(run_folder).update(later)
    found = Run(run_folder).check_forecast(document).to_dict()
    for file in [*files, "printed.json"]:
        printed = cli("evaluate", run_folder, "--forecast", file, "--json").json
        assert printed == pytest.approx(found)
    assert "covers all" in cli("evaluate", run_folder, "--forecast", "a.csv", "--out", "b.csv").out

    saved = pd.read_csv("a.csv")
    inside = later[(later.time >= saved.start[0]) & (later.time < saved.end[0])]
    assert (found["kind"], found["status"], found["listed"]) == (kind, "complete", len(saved))
    if kind == "activity":
        sent = saved.node.map(inside.source.value_counts()).fillna(0)
        assert found["sent_happened"] == sent.sum()
        assert found["sent_coverage"] == sent.between(saved.sent_lower, saved.sent_upper).mean()
        assert found["expected"] == pytest.approx(saved.sent.sum() + saved.received.sum())
    else:
        hits = saved.merge(inside[["source", "target"]].drop_duplicates())
        assert found["happened"] == len(hits) > 0 and found["rule_listed"] == len(saved)


def test_in_memory(run_folder, later):
    model = LinkPredictor.load(run_folder)
    result, top, (start, _) = model.result(top=20), model.top_links(20), model.forecast_window()
    assert "start" not in {*top, *result.links} and "start" not in result.summary().split()
    model.update(later)
    assert model.check_forecast(top, as_of=start).parts == model.check_forecast(result).parts


def test_it_writes_nothing_and_loads_no_model(cli, small, tmp_path):
    TOP.to_csv(file := tmp_path / "top.csv", index=False)
    before = {path: path.stat().st_mtime_ns for path in small.path.rglob("*")}
    code = (
        f"import sys, spreadcast; spreadcast.Run({str(small.path)!r}).check_forecast({str(file)!r})"
        "; assert not {'torch', 'numba'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
    assert before == {path: path.stat().st_mtime_ns for path in small.path.rglob("*")}
    assert "only one" in cli("evaluate", small.path, "--forecast", file, "--rolling", code=2).err
    assert "--forecast" in cli("evaluate", small.path, "--as-of", 100, code=2).err
    assert np.isclose(cli("evaluate", small.path, "--forecast", file, "--json").json["level"], 0.9)
