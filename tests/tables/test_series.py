"""Which columns of a series table are counts, of what kind, and which dates are in doubt."""

import numpy as np
import pandas as pd
import pytest

from spreadcast import InputError
from spreadcast.tables.series.columns import ID_NAMES
from spreadcast.tables.series.items import read_items
from spreadcast.tables.series.reading import joined, read_series
from spreadcast.tables.series.strays import without_strays
from spreadcast.tables.series.totals import kinds_of_counts, per_step
from spreadcast.tables.settings import ReadSettings

DAYS = pd.date_range("2024-03-01", periods=60)
TOTAL = (5000 / (1 + np.exp((12 - np.arange(60)) / 2.5))).round()
NEW = np.diff(TOTAL, prepend=0)
WOBBLING = TOTAL + np.r_[np.zeros(32), np.resize([1, -1, 0, -2], 28)]
RISING = NEW[1:13]
VOLUME = np.random.default_rng(0).integers(20, 90, 60)


def read(*tables, **how):
    parts = read_series(list(tables), ReadSettings(**how), {"id": ID_NAMES})
    return without_strays(joined(parts), ReadSettings(**how))


def daily(**columns):
    table = pd.DataFrame(columns)
    return pd.concat([pd.DataFrame({"date": DAYS[: len(table)]}), table], axis=1)


@pytest.mark.parametrize(
    ("columns", "kinds"),
    [
        ({"new_posts": RISING}, ["per-step"]),
        ({"dailyShares": RISING}, ["per-step"]),
        ({"cum_posts": RISING.cumsum()}, ["cumulative"]),
        ({"a": RISING, "b": RISING.cumsum() + 40}, ["per-step", "cumulative"]),
        ({"posts": NEW, "likes": 3 * TOTAL}, ["per-step", "cumulative"]),
        ({"total_retweets": WOBBLING}, ["cumulative"]),
        ({"retweets": WOBBLING}, ["cumulative"]),
        ({"total": VOLUME}, ["per-step"]),
        ({"New York": TOTAL, "Texas": 2 * TOTAL}, ["cumulative", "cumulative"]),
    ],
)
def test_each_column_has_its_own_kind(columns, kinds, caplog):
    assert list(kinds_of_counts(read(daily(**columns)), None).values()) == kinds
    assert "are read as" in caplog.text


@pytest.mark.parametrize(
    "columns",
    [
        {"posts": RISING},
        {"count": RISING},
        {"likes": 5000 + VOLUME % 5},
        {"posts": np.r_[RISING, 450, 700]},
        {"posts": WOBBLING - 900 * (np.arange(60) > 40)},
    ],
)
def test_unclear_counts_are_refused_with_the_option(columns):
    series = read(daily(**columns))
    with pytest.raises(InputError, match='counts="cumulative"'):
        kinds_of_counts(series, None)
    assert set(kinds_of_counts(series, "per-step").values()) == {"per-step"}


def test_totals_become_their_rises_where_volumes_are_needed():
    assert per_step(read(daily(count=TOTAL)), None).values["count"][1:].tolist() == list(NEW[1:])
    assert list(per_step(read(daily(new=NEW, total=TOTAL)), None).values) == ["new"]
    ramp = 10 + 3 * np.arange(60)
    assert per_step(read(daily(tea=ramp)), None).values["tea"].tolist() == list(ramp)


def test_ids_codes_and_parts_of_the_date_are_no_counts(caplog):
    labels = {
        "user_id": VOLUME[::-1],
        "tweetId": 10**6 + 7 * np.arange(60),
        "zip code": 10001,
        "year": DAYS.year,
        "month": DAYS.month,
        "weekday": DAYS.day_of_week,
        "n": np.arange(60),
        "source": "twitter",
    }
    assert list(read(daily(**labels, posts=VOLUME)).values) == ["posts"]
    assert all(repr(name) in caplog.text for name in labels)


@pytest.mark.parametrize("suffix", ["", ": (Peru)"])
@pytest.mark.parametrize("word", ["Target", "Time", "Value", "User", "id", "Story", "Real ID"])
def test_a_keyword_is_no_role(word, suffix, tmp_path):
    table = daily(**{f"Kites{suffix}": VOLUME[::-1], word + suffix: VOLUME})
    table.rename(columns={"date": "Day"}).to_csv(tmp_path / "t.csv", index=False)
    series = read(tmp_path / "t.csv")
    assert series.values[word + suffix].tolist() == list(VOLUME) and series.values.shape[1] == 2
    assert series.calendar and not len(series.keys.columns)


def test_a_column_of_abbreviated_numbers_is_refused_and_not_dropped():
    with pytest.raises(InputError, match="row 2: the value '1.2K'"):
        read(daily(posts=[1, 2, 3, 4], views=["900", "1.2K", "3K", "4K"]))


def test_counts_by_account_are_not_taken_for_events():
    table = pd.concat([daily(user=name, posts=VOLUME) for name in ("al", "bo")])
    with pytest.raises(InputError, match="one row for each step"):
        read(table)


def test_files_are_not_joined_across_different_columns():
    first, second = daily(likes=TOTAL)[:30], daily(retweets=TOTAL)[30:]
    with pytest.raises(InputError, match="need the same names"):
        read(first, second)
    both = read(first.assign(D=0), second.assign(likes=9000))
    assert both.values["retweets"].tolist() == [0] * 30 + list(TOTAL[30:])


def test_overlapping_files_of_events_are_not_counted_twice():
    events = pd.DataFrame({"time": np.arange(100) ** 2, "user": "a"})
    assert len(read(events[:60], events[60:]).time) == 100
    with pytest.raises(InputError, match="20 events, from this one on"):
        read(events[:60], events[40:])


def test_steps_without_counts_are_no_events():
    with pytest.raises(InputError, match="no counts among"):
        read(daily(count=np.full(60, np.nan)))
    assert read(daily(user=1000 + VOLUME)).values.shape[1] == 0


def test_items_have_no_ids_among_their_features():
    items = pd.DataFrame(
        {
            "n": range(6),
            "id": list("abcdef"),
            "author_id": 7,
            "year": 2020,
            "mood_index": VOLUME[:6],
        }
    )
    assert list(read_items(items, "utf-8")) == ["mood_index"]
    assert list(read_items(items, "utf-8", ["year"])) == ["year"]


@pytest.mark.parametrize("rows", [6, 60])
@pytest.mark.parametrize(("row", "days"), [(-1, 30), (-1, 3650), (0, -30), (0, -365)])
def test_a_mistyped_date_in_one_of_several_series(rows, row, days):
    good = daily(id="a", count=TOTAL)[:rows]
    slipped = good.assign(id="b")
    slipped.iloc[row, 0] += pd.Timedelta(days=days)
    later = good.assign(id="c", date=good.date + pd.Timedelta(days=5000))
    line = rows + row % rows + 1
    with pytest.raises(InputError, match=f"row {line}: .*stray_dates"):
        read(pd.concat([good, slipped, later]))
    kept = read(pd.concat([good, slipped, later]), stray_dates="drop")
    assert sorted(set(range(1, 3 * rows + 1)) - set(kept.lines)) == [line]


def test_heavy_tails_and_uneven_steps_are_no_strays():
    rng, refused = np.random.default_rng(0), 0
    for _ in range(100):
        ages = 600 * rng.pareto(1.2, 300)
        try:
            read(pd.DataFrame({"time": 1.7e9 + ages.round(), "user": "a"}))
        except InputError:
            refused += 1
    assert refused <= 3
    read(pd.DataFrame({"time": [1, 2, 3, 6, 12, 24, 48, 168], "count": TOTAL[:8]}))


@pytest.mark.parametrize("days", [-365, -30, 30, 365])
def test_a_mistyped_date_among_events(days):
    time = 1.7e9 + np.random.default_rng(0).exponential(7200, 300).round()
    time[17] += 86400 * days
    with pytest.raises(InputError, match="row 18: .*stray_dates"):
        read(pd.DataFrame({"time": time, "user": "a"}))
