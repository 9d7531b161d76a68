"""Results and reports on the size and the next users of cascades."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from spreadcast.core.durations import parse_duration
from spreadcast.graphs.cascades import Cascades
from spreadcast.models.backtest import Backtest
from spreadcast.reports.charts import by_name, line, ranges, ranked_bars
from spreadcast.reports.page import Page
from spreadcast.reports.result import Result, show_table
from spreadcast.reports.sections import Choice, Section, Source, View
from spreadcast.reports.wording import Worded, counted, duration, share

_DRAWN = 25  # rows of a chart
_LONGEST_NAME = 80  # characters of a cascade's or a user's name in an answer
_NO_BACKTEST = "The history is enough for a forecast, but not for a backtest."
_NO_FORECAST = "No live cascade was given; this is the backtest."


def cascade_result(
    forecast: pd.DataFrame | None,
    backtest: Callable[[], Backtest | None],
    page: Callable[[pd.DataFrame | None, Backtest | None], Page],
) -> Result:
    """A forecast, or else the backtest. Beside a forecast, that waits until it is drawn."""
    if forecast is None:
        scores = backtest()
        drawn = page(None, scores)
        text = drawn.trust if scores is None else f"{show_table(scores)}\n\n{drawn.trust}"
        return Result(text, {"backtest": scores}, scores, partial(page, None, scores))
    text = (
        f"{page(forecast, None).answer}\n{show_table(forecast)}\n\n"
        "For a backtest, leave out --live or add --report."
    )
    draw = partial(_with_backtest, page, forecast, backtest)
    return Result(text, {"forecast": forecast}, forecast, draw)


def history_source(history: Cascades, as_of: Any) -> Source:
    known = history.before(history.moment(as_of, np.inf))
    known = known if len(known) else history
    return Source.of_log(known, f"a history of {counted(len(known), 'cascade')}")


def _with_backtest(
    page: Callable[..., Page], forecast: pd.DataFrame, backtest: Callable[[], Backtest | None]
) -> Page:
    return page(forecast, backtest())


def size_page(
    sizes: pd.DataFrame | None,
    backtest: Backtest | None,
    settings: dict[str, Any],
    calendar: bool,
    source: Source,
) -> Page:
    """The answer is about the largest cascade that is still forecast."""
    answer = _NO_FORECAST
    sections = _backtest(backtest, "size", sizes is not None)
    if sizes is not None:
        final_age = parse_duration(settings["horizon"], "--horizon")
        horizon = duration(final_age, calendar, 3)
        is_past = sizes.age >= final_age
        sizes = sizes.assign(age=[Worded(duration(age, calendar), age) for age in sizes.age])
        sizes = sizes.iloc[np.lexsort((-sizes.estimate, is_past))]
        answer = _size_answer(sizes.iloc[0], horizon, is_past)
        sections.insert(0, _size_section(sizes))
    method = (
        "A linear model and boosted trees learn the remaining growth from finished cascades: their "
        "timing, tree shape, diversity and participants. The range is conformal."
    )
    return Page("Cascade size", answer, _size_verdict(backtest), sections, method, settings, source)


def _size_answer(size: pd.Series, horizon: str, is_past: pd.Series) -> str:
    if is_past.all():
        return (
            f"Nothing is left to forecast: every cascade is past the age of {horizon}, and "
            "is given as it stood then."
        )
    answer = (
        f"Cascade {size.cascade[:_LONGEST_NAME]} has {size.observed:,} posts after {size.age}, "
        f"and should reach about {size.estimate:,} (90% range: {size.lower:,} to {size.upper:,}) "
        f"at the age of {horizon}."
    )
    if is_past.any():
        answer += f" Cascades past that age are given as they stood then: {is_past.sum():,}."
    return answer


def _size_section(sizes: pd.DataFrame) -> Section:
    drawn = sizes[:_DRAWN]
    forecast = ranges(drawn.estimate, drawn.lower, drawn.upper, "forecast")
    so_far = line(drawn.observed, drawn.observed, "so far", 1, "markers")
    figure = by_name([forecast, so_far], drawn.cascade, "posts")
    text = "Live ones come first, by size. Each range should hold nine times in ten."
    if len(sizes) > _DRAWN:
        text += f" The chart has the first {_DRAWN} of {len(sizes):,}."
    return Section("Forecast size", text, figure, sizes)


def _size_verdict(backtest: Backtest | None) -> str:
    if backtest is None:
        return _NO_BACKTEST
    ours, baseline = backtest.iloc[0], backtest.iloc[1]
    verdict = (
        f"On the last {ours.cascades:,} finished cascades of the history, the typical forecast "
        f"from the age of {ours.age} was off by {ours.median_relative_error:.0%} (a simple "
        f"rule: {baseline.median_relative_error:.0%}), and {ours.coverage:.0%} of the 90% "
        "ranges held."
    )
    best = backtest.model[backtest.median_relative_error.idxmin()]
    if best != ours.model:
        return f"{verdict} A simpler rule ({best}) did better, so go by the range."
    return f"{verdict} No simple rule did better."


def next_page(
    users: pd.DataFrame | None, backtest: Backtest | None, settings: dict[str, Any], source: Source
) -> Page:
    answer = _NO_FORECAST if users is None else _next_answer(users)
    sections = _backtest(backtest, "next users", users is not None)
    if users is not None and len(users):
        owners, names = pd.factorize(users.cascade)
        view = partial(_next_view, users, owners)
        choice = Choice("cascade", "cascades", list(names), view, owners)
        table = users.drop(columns=["cascade", "unseen"])
        sections.insert(0, Section("Likeliest next users", table=table, choice=choice))
    method = (
        "Boosted trees rank users by whom they followed in earlier cascades, by their activity "
        "and by friendships."
    )
    return Page("Next users", answer, _next_verdict(backtest), sections, method, settings, source)


def _next_view(users: pd.DataFrame, owners: np.ndarray, place: int) -> View:
    own = users.iloc[slice(*owners.searchsorted([place, place + 1]))]
    drawn = own[:_DRAWN]
    figure = ranked_bars(drawn.user, drawn.probability, "chance of being next", percent=True)
    return View(_next_answer(own), figure)


def _next_answer(users: pd.DataFrame) -> str:
    if users.empty:
        return "Nobody is listed: every user who is known has joined already."
    first = users.iloc[0]
    tied = ((users.cascade == first.cascade) & (users.probability == first.probability)).sum()
    name = first.cascade[:_LONGEST_NAME]
    if tied > 1:
        who = f"No user stands out as next in cascade {name}: the first {tied} each have"
    else:
        user = first.user[:_LONGEST_NAME]
        who = f"The likeliest very next user of cascade {name} is {user}, with"
    return (
        f"{who} a chance of {share(first.probability)}. The chance that it is someone never "
        f"seen is {share(first.unseen)}."
    )


def _next_verdict(backtest: Backtest | None) -> str:
    if backtest is None:
        return _NO_BACKTEST
    ours, baseline = backtest.iloc[0], backtest.iloc[1]
    verdict = (
        f"In the last fifth of the history, the next user was in the top ten {ours.hits_at_10:.0%} "
        f"of the time (follow-up counts: {baseline.hits_at_10:.0%}), and was someone never seen "
        f"{ours.unseen:.0%} of the time."
    )
    if ours.hits_at_10 < baseline.hits_at_10:
        return f"{verdict} The simpler rule did better."
    is_better = round(ours.hits_at_10, 2) > round(baseline.hits_at_10, 2)
    return f"{verdict} It {'beat' if is_better else 'tied with'} that simple rule."


def _backtest(backtest: Backtest | None, subject: str, appendix: bool) -> list[Section]:
    title = f"Backtest of the {subject}"
    return [] if backtest is None else [Section(title, table=backtest, appendix=appendix)]
