"""The link pipeline's stages and forecasts, each as a `Result`."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from spreadcast.core.errors import InputError, notices
from spreadcast.features.settings import FeatureSettings
from spreadcast.models.links.settings import LinkSettings
from spreadcast.pipeline.links import LinkPipeline
from spreadcast.pipeline.run_report import run_report, unscored_note
from spreadcast.pipeline.store.links import FEATURES
from spreadcast.reports.links import describe_window, predictions_page, step_table, verdict
from spreadcast.reports.page import Page
from spreadcast.reports.result import Result, show_table
from spreadcast.tables.settings import ReadSettings

_HEADLINE = ("auc", "ap", "precision", "recall", "f1", "accuracy", "mrr", "hits_at_10")
_DEFAULT_LINKS = 10
_SHOWN_LINKS = (20, 100)  # the fewest and the most; between them, as many as were asked for
_SHOWN_STEPS = 40


def features_result(pipeline: LinkPipeline, settings: FeatureSettings) -> Result:
    store = pipeline.store
    reused = pipeline.build_features(settings)
    series = store.get(FEATURES, store.require("features"))
    if stale := store.stale_stages():
        notices.warning(
            f"Now out of date: {', '.join(stale)}. Next: spreadcast train {store.quoted_path}"
        )
    text = (
        f"Entropy of {len(series):,} windows (alpha {settings.alpha:g}, decay {settings.decay:g}, "
        f"by {settings.weights}); Node2Vec vectors {'reused' if reused else 'fitted'}."
    )
    parts = {"embeddings_reused": reused, "stale": stale, "entropy": series}
    return Result(text, FeatureSettings.of(settings).to_json() | parts, series)


def training_result(pipeline: LinkPipeline, settings: LinkSettings) -> Result:
    fits = pipeline.train(settings)
    text = (
        f"Trained the {settings.model} model for {fits.epochs} epochs, and refitted it on all "
        "events."
    )
    parts = {"model": settings.model, "epochs": fits.epochs, "curve": fits.curve}
    return Result(text, parts, fits.curve)


def evaluation_result(pipeline: LinkPipeline, rolling: bool) -> Result:
    scores = pipeline.evaluate(rolling)
    steps = step_table(scores, pipeline.events.calendar)
    text = f"{verdict(scores)}\n\n{show_table(steps, _SHOWN_STEPS)}"
    parts = {name: scores.score(name) for name in _HEADLINE} | vars(scores)
    return Result(text, parts, scores.per_step, partial(_run_page, pipeline))


def report_result(pipeline: LinkPipeline, path: Path) -> Result:
    """Write the report. The text is its answer."""
    page, top = run_report(pipeline)
    page.save(path)
    links = top[["source", "target", "probability"]]
    text = f"{page.answer}\n{show_table(links)}"
    return Result(text, {"top": links, "report": str(path)}, links, partial(_run_page, pipeline))


def forecast_result(
    pipeline: LinkPipeline,
    *,
    pairs: Any = None,
    top: int | None = None,
    node: Any = None,
    per_node: bool = False,
    new_only: bool = False,
    explain: bool = False,
    as_of: Any = None,
    **reading: Any,
) -> Result:
    """The chances of the given `pairs`, or else the likeliest links."""
    if pairs is not None and (top or node is not None or per_node or new_only):
        raise InputError("--pairs does not go with --top, --node, --per-node or --new-only.")
    ReadSettings(**reading)  # names an argument that is unknown
    if pairs is None and reading:
        raise InputError(
            "Options such as --source say how to read --pairs. For the links of one id, give "
            "--node."
        )
    forecast = pipeline.forecast(as_of)
    if pairs is None:
        links = forecast.top(
            _DEFAULT_LINKS if top is None else top, node, per_node, new_only, explain
        )
    else:
        links = forecast.of_pairs(pairs, reading, explain)
    start, end = pipeline.forecast_window(as_of)
    when = describe_window(pipeline.events, start, end - start)
    text = f"Links in {when}\n{show_table(links, int(np.clip(top or 0, *_SHOWN_LINKS)))}"
    parts = {"start": start, "end": end, "links": links}
    return Result(text, parts, links, partial(_forecast_page, pipeline, links, when))


def _run_page(pipeline: LinkPipeline) -> Page:
    return run_report(pipeline).page


def _forecast_page(pipeline: LinkPipeline, links: pd.DataFrame, when: str) -> Page:
    return predictions_page(links, pipeline.evaluation, when, unscored_note(pipeline))
