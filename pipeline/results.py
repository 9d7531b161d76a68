"""The link pipeline's stages, each as a `Result`."""

from functools import partial
from pathlib import Path

import pandas as pd

from spreadcast.core.errors import notices
from spreadcast.features.settings import FeatureSettings
from spreadcast.models.links.settings import LinkSettings
from spreadcast.pipeline.links import LinkPipeline
from spreadcast.pipeline.run_report import run_report, unscored_note
from spreadcast.pipeline.store.links import FEATURES
from spreadcast.reports.link_scores import GUESSING, list_table, step_table, verdict
from spreadcast.reports.links import predictions_page
from spreadcast.reports.page import Page
from spreadcast.reports.result import Result, show_table

_HEADLINE = ("auc", "ap", "precision", "recall", "f1", "accuracy", "mrr", "hits_at_10")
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
        f"Trained the {settings.model} model for {fits.epochs} epochs, and then further on all "
        "events."
    )
    parts = {"model": settings.model, "epochs": fits.epochs, "curve": fits.curve}
    return Result(text, parts, fits.curve)


def evaluation_result(pipeline: LinkPipeline, rolling: bool) -> Result:
    scores = pipeline.evaluate(rolling)
    steps = step_table(scores, pipeline.events.calendar)
    lists = [] if scores.lists.empty else [show_table(list_table(scores))]
    by_step = [f"{show_table(steps, _SHOWN_STEPS)}\n{GUESSING}"] if len(steps) else []
    text = "\n\n".join([*lists, verdict(scores), *by_step])
    parts = {name: scores.score(name) for name in _HEADLINE} | vars(scores)
    return Result(text, parts, scores.per_step, partial(_run_page, pipeline))


def report_result(pipeline: LinkPipeline, path: Path) -> Result:
    """Write the report. The text is its answer."""
    page, top, busiest = run_report(pipeline)
    page.save(path)
    links = top[["source", "target", "probability"]]
    parts = {"top": links, "report": str(path)}
    if busiest is not None:
        parts |= {"activity": busiest, "newcomers": pipeline.activity().newcomers._asdict()}
    tables = [show_table(table) for table in (busiest, links) if table is not None and len(table)]
    text = "\n".join([page.answer, "\n\n".join(tables)]).rstrip()
    return Result(text, parts, links, partial(_run_page, pipeline))


def _run_page(pipeline: LinkPipeline) -> Page:
    return run_report(pipeline).page


def forecast_page(pipeline: LinkPipeline, links: pd.DataFrame, when: str) -> Page:
    return predictions_page(
        pipeline.live, links, pipeline.evaluation, when, unscored_note(pipeline)
    )
