"""What works on any table: lists of ids, records inside JSON, many files, and spared faults."""

import gzip
import json
import shutil
import zipfile

import numpy as np
import pandas as pd
import pytest
from updating import read_update

from spreadcast import InputError, read_events
from spreadcast.core import limits
from spreadcast.tables.formats.packed import zstd
from spreadcast.tables.series.columns import ID_NAMES
from spreadcast.tables.series.reading import read_series
from spreadcast.tables.settings import ReadSettings

T = 1_709_251_200
EVENTS = [("a", "b", T), ("a", "c", T), ("b", "c", T + 1)]
RECORDS = [{"from": u, "to": v, "time": time} for u, v, time in EVENTS]
PARTS = {"1.csv": f"from,to,time\na,b,{T}\na,c,{T}\n", "2.csv": f"time,to,from\n{T + 1},c,b\n"}


def events(graph):
    return sorted(graph.to_frame().itertuples(index=False, name=None))


@pytest.fixture
def file(tmp_path):
    def write(content, name="log"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    ("cell", "separator"), [("b; c;", ";"), ("b c", " "), ("b|c", "|"), ("['b', 'c']", ",")]
)
def test_a_cell_of_several_ids_is_several_events(file, cell, separator):
    graph = read_events(file(f'from,to,time\na,"{cell}",{T}\n'), id_separator=separator)
    later = file(f'from,to,time\nb,c,{T + 1}\na,"{cell}",{T}\n')
    assert events(read_update(graph, later, {})) == EVENTS


def test_a_list_of_ids_needs_no_option(file, tmp_path):
    rows = [{"from": "a", "to": ["b", "c"], "time": T}, {"from": "b", "to": ["c"], "time": T + 1}]
    rows.append({"from": "z", "to": [], "time": T})
    pd.DataFrame(rows).to_parquet(tmp_path / "log.parquet")
    for data in (file(json.dumps(rows)), pd.DataFrame(rows), tmp_path / "log.parquet"):
        graph = read_events(data)
        assert (events(graph), graph.reading["dropped"]) == (EVENTS, {"no source or target": 1})


@pytest.mark.parametrize(
    ("documents", "records"),
    [
        ([{"ok": True, "result": {"rows": RECORDS}}], None),
        ([{"items": RECORDS[:2], "next": 2}, {"items": RECORDS[2:]}, {"items": []}], None),
        ([{"nodes": [{"id": "a"}], "links": RECORDS}], "links"),
        ([{"by_id": dict(enumerate(RECORDS))}], "by_id.*"),
    ],
)
@pytest.mark.parametrize("indent", [None, 1])
def test_records_inside_documents_and_pages(file, documents, records, indent):
    text = "\n".join(json.dumps(document, indent=indent) for document in documents)
    assert events(read_events(file(text), records=records)) == EVENTS


def test_lists_of_objects_and_booleans_are_reachable(file):
    rows = [
        {"from": "a", "cc": [{"id": "b"}, {"id": "c"}], "time": T, "seen": True},
        {"from": "b", "cc": {"id": "c"}, "time": T + 1, "seen": True},
        {"from": "b", "cc": [{"id": "z"}], "time": T + 1, "seen": False},
    ]
    assert events(read_events(file(json.dumps(rows)), target="cc.id", only="seen=true")) == EVENTS


def test_many_files_are_one_table(file, tmp_path):
    paths = [file(text, f"parts/{name}") for name, text in PARTS.items()]
    file("Notes", "parts/README.txt"), file("", "parts/3.csv")
    archives = [
        shutil.make_archive(tmp_path / "all", kind, tmp_path / "parts")
        for kind in ("zip", "gztar", "xztar", "tar")
    ]
    packed = file(zstd.compress((tmp_path / "all.tar").read_bytes()), "all.tar.zst")
    for data in (paths, tmp_path / "parts", tmp_path / "parts" / "*.csv", *archives, packed):
        assert events(read_events(data)) == EVENTS


def test_zstd_with_pushshift_s_long_window(file):
    packer = zstd.ZstdCompressor(options={zstd.CompressionParameter.window_log: 28})
    packed = packer.compress(json.dumps(RECORDS).encode()) + packer.flush()
    assert events(read_events(file(packed, "log.json.zst"))) == EVENTS
    with pytest.raises(InputError, match="cannot be read"):
        read_events(file(packed[:-5], "log.json.zst"))


@pytest.mark.parametrize(
    ("second", "message"),
    [
        (f"from,to,time\nb,c,soon\nb,c,{T + 1}\n", r"2\.csv, line 2: the time 'soon'"),
        ("id,label\na,Ann\n", r"2\.csv has no column 'from'"),
        (f"From,To,Date,Subject\nb,c,{T},Hi\n", r"2\.csv: it is a mail export"),
    ],
)
def test_a_fault_names_its_own_file(file, tmp_path, second, message):
    file(PARTS["1.csv"], "parts/1.csv"), file(second, "parts/2.csv")
    with pytest.raises(InputError, match=message):
        read_events(tmp_path / "parts")


def test_limits_on_archives(tmp_path, monkeypatch):
    def read(**members):
        with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
            for name, content in members.items():
                archive.writestr(name, content)
        return read_events(tmp_path / "all.zip")

    with pytest.raises(InputError, match="an archive in an archive"):
        read(**{"inner.zip": "PK"})
    monkeypatch.setattr(limits, "FREELY_UNPACKED_BYTES", 500_000)
    part = gzip.compress(b"from,to,time\n" + b"a,b,1\n" * 50_000)
    with pytest.raises(InputError, match="over 100 times its size"):
        read(**{"1.csv.gz": part, "2.csv.gz": part})
    monkeypatch.setattr(limits, "MEMBERS", 1)
    with pytest.raises(InputError, match="number of files is over the limit"):
        read(**PARTS)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("<gexf>" + "<a>" * 200, "nesting is over the limit"),
        ('<!DOCTYPE gexf [<!ENTITY a "aa">]><gexf>&a;</gexf>', "declares an XML entity"),
        ("<gexf><graph>", "not whole XML"),
        ("<gexf/>", "no graph"),
        ('<?xml version="1.0"?><feed/>', "neither GEXF nor GraphML"),
        ("<gexf>" + " " * 1000, "size in bytes is over the limit"),
    ],
)
def test_limits_on_xml(file, monkeypatch, text, message):
    monkeypatch.setattr(limits, "XML_BYTES", 1000)
    with pytest.raises(InputError, match=message):
        read_events(file(text))


def test_the_sheet_with_the_named_columns_is_read(tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        pd.DataFrame([("x", "y", 1)], columns=["source", "target", "time"]).to_excel(
            book, index=False
        )
        pd.DataFrame(EVENTS, columns=["giver", "taker", "time"]).to_excel(book, sheet_name="Gifts")
    assert events(read_events(tmp_path / "book.xlsx", source="giver", target="taker")) == EVENTS


@pytest.mark.parametrize("row", ["z,,soon,", ",1.7E+18,1,", f"z,z,{T},one, two, three"])
def test_a_fault_that_costs_no_event_stops_nothing(file, row):
    text = "from,to,time,note\n" + "".join(f"{u},{v},{time},\n" for u, v, time in EVENTS)
    assert events(read_events(file(text + row))) == EVENTS


@pytest.mark.parametrize("row", ["a,b,soon,", f"1,2,3,{T},note", f"Doe, J,b,{T},note"])
def test_a_fault_in_an_event_is_refused(file, row):
    text = "from,to,time,note\n" + "".join(f"{u},{v},{time},\n" for u, v, time in EVENTS)
    with pytest.raises(InputError, match="line 5"):
        read_events(file(text + row))


def test_users_and_items_that_share_numbers_are_never_merged_silently(file):
    rng = np.random.default_rng(0)
    users, items = rng.integers(1, 60, 900), rng.integers(1, 90, 900)
    ratings = file(
        pd.DataFrame([users, items, T + np.arange(900)]).T.to_csv(header=False, index=False)
    )
    with pytest.raises(InputError, match=r"up to 59 .* up to 89.*bipartite=True.*bipartite=False"):
        read_events(ratings)
    assert len(read_events(ratings, bipartite=True).ids) == 59 + 89
    assert len(read_events(ratings, bipartite=False).ids) == 89
    talk = [(n % 30, n * 7 % 30) for n in range(60)] + [(1, n) for n in range(30, 50)]
    text = "".join(
        f"{u} {v} {T + n}\n"
        for n, (u, v) in enumerate(talk + [(v, u) for u, v in talk[:60]])
        if u != v
    )
    assert len(read_events(file(text)).ids) == len(
        {u for u, v in talk if u != v} | {v for u, v in talk if u != v}
    )


@pytest.mark.parametrize(
    ("text", "names", "step"),
    [
        (
            "State,Country,Lat,1/30/24,1/31/24,2/1/24\n,A,1.5,1,2,3\nN,A,2.5,4,5,6",
            ["A", "N, A"],
            86400,
        ),
        ("Title\n\nName,Code,2001,2002,2003,\nA,a,1,2,3,\nB,b,4,5,6,", ["A", "B"], 1),
    ],
)
def test_series_with_their_dates_as_columns(file, text, names, step):
    (series,) = read_series(file(text), ReadSettings(), {"id": ID_NAMES})
    found = {key: series.values.value[rows].tolist() for (key,), rows in series.groups()}
    assert found == dict(zip(names, ([1, 2, 3], [4, 5, 6]), strict=True))
    assert np.diff(np.unique(series.time)).tolist() == [step, step]


def test_twitter_s_counts_are_a_series(file):
    days = [
        {"end": f"2024-03-0{n + 1}", "start": f"2024-03-0{n}", "tweet_count": 9 % n}
        for n in (2, 1, 5)
    ]
    pages = json.dumps({"data": days[:2], "meta": {}}) + "\n" + json.dumps({"data": days[2:]})
    (series,) = read_series(file(pages), ReadSettings(), {})
    assert dict(zip(series.time - T, series.values.tweet_count, strict=True)) == {
        86400: 1,
        0: 0,
        345600: 4,
    }


def test_volumes_by_region_are_refused_as_having_no_times(file):
    with pytest.raises(InputError, match="it has no times"):
        read_series(file("Região,kites\nShire 1,30%\nShire 2,31%\n"), ReadSettings(), {})
