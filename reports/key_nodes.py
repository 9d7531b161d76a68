"""Results and reports on key nodes and on time-respecting paths."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from spreadcast.graphs.account_names import handles
from spreadcast.graphs.temporal import TemporalGraph
from spreadcast.models.backtest import Backtest
from spreadcast.models.cascades.key_nodes import Ranking
from spreadcast.reports.accounts import ENTROPY
from spreadcast.reports.charts import ranked_bars
from spreadcast.reports.page import Page
from spreadcast.reports.page_data import MOST_ROWS
from spreadcast.reports.result import Result, show_table
from spreadcast.reports.sections import Section, Source
from spreadcast.reports.wording import counted
from spreadcast.tables.values.times import format_time

_DRAWN = 25  # rows of a chart
_NAMED = 3  # nodes in an answer


def rank_result(graph: TemporalGraph, as_of: float, ranking: Ranking, top: int | None) -> Result:
    nodes = ranking.leaders(top) if top else ranking.nodes
    parts = {"method": ranking.method, "backtest": ranking.backtest, "nodes": nodes}
    text = f"{show_table(nodes)}\n\n{_rank_verdict(ranking.backtest)}"
    draw = partial(
        rank_page, *_named(graph, ranking.nodes), ranking.backtest, _source(graph, as_of)
    )
    return Result(text, parts, nodes, draw)


def _named(graph: TemporalGraph, nodes: pd.DataFrame) -> tuple[pd.DataFrame, int]:
    """As many rows as a page can hold, with the accounts' names, and how many there were."""
    table = nodes[:MOST_ROWS]
    names = {end: handles(graph, table[end], True) for end in ("node", "via") if end in table}
    return table.assign(**names), len(nodes)


def _source(graph: TemporalGraph, as_of: float) -> Source:
    past = graph.before(as_of) if as_of > graph.time[0] else graph
    return Source.of_log(past, counted(len(past), "event"))


def rank_page(nodes: pd.DataFrame, total: int, backtest: Backtest, source: Source) -> Page:
    method = (
        "Reach counts the nodes at the end of time-respecting paths within one window. It is "
        "the chance that a node sends anything, times the share of the window's receivers that "
        "boosted trees expect it to reach, times their expected number."
    )
    figure = ranked_bars(nodes.node[:_DRAWN], nodes.score[:_DRAWN], backtest.comparison.model)
    text = f"Reach is how many others an account should reach in the next window. {ENTROPY}"
    if total > _DRAWN:
        text += f" The chart has the first {_DRAWN} of {total:,}."
    table = nodes.drop(columns="score")
    sections = [Section("Key nodes", text, figure, table, total_rows=total)]
    sections.append(Section("Backtest of the ranking", table=backtest, appendix=True))
    answer = _rank_answer(nodes, backtest)
    return Page("Key nodes", answer, _rank_verdict(backtest), sections, method, source=source)


def _rank_answer(nodes: pd.DataFrame, backtest: Backtest) -> str:
    """Names up to three nodes, but none that ties with one that is left out."""
    leaders = nodes[nodes.score > 0]
    if len(leaders) > _NAMED:
        leaders = leaders[leaders["rank"] < leaders["rank"].iloc[_NAMED]]
    if leaders.empty or _is_like_chance(backtest):
        return "In the log as a whole, no node stands out."
    names = ", ".join(str(node)[:40] for node in leaders.node)
    return f"In the log as a whole, the nodes that matter most now are {names}."


def _rank_verdict(backtest: Backtest) -> str:
    method = backtest.comparison.model
    if np.isnan(backtest.model_score):
        return f"Nodes are ranked by {method}. No earlier window could test that."
    shares = backtest.set_index("method").share_of_best_reach
    others = ", ".join(f"{name} {share:.0%}" for name, share in shares.drop(method).items())
    verdict = (
        f"Nodes are ranked by {method}. In the latest windows, its top {backtest.top[0]} went on "
        f"to have {shares[method]:.0%} of the best possible reach ({others})."
    )
    if _is_like_chance(backtest):
        return f"{verdict} That is no better than nodes drawn at random."
    if method == "degree":
        return verdict
    verb = "beat" if round(shares[method], 2) > round(shares["degree"], 2) else "did not beat"
    return f"{verdict} It {verb} degree, the simple rule of counting contacts."


def _is_like_chance(backtest: Backtest) -> bool:
    """An untested ranking has the benefit of the doubt."""
    shares = backtest.set_index("method").share_of_best_reach.round(2)
    return bool(shares[backtest.comparison.model] <= shares["random"])


def paths_result(
    graph: TemporalGraph, node: Any, arrivals: pd.DataFrame, top: int | None
) -> Result:
    answer = f"{node} reaches {len(arrivals):,} nodes along time-respecting paths."
    trust = "A path shows who could have heard, not who did."
    method = "Each step is strictly later than the one before."
    table = arrivals[:top]
    named, total = _named(graph, table)
    if graph.calendar:
        zone = graph.reading["options"]["timezone"]
        named = named.assign(time=[format_time(time, True, zone) for time in named.time])
    sections = [Section("Earliest arrivals", table=named, total_rows=total)]
    draw = partial(Page, "Paths", answer, trust, sections, method, source=_source(graph, np.inf))
    return Result(f"{answer}\n{show_table(named, total=total)}", {"paths": table}, table, draw)
