import numpy as np
import pandas as pd
import pytest

from spreadcast import InputError, paths, rank, read_events
from spreadcast.features.cascades.reach import reach_between
from spreadcast.graphs.pairs import PairIndex


def plain_reach(graph, node):
    arrival = {node: -np.inf}
    for u, v, time in zip(graph.source, graph.target, graph.time, strict=True):
        if arrival.get(u, np.inf) < time:
            arrival.setdefault(v, time)
    return len(arrival) - 1


def test_reach_is_exact_when_small_and_close_when_large():
    rng = np.random.default_rng(0)
    graph = read_events(
        pd.DataFrame(
            rng.integers([300, 300, 12], size=(1800, 3)), columns=["source", "target", "time"]
        )
    )
    nodes, reach = reach_between(PairIndex(graph), 0, 12)
    true = np.array([plain_reach(graph, node) for node in nodes])
    assert (reach[true < 63] == true[true < 63]).all() and 50 < (true < 63).sum() < 250
    assert reach[true >= 63] == pytest.approx(true[true >= 63], rel=0.45)


def test_paths_respect_time(make_log):
    log = make_log()
    end = log.time.max()
    chain = [
        ("x", "y", end + 2),
        ("y", "early", end + 1),
        ("y", "tied", end + 2),
        ("y", "z", end + 3),
    ]
    found = paths(pd.concat([log, pd.DataFrame(chain, columns=log.columns)]), "x")
    assert found[["node", "via", "hops"]].to_numpy().tolist() == [["y", "x", 1], ["z", "y", 2]]


def test_the_order_is_the_earlier_winners(cli, run_folder, tmp_path):
    answer = cli("rank", run_folder, "--json", "--report", tmp_path / "r.html").json
    assert (
        answer["method"]
        == max(answer["backtest"][:4], key=lambda row: row["earlier_share"])["method"]
    )
    scores = [row[answer["method"]] for row in answer["nodes"]]
    assert scores == pytest.approx(sorted(scores, reverse=True))
    assert scores == [row["score"] for row in answer["nodes"]]
    assert (
        cli("rank", run_folder, "--by", "reach", "--top", 1, "--json").json["nodes"][0]["node"]
        == "u0"
    )


def test_the_scored_windows_do_not_choose_the_method(make_log):
    log = make_log()
    changed = pd.concat([log[:2401], make_log(seed=1)[2401:].assign(time=log.time[2401:])])
    changed.loc[2401:, ["source", "target"]] = changed.loc[2401:, ["target", "source"]].to_numpy()
    first, second = (rank(events, window="2d") for events in (log, changed))
    assert first.method == second.method
    assert first.backtest.earlier_share.equals(second.backtest.earlier_share)
    assert not first.backtest.share_of_best_reach.equals(second.backtest.share_of_best_reach)


def test_equal_nodes_share_a_rank_and_none_is_named():
    step = np.arange(1200)
    ring = pd.DataFrame({"source": step % 12, "target": (step + 1) % 12, "time": step // 12})
    found = rank(ring, by="degree", window=5)
    assert set(found.table["rank"]) == {1}
    assert "no node stands out" in found.report().answer
    assert "no better than nodes drawn at random" in found.report().trust


def test_a_present_long_after_the_log_is_refused(make_log):
    with pytest.raises(InputError, match="after the last event, at 2024-04-29"):
        rank(make_log(), as_of="2025-04-29", window="2d")


def test_no_look_ahead(make_log):
    log, other = make_log(), make_log(seed=1, nodes=120)
    now = int(log.time[2000])
    changed = pd.concat([log[log.time < now], other[other.time >= now]])
    first, second = (rank(events, as_of=now, window="2d") for events in (log, changed))
    pd.testing.assert_frame_equal(first.table, second.table)
    pd.testing.assert_frame_equal(first.backtest, second.backtest)
