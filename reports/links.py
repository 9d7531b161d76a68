"""The report of a link forecast."""

import numpy as np
import pandas as pd

from spreadcast.core.durations import format_duration
from spreadcast.graphs.schedule import Schedule
from spreadcast.graphs.temporal import TemporalGraph
from spreadcast.models.links.evaluation import Evaluation
from spreadcast.models.links.settings import LinkSettings
from spreadcast.reports.charts import Chart, band, chart, line, on_axis, ranked_bars
from spreadcast.reports.network import network_section
from spreadcast.reports.page import Page, Section
from spreadcast.tables.values.times import format_time

_DRAWN = 20
_FEWEST_PAIRS = 10  # in a group of the reliability chart
_METHOD = (
    "GraphSAGE and an MLP read each pair's features as they stood before a window, and predict "
    "that window's links. The log is split in time, 80/10/10. Scores describe a model that saw "
    "only the training part and was stopped on validation; the forecast comes from a refit on all "
    "events. Links with a node that was not yet known are left out of the scores."
)


def verdict(result: Evaluation) -> str:
    """The test scores in a few sentences."""
    if np.isnan(result.score()):
        return "The test part has no link between known nodes, so this forecast is untested."
    score = result.score
    return (
        f"{_top_verdict(result)}Test AUC {score():.3f} (90% interval {score('auc_lower'):.3f} to "
        f"{score('auc_upper'):.3f}) "
        f"on {score('positives'):,.0f} links against random pairs; EdgeBank has "
        f"{score(model='edgebank'):.3f} and popularity {score(model='popularity'):.3f}.\n"
        "Against pairs from the past, a harder test, the AUC is "
        f"{score(negatives='historical'):.3f}. "
        f"{score('left_out'):.0%} of test links involve a newcomer and are not scored."
    )


def _top_verdict(result: Evaluation) -> str:
    if result.top_links.empty:
        return ""
    ten = result.top_links[result.top_links.k == 10].set_index("model")
    ours = ten.loc["spreadcast"]
    return (
        f"In past windows that it had not seen, {_percent(ours.precision)} of its ten likeliest "
        f"links happened, where it expected {_percent(ours.expected / ours.links)}. Of the ten "
        f"most frequent pairs, {_percent(ten.precision['frequency'])} did.\n"
    )


def _percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0.02 or not share else f"{100 * share:.1g}%"


def step_table(result: Evaluation, calendar: bool) -> pd.DataFrame:
    if result.per_step.empty:
        return result.per_step
    steps = result.per_step[result.per_step.negatives == "random"]
    starts = [format_time(start, calendar).removesuffix(" UTC") for start in steps.start]
    columns = ["step", "start", "split", "positives", "auc", "ap", "f1", "mrr", "partial"]
    return steps.assign(start=starts)[columns]


def describe_window(graph: TemporalGraph, start: float, length: float) -> str:
    moment = format_time(start, graph.calendar, graph.reading["options"]["timezone"])
    return f"the {format_duration(length, graph.calendar)} from {moment}"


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
        *_score_sections(result, calendar),
        *_top_sections(result),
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
        _answer(top, when),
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


def _score_sections(result: Evaluation, calendar: bool) -> list[Section]:
    if result.per_step.empty:
        return []
    steps = result.per_step[result.per_step.negatives == "random"]
    rolling = steps[steps.split == "rolling"]
    steps = rolling if len(rolling) else steps
    x = on_axis(steps.start, calendar)
    names = {
        "auc": "AUC",
        "f1": "F1",
        "edgebank_auc": "EdgeBank AUC",
        "popularity_auc": "popularity AUC",
    }
    traces = [line(x, steps[column], name, i) for i, (column, name) in enumerate(names.items())]
    overall = result.overall[result.overall.split == "test"]
    columns = ["negatives", "links", "model", "positives", "auc", "ap", "f1", "mrr", "hits_at_10"]
    return [
        Section(
            "Scores per time step",
            f"{'Walking forward with refits' if len(rolling) else 'Validation, then test'}: each "
            "window's links against as many random pairs. The band is a 90% interval.",
            chart([band(x, steps.auc_lower, steps.auc_upper), *traces], "window start", "score"),
            step_table(result, calendar),
        ),
        Section(
            "Test scores beside the baselines",
            "EdgeBank says that old links return; popularity pairs the busiest nodes. Lift is this "
            "model's odds relative to pairs of the same kind. MRR and Hits@10 rank the true target "
            "among 100 others.",
            table=overall.loc[(overall.links == "all") | (overall.negatives == "random"), columns],
        ),
    ]


def _top_sections(result: Evaluation) -> list[Section]:
    if result.top_links.empty:
        return []
    bins = result.reliability
    bins = bins[bins.pairs >= _FEWEST_PAIRS]
    # A logarithmic axis has no 0, so groups in which nothing happened get marks of their own.
    some, none = bins[bins.observed > 0], bins[bins.observed == 0]
    floor = np.nanmin([bins.predicted.min(), some.observed.min(), 0.01]) / 3
    ends = [floor, 1]
    traces = [
        line(some.predicted, some.observed, "this model"),
        line(none.predicted, np.full(len(none), floor), "none happened", 1, "markers"),
        line(ends, ends, "ideal", 6, "lines"),
    ]
    return [
        Section(
            "Precision of the top links",
            "How many of each test window's k likeliest links happened, summed over the windows. "
            "Windows in which nothing happened count too.",
            table=result.top_links,
        ),
        Section(
            "Do the probabilities hold?",
            "Candidate links of those windows, grouped by the chance that they were given. "
            "Groups in which none happened are drawn at the foot of the chart.",
            chart(traces, "predicted chance", "share that happened", log="xy"),
        ),
    ]
