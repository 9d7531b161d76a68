"""The forecast of each node's activity, and of the newcomers."""

from functools import partial
from typing import TYPE_CHECKING

import pandas as pd

from spreadcast.models.backtest import Backtest
from spreadcast.reports.charts import ranked_bars
from spreadcast.reports.page import Page, Section
from spreadcast.reports.result import Result, show_table

if TYPE_CHECKING:  # it imports torch, which a forecast of links does without
    from spreadcast.models.activity.forecast import ActivityForecast

_DRAWN = 20
_VERBS = {"sent": "send", "received": "receive"}
_METHOD = (
    "A small network bends each node's recent rate of events, and the nodes' sum is drawn towards "
    "a forecast of the whole log's. Events with a newcomer at the other end count. Intervals are "
    "negative binomial."
)


def activity_result(
    forecast: "ActivityForecast", nodes: pd.DataFrame, window: tuple[float, float], when: str
) -> Result:
    """`nodes` are the rows that were asked for."""
    answer, trust = _answer(forecast, nodes, when), _verdict(forecast.backtest)
    parts = {
        "start": window[0],
        "end": window[1],
        "activity": nodes,
        "newcomers": forecast.newcomers._asdict(),
        "backtest": forecast.backtest,
    }
    text = f"{answer}\n{show_table(nodes)}\n\n{trust}"
    table = nodes.assign(start=window[0], end=window[1])
    return Result(text, parts, table, partial(activity_page, forecast, nodes, when))


def activity_page(forecast: "ActivityForecast", nodes: pd.DataFrame, when: str) -> Page:
    side = _busier_side(nodes)
    drawn = nodes.nlargest(_DRAWN, side)
    figure = ranked_bars(drawn.node, drawn[side], f"events to be {side}") if len(drawn) else None
    sections = [Section(f"Activity in {when}", "Intervals hold 90%.", figure, nodes)]
    if not forecast.backtest.empty:
        text = "Poisson deviance for a window; lower is better. Coverage is that of busy nodes."
        sections.append(Section("Backtest of activity", text, table=forecast.backtest))
    answer, trust = _answer(forecast, nodes, when), _verdict(forecast.backtest)
    return Page("Activity forecast", answer, trust, sections, _METHOD)


def _busier_side(nodes: pd.DataFrame) -> str:
    return "received" if nodes.received.max() > nodes.sent.max() else "sent"


def _answer(forecast: "ActivityForecast", nodes: pd.DataFrame, when: str) -> str:
    expected, lower, upper = forecast.newcomers
    answer = f"In {when}, expect about {_count(expected)} newcomers ({lower:,} to {upper:,})."
    if nodes.empty:
        return answer
    side = _busier_side(nodes)
    row = nodes[side].idxmax()
    return (
        f"{answer} The busiest node listed is {str(nodes.node[row])[:80]}, which should "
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
    compared = ", ".join(f"{ratio:.2f} for {name}" for name, ratio in ratios.items())
    verb = "beat" if backtest.beats_baseline else "did not beat"
    verdict = (
        f"In {ours.windows.iloc[0]} past windows, the forecast of activity {verb} the recent rate: "
        f"its error over that rule's was {compared}."
    )
    if pd.notna(held := ours.coverage[list(_VERBS)].mean()):
        verdict += f" Of the busy nodes' 90% intervals, {held:.0%} held."
    return verdict
