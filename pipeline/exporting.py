"""What a run holds, for other tools: as a table, as a file for Gephi, or as graph objects."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from spreadcast.core import limits
from spreadcast.core.errors import InputError
from spreadcast.features.node_entropy import node_entropies
from spreadcast.graphs.graph_objects import snapshot_objects
from spreadcast.graphs.keys import distinct
from spreadcast.graphs.temporal import TemporalGraph
from spreadcast.graphs.window_edges import node_table, window_edges
from spreadcast.models.links.vectors import graphsage_vectors, node2vec_vectors
from spreadcast.pipeline.links import LinkPipeline
from spreadcast.pipeline.score_comparison import pairs_of_the_test
from spreadcast.reports.result import Result, show_table
from spreadcast.tables.graph_writer import GRAPH_ENDINGS, Snapshots, write_graph
from spreadcast.tables.values.times import format_time
from spreadcast.tables.writer import TABLE_ENDINGS, check_destination, write_table

_SHOWN_COLUMNS = 10
_SHOWN_ROWS = 20


def export(pipeline: LinkPipeline, what: str, path: Path | None) -> Result:
    """Make one of the `_TABLES`, and write it if there is a `path`."""
    if what not in _TABLES:
        raise InputError(f"There is no export {what!r}. Choose from {', '.join(_TABLES)}.")
    if path is None:
        table = _TABLES[what](pipeline)
        text = _head_as_text(table, pipeline.events)
        if (hidden := table.shape[1] - _SHOWN_COLUMNS) > 0:
            text += f"\nThere are {hidden:,} more columns."
        return Result(text, {"what": what, "rows": len(table), "values": table}, table)

    endings = (*TABLE_ENDINGS, *(GRAPH_ENDINGS if what == "snapshots" else ()))
    check_destination(path, endings, [pipeline.store.path] if pipeline.store.path else [])
    if path.suffix.lower() in GRAPH_ENDINGS:
        table = _write_for_gephi(pipeline, path)
    else:
        write_table(table := _TABLES[what](pipeline), path)
    text = f"Wrote {len(table):,} rows of {what} to {path}."
    return Result(text, {"what": what, "rows": len(table), "path": str(path)}, table)


def snapshots(pipeline: LinkPipeline, library: str) -> dict[int, Any]:
    return snapshot_objects(pipeline.events, pipeline.extended_schedule, library)


def _head_as_text(table: pd.DataFrame, graph: TemporalGraph) -> str:
    head, zone = table.iloc[:_SHOWN_ROWS, :_SHOWN_COLUMNS], graph.reading["options"]["timezone"]
    times = {
        name: [format_time(time, graph.calendar, zone) for time in head[name]]
        for name in head.columns.intersection(["start", "end", "as_of"])
    }
    return show_table(head.assign(**times), _SHOWN_ROWS, len(table))


def _write_for_gephi(pipeline: LinkPipeline, path: Path) -> pd.DataFrame:
    graph, schedule = pipeline.events, pipeline.extended_schedule
    remedy = "Write them as a table, such as snapshots.parquet, and draw a part of that."
    edges = window_edges(graph, schedule, limits.GRAPH_EDGES, remedy)
    numbers = distinct(np.append(edges.source, edges.target))
    nodes = node_table(graph, numbers).set_axis(numbers)
    write_graph(Snapshots(nodes, edges, graph.directed, graph.calendar, schedule.stride), path)
    return _with_ids(edges, graph)


def _snapshots(pipeline: LinkPipeline) -> pd.DataFrame:
    graph, remedy = pipeline.events, "Ingest a shorter part of the log."
    return _with_ids(
        window_edges(graph, pipeline.extended_schedule, limits.EXPORTED_ROWS, remedy), graph
    )


def _entropy(pipeline: LinkPipeline) -> pd.DataFrame:
    table = node_entropies(pipeline.events, pipeline.extended_schedule, pipeline.store.settings)
    nodes = node_table(pipeline.events, table.node.to_numpy())
    return pd.concat([table[["window", "start", "end"]], nodes, table[["lne", "dtwre"]]], axis=1)


def _test_pairs(pipeline: LinkPipeline) -> pd.DataFrame:
    pairs, indexes = pairs_of_the_test(pipeline)
    return _with_ids(pairs, indexes.graph)


def _with_ids(pairs: pd.DataFrame, graph: TemporalGraph) -> pd.DataFrame:
    return pairs.assign(**{end: graph.names(pairs[end].to_numpy()) for end in ("source", "target")})


_TABLES: dict[str, Callable[[LinkPipeline], pd.DataFrame]] = {
    "snapshots": _snapshots,
    "entropy": _entropy,
    "node2vec": lambda pipeline: node2vec_vectors(pipeline.forecast()),
    "graphsage": lambda pipeline: graphsage_vectors(pipeline.forecast()),
    "test-pairs": _test_pairs,
}
