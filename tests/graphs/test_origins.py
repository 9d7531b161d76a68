import numpy as np
import pandas as pd
import pytest

from spreadcast import read_events
from spreadcast.graphs.origins import forecast_origins, sample_origins
from spreadcast.graphs.schedule import make_schedule
from spreadcast.graphs.settings import WindowSettings


def origins_of(log, window, **reading):
    graph = read_events(log, **reading)
    schedule = make_schedule(graph, WindowSettings(window=window))
    return graph, forecast_origins(graph, schedule, schedule.start, schedule.end)


def test_origins_follow_events_or_the_clock_and_windows_may_be_empty(make_log):
    graph, origins = origins_of(make_log(), "10min")
    assert np.isin(origins.as_of[origins.follows_event] - 1, graph.time).all()
    assert origins.as_of.max() + 600 <= graph.present
    assert (origins.snapshot_end <= origins.as_of).all()
    empty_share = (origins.events == 0).groupby(origins.follows_event).mean()
    assert empty_share.to_numpy() == pytest.approx(np.exp(-3000 / (60 * 144)), abs=0.03)


def test_weights_restore_the_share_of_empty_windows(make_log):
    sample = sample_origins(origins_of(make_log(), "10min")[1], 400)
    is_empty = sample.events == 0
    assert (~is_empty).sum() == pytest.approx(400, abs=5) and is_empty.sum() <= 202
    share = np.average(is_empty, weights=sample.weight)
    assert share == pytest.approx(np.exp(-3000 / (60 * 144)), abs=0.05)


@pytest.mark.parametrize(("frequency", "window"), [("D", "1d"), ("MS", "30d")])
def test_the_window_after_a_log_of_dates_holds_the_next_date(frequency, window):
    dates = pd.date_range("2024-01-01", periods=200, freq=frequency)
    log = pd.DataFrame({"source": "a", "target": "b", "time": dates})
    _, origins = origins_of(log, window, timezone="Europe/Berlin")
    assert (origins.events == 1).mean() > 0.98
