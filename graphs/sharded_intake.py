"""Reading a log on a cluster, where no task holds more than a shard of its events.

Groups of files are read side by side. Each span of time is then gathered and put in order as a
graph of its own, and the spans' nodes are numbered through, one span after the other.
"""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spreadcast.core import limits
from spreadcast.core.array_cache import ArrayCache, Builder
from spreadcast.core.parallel import distribute, on_a_worker
from spreadcast.core.sharding import build_in_shards, rows_within, shard_count, value_shards
from spreadcast.graphs.intake import graph_of
from spreadcast.graphs.temporal import TemporalGraph
from spreadcast.tables.events import EventRows, read_event_rows
from spreadcast.tables.partitions import join_shards, read_shards
from spreadcast.tables.settings import ReadSettings
from spreadcast.tables.values.people import find_twins
from spreadcast.tables.values.strays import last_trusted


def read_on_cluster(path: Path, how: ReadSettings, array_cache: ArrayCache) -> TemporalGraph:
    """The result is mapped from the cache. One worker reads what cannot be read in shards."""
    parts = read_shards(path, how, array_cache)
    graph = _of_shards(parts, how, array_cache) if parts else None
    if graph is not None and not on_a_worker(_is_in_doubt)(graph, how):
        return graph

    def read_whole() -> TemporalGraph:
        return graph_of(replace(read_event_rows(path, how), cascades=None), how).cached(array_cache)

    return on_a_worker(read_whole)()


def _of_shards(parts: list[EventRows], how: ReadSettings, cache: ArrayCache) -> TemporalGraph:
    times = [part.times.seconds for part in parts]
    bounds = value_shards(times, -np.inf, np.inf, shard_count(sum(map(len, times)), cache))

    def in_order(number: int) -> TemporalGraph | None:
        rows = [rows_within([time], *bounds[number]) for time in times]
        if not any(map(len, rows)):
            return None
        span = graph_of(join_shards(parts, rows), how)
        return span.cached(replace(cache, prefix=f"span-{number}-"))

    spans = [span for span in distribute(in_order, range(len(bounds))) if span is not None]
    ids, first_seen, *numbers = cache.get("numbers", lambda: _number_through(spans))

    def renumbered(number: int) -> list[Builder]:
        span, nodes = spans[number], numbers[number]
        ends = {"source": nodes[span.source], "target": nodes[span.target]}
        # The first shard brings the nodes of all.
        kept = slice(0 if number else None)
        return [lambda: replace(span, **ends, ids=ids[kept], first_seen=first_seen[kept]).columns]

    (columns,) = build_in_shards(cache, ["log"], renumbered, lambda: range(len(spans)))
    return TemporalGraph.of_columns(columns, spans[0].traits)


def _number_through(spans: list[TemporalGraph]) -> list[Any]:
    """All ids in order of arrival, and their first times; then each span's numbers among them."""
    known = ids = pa.array([], pa.string())
    first_seen, numbers = [], []
    for span in spans:
        names = span.ids
        if span.bipartite:
            names = pc.binary_join_element_wise(pc.if_else(span.is_target, "t", "s"), names, "")
        nodes = pc.index_in(names, known).fill_null(-1).to_numpy().copy()
        is_new = nodes < 0
        nodes[is_new] = len(known) + np.arange(np.count_nonzero(is_new))
        known = pa.concat_arrays([known, names.filter(is_new)])
        ids = pa.concat_arrays([ids, span.ids.filter(is_new)]) if span.bipartite else known
        first_seen.append(span.first_seen[is_new])
        numbers.append(nodes)
    limits.enforce(len(ids), limits.NODES, "The number of nodes", "Split the log.")
    return [ids, np.concatenate(first_seen), *numbers]


def _is_in_doubt(graph: TemporalGraph, how: ReadSettings) -> bool:
    """About ids or dates, which only the whole table can settle, or name the row of."""
    if find_twins(graph.ids.unique(), graph.reading["plan"]["options"]["id_case"]) is not None:
        return True
    return how.stray_dates != "keep" and last_trusted(graph.time, graph.calendar) < graph.time[-1]
