"""Edge lists, seeds, items and series."""

import numpy as np
import pandas as pd
import pytest

from spreadcast import InputError
from spreadcast.graphs.static import read_network
from spreadcast.tables.seeds import read_seeds
from spreadcast.tables.series.items import read_items
from spreadcast.tables.series.reading import joined, read_series
from spreadcast.tables.settings import ReadSettings


@pytest.fixture
def file(tmp_path):
    def write(text):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.csv"
        path.write_text(text, "utf-8")
        return path

    return write


@pytest.mark.parametrize(
    ("text", "edges"),
    [
        ("al bo\nbo cy\ncy 42\n", ["al>bo", "bo>cy", "cy>42"]),
        ("a i\ni j\nj k\n", ["a>i", "i>j", "j>k"]),
        ("parent,child\nal,bo\n", ["al>bo"]),
        ("user,follows\nal,bo\n", ["bo>al"]),
        ("follower_id,user_id\nal,bo\n", ["bo>al"]),
    ],
)
def test_edge_lists(file, text, edges):
    network = read_network(file(text))
    assert (network.names(network.source) + ">" + network.names(network.target)).tolist() == edges


def test_bare_seeds_and_sparse_items(file):
    assert read_seeds(file("alice\n42\n"), "utf-8").ids.to_pylist() == ["alice", "42"]
    assert read_items(file("id,mood\nnew,\n"), "utf-8").index.tolist() == ["new"]


def series(*paths):
    return joined(read_series(list(paths), ReadSettings(), {}))


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,234.5", "7"], [1234.5, 7]),
        (["1.234,5", "7"], [1234.5, 7]),
        (["1,234", "987"], [1234, 987]),
        (["<1", "n/a", "3"], [0.5, np.nan, 3]),
    ],
)
def test_numbers(file, cells, values):
    text = "time;count\n" + "".join(f"{time};{cell}\n" for time, cell in enumerate(cells))
    np.testing.assert_array_equal(series(file(text)).values["count"], values)


def test_mixed_decimal_marks_are_refused(file):
    with pytest.raises(InputError, match="line 3: .*another decimal mark"):
        series(file("time;count\n1;10.5\n2;13,5\n3;11.5\n"))


def test_compact_months_and_files_with_reordered_columns(file):
    both = series(file("month,a,b\n202312,1,2\n"), file("month,b,A\n202401,4,3\n"))
    assert pd.to_datetime(both.time, unit="s").strftime("%Y-%m").tolist() == ["2023-12", "2024-01"]
    assert both.values[["A", "b"]].to_numpy().tolist() == [[1, 2], [3, 4]]
