"""Adding a new export to a log without doubling the events that both hold."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from spreadcast.core.durations import DAY, MINUTE
from spreadcast.core.errors import InputError, NoRows, notices
from spreadcast.graphs.cascade_parts import CascadeParts
from spreadcast.graphs.cascades import merged_posts
from spreadcast.graphs.intake import as_earlier, read_graph
from spreadcast.graphs.keys import pair_keys, positions
from spreadcast.graphs.live import LiveGraph, end_to_end
from spreadcast.graphs.node_tables import joined_rows
from spreadcast.graphs.rounded_copies import FEWEST_COPIES, refuse_rounded_copies
from spreadcast.graphs.temporal import TemporalGraph
from spreadcast.tables.plan import ReadingPlan, id_case_of, with_id_case
from spreadcast.tables.table import encode
from spreadcast.tables.values.ids import without_point


def read_later(graph: LiveGraph, events: Any, options: dict[str, Any]) -> TemporalGraph:
    """New events, which are read by the log's plan unless `options` say otherwise."""
    if isinstance(events, TemporalGraph):
        return events
    if events is None:
        return _no_events(graph, {})
    earlier = as_earlier(graph)
    how = earlier.plan.settings(
        options | {"directed": graph.directed, "bipartite": graph.bipartite}
    )
    try:
        return read_graph(events, how, earlier=earlier)
    except NoRows as error:
        notices.warning(f"{error} There is nothing to add.")
        return _no_events(graph, error.dropped)


def _no_events(graph: LiveGraph, dropped: dict[str, int]) -> TemporalGraph:
    reading: dict[str, Any] = {
        "columns": ReadingPlan.of(graph.reading, graph.calendar).columns,
        "ignored": [],
        "time_unit": graph.reading.get("time_unit"),
        "dropped": dropped,
    }
    nobody, never = np.zeros(0, np.int32), np.zeros(0)
    traits: dict[str, Any] = graph.traits | {"reading": reading}
    return TemporalGraph(nobody, nobody, never, pa.array([], pa.string()), never, **traits)


def merge(old: LiveGraph, new: TemporalGraph, was_accepted: bool = False) -> LiveGraph:
    """Each row keeps its larger count. Rows that are alike but for their event ids are two.

    The result's `reading["update"]` says how the new rows were read, and holds the counts `added`
    and `already_known`. Its posts, attributes and cascades are the old objects unless they gained.
    Rows that a server has accepted one by one are not refused now that they come together.
    """
    graph = replace(old, changed_from=np.inf)
    if len(new):
        events = _of_same_kind(old, new)
        numbers = old.numbers_of(events)
        is_news = _are_news(old, events, numbers, was_accepted)
        if is_news.any():
            news = events if is_news.all() else events.with_events(np.flatnonzero(is_news))
            graph = old.with_new_events(news, numbers)
    if old.attributes is not None and new.attributes is not None:
        graph = graph.with_attributes(joined_rows(old.attributes, new.attributes))
    posts = merged_posts(old.posts, new.posts)
    if old.posts is not None and posts is not None and len(posts) == len(old.posts):
        posts = old.posts
    added = len(graph) - len(old)
    update = {key: value for key, value in new.reading.items() if key not in ("plan", "update")}
    update |= {"added": added, "already_known": len(new) - added}
    return replace(
        graph,
        reading=with_id_case(old.reading, id_case_of(new.reading)) | {"update": update},
        cascade_parts=_merged_cascades(old, new, is_news=added > 0),
        posts=posts,
    )


def _merged_cascades(old: LiveGraph, new: TemporalGraph, is_news: bool) -> CascadeParts | None:
    if new.cascades is None or not len(new.cascades):
        return old.cascade_parts
    if old.cascade_parts is None:
        # Where the log's own cascades were not kept, their later rows would pass for whole ones.
        had_cascades = "cascade" in ReadingPlan.of(old.reading, old.calendar).columns
        return None if had_cascades else CascadeParts.of(new.cascades)
    parts = old.cascade_parts.followed_by(new.cascades)
    # A root is no event, so only a count of all the rows can tell whether one is news.
    has_gained = is_news or len(parts().time) > len(old.cascade_parts().time)
    return parts if has_gained else old.cascade_parts


def _of_same_kind(old: TemporalGraph, new: TemporalGraph) -> TemporalGraph:
    """A graph that was read on its own may have taken its ids for two kinds of thing, or not."""
    if old.calendar != new.calendar:
        kinds = ("plain numbers", "dates")
        raise InputError(
            f"{new.reading['input']} has {kinds[new.calendar]} as times, but the run has "
            f"{kinds[old.calendar]}. Say how to read them with --time-format."
        )
    if old.bipartite == new.bipartite:
        return new
    codes, ids = encode(new.ids)
    ends = codes[np.stack([new.source, new.target])]
    traits: dict[str, Any] = new.traits | {"bipartite": old.bipartite}
    return TemporalGraph.build(ends, ids, new.time, new.event_ids, new.types, new.values, **traits)


def _are_news(
    old: LiveGraph, new: TemporalGraph, numbers: np.ndarray, was_accepted: bool
) -> np.ndarray:
    """Which of the new events the log lacks. `numbers` has the log's node of each new one."""
    is_news = np.ones(len(new), bool)
    if new.time[0] > old.time[-1]:
        return is_news
    numbers = np.where(numbers < 0, len(old.ids) + np.arange(len(numbers)), numbers)
    later = replace(new, source=numbers[new.source], target=numbers[new.target])
    is_late = new.time <= old.time[-1]
    may_be_rounded = old.calendar and is_late.sum() >= FEWEST_COPIES and not was_accepted
    start, end = new.time[0], np.nextafter(new.time[-1], np.inf)
    if may_be_rounded:
        is_coarse = old.resolution >= MINUTE or not (new.time % MINUTE).any()
        margin = DAY if is_coarse else MINUTE
        start, end = start - margin, end + margin
    shared = old.with_events(slice(old.events_before(start), old.events_before(end)))
    may_match = positions(np.sort(_pairs(later, old)), _pairs(shared, old)) >= 0
    if not may_be_rounded:
        may_match &= positions(new.time, shared.time) >= 0
    if not may_match.any():
        return is_news
    shared = shared.with_events(np.flatnonzero(may_match))

    rows = _comparable_rows(shared, later)
    key = ["pair", "time", "type"]
    matched = _matched(rows[rows.id >= 0], [*key, "id"])
    rest = rows.drop(matched)
    for comparable in (~rest.new | (rest.id < 0), rest.new | (rest.id < 0)):
        # Equal values pair off first. An event whose value was corrected is still known.
        for columns in [key] if old.values is None else [[*key, "value"], key]:
            pool = rest[comparable].drop(matched, errors="ignore")
            matched = matched.union(_matched(pool, columns))
    if may_be_rounded:
        refuse_rounded_copies(rows.drop(matched), old.time[-1], new.reading["input"])
    is_news[matched[matched >= len(shared)] - len(shared)] = False
    return is_news


def _pairs(events: TemporalGraph, log: TemporalGraph) -> np.ndarray:
    ends = events.source, events.target
    return pair_keys(*ends) if log.directed else pair_keys(np.minimum(*ends), np.maximum(*ends))


def _comparable_rows(old: TemporalGraph, new: TemporalGraph) -> pd.DataFrame:
    """The events of both, end to end, with codes in place of text."""
    both = end_to_end(old, new)
    are_typed = old.types is not None and new.types is not None
    columns = {
        "pair": _pairs(both, old),
        "time": both.time,
        "id": -1 if both.event_ids is None else encode(_bare_ids(both.event_ids, both.time))[0],
        "new": np.arange(len(both)) >= len(old),
        "type": encode(both.types)[0] if are_typed else 0,
        "value": 0 if both.values is None else np.nan_to_num(both.values, nan=np.inf),
    }
    return pd.DataFrame(columns)


def _bare_ids(event_ids: pa.ChunkedArray, time: np.ndarray) -> pa.ChunkedArray:
    """Event ids without the "@time" that release 0.2 put after some, and `7.0` as `7`."""
    bare = pc.replace_substring_regex(event_ids, "@[^@]*$", "")
    with_time = pc.binary_join_element_wise(bare, pa.array(time).cast(pa.string()), "@")
    return without_point(pc.if_else(pc.equal(event_ids, with_time), bare, event_ids))


def _matched(rows: pd.DataFrame, key: list[str]) -> pd.Index:
    """The rows that pair off one to one, an old with a new, on equal keys."""
    numbered = rows[key].assign(copy=rows.groupby([*key, "new"]).cumcount())
    return rows.index[numbered.duplicated(keep=False)]
