"""A folder of Parquet files of events, read on a cluster in shards of whole files."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from spreadcast.core.array_cache import ArrayCache
from spreadcast.core.errors import InputError
from spreadcast.core.parallel import distribute, shards
from spreadcast.core.sharding import end_to_end
from spreadcast.tables.events import EventRows, read_event_rows
from spreadcast.tables.formats.parquet import is_parquet, parquet_files
from spreadcast.tables.reader import Partition
from spreadcast.tables.settings import ReadSettings
from spreadcast.tables.table import encode

_MOST_SHARDS = 64  # each keeps a few files open


def read_shards(path: Path, how: ReadSettings, array_cache: ArrayCache) -> list[EventRows]:
    """Each shard's rows, on the cache. There are none if the input must be read as one table.

    That is so too where shards are understood differently, or one is faulty: the whole table
    then settles the reading, or names the row.
    """
    if not path.is_dir() or not is_parquet(path):
        return []
    files = parquet_files(path)

    def read(shard: slice) -> EventRows:
        rows = read_event_rows(Partition(path, shard), replace(how, stray_dates="keep"))
        if rows.posts is not None:
            raise InputError("A post's parent may be in another shard.")
        if rows.values is not None and not _are_numbers(files[shard], rows.columns["value"]):
            raise InputError("The marks in values are settled over the whole table.")

        def kept(name: str, column: Any) -> Any:
            if column is None:
                return None
            (mapped,) = array_cache.keep(f"shard-{shard.start}-{name}", [column])
            return pa.chunked_array(mapped) if isinstance(column, pa.ChunkedArray) else mapped

        names = "ends", "ids", "event_ids", "types", "values"
        return replace(
            rows,
            cascades=None,
            times=replace(rows.times, seconds=kept("seconds", rows.times.seconds)),
            **{name: kept(name, getattr(rows, name)) for name in names},
        )

    if len(files) < 2:
        return []
    try:
        parts = list(distribute(read, shards(len(files), -(-len(files) // _MOST_SHARDS))))
    except InputError:
        return []
    return parts if all(_reading(part) == _reading(parts[0]) for part in parts) else []


def join_shards(parts: list[EventRows], rows: list[np.ndarray]) -> EventRows:
    """Some rows of each shard as one table, which counts the dropped rows of all."""
    chosen = list(zip(parts, rows, strict=True))
    used = [np.unique(part.ends[:, own], return_inverse=True) for part, own in chosen]
    names = [part.ids.take(codes) for part, (codes, _) in zip(parts, used, strict=True)]
    codes, ids = encode(pa.chunked_array(names))
    own_codes = np.split(codes, np.cumsum([len(own) for own in names[:-1]]))
    ends = [own[places].reshape(2, -1) for own, (_, places) in zip(own_codes, used, strict=True)]

    def joined(columns: list[Any]) -> Any:
        if columns[0] is None:
            return None
        taken = [column.take(own) for column, own in zip(columns, rows, strict=True)]
        return np.concatenate(taken) if isinstance(taken[0], np.ndarray) else end_to_end(taken)

    reasons = dict.fromkeys(reason for part in parts for reason in part.dropped)
    return replace(
        parts[0],
        ends=np.hstack(ends),
        ids=ids,
        times=replace(parts[0].times, seconds=joined([part.times.seconds for part in parts])),
        event_ids=joined([part.event_ids for part in parts]),
        types=joined([part.types for part in parts]),
        values=joined([part.values for part in parts]),
        dropped={reason: sum(part.dropped.get(reason, 0) for part in parts) for reason in reasons},
    )


def _are_numbers(files: list[Any], column: str) -> bool:
    fields = [field for file in files for field in pq.read_schema(file) if field.name == column]
    kinds = pa.types.is_integer, pa.types.is_floating
    return bool(fields) and all(any(is_kind(f.type) for is_kind in kinds) for f in fields)


def _reading(rows: EventRows) -> tuple[object, ...]:
    return rows.plan.columns, rows.plan.options, rows.times.unit
