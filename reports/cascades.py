"""Results and reports on cascades and key nodes."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from spreadcast.core.durations import format_duration, parse_duration
from spreadcast.models.backtest import Backtest
from spreadcast.reports.charts import by_name, line, ranked_bars
from spreadcast.reports.page import Page, Section
from spreadcast.reports.result import Result, show_table

if TYPE_CHECKING:  # `size` and `next` need not load the link features
    from spreadcast.models.cascades.key_nodes import Ranking

_DRAWN = 25  # rows of a chart
_NAMED = 3  # nodes in an answer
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


def _with_backtest(
    page: Callable[..., Page], forecast: pd.DataFrame, backtest: Callable[[], Backtest | None]
) -> Page:
    return page(forecast, backtest())


def size_page(
    sizes: pd.DataFrame | None,
    backtest: Backtest | None,
    settings: dict[str, Any],
    calendar: bool,
) -> Page:
    """The answer is about the largest cascade that is still forecast."""
    answer = _NO_FORECAST
    sections = _backtest(backtest, "size")
    if sizes is not None:
        horizon = settings["horizon"]
        final_age = parse_duration(horizon, "--horizon")
        if not isinstance(horizon, str):
            horizon = format_duration(final_age, calendar)
        is_past = sizes.age >= final_age
        sizes = sizes.assign(age=[format_duration(age, calendar, 2) for age in sizes.age])
        sizes = sizes.iloc[np.lexsort((-sizes.estimate, is_past))]
        answer = _size_answer(sizes.iloc[0], horizon, is_past)
        sections.insert(0, _size_section(sizes))
    method = (
        "A linear model and boosted trees learn the remaining growth from finished cascades: their "
        "timing, tree shape, entropy and participants. The interval is conformal."
    )
    return Page("Cascade size", answer, _size_verdict(backtest), sections, method, settings)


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
    bars = {
        "array": (drawn.upper - drawn.estimate).to_numpy(),
        "arrayminus": (drawn.estimate - drawn.lower).to_numpy(),
        "thickness": 1,
    }
    forecast = line(drawn.estimate, drawn.estimate, "forecast", 0, "markers") | {"error_x": bars}
    so_far = line(drawn.observed, drawn.observed, "so far", 1, "markers")
    figure = by_name([forecast, so_far], drawn.cascade, "posts")
    return Section("Forecast size", "Live ones first, by size, with 90% intervals.", figure, sizes)


def _size_verdict(backtest: Backtest | None) -> str:
    if backtest is None:
        return _NO_BACKTEST
    ours, baseline = backtest.iloc[0], backtest.iloc[1]
    verdict = (
        f"On the last {ours.cascades:,} finished cascades of the history, the typical forecast "
        f"from the age of {ours.age} was off by {ours.median_relative_error:.0%} (a log-linear "
        f"model: {baseline.median_relative_error:.0%}), and {ours.coverage:.0%} of the 90% "
        "intervals held."
    )
    best = backtest.model[backtest.median_relative_error.idxmin()]
    if best != ours.model:
        verdict += f" A simpler rule ({best}) did better, so go by the range."
    return verdict


def next_page(
    users: pd.DataFrame | None, backtest: Backtest | None, settings: dict[str, Any]
) -> Page:
    answer = _NO_FORECAST if users is None else _next_answer(users)
    sections = _backtest(backtest, "next users")
    if users is not None and len(users):
        name = users.cascade.iloc[0]
        drawn = users[users.cascade == name][:_DRAWN]
        figure = ranked_bars(drawn.user, drawn.probability, "chance of being next", percent=True)
        text = f"Drawn for cascade {name[:_LONGEST_NAME]}."
        sections.insert(0, Section("Likeliest next users", text, figure, users))
    method = (
        "Boosted trees rank users by whom they followed in earlier cascades, by their activity "
        "and by friendships."
    )
    return Page("Next users", answer, _next_verdict(backtest), sections, method, settings)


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
        f"{who} a chance of {100 * first.probability:.2g}%. The chance that it is someone never "
        f"seen is {100 * first.unseen:.2g}%."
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
        verdict += " The simpler rule did better."
    return verdict


def rank_result(ranking: "Ranking", top: int | None) -> Result:
    nodes = ranking.leaders(top) if top else ranking.nodes
    parts = {"method": ranking.method, "backtest": ranking.backtest, "nodes": nodes}
    text = f"{show_table(nodes)}\n\n{_rank_verdict(ranking.backtest)}"
    return Result(text, parts, nodes, partial(rank_page, ranking.nodes, ranking.backtest))


def rank_page(nodes: pd.DataFrame, backtest: Backtest) -> Page:
    method = (
        "Reach counts the nodes at the end of time-respecting paths within one window. It is "
        "the chance that a node sends anything, times the share of the window's receivers that "
        "boosted trees expect it to reach, times their expected number. Entropy is a node's own "
        "time-weighted LNE."
    )
    figure = ranked_bars(nodes.node[:_DRAWN], nodes.score[:_DRAWN], backtest.comparison.model)
    sections = [Section("Key nodes", "", figure, nodes[:50]), *_backtest(backtest, "ranking")]
    answer = _rank_answer(nodes, backtest)
    return Page("Key nodes", answer, _rank_verdict(backtest), sections, method)


def _rank_answer(nodes: pd.DataFrame, backtest: Backtest) -> str:
    """Names up to three nodes, but none that ties with one that is left out."""
    leaders = nodes[nodes.score > 0]
    if len(leaders) > _NAMED:
        leaders = leaders[leaders["rank"] < leaders["rank"].iloc[_NAMED]]
    if leaders.empty or _is_like_chance(backtest):
        return "In the log as a whole, no node stands out."
    names = ", ".join(str(node)[:40] for node in leaders.node)
    return f"In the log as a whole, the nodes that matter most now are {names}."


def _rank_verdict(backtest: Backtest) -> str:
    method = backtest.comparison.model
    if np.isnan(backtest.model_score):
        return f"Nodes are ranked by {method}. No earlier window could test that."
    shares = backtest.set_index("method").share_of_best_reach
    others = ", ".join(f"{name} {share:.0%}" for name, share in shares.drop(method).items())
    verdict = (
        f"Nodes are ranked by {method}. In the latest windows, its top {backtest.top[0]} went on "
        f"to have {shares[method]:.0%} of the best possible reach ({others})."
    )
    if _is_like_chance(backtest):
        verdict += " That is no better than nodes drawn at random."
    return verdict


def _is_like_chance(backtest: Backtest) -> bool:
    """An untested ranking has the benefit of the doubt."""
    shares = backtest.set_index("method").share_of_best_reach.round(2)
    return bool(shares[backtest.comparison.model] <= shares["random"])


def paths_result(node: Any, arrivals: pd.DataFrame, top: int | None) -> Result:
    answer = f"{node} reaches {len(arrivals):,} nodes along time-respecting paths."
    trust = "A path shows who could have heard, not who did."
    method = "Each step is strictly later than the one before."
    table = arrivals[:top]
    sections = [Section("Earliest arrivals", table=table)]
    draw = partial(Page, "Paths", answer, trust, sections, method)
    return Result(f"{answer}\n{show_table(table)}", {"paths": table}, table, draw)


def _backtest(backtest: Backtest | None, subject: str) -> list[Section]:
    return [] if backtest is None else [Section(f"Backtest of the {subject}", table=backtest)]
