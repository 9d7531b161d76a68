from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from spreadcast import InputError, read_events
from spreadcast.core.array_cache import NO_CACHE
from spreadcast.features.columns import attribute_codes
from spreadcast.features.columns.attribute_codes import AttributeCode
from spreadcast.features.columns.attributes import NodeAttributes
from spreadcast.graphs.live import LiveGraph
from spreadcast.graphs.node_tables import node_rows, with_later_node_tables, with_node_tables

USERS = [f"u{n}" for n in range(60)]
LOG = pd.DataFrame({"source": USERS, "target": np.roll(USERS, 1), "time": range(60)})


def described(nodes, **reading):
    return with_node_tables(read_events(LOG, **reading), nodes, {})


def test_each_kind_of_column_is_told(caplog):
    rng = np.random.default_rng(0)
    genres = [rng.choice(list("ABCDEF"), rng.integers(1, 4), replace=False) for _ in USERS]
    columns = {
        "age": [None, *rng.integers(90, size=59)],
        "team": [f"team {n % 7}" for n in range(60)],
        "city": ["Paris, Texas", "Paris, France", "Rome"] * 20,
        "zip": rng.integers(5, size=60),
        "piped": list(map("|".join, genres)),
        "listed": list(map(list, genres)),
        "spaced": list(map(" ".join, genres)),
        "bio": [f"I am number {n}" for n in range(60)],
        "title": [f"Police_(Town)_{n}" for n in range(60)],
        "handle": [f"user_{n}" for n in range(60)],
        "joined": pd.date_range("2020-01-01", periods=60).strftime("%Y-%m-%d"),
        "email": [f"u{n}@example.org" for n in range(60)],
        "row": range(60),
    }
    kinds = described(pd.DataFrame({"node": USERS} | columns)).reading["attributes"]
    assert kinds == {
        **{"age": "number", "team": "category", "city": "category", "zip": "category"},
        **{
            "piped": "tags",
            "listed": "tags",
            "spaced": "words",
            "bio": "text",
            "title": "text",
            "joined": "date",
        },
    }
    assert "'email' differs in every row, as an id does" in caplog.text and "'row'" in caplog.text


@pytest.mark.parametrize(
    "text",
    [
        "node,team,age\nu1,Red,30.5\nu2,blue,\n",
        "Our staff\n\nNode;team;age\r\nu1; red ;30,5\r\n\r\nu2;BLUE;NA\r\n",
        "team\tuser_id\tage\nred\tu1\t30.5\nblue\tu2\t\nblue\tu2\t\n",
    ],
)
def test_a_file_as_users_save_it(tmp_path, text):
    (tmp_path / "nodes.csv").write_text(text)
    rows = described(tmp_path / "nodes.csv").attributes.drop_columns(["side", "since"])
    assert rows.to_pydict() == {"node": ["u1", "u2"], "team": ["red", "blue"], "age": [30.5, None]}


@pytest.mark.parametrize(
    ("tables", "fault"),
    [
        ([{"node": ["u1", "u1"], "age": [1, 2]}], "row 2: this id has another row above"),
        ([{"node": ["x1"], "age": [1]}], "such as 'x1', is a node of the log"),
        ([{"who": ["u1"], "age": [1]}], "one column 'node'"),
        ([{"node": ["u1"], "age": [1]}, {"node": ["u1"], "Age": [2]}], "two values of 'age'"),
        ([{"node": ["u1"], "since": ["2020-01-01"], "age": [1]}], "not of the log's kind"),
    ],
)
def test_a_faulty_table_gets_a_clear_message(tables, fault):
    with pytest.raises(InputError, match=fault):
        described(list(map(pd.DataFrame, tables)))


def test_a_word_among_numbers_is_a_gap_but_many_are_a_fault(caplog):
    years = [str(1900 + 2 * n) for n in range(59)]
    rows = described(pd.DataFrame({"node": USERS, "year": [*years, "unknown"]})).attributes
    assert rows["year"].null_count == 1 and "'unknown' in 'year' is no number" in caplog.text
    with pytest.raises(InputError, match="'lots' in 'year' is no number"):
        described(pd.DataFrame({"node": USERS, "year": [*years[:50], *["lots"] * 10]}))


def test_an_id_without_events_is_named(caplog):
    described(pd.DataFrame({"node": ["u1", "nobody"], "age": [1, 2]}))
    assert "'nobody' is in nodes, but has no event. Such ids, 1 in all" in caplog.text


def test_the_sides_of_a_bipartite_log_stay_apart():
    with pytest.raises(InputError, match="both a source and a target"):
        described(pd.DataFrame({"node": ["u1"], "age": [1]}), bipartite=True)
    tables = [pd.DataFrame({side: ["u1"], "team": [side]}) for side in ("source", "target")]
    graph = described(tables, bipartite=True)
    index = NodeAttributes(
        graph, [AttributeCode("team", "category", ["source", "target"])], NO_CACHE
    )
    nodes = np.concatenate([graph.find(pa.array(["u1"]), side) for side in ("source", "target")])
    assert index.of_nodes(nodes, 0).tolist() == [[1, 0], [0, 1]]


def test_a_row_holds_from_its_time_and_a_gap_keeps_the_earlier_value():
    nodes = pd.DataFrame({"node": "u1", "since": [None, 10, 20], "team": ["a", None, "b"]})
    graph = described(nodes.assign(age=[None, 5, None]))
    later = pd.DataFrame({"node": ["u1", "new", "u2"], "team": ["a", "b", None]})
    graph = with_later_node_tables(LiveGraph.of(graph), later, {}, present=30)
    again = with_later_node_tables(LiveGraph.of(graph), later, {}, present=40)
    assert (len(graph.attributes), len(again.attributes)) == (5, 5)
    index = NodeAttributes(graph, [AttributeCode("team", "category", ["a", "b"])], NO_CACHE)
    u1 = graph.find(pa.array(["u1"]), "source")
    assert [index.of_nodes(u1, time).argmax() for time in (0, 19.9, 20, 29, 30)] == [0, 0, 1, 1, 0]
    assert [index.find(pa.array(["new"]), "source", t).item() for t in (29, 30)] == [-1, 60]


@pytest.mark.parametrize(
    ("kind", "values"),
    [
        ("number", [0.0, 1.0, 99.0, *range(2, 99)]),
        ("category", ["a", "a", "b", *map(str, range(90))]),
        ("tags", ["a\x1fb", "a", "c"]),
    ],
)
def test_like_values_get_like_vectors(kind, values):
    values = pa.array(values)
    first, near, far = AttributeCode.fit("x", kind, values, values).vectors(values)[:3]
    assert first @ first == pytest.approx(1) and first @ near > 0.7 > first @ far + 0.2


def test_text_is_read_by_the_encoder_once(monkeypatch):
    read = []

    class Letters:
        def mean_vectors(self, texts):
            read.extend(texts)
            return np.array([[text.count(letter) for letter in "abc"] for text in texts], "f")

    monkeypatch.setattr(attribute_codes, "load_pretrained", lambda name: Letters())
    texts = pa.array(["aaa", "bbb", "ccc"])
    vectors = AttributeCode.fit("bio", "text", texts, texts).vectors(
        pa.array(["aaaa", "bbb", "aaa"])
    )
    assert sorted(read) == ["aaa", "aaaa", "bbb", "ccc"]
    assert vectors[0] @ vectors[2] > 0.95 and vectors[0] @ vectors[1] < 0


def test_without_the_encoder_text_is_a_list_of_words(monkeypatch, caplog):
    def missing(name):
        raise InputError("This needs transformers.")

    monkeypatch.setattr(attribute_codes, "load_pretrained", missing)
    texts = pa.array(["Police (India)", "Army (India)", "The Pope"])
    first, near, far = AttributeCode.fit("name", "text", texts, texts).vectors(texts)
    assert (first @ near, first @ far) == pytest.approx((0.5, 0))
    assert "'name' is read as a list of words" in caplog.text


@pytest.mark.parametrize(("growth", "is_used"), [(0, False), (1, True)])
def test_an_exports_followers_count_only_as_of_their_post(growth, is_used):
    """A count that never changes was measured at the export, after every post."""
    graph = read_events(LOG)
    posts = pd.DataFrame({"user": USERS[:20] * 3, "time": np.arange(60.0)})
    graph = replace(graph, posts=posts.assign(followers=100 + growth * posts.time))
    ((rows, kinds),) = node_rows(graph, known_until=50)
    assert bool(kinds) == is_used and (rows["since"].to_numpy() > posts.time).all()
