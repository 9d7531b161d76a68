import networkx as nx
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from spreadcast import Node2Vec, read_events
from spreadcast.features.node2vec import checkpoints
from spreadcast.features.node2vec.checkpoints import Checkpoints
from spreadcast.features.node2vec.walks import random_walks
from spreadcast.features.settings import Node2VecSettings
from spreadcast.graphs.schedule import make_schedule
from spreadcast.graphs.settings import WindowSettings
from spreadcast.graphs.snapshots import snapshot


@pytest.mark.parametrize(("p", "q"), [(1.0, 1.0), (0.1, 2.0), (4.0, 0.25), (0.5, 0.7)])
def test_walk_frequencies_match_the_transition_probabilities(p, q):
    graph = nx.Graph([(0, 1), (0, 2), (1, 2), (1, 3), (1, 4), (3, 4), (4, 5)])
    origins = np.tile(np.arange(6, dtype=np.int32), 2000)
    walks = random_walks(
        snapshot(*np.array(graph.edges, np.int32).T), origins, 30, p, q, np.uint64(1)
    )
    steps = pd.DataFrame(
        {"t": walks[:, :-2].ravel(), "v": walks[:, 1:-1].ravel(), "x": walks[:, 2:].ravel()}
    )
    for (t, v), seen in steps.groupby(["t", "v"]).x:
        weights = pd.Series(
            {x: 1 / p if x == t else 1 if x in graph[t] else 1 / q for x in graph[v]}
        )
        shares = seen.value_counts(normalize=True).to_dict()
        assert shares == pytest.approx((weights / weights.sum()).to_dict(), abs=0.02)


def test_vectors_separate_planted_communities():
    graph = nx.relabel_nodes(
        nx.planted_partition_graph(4, 40, 0.3, 0.01, seed=0), lambda n: (n // 40, n)
    )
    graph.add_node("alone")
    table = Node2Vec(dimensions=16).fit(graph).embedding_
    assert list(table.index) == list(graph) and not table.iloc[-1].any()
    community = np.arange(160) // 40
    same = community[:, None] == community
    assert roc_auc_score(same.ravel(), np.corrcoef(table[:160]).ravel()) > 0.99


def test_checkpoints_lie_in_one_space(make_log):
    graph = read_events(make_log())
    fitted = Checkpoints.fit(
        graph, make_schedule(graph, WindowSettings()), Node2VecSettings(dimensions=8, walks=10)
    )
    earlier, later = fitted.vectors[-3], fitted.vectors[-1]
    assert np.corrcoef(earlier.ravel(), later[: len(earlier)].ravel())[0, 1] > 0.8


def test_the_budget_gives_way_to_the_users_own_walks():
    budgeted = checkpoints._budgeted(Node2VecSettings(), nodes=1_000_000, most_walks=4)
    chosen = checkpoints._budgeted(
        Node2VecSettings(walks=10, length=80), nodes=1_000_000, most_walks=4
    )
    assert (budgeted.walks, budgeted.length, chosen.walks, chosen.length) == (1, 10, 10, 80)
