"""Files as people save them all give the same events, or a message that names the cause."""

import bz2
import gzip
import json
import lzma
import time
import zipfile
from datetime import UTC, datetime, timedelta, timezone

import networkx as nx
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from spreadcast import InputError, read_events
from spreadcast.core import limits
from spreadcast.tables.values.interning import intern

START = 1_709_251_200
EVENTS = [(f"u{i % 7}", f"u{(i + 1 + i % 3) % 7}", START + 18_000 * i) for i in range(120)]
FRAME = pd.DataFrame(EVENTS, columns=["source", "target", "time"])


def at(seconds, east=0):
    return datetime.fromtimestamp(seconds, UTC).astimezone(timezone(timedelta(hours=east)))


def text(head, row, events=EVENTS):
    return "\n".join([head] * bool(head) + [row(*event) for event in events]) + "\n"


def timed(spell, head="source,target,time", events=EVENTS):
    return text(head, lambda u, v, t: f'{u},{v},"{spell(t)}"', events)


CLEAN = text("source,target,time", lambda u, v, t: f"{u},{v},{t}")


@pytest.fixture
def read(tmp_path):
    def call(content, name="events.csv", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_events(tmp_path / name, **options)

    return call


def rows(graph):
    return list(graph.to_frame().itertuples(index=False, name=None))


SAME = {
    "clean": CLEAN,
    "newest first": timed(str, events=EVENTS[::-1]),
    "byte order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "empty rows": CLEAN.replace("\nu3", "\n\n,,\n  \nu3") + ",,\n\n",
    "title": "Reposts, March\nExported,2024-04-01,\n\n" + CLEAN,
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "aligned spaces": text("", lambda u, v, t: f"  {u}   {v}\t{t} "),
    "space after comma": text("source, target, time", lambda u, v, t: f'{u}, "{v}", {t}'),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "comment header": text("# Log\n# DST SRC UNIXTS", lambda u, v, t: f"{v} {u} {t}"),
    "comment inside": CLEAN.replace("\nu3", "\n# a note\n# a,b,c\nu3", 1),
    "joined exports": CLEAN.replace("\nu3", "\nsource,target,time\nu3", 1),
    "other names": text("Created At,To User,Sender_ID", lambda u, v, t: f"{t},{v},{u}"),
    "KONECT": text("% asym positive\n% 120 7 7", lambda u, v, t: f"{u}\t{v}\t1\t{t}"),
    "rating before time": text("", lambda u, v, t: f"{u},{v},{t % 7},{t}"),
    "time first": text("", lambda u, v, t: f"{t} {u} {v} A B"),
    "row numbers": text("", lambda u, v, t: f"{(t - START) // 18_000},{u},{v},{t}"),
    "line breaks in text": text(
        "source,target,time,text", lambda u, v, t: f'{u},{v},{t},"a\n""b"""'
    ),
    "short rows": text(
        "source,target,time,note", lambda u, v, t: f"{u},{v},{t}" + ",x" * (t % 7 == 0)
    ),
    "date and clock apart": text(
        "from,to,Date,Time", lambda u, v, t: f"{u},{v},{at(t):%Y-%m-%d,%H:%M}"
    ),
    "spaces and a clock": text("", lambda u, v, t: f"{u} {v} {at(t):%Y-%m-%d %H:%M:%S}"),
    "milliseconds": timed(lambda t: t * 10**3),
    "microseconds": timed(lambda t: t * 10**6),
    "nanoseconds": timed(lambda t: t * 10**9),
    "scientific": timed(lambda t: f"{t:.9e}"),
    "thousands commas": timed(lambda t: f"{t:,}"),
    "thousands points": timed(lambda t: f"{t:,}".replace(",", ".")),
    "decimal comma": timed(lambda t: f"{t},0"),
    "ISO": timed(lambda t: f"{at(t):%Y-%m-%dT%H:%M:%SZ}"),
    "some offsets": timed(lambda t: at(t, 5.5).isoformat() if t % 7 else f"{at(t):%Y-%m-%d %H:%M}"),
    "month first": timed(lambda t: f"{at(t):%m/%d/%y %I:%M %p}"),
    "day first": timed(lambda t: f"{at(t):%d.%m.%Y %H:%M}"),
    "month name": timed(lambda t: f"{at(t):%B %d, %Y at %I:%M %p}"),
    "mail": timed(lambda t: f"{at(t, -7):%a, %d %b %Y %H:%M:%S %z}"),
    "Twitter": timed(lambda t: f"{at(t, 8):%a %b %d %H:%M:%S %z %Y}"),
    "Chinese": timed(lambda t: f"{at(t).year}年{at(t).month}月{at(t).day}日 {at(t):%H:%M}"),
    "compact": timed(lambda t: f"{at(t):%Y%m%d%H%M%S}"),
    "day numbers": timed(lambda t: t / 86400 + 25569, "source,target,date"),
    "JSON Lines": "\n".join(
        json.dumps({"from": {"id": u}, "to": v, "ts": t}) for u, v, t in EVENTS
    ),
    "JSON Lines with a comment": "# export\n" + FRAME.to_json(orient="records", lines=True),
    "JSON array": FRAME.to_json(orient="records", indent=1),
}
REFUSED = {
    "empty": ("\n\n", "is empty"),
    "header only": ("source,target,time\n", "empty"),
    "no time": (text("source,target", lambda u, v, t: f"{u},{v}"), "with time"),
    "unknown id names": (text("giver,taker,when", lambda u, v, t: f"{u},{v},{t}"), "with source"),
    "no target": (text("source,weight,time", lambda u, v, t: f"{u},1,{t}"), "with target"),
    "two times": (
        text("from,to,sent,created", lambda u, v, t: f"{u},{v},{t},{t}"),
        "Choose with time",
    ),
    "two bare times": (text("", lambda u, v, t: f"{u},{v},{t},{t + 5}"), "Choose with time"),
    "day or month": (timed(lambda t: f"{at(t):%d/%m/%Y}", events=EVENTS[:40]), "day-first"),
    "both orders": (
        timed(lambda t: f"{at(t):%d/%m/%Y}" if t % 7 else f"{at(t):%m/%d/%Y}"),
        "other order",
    ),
    "year first or last": (timed(lambda t: f"{at(t):%y/%m/%d}"), "year first or last"),
    "bad time": (
        "Title\n\n" + timed(lambda t: "soon" if t == EVENTS[9][2] else t),
        "line 13: .*'soon'",
    ),
    "no such day": (timed(lambda t: f"{at(t):%Y-%m-%d}".replace("03-09", "02-30")), "2024-02-30"),
    "zone by name": (timed(lambda t: f"{at(t):%Y-%m-%d %H:%M} CST"), "cannot be read"),
    "two units": (timed(lambda t: t * 1000 if t == EVENTS[5][2] else t), "line 7: .*one unit"),
    "not a number": (timed(lambda t: "inf" if t == START else t), "line 2"),
    "day numbers or steps": (timed(lambda t: t / 86400 + 25569), '"excel" or steps'),
    "rounded ids": (CLEAN.replace("u5", "1.75E+18"), "spreadsheet"),
    "open quote": (
        text("source,target,time,note", lambda u, v, t: f"{u},{v},{t}," + '"' * (t == START)),
        "line 2: a quote",
    ),
    "extra field": (CLEAN.replace("\nu3,", "\nDoe, J,", 1), "line 5: 4 fields"),
    "UTF-16": (CLEAN.encode("utf-16"), "with encoding"),
    "Latin-1": (CLEAN.replace("u1", "é").encode("latin-1"), "with encoding"),
    "only self-loops": (text("source,target,time", lambda u, v, t: f"{u},{u},{t}"), "self-loops"),
}


@pytest.mark.parametrize("name", SAME)
def test_every_spelling_gives_the_same_events(read, name):
    assert rows(read(SAME[name])) == EVENTS


@pytest.mark.parametrize("name", REFUSED)
def test_refusals_name_the_cause(read, name):
    content, cause = REFUSED[name]
    with pytest.raises(InputError, match=cause):
        read(content)


@pytest.mark.parametrize(("ending", "module"), [("gz", gzip), ("bz2", bz2), ("XZ", lzma)])
def test_compressed(read, ending, module):
    packed = module.compress(CLEAN.encode())
    assert rows(read(packed, f"events.csv.{ending}")) == EVENTS
    with pytest.raises(InputError, match="cannot be read"):
        read(packed[:-20], f"cut.csv.{ending}")


def test_zip_parquet_and_workbook(tmp_path):
    with zipfile.ZipFile(tmp_path / "e.zip", "w") as archive:
        archive.writestr("e.csv", CLEAN)
    dated = FRAME.assign(time=pd.to_datetime(FRAME.time, unit="s"))
    dated.to_parquet(tmp_path / "e.parquet")
    (tmp_path / "parts").mkdir()
    for part in (0, 1):
        FRAME[part::2].to_parquet(tmp_path / "parts" / f"{part}.parquet", index=False)
    with pd.ExcelWriter(tmp_path / "e.xlsx") as book:
        pd.DataFrame({"About": ["notes"]}).to_excel(book, sheet_name="Cover")
        dated.to_excel(book, sheet_name="Data", startrow=2, index=False)
    for name in ("e.zip", "e.parquet", "parts", "e.xlsx"):
        assert rows(read_events(tmp_path / name)) == EVENTS, name


def test_long_numbers_in_a_workbook_or_a_float_column_are_refused(tmp_path):
    frame = FRAME.assign(source=1.75e18, target=1.0)
    frame.to_excel(tmp_path / "e.xlsx", index=False)
    for data in (frame, tmp_path / "e.xlsx"):
        with pytest.raises(InputError, match="spreadsheet"):
            read_events(data)


def test_objects_in_memory():
    graph = nx.MultiDiGraph((u, v, {"timestamp": at(t)}) for u, v, t in EVENTS)
    indexed = FRAME.drop(columns="time").set_index(pd.to_datetime(FRAME.time.to_numpy(), unit="s"))
    for data in (FRAME, FRAME.astype({"source": "category"}), indexed, graph):
        assert rows(read_events(data)) == EVENTS
    assert not read_events(nx.MultiGraph(graph)).directed
    assert rows(read_events(pd.DataFrame({"u": [7], "v": [8], "t": [1]}))) == [(7, 8, 1)]


def test_ids_come_back_exactly(read):
    ids = [
        "007",
        "7",
        "NA",
        "null",
        "1750000000000000001",
        "用户",
        "#tag",
        "@a",
        "1e5",
        "Ann",
        "1.0",
        "1.1",
    ]
    events = [(u, v, t) for t, (u, v) in enumerate(zip(ids, ids[1:] + ids[:1], strict=True))]
    assert rows(read(timed(str, events=events))) == events


def test_integers_that_pandas_wrote_as_floats_match_their_other_column(read):
    graph = read("source,target,time\n1.0,2,5\n,1,6\n2.0,1,7\n3.0,3,8\n1.0,2,\n")
    assert rows(graph) == [("1", "2", 5), ("2", "1", 7)]
    assert graph.reading["dropped"] == {"no source or target": 1, "no time": 1, "self-loop": 1}


def test_options_settle_what_is_unclear(read):
    early = timed(lambda t: f"{at(t):%d/%m/%Y %H:%M}", events=EVENTS[:40])
    for form in ("day-first", "%d/%m/%Y %H:%M"):
        assert rows(read(early, time_format=form)) == EVENTS[:40]
    assert rows(read(CLEAN.encode("utf-16"), encoding="utf-16")) == EVENTS
    swapped = read(CLEAN, source="TARGET", target="1")
    assert rows(swapped) == [(v, u, t) for u, v, t in EVENTS]


@pytest.mark.parametrize("form", ["%Y-%m-%d %H:%M", "%d %b %Y %H:%M"])
def test_timezone_follows_daylight_saving_and_ignores_the_machine(read, monkeypatch, form):
    monkeypatch.setenv("TZ", "Asia/Tokyo")
    getattr(time, "tzset", lambda: None)()
    local = timed(lambda t: pd.Timestamp(t, unit="s", tz="America/New_York").strftime(form))
    try:
        assert rows(read(local, timezone="America/New_York")) == EVENTS
        assert rows(read(timed(lambda t: at(t).strftime(form)))) == EVENTS
    finally:
        monkeypatch.undo()
        getattr(time, "tzset", lambda: None)()


def test_a_file_can_declare_its_kind(read):
    assert not read("% sym\n1 2 1 5\n2 3 1 6\n").directed
    steps_of_20 = "".join(f"{START + 20 * i} {i % 5} {i % 3 + 3} A B\n" for i in range(30))
    assert not read(steps_of_20).directed
    items = read("user_id,item_id,timestamp,label,features\n0,0,1.0,0,.1,.2\n1,0,2.0,0,.1,.3\n")
    assert (len(items), len(items.ids), items.bipartite) == (2, 3, True)


@pytest.mark.parametrize(("limit", "value"), [("LINE_BYTES", 10), ("ROWS", 50), ("NODES", 3)])
def test_limits(read, monkeypatch, limit, value):
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(InputError, match=f"over the limit of {value}"):
        read(CLEAN)


def test_interning_agrees_with_arrow():
    numbers = np.random.default_rng(0).integers(400_000, size=700_000)
    texts = pa.concat_arrays(
        [pa.array(["", "用", "\0a", "a"] * 2), pa.array(numbers).cast(pa.string())]
    )
    codes, values = intern(pa.chunked_array([texts[:5], texts[5:5], texts[5:]]))
    expected = texts.dictionary_encode()
    assert values.equals(expected.dictionary) and np.array_equal(codes, expected.indices)
