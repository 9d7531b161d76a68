"""How a run's events and cascades are kept: as Parquet, with the log's traits as JSON."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from spreadcast.core.array_cache import NO_CACHE, ArrayCache, index_name
from spreadcast.core.cluster import require_shared
from spreadcast.core.json_text import to_json
from spreadcast.core.parallel import current_cluster, on_a_worker, shards
from spreadcast.core.sharding import build_in_shards, shard_count
from spreadcast.graphs.cascades import Cascades
from spreadcast.graphs.live import LiveGraph, Tail
from spreadcast.graphs.temporal import MANY_EVENTS, TemporalGraph
from spreadcast.pipeline.store.manifest import Record
from spreadcast.pipeline.store.memory import Stage
from spreadcast.tables.attributes.reading import KEYS

_EVENTS = "events.parquet"
_NODES = "nodes.parquet"
_POSTS = "posts.parquet"
_ATTRIBUTES = "attributes.parquet"
_TRAITS = "log.json"
_CASCADES = "cascades.parquet"
INDEXED_EVENTS = 50_000  # from here, an index is kept on disk
_ROW_GROUP = 250_000  # events; a shard reads whole groups
_PLAIN = {"options": {"timezone": "UTC", "encoding": "utf-8"}}  # format 1 kept no reading

# Most calls never look at the cascades, which take a while to put in order.
LazyCascades = Callable[[], Cascades]


@on_a_worker
def content_hash(graph: TemporalGraph) -> str:
    """SHA-256 of the events and ids, the same however the file was spelled or ordered."""
    digest = hashlib.sha256(f"{graph.directed} {graph.bipartite} {graph.calendar}".encode())
    for array in (graph.source, graph.target, graph.time):
        digest.update(np.ascontiguousarray(array).data)
    digest.update("\0".join(graph.ids.to_numpy(zero_copy_only=False)).encode())
    if graph.types is not None:
        digest.update(_joined(graph.types))
    if graph.values is not None:
        digest.update(np.ascontiguousarray(graph.values).data)
    if graph.attributes is not None:
        rows = graph.attributes.sort_by([(key, "ascending") for key in KEYS])
        for name in sorted(rows.column_names):
            digest.update(name.encode())
            digest.update(_joined(rows[name].cast(pa.string())))
    return digest.hexdigest()


def have_the_same_events(one: TemporalGraph, other: TemporalGraph) -> bool:
    """Whether two logs differ at most in their types, values and attributes."""
    bare = (replace(graph, types=None, values=None, attributes=None) for graph in (one, other))
    return len(one) == len(other) and len(set(map(content_hash, bare))) == 1


def lacks_rows_of(new: pa.Table | None, held: pa.Table | None) -> bool:
    """Whether some node and time that the `held` attributes describe have no row in the `new`."""
    if new is None or held is None:
        return held is not None
    return len(held.select(KEYS).join(new.select(KEYS), KEYS, join_type="left anti")) > 0


def _joined(text: pa.ChunkedArray) -> pa.Buffer:
    """The cells' bytes with a zero between them."""
    cells = text.cast(pa.large_string()).fill_null("").combine_chunks()
    whole = pa.LargeListArray.from_arrays([0, len(cells)], cells)
    return pc.binary_join(whole, pa.scalar("\0", pa.large_string()))[0].as_buffer()


def index_cache(folder: Path, earlier_events: int = 0) -> ArrayCache:
    """Where the indexes over some events are kept, if they are large or workers need them."""
    if current_cluster():
        require_shared(folder)
    elif not (folder / _EVENTS).exists() or earlier_events + _count_events(folder) < INDEXED_EVENTS:
        return NO_CACHE
    return ArrayCache(folder / index_name())


def _count_events(folder: Path) -> int:
    try:
        return int(pq.read_metadata(folder / _EVENTS).num_rows)
    except (OSError, pa.ArrowException):  # whoever reads the events reports the damage
        return 0


@on_a_worker
def _write_events(graph: TemporalGraph, folder: Path) -> dict[str, Any]:
    events = {"source": graph.source, "target": graph.target, "time": graph.time}
    if graph.event_ids is not None:
        events["event_id"] = graph.event_ids
    if graph.types is not None:
        events["type"] = graph.types
    if graph.values is not None:
        events["value"] = graph.values
    nodes = {"id": graph.ids, "first_seen": graph.first_seen}
    for name, columns in ((_EVENTS, events), (_NODES, nodes)):
        pq.write_table(
            pa.table(columns),
            folder / name,
            use_dictionary=["type"],
            compression="none" if len(graph) > MANY_EVENTS else "snappy",
            write_statistics=False,
            row_group_size=_ROW_GROUP,
        )
    if graph.posts is not None:
        graph.posts.to_parquet(folder / _POSTS, index=False)
    if graph.attributes is not None:
        pq.write_table(graph.attributes, folder / _ATTRIBUTES)
    (folder / _TRAITS).write_text(to_json(graph.traits, indent=2), "utf-8")
    return {}


def _write_update(graph: TemporalGraph, folder: Path) -> dict[str, Any]:
    return _write_events(graph, folder) | {"sha256": content_hash(graph)}


def _read_events(folder: Path, record: Record) -> TemporalGraph:
    array_cache = index_cache(folder)

    def row_groups() -> list[slice]:
        file = pq.read_metadata(folder / _EVENTS)
        count = shard_count(file.num_rows, array_cache)
        return shards(file.num_row_groups, -(-file.num_row_groups // count))

    (columns,) = build_in_shards(
        array_cache, ["events"], lambda part: [partial(_read_columns, folder, part)], row_groups
    )
    return _with_traits(columns, folder)


def _write_tail(events: Tail | LiveGraph, folder: Path) -> dict[str, Any]:
    kept_events, kept_nodes, rows = events.tail if isinstance(events, LiveGraph) else events
    return _write_events(rows, folder) | {"kept_events": kept_events, "kept_nodes": kept_nodes}


def _read_tail(folder: Path, record: Record) -> Tail | LiveGraph:
    rows = _with_traits(_read_columns(folder), folder)
    return Tail(record["kept_events"], record["kept_nodes"], rows)


def _with_traits(columns: list[Any], folder: Path) -> TemporalGraph:
    return TemporalGraph.of_columns(columns, json.loads((folder / _TRAITS).read_text("utf-8")))


def _read_columns(folder: Path, row_groups: slice = slice(0, None)) -> list[Any]:
    """The nodes, the posts and the attributes come with the first events."""
    stored = pq.ParquetFile(folder / _EVENTS)
    events = stored.read_row_groups(range(stored.num_row_groups)[row_groups])
    nodes = pq.ParquetFile(folder / _NODES)
    nodes = nodes.read_row_groups([]) if row_groups.start else nodes.read()
    columns = [events[name].to_numpy() for name in ("source", "target", "time")]
    columns += [nodes["id"].combine_chunks(), nodes["first_seen"].to_numpy()]
    for name in ("event_id", "type"):
        columns.append(events[name] if name in events.column_names else pa.nulls(0))
    for file in (folder / _POSTS, folder / _ATTRIBUTES):
        columns.append(
            pq.ParquetFile(file).read().to_struct_array()
            if file.exists() and not row_groups.start
            else pa.nulls(0)
        )
    return [*columns, events["value"].to_numpy() if "value" in events.column_names else np.zeros(0)]


def _write_cascades(lazy: LazyCascades, folder: Path) -> dict[str, Any]:
    cascades = lazy()
    cascades.to_frame().to_parquet(folder / _CASCADES, index=False)
    return {"calendar": cascades.calendar, "reading": cascades.reading}


def _read_cascades(folder: Path, record: Record) -> LazyCascades:
    rows = pd.read_parquet(folder / _CASCADES)
    return partial(Cascades.from_frame, rows, record["calendar"], record.get("reading", _PLAIN))


INGEST = Stage(
    "ingest",
    _write_events,
    _read_events,
    remedy="read your files again with: spreadcast run EVENTS --out {run} --force",
)
_GO_BACK = "go back with `spreadcast update {run} --undo`, and send the later events again."
UPDATE = Stage("update", _write_update, _read_events, _GO_BACK)
TAIL = Stage("tail", _write_tail, _read_tail, _GO_BACK)
CASCADES = Stage(
    "cascades",
    _write_cascades,
    _read_cascades,
    remedy="give them again with: spreadcast report {run} --cascades-from FILE",
)
