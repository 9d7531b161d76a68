"""The report of a curve fit."""

import pandas as pd

from spreadcast.dynamics.curves.estimator import CurveFitter
from spreadcast.reports.charts import band, chart, line
from spreadcast.reports.page import Page, Section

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
        models = errors.drop("last value")
        if models.min() >= errors["last value"]:
            said += " No model did better than the last value."
        elif len(models) > 1:
            said += " Those refits set the blend's weights, so they are no test of the blend."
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
        "interval joins the uncertainty of the rates, the disagreement of the candidates and the "
        "errors of a backtest."
    )
    settings = {name: getattr(value, "name", value) for name, value in fit.as_dict().items()}
    return Page(
        "Spread over time", curve_answer(fit), curve_verdict(fit), sections, method, settings
    )
