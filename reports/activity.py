"""The forecast of each node's activity, and of the newcomers."""

from functools import partial
from typing import TYPE_CHECKING

import pandas as pd

from spreadcast.graphs.account_names import handles
from spreadcast.graphs.temporal import TemporalGraph
from spreadcast.models.backtest import Backtest
from spreadcast.reports.charts import by_name, ranges
from spreadcast.reports.forecast_text import describe_window
from spreadcast.reports.links import log_source
from spreadcast.reports.page import Page
from spreadcast.reports.page_data import MOST_ROWS
from spreadcast.reports.result import Result, show_table
from spreadcast.reports.sections import Section
from spreadcast.reports.wording import excerpt

if TYPE_CHECKING:  # it imports torch, which a forecast of links does without
    from spreadcast.models.activity.forecast import ActivityForecast

_DRAWN = 20
_VERBS = {"sent": "send", "received": "receive"}
_METHOD = (
    "A small network bends each account's recent rate of events, and their sum is drawn towards "
    "a forecast of the whole log's. Events with a newcomer at the other end count. Intervals are "
    "negative binomial."
)


def activity_result(
    graph: TemporalGraph,
    forecast: "ActivityForecast",
    nodes: pd.DataFrame,
    window: tuple[float, float],
    when: str,
) -> Result:
    """`nodes` are the rows that were asked for."""
    answer, trust = _answer(graph, forecast, nodes, when), _verdict(forecast.backtest)
    parts = {
        "start": window[0],
        "end": window[1],
        "activity": nodes,
        "newcomers": forecast.newcomers._asdict(),
        "backtest": forecast.backtest,
    }
    text = f"{answer}\n{show_table(nodes)}\n\n{trust}"
    table = nodes.assign(start=window[0], end=window[1])
    in_words = describe_window(graph, window[0], window[1] - window[0], in_words=True)
    return Result(text, parts, table, partial(activity_page, graph, forecast, nodes, in_words))


def activity_page(
    graph: TemporalGraph, forecast: "ActivityForecast", nodes: pd.DataFrame, when: str
) -> Page:
    side = _busier_side(nodes)
    drawn, table = nodes.nlargest(_DRAWN, side), nodes[:MOST_ROWS]
    trace = ranges(drawn[side], drawn[f"{side}_lower"], drawn[f"{side}_upper"], "forecast")
    figure = by_name([trace], handles(graph, drawn.node), f"events to be {side}")
    table = table.assign(node=handles(graph, table.node, with_id=True))
    text = "Each range should hold nine times in ten."
    if len(nodes) > _DRAWN:
        text += f" The chart has the busiest {_DRAWN} of {len(nodes):,}."
    title = f"Activity in {when}"
    sections = [Section(title, text, figure if len(drawn) else None, table, total_rows=len(nodes))]
    if not forecast.backtest.empty:
        text = "Poisson deviance for a window; lower is better. The ranges are busy accounts'."
        sections.append(
            Section("Backtest of activity", text, table=forecast.backtest, appendix=True)
        )
    answer, trust = _answer(graph, forecast, nodes, when), _verdict(forecast.backtest)
    return Page("Activity forecast", answer, trust, sections, _METHOD, source=log_source(graph))


def _busier_side(nodes: pd.DataFrame) -> str:
    return "received" if nodes.received.max() > nodes.sent.max() else "sent"


def _answer(
    graph: TemporalGraph, forecast: "ActivityForecast", nodes: pd.DataFrame, when: str
) -> str:
    expected, lower, upper = forecast.newcomers
    answer = f"In {when}, expect about {_count(expected)} newcomers ({lower:,} to {upper:,})."
    if nodes.empty:
        return answer
    side = _busier_side(nodes)
    row = nodes[side].idxmax()
    name = excerpt(handles(graph, [nodes.node[row]])[0], 80)
    return (
        f"{answer} The busiest account listed is {name}, which should "
        f"{_VERBS[side]} about {_count(nodes[side][row])} events "
        f"({nodes[f'{side}_lower'][row]:,} to {nodes[f'{side}_upper'][row]:,})."
    )


def _count(expected: float) -> str:
    return f"{expected:,.0f}" if expected >= 10 else f"{expected:.1f}"


def _verdict(backtest: Backtest) -> str:
    if backtest.empty:
        return "The log has too few windows to test the forecast of activity."
    ours, rule = (rows.set_index("quantity") for _, rows in backtest.groupby("model", sort=False))
    ratios = ours.deviance / rule.deviance.clip(lower=1e-9)
    compared = ", ".join(f"{ratio:.0%} for {name}" for name, ratio in ratios.items())
    verb = "beat" if backtest.beats_baseline else "did not beat"
    verdict = (
        f"In {ours.windows.iloc[0]} past windows, the forecast of activity {verb} the recent rate, "
        f"a simple rule. Its error as a share of the rule's was {compared}."
    )
    if pd.notna(held := ours.coverage[list(_VERBS)].mean()):
        verdict += f" Of the busy accounts' 90% ranges, {held:.0%} held."
    return verdict
