import numpy as np
import pytest
from scipy.stats import ttest_1samp

from spreadcast import benchmark, experiment, sample_events, sweep
from spreadcast.graphs.event_negatives import EventNegatives
from spreadcast.graphs.pairs import PairIndex
from spreadcast.pipeline.studies import comparison as studies
from spreadcast.pipeline.studies import protocols, trials


def test_a_sweep_resumes_and_does_not_depend_on_jobs(cli, run_folder, monkeypatch, tmp_path):
    options = ["sweep", run_folder, "--alpha", "0.6,2", "--seeds", 2, "--json"]
    first = cli(*options, "--jobs", 2, "--report", tmp_path / "sweep.html").json
    assert (
        first["best"]["alpha"]
        == max(first["table"], key=lambda row: row["validation_auc"])["alpha"]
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
    random = protocols._dyglib(protocols._edgebank(pairs, start), negatives, test, 0)[0]
    assert (random["auc"], random["ap"]) == pytest.approx((0.7730, 0.7620), abs=0.005)


def test_both_protocols_beat_edgebank(cli, log_file, make_log, quick):
    said = cli("benchmark", log_file, "--protocol", "dyglib", "--epochs", 2, "--json").json
    for kind in ("random", "historical", "inductive"):
        assert said[kind].keys() == {"auc", "ap"}
    assert said["random"]["ap"] > said["edgebank"]["random"]["ap"]
    ranks = benchmark(make_log(), protocol="ranking", **quick).set_index("model").mrr
    assert ranks["spreadcast"] > ranks["edgebank"]


def test_a_sweep_follows_the_stride(make_log, quick):
    table = sweep(make_log(events=1000), **quick, stride=["2d", "1d"], seeds=1, jobs=1).table
    assert table.test_auc.nunique() == 2
