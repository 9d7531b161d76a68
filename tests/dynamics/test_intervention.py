import networkx as nx
import pandas as pd
import pytest

from spreadcast import Contagion

# The seed reaches b, and through it c. The ring never hears of it.
EDGES = pd.DataFrame(map(list, ["ab", "bc", "xy", "yz", "zx"]), columns=["source", "target"])


@pytest.mark.parametrize("model", ["ic", "lt", "uape"])
@pytest.mark.parametrize("action", ["block", "correct"])
def test_no_bystander_is_listed(model, action):
    plan = Contagion(model=model).fit(EDGES).intervene(["a"], budget=50, action=action)
    assert plan.nodes.node[0] == "b" and set(plan.nodes.node) <= {"b", "c"}
    if action == "block":
        assert len(plan.nodes) == 1


def test_the_comparisons_act_on_as_many_accounts():
    effects = Contagion().fit(EDGES).intervene(["a"], budget=5).effects
    assert effects.effect[0] == 2
    # One of the five others at random: b spares two nodes, and c one.
    assert effects.effect[2] == pytest.approx(3 / 5, abs=0.35)


@pytest.mark.parametrize("model", ["ic", "lt"])
def test_one_seed_is_enough_for_a_ring(model):
    plan = Contagion(model=model).fit(EDGES).intervene(["a"], budget=4, action="seed")
    assert len(plan.nodes) == 1 and plan.nodes.node[0] in "xyz"
    assert plan.effects.effect[0] == 3


def test_an_account_that_later_choices_shield_is_left_out():
    graph = nx.DiGraph([("s", "p"), ("s", "q"), ("p", "hub"), ("q", "hub")])
    graph.add_edges_from(("hub", f"fan{n}") for n in range(9))
    plan = Contagion(probability=1).fit(graph).intervene(["s"], budget=5)
    assert sorted(plan.nodes.node) == ["p", "q"]


@pytest.mark.parametrize(
    ("action", "seeds"), [("block", "c"), ("correct", "c"), ("seed", "ax"), ("block", "abcxyz")]
)
def test_where_nothing_helps_nobody_is_listed(cli, tmp_path, action, seeds):
    EDGES.to_csv(tmp_path / "graph.csv", index=False)
    (tmp_path / "seeds.csv").write_text("\n".join(["node", *seeds]))
    answer = cli(
        *("intervene", tmp_path / "graph.csv", "--seeds", tmp_path / "seeds.csv"),
        *("--action", action, "--out", tmp_path / "out.csv", "--report", tmp_path / "r.html"),
    )
    assert "No account is listed" in answer.out and pd.read_csv(tmp_path / "out.csv").empty
