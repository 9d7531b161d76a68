"""The result and the report of a curve fit."""

from functools import partial
from typing import Any

import pandas as pd

from spreadcast.dynamics.curves.fitting import CurveFit
from spreadcast.dynamics.curves.settings import CurveSettings
from spreadcast.reports.charts import band, chart, line
from spreadcast.reports.page import Page, Section
from spreadcast.reports.result import Result, show_table

_DRAWN_CURVES = 8
_METHOD = (
    "Errors are those of the equations integrated with the fitted rates. A forecast's interval "
    "joins the uncertainty of the rates, the disagreement of the candidates and the errors of a "
    "backtest. Where enough other curves were older at a curve's last row, their growth from "
    "its age informs both."
)


def curve_result(fit: CurveFit, settings: CurveSettings) -> Result:
    rates = fit.parameters
    if len(fit.summary) == 1:
        shown = [fit.summary, rates]
        parts = fit.summary.iloc[0].to_dict() | {"parameters": _values_by_name(rates)}
    else:
        shown = [fit.summary]
        varying = [name for name in _labels(rates) if rates[name].nunique() > 1]
        curves = rates.groupby(varying, sort=False)
        parts = {"parameters": {"/".join(key): _values_by_name(own) for key, own in curves}}
    if settings.horizon:
        shown.append(fit.curve.drop(columns="observed").groupby(_labels(fit.curve)).tail(1))
    parts |= {
        "uncertainty": rates,
        "summary": fit.summary,
        "backtest": fit.backtest,
        "failures": fit.failures,
        "curve": fit.curve,
    }
    text = "\n\n".join([_answer(fit), *map(show_table, shown), _verdict(fit)])
    return Result(text, parts, fit.curve, partial(_page, fit, settings))


def _labels(table: pd.DataFrame) -> list[str]:
    """The columns that say which curve a row belongs to."""
    return [name for name in ("id", "series") if name in table]


def _values_by_name(rates: pd.DataFrame) -> dict[str, Any]:
    return dict(zip(rates.name, rates.value, strict=True))


def _answer(fit: CurveFit) -> str:
    first = fit.summary.iloc[0]
    count = len(fit.summary)
    lead = f"{count:,} curves were fitted. The first" if count > 1 else "The curve"
    peak = first.peak_time
    if not isinstance(peak, pd.Timestamp):
        peak = f"time {peak:.4g}"
    end = "" if pd.isna(first.final_size) else f", and should end near {first.final_size:,.0f}"
    return f"{lead} is fitted by {first.model}. Its pace peaks at {peak}{end}."


def _verdict(fit: CurveFit) -> str:
    vague = ", ".join(fit.parameters.name[~fit.parameters.determined].unique())
    text = f"The data cannot determine {vague}." if vague else "The data determine every rate."
    if len(fit.backtest):
        errors = fit.backtest.groupby("model", sort=False).error.median()
        misses = ", ".join(f"{error:.1%} ({model})" for model, error in errors.items())
        text += f" Refitted on less data, the last point was missed by: {misses}."
        models = errors.drop("last value")
        if models.min() >= errors["last value"]:
            text += " No model did better than the last value."
        elif len(models) > 1:
            text += " Those refits set the blend's weights, so they are no test of the blend."
    return text + _pooling(fit.summary)


def _pooling(summary: pd.DataFrame) -> str:
    if "peers" not in summary or not summary.peers.any():
        return ""
    informed = summary[summary.peers > 0]
    return (
        f" {len(informed):,} of {len(summary):,} forecasts also learn from older curves, typically "
        f"from {informed.peers.median():.0f}, with a share of {informed.peer_share.median():.0%}."
    )


def _page(fit: CurveFit, settings: CurveSettings) -> Page:
    sections = []
    for _, summary in fit.summary[:_DRAWN_CURVES].iterrows():
        sections += _curve_sections(fit, summary)
    sections.append(Section("Curves", table=fit.summary))
    sections.append(Section("Rates, with 90% intervals", table=fit.parameters))
    if len(fit.failures):
        sections.append(Section("Not fitted", table=fit.failures))
    shown = {name: getattr(value, "name", value) for name, value in settings.as_dict().items()}
    return Page("Spread over time", _answer(fit), _verdict(fit), sections, _METHOD, shown)


def _curve_sections(fit: CurveFit, summary: pd.Series) -> list[Section]:
    labels = _labels(fit.summary)
    curve, states = (
        table[(table[labels] == summary[labels]).all(axis=1)] for table in (fit.curve, fit.states)
    )
    traces = []
    for style, (name, part) in enumerate(curve.groupby("series", sort=False)):
        traces += [
            band(part.time, part.lower, part.upper, style),
            line(part.time, part.observed, name, style, "markers") | {"showlegend": False},
            line(part.time, part.estimate, name, style, "lines"),
        ]
    hidden = states.drop(columns=[*labels, "time"]).dropna(axis=1, how="all")
    sizes = [line(states.time, hidden[name], name, i, "lines") for i, name in enumerate(hidden)]
    title = ", ".join(summary[labels]) or "All series"
    legend = "Points are observed. The band is a 90% interval."
    return [
        Section(f"{title}: fit and forecast", legend, chart(traces, "time", "count")),
        Section(f"{title}: states of {summary.model}", chart=chart(sizes, "time", "size")),
    ]
