"""The link pipeline's stages and forecasts, each as a `Result`."""

from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from spreadcast.core.errors import InputError, notices
from spreadcast.core.settings import option_name
from spreadcast.features.settings import FeatureSettings
from spreadcast.models.links.settings import LinkSettings
from spreadcast.pipeline.links import LinkPipeline
from spreadcast.pipeline.run_report import run_report, unscored_note
from spreadcast.pipeline.store.links import FEATURES
from spreadcast.reports.activity import activity_result
from spreadcast.reports.link_scores import GUESSING, NO_SKILL, list_table, step_table, verdict
from spreadcast.reports.links import describe_window, predictions_page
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


def forecast_result(
    pipeline: LinkPipeline,
    *,
    pairs: Any = None,
    activity: bool = False,
    top: int | None = None,
    node: Any = None,
    sources: Any = None,
    targets: Any = None,
    exclude: Any = None,
    per_node: bool = False,
    new_only: bool = False,
    explain: bool = False,
    as_of: Any = None,
    **reading: Any,
) -> Result:
    """The chances of the given `pairs`, or each node's `activity`, or else the likeliest links."""
    of_nodes = {"top": top, "node": node, "sources": sources}
    of_lists = {"targets": targets, "exclude": exclude, "per_node": per_node, "new_only": new_only}
    _refuse_beside({"pairs": pairs}, {"activity": activity} | of_nodes | of_lists)
    _refuse_beside({"activity": activity}, of_lists | {"explain": explain})
    _refuse_beside({"sources": sources}, {"node": node, "per_node": per_node})
    ReadSettings(**reading)  # names an argument that is unknown
    if reading and all(table is None for table in (pairs, sources, targets, exclude)):
        raise InputError(
            "Options such as --source say how to read a file such as --pairs. For the links of "
            "one id, give --node."
        )
    if sources is not None:
        node = Path(sources) if isinstance(sources, str) else sources
    start, end = pipeline.forecast_window(as_of)
    when = describe_window(pipeline.live, start, end - start)
    if activity:
        coming = pipeline.activity(as_of)
        return activity_result(coming, coming.nodes(node, reading)[:top], (start, end), when)

    forecast = pipeline.forecast(as_of)
    if pairs is None:
        k = _DEFAULT_LINKS if top is None else top
        links = forecast.top(k, node=node, explain=explain, reading=reading, **of_lists)
    else:
        links = forecast.of_pairs(pairs, reading, explain)
    text = f"Links in {when}\n{show_table(links, int(np.clip(top or 0, *_SHOWN_LINKS)))}"
    with suppress(InputError):  # a model answers even where its scores are damaged
        if (scores := pipeline.evaluation) and scores.lacks_skill:
            text += f"\n{NO_SKILL}"
    parts = {"start": start, "end": end, "links": links}
    table = links.assign(start=start, end=end)  # so that a saved forecast can be scored later
    return Result(text, parts, table, partial(_forecast_page, pipeline, links, when))


def _refuse_beside(option: dict[str, Any], others: dict[str, Any]) -> None:
    def given(options: dict[str, Any]) -> list[str]:
        names = (name for name, value in options.items() if not (value is None or value is False))
        return list(map(option_name, names))

    if given(option) and given(others):
        raise InputError(f"{given(option)[0]} does not go with {given(others)[0]}.")


def _run_page(pipeline: LinkPipeline) -> Page:
    return run_report(pipeline).page


def _forecast_page(pipeline: LinkPipeline, links: pd.DataFrame, when: str) -> Page:
    return predictions_page(links, pipeline.evaluation, when, unscored_note(pipeline))
