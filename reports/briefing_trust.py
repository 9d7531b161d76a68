"""How far to trust a briefing, in words and as the tables of its backtests."""

import numpy as np

from spreadcast.models.backtest import Backtest
from spreadcast.models.cascades.briefing import Briefing
from spreadcast.reports.sections import Section
from spreadcast.reports.story_words import in_words

_TITLES = {
    "size": ("Backtest of the size", "Errors of the forecast, and the share of ranges that held."),
    "passing": ("Backtest of the chances", "A lower Brier score is better."),
    "drivers": (
        "Backtest of the drivers",
        "The later posts under five named accounts, authors aside: as a share of those under the "
        "best five, and of all later posts.",
    ),
}


def briefing_trust(briefing: Briefing) -> str:
    """A line for each backtest."""
    scores, models = briefing.backtests, briefing.models
    if models is None:
        return ""
    lines = ["The log is enough for a forecast, but too short to test it. Go by the ranges."]
    if scores:
        age = in_words(models.settings.usual_age, briefing)
        lines = [f"{_size(scores['size'], age)} {_passing(scores['passing'])}".strip()]
    if models.whole.drivers is None:
        lines.append("The log does not say whom each post reposts, so no driver is named.")
    elif "drivers" in scores:
        lines.append(_drivers(scores["drivers"]))
    return "\n".join(lines)


def backtest_sections(briefing: Briefing) -> list[Section]:
    return [
        Section(*_TITLES[name], table=table, appendix=True)
        for name, table in briefing.backtests.items()
    ]


def _size(scores: Backtest, age: str) -> str:
    ours, rule = scores.iloc[0], scores.iloc[1]
    is_better = round(ours.median_relative_error, 2) < round(rule.median_relative_error, 2)
    said = (
        f"The forecast of size {'beat' if is_better else 'did not beat'} the simple rule, which "
        "scales up a story's posts so far as earlier stories grew (the log-linear model). "
        f"Tested on the latest {ours.cascades:,} finished stories at the age of {age}: the typical "
        f"forecast was {ours.median_relative_error:.0%} off (the rule: "
        f"{rule.median_relative_error:.0%}), and {ours.coverage:.0%} ended inside their 90% range."
    )
    if not rule.median_relative_error:
        said += " Most were exact, as stories that stop early are, so the test says little."
    return said


def _passing(scores: Backtest) -> str:
    ours = scores.iloc[0]
    if not ours.cascades:
        return ""
    said = (
        f"It expected {ours.expected:,.0f} of them to go on to pass {ours['size']:,} posts, and "
        f"{ours.passed:,} did."
    )
    if scores.baseline_score < scores.model_score:
        said += " A simple rule's chances were closer."
    return said


def _drivers(scores: Backtest) -> str:
    if np.isnan(scores.model_score):
        return "In those stories only authors were reposted, so other drivers are untested."
    verdict = (
        f"Authors aside, its five drivers drew {scores.model_score:.0%} as many later posts as the "
        f"best five in hindsight. The simple rule of naming the accounts {scores.best_baseline} "
        f"drew {scores.baseline_score:.0%}."
    )
    if round(scores.model_score, 2) < round(scores.baseline_score, 2):
        verdict += " So the rule did better."
    return verdict
