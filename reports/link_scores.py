"""How far a link forecast can be trusted: its test scores in words, tables and charts."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from spreadcast.graphs.temporal import TemporalGraph
from spreadcast.models.links.evaluation import (
    BEATS,
    COLUMNS,
    LIKE_CHANCE,
    LOSES,
    TIES,
    TOO_FEW,
    Evaluation,
)
from spreadcast.reports.charts import chart, forecast, line, on_axis, with_gaps
from spreadcast.reports.sections import Section
from spreadcast.reports.wording import Worded, listed, share
from spreadcast.tables.values.times import format_time

GUESSING = "Guessing would give an AUC and an AP of 0.5, an F1 of 0.67 and an MRR of 0.05."
_FEWEST_PAIRS = 10  # in a group of the reliability chart
_SENTENCES = {
    BEATS: "The model beats the best simple rule at {}.",
    TIES: "It cannot be told from the best simple rule at {}.",
    LOSES: "It loses to a simple rule at {}.",
    LIKE_CHANCE: "It is no better than chance at {}.",
    TOO_FEW: "There are too few links to tell at {}.",
}
_LIST_NAMES = (
    "Links are the likeliest pairs of the whole log, partners are each account's own list, and new "
    "means never linked before."
)
_UNTESTED = "The test part has no link between known nodes, so this forecast is untested."
_LISTS = (
    "Links are the likeliest of the whole graph, as many as the last window had, scored by average "
    "precision. Partners are each source's top ten, scored by NDCG. New ones leave out pairs that "
    "were linked before. Each rule was chosen on validation, and ranks its own candidates. The "
    "four intervals hold 90% together."
)


def verdict(result: Evaluation) -> str:
    """The test scores in a few sentences."""
    if np.isnan(result.score()):
        return _UNTESTED
    return f"{_list_verdict(result)}\n{_top_verdict(result)}{_pair_verdict(result)}"


def plain_verdict(result: Evaluation) -> str:
    """Without the scores that need explaining, which a page keeps for its appendix."""
    if np.isnan(result.score()):
        return _UNTESTED
    text = f"{_list_verdict(result)}\n{_top_verdict(result)}"
    if not result.lists.empty:
        text = text.replace("\n", f" {_LIST_NAMES}\n", 1)
    return text.strip()


def _pair_verdict(result: Evaluation) -> str:
    score = result.score
    return (
        "Against random pairs, an easy test, the "
        f"AUC is {score():.3f} (90% interval {score('auc_lower'):.3f} to {score('auc_upper'):.3f}) "
        f"on {score('positives'):,.0f} links; EdgeBank has {score(model='edgebank'):.3f} and "
        f"popularity {score(model='popularity'):.3f}.\n"
        f"{score('left_out'):.0%} of test links involve a newcomer and are not scored."
    )


def _list_verdict(result: Evaluation) -> str:
    if result.lists.empty:
        return "These scores are of an earlier release, which did not judge whole lists."
    sentences = []
    for outcome, sentence in _SENTENCES.items():
        if names := result.lists["list"][result.lists.verdict == outcome].tolist():
            sentences.append(sentence.format(listed(names)))
    return re.sub("^It", "The model", " ".join(sentences))


def list_table(result: Evaluation) -> pd.DataFrame:
    """The four lists, as they are printed."""
    lists = result.lists
    rivals = [name for name in lists.columns if name not in COLUMNS]
    figures = lists[["spreadcast", *rivals, "rule_score", "chance"]].map(_score_text)
    intervals = [
        "" if pd.isna(lower) else f"{lower:+.3f} to {upper:+.3f}"
        for lower, upper in zip(lists.lead_lower, lists.lead_upper, strict=True)
    ]
    shown = lists.assign(**figures, lead=intervals)
    return shown[
        ["list", "metric", "spreadcast", *rivals, "rule_score", "rule", "chance", "lead", "links"]
    ]


def _score_text(score: float) -> str:
    return "" if pd.isna(score) else f"{score:.4f}"


def _top_verdict(result: Evaluation) -> str:
    if result.top_links.empty:
        return ""
    ten = result.top_links[result.top_links.k == 10].set_index("model")
    ours = ten.loc["spreadcast"]
    return (
        f"In past windows that it had not seen, {share(ours.precision)} of its ten likeliest "
        f"links happened, where it expected {share(ours.expected / ours.links)}. Of the ten "
        f"most frequent pairs, {share(ten.precision['frequency'])} did.\n"
    )


def step_table(result: Evaluation, calendar: bool, zone: str = "UTC") -> pd.DataFrame:
    if result.per_step.empty:
        return result.per_step
    steps = result.per_step[result.per_step.negatives == "random"]
    starts = [format_time(start, calendar, zone).removesuffix(f" {zone}") for start in steps.start]
    scores = ["auc", "ap", "precision", "recall", "f1", "accuracy", "mrr"]
    columns = ["step", "start", "split", "positives", *scores, "partial"]
    return steps.assign(start=starts)[columns]


def evaluation_sections(result: Evaluation, graph: TemporalGraph) -> list[Section]:
    """For the appendix: the lists first, then the sampled pairs."""
    sections = []
    if not result.lists.empty:
        table = list_table(result).assign(verdict=result.lists.verdict)
        scores = result.lists.select_dtypes("number").columns.intersection(table.columns)
        leads = list(map(Worded, table.lead, result.lists.lead_lower))
        table = table.assign(**result.lists[scores]).assign(lead=leads)
        sections.append(Section("Whole lists beside the best simple rule", _LISTS, table=table))
    sections += _top_sections(result)
    sections += _score_sections(result, graph.calendar, graph.reading["options"]["timezone"])
    return [replace(section, appendix=True) for section in sections]


def _score_sections(result: Evaluation, calendar: bool, zone: str) -> list[Section]:
    if result.per_step.empty:
        return []
    steps = result.per_step[result.per_step.negatives == "random"]
    rolling = steps[steps.split == "rolling"]
    steps = rolling if len(rolling) else steps
    if len(steps) > 1:
        steps = with_gaps(steps, "start", steps.start.diff().median())
    x = on_axis(steps.start, calendar, zone)
    traces = [
        *forecast(x, steps.auc, steps.auc_lower, steps.auc_upper, "AUC", 0, None, "score"),
        line(x, steps.f1, "F1", 1),
        line(x, steps.edgebank_auc, "EdgeBank AUC", 2),
        line(x, steps.popularity_auc, "popularity AUC", 3),
    ]
    # An evaluation from before release 0.4 has rows for a score that is gone.
    overall = result.overall[(result.overall.split == "test") & (result.overall.model != "lift")]
    columns = ["negatives", "links", "model", "positives", "auc", "ap", "f1", "mrr", "hits_at_10"]
    return [
        Section(
            "Scores per time step",
            f"{'Walking forward with refits' if len(rolling) else 'Validation, then test'}: each "
            "window's links against as many random pairs. The band is a 90% interval. " + GUESSING,
            chart(traces, "window start", "score"),
            step_table(result, calendar, zone),
        ),
        Section(
            "Test scores beside the baselines",
            f"{_pair_verdict(result)}\n"
            "EdgeBank says that old links return; popularity pairs the busiest accounts. MRR and "
            "Hits@10 rank the true target among 100 others. Against past pairs, even a log of "
            "random pairs gives scores far from 0.5, so only the differences between the rows mean "
            "anything.",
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
