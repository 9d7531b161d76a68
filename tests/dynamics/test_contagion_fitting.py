"""Adoption from outside, shrinkage, the graph's own weights, and a model for each question."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from spreadcast import Contagion, read_cascades
from spreadcast.dynamics.contagion import backtest
from spreadcast.dynamics.contagion.model import ContagionModel
from spreadcast.dynamics.contagion.observed import Observed
from spreadcast.dynamics.contagion.outside import Outside
from spreadcast.dynamics.contagion.rates import fit_rates
from spreadcast.dynamics.contagion.settings import MODELS
from spreadcast.dynamics.contagion.spread import Spread
from spreadcast.graphs.static import read_network

NODES = 150
NAMES = np.array([f"u{node:03}" for node in range(NODES)])  # in the order that a Network has them
ENDS = np.array(sorted(nx.barabasi_albert_graph(NODES, 3, seed=0).to_directed().edges))
GRAPH = pd.DataFrame(NAMES[ENDS], columns=["source", "target"])


def spreading(chance, outside=0.0, count=400, seed=0):
    """Cascades in continuous time, as shortest paths along the edges that transmit."""
    rng, rows = np.random.default_rng(seed), []
    ends = np.vstack([ENDS, np.c_[np.full(NODES, NODES), np.arange(NODES)]]).astype(np.int32)
    chances = np.append(np.broadcast_to(chance, len(ENDS)), np.broadcast_to(outside, NODES))
    for cascade in range(count):
        live = ends[rng.random(len(ends)) < chances]
        delay = 1 + rng.exponential(np.where(live[:, 0] == NODES, 2000, 600))
        links = csr_array((delay, tuple(live.T)), (NODES + 1,) * 2)
        ages = dijkstra(links, indices=[rng.integers(NODES), NODES], min_only=True)[:NODES]
        start = 1_700_000_000 + 86_400 * cascade
        rows += [(cascade, NAMES[v], start + ages[v]) for v in np.flatnonzero(ages < np.inf)]
    return pd.DataFrame(rows, columns=["cascade", "user", "time"])


def rates_of(posts, graph=GRAPH):
    return fit_rates(Observed.lay(read_cascades(posts), read_network(graph)))


def with_outside(edges, chance, rate, lifts=(1.0,), **settings):
    network = read_network(pd.DataFrame(map(list, edges), columns=["source", "target"]))
    outside = Outside.of(np.array(rate), np.array(lifts), np.zeros(3), None)
    chances = np.full(len(edges), chance)
    spread = Spread("ic", network, chances, numbers={"outside": 0.5}, outside=outside)
    untested = pd.DataFrame(columns=["model", "auc"])
    learned = ContagionModel("utf-8", network, spread, untested, {"model": "ic"})
    return Contagion(**settings)._fitted_as(learned)


def test_the_outside_and_the_edges_are_told_apart():
    outside = np.where(np.arange(NODES) % 10 == 0, 0.12, 0.002)
    _, rates = rates_of(spreading(0.1, outside))
    assert rates.credit.mean() == pytest.approx(0.1, rel=0.06)
    assert rates.outside.chance().sum() == pytest.approx(outside.sum(), rel=0.1)
    assert np.corrcoef(rates.outside.chance(), outside)[0, 1] > 0.95


def test_adopters_who_ignore_the_graph_give_its_edges_no_credit():
    _, rates = rates_of(spreading(0.0, 0.05))
    assert rates.credit.mean() < 0.004


def test_where_all_are_alike_nothing_is_learned_of_any_one():
    simple, lifted = rates_of(spreading(0.1))
    assert lifted.outside is None
    assert lifted.chance == pytest.approx(simple.chance, rel=1e-3)
    assert np.quantile(lifted.chance, [0.05, 0.95]) == pytest.approx(0.1, rel=0.15)


def test_senders_who_differ_are_told_apart():
    chance = np.where(ENDS[:, 0] % 2, 0.25, 0.02)
    assert np.corrcoef(rates_of(spreading(chance))[1].chance, chance)[0, 1] > 0.85


def test_a_graphs_own_chances_stand_where_the_cascades_say_little(caplog):
    chance = np.random.default_rng(0).choice([0, 0.02, 0.3], len(ENDS))
    graph = GRAPH.assign(probability=chance)
    model = Contagion().fit(graph, spreading(chance, count=30))
    assert model.spread_.chance == pytest.approx(chance, rel=0.4, abs=0.015)
    assert "replace" not in caplog.text


def test_many_cascades_correct_a_graphs_chances():
    chance = np.random.default_rng(0).choice([0.04, 0.2], len(ENDS))
    simple, _ = rates_of(spreading(chance), GRAPH.assign(probability=chance / 4))
    assert np.median(simple.chance / chance) == pytest.approx(1, rel=0.15)


@pytest.mark.parametrize("model", MODELS)
def test_every_model_keeps_a_graphs_strengths(model):
    weight = np.random.default_rng(0).choice([1, 8], len(ENDS))
    posts = spreading(0.025 * weight, count=60)
    chance = Contagion(model=model, rounds=3).fit(GRAPH.assign(weight=weight), posts).spread_.chance
    assert chance[weight == 8].mean() > 3 * chance[weight == 1].mean()


@pytest.mark.parametrize("column", ["time", "cascade"])
def test_an_edge_is_not_credited_with_the_cascade_that_made_it(column):
    # Each of a star's fans reposts once, and that repost is the edge. One fan comes back.
    rows = [
        (f"c{n}", user, 100 * n + age)
        for n in range(40)
        for age, user in enumerate(["star", f"fan{n}"])
    ]
    posts = pd.DataFrame([*rows, ("c39", "fan0", 3901)], columns=["cascade", "user", "time"])
    graph = posts[1::2].assign(source="star")[["source", "user", column]]
    model = Contagion(model="simple").fit(graph, posts, source="source", target="user")
    assert model.parameters_["probability"] == pytest.approx(1 / sum(range(40)))


def test_a_graph_that_is_younger_than_all_cascades_is_used_whole(caplog):
    model = Contagion(model="simple").fit(GRAPH.assign(time=1_900_000_000), spreading(0.1))
    assert model.parameters_["probability"] == pytest.approx(0.1, rel=0.1)
    assert "fitted on the whole graph" in caplog.text


@pytest.mark.parametrize(("rounds", "lifts"), [(None, [1.0]), (None, [0.2, 1.8]), (1, [1.0])])
def test_outside_adoption_by_hand(rounds, lifts):
    # The seed a reaches b. x and y can hear only from outside, or y from x.
    model = with_outside(["ab", "xy"], 0.5, [0, 0.3, 1.0, 0.1], lifts, runs=40_000, rounds=rounds)
    missed = np.exp(-np.outer([0.3, 1.0, 0.1], lifts) * (0.2 if rounds else 1))
    from_x = 0 if rounds else 0.5 * (1 - missed[1])
    exact = [
        1,
        1 - 0.5 * missed[0].mean(),
        1 - missed[1].mean(),
        1 - np.mean(missed[2] * (1 - from_x)),
    ]
    result = model.simulate(["a"])
    nodes = result.nodes.sort_values("node")
    assert nodes.probability.tolist() == pytest.approx(exact, abs=0.01)
    assert nodes.outside[1:].tolist() == pytest.approx(1 - missed.mean(axis=1))
    assert nodes.positive.tolist() == pytest.approx(nodes.probability)
    assert result.reach == pytest.approx(nodes.probability.sum())


def test_chances_too_small_for_the_runs_keep_their_order():
    rate = np.linspace(0.001, 0.004, NODES)
    model = with_outside(GRAPH.to_numpy(), 1e-6, rate, runs=200)
    chance = model.simulate(["u000"]).nodes.sort_values("node").probability.to_numpy()
    assert np.corrcoef(chance[1:], rate[1:])[0, 1] > 0.98


def test_interventions_allow_for_the_outside():
    # h hears from outside nearly always, and tells p, q and r. Only a seed would start m.
    edges = ["ab", "hp", "hq", "hr", "mn"]
    model = with_outside(edges, 1.0, [0, 0, 3.0, 0, 0, 0, 0, 0])
    block = model.intervene(["a"], budget=1)
    assert block.nodes.node.tolist() == ["h"]
    assert block.effects.effect[0] == pytest.approx(4 * (1 - np.exp(-3)), abs=0.1)
    assert model.intervene(["a"], budget=1, action="seed").nodes.node.tolist() == ["m"]


def test_a_block_list_is_replayed_on_what_happened():
    graph = pd.DataFrame(map(list, ["sa", "sb", "ac", "bc", "ad", "de", "xa"]), columns=list(GRAPH))
    posts = pd.DataFrame({"cascade": 1, "user": list("sabcdex"), "time": 100 * np.arange(7)})
    observed = Observed.lay(read_cascades(posts), network := read_network(graph))
    code = {name: node for node, name in enumerate(network.ids.to_pylist())}
    spared = [observed.spared(0, [code[name] for name in names]) for names in ("", "x", "a", "ab")]
    assert spared == [0, 1, 3, 5]


@pytest.mark.parametrize(
    ("leads", "noise", "count", "winner"),
    [
        ({}, 0, 40, "simple"),
        ({"uape": 0.05}, 0.01, 40, "uape"),
        ({"uape": 0.05}, 0.3, 40, "simple"),
        ({"uape": 0.05}, 0.01, 6, "simple"),
        ({"uape": 0.002}, 0, 40, "simple"),
        ({"ic": 0.05, "cecm": 0.052}, 0.3, 40, "ic"),
    ],
)
def test_a_model_is_chosen_only_by_a_clear_lead(leads, noise, count, winner):
    luck = noise * np.resize([1, -1], count)
    rows = [
        pd.DataFrame({"model": name, "auc": 0.7 + leads.get(name, 0) + (name in leads) * luck})
        for name in MODELS
    ]
    assert backtest._clear_winner(pd.concat(rows, ignore_index=True), "auc") == winner


def test_each_question_is_answered_by_its_own_model(monkeypatch, tmp_path):
    monkeypatch.setattr(backtest, "choose_models", lambda *_: ("lt", "ic"))
    Contagion(runs=80).fit(GRAPH, spreading(0.1, 0.005, count=30)).save(tmp_path / "saved")
    model = Contagion.load(tmp_path / "saved")
    plan = model.intervene(["u001"], budget=1)
    assert (model.simulate(["u001"]).model, plan.model) == ("lt", "ic")
    assert "(independent cascade) would" in plan.summary()
    assert ">ic<" not in plan.report().html()
    assert "from outside the graph" in plan.summary()


def test_the_chosen_model_beats_degree_where_there_is_more_to_know():
    outside = np.where(np.arange(NODES) % 10 == 9, 0.2, 0.001)
    model = Contagion(rounds=4).fit(GRAPH, spreading(0.06, outside, count=120))
    scores = model.backtest_.set_index("model")
    assert model.backtest().model_score > max(scores.auc[["degree", "simple", "uape"]]) + 0.05
