"""The kernels against plain Python on the same random draws, and against exact answers."""

from itertools import product
from math import prod, sqrt
from statistics import fmean

import networkx as nx
import numpy as np
import pytest

from spreadcast import Contagion
from spreadcast.dynamics.contagion.scenario import Scenario
from spreadcast.dynamics.contagion.settings import ContagionSettings
from spreadcast.dynamics.contagion.spread import Spread, simulate
from spreadcast.graphs.static import read_network

KEY, RUNS, MASK = 12345, 30, 2**64 - 1
NETWORK = read_network(nx.gnp_random_graph(25, 0.15, seed=0, directed=True))
EDGES = list(enumerate(zip(NETWORK.source.tolist(), NETWORK.target.tolist(), strict=True)))
SEEDS = Scenario.of(
    np.array([0, 1, 2, 3, 0]), np.array([0, 2, 1, 0, 2]), np.array([0, 0, 1, 1, 1]), 25
)
SCENARIO = SEEDS.seeded(np.array([7]), 2, 2, round=2).blocking(np.array([9, 11]), round=1)


def mixed(key, index):
    z = (key + (index + 1) * 0x9E3779B97F4A7C15) & MASK
    z = ((z ^ z >> 30) * 0xBF58476D1CE4E5B9) & MASK
    return ((z ^ z >> 27) * 0x94D049BB133111EB) & MASK


def subkey(key, *indices):
    for index in indices:
        key = mixed(key, index) ^ mixed(key, index) >> 31
    return key


def draw(key, index):
    return mixed(key, index) >> 32


def seeds_of(now):
    return [
        (int(v), int(s), int(i))
        for v, s, i, at in zip(*SCENARIO[:4], strict=True)
        if at == now and SCENARIO.blocked_from[v] > now
    ]


def is_open(u, v, now):
    return min(SCENARIO.blocked_from[[u, v]]) >= now


def plain_cascade(rules, run, topic):
    luck, stance, pressure, fresh = subkey(KEY, run, topic), {}, {}, []
    for now in range(30):
        senders, fresh = fresh, []
        for v, taken, i in seeds_of(now):
            if i == topic and stance.get(v) != taken:
                fresh += [v] * (v not in stance or not rules.is_linear)
                stance[v] = taken
        for u in (u for u in senders if SCENARIO.blocked_from[u] >= now):
            for edge, v in ((edge, v) for edge, (source, v) in EDGES if source == u):
                threshold = int(rules.threshold[topic, edge])
                pressure[v] = pressure.get(v, 0) + threshold
                passes = (
                    draw(subkey(luck, 0), edge)
                    < threshold * int(rules.stance_weight[stance[u]] * 1024) >> 10
                )
                if rules.is_linear:
                    passes = pressure[v] > draw(subkey(luck, 1), v)
                if passes and v not in stance and is_open(u, v, now):
                    held = list(stance.values())
                    choices = [stance[u], 0 if held.count(0) >= held.count(2) else 2, 0, 1, 2]
                    shares = [
                        rules.copy,
                        rules.polarise,
                        *((1 - rules.copy - rules.polarise) * rules.preference[v]),
                    ]
                    stance[v] = choices[
                        np.searchsorted(
                            np.cumsum(shares), draw(subkey(luck, 2), v) / 2**32, "right"
                        )
                    ]
                    fresh.append(v)
    return {(topic, v): s for v, s in stance.items()}


def plain_uape(rules, run):
    luck, attitude, memory, aware = subkey(KEY, run), {}, {}, [[], []]

    def reset(i, v):
        memory[i, v] = [min(1, rules.firmness[v] * draw(subkey(luck, 0), 2 * v + i) / 2**32), []]

    def chance_of(frozen, i, u, v, edge, own):
        shared = [
            frozen[j, u] - frozen[j, v]
            for j in (0, 1)
            if j != i and {(j, u), (j, v)} <= frozen.keys()
        ]
        chance = (
            rules.threshold[edge]
            / 2**32
            / (1 + sqrt(fmean(gap**2 for gap in [frozen[i, u] - own, *shared])))
        )
        if not rules.has_environment:
            return chance
        climate = fmean(
            frozen[i, w] for w in [v, *(s for _, (s, t) in EDGES if t == v)] if (i, w) in frozen
        )
        interest = {
            j: 1 / (abs(climate - fmean(a for (k, _), a in frozen.items() if k == j)) + 0.01)
            for j in (0, 1)
            if j == i or (j, v) in frozen
        }
        return chance * interest[i] / sum(interest.values()) * (1 - abs(frozen[i, u] - climate) / 2)

    for now in range(rules.rounds + 1):
        frozen = dict(attitude)
        for i in (0, 1) if now else ():
            round_luck, order = subkey(luck, now, i), aware[i]
            for k in range(len(order) - 1, 0, -1):
                other = draw(subkey(round_luck, -1), k) * (k + 1) >> 32
                order[k], order[other] = order[other], order[k]
            for u, edge, v in (
                (u, e, v) for u in order for e, (s, v) in EDGES if s == u and is_open(u, v, now)
            ):
                heard, own = frozen[i, u], attitude.get((i, v))
                chance = chance_of(frozen, i, u, v, edge, 0.5 if own is None else own)
                if not (rules.always_deliver or draw(round_luck, edge) < chance * 2**32) or (
                    own is not None and not rules.attitudes_change
                ):
                    continue
                if own is None:
                    reset(i, v)
                else:
                    memory[i, v][1].append(chance * (abs(heard - own) - (heard == own)))
                    memory[i, v][0] = min(1, max(0, memory[i, v][0] - fmean(memory[i, v][1])))
                moved = chance > memory[i, v][0]
                attitude[i, v] = (
                    (heard if moved else 0.5)
                    if own in (None, 0.5)
                    else (0.5 if moved and heard != own else own)
                )
                if attitude[i, v] != own:
                    reset(i, v)
        for v, taken, i in seeds_of(now):
            attitude[i, v] = taken / 2
            reset(i, v)
        for i, v in (cell for cell in attitude if cell not in frozen):
            aware[i].append(v)
    return {cell: int(2 * value) for cell, value in attitude.items()}


def assert_same(rules, outcomes):
    expected = np.zeros((2, 25, 3), int)
    for outcome in outcomes:
        for cell, stance in outcome.items():
            expected[*cell, stance] += 1
    tally = simulate(rules, SCENARIO, 2, np.uint64(KEY), RUNS)
    np.testing.assert_array_equal(tally.by_node, expected)
    np.testing.assert_array_equal(tally.by_round.sum(axis=(0, 2)), expected.sum(axis=1))
    assert expected.sum() > 12 * RUNS


@pytest.mark.parametrize(
    ("model", "numbers"),
    [
        ("ic", {}),
        ("lt", {}),
        ("tic", {}),
        ("eic", {"copy": 0.2, "polarise": 0.3}),
        ("cecm", {"copy": 0.6, "weight_negative": 1.7}),
    ],
)
def test_cascade_kernel(model, numbers):
    rng, chance = np.random.default_rng(0), 1 / NETWORK.in_degree[NETWORK.target]
    by_topic = {"b": rng.random(len(chance))} if model == "tic" else {}
    rules = Spread(model, NETWORK, chance, by_topic, numbers, rng.dirichlet([1, 1, 1], 25)).rules(
        ["a", "b"]
    )
    assert_same(
        rules, (plain_cascade(rules, run, topic) for run in range(RUNS) for topic in (0, 1))
    )


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"ablation": "no-environment"},
        {"ablation": "frozen-attitudes"},
        {"always_deliver": True},
    ],
)
def test_uape_kernel(settings):
    rules = Spread.given("uape", NETWORK, ContagionSettings(rounds=6, **settings)).rules(["a", "b"])
    assert_same(rules, (plain_uape(rules, run) for run in range(RUNS)))


def test_uape_by_hand():
    """a (positive) writes to c, whose other in-neighbour b is silent. Similarity is 1 / 1.5, the
    climate agrees with a, and the in-degree is 2: P = 1/3. Persistence is uniform below 1/2, so c
    turns positive with the chance 2/3 once it hears, and neutral otherwise."""
    model = Contagion(model="uape", rounds=1, runs=100_000).fit(
        nx.DiGraph([("a", "c"), ("b", "c")])
    )
    c = model.simulate({"a": "positive"}).nodes.set_index("node").loc["c"]
    assert c.tolist() == pytest.approx([1 / 3, 2 / 9, 1 / 9, 0], abs=0.005)


@pytest.mark.parametrize("model", ["ic", "lt"])
def test_against_exact_enumeration(model):
    weights = {(0, 1): 0.5, (0, 2): 0.3, (1, 2): 0.6, (2, 3): 0.7, (3, 1): 0.4, (1, 3): 0.2}
    if model == "ic":
        choices = [[(edge, p), (None, 1 - p)] for edge, p in weights.items()]
    else:  # each node listens to at most one in-edge
        entering = [[(edge, p) for edge, p in weights.items() if edge[1] == v] for v in (1, 2, 3)]
        choices = [[*edges, (None, 1 - sum(p for _, p in edges))] for edges in entering]
    exact = np.zeros(4)
    for world in product(*choices):
        live = nx.DiGraph([(0, 0), *(edge for edge, _ in world if edge)])
        exact[[0, *nx.descendants(live, 0)]] += prod(p for _, p in world)
    graph = nx.DiGraph((u, v, {"probability": p}) for (u, v), p in weights.items())
    answer = Contagion(model=model, runs=100_000).fit(graph).simulate([0]).nodes
    assert answer.sort_values("node").probability.tolist() == pytest.approx(exact, abs=0.006)
