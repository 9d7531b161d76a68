import numpy as np
import pandas as pd
import pytest
from updating import read_update

from spreadcast import InputError, read_events


def log(*rows, columns=("source", "target", "time")):
    return pd.DataFrame(rows, columns=list(columns))


def merged(old, new, **options):
    graph = read_update(read_events(old, **options), new, {})
    return sorted(graph.to_frame().itertuples(index=False, name=None))


def test_each_row_keeps_its_larger_count():
    a, b, c = ("a", "b", 1), ("b", "c", 2), ("c", "d", 3)
    assert merged(log(a, a, b), log(a, b, b, b, c)) == [a, a, b, b, b, c]


def test_an_undirected_row_matches_its_mirror():
    assert merged(log(("a", "b", 1)), log(("b", "a", 1)), directed=False) == [("a", "b", 1)]


def test_event_ids_decide_where_both_have_them():
    columns = ("source", "target", "time", "event_id")
    old = log(("a", "b", 1, "x"), ("a", "b", 5, "y"), columns=columns)
    new = log(("a", "b", 1, "z"), ("a", "b", 6, "y"), ("a", "c", 5, "y"), columns=columns)
    times = [(target, time) for _, target, time in merged(old, pd.concat([new, old]))]
    assert times == [("b", 1), ("b", 1), ("b", 5), ("b", 6), ("c", 5)]
    assert (
        merged(old, log(("a", "b", 5)))
        == merged(old.iloc[:, :3], old)
        == [("a", "b", 1), ("a", "b", 5)]
    )


def test_overlapping_exports_give_the_whole_log(make_log):
    whole = make_log()
    graph = read_events(whole[:2000])
    for part in (whole[1500:], whole[1500:], whole[:100]):
        graph = read_update(graph, part, {})
    assert graph.to_frame().equals(read_events(whole).to_frame())


def test_the_order_of_day_and_month_is_remembered():
    rows = merged(log(("a", "b", "25/03/2024")), log(("a", "b", "02/04/2024")))
    assert rows[1][2] - rows[0][2] == 8 * 86400


def test_steps_and_dates_do_not_mix():
    with pytest.raises(InputError, match="plain numbers"):
        merged(log(("a", "b", "2024-03-01")), log(("a", "b", 7)))


@pytest.mark.parametrize("name", ["id", "post_id"])
def test_an_id_that_starts_again_does_not_hide_later_events(name):
    old = log(("a", "b", 1, 5), ("a", "b", 2, 7), columns=("source", "target", "time", name))
    assert len(merged(old, pd.concat([old, old.assign(time=[8, 9])]))) == 4


@pytest.mark.parametrize(("step", "name"), [(60, "minute"), (86400, "day")])
def test_known_events_with_rounded_times_are_not_doubled(make_log, step, name):
    rows = make_log()
    graph = read_events(rows[:2900])
    rounded = rows.assign(time=rows.time // step * step)
    with pytest.raises(InputError, match=f"cut to the {name}"):
        read_update(graph, rounded[2800:], {})
    assert len(read_update(graph, rounded[2900:], {})) == 3000


@pytest.mark.parametrize("cut", [np.floor, np.round])
@pytest.mark.parametrize(("step", "name"), [(1e-3, "millisecond"), (1, "second"), (3600, "hour")])
def test_a_change_of_precision_either_way_doubles_nothing(make_log, step, name, cut):
    fine = make_log()
    fine["time"] += np.random.default_rng(0).integers(10**5, size=len(fine)) / 1e5
    coarse = fine.assign(time=cut(fine.time / step) * step)
    with pytest.raises(InputError, match=f"cut to the {name}"):
        read_update(read_events(fine[:2900]), coarse[2800:], {})
    with pytest.raises(InputError, match=f"only to the {name}"):
        read_update(read_events(coarse[:2900]), fine[2800:], {})
    # Late events that are no copies are taken, at any precision.
    assert len(read_update(read_events(fine[::2]), coarse[1::2], {})) == len(fine)
    assert len(read_update(read_events(coarse[::2]), fine[1::2], {})) == len(fine)


def test_an_update_with_early_slips_waits_for_a_decision(make_log):
    rows = make_log()
    graph, new = read_events(rows[:2900]), rows[2900:].copy()
    new.loc[:2919, "time"] -= 365 * 86400
    with pytest.raises(InputError, match="before the rest"):
        read_update(graph, new, {})
    assert len(read_update(graph, new, {"stray_dates": "drop"})) == 2980
    assert len(read_update(read_events(rows[1000:]), rows[:1000], {})) == 3000


@pytest.mark.parametrize("column", ["time", "target"])
def test_an_update_with_an_empty_column_is_refused(make_log, column):
    rows = make_log()
    with pytest.raises(InputError):
        read_update(read_events(rows[:2900]), rows[2900:].assign(**{column: None}), {})
