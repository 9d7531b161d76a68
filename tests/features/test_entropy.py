import networkx as nx
import numpy as np
import pytest
from scipy.stats import entropy as shannon

from spreadcast import read_events, renyi_entropy
from spreadcast.features.entropy import EntropyHistory
from spreadcast.features.settings import EntropySettings
from spreadcast.graphs.schedule import make_schedule
from spreadcast.graphs.settings import WindowSettings


@pytest.mark.parametrize(
    ("alpha", "value"),
    [
        (0, 1.098612),
        (0.6, 0.974562),
        (1, 0.900256),
        (2, 0.757686),
        (np.inf, 0.470004),
        (1e9, 0.470004),
    ],
)
def test_hand_calculated_values(alpha, value):
    assert renyi_entropy([1, 2, 5], alpha) == pytest.approx(value, abs=1e-6)


@pytest.mark.parametrize("gap", [1e-15, 1e-12, 1e-8, -1e-12])
def test_orders_near_one_give_shannon(gap):
    assert renyi_entropy([1, 2, 5], 1 + gap) == pytest.approx(shannon([1, 2, 5]), abs=1e-8)


def plain_lne(graph, start, end, settings):
    inside = (graph.time >= start) & (graph.time < end)
    window = nx.Graph(zip(graph.source[inside], graph.target[inside], strict=True))
    weight = (
        dict(window.degree)
        if settings.weights == "degree"
        else nx.pagerank(window, tol=1e-12, max_iter=500)
    )
    values = np.zeros(len(graph.ids))
    for node in window:
        p = np.array([weight[neighbour] for neighbour in window[node]], float)
        values[node] = np.log(np.sum((p / p.sum()) ** settings.alpha)) / (1 - settings.alpha)
    return values


@pytest.mark.parametrize(
    ("weights", "stride"), [("degree", "2d"), ("pagerank", "2d"), ("degree", "1d")]
)
def test_dtwre_matches_a_plain_version_on_networkx(make_log, weights, stride):
    log = make_log()
    graph = read_events(log.drop(range(500, 900)))  # leaves some windows empty
    schedule = make_schedule(graph, WindowSettings(window="2d", stride=stride))
    settings = EntropySettings(alpha=0.6, decay=0.3, weights=weights)
    history, nodes = EntropyHistory(graph, schedule, settings), np.arange(len(graph.ids))
    row = history.series().iloc[-9]
    starts = np.arange(row.start - schedule.window, schedule.start - 1, -schedule.stride)
    lne = [plain_lne(graph, start, start + schedule.window, settings) for start in starts]
    weighted = sum(np.exp(-0.3 * (age + 1)) * values for age, values in enumerate(lne))

    found = history.as_of(nodes, row.start)
    assert found.latest == pytest.approx(lne[0], abs=1e-5)
    assert found.weighted == pytest.approx(weighted, abs=1e-4)
    assert [found.dtwre, row.dtwre] == pytest.approx([weighted.sum()] * 2, rel=1e-4)
    assert row.entropy == pytest.approx(plain_lne(graph, row.start, row.end, settings).sum())
