"""Reports on cascades and key nodes."""

from typing import Any

import numpy as np
import pandas as pd

from spreadcast.core.durations import format_duration, parse_duration
from spreadcast.core.errors import InputError
from spreadcast.graphs.cascades import Cascades
from spreadcast.reports.charts import by_name, line, ranked_bars
from spreadcast.reports.page import Page, Section

_DRAWN, _SPREADERS, _NAMED = 25, 10, 3
_NO_BACKTEST = "The history is enough for a forecast, but not for a backtest."


def size_verdict(backtest: pd.DataFrame | None) -> str:
    if backtest is None:
        return _NO_BACKTEST
    ours, plain = backtest.iloc[0], backtest.iloc[1]
    verdict = (
        f"On the last {ours.cascades:,} finished cascades of the history, the typical forecast "
        f"from the age of {ours.age} was off by {ours.median_relative_error:.0%} (a log-linear "
        f"model: {plain.median_relative_error:.0%}), and {ours.coverage:.0%} of the 90% intervals "
        "held."
    )
    best = backtest.model[backtest.median_relative_error.idxmin()]
    if best != ours.model:
        verdict += f" A simpler rule ({best}) did better, so go by the range."
    return verdict


def next_verdict(backtest: pd.DataFrame | None) -> str:
    if backtest is None:
        return _NO_BACKTEST
    ours, plain = backtest.iloc[0], backtest.iloc[1]
    verdict = (
        f"In the last fifth of the history, the next user was in the top ten {ours.hits_at_10:.0%} "
        f"of the time (follow-up counts: {plain.hits_at_10:.0%}), and was someone never seen "
        f"{ours.unseen:.0%} of the time."
    )
    if ours.hits_at_10 < plain.hits_at_10:
        verdict += " The simpler rule did better."
    return verdict


def size_page(
    sizes: pd.DataFrame | None,
    backtest: pd.DataFrame | None,
    settings: dict[str, Any],
    calendar: bool,
    followed: str | None = None,
) -> Page:
    """The answer is about the cascade `followed`, or else the largest that is still forecast."""
    answer, sections = "No live cascade was given; this is the backtest.", []
    if sizes is not None:
        horizon = parse_duration(settings["horizon"], "--horizon")
        is_open = sizes.age < horizon
        sizes = sizes.iloc[np.lexsort((-sizes.estimate, ~is_open))]
        first = (sizes if followed is None else sizes[sizes.cascade == followed]).iloc[0]
        final_age = settings["horizon"]
        if not isinstance(final_age, str):
            final_age = format_duration(horizon, calendar)
        answer = (
            f"Cascade {first.cascade[:80]} has {first.observed:,} posts after "
            f"{format_duration(first.age, calendar, 2)}, and should reach about {first.estimate:,} "
            f"(90% range: {first.lower:,} to {first.upper:,}) at the age of {final_age}."
        )
        if not is_open.any():
            answer = (
                f"Nothing is left to forecast: every cascade is past the age of {final_age}, and "
                "is given as it stood then."
            )
        elif not is_open.all():
            answer += f" Cascades past that age are given as they stood then: {(~is_open).sum():,}."
        drawn = sizes[:_DRAWN]
        bars = {
            "array": (drawn.upper - drawn.estimate).to_numpy(),
            "arrayminus": (drawn.estimate - drawn.lower).to_numpy(),
            "thickness": 1,
        }
        traces = [
            line(drawn.estimate, drawn.estimate, "forecast", 0, "markers") | {"error_x": bars},
            line(drawn.observed, drawn.observed, "so far", 1, "markers"),
        ]
        table = sizes.assign(age=[format_duration(age, calendar, 2) for age in sizes.age])
        figure = by_name(traces, drawn.cascade, "posts")
        sections = [
            Section("Forecast size", "Live ones first, by size, with 90% intervals.", figure, table)
        ]
    method = (
        "A linear model and boosted trees learn the remaining growth from finished cascades: their "
        "timing, tree shape, entropy and participants. The interval is conformal."
    )
    return Page(
        "Cascade size",
        answer,
        size_verdict(backtest),
        [*sections, *_backtest(backtest, "size")],
        method,
        settings,
    )


def next_page(
    users: pd.DataFrame | None, backtest: pd.DataFrame | None, settings: dict[str, object]
) -> Page:
    answer, sections = "No live cascade was given; this is the backtest.", []
    if users is not None and users.empty:
        answer = "Nobody is listed: every user who is known has joined already."
    elif users is not None:
        first = users.iloc[0]
        tied = ((users.cascade == first.cascade) & (users.probability == first.probability)).sum()
        name = first.cascade[:80]
        if tied > 1:
            answer = f"No user stands out as next in cascade {name}: the first {tied} each have"
        else:
            answer = f"The likeliest very next user of cascade {name} is {first.user[:80]}, with"
        answer += (
            f" a chance of {100 * first.probability:.2g}%. The chance that it is someone never "
            f"seen is {100 * first.unseen:.2g}%."
        )
        drawn = users[users.cascade == first.cascade][:_DRAWN]
        figure = ranked_bars(drawn.user, drawn.probability, "chance of being next", percent=True)
        text = f"Drawn for cascade {name}."
        sections = [Section("Likeliest next users", text, figure, users)]
    method = (
        "Boosted trees rank users by whom they followed in earlier cascades, by their activity "
        "and by friendships."
    )
    return Page(
        "Next users",
        answer,
        next_verdict(backtest),
        [*sections, *_backtest(backtest, "next users")],
        method,
        settings,
    )


def rank_verdict(method: str, backtest: pd.DataFrame) -> str:
    shares = backtest.set_index("method").share_of_best_reach
    if np.isnan(shares[method]):
        return f"Nodes are ranked by {method}. No earlier window could test that."
    others = ", ".join(f"{name} {share:.0%}" for name, share in shares.drop(method).items())
    verdict = (
        f"Nodes are ranked by {method}. In the latest windows, its top {backtest.top[0]} went on "
        f"to have {shares[method]:.0%} of the best possible reach ({others})."
    )
    if not _beats_chance(method, backtest):
        verdict += " That is no better than nodes drawn at random."
    return verdict


def _beats_chance(method: str, backtest: pd.DataFrame) -> bool:
    """An untested ranking has the benefit of the doubt."""
    shares = backtest.set_index("method").share_of_best_reach
    return not round(shares[method], 2) <= round(shares["random"], 2)


def rank_answer(table: pd.DataFrame, method: str, backtest: pd.DataFrame) -> str:
    """Names up to three nodes, but none that ties with one that is left out."""
    leaders = table[table.score > 0]
    if len(leaders) > _NAMED:
        leaders = leaders[leaders["rank"] < leaders["rank"].iloc[_NAMED]]
    if leaders.empty or not _beats_chance(method, backtest):
        return "In the log as a whole, no node stands out."
    names = ", ".join(str(node)[:40] for node in leaders.node)
    return f"In the log as a whole, the nodes that matter most now are {names}."


def rank_page(table: pd.DataFrame, method: str, backtest: pd.DataFrame) -> Page:
    how = (
        "Reach counts the nodes at the end of time-respecting paths within one window; boosted "
        "trees predict it from history and entropy. Entropy is a node's own time-weighted LNE."
    )
    figure = ranked_bars(table.node[:_DRAWN], table.score[:_DRAWN], method)
    sections = [
        Section("Key nodes", chart=figure, table=table[:50]),
        *_backtest(backtest, "ranking"),
    ]
    return Page(
        "Key nodes",
        rank_answer(table, method, backtest),
        rank_verdict(method, backtest),
        sections,
        how,
    )


def spreaders_page(cascade: Cascades) -> Page:
    """Who has drawn one cascade's reposts so far."""
    parents = cascade.to_frame().parent
    reposts = parents.value_counts()[:_SPREADERS]
    if reposts.empty:
        raise InputError("The cascade names no parents.")
    most = ", ".join(f"{user[:40]} ({count:,})" for user, count in reposts[:3].items())
    answer = f"Of its {parents.count():,} reposts, the most were drawn by {most}."
    figure = ranked_bars(reposts.index, reposts, "direct reposts")
    return Page("Spreaders", answer, "", [Section("Who has spread it", chart=figure)], "")


def paths_page(node: str, table: pd.DataFrame, shown: int | None) -> Page:
    return Page(
        "Paths",
        f"{node} reaches {len(table):,} nodes along time-respecting paths.",
        "A path shows who could have heard, not who did.",
        [Section("Earliest arrivals", table=table[:shown])],
        "Each step is strictly later than the one before.",
    )


def _backtest(backtest: pd.DataFrame | None, subject: str) -> list[Section]:
    return [] if backtest is None else [Section(f"Backtest of the {subject}", table=backtest)]
