"""The page of a curve fit, on which a reader chooses the curve."""

from functools import partial

import pandas as pd

from spreadcast.dynamics.curves.fitting import CurveFit
from spreadcast.dynamics.curves.settings import CurveSettings
from spreadcast.reports.charts import chart, forecast, line
from spreadcast.reports.glossary import model_name, quantity_name
from spreadcast.reports.page import Page
from spreadcast.reports.page_data import MOST_CHOICES, MOST_ROWS
from spreadcast.reports.sections import Choice, Section, Source, View
from spreadcast.reports.wording import counted, excerpt, listed, number, share, when

_RULE = "last value"
_METHOD = (
    "Errors are those of the equations integrated with the fitted rates. A forecast's range "
    "joins the uncertainty of the rates, the disagreement of the candidates and the errors of a "
    "backtest. Where enough other curves were older at a curve's last row, their growth from "
    "its age informs both."
)


def labels_of(table: pd.DataFrame) -> list[str]:
    """The columns that say which curve a row belongs to."""
    return [name for name in ("id", "series") if name in table]


def curve_answer(fit: CurveFit) -> str:
    first = fit.summary.iloc[0]
    outlook = _outlook(first, _own_rows(fit.curve, first))
    if len(fit.summary) == 1:
        return outlook
    return f"{len(fit.summary):,} curves were fitted. The first is {_names(fit)[0]}. {outlook}"


def curve_trust(fit: CurveFit) -> str:
    """Whether it beats the simple rule."""
    if fit.backtest.empty:
        return "This fit was not tested on later counts, so it has not beaten any simple rule."
    errors = fit.backtest.groupby("model", sort=False).error.median()
    models = errors.drop(_RULE)
    leader = fit.summary.forecast_by.mode()[0]
    verb = "beats" if models.get(leader, models.max()) < errors[_RULE] else "does not beat"
    misses = listed([f"{share(error)} ({model_name(name)})" for name, error in models.items()])
    text = (
        f"It {verb} the simple rule that nothing changes. Refitted on less data, it typically "
        f"missed the last count by {misses}, where that rule missed by {share(errors[_RULE])}."
    )
    if len(models) > 1:
        text += " Those refits also set the blend's weights, so they are no test of the blend."
    return text + _pooling(fit.summary)


def curve_page(fit: CurveFit, settings: CurveSettings) -> Page:
    names, labels = _names(fit), labels_of(fit.summary)
    choose = partial(Choice, "curve", "curves", names, total=len(fit.summary))
    legend = "Points are observed. The band should hold nine times in ten."
    sections = [Section("Fit and forecast", legend, choice=choose(partial(_curve_view, fit)))]
    if len(ahead := _ahead(fit.curve).drop(columns="observed")):
        sections.append(Section("The forecast, step by step", table=ahead))
    if len(fit.failures):
        sections.append(Section("Not fitted", table=fit.failures))
    rates = fit.parameters[:MOST_ROWS]
    models = [fit.summary.model.iloc[0]] * len(rates)
    if labels:
        models = rates[labels].merge(fit.summary, how="left", on=labels).model
    rates = rates.assign(name=list(map(quantity_name, models, rates.name)))
    text = "With 90% ranges. A rate that the data cannot determine has none."
    sections += [
        Section("The fit of each curve", table=fit.summary, appendix=True),
        Section("Hidden states", choice=choose(partial(_states_view, fit)), appendix=True),
        Section("Rates", text, table=rates, appendix=True, total_rows=len(fit.parameters)),
    ]
    shown = {name: getattr(value, "name", value) for name, value in settings.as_dict().items()}
    seen = fit.curve.time[fit.curve.observed.notna()]
    source = Source.of_times(seen, counted(len(fit.summary), "curve"))
    answer, trust = curve_answer(fit), curve_trust(fit)
    return Page("Spread over time", answer, trust, sections, _METHOD, shown, source)


def _names(fit: CurveFit) -> list[str]:
    labels = fit.summary[labels_of(fit.summary)][:MOST_CHOICES]
    return [excerpt(", ".join(own), 160) or "all series" for own in labels.to_numpy()]


def _own_rows(table: pd.DataFrame, summary: pd.Series) -> pd.DataFrame:
    for name in summary.index.intersection(["id", "series"]):
        table = table[table[name] == summary[name]]
    return table


def _ahead(curves: pd.DataFrame) -> pd.DataFrame:
    """The rows after each curve's last count."""
    seen = curves.time.where(curves.observed.notna())
    last = seen.groupby([curves[name] for name in labels_of(curves)]).transform("max")
    return curves[curves.time > last]


def _outlook(summary: pd.Series, curve: pd.DataFrame) -> str:
    series = curve.series.iloc[0]
    own = curve[curve.series == series]
    now, end = own[own.observed.notna()].iloc[-1], own.iloc[-1]
    subject = f"“{excerpt(series)}”" if curve.series.nunique() > 1 else "It"
    text = f"{subject} stands at {number(now.observed)}"
    if end.time > now.time:
        text += (
            f", and should be at about {number(end.estimate)} ({number(end.lower)} to "
            f"{number(end.upper)}) by {when(end.time)}"
        )
    text += "."
    if pd.notna(summary.peak_time):
        verb = "was" if summary.peak_time <= now.time else "should be"
        text += f" By the fit, it {verb} busiest at {when(summary.peak_time)}."
    if pd.notna(summary.final_size):
        together = "All its series together" if curve.series.nunique() > 1 else "It"
        text += f" {together} should end near {number(summary.final_size)}."
    return text


def _pooling(summary: pd.DataFrame) -> str:
    if "peers" not in summary or not summary.peers.any():
        return ""
    informed = summary[summary.peers > 0]
    return (
        f" {len(informed):,} of {len(summary):,} forecasts also learn from older curves, typically "
        f"from {informed.peers.median():.0f}, with a share of {informed.peer_share.median():.0%}."
    )


def _curve_view(fit: CurveFit, place: int) -> View:
    summary = fit.summary.iloc[place]
    curve = _own_rows(fit.curve, summary)
    last = curve.time[curve.observed.notna()].max()
    traces = []
    for style, (name, part) in enumerate(curve.groupby("series", sort=False)):
        for rows, word in (
            (part[part.time <= last], "fitted"),
            (part[part.time >= last], "forecast"),
        ):
            if len(rows) > 1:
                ends = rows.estimate, rows.lower, rows.upper
                band, middle = forecast(rows.time, *ends, name, style, word=word)
                traces += [band, middle | {"showlegend": word == "fitted"}]
        traces.append(
            line(part.time, part.observed, name, style, "markers") | {"showlegend": False}
        )
    figure = chart(traces, "time", "count", present=last if curve.time.max() > last else None)
    return View(_outlook(summary, curve) if len(fit.summary) > 1 else "", figure)


def _states_view(fit: CurveFit, place: int) -> View:
    summary = fit.summary.iloc[place]
    states = _own_rows(fit.states, summary)
    hidden = states.drop(columns=[*labels_of(fit.summary), "time"]).dropna(axis=1, how="all")
    sizes = [
        line(states.time, hidden[name], quantity_name(summary.model, name), style, "lines")
        for style, name in enumerate(hidden)
    ]
    return View(f"As the {model_name(summary.model)} has them.", chart(sizes, "time", "size"))
