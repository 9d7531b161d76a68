"""Adding a new export to a log without doubling the events that both hold."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from spreadcast.core.durations import DAY, MINUTE
from spreadcast.core.errors import InputError, NoRows, notices
from spreadcast.graphs.cascades import Cascades, merged, merged_posts
from spreadcast.graphs.intake import as_earlier, read_graph
from spreadcast.graphs.node_tables import joined_rows
from spreadcast.graphs.temporal import TemporalGraph
from spreadcast.tables.plan import ReadingPlan
from spreadcast.tables.table import encode
from spreadcast.tables.values.ids import without_point

_FEWEST_COPIES = 5  # fewer rows may resemble known ones by chance


def read_update(graph: TemporalGraph, events: Any, options: dict[str, Any]) -> TemporalGraph:
    """The log with new events, which are read by its plan unless `options` say otherwise.

    The result's `reading["update"]` says how they were read, and holds the counts `added`,
    `already_known`, `cascade_rows_added` and `posts_added`.
    """
    if isinstance(events, TemporalGraph):
        return merge(graph, events)
    if events is None:
        return _with_nothing_added(graph, {})
    earlier = as_earlier(graph)
    how = earlier.plan.settings(
        options | {"directed": graph.directed, "bipartite": graph.bipartite}
    )
    try:
        new = read_graph(events, how, earlier=earlier)
    except NoRows as error:
        notices.warning(f"{error} There is nothing to add.")
        return _with_nothing_added(graph, error.dropped)
    return merge(graph, new)


def _with_nothing_added(graph: TemporalGraph, dropped: dict[str, int]) -> TemporalGraph:
    update: dict[str, Any] = {
        "columns": ReadingPlan.of(graph.reading, graph.calendar).columns,
        "ignored": [],
        "time_unit": graph.reading.get("time_unit"),
        "dropped": dropped,
        "added": 0,
        "already_known": 0,
        "cascade_rows_added": 0,
        "posts_added": 0,
    }
    return replace(graph, reading=graph.reading | {"update": update})


def merge(old: TemporalGraph, new: TemporalGraph) -> TemporalGraph:
    """Each row keeps its larger count. Rows that are alike but for their event ids are two."""
    cascades = _merged_cascades(old, new)
    rows_before, rows_now = (0 if c is None else len(c.time) for c in (old.cascades, cascades))
    posts = merged_posts(old.posts, new.posts)
    posts_before, posts_now = (0 if p is None else len(p) for p in (old.posts, posts))
    if cascades is not None and posts is not None:
        cascades = replace(cascades, posts=posts)
    graph = _merged_events(old, new) if len(new) else old
    if old.attributes is not None and new.attributes is not None:
        graph = replace(graph, attributes=joined_rows(old.attributes, new.attributes))
    added = len(graph) - len(old)
    update = {key: value for key, value in new.reading.items() if key not in ("plan", "update")}
    update |= {
        "added": added,
        "already_known": len(new) - added,
        "cascade_rows_added": rows_now - rows_before,
        "posts_added": posts_now - posts_before,
    }
    return replace(
        graph,
        reading=old.reading | {"update": update},
        cascades=cascades,
        posts=posts,
    )


def _merged_cascades(old: TemporalGraph, new: TemporalGraph) -> Cascades | None:
    if new.cascades is None or not len(new.cascades):
        return old.cascades
    if old.cascades is not None:
        return merged(old.cascades, new.cascades)
    # Where the log's own cascades were not kept, their later rows would pass for whole ones.
    return None if "cascade" in ReadingPlan.of(old.reading, old.calendar).columns else new.cascades


def _merged_events(old: TemporalGraph, new: TemporalGraph) -> TemporalGraph:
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
    event_ids, types = (_end_to_end(old, new, name) for name in ("event_ids", "types"))

    # Only the events from the new ones' first time on can be in both.
    shared = slice(old.events_before(new.time[0]), None)
    first, second = ends[:, shared] if old.directed else np.sort(ends[:, shared], axis=0)
    rows = pd.DataFrame(
        {"u": first, "v": second, "time": time[shared]}, np.arange(len(time))[shared]
    )
    rows["id"] = encode(_bare_ids(event_ids[shared], time[shared]))[0]
    rows["new"] = rows.index >= len(old)
    are_typed = old.types is not None and new.types is not None
    rows["type"] = encode(types[shared])[0] if are_typed else 0
    values = _values_end_to_end(old, new)
    rows["value"] = 0 if values is None else np.nan_to_num(values[shared], nan=np.inf)
    key = ["u", "v", "time", "type"]
    matched = _matched(rows[rows.id >= 0], [*key, "id"])
    rest = rows.drop(matched)
    for comparable in (~rest.new | (rest.id < 0), rest.new | (rest.id < 0)):
        # Equal values pair off first. An event whose value was corrected is still known.
        for columns in [key] if values is None else [[*key, "value"], key]:
            pool = rest[comparable].drop(matched, errors="ignore")
            matched = matched.union(_matched(pool, columns))
    if old.calendar:
        _refuse_rounded_copies(rows.drop(matched), old, new)
    keep = np.ones(len(time), bool)
    keep[matched[matched >= len(old)]] = False
    kept = (c.filter(keep) if c.null_count < len(c) else None for c in (event_ids, types))
    event_ids, types = kept
    values = None if values is None else values[keep]
    graph = TemporalGraph.build(
        ends[:, keep], ids, time[keep], event_ids, types, values, **old.traits
    )
    return replace(graph, attributes=old.attributes)


def _values_end_to_end(old: TemporalGraph, new: TemporalGraph) -> np.ndarray | None:
    if old.values is None:
        return None
    return np.append(old.values, np.full(len(new), np.nan) if new.values is None else new.values)


def _refuse_rounded_copies(unmatched: pd.DataFrame, old: TemporalGraph, new: TemporalGraph) -> None:
    """Known events that come again with their times cut short would pass for late ones."""
    late = unmatched.new & (unmatched.time <= old.time[-1])
    if late.sum() < _FEWEST_COPIES or (new.time % MINUTE).any():
        return
    since = unmatched.time - new.time[0]
    for name, step in (("minute", MINUTE), ("day", DAY)):
        if old.resolution >= step or (since[unmatched.new] % step).any():
            continue
        copies = len(_matched(unmatched.assign(time=since // step), ["u", "v", "time"])) // 2
        if copies > late.sum() / 2:
            raise InputError(
                f"{new.reading['input']}: {copies:,} rows look like known events with their times "
                f"cut to the {name}, and would count twice. Export it with full times, or leave "
                "out the rows that the log already has."
            )


def _bare_ids(event_ids: pa.ChunkedArray, time: np.ndarray) -> pa.ChunkedArray:
    """Event ids without the "@time" that release 0.2 put after some, and `7.0` as `7`."""
    bare = pc.replace_substring_regex(event_ids, "@[^@]*$", "")
    with_time = pc.binary_join_element_wise(bare, pa.array(time).cast(pa.string()), "@")
    return without_point(pc.if_else(pc.equal(event_ids, with_time), bare, event_ids))


def _end_to_end(old: TemporalGraph, new: TemporalGraph, name: str) -> pa.ChunkedArray:
    """A column of text that either log may lack."""
    chunks: list[pa.Array] = []
    for graph in (old, new):
        column = getattr(graph, name)
        chunks += [pa.nulls(len(graph), pa.string())] if column is None else column.chunks
    return pa.chunked_array(chunks, pa.string())


def _matched(rows: pd.DataFrame, key: list[str]) -> pd.Index:
    """The rows that pair off one to one, an old with a new, on equal keys."""
    numbered = rows[key].assign(copy=rows.groupby([*key, "new"]).cumcount())
    return rows.index[numbered.duplicated(keep=False)]
