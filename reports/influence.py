"""The result and the report on the influence of new rumors."""

from functools import partial

import numpy as np
import pandas as pd

from spreadcast.dynamics.bursts.influence import InfluenceFit
from spreadcast.reports.charts import band, by_name, chart, line
from spreadcast.reports.page import Page, Section
from spreadcast.reports.result import Result, show_table

_DRAWN_FEATURES = 30
_DRAWN_STEPS = 15  # after the top
_METHOD = (
    "Features come from before each outbreak. Scalers and the text bottleneck are fitted on each "
    "split's training rumors alone."
)


def influence_result(fit: InfluenceFit, forecast: pd.DataFrame | None) -> Result:
    tables = [table for table in (fit.errors, fit.features, forecast) if table is not None]
    shown = [
        *(show_table(table, 40) for table in tables),
        influence_verdict(fit.errors, fit.chosen),
    ]
    parts = {
        "errors": fit.errors,
        "features": fit.features,
        "chosen": fit.chosen,
        "text_models": fit.models,
        "forecast": forecast,
    }
    table = fit.errors if forecast is None else forecast
    return Result("\n\n".join(shown), parts, table, partial(_page, fit, forecast))


def influence_verdict(errors: pd.DataFrame, chosen: dict[str, str]) -> str:
    """How each chosen model did on the latest rumors, beside the mean."""
    error = errors.set_index(["target", "model"]).chronological
    sentences = []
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
        sentences.append(f"For the {target}, {verdict}.")
    return " ".join(sentences)


def _page(fit: InfluenceFit, forecast: pd.DataFrame | None) -> Page:
    answer = "No new rumor was given; these are the backtest's errors."
    sections = []
    if forecast is not None:
        forecast = forecast.sort_values("peak", ascending=False)
        top = forecast.iloc[0]
        answer = (
            f"The largest expected outbreak is {top.id[:80]}: about {np.exp(top.peak):,.0f} above "
            f"its baseline, halving every {top.half_life:.2g} steps."
        )
        steps = np.arange(_DRAWN_STEPS)
        lower, middle, upper = (
            np.exp(top[f"peak{end}"] + top[f"attenuation{end}"] * steps)
            for end in ("_lower", "", "_upper")
        )
        traces = [band(steps, lower, upper), line(steps, middle, top.id)]
        figure = chart(traces, "steps after the top", "volume above the baseline", log="y")
        legend = "The largest is drawn, with both 90% intervals."
        sections.append(Section("Expected outbreaks", legend, figure, forecast))
    shown = fit.features.pivot_table("correlation", "feature", "target", sort=False)
    shown = shown[:_DRAWN_FEATURES]
    dots = [line(shown[name], shown[name], name, i, "markers") for i, name in enumerate(shown)]
    sections += [
        Section("Squared errors", "Lower is better. The mean is the baseline.", table=fit.errors),
        Section("Features", chart=by_name(dots, shown.index, "correlation"), table=fit.features),
    ]
    trust = influence_verdict(fit.errors, fit.chosen)
    return Page("Rumor influence", answer, trust, sections, _METHOD)
