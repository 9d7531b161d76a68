"""The result and the report of a trend forecast."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from spreadcast.dynamics.trends.cube import bridged
from spreadcast.dynamics.trends.results import Findings, TrendFit
from spreadcast.dynamics.trends.settings import TrendSettings
from spreadcast.reports.charts import chart, line
from spreadcast.reports.page import Page
from spreadcast.reports.result import Result, show_table
from spreadcast.reports.sections import Section, Source
from spreadcast.reports.trend_views import LATEST_STEPS, TrendViews
from spreadcast.reports.wording import counted, excerpt, moment, number

_SHOWN_KEYWORDS = 6
_SHOWN_FLOWS = 6
_RULES = {"last value": "the last value", "season ago": "the value a season ago"}
_METHOD = (
    "FluxCube models keywords as competing species, with flows between groups of places and a "
    "season. The blend weighs it with level-and-season forecasts and with trees learned across "
    "all series."
)
_ASK = "Ask for the backtest to test the whole forecast afresh."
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
        _answer(fit),
        show_table(fit.forecast, 10),
        show_table(fit.parts),
        f"{_verdict(fit)} {_ASK}" if backtest is None else show_table(backtest, 40),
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
    cube, views = fit.cube, TrendViews(fit, settings.horizon)
    sections = views.sections()
    if findings:
        sections += _finding_sections(
            findings() if callable(findings) else findings, views.keywords
        )
    sections.append(Section("The forecast, step by step", table=fit.forecast))
    if backtest is not None:
        sections.append(Section("Backtest", table=backtest, appendix=True))
    sections.append(Section("Parts of the forecast", table=fit.parts, appendix=True))
    if len(fit.coefficients):
        title = "How much of each move is expected"
        sections.append(Section(title, table=fit.coefficients, appendix=True))
    trust = f"{_verdict(fit)} {_OVERLAP}" if settings.pretrained else _verdict(fit)
    holds = f"{counted(len(cube.keywords), 'keyword')} in {counted(len(cube.locations), 'place')}"
    source = Source.of_times(cube.times(np.array([0, -1])), holds)
    shown = settings.as_dict() | {"period": fit.period}
    return Page("Trends", _answer(fit), trust, sections, _METHOD, shown, source)


def _answer(fit: TrendFit) -> str:
    cube = fit.cube
    end = fit.forecast.time.max()
    now = pd.Series(bridged(cube.values)[-LATEST_STEPS:].mean(axis=0).sum(axis=0), cube.keywords)
    then = fit.forecast[fit.forecast.time == end].groupby("keyword").estimate.sum()
    words = now[now > 0].nlargest(_SHOWN_KEYWORDS).index
    moves = ", ".join(f"{excerpt(word)} {then[word] / now[word] - 1:+.0%}" for word in words)
    when = moment(end) if cube.step.calendar else f"time {moment(end)}"
    answer = f"By {when}, against the last {LATEST_STEPS} steps: {moves or 'all stay at 0'}."
    if 0 < len(words) < len(now):
        answer += f" Those are the largest {len(words)} of {len(now):,} keywords."
    return answer


def _verdict(fit: TrendFit) -> str:
    """The forecast's error in the rolling backtest, beside the better of the simple rules."""
    error = fit.parts.set_index("part").mae
    rule = error.reindex(list(_RULES)).idxmin()
    verb = "beat" if error["blend"] < error[rule] else "did no better than"
    return (
        f"In a rolling backtest, the forecast {verb} the simple rule of repeating {_RULES[rule]}: "
        f"its mean error was {number(error['blend'])}, against {number(error[rule])}."
    )


def _finding_sections(findings: Findings, keywords: list[str]) -> list[Section]:
    sections = [_relations_section(findings.relations)] if len(findings.relations) else []
    groups = findings.groups.groupby("group").location.agg(places="size", names=", ".join)
    sections.append(Section("Groups of places", table=groups.reset_index(), appendix=True))
    if len(findings.flows):
        flows = findings.flows.pivot_table(
            "strength", "time", ["from_group", "to_group", "keyword"]
        )
        traces = [
            line(flows.index, flows[key], "{2}: {0} → {1}".format(*key), i)
            for i, key in enumerate(flows.mean().nlargest(_SHOWN_FLOWS).index)
        ]
        figure = chart(traces, "time", "share per step")
        text = f"The strongest {len(traces)} of {flows.shape[1]:,}."
        sections.append(Section("Flows between groups", text, figure, appendix=True))
    if len(findings.seasons):
        lift = findings.seasons.pivot_table("lift", "last_seen", "keyword")
        styles = [style for style, word in enumerate(keywords) if word in lift][:_SHOWN_KEYWORDS]
        traces = [line(lift.index, lift[keywords[i]], keywords[i], i, "lines") for i in styles]
        figure = chart(traces, "the latest season", "lift")
        text = "The mean over places."
        if len(traces) < lift.shape[1]:
            text += f" These are the largest {len(traces)} of {lift.shape[1]:,} keywords."
        sections.append(Section("Seasons", text, figure))
    return sections


def _relations_section(relations: pd.DataFrame) -> Section:
    strength = relations.effect_on_keyword.abs() + relations.effect_on_other.abs()
    ranked = relations.assign(strength=strength).sort_values(["sure", "strength"], ascending=False)
    text = (
        f"{relations.sure.sum():,} of {len(relations):,} relations hold in every refit; the rest "
        "are unsure. They describe the past, and prove no cause."
    )
    strongest = ranked.drop(columns="strength")
    return Section("Keywords that compete or help each other", text, table=strongest)
