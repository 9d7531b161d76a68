"""Reports on outbreaks, and on the influence of new rumors."""

import numpy as np
import pandas as pd

from spreadcast.core.durations import format_duration
from spreadcast.core.errors import InputError
from spreadcast.dynamics.bursts.decay import FEWEST_POINTS
from spreadcast.dynamics.bursts.measurement import Burst, Trace, decay_curve, measure
from spreadcast.models.intervals import NORMAL_QUANTILE
from spreadcast.reports.charts import Chart, band, by_name, chart, line, on_axis
from spreadcast.reports.page import Page, Section
from spreadcast.tables.values.steps import Step
from spreadcast.tables.values.times import format_time

_DRAWN, _DRAWN_BURSTS, _DRAWN_FEATURES = 8, 50, 30
_METHOD = (
    "After its top, an outbreak is fitted as exp(attenuation · t + peak) + baseline. The band "
    "holds 90% of its points."
)


def bursts_answer(table: pd.DataFrame, series: int, step: Step) -> str:
    found = f"{len(table):,} outbreaks in {table.series.nunique():,} of {series:,} series."
    if table.total.isna().all():
        return found
    top = table.loc[table.total.idxmax()]
    return (
        f"{found} The largest, in {top.series[:80]}, halves every {top.half_life:.2g} steps of "
        f"{step}."
    )


def bursts_page(table: pd.DataFrame, traces: list[Trace], step: Step, method: str) -> Page:
    largest = table.sort_values("total", ascending=False)
    drawn, sections = list(largest.series.unique()[:_DRAWN]), []
    for trace in sorted((t for t in traces if t.name in drawn), key=lambda t: drawn.index(t.name)):
        figure = _decay_chart(trace, step, measure(trace, step, method), "value")
        sections.append(Section(trace.name, chart=figure))
    trust = (
        f"The fitted decay explains {table.r2.median():.0%} of the typical outbreak's variance."
        if table.r2.notna().any()
        else "No decay was fitted."
    )
    return Page(
        "Outbreaks",
        bursts_answer(table, len(traces), step),
        trust,
        [*sections, Section("All outbreaks", table=largest)],
        _METHOD,
        {"method": method, "step": str(step)},
    )


def outbreak_page(trace: Trace, step: Step, zone: str) -> Page:
    """One cascade's posts by step: whether it is still rising, or how fast it fades."""
    if len(trace.time) < FEWEST_POINTS:
        raise InputError("The cascade is too young to tell its pace.")
    steps = max(1, len(trace.values) // 4)
    latest, before = trace.values[-steps:].sum(), trace.values[-2 * steps : -steps].sum()
    # Two counts of chance events differ by about the root of their sum.
    is_clear = abs(latest - before) > NORMAL_QUANTILE * np.sqrt(latest + before)
    trend = "speeding up" if latest > before else "slowing"
    trend = trend if is_clear else "not clearly rising or slowing" if latest else "quiet"
    span = format_duration(steps * step.length, step.calendar)
    answer = (
        f"It is {trend}: {latest:,.0f} posts in the last {span}, and {before:,.0f} in the {span} "
        "before."
    )
    top = format_time(trace.time[trace.values.argmax()], step.calendar, zone)
    text = f"Its top so far was at {top}."
    fading = [burst for burst in measure(trace, step) if np.isfinite(burst.attenuation)]
    if fading:
        half_life = np.log(2) / -fading[-1].attenuation * step.length
        text += f" Its last burst halved every {format_duration(half_life, step.calendar, 2)}."
    figure = _decay_chart(trace, step, fading, f"posts in {step}", zone)
    return Page(
        "Outbreak", answer, "", [Section("The burst", text, figure)], _METHOD * bool(fading)
    )


def _decay_chart(
    trace: Trace, step: Step, bursts: list[Burst], unit: str, zone: str = "UTC"
) -> Chart:
    x = on_axis(trace.time, step.calendar, zone)
    lines = [line(x, trace.values, "observed")]
    for i, burst in enumerate(bursts[:_DRAWN_BURSTS]):
        span, fitted = slice(burst.top, burst.end), decay_curve(trace, step, burst)
        margin = np.quantile(np.abs(fitted - trace.values[span]), 0.9)
        lines += [
            band(x[span], (fitted - margin).clip(min(0, trace.values.min())), fitted + margin, 1),
            line(x[span], fitted, "fitted decay", 1, "lines") | {"showlegend": not i},
        ]
    return chart(lines, f"time ({zone})" if step.calendar else "time", unit)


def influence_verdict(errors: pd.DataFrame, chosen: dict[str, str]) -> str:
    """How each chosen model did on the latest rumors, beside the mean."""
    error = errors.set_index(["target", "model"]).chronological
    said = []
    for target, model in chosen.items():
        if model == "mean":
            verdict = "nothing clearly beat the mean, so the mean is used"
        elif error[target, model] >= error[target, "mean"]:
            verdict = (
                f"{model} did no better than the mean on the latest rumors, and shows no skill"
            )
        else:
            share = error[target, model] / error[target, "mean"]
            verdict = f"{model} has {share:.1%} of the mean's error on the latest rumors"
        said.append(f"For the {target}, {verdict}.")
    return " ".join(said)


def influence_page(
    forecast: pd.DataFrame | None,
    errors: pd.DataFrame,
    features: pd.DataFrame,
    chosen: dict[str, str],
) -> Page:
    answer, sections = "No new rumor was given; these are the backtest's errors.", []
    if forecast is not None:
        forecast = forecast.sort_values("peak", ascending=False)
        top, steps = forecast.iloc[0], np.arange(15)
        answer = (
            f"The largest expected outbreak is {top.id[:80]}: about {np.exp(top.peak):,.0f} above "
            f"its baseline, halving every {top.half_life:.2g} steps."
        )
        lower, middle, upper = (
            np.exp(top[f"peak{end}"] + top[f"attenuation{end}"] * steps)
            for end in ("_lower", "", "_upper")
        )
        figure = chart(
            [band(steps, lower, upper), line(steps, middle, top.id)],
            "steps after the top",
            "volume above the baseline",
            log="y",
        )
        sections = [
            Section(
                "Expected outbreaks",
                "The largest is drawn, with both 90% intervals.",
                figure,
                forecast,
            )
        ]
    links = features.pivot_table("correlation", "feature", "target", sort=False)[:_DRAWN_FEATURES]
    dots = [
        line(links[target], links[target], target, i, "markers") for i, target in enumerate(links)
    ]
    sections += [
        Section("Squared errors", "Lower is better. The mean is the baseline.", table=errors),
        Section("Features", chart=by_name(dots, links.index, "correlation"), table=features),
    ]
    method = (
        "Features come from before each outbreak. Scalers and the text bottleneck are fitted "
        "on each split's training rumors alone."
    )
    return Page("Rumor influence", answer, influence_verdict(errors, chosen), sections, method)
