import csv
import json

import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from spreadcast import InputError, read_events
from spreadcast.core.durations import parse_duration
from spreadcast.core.files import replacing
from spreadcast.tables.writer import TABLE_ENDINGS, write_table

IDS = st.text("ab07=+-@'\",;|\t\n <>&#%.用é", min_size=1, max_size=6).filter(
    lambda s: s == s.strip()
)


@pytest.mark.parametrize("ending", TABLE_ENDINGS)
@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(st.lists(IDS, min_size=3, max_size=8, unique=True))
def test_what_is_written_reads_back(tmp_path_factory, ending, ids):
    path = tmp_path_factory.mktemp("written") / f"events{ending}"
    frame = pd.DataFrame({"source": ids[:-1], "target": ids[1:], "time": range(len(ids) - 1)})
    write_table(frame, path)
    try:
        graph = read_events(path)
    except InputError as error:
        assume("several users" not in str(error))  # as `a;b` beside `a` does
        raise
    assert graph.to_frame().to_numpy().tolist() == frame.to_numpy().tolist()


def test_only_formulas_are_escaped(tmp_path):
    plain = ["@handle", "@a.b@c.org", "-12", "+3.5", "a=b", "<script>", "'quoted"]
    formulas = ["=1+1", "+cmd|x", "-2+3", "@SUM(A1)", "'=1"]
    frame = pd.DataFrame({"node": plain + formulas})
    for ending in ("csv", "json", "parquet"):
        write_table(frame, tmp_path / f"t.{ending}")
    cells = [row[0] for row in csv.reader((tmp_path / "t.csv").read_text().splitlines())]
    assert cells[1:] == plain + ["'" + formula for formula in formulas]
    assert [
        row["node"] for row in json.loads((tmp_path / "t.json").read_text())
    ] == plain + formulas
    assert pd.read_parquet(tmp_path / "t.parquet").node.tolist() == plain + formulas


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (tmp_path / "f").write_text("old")
    with pytest.raises(OSError, match="full"), replacing(tmp_path / "f") as scratch:
        scratch.write_text("ne")
        raise OSError("disk full")
    assert [(p.name, p.read_text()) for p in tmp_path.iterdir()] == [("f", "old")]


def test_durations():
    spelled = ["7d", "1 week", "168H", "604800s", 604800, pd.Timedelta(days=7)]
    assert {parse_duration(value, "--window") for value in spelled} == {604800}
    for bad in ("0", "-1d", "1M", "soon", "nan"):
        with pytest.raises(InputError, match="^window"):
            parse_duration(bad, "--window")
