"""Updates, pairs and live cascades are read as the first file was, or refused."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from updating import read_update

from spreadcast import InputError, read_cascades, read_events
from spreadcast.graphs.cascades import Cascades, merged
from spreadcast.graphs.intake import read_pairs

T = 1_709_251_200  # 2024-03-01 UTC
NAMED = f"author,replied_to,when\nann,bob,{T}\nbob,carl,{T + 60}\n"
BY_NAME = {"source": "replied_to", "target": "author"}
BARE = f"ann bob {T}\nbob carl {T + 60}\n"
USUAL = "source,target,time\nann,bob,{}\n"
CLOCKED = "from,to,date,time\na,b,2024-03-01,00:00\n"
TREE = f"cascade,parent,user,time\nc,,ann,{T}\nc,ann,bob,{T + 60}\n"


@pytest.fixture
def file(tmp_path):
    def call(text):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.csv"
        path.write_text(text)
        return path

    return call


@pytest.fixture
def first(file):
    def call(text, **options):
        graph = read_events(file(text), **options)
        return replace(graph, reading=json.loads(json.dumps(graph.reading)))

    return call


def last(graph):
    return tuple(graph.to_frame().iloc[-1])


def as_release_02_saved(graph):
    kept = ("input", "columns", "time_unit", "dropped")
    return replace(
        graph, reading={key: graph.reading[key] for key in kept} | {"options": {"timezone": "UTC"}}
    )


SAME = {  # the first file, its options, an update, and the time of its event from carl to ann
    "reordered": (NAMED, BY_NAME, f"when,replied_to,author\n{T + 99},carl,ann\n", T + 99),
    "other case": (NAMED, BY_NAME, f"Replied To;AUTHOR;When\nCARL;Ann;{T + 99}\n", T + 99),
    "usual names": (NAMED, BY_NAME, f"target,source,time\nann,carl,{T + 99}\n", T + 99),
    "header lost": (NAMED, BY_NAME, f"ann,carl,{T + 99}\n", T + 99),
    "header gained": (BARE, {}, f"time,to,from\n{T + 99},ann,carl\n", T + 99),
    "one bare row": (BARE, {"source": 2, "target": 1}, f"ann carl {T + 99}\n", T + 99),
    "like an epoch": (USUAL.format(5), {}, "source,target,time\ncarl,ann,400000000\n", 4e8),
    "like a day number": (USUAL.format(5), {}, "carl,ann,45000\n", 45000),
    "like a month": (USUAL.format(5), {}, "carl,ann,202403\n", 202403),
    "clock joined": (CLOCKED, {}, "from,to,time\ncarl,ann,2024-03-01 01:00\n", T + 3600),
    "other unit": (USUAL.format(T), {}, f"carl,ann,{T + 99}000\n", T + 99),
    "zone": (USUAL.format(T), {"timezone": "Asia/Tokyo"}, "carl,ann,2024-03-02 09:00\n", T + 86400),
    "clock": (
        "from,to,date,time\na,b,2024-03-01,00:00\n",
        {},
        "carl,ann,2024-03-01,01:00\n",
        T + 3600,
    ),
}
REFUSED = {
    "unknown names": (NAMED, BY_NAME, f"giver,taker,when\ncarl,ann,{T}\n", "source and target"),
    "unknown names after none": (BARE, {}, f"giver,taker,when\ncarl,ann,{T}\n", "with source"),
    "another width": (NAMED, BY_NAME, f"1,ann,carl,{T}\n", "4 columns and no header"),
    "read against its names": (
        f"from,to,time\na,b,{T}\n",
        {"source": "to", "target": "from"},
        f"src,dst,time\na,b,{T}\n",
        "with source",
    ),
    "only the app is left": (
        f"from_user,to_user,time,source\na,b,{T},web\n",
        {"source": "from_user"},
        f"to_user,time,source\nb,{T},web\n",
        "with source",
    ),
    "no clock": (CLOCKED, {}, "from,to,date\na,b,2024-03-01\n", "time of day"),
    "no cascade": (TREE, {}, f"parent,user,time\nbob,carl,{T}\n", "with cascade"),
    "no kind": (
        f"from,to,time,kind\na,b,{T},x\n",
        {"only": "kind=x"},
        USUAL.format(T),
        "give only",
    ),
    "unclear case": (f"from,to,time\nu1,u2,{T}\n", {}, f"U1,u2,{T}\n", "id_case"),
    "two recipients": (USUAL.format(T), {}, f'bob,"ann, zed",{T}\n', "several users"),
}


@pytest.mark.parametrize("name", SAME)
def test_an_update_is_read_by_the_plan(first, file, name):
    old, options, new, time = SAME[name]
    assert last(read_update(first(old, **options), file(new), {})) == ("carl", "ann", time)


@pytest.mark.parametrize("name", ["reordered", "one bare row", "like an epoch"])
def test_a_log_of_release_02_has_a_plan_too(first, file, name):
    old, options, new, time = SAME[name]
    graph = as_release_02_saved(first(old, **options))
    assert last(read_update(graph, file(new), {})) == ("carl", "ann", time)


@pytest.mark.parametrize("name", REFUSED)
def test_an_update_that_does_not_fit_is_refused(first, file, name):
    old, options, new, message = REFUSED[name]
    with pytest.raises(InputError, match=message):
        read_update(first(old, **options), file(new), {})


def test_options_hold_for_one_file(first, file):
    new = file(f"giver,taker,when\ncarl,ann,{T + 99}\n")
    graph = read_update(first(NAMED, **BY_NAME), new, {"source": "giver", "target": "taker"})
    assert last(graph) == ("carl", "ann", T + 99)
    assert last(read_update(graph, file(f"bob,ann,{T + 100}\n"), {})) == ("ann", "bob", T + 100)


@pytest.mark.parametrize(
    ("text", "dropped"),
    [
        ("", {}),
        ("[]", {}),
        ("from,to,time,kind\n", {}),
        (f"from,to,time,kind\na,a,{T},x\n", {"self-loop": 1}),
        (f"kind,from,to,time\ny,a,c,{T}\ny,a,d,{T}\n", {"--only": 2}),
        ("from,to,time,kind\na,c,NULL,x\n", {"no time": 1}),
    ],
)
def test_nothing_to_add_is_no_error(first, file, text, dropped):
    graph = read_update(first(f"from,to,time,kind\na,b,{T},x\n", only="4=x"), file(text), {})
    update = graph.reading["update"]
    assert (len(graph), update["added"], update["dropped"]) == (1, 0, dropped)


def test_a_number_with_a_point_is_the_known_user(first, file):
    graph = read_update(first("from,to,t\n7,8,1\n"), file("from,to,t\n7.0,8,1\n8,7.0,2\n"), {})
    assert (len(graph), len(graph.ids)) == (2, 2)


def test_event_ids_of_release_02_still_match(first, file):
    graph = as_release_02_saved(first(f"from,to,time,tweet_id\na,b,{T},55\n"))
    graph = replace(graph, event_ids=pa.chunked_array([[f"55@{T}"]]))
    graph.reading["columns"].pop("event_id")
    assert (
        len(read_update(graph, file(f"from,to,time,tweet_id\na,b,{T},55\na,b,{T},56\n"), {})) == 2
    )


def test_a_late_date_in_an_update_is_doubted_once(first, file):
    graph = first("from,to,time\n" + "".join(f"a,b,{T + 3600 * n}\n" for n in range(50)))
    late = file(f"from,to,time\na,b,{T + 3600 * 50}\na,b,{T + 10**8}\n")
    with pytest.raises(InputError, match=r"line 3: .*stray_dates"):
        read_update(graph, late, {})
    assert len(read_update(graph, late, {"stray_dates": "drop"})) == 51
    kept = read_update(graph, late, {"stray_dates": "keep"})
    assert kept.present > T + 10**8
    assert len(read_update(kept, file(f"a,b,{T + 10**8 + 60}\n"), {})) == 53


def test_cascades_come_with_the_events_and_grow_with_them(first, file):
    graph = first(TREE.replace("cascade", "thread"))
    for row, added in ((f"d,,carl,{T + 70}", 1), (f"d,carl,ann,{T + 80}", 1), (f"c,,ann,{T}", 0)):
        rows = len(graph.cascades.time)
        graph = read_update(graph, file(f"thread,parent,user,time\n{row}\n"), {})
        assert len(graph.cascades.time) - rows == added
    assert graph.cascades.to_frame().fillna("").to_numpy().tolist() == [
        ["c", "ann", "", T],
        ["c", "bob", "ann", T + 60],
        ["d", "carl", "", T + 70],
        ["d", "ann", "carl", T + 80],
    ]
    other = replace(first(BARE), cascades=graph.cascades)
    assert read_update(other, file(f"a b {T}\n"), {}).cascades is graph.cascades


@pytest.mark.parametrize(
    "text",
    ["author,replied_to\nann,bob\n", "target,source\nANN,bob\n", "bob,ann\n", f"ann,bob,{T}\n"],
)
def test_pairs_are_read_by_the_plan(first, file, text):
    source, target = read_pairs(file(text), first(NAMED, **BY_NAME), {})
    assert (source.to_pylist(), target.to_pylist()) == (["bob"], ["ann"])


def test_a_header_of_unknown_words_is_never_scored(first, file):
    graph, path = first(NAMED, **BY_NAME), file("who,whom\nbob,ann\n")
    with pytest.raises(InputError, match=r"line 1: .*with source"):
        read_pairs(path, graph, {})
    assert read_pairs(path, graph, {"source": "who", "target": "whom"})[0].to_pylist() == ["bob"]
    assert len(read_pairs(path, graph, {"source": "1", "target": "2"})[0]) == 2
    assert len(read_pairs([("who", "whom")], graph, {})[0]) == 1


def stories(count=30):
    """One begins each day. Its users answer one another in a chain, two in each minute."""
    rows = [
        (f"c{c}", f"u{n}", f"u{n - 1}" if n else None, T + 86400 * c + 60 * (n // 2))
        for c in range(count)
        for n in range(12)
    ]
    return pd.DataFrame(rows, columns=["cascade", "user", "parent", "time"])


def test_cascades_are_the_same_in_any_order_and_in_any_parts():
    table = stories()
    whole, shuffled = read_cascades(table), read_cascades(table.sample(frac=1, random_state=0))
    history = read_cascades(table[:200])
    in_parts = merged(history, read_cascades(table[150:], like=history))
    again = Cascades.from_frame(whole.to_frame(), True, whole.reading)
    for cascades in (whole, shuffled, in_parts, again):
        assert cascades.to_frame().user.tolist() == table.user.tolist()
        assert np.array_equal(cascades.user, whole.user) and cascades.users.equals(whole.users)


def test_a_live_file_is_read_by_the_history_s_plan(file):
    history = read_cascades(
        file("key,who,t\nx,ann,1\nx,bob,2\n"), cascade="key", target="who", stances=False
    )
    live = read_cascades(file("T,Who,Key\n45000,ANN,y\n"), like=history)
    assert live.to_frame().drop(columns="parent").to_numpy().tolist() == [["y", "ann", 45000]]
    with pytest.raises(InputError, match="with cascade"):
        read_cascades(file("t,who,code\n5,ann,y\n"), like=history)


def test_line_numbers_of_two_files_do_not_name_the_same_cascade(file):
    history = read_cascades(file("a 1,b 2\nc 3,d 4\n"))
    live = read_cascades(file("a 1,b 2,e 5\nf 6,g 7\n"), like=history)
    assert np.diff(merged(history, live).start).tolist() == [3, 2, 2]


@pytest.mark.parametrize(
    ("days", "has_parents"), [(-3, True), (-3, False), (-365, False), (365, True)]
)
def test_a_mistyped_date_in_a_cascade(days, has_parents):
    table = stories() if has_parents else stories().drop(columns="parent")
    table.loc[245, "time"] += days * 86400
    with pytest.raises(InputError, match=r"row 246: .*stray_dates"):
        read_cascades(table)
    assert read_cascades(table, stray_dates="drop").began.tolist() == [
        T + 86400 * c for c in range(30)
    ]
    assert len(read_cascades(table, stray_dates="keep").time) == 360
    with pytest.raises(InputError, match="row 1: "):
        read_cascades(table[245:246], like=read_cascades(table.drop(245)))


def test_rows_in_memory_are_not_taken_to_have_the_target_first(first):
    with pytest.raises(InputError, match="source and target"):
        read_update(first(NAMED, **BY_NAME), pd.DataFrame([("carl", "ann", T)]), {})
