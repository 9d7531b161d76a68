import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_1samp

from spreadcast import benchmark, experiment, read_events, sample_events, sweep
from spreadcast.graphs.event_negatives import KINDS, EventNegatives
from spreadcast.graphs.pairs import PairIndex
from spreadcast.pipeline.studies import comparison as studies
from spreadcast.pipeline.studies import event_scores, trials


def test_a_sweep_resumes_and_does_not_depend_on_jobs(cli, run_folder, monkeypatch, tmp_path):
    options = ["sweep", run_folder, "--alpha", "0.6,2", "--seeds", 2, "--json"]
    first = cli(*options, "--jobs", 2, "--report", tmp_path / "sweep.html").json
    assert (
        first["best"]["alpha"]
        == max(first["table"], key=lambda row: row["validation_lists"])["alpha"]
    )
    own = [trial["test_auc"] for trial in first["trials"] if trial["alpha"] == 2]
    assert first["table"][1]["test_auc_sd"] == pytest.approx(np.std(own, ddof=1))
    next((run_folder / "trials").iterdir()).unlink()
    fits, fit = [], trials.fit_scorer
    monkeypatch.setattr(trials, "fit_scorer", lambda *given: fits.append(1) or fit(*given))
    assert cli(*options, "--jobs", 1).json == first and len(fits) == 1


def test_a_setting_that_changes_nothing_shows_no_difference(make_log, quick):
    study = sweep(make_log(), alpha=[0.6, 2], inputs="history", seeds=2, jobs=1, **quick)
    assert "no detectable difference" in study.verdict and not study.table.difference.any()


def test_the_ablation_finds_that_history_matters(run_folder):
    table = experiment(run_folder, "ablation", seeds=2, jobs=1).table.set_index("variant")
    assert table.difference.idxmin() == "no history"


@pytest.mark.parametrize(
    ("name", "variants"),
    [
        ("table1", ["DTWRE", "degree", "PageRank", "Node2Vec", "static Rényi"]),
        ("table2", ["2d", "1d", "12h"]),
    ],
)
def test_the_papers_tables(cli, run_folder, name, variants):
    rows = cli("experiment", run_folder, name, "--seeds", 1, "--jobs", 1, "--json").json["table"]
    assert [row["variant"] for row in rows] == variants
    assert len({row["test_auc"] for row in rows}) == len(variants)


def test_intervals_are_students():
    gaps = np.random.default_rng(0).normal(size=(1, 5))
    interval = ttest_1samp(gaps[0], 0).confidence_interval(0.9)
    assert studies.paired_margin(gaps)[0] == pytest.approx((interval.high - interval.low) / 2)


def test_edgebank_reproduces_its_published_uci_figures():
    pairs = PairIndex(sample_events())
    start = int(0.85 * len(pairs.time))
    test, negatives = np.arange(start, len(pairs.time)), EventNegatives(pairs, pairs.time[start])
    scores = dict.fromkeys(KINDS, event_scores.edgebank(pairs, start))
    random = event_scores.dyglib_scores(scores, negatives, test, np.zeros(1899, bool), 0)[0]
    assert (random["auc"], random["ap"]) == pytest.approx((0.7730, 0.7620), abs=0.005)


def test_the_protocols_beat_edgebank(cli, log_file, make_log, quick):
    said = cli("benchmark", log_file, "--protocol", "dyglib", "--epochs", 2, "--json").json
    for kind in ("random", "historical", "inductive", "unseen"):
        assert said[kind].keys() == {"auc", "ap"}
    assert said["random"]["ap"] > said["edgebank"]["random"]["ap"]
    for protocol in ("ranking", "tgb"):
        ranks = benchmark(make_log(), protocol=protocol, **quick).set_index("model").mrr
        assert ranks["spreadcast"] > ranks["edgebank"]


def test_ranks_among_all_targets_by_hand():
    """At time 9, a writes to x and y. Neither is the other's rival, and only x and w are old."""
    rows = [
        ("a", "x", 1),
        ("a", "w", 2),
        ("b", "y", 3),
        ("b", "z", 4),
        ("a", "x", 9),
        ("a", "y", 9),
    ]
    pairs = PairIndex(read_events(pd.DataFrame(rows, columns=["source", "target", "time"])))
    edgebank, negatives = event_scores.edgebank(pairs, 4), EventNegatives(pairs, 9)
    (row,) = event_scores.rank_scores(edgebank, negatives, np.array([4, 5]), True, 0)
    assert row["mrr"] == pytest.approx((1 / 1.5 + 1 / 2.5) / 2)


def test_the_sources_rate_tells_bursts_from_past_pairs(quick):
    """Each user has one partner, so only knowing who is active can beat chance."""
    rng = np.random.default_rng(0)
    source = np.repeat(rng.integers(400, size=1200), 6)
    log = pd.DataFrame({"source": source, "target": (source + 1) % 400, "time": range(7200)})
    scores = benchmark(log, **quick | {"window": 300}).query("negatives == 'historical'")
    assert scores.set_index("model").auc["spreadcast"] > 0.85


def test_a_random_log_scores_at_chance(quick):
    ends = np.random.default_rng(0).integers(200, size=(8000, 2))
    log = pd.DataFrame(ends, columns=["source", "target"]).assign(time=range(8000))
    scores = benchmark(log, **quick | {"window": 300}).query("model == 'spreadcast'")
    assert scores.set_index("negatives").auc["random"] == pytest.approx(0.5, abs=0.04)


def test_a_sweep_follows_the_stride(make_log, quick):
    table = sweep(make_log(events=1000), **quick, stride=["2d", "1d"], seeds=1, jobs=1).table
    assert table.test_auc.nunique() == 2
