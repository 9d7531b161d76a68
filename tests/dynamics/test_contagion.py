from itertools import combinations

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from spreadcast import Contagion, InputError, read_events
from spreadcast.dynamics.contagion import backtest
from spreadcast.dynamics.contagion.scenario import Scenario
from spreadcast.dynamics.contagion.settings import ContagionSettings
from spreadcast.dynamics.contagion.spread import Spread, simulate
from spreadcast.graphs.static import read_network
from spreadcast.tables.values.stances import STANCES

GRAPH = nx.gnp_random_graph(120, 0.04, seed=1, directed=True)
NETWORK = read_network(GRAPH)
EVERY_EDGE = np.ones(len(NETWORK.target))


def observed(spread, count=500, rounds=8, topics=("",)):
    """Cascades with the round and the first stance of each node, from ever longer equal runs."""
    rng, rows = np.random.default_rng(0), []
    for cascade in range(count):
        topic, root, stance = topics[cascade % len(topics)], rng.integers(120), rng.choice([0, 2])
        seed, seen = (
            Scenario.of(np.array([root]), np.array([stance]), np.array([0]), 120),
            {root: (0, stance)},
        )
        for now in range(1, rounds + 1):
            tally = simulate(spread.rules([topic], now), seed, 1, np.uint64(cascade), 1)
            for node, stance in np.argwhere(tally.by_node[0]):
                seen[node] = seen.get(node, (now,))[0], stance
        rows += [
            (cascade, NETWORK.ids[v].as_py(), 100 * cascade + t, STANCES[s], topic)
            for v, (t, s) in seen.items()
        ]
    return pd.DataFrame(rows, columns=["cascade", "user", "time", "stance", "topic"])


@pytest.mark.parametrize(
    ("model", "chance", "numbers", "expected"),
    [
        ("ic", 0.15 * EVERY_EDGE, {}, {"probability": 0.15}),
        ("lt", 0.7 / NETWORK.in_degree[NETWORK.target], {}, {"scale": 0.7}),
        ("eic", 0.17 * EVERY_EDGE, {"copy": 0.5}, {"probability": 0.17, "copy": 0.5}),
        ("cecm", 0.1 * EVERY_EDGE, {"copy": 0.7, "weight_negative": 2}, {"copy": 0.7}),
    ],
)
def test_fitting_recovers_planted_numbers(model, chance, numbers, expected):
    fit = Contagion(model=model).fit(
        GRAPH, observed(Spread(model, NETWORK, chance, numbers=numbers))
    )
    found, scores = fit.parameters_, fit.backtest_.set_index("model")
    assert {name: found[name] for name in expected} == pytest.approx(expected, rel=0.15)
    assert found.get("weight_negative", 2) / found.get("weight_positive", 1) == pytest.approx(
        2, rel=0.2
    )
    assert scores.auc[model] > 0.8 > scores.auc["degree"]


def test_tic_tells_topics_apart():
    planted = Spread(
        "tic", NETWORK, EVERY_EDGE, {"dull": 0.05 * EVERY_EDGE, "hot": 0.18 * EVERY_EDGE}
    )
    found = (
        Contagion(model="tic")
        .fit(GRAPH, observed(planted, topics=("dull", "hot")))
        .spread_.chance_by_topic
    )
    assert [found["dull"].mean(), found["hot"].mean()] == pytest.approx([0.05, 0.18], rel=0.2)


def test_uape_recovers_its_scale_rounds_and_persistence():
    planted = Spread.given("uape", NETWORK, ContagionSettings(probability=0.7, persistence=0.8))
    found = Contagion(model="uape").fit(GRAPH, observed(planted, count=300, rounds=5)).parameters_
    assert [found["scale"], found["rounds"], found["persistence"]] == pytest.approx(
        [0.7, 5, 0.8], rel=0.2
    )


def test_the_three_methods_differ_on_one_topic():
    runs = [
        Contagion(ablation=a, rounds=8).fit(GRAPH).simulate({0: "support", 1: "deny"})
        for a in ("none", "no-environment", "frozen-attitudes")
    ]
    ends = np.array([run.rounds[list(STANCES)].iloc[-1] for run in runs])
    assert all(np.abs(one - other).max() > 0.5 for one, other in combinations(ends, 2))


@pytest.mark.parametrize("model", ["ic", "lt", "uape"])
def test_jobs_change_nothing(model):
    fit = Contagion(model=model, runs=300, rounds=5).fit(GRAPH)
    one, three = (
        (fit.simulate([0, 1], jobs=jobs), fit.intervene([0, 1], budget=2, jobs=jobs))
        for jobs in (1, 3)
    )
    assert one[0].nodes.equals(three[0].nodes) and one[0].rounds.equals(three[0].rounds)
    assert one[1].nodes.equals(three[1].nodes) and one[1].effects.equals(three[1].effects)


@pytest.mark.parametrize("action", ["block", "correct", "seed"])
@pytest.mark.parametrize("model", ["ic", "lt", "uape"])
def test_intervene_is_near_the_brute_force_best(model, action):
    fit = Contagion(model=model, probability=0.6, rounds=6, runs=4000).fit(
        nx.gnm_random_graph(10, 22, seed=3, directed=True)
    )
    plan, (spread, scenario, topics) = (
        fit.intervene([0], budget=2, action=action),
        fit.learned.prepare([0], fit),
    )

    def outcome(nodes):
        nodes = np.array(nodes, int)
        acted = (
            scenario.blocking(nodes, 0)
            if action == "block"
            else scenario.seeded(nodes, 2 * (action == "correct"), 1, 0)
        )
        return (
            simulate(spread.rules(topics, 6), acted, 1, np.uint64(9), 4000).totals[
                int(action == "correct")
            ]
            / 4000
        )

    effects = {pair: abs(outcome(pair) - outcome([])) for pair in combinations(range(1, 10), 2)}
    ours = effects[tuple(sorted(plan.nodes.node))]
    assert ours >= 0.88 * max(effects.values())
    answer = plan.effects.iloc[0]
    assert answer.effect == pytest.approx(
        ours, abs=1.5 * (answer.upper - answer.lower)
    )  # both are noisy
    if action == "block":
        assert plan.effects.effect.iloc[-1] < 0.5 * answer.effect


def test_the_commands(cli, run_folder, tmp_path):
    (tmp_path / "g.csv").write_text("source,target\nfan,star\n")
    (tmp_path / "s.txt").write_text("star\n")
    options = ("simulate", tmp_path / "g.csv", "--seeds", tmp_path / "s.txt", "--json")
    assert [cli(*options, *more).json["reach"] for more in ([], ["--follows"])] == [1, 2]
    assert cli("simulate", "-", *options[2:], input="source,target\nstar,fan\n").json["reach"] == 2
    (tmp_path / "s.txt").write_text("Node;Stance\nu0;Deny\n")
    for verb in ("simulate", "intervene"):
        answer = cli(
            verb,
            run_folder,
            "--seeds",
            tmp_path / "s.txt",
            "--runs",
            40,
            "--rounds",
            3,
            "--json",
            "--report",
            tmp_path / "r.html",
        ).json
        assert answer["nodes"][0]["node"].startswith("u")


def test_errors_name_the_value():
    fit = Contagion().fit(GRAPH)
    with pytest.raises(InputError, match="'ghost'"):
        fit.simulate([0, "ghost"])
    with pytest.raises(InputError, match="'furious'"):
        fit.simulate({0: "furious"})
    with pytest.raises(InputError, match=r"1\.5"):
        Contagion(probability=1.5)
    with pytest.raises(InputError, match=r"row 1: the probability -0\.1"):
        Contagion().fit(pd.DataFrame({"source": [1], "target": [2], "p": [-0.1]}))


def test_edges_that_later_cascades_made_do_not_give_them_away():
    rng = np.random.default_rng(0)
    users = np.array([rng.permutation(150)[:8] for _ in range(150)])
    table = pd.DataFrame(
        {"cascade": np.repeat(range(150), 8), "user": users.ravel(), "time": range(1200)}
    )
    events = table.assign(parent=np.repeat(users[:, 0], 8)).drop(columns="cascade")
    for graph in (events, read_events(events)):
        scores = Contagion(model="ic").fit(graph, table).backtest_.set_index("model")
        assert scores.auc[["ic", "distance"]].tolist() == pytest.approx([0.5, 0.5], abs=0.07)


def test_a_graphs_own_probabilities_hold_for_seeds_with_stances():
    graph = pd.DataFrame({"source": ["a"], "target": ["b"], "probability": [0.01]})
    assert Contagion().fit(graph).simulate({"a": "deny"}).reach == pytest.approx(1.01, abs=0.01)


def test_the_graphs_column_options_are_not_applied_to_the_cascades(make_cascades):
    posts = make_cascades(count=12)
    edges = posts[posts.parent != ""][["parent", "user"]].set_axis(["a", "b"], axis=1)
    model = Contagion(model="ic").fit(edges, posts, source="a", target="b")
    assert 0 < model.parameters_["probability"] < 1


def test_the_scored_cascades_do_not_choose_the_model(monkeypatch):
    table = observed(Spread("ic", NETWORK, 0.2 * EVERY_EDGE), count=50, rounds=3)
    scored = []

    def spy(models, network, splits, *rest):
        splits = list(splits)
        scored.append([int(name) for _, later in splits for name in later.names.to_pylist()])
        return scores(models, network, splits, *rest)

    scores = backtest._scores
    monkeypatch.setattr(backtest, "_scores", spy)
    Contagion().fit(GRAPH, table)
    assert scored == [list(range(30, 40)), list(range(40, 50))]


def test_the_order_of_the_seeds_changes_nothing():
    seeds = pd.DataFrame(
        {"node": range(6), "stance": ["support", "deny"] * 3, "topic": list("bbbaaa")}
    )
    for model in ("ic", "uape"):
        fit = Contagion(model=model, runs=50, rounds=4).fit(GRAPH)
        assert fit.simulate(seeds).nodes.equals(fit.simulate(seeds[::-1]).nodes)
    with pytest.raises(InputError, match="row 2: the seed '0' has another stance"):
        fit.simulate(seeds.assign(node=0))


def test_settings_of_uape_are_never_ignored():
    assert Contagion(always_deliver=True, runs=5).fit(GRAPH).simulate([0]).model == "uape"
    with pytest.raises(InputError, match="settings of uape"):
        Contagion(model="ic", persistence=2).fit(GRAPH)
    with pytest.raises(InputError, match="^rounds must be"):
        Contagion(rounds=10**9)


def test_spellings_of_one_user_meet_across_files(make_cascades):
    posts = make_cascades(count=12)
    edges = posts.loc[posts.parent != "", ["parent", "user"]]
    shouted = posts.assign(user=posts.user.str.upper(), parent=posts.parent.str.upper())
    plain, other = (Contagion(model="ic").fit(edges, table) for table in (posts, shouted))
    assert other.parameters_["probability"] == pytest.approx(plain.parameters_["probability"])
    seed = edges.parent.iloc[0]
    assert plain.simulate([seed.upper()]).nodes.equals(plain.simulate([seed]).nodes)
