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
from spreadcast.models.cascades.next_users import NextUserPredictor
from spreadcast.models.cascades.size import SizePredictor
from spreadcast.reports.bursts import outbreak_page
from spreadcast.reports.cascades import next_page, rank_page, size_page, spreaders_page
from spreadcast.reports.page import Page

_HORIZONS = DAY * np.array([1, 3, 7, 30, 365])
_HISTORY_ROWS = 500_000
_LEAST_AGE = 1e-9  # in horizons, for a cascade that has only just begun
_MOST_LIVE, _NEXT_USERS, _KEY_NODES = 25, 10, 10


def cascade_pages(
    cascades: Cascades, rank: Callable[[], Ranking], seed: int, zone: str, jobs: int | None
) -> list[Page]:
    """They follow the cascade with the most recent posts. A part that lacks data says so."""
    heat, present = cascades.heat, cascades.end
    ages = present - cascades.began
    hottest = int(heat.argmax())
    followed = cascades.rows(cascades.cascade == hottest)
    name = followed.names[0].as_py()
    is_recent = cascades.cascade >= cascades.cascade[max(0, len(cascades.time) - _HISTORY_ROWS)]
    horizon = _horizon(cascades, ages[hottest])
    young = np.flatnonzero(ages < horizon)
    busiest = young[np.argsort(-heat[young], kind="stable")[:_MOST_LIVE]]
    live = cascades.rows(np.isin(cascades.cascade, busiest))

    def size() -> Page:
        unit = "s" if cascades.calendar else ""
        observe = max(ages[hottest], _LEAST_AGE * horizon)
        model = SizePredictor(horizon=f"{horizon}{unit}", observe=f"{observe}{unit}", seed=seed)
        # Unfinished cascades are no examples, so the live ones can stay in the history.
        sizes = model.fit(cascades.rows(is_recent), jobs=1).at_age(live, present - live.began)
        shown = {"horizon": format_duration(horizon, cascades.calendar) if unit else horizon}
        return size_page(sizes, model.backtest_if_possible(1), shown, cascades.calendar, name)

    def next_users() -> Page:
        others = cascades.rows(is_recent & (cascades.cascade != hottest))
        model = NextUserPredictor(seed=seed).fit(others, jobs=1)
        users = model.predict(followed, _NEXT_USERS, jobs=1)
        return next_page(users, model.backtest_if_possible(1), {})

    def key_nodes() -> Page:
        ranking = rank()
        return rank_page(ranking.leaders(_KEY_NODES), ranking.method, ranking.backtest)

    parts: dict[str, Callable[[], Page]] = {
        "Cascade size": size,
        "Outbreak": partial(_outbreak, followed, present, zone),
        "Spreaders": partial(spreaders_page, followed),
        "Next users": next_users,
        "Key nodes": key_nodes,
    }

    def attempt(title: str) -> Page:
        try:
            return parts[title]()
        except InputError as error:
            # The later answers speak of "it", so the first must still name the cascade.
            named = f"Cascade {name[:80]} has {len(followed.time):,} posts." * (
                parts[title] is size
            )
            return Page(title, named, f"{title}: not available. {error}", [], "")

    return list(in_parallel(attempt, parts, jobs))


def _horizon(cascades: Cascades, age: float) -> float:
    """An age well ahead of the followed cascade's."""
    if cascades.calendar:
        return float(next((h for h in _HORIZONS if h > 1.5 * age), 2 * age))
    lengths = cascades.ended - cascades.began
    return float(max(np.median(lengths), 2 * age, 1e-9))


def _outbreak(cascade: Cascades, present: float, zone: str) -> Page:
    step = counting_step(cascade.time, present - cascade.began[0], cascade.calendar)
    return outbreak_page(pace_of(counted((), cascade.time, step, present), step), zone)
