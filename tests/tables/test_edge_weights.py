import networkx as nx
import pytest

from spreadcast import Contagion, InputError
from spreadcast.graphs.static import read_network


@pytest.fixture
def file(tmp_path):
    def write(text):
        (tmp_path / "graph.txt").write_text(text)
        return tmp_path / "graph.txt"

    return write


def chance_of_c(graph, **settings):
    nodes = Contagion(runs=20_000, **settings).fit(graph).simulate(["a"]).nodes
    return nodes.set_index("node").probability["c"]


@pytest.mark.parametrize(
    ("text", "settings", "chance"),
    [
        ("source,target,weight\na,c,0.1\nb,c,0.3\n", {}, 0.1),
        ("source,target,weight\na,c,1\nb,c,3\n", {}, 1 / 4),
        ("source,target,weight\na,c,1\nb,c,3\n", {"model": "lt"}, 1 / 4),
        ("source,target,weight\na,c,1\nb,c,1\n", {}, 1 / 2),
        ("source,target,weight\na,c,\nb,c,\n", {}, 1 / 2),
        ("source,target,weight\na,c,0\nb,c,2\n", {}, 0),
        ("source,target,weight\na,c,1\nb,c,2\na,c,5\n", {}, 6 / 8),
        ("source,target,weight\na,c,3\nb,c,1\n", {"probability": 0.1}, 1 - 0.9**3),
        ("source,target,weight,probability\na,c,3,0.2\nb,c,1,1\n", {}, 0.2),
        ("% asym posweighted\na c 9\nb c 1\n", {}, 0.9),
        ("a c 1700000000\nb c 1700000900\n", {}, 1 / 2),
    ],
)
def test_weights_set_the_chances(file, text, settings, chance):
    assert chance_of_c(file(text), **settings) == pytest.approx(chance, abs=0.012)


def test_networkx_weights_are_used():
    graph = nx.Graph()
    graph.add_weighted_edges_from([("a", "c", 1), ("b", "c", 4)])
    assert chance_of_c(graph) == pytest.approx(1 / 5, abs=0.012)


def test_ties_listed_from_both_ends_keep_their_strength(file):
    for rows, strength in (("a,b,3\nb,a,3\n", 3), ("a,b,3\nb,a,2\n", 5)):
        network = read_network(file("source,target,weight\n" + rows), directed=False)
        assert network.strength.tolist() == [strength] * 2


def test_konect_removes_an_edge_with_minus_one(file):
    rows = "1 2 -1 30\n1 2 1 10\n1 3 1 10\n1 3 -1 20\n1 3 1 40\n1 4 1 10\n"
    network = read_network(file("% asym dynamic\n" + rows))
    assert network.names(network.target).tolist() == ["3", "4"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("source,target,weight\na,b,2\nb,c,-3\n", "line 3: the weight -3 is negative"),
        ("% asym signed\n1 2 1\n2 3 -1\n", "line 3: the weight -1 is negative"),
        ("source,target,weight\na,b,2\nb,c,\n", "line 3: this edge has no weight"),
        ("source,target,p\na,b,0.2\nb,c,1\na,b,0.5\n", "line 4: .* 0.5, but 0.2 in line 2"),
        ("1 2 4\n2 3 7\n3 1 2\n", "column 3 could be a weight"),
        ("1 2 {'weight': 4}\n2 3 {'weight': 2}\n3 1 {'weight': 2}\n", "Python dict"),
    ],
)
def test_unclear_weights_are_refused(file, text, message):
    with pytest.raises(InputError, match=message):
        read_network(file(text))


def test_ignored_columns_are_named(file, caplog):
    read_network(file("source,target,colour,weight\na,b,red,2\n"))
    assert "ignored columns: 'colour'." in caplog.text
