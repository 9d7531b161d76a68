"""The report of a trend forecast."""

import numpy as np
import pandas as pd

from spreadcast.dynamics.trends.estimator import TrendForecaster
from spreadcast.dynamics.trends.findings import Findings
from spreadcast.reports.charts import band, chart, line, on_axis
from spreadcast.reports.page import Page, Section
from spreadcast.tables.values.steps import as_column

_PLACES, _KEYWORDS, _FLOWS = 4, 6, 6


def trends_answer(model: TrendForecaster) -> str:
    cube, table = model.cube_, model.forecast_
    now = pd.Series(cube.filled(len(cube.time))[-4:].mean(axis=0).sum(axis=0), cube.keywords)
    then = table[table.time == table.time.max()].groupby("keyword").estimate.sum()
    times = as_column(
        cube.step.after(cube.time[-1], np.arange(1, model.horizon + 1)), cube.step.calendar
    )
    steps = int((times <= table.time.max()).sum())
    moves = [
        f"{word[:40]} {then[word] / now[word] - 1:+.0%}"
        for word in now[now > 0].nlargest(_KEYWORDS).index
    ]
    return (
        f"In {steps} steps of {cube.step}, against the last four: "
        f"{', '.join(moves) or 'all stay at 0'}."
    )


def trends_verdict(model: TrendForecaster) -> str:
    """The forecast's error in the rolling backtest, beside the better of the plain rules."""
    error = model.parts_.set_index("part").mae
    plain = error.reindex(["last value", "season ago"]).dropna()
    rule = {"last value": "the last value", "season ago": "the value a season ago"}[plain.idxmin()]
    no_gain = " The forecast did no better than that." if error["blend"] >= plain.min() else ""
    return (
        f"In a rolling backtest, the mean error was {error['blend']:.3g}, against "
        f"{plain.min():.3g} for {rule}.{no_gain} --backtest tests the whole forecast afresh."
    )


def trends_page(
    model: TrendForecaster, found: Findings | None, backtest: pd.DataFrame | None
) -> Page:
    cube, sections = model.cube_, []
    volume = np.nan_to_num(cube.values[-52:]).sum(axis=0)
    shown = slice(-max(4 * model.horizon, 3 * model.period_, 30), None)
    for place in np.argsort(-volume.sum(axis=1), kind="stable")[:_PLACES]:
        traces, here = [], model.forecast_[model.forecast_.location == cube.locations[place]]
        for style, word in enumerate(np.argsort(-volume[place], kind="stable")[:_KEYWORDS]):
            future = here[here.keyword == cube.keywords[word]]
            past = line(
                on_axis(cube.time[shown], cube.step.calendar),
                cube.values[shown, place, word],
                cube.keywords[word],
                style,
                "lines",
            )
            traces += [
                band(future.time, future.lower, future.upper, style),
                past,
                line(future.time, future.estimate, "forecast", style, "lines")
                | {"showlegend": False},
            ]
        sections.append(
            Section(
                f"Forecast: {cube.locations[place]}",
                "The band is a 90% interval.",
                chart(traces, "time", "value"),
            )
        )
    if backtest is not None:
        sections.append(Section("Backtest", table=backtest))
    sections += [
        Section("Parts of the forecast", table=model.parts_),
        *(_finding_sections(found, volume.sum(axis=0), cube.keywords) if found else []),
    ]
    method = (
        "FluxCube models keywords as competing species, with flows between groups of places and "
        "a season. The blend weighs it with level-and-season forecasts and with trees learned "
        "across all series."
    )
    return Page(
        "Trends",
        trends_answer(model),
        trends_verdict(model),
        sections,
        method,
        model.as_dict() | {"period": model.period_},
    )


def _finding_sections(found: Findings, volume: np.ndarray, keywords: list[str]) -> list[Section]:
    sections, relations = [], found.relations
    if len(relations):
        strength = relations.effect_on_keyword.abs() + relations.effect_on_other.abs()
        strongest = relations.assign(strength=strength).sort_values(
            ["sure", "strength"], ascending=False
        )[:25]
        text = (
            f"{relations.sure.sum():,} of {len(relations):,} relations hold across seeds; the "
            "rest are unsure. They describe the past, and prove no cause."
        )
        sections.append(
            Section(
                "Keywords that compete or help each other",
                text,
                table=strongest.drop(columns="strength"),
            )
        )
    groups = (
        found.groups.groupby("group")
        .location.agg(["size", ", ".join])
        .set_axis(["places", "names"], axis=1)
    )
    sections.append(Section("Groups of places", table=groups.reset_index()))
    if len(found.flows):
        flows = found.flows.pivot_table("strength", "time", ["from_group", "to_group", "keyword"])
        traces = [
            line(flows.index, flows[key], "{2}: {0} → {1}".format(*key), i)
            for i, key in enumerate(flows.mean().nlargest(_FLOWS).index)
        ]
        sections.append(
            Section(
                "The strongest flows between groups", chart=chart(traces, "time", "share per step")
            )
        )
    if len(found.seasons):
        seasons = found.seasons.pivot_table("lift", "last_seen", "keyword")
        words = [
            keywords[i]
            for i in np.argsort(-volume, kind="stable")[:_KEYWORDS]
            if keywords[i] in seasons
        ]
        traces = [
            line(seasons.index, seasons[word], word, i, "lines") for i, word in enumerate(words)
        ]
        sections.append(
            Section("Seasons", "The mean over places.", chart(traces, "the latest season", "lift"))
        )
    return sections
