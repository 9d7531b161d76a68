"""The result and the report on the influence of new rumors."""

from functools import partial

import numpy as np
import pandas as pd

from spreadcast.dynamics.bursts.influence import InfluenceFit
from spreadcast.reports.charts import by_name, chart, forecast, line
from spreadcast.reports.page import Page
from spreadcast.reports.result import Result, show_table
from spreadcast.reports.sections import Choice, Section, Source, View
from spreadcast.reports.wording import counted, excerpt, number

_DRAWN_FEATURES = 30
_DRAWN_STEPS = 15  # after the top
_TARGETS = {"peak": "height of the top", "attenuation": "speed of fading"}
_METHOD = (
    "Features come from before each outbreak. Scalers and the text bottleneck are fitted on each "
    "split's training rumors alone."
)


def influence_result(fit: InfluenceFit, expected: pd.DataFrame | None) -> Result:
    tables = [fit.errors, fit.features, *([] if expected is None else [_in_counts(expected)])]
    shown = [
        *(show_table(table, 40) for table in tables),
        influence_verdict(fit.errors, fit.chosen),
    ]
    parts = {
        "errors": fit.errors,
        "features": fit.features,
        "chosen": fit.chosen,
        "text_models": fit.models,
        "forecast": expected,
    }
    table = fit.errors if expected is None else expected
    return Result("\n\n".join(shown), parts, table, partial(_page, fit, expected))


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


def _in_counts(expected: pd.DataFrame) -> pd.DataFrame:
    """The result's `peak` is a logarithm, which no reader should have to undo."""
    return pd.DataFrame(
        {
            "id": expected.id,
            "top_above_usual": np.exp(expected.peak),
            "lower": np.exp(expected.peak_lower),
            "upper": np.exp(expected.peak_upper),
            "steps_to_halve": expected.half_life,
            "total_above_usual": expected.total,
        }
    )


def _page(fit: InfluenceFit, expected: pd.DataFrame | None) -> Page:
    answer = "No new rumor was given, so this page only tests the model on past rumors."
    sections = []
    if expected is not None:
        expected = expected.sort_values("peak", ascending=False)
        top = expected.iloc[0]
        answer = f"The largest expected outbreak is {excerpt(top.id, 80)}: {_outlook(top)}."
        view = partial(_view, expected)
        choice = Choice("rumor", "rumors", expected.id.tolist(), view, order="largest")
        legend = "The band joins the 90% ranges of the top and of the fading."
        sections = [
            Section("Look at a rumor", legend, choice=choice),
            Section("Expected outbreaks", table=_in_counts(expected)),
        ]
    errors, features = (
        table.assign(target=table.target.map(_TARGETS)).rename(columns={"target": "quantity"})
        for table in (fit.errors, fit.features)
    )
    shown = features.pivot_table("correlation", "feature", "quantity", sort=False)
    text = (
        f"The chart has {_DRAWN_FEATURES} of {len(shown):,}."
        if len(shown) > _DRAWN_FEATURES
        else ""
    )
    shown = shown[:_DRAWN_FEATURES]
    dots = [line(shown[name], shown[name], name, i, "markers") for i, name in enumerate(shown)]
    figure = by_name(dots, shown.index, "correlation")
    legend = "Lower is better. The mean is the simple rule. The top's errors are of its logarithm."
    sections += [
        Section("Squared errors", legend, table=errors, appendix=expected is not None),
        Section("Features", text, figure, features, appendix=expected is not None),
    ]
    source = Source(holds=f"{counted(len(fit.targets), 'past rumor')} with an outbreak")
    return Page("Rumor influence", answer, _plain_verdict(fit), sections, _METHOD, source=source)


def _plain_verdict(fit: InfluenceFit) -> str:
    error = fit.errors.set_index(["target", "model"]).chronological
    sentences = ["The simple rule expects every rumor to be average."]
    for target, model in fit.chosen.items():
        verdict = "the model did not beat that rule on the latest rumors"
        if model == "mean":
            verdict = "nothing clearly beat that rule, so the rule is used"
        elif (share := error[target, model] / error[target, "mean"]) < 1:
            verdict = f"the model beat it on the latest rumors, with {share:.1%} of its error"
        sentences.append(f"For the {_TARGETS[target]}, {verdict}.")
    return " ".join(sentences)


def _outlook(rumor: pd.Series) -> str:
    top, low, high = (number(np.exp(rumor[f"peak{end}"]), 2) for end in ("", "_lower", "_upper"))
    return (
        f"about {top} above its usual level ({low} to {high}), halving every "
        f"{number(rumor.half_life, 2)} steps"
    )


def _view(expected: pd.DataFrame, place: int) -> View:
    rumor, steps = expected.iloc[place], np.arange(_DRAWN_STEPS)
    middle, lower, upper = (
        np.exp(rumor[f"peak{end}"] + rumor[f"attenuation{end}"] * steps)
        for end in ("", "_lower", "_upper")
    )
    traces = forecast(steps, middle, lower, upper, rumor.id, mode=None)
    figure = chart(traces, "steps after the top", "count above the usual level")
    return View(f"Expect {_outlook(rumor)}.", figure)
