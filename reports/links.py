"""The report of a link forecast."""

import pandas as pd

from spreadcast.core.durations import format_duration
from spreadcast.graphs.account_names import handles
from spreadcast.graphs.schedule import Schedule
from spreadcast.graphs.temporal import TemporalGraph
from spreadcast.models.links.evaluation import Evaluation
from spreadcast.models.links.settings import LinkSettings
from spreadcast.reports.accounts import Accounts, accounts_section
from spreadcast.reports.charts import chart, line, on_axis, ranked_bars, with_gaps
from spreadcast.reports.forecast_text import NO_SKILL, describe_window
from spreadcast.reports.glossary import heading
from spreadcast.reports.link_scores import evaluation_sections, plain_verdict
from spreadcast.reports.network import network_sections
from spreadcast.reports.page import Page
from spreadcast.reports.page_data import MOST_ROWS
from spreadcast.reports.sections import Section, Source
from spreadcast.reports.wording import counted, excerpt, number, share

_DRAWN = 20
_METHOD = (
    "GraphSAGE and an MLP read each pair's features as they stood before a window, and predict "
    "that window's links. The log is split in time, 80/10/10. Scores describe a model that saw "
    "only the training part and was stopped on validation; the forecast comes from further "
    "training on all events. Links with an account that was not yet known are left out of the "
    "scores."
)


def log_source(graph: TemporalGraph) -> Source:
    holds = f"{counted(len(graph), 'event')} among {counted(len(graph.ids), 'account')}"
    return Source.of_log(graph, holds)


def predictions_page(
    graph: TemporalGraph, links: pd.DataFrame, result: Evaluation | None, when: str, note: str
) -> Page:
    trust = plain_verdict(result) + note if result else "This model has not been tested."
    sections = [_links_section(graph, "Links", links)]
    sections += evaluation_sections(result, graph) if result else []
    answer = _answer(graph, links, when)
    return Page("Link forecast", answer, trust, sections, _METHOD, source=log_source(graph))


def links_page(
    graph: TemporalGraph,
    schedule: Schedule,
    settings: LinkSettings,
    curve: pd.DataFrame,
    result: Evaluation,
    entropy: pd.DataFrame,
    top: pd.DataFrame,
    accounts: Accounts,
) -> Page:
    when = describe_window(graph, graph.present, schedule.window, in_words=True)
    sections = [
        *([_links_section(graph, f"Likeliest links in {when}", top)] if len(top) else []),
        accounts_section(graph, accounts),
        *network_sections(graph, accounts.entropy, top),
        *evaluation_sections(result, graph),
        _entropy_section(graph, schedule, entropy),
        _training_section(curve),
    ]
    shown = {name: value for name, value in settings.as_dict().items() if value is not None}
    shown |= {name: settings.effective(name) for name in ("layers", "negative_ratio", "epochs")}
    window = format_duration(schedule.window, graph.calendar)
    return Page(
        f"Link forecast: {graph.reading['input']}",
        NO_SKILL if result.lacks_skill else _answer(graph, top, when),
        plain_verdict(result),
        sections,
        _METHOD,
        shown | {"split_by": schedule.split_by, "window": window},
        log_source(graph),
    )


def _answer(graph: TemporalGraph, links: pd.DataFrame, when: str) -> str:
    if links.empty:
        return "There is no link to forecast."
    best = links.iloc[[links.probability.argmax()]]
    return (
        f"The likeliest link in {when} is {_arrows(graph, best)[0]}, with a chance of "
        f"{share(min(best.probability.item(), 0.999))}. Of the {counted(len(links), 'link')} "
        f"listed, expect about {number(links.probability.sum(), 2)} to happen."
    )


def _arrows(graph: TemporalGraph, links: pd.DataFrame) -> list[str]:
    ends = zip(handles(graph, links.source), handles(graph, links.target), strict=True)
    arrow = "→" if graph.directed else "↔"
    return [f"{excerpt(source, 80)} {arrow} {excerpt(target, 80)}" for source, target in ends]


def _links_section(graph: TemporalGraph, title: str, links: pd.DataFrame) -> Section:
    best, table = links.nlargest(_DRAWN, "probability"), links[:MOST_ROWS]
    figure = ranked_bars(_arrows(graph, best), best.probability, "chance", percent=True)
    if not links.cold_start.any():
        table = table.drop(columns="cold_start")
    table = table.assign(**{end: handles(graph, table[end], True) for end in ("source", "target")})
    text = f"The chart has the likeliest {_DRAWN} of {len(links):,}." if len(links) > _DRAWN else ""
    return Section(title, text, figure if len(best) else None, table, total_rows=len(links))


def _entropy_section(graph: TemporalGraph, schedule: Schedule, entropy: pd.DataFrame) -> Section:
    series = with_gaps(entropy, "start", schedule.stride)
    starts = on_axis(series.start, graph.calendar, graph.reading["options"]["timezone"])
    return Section(
        "The entropy of all accounts together",
        "The sum of the accounts' entropies at the start of each window, which the method's paper "
        "calls DTWRE. The line breaks where a window has no events.",
        chart([line(starts, series.dtwre, "entropy")], "window start", "entropy"),
        appendix=True,
    )


def _training_section(curve: pd.DataFrame) -> Section:
    names = curve.columns.drop(["epoch", "kept"])
    traces = [line(curve.epoch, curve[name], heading(name), i) for i, name in enumerate(names)]
    return Section(
        "Training",
        f"Epoch {curve.epoch[curve.kept].item()} was kept. These scores are against the kinds of "
        "negative used in training.",
        chart(traces, "epoch", "loss, or score"),
        appendix=True,
    )
