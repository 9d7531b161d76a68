"""The results of a sweep, an experiment and a benchmark."""

from functools import partial
from typing import Any

import pandas as pd

from spreadcast.models.links.settings import ProtocolSettings
from spreadcast.reports.charts import Chart, chart, forecast, label
from spreadcast.reports.page import Page
from spreadcast.reports.result import Result, show_table
from spreadcast.reports.sections import Section, Source
from spreadcast.reports.wording import Worded, counted

_SHOWN_SETTINGS = 60
_SHOWN_SCORES = (
    *("test_links", "test_new_links", "test_partners", "test_new_partners"),
    *("validation_auc", "test_auc", "test_ap", "test_f1"),
)
_UNPRINTED = ["validation_auc", "test_ap", "test_f1"]  # a terminal has no room for them
_METHOD = (
    "Each setting is fitted with the same seeds and, for one window length, scored on the same "
    "windows: by its whole lists, and against random pairs. The choice uses validation only. "
    "Intervals are Student's, paired by seed: they cover the luck of training, not that of the "
    "period."
)
_LEGEND = (
    "Means ± standard deviations over seeds. The difference is in the validation list score, "
    "the geometric mean of the four lists' scores (each plus 0.001, which is then taken off), from "
    "the reference setting, with a 90% interval paired by seed. The reference is an experiment's "
    "first variant, or the setting of a sweep that is best on validation."
)


class _PaperTable(pd.DataFrame):
    """A table for a paper, which can also be called as any result's `summary` is."""

    _metadata = ["text"]

    def __call__(self) -> str:
        return str(self.text)


class Study(Result):
    """A `Result` whose `summary` is also a DataFrame of each mean ± its standard deviation."""

    @property
    def summary(self) -> _PaperTable:
        table = _PaperTable(_summary_table(self.parts["table"], list(self.best)))
        table.text = self.text
        return table


def study_result(
    table: pd.DataFrame,
    trials: pd.DataFrame,
    best: dict[str, Any],
    verdict: str,
    source: Source,
    fixed: dict[str, Any],
) -> Study:
    """`best` has the value of each setting that was varied, and `fixed` that of the others."""
    printed = _summary_table(table, list(best)).drop(columns=_UNPRINTED)
    text = f"{show_table(printed, _SHOWN_SETTINGS)}\n{_LEGEND}\n\n{verdict}"
    parts = {"table": table, "trials": trials, "best": best, "verdict": verdict}
    draw = partial(_study_page, table, trials, list(best), verdict, source, fixed)
    return Study(text, parts, table, draw)


def benchmark_result(scores: pd.DataFrame, settings: ProtocolSettings) -> Result:
    """The means over seeds."""
    means = scores.drop(columns="seed").groupby(["model", "negatives"], sort=False).mean()
    parts = means.loc["spreadcast"].to_dict("index") | settings.to_json()
    parts["edgebank"] = means.loc["edgebank"].to_dict("index")
    text = (
        f"{settings.protocol}: mean of {settings.seeds} seed(s), trained on "
        f"{settings.train_negatives} negatives\n{show_table(means.reset_index())}"
    )
    return Result(text, parts, scores)


def _summary_table(table: pd.DataFrame, varied: list[str]) -> pd.DataFrame:
    def with_spread(name: str) -> list[str]:
        rows = zip(table[name], table[f"{name}_sd"], strict=True)
        return [f"{mean:.4f}" if pd.isna(sd) else f"{mean:.4f} ± {sd:.4f}" for mean, sd in rows]

    differences = [
        f"{gap:+.4f}" if pd.isna(low) else f"{gap:+.4f} ({low:+.4f} to {high:+.4f})"
        for gap, low, high in zip(table.difference, table.lower, table.upper, strict=True)
    ]
    if len(same := table.index[table.difference == 0]) == 1:
        differences[same[0]] = "reference"
    return table[varied].assign(
        validation_lists=with_spread("validation_lists"),
        difference=differences,
        **{name: with_spread(name) for name in _SHOWN_SCORES},
    )


def _study_page(
    table: pd.DataFrame,
    trials: pd.DataFrame,
    varied: list[str],
    verdict: str,
    source: Source,
    fixed: dict[str, Any],
) -> Page:
    best = table.loc[table.validation_lists.idxmax()]
    sections = []
    for name in varied:
        others = [other for other in varied if other != name]
        rows = table[(table[others] == best[others]).all(axis=1)]
        traces = [
            _differences(rows, name, prefix, style) for style, prefix in enumerate(("", "test_"))
        ]
        figure = chart(traces, name, "difference in list score", category=True)
        figure["layout"]["yaxis"]["zeroline"] = True
        text = "Difference from the reference setting, with 90% intervals."
        if others:
            text += " Other settings are at their best."
        sections.append(Section(f"List score by {name}", text, figure))
    scores = _summary_table(table, varied)
    sortable = {
        name: list(map(Worded, scores[name], table[name])) for name in scores.columns.drop(varied)
    }
    sections.append(Section("Scores", _LEGEND, table=scores.assign(**sortable)))
    trust = (
        f"Each setting had {counted(trials.seed.nunique(), 'seed')}. The best has a test list "
        f"score of {best.test_lists:.4f}, and a test AUC of {best.test_auc:.4f}."
    )
    return Page("Comparison of settings", verdict, trust, sections, _METHOD, fixed, source)


def _differences(rows: pd.DataFrame, name: str, prefix: str, style: int) -> Chart:
    mode = "markers" if name == "variant" else None
    gap = rows[f"{prefix}difference"]
    lower, upper = rows[f"{prefix}lower"], rows[f"{prefix}upper"]
    part = "test" if prefix else "validation"
    _, trace = forecast(rows[name].map(label), gap, lower, upper, part, style, mode, "difference")
    return trace | {"error_y": {"array": (upper - gap).to_numpy(), "thickness": 1}}
