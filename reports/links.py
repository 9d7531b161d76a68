"""The report of a link forecast."""

import pandas as pd

from spreadcast.core.durations import format_duration
from spreadcast.graphs.schedule import Schedule
from spreadcast.graphs.temporal import TemporalGraph
from spreadcast.models.links.evaluation import Evaluation
from spreadcast.models.links.settings import LinkSettings
from spreadcast.reports.charts import Chart, chart, line, on_axis, ranked_bars
from spreadcast.reports.forecast_text import NO_SKILL, describe_window
from spreadcast.reports.link_scores import evaluation_sections, verdict
from spreadcast.reports.network import network_section
from spreadcast.reports.page import Page, Section

_DRAWN = 20
_METHOD = (
    "GraphSAGE and an MLP read each pair's features as they stood before a window, and predict "
    "that window's links. The log is split in time, 80/10/10. Scores describe a model that saw "
    "only the training part and was stopped on validation; the forecast comes from further "
    "training on all events. Links with a node that was not yet known are left out of the scores."
)


def predictions_page(links: pd.DataFrame, result: Evaluation | None, when: str, note: str) -> Page:
    trust = verdict(result) + note if result else "This model has not been evaluated."
    return Page(
        "Link forecast",
        _answer(links, when),
        trust,
        [Section("Links", chart=_link_bars(links), table=links)],
        _METHOD,
    )


def links_page(
    graph: TemporalGraph,
    schedule: Schedule,
    settings: LinkSettings,
    curve: pd.DataFrame,
    result: Evaluation,
    entropy: pd.DataFrame,
    top: pd.DataFrame,
) -> Page:
    calendar = graph.calendar
    window = format_duration(schedule.window, calendar)
    when = describe_window(graph, graph.present, schedule.window)
    starts = on_axis(entropy.start, calendar)
    sections = [
        Section(f"Likeliest links in {when}", "", _link_bars(top), top.drop(columns="cold_start")),
        *evaluation_sections(result, calendar),
        network_section(graph, settings, top),
        Section(
            "DTWRE over time",
            "Entropy is high when many nodes have many, equally well connected neighbours. DTWRE "
            "sums the earlier windows, recent ones the most.",
            chart(
                [
                    line(starts, entropy.entropy, "global entropy", 1),
                    line(starts, entropy.dtwre, "DTWRE"),
                ],
                "window start",
                "nats",
            ),
        ),
        Section(
            "Training",
            f"Epoch {curve.epoch[curve.kept].item()} was kept. These scores are against the kinds "
            "of negative used in training.",
            chart(
                [
                    line(curve.epoch, curve[name], name.replace("_", " "), i)
                    for i, name in enumerate(curve.columns.drop(["epoch", "kept"]))
                ],
                "epoch",
                "loss, or score",
            ),
        ),
    ]
    shown = {name: value for name, value in settings.as_dict().items() if value is not None}
    shown |= {name: settings.effective(name) for name in ("layers", "negative_ratio", "epochs")}
    facts = {
        "events": f"{len(graph):,}",
        "nodes": f"{len(graph.ids):,}",
        "split by": schedule.split_by,
    }
    title = f"Link forecast: {graph.reading['input']}"
    return Page(
        title,
        NO_SKILL if result.lacks_skill else _answer(top, when),
        verdict(result),
        sections,
        _METHOD,
        facts | shown | {"window": window},
    )


def _answer(links: pd.DataFrame, when: str) -> str:
    if links.empty:
        return "There is no link to forecast."
    best, expected = links.loc[links.probability.idxmax()], links.probability.sum()
    return (
        f"The likeliest link in {when} is {str(best.source)[:80]} → {str(best.target)[:80]}, "
        f"with a chance of {min(100 * best.probability, 99):.2g}%. Of the {len(links):,} links "
        f"listed, expect about {expected:,.{1 if expected >= 1 else 2}f} to happen."
    )


def _link_bars(links: pd.DataFrame) -> Chart | None:
    best = links.nlargest(_DRAWN, "probability")
    names = [f"{u} → {v}" for u, v in zip(best.source, best.target, strict=True)]
    return ranked_bars(names, best.probability, "chance", percent=True) if names else None
