"""Adding a new export to a log without doubling the events that both hold."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from spreadcast.graphs.intake import read_graph
from spreadcast.graphs.temporal import TemporalGraph
from spreadcast.tables.errors import InputError, NoRows, notices
from spreadcast.tables.settings import ReadSettings
from spreadcast.tables.table import encode
from spreadcast.tables.times import format_time


def read_update(graph: TemporalGraph, events: Any, options: dict[str, Any]) -> TemporalGraph:
    """The log with new events, which are read as its own were unless `options` say otherwise."""
    if not isinstance(events, TemporalGraph):
        kind = {"directed": graph.directed, "bipartite": graph.bipartite}
        try:
            events = read_graph(events, ReadSettings(**graph.reading["options"] | options | kind))
        except NoRows as error:
            notices.warning(f"{error} There is nothing to add.")
            update = graph.reading | {"dropped": {}, "added": 0, "already_known": 0}
            update.pop("update", None)
            return replace(graph, reading=graph.reading | {"update": update})
    merged = merge(graph, events)
    if events.time[-1] >= merged.present:
        present = format_time(merged.span[1], merged.calendar)
        notices.warning(
            f"An event at {format_time(events.time[-1], merged.calendar)} lies far after the "
            f"others. It is kept, but forecasts start from {present}."
        )
    return merged


def merge(old: TemporalGraph, new: TemporalGraph) -> TemporalGraph:
    """Events match by their id where both have one; else each row keeps its larger count."""
    if old.calendar != new.calendar:
        kinds = ("plain numbers", "dates")
        raise InputError(
            f"{new.reading['input']} has {kinds[new.calendar]} as times, but the run has "
            f"{kinds[old.calendar]}. Say how to read them with --time-format."
        )
    codes, ids = encode(pa.chunked_array([old.ids, new.ids]))
    old_ends = codes[np.stack([old.source, old.target])]
    new_ends = codes[len(old.ids) + np.stack([new.source, new.target])]
    ends, time = np.hstack([old_ends, new_ends]), np.concatenate([old.time, new.time])
    event_ids = pa.chunked_array(
        [c for graph in (old, new) for c in _event_ids(graph)], pa.string()
    )

    first, second = ends if old.directed else np.sort(ends, axis=0)
    rows = pd.DataFrame({"u": first, "v": second, "time": time, "id": encode(event_ids)[0]})
    rows["new"] = np.arange(len(rows)) >= len(old)
    matched = _matched(rows[rows.id >= 0], ["u", "v", "id"])
    rest = rows.drop(matched)
    rest = rest[rest.time >= new.time[0]]
    for comparable in (~rest.new | (rest.id < 0), rest.new | (rest.id < 0)):
        pool = rest[comparable].drop(matched, errors="ignore")
        matched = matched.union(_matched(pool, ["u", "v", "time"]))
    keep = np.ones(len(rows), bool)
    keep[matched[matched >= len(old)]] = False
    has_ids = event_ids.null_count < len(event_ids)
    added = int(keep.sum()) - len(old)
    update = {**new.reading, "added": added, "already_known": len(new) - added}
    traits = old.traits | {"reading": old.reading | {"update": update}}
    return TemporalGraph.build(
        ends[:, keep], ids, time[keep], event_ids.filter(keep) if has_ids else None, **traits
    )


def _event_ids(graph: TemporalGraph) -> list[pa.Array]:
    missing = [pa.nulls(len(graph), pa.string())]
    return missing if graph.event_ids is None else graph.event_ids.chunks


def _matched(rows: pd.DataFrame, key: list[str]) -> pd.Index:
    """The rows that pair off one to one, an old with a new, on equal keys."""
    numbered = rows[key].assign(copy=rows.groupby([*key, "new"]).cumcount())
    return rows.index[numbered.duplicated(keep=False)]
