import numpy as np
import pandas as pd
import pytest

from spreadcast import LinkPredictor, read_events
from spreadcast.models.links import candidates


@pytest.mark.parametrize("ratio", [1, 6])
def test_probabilities_recover_planted_rates(quick, ratio):
    """Friends link in 30% of windows and strangers in 0.5%, whatever share of them is sampled.

    One forecast's level follows the luck of its log's last windows, so three logs are averaged.
    """
    gap = (np.arange(60) - np.arange(60)[:, None]) % 60
    chance, said = np.where(gap <= 3, 0.3, 0.005), []
    settings = quick | {"window": 1, "epochs": 4, "examples": 5000, "negative_ratio": ratio}
    for rng in map(np.random.default_rng, range(3)):
        time, source, target = np.nonzero((rng.random((80, 60, 60)) < chance) & (gap > 0))
        log = pd.DataFrame({"source": source, "target": target, "time": time})
        said.append(LinkPredictor(**settings).fit(log).predict(np.argwhere(gap > 0)).probability)
    means = (sum(said) / 3).groupby(chance[gap > 0]).mean()
    assert means.to_numpy() == pytest.approx(means.index.to_numpy(), rel=0.15)


def test_pairs_keep_their_order_and_are_scored_alone(fitted):
    pairs = [("u5", "u6"), ("u0", "u1"), ("u0", "nobody"), ("u5", "u6"), ("x", "y"), ("u1", "u1")]
    said = fitted.predict(pairs, explain=True)
    assert list(zip(said.source, said.target, strict=True)) == pairs
    assert said.cold_start.tolist() == [False, False, True, False, True, False]
    assert said.probability[:5].between(0, 1, "neither").all() and said.probability[5] == 0
    alone = [fitted.predict([pair]).probability[0] for pair in pairs]
    assert said.probability.tolist() == pytest.approx(alone, rel=1e-4)


def test_explanations_state_the_logs_own_counts(fitted, make_log):
    best = fitted.top_links(1, explain=True).iloc[0]
    count = len(make_log().query("source == @best.source and target == @best.target"))
    assert f"{count} events from {best.source} to {best.target}, last " in best.reasons
    reasons = fitted.top_links(20, per_node=True, explain=True).reasons
    assert reasons.str.contains("in common").any()
    assert not reasons.str.contains(r"\b0 (?:link|event|contact)|source|target").any()


def test_top_links_are_the_best_of_all_pairs(fitted, make_log):
    ids = fitted.graph_.ids.to_pylist()
    every = fitted.predict([(u, v) for u in ids for v in ids]).sort_values(
        "probability", ascending=False
    )
    known = set(zip(make_log().source, make_log().target, strict=True))
    is_new = [pair not in known for pair in zip(every.source, every.target, strict=True)]
    for top, expected in (
        (fitted.top_links(7), every),
        (fitted.top_links(7, node="u9"), every[every.source == "u9"]),
        (fitted.top_links(7, new_only=True), every[is_new]),
    ):
        assert top.iloc[:, :2].to_numpy().tolist() == expected.iloc[:7, :2].to_numpy().tolist()


def test_candidates_hold_nearly_all_of_the_exhaustive_top(make_log, quick, monkeypatch):
    model = LinkPredictor(**quick).fit(make_log(nodes=400, events=12_000))
    found = []
    for limit in (10**9, 0):
        monkeypatch.setattr(candidates, "_EXHAUSTIVE_PAIRS", limit)
        tables = model.top_links(5, per_node=True), model.top_links(200)
        found.append([set(zip(table.source, table.target, strict=True)) for table in tables])
    for exhaustive, quickly in zip(*found, strict=True):
        assert len(exhaustive & quickly) >= 0.95 * len(exhaustive)


def test_cold_start_follows_where_newcomers_go(make_log, quick):
    log = make_log()
    fans = log[::10].assign(source=[f"fan{n}" for n in range(300)], target="u7")
    model = LinkPredictor(**quick).fit(pd.concat([log, fans]))
    top = model.top_links(2, node="a stranger")
    assert top.target[0] == "u7" and top.cold_start.all()
    assert top.probability[0] > 0.3 > 0.02 > top.probability[1]


def test_undirected_scores_are_symmetric(make_log, quick):
    model = LinkPredictor(**quick).fit(read_events(make_log(), directed=False))
    said = model.predict([("u0", "u1"), ("u1", "u0")]).probability
    assert said[0] == pytest.approx(said[1]) and said[0] > 0.3


def test_a_bipartite_log_links_only_sources_to_targets(make_log, quick):
    log = make_log()
    model = LinkPredictor(**quick).fit(log.assign(target="page " + log.target))
    top = model.top_links(100, per_node=True)
    assert top.target.str.startswith("page").all() and not top.source.str.startswith("page").any()
    assert model.evaluation_.score() > 0.8


@pytest.mark.parametrize("dates_only", [True, False])
def test_a_weekday_log_expects_nothing_on_saturday(make_log, quick, dates_only):
    log = make_log(nodes=30, events=4000, days=92)  # from a Friday to a Friday
    log["time"] = pd.to_datetime(log.time, unit="s")
    log = log[log.time.dt.day_of_week < 5]
    log = log.assign(time=log.time.dt.floor("D")) if dates_only else log
    model = LinkPredictor(**quick | {"window": "1d", "epochs": 3}).fit(log)
    monday = model.top_links(as_of="2024-06-03").probability.sum()
    assert model.top_links().probability.sum() < 1 < 4 < monday


def test_a_sparse_log_expects_little_and_is_tested_on_empty_windows(make_log, quick):
    """The log has 0.23 events in a window, all pairs together."""
    model = LinkPredictor(**quick | {"window": "10min"}).fit(make_log(nodes=30, events=2000))
    assert model.top_links(900).probability.sum() == pytest.approx(0.23, rel=0.4)
    assert model.activity().sent.sum() == pytest.approx(0.23, abs=0.2)
    tested = model.evaluation_.top_links.query("model == 'spreadcast' and k == 1000").iloc[0]
    assert tested.happened / tested.windows == pytest.approx(0.23, abs=0.15)


def test_noon_in_a_log_of_dates_is_the_next_midnight(make_log, quick):
    log = make_log().assign(time=lambda log: log.time // 86400 * 86400)
    model = LinkPredictor(**quick).fit(log)
    noon = model.top_links(as_of=int(log.time.max()) + 43200)
    pd.testing.assert_frame_equal(noon, model.top_links())


def test_a_list_of_nodes_keeps_its_order_and_may_hold_strangers(fitted):
    top = fitted.top_links(2, node=["u9", "a stranger", "u2", "u9"])
    assert top.source.tolist() == ["u9", "u9", "a stranger", "a stranger", "u2", "u2"]
    assert top.cold_start.tolist() == [False, False, True, True, False, False]
    assert fitted.top_links(node=[]).empty


def test_rare_chats_among_reposts_are_not_taken_for_lasting(quick):
    """Of 12,000 reposts, each by a stranger, 40 start a chat. One chat in four goes on next day."""
    rng, count = np.random.default_rng(0), 12_000
    day, author = np.sort(rng.uniform(0, 20, count)), rng.integers(300, size=count)
    rows = [(f"a{a}", f"r{n}", t) for n, (a, t) in enumerate(zip(author, day, strict=True))]
    for number, (u, v, start) in enumerate(rows[::300] + rows[-100::40]):
        days = [0, 1] if number % 4 == 0 and start < 18 else [0]
        rows += [
            (*ends, start + d + n / 999)
            for d in days
            for n, ends in enumerate([(v, u), (u, v)] * 4)
        ]
    log = pd.DataFrame(rows, columns=["source", "target", "time"]).query("time < 20")
    model = LinkPredictor(**quick | {"window": 1, "epochs": 3, "examples": 10_000}).fit(log)
    assert 0.1 < model.top_links(6).probability.mean() < 0.45


def test_the_level_follows_a_log_that_slows_down(make_log, quick):
    """After training, the log goes on at a fifth of its pace, and nobody retrains."""
    log = make_log(events=12_000, nodes=200)
    later = make_log(seed=1, events=800, nodes=200, days=20).assign(
        time=lambda log: log.time + 60 * 86400
    )
    model = LinkPredictor(**quick).fit(log).update(later[later.time < later.time.min() + 6 * 86400])
    coming = later[later.time > model.graph_.time[-1]]
    links = len(
        coming.drop_duplicates(["source", "target"]).pipe(
            lambda c: c[c.time < c.time.min() + 2 * 86400]
        )
    )
    # The model keeps a say of up to 22%, and one window's count varies by 12%.
    assert model.top_links(40_000).probability.sum() == pytest.approx(links, rel=0.4)
