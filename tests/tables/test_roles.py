"""A column or an id is taken where one reading is plain, and refused where two are plausible."""

import json
import string

import numpy as np
import pandas as pd
import pytest

from spreadcast import InputError, read_events

START = 1_709_251_200
NAMES = ["alice", "bob", "carol", "dave", "erin", "francesca", "gil"]
SECONDS = START + 4020 * np.arange(70)
WHEN = pd.Series(pd.to_datetime(SECONDS, unit="s"))
LOG = pd.DataFrame(
    {"from_user": NAMES * 10, "to_user": (NAMES[1:] + NAMES[:1]) * 10, "time": SECONDS}
)
PEOPLE, DATE, CLOCK = LOG.drop(columns="time"), WHEN.dt.strftime("%F"), WHEN.dt.strftime("%T")
EVERY_THIRD = np.arange(70) % 3 == 0


@pytest.fixture
def read(tmp_path):
    def call(table, **options):
        text = table if isinstance(table, str) else table.to_csv(index=False)
        (tmp_path / "log.csv").write_text(text)
        return read_events(tmp_path / "log.csv", **options)

    return call


def rows(graph):
    return graph.to_frame().to_numpy().tolist()


def chain(ids):
    return pd.DataFrame({"source": ids, "target": np.roll(ids, 1), "time": range(len(ids))})


SAME = {
    "duration after the date": PEOPLE.assign(date=DATE, duration="00:03:10", time=CLOCK),
    "duration after a full time": PEOPLE.assign(date=WHEN, wait="00:03:10"),
    "HHMM": PEOPLE.assign(date=DATE, time=WHEN.dt.strftime("%H%M")),
    "HHMMSS": PEOPLE.assign(day=DATE, time=WHEN.dt.strftime("%H%M%S")),
    "digits only": PEOPLE.assign(date=WHEN.dt.strftime("%Y%m%d"), time=WHEN.dt.strftime("%H%M")),
    "the day again": LOG.assign(date=DATE),
    "labels": LOG.set_axis(["source", "target", "time"], axis=1).assign(source_name="A Name"),
    "capitals": LOG.assign(to_user=LOG.to_user.mask(EVERY_THIRD, LOG.to_user.str.upper())),
}
REFUSED = {
    "the posting app": (LOG.assign(source="Chirp Web"), "'from_user', 'source'.*with source"),
    "the app beside an unknown name": (
        LOG.rename(columns={"from_user": "author"}).assign(source="Chirp Web"),
        "'source', 'author'.*with source",
    ),
    "two times": (LOG.assign(created_at=WHEN), "with time"),
    "a time of day or not": (PEOPLE.assign(date=DATE, wait=CLOCK), "time 'wait'"),
    "HMM": (PEOPLE.assign(date=DATE, time=WHEN.dt.hour * 100 + WHEN.dt.minute), "with time"),
    "a parent that is a post": (
        pd.DataFrame(
            {"id": range(1, 71), "parent_id": range(70), "user_id": NAMES * 10, "time": 1}
        ),
        "names rows of 'id'",
    ),
    "two cascades": (LOG.assign(thread=1, story=2), "with cascade"),
    "KONECT's weights": ("% asym posweighted\n1 2 5\n2 3 6\n", "third column is a weight"),
    "bare weights": ("".join(f"{n} {n + 1} {n * 7 % 9}\n" for n in range(60)), "time 3"),
    "one letter's case": (chain(["u1", "u2", "U1", "u3"]), "line 4: 'U1' and 'u1'.*id_case"),
}


@pytest.mark.parametrize("name", SAME)
def test_plain_readings(read, name):
    assert rows(read(SAME[name])) == LOG.to_numpy().tolist()


@pytest.mark.parametrize("name", REFUSED)
def test_unclear_readings(read, name):
    table, message = REFUSED[name]
    with pytest.raises(InputError, match=message):
        read(table)


def test_options_settle_a_time_of_day_and_ignored_columns_are_named(read):
    table = PEOPLE.assign(date=DATE, wait=CLOCK, text="hello")
    assert read(table, time="wait").time.tolist() == SECONDS.tolist()
    days = read(table, time="date")
    assert days.time.tolist() == (SECONDS // 86400 * 86400).tolist()
    assert days.reading["ignored"] == ["wait", "text"]


@pytest.mark.parametrize("gap", ["NULL", r"\N"])
@pytest.mark.parametrize(
    ("column", "why"), [("to_user", "no source or target"), ("time", "no time")]
)
def test_a_database_s_gaps(read, gap, column, why):
    graph = read(LOG.assign(**{column: LOG[column].astype(str).mask(EVERY_THIRD, gap)}))
    assert rows(graph) == LOG[~EVERY_THIRD].to_numpy().tolist()
    assert graph.reading["dropped"] == {why: 24}


def test_a_parent_called_na_is_a_gap_unless_it_posts(read):
    assert rows(read("parent,user,time\nNA,a,1\na,b,2\n")) == [["a", "b", 2]]
    assert len(read("parent,user,time\nNA,a,1\na,NA,2\n")) == 2


@pytest.mark.parametrize(
    "cell", ["bob; zed", "bob,carol", "bob carol", "bob|gil", "x@a.org, y@a.org", "['y', 'z']"]
)
def test_several_recipients_are_refused(read, cell):
    with pytest.raises(InputError, match=r"line 7: .* several users"):
        read(LOG.assign(to_user=LOG.to_user.mask(LOG.index == 5, cell)))


def test_names_may_hold_separators(read):
    ids = [
        "Doe, Jane",
        "Doe, Jim",
        "Jane Roe",
        "Jane",
        "auth0|1",
        "auth0|2",
        "a@b.c <a@b.c>",
        "@a@b.c",
    ]
    assert set(read(chain(ids)).ids.to_pylist()) == set(ids)


def test_a_number_with_a_point_is_the_number(read):
    assert sorted(read(chain(["7", "ann", "7.0", "8.0"])).ids.to_pylist()) == ["7", "8", "ann"]
    assert len(read(chain(["7", "7.5", "7.0", "8.0"])).ids) == 3


@pytest.mark.parametrize("length", [1, 2, 3, 4])
def test_base62_codes_keep_their_case(read, length):
    letters = np.random.default_rng(0).choice(
        list(string.digits + string.ascii_letters), (4000, length)
    )
    ids = sorted(set(map("".join, letters)) - {"NULL"})
    assert len({name.lower() for name in ids}) < len(ids)
    assert sorted(read(chain(ids)).ids.to_pylist()) == ids


def test_record_ids_that_count_in_base62_keep_their_case(read):
    ids = [f"003A000001xKp{letter}" for letter in string.ascii_letters]
    assert len(read(chain(ids)).ids) == 52


def test_addresses_ignore_case_and_the_option_decides(read):
    table = chain(["Ann.Lee@x.org", "b@x.org", "ann.LEE@x.org", "c@x.org"])
    assert len(read(table).ids) == 3
    assert len(read(table, id_case="keep").ids) == 4
    assert len(read(chain(["u1", "u2", "U1", "u3"]), id_case="ignore").ids) == 3


def test_konect_removals_are_no_events_but_low_ratings_are(read):
    body = "1 2 1 10\n1 2 -1 20\n2 3 +1 30\n"
    graph = read("% asym dynamic\n" + body)
    assert (graph.time.tolist(), graph.reading["dropped"]) == ([10, 30], {"removal": 1})
    assert len(read("% asym signed\n" + body)) == 3


def test_a_late_date_is_named_kept_or_dropped(read):
    table = LOG.assign(time=LOG.time.mask(LOG.index == 40, START + 400 * 86400))
    with pytest.raises(InputError, match=r"log\.csv, line 42: .*stray_dates"):
        read(table)
    kept, dropped = (read(table, stray_dates=decision) for decision in ("keep", "drop"))
    assert kept.present > START + 400 * 86400
    assert (dropped.time[-1], dropped.reading["dropped"]) == (SECONDS[-1], {"stray date": 1})
    assert "stray_dates" not in json.dumps(kept.reading)


def test_an_accent_is_the_same_however_it_is_stored(read):
    assert len(read(chain(["Jos\u00e9", "ann", "Jose\u0301", "Jose"])).ids) == 3


def test_an_id_may_hold_a_comma_beside_its_own_first_part(read):
    places = ["Paris", "Paris, Texas", "Lyon"]
    with pytest.raises(InputError, match="several users.*id_separator"):
        read(chain(places))
    assert sorted(read(chain(places), id_separator="none").ids.to_pylist()) == sorted(places)


@pytest.mark.parametrize(("step", "directed"), [(20, False), (30, True), (60, True)])
def test_sociopatterns_contacts_have_no_direction(read, step, directed):
    contacts = "".join(f"{START + step * n} {n % 5} {(n + 2) % 5} A B\n" for n in range(30))
    assert read(contacts).directed == directed
    assert read(contacts, directed=True).directed
