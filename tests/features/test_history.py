import networkx as nx
import numpy as np
import pytest

from spreadcast import read_events
from spreadcast.features import streams
from spreadcast.features.links.contacts import recent_neighbours
from spreadcast.features.links.history import NODE_FEATURES, PAIR_FEATURES, History
from spreadcast.graphs.pairs import PairIndex

WINDOW = 2 * 86400.0


def test_features_match_plain_sums_over_earlier_events(make_log):
    graph = read_events(make_log(events=1000))
    history, events = History(PairIndex(graph), WINDOW), np.arange(300, 1000, 37)
    source, target, moments = graph.source[events], graph.target[events], graph.time[events]
    pairs, nodes = history.of_pairs(source, target, moments), history.of_nodes(source, moments)
    for i, (u, v, now) in enumerate(zip(source, target, moments, strict=True)):
        said = dict(
            zip(PAIR_FEATURES + NODE_FEATURES, np.expm1([*pairs[i], *nodes[i]]), strict=True)
        )
        past = graph.before(now)
        age, forward = (now - past.time) / WINDOW, (past.source == u) & (past.target == v)
        simple = nx.Graph(zip(past.source, past.target, strict=True))
        simple.add_nodes_from([u, v])
        since = np.sum((past.source == u) & (age < age[forward].min())) if forward.any() else np.inf
        expected = {
            "forward_count": forward.sum(),
            "reverse_count": np.sum((past.source == v) & (past.target == u)),
            "forward_events_4": 10 * np.exp(-age[forward] / 4).sum(),
            "forward_source_rank": 1000 / (1 + since),
            "received_events_1": 10 * np.exp(-age[past.target == u]).sum(),
            "sent_partners_inf": 10 * len(set(past.target[past.source == u])),
            "sent_season": np.sum((past.source == u) & (age <= 3.5) & (age > 2.5)),
            "common_neighbours": len(list(nx.common_neighbors(simple, u, v))),
            "resource_allocation": 100 * next(nx.resource_allocation_index(simple, [(u, v)]))[2],
            "jaccard": 100 * next(nx.jaccard_coefficient(simple, [(u, v)]))[2],
        }
        assert {name: said[name] for name in expected} == pytest.approx(
            expected, rel=1e-4, abs=1e-5
        )


def test_compact_sums_are_within_their_stated_error(make_log, monkeypatch):
    graph = read_events(make_log())
    asked = graph.source[100:], graph.time[100:]
    exact = History(PairIndex(graph), WINDOW).of_nodes(*asked)
    monkeypatch.setattr(streams, "COMPACT_EVENTS", 0)
    compact = History(PairIndex(graph), WINDOW)
    assert compact.sent.sums.itemsize == 2
    assert np.abs(compact.of_nodes(*asked) - exact).max() < 4e-4  # they are logs


def test_sampled_neighbours_are_the_latest_distinct_ones():
    rows = [("a", "b", 0), ("c", "a", 10), ("a", "d", 20), ("a", "b", 30), ("a", "e", 40)]
    graph = read_events(nx.MultiDiGraph((u, v, {"time": t}) for u, v, t in rows))
    recent = History(PairIndex(graph), 1.0).recent
    assert recent_neighbours(recent, np.zeros(1, np.int32), 40.0, 4).tolist() == [[1, 3, 2, -1]]
