"""Did it come true? A saved forecast beside the events that have arrived since.

It reads the log alone, so it needs no model and none of a model's libraries.
"""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from spreadcast.core.durations import format_duration
from spreadcast.core.errors import InputError
from spreadcast.graphs.event_types import is_of_types
from spreadcast.graphs.intake import as_earlier
from spreadcast.graphs.pairs import PairIndex
from spreadcast.graphs.roles import Roles
from spreadcast.graphs.temporal import TemporalGraph
from spreadcast.models.activity.came_true import activity_figures, with_counts
from spreadcast.models.links.came_true import LinkCheck
from spreadcast.pipeline.event_log import EventLog
from spreadcast.reports.forecast_check import ACTIVITY, COMPLETE, PARTIAL, PENDING, check_result
from spreadcast.reports.result import Result
from spreadcast.tables.event_columns import ENDS
from spreadcast.tables.forecasts import SavedForecast, read_forecast
from spreadcast.tables.values.ids import as_given
from spreadcast.tables.values.times import format_time

_KNOWN_BEFOREHAND = ("kind", "new_only", "rule", "listed", "expected")


def check_forecast(log: EventLog, data: Any, as_of: Any) -> Result:
    graph = log.events
    data = data.table if isinstance(data, Result) else data
    saved = read_forecast(data, as_earlier(graph), graph.bipartite)
    start, end = _window(saved, log, as_of)
    _require_this_log(saved, graph, start)
    pairs = _links(log)
    if "node" in saved.rows:
        rows = with_counts(saved.rows, pairs, start, end)
        figures = {"kind": ACTIVITY} | activity_figures(rows)
    else:
        rows, figures = _of_links(LinkCheck(pairs, start, end, saved.rows, saved.is_listed))

    status = COMPLETE if graph.present >= end else PARTIAL if graph.time[-1] >= start else PENDING
    if status == PENDING:  # a precision of 0 would raise a false alarm
        figures = {k: v if k.endswith(_KNOWN_BEFOREHAND) else None for k, v in figures.items()}
        rows = rows.assign(**{name: np.nan for name in rows if name.endswith("happened")})
    window = {
        "status": status,
        "covered": 0.0 if status == PENDING else min((graph.present - start) / (end - start), 1.0),
        "start": start,
        "end": end,
        "events": graph.events_before(end) - graph.events_before(start),
    }
    ids = {
        name: as_given(pa.array(rows[name], pa.string()), graph.integer_ids)
        for name in ("node", *ENDS)
        if name in rows
    }
    when = f"the {format_duration(end - start, graph.calendar)} from {_time(graph, start)}"
    return check_result(window | figures, rows.assign(**ids), when)


def _of_links(check: LinkCheck) -> tuple[pd.DataFrame, dict[str, Any]]:
    ours, rule = check.figures(check.listed), check.figures(check.of_rule())
    expected = float(check.rows.probability.sum())
    figures = {
        "kind": check.kind,
        "new_only": check.new_only,
        **ours,
        "expected": expected,
        "level": expected / ours["happened"] if ours["happened"] else np.nan,
        "rule": check.rule,
        **{f"rule_{name}": value for name, value in rule.items()},
    }
    return check.rows.assign(happened=check.happened(check.listed.keys)), figures


def _links(log: EventLog) -> PairIndex:
    """Of the events that the run forecasts."""
    graph, link_type = log.events, log.store.settings.link_type
    if link_type is None:
        return PairIndex(graph, log.store.array_cache(log.events_record))
    links = graph.with_events(np.flatnonzero(is_of_types(graph, link_type)))
    return PairIndex(links, roles=Roles(graph))


def _window(saved: SavedForecast, log: EventLog, as_of: Any) -> tuple[float, float]:
    graph = log.events
    if saved.window is None:
        if as_of is None:
            raise InputError(
                f"{saved.origin} has no columns 'start' and 'end', so its window is unknown. Give "
                "the window's start with --as-of."
            )
        start = graph.moment(as_of, np.nan)
        return start, start + log.schedule.window
    start = saved.window[0]
    if not np.isclose(graph.moment(as_of, start), start, rtol=1e-14, atol=0):
        raise InputError(
            f"{saved.origin} is for the window from {_time(graph, start)} ({start:.16g}), and "
            "--as-of names another. Leave out --as-of."
        )
    return saved.window


def _require_this_log(saved: SavedForecast, graph: TemporalGraph, start: float) -> None:
    """Another run's forecast would otherwise seem to have failed."""
    remedy = "Give the run that made this forecast."
    if not graph.events_before(start):
        raise InputError(f"{saved.origin}: its window starts before the log does. {remedy}")
    ids = pd.concat([saved.rows[name] for name in ("node", *ENDS) if name in saved.rows])
    if not any((graph.find(pa.array(ids, pa.string()), side) >= 0).any() for side in ENDS):
        raise InputError(f"{saved.origin}: none of its ids is in the log. {remedy}")


def _time(graph: TemporalGraph, seconds: float) -> str:
    try:
        return format_time(seconds, graph.calendar, graph.reading["options"]["timezone"])
    except OverflowError:
        raise InputError(f"The window's start {seconds:.16g} is no date. Give seconds.") from None
