"""What a run's cascades add to its report: size, burst, next users and key nodes."""

from collections.abc import Callable
from functools import partial

import numpy as np

from spreadcast.core.durations import DAY, format_duration
from spreadcast.core.errors import InputError
from spreadcast.core.parallel import in_parallel
from spreadcast.dynamics.bursts.pace import pace_of
from spreadcast.dynamics.bursts.traces import counted, counting_step
from spreadcast.graphs.cascades import Cascades
from spreadcast.models.cascades.key_nodes import Ranking
from spreadcast.models.cascades.next_users import NextUserModel
from spreadcast.models.cascades.settings import NextSettings, SizeSettings
from spreadcast.models.cascades.size import SizeModel
from spreadcast.reports.bursts import outbreak_page
from spreadcast.reports.cascades import next_page, rank_page, size_page, spreaders_page
from spreadcast.reports.page import Page

_HORIZONS = DAY * np.array([1, 3, 7, 30, 365])
_HISTORY_ROWS = 500_000  # the latest ones; it bounds the time to fit
_LEAST_AGE = 1e-9  # in horizons, for a cascade that has only just begun
_MOST_LIVE = 25  # cascades whose size is forecast
_LISTED = 10  # next users, and key nodes


def cascade_pages(
    cascades: Cascades, rank: Callable[[], Ranking], seed: int, zone: str
) -> list[Page]:
    """Build the report pages for the most active cascade. A part that lacks data says so."""
    hottest = int(cascades.heat.argmax())
    followed = cascades.rows(cascades.cascade == hottest)
    is_recent = cascades.cascade >= cascades.cascade[max(0, len(cascades.time) - _HISTORY_ROWS)]
    is_other = is_recent & (cascades.cascade != hottest)
    parts: dict[str, Callable[[], Page]] = {
        "Cascade size": lambda: _size(cascades, cascades.rows(is_recent), hottest, seed),
        "Outbreak": partial(_outbreak, followed, cascades.end, zone),
        "Spreaders": partial(spreaders_page, followed),
        "Next users": lambda: _next_users(followed, cascades.rows(is_other), seed),
        "Key nodes": lambda: _key_nodes(rank()),
    }

    def attempt(title: str) -> Page:
        try:
            return parts[title]()
        except InputError as error:
            answer = ""
            if title == "Cascade size":  # the later answers speak of the cascade as "it"
                name = followed.names[0].as_py()
                answer = f"Cascade {name[:80]} has {len(followed.time):,} posts."
            return Page(title, answer, f"{title}: not available. {error}", [], "")

    return list(in_parallel(attempt, parts))


def _size(cascades: Cascades, history: Cascades, followed: int, seed: int) -> Page:
    ages = cascades.end - cascades.began
    horizon = _horizon(cascades, ages[followed])
    young = np.flatnonzero(ages < horizon)
    busiest = young[np.argsort(-cascades.heat[young], kind="stable")[:_MOST_LIVE]]
    live = cascades.rows(np.isin(cascades.cascade, busiest))
    observe = max(ages[followed], _LEAST_AGE * horizon)
    settings = SizeSettings(horizon=horizon, observe=observe, seed=seed)
    # Unfinished cascades are no examples, so the live ones can stay in the history.
    model = SizeModel.fit(history, settings)
    sizes = model.at_age(live, cascades.end - live.began, settings)
    shown = {"horizon": format_duration(horizon) if cascades.calendar else horizon}
    name = cascades.names[followed].as_py()
    return size_page(sizes, model.backtest_if_possible(settings), shown, cascades.calendar, name)


def _horizon(cascades: Cascades, age: float) -> float:
    """An age well ahead of the followed cascade's."""
    if cascades.calendar:
        return float(next((horizon for horizon in _HORIZONS if horizon > 1.5 * age), 2 * age))
    lengths = cascades.ended - cascades.began
    return float(max(np.median(lengths), 2 * age, 1e-9))


def _outbreak(cascade: Cascades, as_of: float, zone: str) -> Page:
    step = counting_step(cascade.time, as_of - cascade.began[0], cascade.calendar)
    return outbreak_page(pace_of(counted((), cascade.time, step, as_of), step), zone)


def _next_users(followed: Cascades, history: Cascades, seed: int) -> Page:
    settings = NextSettings(seed=seed)
    model = NextUserModel.fit(history, settings)
    users = model.predict(followed, settings, _LISTED)
    return next_page(users, model.backtest_if_possible(settings), {})


def _key_nodes(ranking: Ranking) -> Page:
    return rank_page(ranking.leaders(_LISTED), ranking.backtest)
