"""Reports on curves, bursts and rumor influence."""

import numpy as np
import pandas as pd

from spreadcast.dynamics.bursts.measurement import Trace, decay_curve, measure
from spreadcast.dynamics.curves.estimator import CurveFitter
from spreadcast.reports.charts import band, chart, label, line, on_axis
from spreadcast.reports.page import Page, Section
from spreadcast.tables.steps import Step

_DRAWN = 8


def curve_answer(fit: CurveFitter) -> str:
    first = fit.summary_.iloc[0]
    end = "" if pd.isna(first.final_size) else f", and should end near {first.final_size:,.0f}"
    lead = (
        f"{len(fit.summary_):,} curves were fitted. The first"
        if len(fit.summary_) > 1
        else "The curve"
    )
    peak = (
        first.peak_time
        if isinstance(first.peak_time, pd.Timestamp)
        else f"time {first.peak_time:.4g}"
    )
    return f"{lead} is fitted by {first.model}. Its pace peaks at {peak}{end}."


def curve_verdict(fit: CurveFitter) -> str:
    vague = fit.parameters_.name[~fit.parameters_.determined].unique()
    said = (
        f"The data cannot determine {', '.join(vague)}."
        if len(vague)
        else "The data determine every rate."
    )
    if len(fit.backtest_):
        errors = fit.backtest_.groupby("model", sort=False).error.median()
        said += " Refitted on less data, the last point was missed by: "
        said += ", ".join(f"{error:.1%} ({model})" for model, error in errors.items()) + "."
    return said


def curve_page(fit: CurveFitter) -> Page:
    labels = [name for name in ("id", "series") if name in fit.summary_]
    sections = []
    for _, row in fit.summary_[:_DRAWN].iterrows():
        curve, states = (
            table[(table[labels] == row[labels]).all(axis=1)] for table in (fit.curve_, fit.states_)
        )
        traces = []
        for style, (name, part) in enumerate(curve.groupby("series", sort=False)):
            points = line(part.time, part.observed, name, style, "markers") | {"showlegend": False}
            traces += [
                band(part.time, part.lower, part.upper, style),
                points,
                line(part.time, part.estimate, name, style, "lines"),
            ]
        hidden = states.drop(columns=[*labels, "time"]).dropna(axis=1, how="all")
        title = ", ".join(row[labels]) or "All series"
        sections += [
            Section(
                f"{title}: fit and forecast",
                "Points are observed. The band is a 90% interval.",
                chart(traces, "time", "count"),
            ),
            Section(
                f"{title}: states of {row.model}",
                chart=chart(
                    [
                        line(states.time, hidden[name], name, i, "lines")
                        for i, name in enumerate(hidden)
                    ],
                    "time",
                    "size",
                ),
            ),
        ]
    sections += [
        Section("Curves", table=fit.summary_),
        Section("Rates, with 90% intervals", table=fit.parameters_),
    ]
    sections += [Section("Not fitted", table=fit.failures_)] * bool(len(fit.failures_))
    method = (
        "Errors are those of the equations integrated with the fitted rates. A forecast's "
        "interval joins "
        "the uncertainty of the rates, the disagreement of the candidates and the errors of a "
        "backtest."
    )
    settings = {name: getattr(value, "name", value) for name, value in fit.as_dict().items()}
    return Page(
        "Spread over time", curve_answer(fit), curve_verdict(fit), sections, method, settings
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
        x = on_axis(trace.time, step.calendar)
        lines = [line(x, trace.values, "observed")]
        for i, burst in enumerate(measure(trace, step, method)[:50]):
            span, fitted = slice(burst.top, burst.end), decay_curve(trace, step, burst)
            margin = np.quantile(np.abs(fitted - trace.values[span]), 0.9)
            lines += [
                band(x[span], fitted - margin, fitted + margin, 1),
                line(x[span], fitted, "fitted decay", 1, "lines") | {"showlegend": not i},
            ]
        sections.append(Section(trace.name, chart=chart(lines, "time", "value")))
    trust = (
        f"The fitted decay explains {table.r2.median():.0%} of the typical outbreak's variance."
        if table.r2.notna().any()
        else "No decay was fitted."
    )
    how = (
        "After its top, an outbreak is fitted as exp(attenuation · t + peak) + baseline. The "
        "band holds 90% of its points."
    )
    return Page(
        "Outbreaks",
        bursts_answer(table, len(traces), step),
        trust,
        [*sections, Section("All outbreaks", table=largest)],
        how,
        {"method": method, "step": str(step)},
    )


def influence_verdict(errors: pd.DataFrame, chosen: dict[str, str]) -> str:
    error = errors.set_index(["target", "model"])
    said = []
    for target, model in chosen.items():
        ratio = error.loc[target, model] / error.loc[target, "mean"]
        gain = (
            f"{model} has {ratio.cross_validated:.0%} of the mean's error, and "
            f"{ratio.chronological:.0%} on the latest rumors"
        )
        said.append(f"For the {target}, {'nothing beats the mean' if model == 'mean' else gain}.")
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
    bars = [
        line(part.feature, part.correlation, target, i, "markers")
        for i, (target, part) in enumerate(
            features.assign(feature=features.feature.map(label)).groupby("target")
        )
    ]
    sections += [
        Section("Squared errors", table=errors),
        Section("Features", chart=chart(bars, "", "correlation", category=True), table=features),
    ]
    method = (
        "Features come from before each outbreak. Scalers and the text bottleneck are fitted "
        "inside each fold."
    )
    return Page("Rumor influence", answer, influence_verdict(errors, chosen), sections, method)
