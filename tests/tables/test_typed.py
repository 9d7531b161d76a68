"""Parquet files and DataFrames give the events that were written, whatever their types."""

import subprocess
import sys
import uuid
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from spreadcast import InputError, read_cascades, read_events
from spreadcast.core.array_cache import ArrayCache
from spreadcast.graphs.sharded_intake import read_on_cluster
from spreadcast.tables.reader import read_table
from spreadcast.tables.series.reading import read_series
from spreadcast.tables.settings import ReadSettings
from spreadcast.tables.values.numbers import is_numeric, read_numbers

START = 1_709_251_200  # 2024-03-01 UTC
TIMES = [START, START + 3600, START + 90_000]
EVENTS = [("1", "2", TIMES[0]), ("2", "3", TIMES[1]), ("3", "1", TIMES[2])]
TABLE = pa.table({"source": ["1", "2", "3"], "target": ["2", "3", "1"], "time": TIMES})


def rows(data, **options):
    return list(read_events(data, **options).to_frame().itertuples(index=False, name=None))


def having(table=TABLE, **columns):
    return pa.table(dict(zip(table.column_names, table.columns, strict=True)) | columns)


@pytest.fixture
def write(tmp_path):
    def call(table, name="events.parquet", **options):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(table, tmp_path / name, **options)
        return tmp_path / name

    return call


SOURCES = {
    "string_view": TABLE["source"].cast(pa.string_view()),
    "dictionary": TABLE["source"].dictionary_encode(),
    "decimal": pa.array(map(Decimal, "123"), pa.decimal128(20, 0)),
    "decimal with places": pa.array(map(Decimal, "123"), pa.decimal128(20, 2)),
    "struct": pa.array([{"id": n, "verified": True} for n in (1, 2, 3)]),
}


@pytest.mark.parametrize("kind", SOURCES)
def test_types_of_ids(write, kind):
    assert rows(write(having(source=SOURCES[kind]))) == EVENTS


@pytest.mark.parametrize("kind", [pa.uuid(), pa.binary(16)])
def test_uuids_come_back_as_people_write_them(write, kind):
    ids = [uuid.UUID(int=2**127 + n) for n in range(3)]
    source = pa.array([value.bytes for value in ids], pa.binary(16)).cast(kind)
    assert [row[0] for row in rows(write(having(source=source)))] == list(map(str, ids))


def test_int96_is_utc_whatever_the_zone(write):
    stamps = pa.array(TIMES, pa.timestamp("s"))
    path = write(having(time=stamps), use_deprecated_int96_timestamps=True, store_schema=False)
    assert rows(path, timezone="Asia/Shanghai") == EVENTS


def test_files_of_differing_schemas(write, tmp_path):
    write(having(TABLE[:1], time=pa.array([START // 86400], pa.date32()), source=[1]), "f/0.pq")
    later = having(TABLE[1:], time=pa.array(TIMES[1:], pa.timestamp("s")), note=["a", "b"])
    write(later.select(["note", "time", "target", "source"]), "f/1.pq")
    write(TABLE[:0], "f/2.pq")
    (tmp_path / "f" / "_SUCCESS").touch()
    assert rows(tmp_path / "f") == EVENTS
    write(TABLE.rename_columns(["giver", "target", "time"]), "f/3.pq")
    with pytest.raises(InputError, match=r"3\.pq has no column 'source'"):
        rows(tmp_path / "f")


def test_hive_keys_are_text_and_a_key_of_days_is_not_the_time(write, tmp_path):
    for source, day, row in (("007", 1, 0), ("7", 1, 1), ("a%2Fb", 2, 2)):
        write(TABLE[row : row + 1].drop(["source"]), f"f/date=2024-03-0{day}/source={source}/0.pq")
    assert rows(tmp_path / "f") == [
        ("007", *EVENTS[0][1:]),
        ("7", *EVENTS[1][1:]),
        ("a/b", *EVENTS[2][1:]),
    ]


@pytest.mark.parametrize("given", ["delta", "delta/day=1"])
def test_a_delta_table_is_refused(write, tmp_path, given):
    write(TABLE, "delta/day=1/old.parquet")
    (tmp_path / "delta" / "_delta_log").mkdir()
    with pytest.raises(InputError, match="Delta Lake"):
        rows(tmp_path / given)


def test_decimals_are_numbers(write):
    values = [Decimal("1.234"), Decimal("100"), Decimal("2.500")]
    for data in (pd.DataFrame({"count": values}), write(pa.table({"count": values}))):
        table = read_table(data, (), "utf-8")
        assert is_numeric(table.columns[0])
        assert read_numbers(table, 0).tolist() == pytest.approx([1.234, 100, 2.5])


def test_periods_are_their_first_moments(tmp_path):
    months = pd.period_range("2024-03", periods=3, freq="M")
    starts = [START, START + 31 * 86400, START + 61 * 86400]
    frame = TABLE.to_pandas().assign(time=months)
    indexed = frame.drop(columns="time").set_axis(months)
    for data in (frame, frame.astype({"time": object}), indexed):
        assert [row[2] for row in rows(data)] == starts
    # A new process has not yet met pandas' Arrow type for periods.
    frame.to_parquet(path := tmp_path / "e.parquet")
    code = f"import spreadcast; print(spreadcast.read_events({str(path)!r}).time.tolist())"
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert printed.strip() == str(list(map(float, starts)))


def test_shards_settle_ids_and_late_dates_as_the_whole_table_does(write, tmp_path):
    def read(**options):
        with ArrayCache.temporary(tmp_path) as array_cache:
            array_cache.folder.mkdir()
            graph = read_on_cluster(tmp_path / "f", ReadSettings(**options), array_cache)
            return len(graph), len(graph.ids)

    for part, name in enumerate(["alice", "ALICE"]):
        times = range(START + 50 * part, START + 50 * (part + 1))
        write(pa.table({"from": [name] * 50, "to": ["bob"] * 50, "time": times}), f"f/{part}.pq")
    assert read() == (100, 2)
    write(pa.table({"from": ["alice"], "to": ["bob"], "time": [START + 10**8]}), "f/1.pq")
    with pytest.raises(InputError, match=r"1\.pq, row 1: .*stray_dates"):
        read()
    assert (read(stray_dates="drop"), read(stray_dates="keep")) == ((50, 2), (51, 2))


def test_bytes_are_text_or_hexadecimal_and_lists_are_no_filter(write):
    assert rows(write(having(source=[b"1", b"2", b"3"]))) == EVENTS
    path = write(having(source=[b"\xff\x01"] * 3, tags=[["x"]] * 3))
    assert rows(path)[0][0] == "ff01"
    with pytest.raises(InputError, match="only needs one value"):
        rows(path, only="tags=x")


class Stream:
    """A frame of some other library, which offers nothing but Arrow's stream protocol."""

    def __init__(self, **columns):
        self.table = pa.table(columns)

    def __arrow_c_stream__(self, requested_schema=None):
        return self.table.__arrow_c_stream__(requested_schema)


def test_any_frame_that_speaks_arrow_is_read():
    log = Stream(source=[1, 2], target=[2, 3], time=[5, 6])
    for frame in (log, log.table, log.table.to_reader()):
        assert read_events(frame).to_frame().to_numpy().tolist() == [[1, 2, 5], [2, 3, 6]]
    users = pa.DictionaryArray.from_arrays([0, 1], pa.array(["a", "b"], pa.string_view()))
    cascades = read_cascades(Stream(cascade=["x", "x"], user=users, time=[1, 2]))
    assert cascades.to_frame().user.tolist() == ["a", "b"]
    (series,) = read_series(Stream(time=[1, 2, 3], flu=[4, 9, 5]), ReadSettings(), {})
    assert series.values.flu.tolist() == [4, 9, 5]
    with pytest.raises(InputError, match="not one column"):
        read_events(pa.chunked_array([[1, 2]]))
