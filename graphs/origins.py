"""The as-of times at which a link model is trained and tested, which resemble live ones.

A live forecast starts just after the last event, or at a time on the clock that the user gives.
Its window may turn out to be empty. So the origins here are of both kinds, and are chosen without
regard to whether anything followed.
"""

import numpy as np
import pandas as pd

from spreadcast.graphs.schedule import Schedule
from spreadcast.graphs.temporal import TemporalGraph

_ORIGINS_PER_WINDOW = 4
_EVENTS_TO_CHOOSE_FROM = 32  # the first of a step; enough to land inside a burst
_SCRAMBLE = 7919  # a prime, which turns a step's number into a choice among its events
SHARED_SNAPSHOT = 1 / 32  # of a window: an origin this near the grid uses the grid's snapshots
_CLOCK_CHANGE = 1 / 12  # of a tick: a day of 25 hours is still one day


def forecast_origins(
    graph: TemporalGraph, schedule: Schedule, start: float, end: float
) -> pd.DataFrame:
    """Origins after the log's start whose whole window lies in [start, end).

    Returns
    -------
    pandas.DataFrame
        In order of time: `as_of`; `snapshot_end`, where its latest snapshot may end;
        `follows_event`; and the `events` in its window.
    """
    past = graph.before(end)
    window = schedule.window
    tick = past.resolution
    step = schedule.stride if schedule.stride < window else window / _ORIGINS_PER_WINDOW
    step = np.ceil(step / tick) * tick
    grid = np.arange(end - window, np.nextafter(start, -np.inf), -step)[::-1]
    grid = grid[grid > max(schedule.start, past.time[0])]

    # Every other step gives way to one of its events. Where a step is one tick, they coincide.
    follows_event = (np.arange(len(grid))[::-1] % 2 == 1) & (step > tick)
    first, last = np.searchsorted(past.time, [grid, grid + step])
    choices = np.clip(last - first, 1, _EVENTS_TO_CHOOSE_FROM)
    event = np.minimum(first + np.arange(len(grid)) * _SCRAMBLE % choices, len(past) - 1)
    as_of = np.where(follows_event, past.time[event] + tick, on_tick(past, grid))

    is_near_grid = (as_of >= grid) & (as_of - grid <= SHARED_SNAPSHOT * window)
    origins = pd.DataFrame(
        {
            "as_of": as_of,
            "snapshot_end": np.where(is_near_grid, grid, as_of),
            "follows_event": follows_event,
            "events": np.diff(np.searchsorted(past.time, [as_of, as_of + window]), axis=0)[0],
        }
    )
    usable = (~follows_event | (last > first)) & (as_of + window <= end)
    return origins[usable].drop_duplicates("as_of", ignore_index=True)


def on_tick(graph: TemporalGraph, times: np.ndarray) -> np.ndarray:
    """Each time, moved on to the next one that the log's clock can show.

    In a log of dates, noon has the same past and future as the next midnight, but the features
    of noon would be unlike any that training saw.
    """
    tick = graph.resolution
    if tick < 1:
        return times
    latest = graph.time[np.maximum(np.searchsorted(graph.time, times) - 1, 0)]
    ticks = np.maximum(np.ceil((times - latest) / tick - _CLOCK_CHANGE), 1)
    return np.where(latest < times, latest + ticks * tick, times)


def sample_origins(origins: pd.DataFrame, count: int) -> pd.DataFrame:
    """About `count` origins that have events, closer together towards the end, and some empty ones.

    A sparse log has far more empty windows than are worth their time. Each one that is kept has
    a `weight`: the number of empty windows that it stands for.
    """
    kinds = [kind for _, kind in origins.groupby("follows_event")]
    return pd.concat([_sample_kind(kind, count / len(kinds)) for kind in kinds]).sort_index()


def _sample_kind(origins: pd.DataFrame, count: float) -> pd.DataFrame:
    is_busy = origins.events.to_numpy() > 0
    surplus = max(is_busy.sum() - count, 0)
    later_busy = is_busy[::-1].cumsum()[::-1] - is_busy
    # These chances add up to `count` over the busy origins.
    chance = 1 / np.sqrt(1 + 4 * surplus * later_busy / count**2)
    empty_weight = max(1.0, chance[~is_busy].sum() / (count / 2))
    weight = np.where(is_busy, 1.0, empty_weight)
    kept = np.zeros(len(origins), bool)
    for stratum in (is_busy, ~is_busy):
        rows = np.flatnonzero(stratum)[::-1]
        drawn_so_far = np.ceil((chance / weight)[rows].cumsum())
        kept[rows] = np.diff(drawn_so_far, prepend=0) > 0
    return origins.assign(weight=weight)[kept]
