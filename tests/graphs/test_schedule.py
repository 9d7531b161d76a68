import numpy as np
import pandas as pd
import pytest

from spreadcast import InputError, read_events, sample_events
from spreadcast.graphs.schedule import make_schedule
from spreadcast.graphs.settings import WindowSettings

DAY = 86400


def sizes(graph, schedule):
    edges = [schedule.start, schedule.train_end, schedule.validation_end, schedule.end]
    return np.diff(np.searchsorted(graph.time, edges)).tolist()


def test_collegemsg_has_the_papers_window_and_split():
    graph = sample_events()
    schedule = make_schedule(graph, WindowSettings())
    assert (schedule.window, schedule.windows) == (7 * DAY, 28)
    assert sizes(graph, schedule) == [58040, 1246, 549]


def test_a_gap_that_empties_a_part_splits_by_count(make_log, caplog):
    log = make_log()
    log.loc[2950:, "time"] += 40 * DAY
    graph = read_events(log)
    schedule = make_schedule(graph, WindowSettings())
    assert sizes(graph, schedule) == [2400, 300, 300]
    assert "by event count" in caplog.text


@pytest.mark.parametrize(("stray", "decision"), [(0, None), (4_000_000_000, "drop")])
def test_a_stray_date_changes_neither_windows_nor_split(make_log, stray, decision):
    log = make_log()
    dirty = read_events(pd.concat([log, log[:1].assign(time=stray)]), stray_dates=decision)
    hourly = WindowSettings(window="1h")
    assert make_schedule(dirty, hourly) == make_schedule(read_events(log), hourly)
    assert len(dirty) == len(log) + (decision is None)


def test_sliding_steps_are_half_open_and_flag_partial_ones():
    graph = read_events(pd.DataFrame({"source": "a", "target": "b", "time": range(100)}))
    schedule = make_schedule(graph, WindowSettings(window=10, stride=5))
    assert schedule.steps(graph, 80, 100).to_numpy().tolist() == [
        [80, 90, False, 10],
        [85, 95, False, 10],
        [90, 100, False, 10],
        [95, 100, True, 5],
    ]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"window": "50d"}, "shorter window"),
        ({"window": "1s"}, "over the limit"),
        ({"window": "1d", "stride": "2d"}, "stride is longer"),
    ],
)
def test_unusable_windows(make_log, settings, cause):
    with pytest.raises(InputError, match=cause):
        make_schedule(read_events(make_log()), WindowSettings(**settings))


def test_the_order_of_tied_rows_makes_no_difference(make_log):
    log = make_log().assign(time=lambda frame: frame.time // DAY * DAY)
    shuffled = log.sample(frac=1, random_state=0)
    assert read_events(log).to_frame().equals(read_events(shuffled).to_frame())


def test_many_rows_dated_1970_set_no_window(make_log):
    log = make_log()
    slips = log[:100].assign(time=0)
    clean, mixed = (read_events(rows) for rows in (log, pd.concat([slips, log])))
    assert make_schedule(mixed, WindowSettings()) == make_schedule(clean, WindowSettings())
