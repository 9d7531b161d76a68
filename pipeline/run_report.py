"""The report of a run: its likeliest links, how far to trust them, and any briefing."""

from dataclasses import replace
from typing import NamedTuple

import pandas as pd

from spreadcast.core.errors import InputError
from spreadcast.graphs.cascades import Cascades
from spreadcast.pipeline.account_lookup import look_up_accounts
from spreadcast.pipeline.links import LinkPipeline
from spreadcast.reports.activity import activity_page
from spreadcast.reports.forecast_text import describe_window
from spreadcast.reports.links import links_page
from spreadcast.reports.page import Page, joined

_TOP_LINKS = 10
_TOP_NODES = 10


class RunReport(NamedTuple):
    page: Page
    top: pd.DataFrame
    busiest: pd.DataFrame | None  # nodes, where their activity leads the report


def run_report(pipeline: LinkPipeline, cascades: Cascades | None = None) -> RunReport:
    """The briefing is on `cascades`, or else on the run's own."""
    graph = pipeline.events
    schedule = pipeline.model_schedule
    settings = pipeline.model_settings
    scores = pipeline.evaluation
    if scores is None:
        run = pipeline.store.quoted_path
        raise InputError(f"This run has no scores yet. Run: spreadcast evaluate {run}")
    forecast, explain = pipeline.forecast(), "history" in settings.groups
    top = forecast.top(_TOP_LINKS, explain=explain)
    accounts = look_up_accounts(forecast, not scores.lacks_skill, explain)
    if scores.lacks_skill:
        top = top[:0]
    curve = pipeline.trained.fits.curve
    page = links_page(graph, schedule, settings, curve, scores, pipeline.entropy, top, accounts)
    page = replace(page, trust=page.trust + unscored_note(pipeline))
    busiest = None
    if scores.is_mostly_newcomers:
        coming = pipeline.activity()
        busiest = coming.nodes()[:_TOP_NODES]
        when = describe_window(graph, graph.present, schedule.window, in_words=True)
        page = joined(page.title, [activity_page(graph, coming, busiest, when), page])
    cascades = cascades or pipeline.cascades
    if cascades is None:
        return RunReport(page, top, busiest)

    # LightGBM takes a second to load, and a run without cascades does not need it.
    from spreadcast.pipeline.briefing import briefing_page_of

    pages = [briefing_page_of(cascades, settings.seed), page]
    return RunReport(joined(f"Spread forecast: {graph.reading['input']}", pages), top, busiest)


def unscored_note(pipeline: LinkPipeline) -> str:
    """A sentence to follow scores that are older than the forecast beside them."""
    count = pipeline.unscored_events
    if count <= 0:
        return ""
    return f"\nThese scores are from before the last {count:,} events."
