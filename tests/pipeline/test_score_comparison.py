import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

from spreadcast import InputError, LinkPredictor
from spreadcast.models.links.paired import compare_scores

KEY = ["as_of", "negatives", "source", "target"]


@pytest.fixture(scope="module")
def pairs(fitted):
    return fitted.export("test-pairs").table


@pytest.fixture
def mine(pairs):
    noise = np.random.default_rng(0).random(len(pairs))
    return pairs.loc[pairs.split == "test", KEY].join(pd.Series(noise, name="mine"))


def test_labels_are_the_logs_and_scores_the_evaluations(fitted, pairs, make_log):
    log = make_log()
    for (start, end), rows in pairs.groupby(["as_of", "end"]):
        events = log[(log.time >= start) & (log.time < end)]
        linked = set(zip(events.source, events.target, strict=True))
        asked = zip(rows.source, rows.target, strict=True)
        assert [pair in linked for pair in asked] == list(rows.label)
    for split, rows in pairs[pairs.negatives == "random"].groupby("split"):
        score = fitted.evaluation_.score
        assert rows.label.sum() == score("positives", split=split)
        auc = roc_auc_score(rows.label, rows.spreadcast)
        assert auc == pytest.approx(score(split=split), abs=0.005)  # repeated draws count once


def test_only_the_label_gives_the_label_away(pairs):
    assert not pairs.duplicated(KEY).any()
    for column in ("split", "as_of", "end", "negatives"):
        assert pairs.groupby(column).label.mean().between(0.4, 0.6).all()
    blocks = pairs.groupby(["as_of", "negatives"]).ngroups
    assert (pairs.label.diff() != 0).sum() > 20 * blocks


def test_a_shuffled_csv_agrees_with_scikit_learn(cli, fitted, run_folder, tmp_path):
    cli("export", run_folder, "test-pairs", "--out", file := tmp_path / "pairs.csv")
    table = pd.read_csv(file)
    noise = np.random.default_rng(0).random(len(table))
    table = table.assign(coin=noise.round(1), oracle=table.label + noise / 2, twin=table.spreadcast)
    table.sample(frac=1, random_state=0).to_csv(file)  # with pandas' row numbers
    found = pd.DataFrame(cli("evaluate", run_folder, "--scores", file, "--json").json["comparison"])
    assert len(found) == 12
    for row in found.itertuples():
        rows = table[(table.split == "test") & (table.negatives == row.negatives)]
        metric = {"AUC": roc_auc_score, "AP": average_precision_score}[row.metric]
        assert row.score == pytest.approx(metric(rows.label, rows[row.model]))
        assert row.spreadcast == pytest.approx(metric(rows.label, rows.spreadcast))
    result = fitted.compare(table)
    pd.testing.assert_frame_equal(result.table, found)
    for sentence in ("'coin' is worse than", "'oracle' is better than", "'twin' cannot be told"):
        assert f"Against random negatives, {sentence}" in result.summary()


def test_intervals_resample_sources():
    """Two equal models, whose luck is shared among the pairs of a source."""
    rng, held = np.random.default_rng(0), []
    source, label = np.repeat(np.arange(30), 20), np.tile([0, 1], 300)
    for _ in range(60):
        ours, theirs = (
            label * rng.normal(1, 1, 30)[source] + rng.normal(size=600) for _ in range(2)
        )
        pairs = pd.DataFrame({"source": source, "label": label, "spreadcast": ours})
        found = compare_scores(pairs.assign(negatives="random"), pd.DataFrame({"a": theirs}), 0)
        held.append((found.lower < 0) & (found.upper > 0))
    assert 0.8 < np.mean(held) < 0.98
    few = compare_scores(pairs[:80].assign(negatives="random"), pd.DataFrame({"a": theirs}), 0)
    assert set(few.verdict) == {"too few links to tell"}


def test_one_kind_of_negative_or_none_named_or_dates(fitted, pairs, mine):
    assert set(fitted.compare(mine[mine.negatives == "random"]).table.negatives) == {"random"}
    bank = pairs[KEY].assign(bank=pairs.edgebank > 0)
    expected = fitted.compare(bank).table
    unnamed = bank.drop(columns="negatives")
    dated = bank.assign(as_of=pd.to_datetime(bank.as_of, unit="s"))
    for table in (unnamed, unnamed.drop_duplicates(), dated):
        pd.testing.assert_frame_equal(fitted.compare(table).table, expected)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda t: t[3:], "3 of the .* test pairs have no row"),
        (lambda t: pd.concat([t, t[4:5]]), "repeats the pair of row 5"),
        (lambda t: t.drop(columns="negatives"), "scores differ"),
        (lambda t: t.replace({"u3": "stranger"}), "'stranger'.* is not one of this run's"),
        (lambda t: t.assign(as_of=t.as_of + 1), "row 1: .* is not one of this run's"),
        (lambda t: t.assign(mine=t.mine.shift(2)), r"row 1: 'mine' has no score .*\(2 lack"),
        (lambda t: t.drop(columns="mine"), "Add a column of numbers"),
        (lambda t: t.drop(columns="as_of"), "no column 'as_of'"),
        (lambda t: t.assign(negatives="hard"), "random or historical"),
    ],
)
def test_faults_are_named(fitted, mine, spoil, message):
    with pytest.raises(InputError, match=message):
        fitted.compare(spoil(mine))


@pytest.mark.parametrize("traits", [{"directed": False}, {"bipartite": True}])
def test_other_logs_come_back_through_a_file(make_log, quick, tmp_path, traits):
    log = make_log(nodes=40, events=900).replace({"u1": "=u1", "u2": 'a, "b"', "u3": "007"})
    log["time"] += np.random.default_rng(0).random(len(log))
    model = LinkPredictor(**quick).fit(log, **traits)
    table = model.export("test-pairs", tmp_path / "pairs.csv").table
    pd.read_csv(tmp_path / "pairs.csv").eval("twin = spreadcast").to_csv(tmp_path / "mine.csv")
    assert np.allclose(model.compare(tmp_path / "mine.csv").table.difference, 0)
    if "directed" in traits:
        arrival = pd.Index(model.graph_.ids.to_pylist()).get_indexer
        assert (arrival(table.source) < arrival(table.target)).all()
        turned = table.assign(source=table.target, target=table.source, twin=table.spreadcast)
        assert not model.compare(turned).table.difference.any()
