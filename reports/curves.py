"""The result of a curve fit."""

from functools import partial
from typing import Any

import pandas as pd

from spreadcast.dynamics.curves.fitting import CurveFit
from spreadcast.dynamics.curves.settings import CurveSettings
from spreadcast.reports.curve_page import curve_answer, curve_page, curve_trust, labels_of
from spreadcast.reports.result import Result, show_table
from spreadcast.reports.wording import counted


def curve_result(fit: CurveFit, settings: CurveSettings) -> Result:
    rates = fit.parameters
    if len(fit.summary) == 1:
        shown = [fit.summary, rates]
        parts = fit.summary.iloc[0].to_dict() | {"parameters": _values_by_name(rates)}
    else:
        shown = [fit.summary]
        varying = [name for name in labels_of(rates) if rates[name].nunique() > 1]
        curves = rates.groupby(varying, sort=False)
        parts = {"parameters": {"/".join(key): _values_by_name(own) for key, own in curves}}
    ends = fit.curve.groupby(labels_of(fit.curve)).tail(1)
    if ends.observed.isna().all():
        shown.append(ends.drop(columns="observed"))
    parts |= {
        "uncertainty": rates,
        "summary": fit.summary,
        "backtest": fit.backtest,
        "failures": fit.failures,
        "curve": fit.curve,
    }
    text = "\n\n".join([curve_answer(fit), *map(show_table, shown), _verdict(fit)])
    return Result(text, parts, fit.curve, partial(curve_page, fit, settings))


def _values_by_name(rates: pd.DataFrame) -> dict[str, Any]:
    return dict(zip(rates.name, rates.value, strict=True))


def _verdict(fit: CurveFit) -> str:
    counts = fit.parameters.name[~fit.parameters.determined].value_counts(sort=False)
    vague = [
        name if len(fit.summary) == 1 else f"{name} in {counted(count, 'curve')}"
        for name, count in counts.items()
    ]
    text = "The data determine every rate that was fitted."
    if vague:
        text = f"The data cannot determine {', '.join(vague)}."
    return f"{text} {curve_trust(fit)}"
