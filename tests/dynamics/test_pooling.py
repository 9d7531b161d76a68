import numpy as np
import pandas as pd
import pytest

from spreadcast import CurveFitter, InputError, compartment_model
from spreadcast.dynamics.curves import lessons
from spreadcast.dynamics.curves.counts import curves_of
from spreadcast.dynamics.curves.forecast import PRIOR_HANDICAP
from spreadcast.dynamics.curves.peers import Peers, Record
from spreadcast.dynamics.curves.pooling import Snapshot, pooled_growth
from spreadcast.tables.series.reading import joined, read_series
from spreadcast.tables.settings import ReadSettings

BEGINNING = pd.Timestamp("2024-01-01")
HOUR = pd.Timedelta(hours=1)
SEEN, END = 12, 30


@pytest.fixture(autouse=True)
def few_replays(monkeypatch):
    monkeypatch.setattr(lessons, "_REPLAYS", 8)


def rates(size, wave=1):
    """Posts by hour: a fading rush, and a second wave that the first hours do not show."""
    age = np.arange(END + 1)
    return size * (1 / (1 + age) + wave * 0.3 * (age > SEEN + 2))


def curve(name, hour, new):
    time = BEGINNING + HOUR * (hour + np.arange(len(new)))
    return pd.DataFrame({"id": name, "time": time, "new": new})


def finished(count=12, spacing=5):
    rng = np.random.default_rng(0)
    sizes = rng.uniform(200, 900, count)
    return pd.concat(
        curve(f"p{n:02}", spacing * n, rng.poisson(rates(s))) for n, s in enumerate(sizes)
    )


def running(hour):
    return curve("new", hour, rates(500).round()[: SEEN + 1])


def forecast(table, **settings):
    fit = CurveFitter(horizon=END - SEEN, **settings).fit(table)
    said = fit.curve_.query("id == 'new'").reset_index(drop=True)
    return said, fit.summary_.set_index("id").loc["new"], fit


def peers_of(table):
    series = joined(read_series(table, ReadSettings(), {"id": "id"}, (), None))
    curves = sorted(
        (each for _, each in curves_of(series, None, None, None)), key=lambda c: c.start
    )
    return Peers([Record.of(each) for each in curves], share_a_clock=True)


def test_finished_curves_teach_a_second_wave():
    true = rates(500).round().sum()
    alone, lone_summary, _ = forecast(running(200))
    pooled, summary, fit = forecast(pd.concat([finished(), running(200)]))
    assert alone.estimate.iloc[-1] < 0.6 * true
    assert pooled.estimate.iloc[-1] == pytest.approx(true, rel=0.1)
    assert pooled.lower.iloc[-1] < true < pooled.upper.iloc[-1]
    assert (lone_summary.peers, lone_summary.handicap, summary.peers) == (0, PRIOR_HANDICAP, 12)
    assert pooled.estimate[SEEN + 1 :].is_monotonic_increasing
    assert not summary.final_size < pooled.estimate.iloc[-1]
    assert "1 of 13 forecasts also learn" in fit.result().summary()


def test_nothing_later_than_a_curves_present_informs_it():
    table = pd.concat([finished(14), running(58)], ignore_index=True)
    is_later = table.time > BEGINNING + HOUR * (58 + SEEN)
    # This gap is bridged with the help of a later row.
    table.loc[(table.id == "p09") & (table.time == BEGINNING + HOUR * (58 + SEEN)), "new"] = np.nan
    said, summary, _ = forecast(table.assign(new=table.new.mask(is_later, 5 * table.new)))
    without, _, _ = forecast(table[~is_later].sample(frac=1, random_state=0))
    assert summary.peers >= 10
    pd.testing.assert_frame_equal(said, without)


def test_later_events_do_not_inform_an_earlier_story():
    rng = np.random.default_rng(0)
    hours = {f"s{n:02}": 3 * n + rng.exponential(20, 200) for n in range(16)}
    hours["new"] = 50 + np.linspace(0, 3, 40) ** 2
    events = pd.concat(
        pd.DataFrame(
            {"id": name, "user": "a", "time": BEGINNING + pd.to_timedelta(own, "h").round("s")}
        )
        for name, own in hours.items()
    )
    ages = 3600.0 * np.arange(10, 40)
    whole, cut = (
        pooled_growth(peers_of(table), 16, ages, by_hour=True)
        for table in (events, events[events.time <= BEGINNING + 59 * HOUR])
    )
    assert whole.logs.tolist() == cut.logs.tolist() and whole.peers[0] > whole.peers[-1] >= 10


def test_plain_numbers_are_one_clock_unless_they_are_said_to_be_ages(caplog):
    table = pd.concat([finished(spacing=0), running(0)])
    table["time"] = (table.time - BEGINNING) // HOUR
    assert forecast(table)[1].peers == 0 and "ages" in caplog.text
    assert forecast(table, ages=True)[1].peers == 12
    with pytest.raises(InputError, match="these are dates"):
        forecast(running(0), ages=True)
    with pytest.raises(InputError, match="needs a"):
        forecast(table, ages=True, model="sfi")


def test_the_time_of_day_is_learned():
    def story(name, hour, steps):
        awake = 1 + 0.9 * np.sin(2 * np.pi * (hour + np.arange(steps)) / 24)
        return curve(name, hour, (rates(500, wave=0)[:steps] * awake).round())

    peers = peers_of(pd.concat(story(f"p{n:03}", 7 * n, 13) for n in range(120)))
    numbers = np.arange(120)
    later = peers.totals(numbers, np.array([12 * 3600]))[:, 0]
    errors = {}
    for by_hour in (False, True):
        found = Snapshot.of(peers, numbers, 3 * 3600, by_hour).regress(numbers, later)
        errors[by_hour] = np.abs(found.true - found.held_out).mean()
    assert errors[True] < 0.5 * errors[False]


def test_a_peers_held_out_forecast_is_that_of_a_fit_without_it():
    peers = peers_of(finished())
    later = peers.totals(np.arange(12), np.array([END * 3600]))[:, 0]
    snapshot = Snapshot.of(peers, np.arange(12), SEEN * 3600, by_hour=False)
    without = snapshot.regress(np.arange(11), later[:11]).estimate
    assert snapshot.regress(np.arange(12), later).held_out[-1] == pytest.approx(without)


def test_where_curves_saturate_sfi_loses_its_handicap_and_the_peers_their_share():
    rng = np.random.default_rng(0)

    def story(name, hour):
        pool = rng.uniform(2000, 9000)
        values = {"beta": rng.uniform(0.5, 0.9) / pool, "alpha": 0.15, "pool": pool, "f0": 20}
        totals = compartment_model("sfi").simulate(np.arange(END + 1), **values)["count"]
        return curve(name, hour, rng.poisson(np.diff(totals, prepend=0)))

    new = [story(f"new{n}", 500) for n in range(5)]
    past = [story(f"p{n}", n) for n in range(12)]
    fit = CurveFitter(horizon=END - SEEN).fit(pd.concat(past + [each[: SEEN + 1] for each in new]))
    true = pd.concat(new).groupby("id").new.sum()
    summary = fit.summary_.set_index("id").loc[true.index]
    assert (summary.handicap < PRIOR_HANDICAP / 5).all()
    assert (summary.peer_share < 12 / (12 + 15)).all()
    errors = fit.curve_.groupby("id").estimate.last()[true.index] / true - 1
    assert errors.abs().median() < 0.1
