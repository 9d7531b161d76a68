"""The result and the report of a trend forecast."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from spreadcast.dynamics.trends.cube import bridged
from spreadcast.dynamics.trends.results import Findings, TrendFit
from spreadcast.dynamics.trends.settings import TrendSettings
from spreadcast.reports.charts import band, chart, line, on_axis
from spreadcast.reports.page import Page, Section
from spreadcast.reports.result import Result, show_table

_SHOWN_PLACES = 4
_SHOWN_KEYWORDS = 6
_SHOWN_FLOWS = 6
_SHOWN_RELATIONS = 25
_RANKING_STEPS = 52  # the latest, whose volume says which places and keywords are the largest
_RULES = {"last value": "the last value", "season ago": "the value a season ago"}
_METHOD = (
    "FluxCube models keywords as competing species, with flows between groups of places and a "
    "season. The blend weighs it with level-and-season forecasts and with trees learned across "
    "all series."
)
_OVERLAP = (
    "Chronos-2's training data may overlap your past, so its part in any backtest may look better "
    "than it will do."
)

# Findings take four more fits, so they may come as a function that only a report calls.
LazyFindings = Findings | Callable[[], Findings]


def trends_result(
    fit: TrendFit, settings: TrendSettings, backtest: pd.DataFrame | None, findings: LazyFindings
) -> Result:
    shown = [
        _answer(fit, settings.horizon),
        show_table(fit.forecast, 10),
        show_table(fit.parts),
        _verdict(fit) if backtest is None else show_table(backtest, 40),
    ]
    if settings.pretrained:
        shown.append(_OVERLAP)
    parts = {
        "period": fit.period,
        "step": str(fit.cube.step),
        "parts": fit.parts,
        "coefficients": fit.coefficients,
        "backtest": backtest,
        "forecast": fit.forecast,
    }
    if isinstance(findings, Findings):
        parts |= vars(findings)
    draw = partial(trends_page, fit, settings, backtest, findings)
    return Result("\n\n".join(shown), parts, fit.forecast, draw)


def trends_page(
    fit: TrendFit,
    settings: TrendSettings,
    backtest: pd.DataFrame | None = None,
    findings: LazyFindings | None = None,
) -> Page:
    volume = np.nan_to_num(fit.cube.values[-_RANKING_STEPS:]).sum(axis=0)
    sections = [
        _forecast_section(fit, settings.horizon, place, _largest(volume[place], _SHOWN_KEYWORDS))
        for place in _largest(volume.sum(axis=1), _SHOWN_PLACES)
    ]
    if backtest is not None:
        sections.append(Section("Backtest", table=backtest))
    caution = _OVERLAP if settings.pretrained else ""
    sections.append(Section("Parts of the forecast", caution, table=fit.parts))
    if len(fit.coefficients):
        sections.append(Section("How much of each move is expected", table=fit.coefficients))
    if findings:
        words = [fit.cube.keywords[i] for i in _largest(volume.sum(axis=0), _SHOWN_KEYWORDS)]
        sections += _finding_sections(findings() if callable(findings) else findings, words)
    shown = settings.as_dict() | {"period": fit.period}
    return Page("Trends", _answer(fit, settings.horizon), _verdict(fit), sections, _METHOD, shown)


def _largest(volumes: np.ndarray, count: int) -> np.ndarray:
    return np.argsort(-volumes, kind="stable")[:count]


def _answer(fit: TrendFit, horizon: int) -> str:
    cube = fit.cube
    end = fit.forecast.time.max()
    now = pd.Series(bridged(cube.values)[-4:].mean(axis=0).sum(axis=0), cube.keywords)
    then = fit.forecast[fit.forecast.time == end].groupby("keyword").estimate.sum()
    words = now[now > 0].nlargest(_SHOWN_KEYWORDS).index
    moves = ", ".join(f"{word[:40]} {then[word] / now[word] - 1:+.0%}" for word in words)
    steps = (cube.next_times(horizon) <= end).sum()
    return f"In {steps} steps of {cube.step}, against the last four: {moves or 'all stay at 0'}."


def _verdict(fit: TrendFit) -> str:
    """The forecast's error in the rolling backtest, beside the better of the simple rules."""
    error = fit.parts.set_index("part").mae
    rule = error.reindex(list(_RULES)).idxmin()
    no_gain = " The forecast did no better than that." if error["blend"] >= error[rule] else ""
    return (
        f"In a rolling backtest, the mean error was {error['blend']:.3g}, against "
        f"{error[rule]:.3g} for {_RULES[rule]}.{no_gain} Ask for the backtest to test the "
        "whole forecast afresh."
    )


def _forecast_section(fit: TrendFit, horizon: int, place: int, words: np.ndarray) -> Section:
    cube = fit.cube
    shown = slice(-max(4 * horizon, 3 * fit.period, 30), None)
    times = on_axis(cube.time[shown], cube.step.calendar)
    here = fit.forecast[fit.forecast.location == cube.locations[place]]
    traces = []
    for style, word in enumerate(words):
        future = here[here.keyword == cube.keywords[word]]
        traces += [
            band(future.time, future.lower, future.upper, style),
            line(times, cube.values[shown, place, word], cube.keywords[word], style, "lines"),
            line(future.time, future.estimate, "forecast", style, "lines") | {"showlegend": False},
        ]
    figure = chart(traces, "time", "value")
    return Section(f"Forecast: {cube.locations[place]}", "The band is a 90% interval.", figure)


def _finding_sections(findings: Findings, keywords: list[str]) -> list[Section]:
    sections = [_relations_section(findings.relations)] if len(findings.relations) else []
    groups = findings.groups.groupby("group").location.agg(places="size", names=", ".join)
    sections.append(Section("Groups of places", table=groups.reset_index()))
    if len(findings.flows):
        flows = findings.flows.pivot_table(
            "strength", "time", ["from_group", "to_group", "keyword"]
        )
        traces = [
            line(flows.index, flows[key], "{2}: {0} → {1}".format(*key), i)
            for i, key in enumerate(flows.mean().nlargest(_SHOWN_FLOWS).index)
        ]
        figure = chart(traces, "time", "share per step")
        sections.append(Section("The strongest flows between groups", chart=figure))
    if len(findings.seasons):
        lift = findings.seasons.pivot_table("lift", "last_seen", "keyword").filter(keywords)
        traces = [line(lift.index, lift[word], word, i, "lines") for i, word in enumerate(lift)]
        figure = chart(traces, "the latest season", "lift")
        sections.append(Section("Seasons", "The mean over places.", figure))
    return sections


def _relations_section(relations: pd.DataFrame) -> Section:
    strength = relations.effect_on_keyword.abs() + relations.effect_on_other.abs()
    ranked = relations.assign(strength=strength).sort_values(["sure", "strength"], ascending=False)
    text = (
        f"{relations.sure.sum():,} of {len(relations):,} relations hold across seeds; the rest are "
        "unsure. They describe the past, and prove no cause."
    )
    strongest = ranked.drop(columns="strength")[:_SHOWN_RELATIONS]
    return Section("Keywords that compete or help each other", text, table=strongest)
