"""A folder of Parquet files of events, read on a cluster in shards of whole files."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from spreadcast.core.array_cache import ArrayCache
from spreadcast.core.errors import InputError
from spreadcast.core.parallel import distribute, shards
from spreadcast.tables.events import EventRows, read_event_rows
from spreadcast.tables.formats.parquet import is_parquet, parquet_files
from spreadcast.tables.reader import Partition
from spreadcast.tables.settings import ReadSettings
from spreadcast.tables.table import encode
from spreadcast.tables.values.people import find_twins
from spreadcast.tables.values.strays import last_trusted

_MOST_SHARDS = 32  # each keeps a few files open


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
        if rows.types is not None or rows.values is not None:
            raise InputError("Types and the marks in values are settled over the whole table.")
        columns = [rows.ends, rows.ids, rows.times.seconds, rows.event_ids]
        ends, ids, seconds, *event_ids = array_cache.keep(
            f"shard-{shard.start}", [column for column in columns if column is not None]
        )
        return replace(
            rows,
            cascades=None,
            ends=ends,
            ids=ids,
            times=replace(rows.times, seconds=seconds),
            event_ids=pa.chunked_array(*event_ids) if event_ids else None,
        )

    if len(files) < 2:
        return []
    try:
        parts = list(distribute(read, shards(len(files), -(-len(files) // _MOST_SHARDS))))
    except InputError:
        return []
    return parts if all(_reading(part) == _reading(parts[0]) for part in parts) else []


def join_shards(parts: list[EventRows], how: ReadSettings) -> EventRows | None:
    """None where the shards leave a doubt about ids or dates, which the whole table settles."""
    codes, ids = encode(pa.chunked_array([part.ids for part in parts]))
    seconds = np.concatenate([part.times.seconds for part in parts])
    if find_twins(ids, parts[0].plan.options["id_case"]) is not None:
        return None
    if how.stray_dates != "keep":
        ordered = np.sort(seconds)
        if last_trusted(ordered, parts[0].times.calendar) < ordered[-1]:
            return None
    own_codes = np.split(codes, np.cumsum([len(part.ids) for part in parts[:-1]]))
    chunks = [c for part in parts if part.event_ids is not None for c in part.event_ids.chunks]
    reasons = dict.fromkeys(reason for part in parts for reason in part.dropped)
    return replace(
        parts[0],
        ends=np.hstack([own[part.ends] for own, part in zip(own_codes, parts, strict=True)]),
        ids=ids,
        times=replace(parts[0].times, seconds=seconds),
        event_ids=pa.chunked_array(chunks) if chunks else None,
        dropped={reason: sum(part.dropped.get(reason, 0) for part in parts) for reason in reasons},
    )


def _reading(rows: EventRows) -> tuple[object, ...]:
    return rows.plan.columns, rows.plan.options, rows.times.unit
