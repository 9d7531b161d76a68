"""Tables end to end, with their columns matched by name."""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pyarrow as pa

from spreadcast.core.errors import InputError
from spreadcast.tables.columns import plain_name
from spreadcast.tables.table import Table, as_lists, is_list


def stacked(tables: list[Table]) -> Table:
    """A column that a table lacks is empty there. One whose types differ becomes text."""
    if len(tables) == 1:
        return tables[0]
    parts = [dict(zip(table.names, table.columns, strict=True)) for table in tables]
    names = list(dict.fromkeys(name for part in parts for name in part))
    lengths = list(map(len, tables))
    return replace(
        tables[0],
        names=names,
        columns=[_joined([part.get(name) for part in parts], lengths) for name in names],
        row_numbers=np.concatenate([np.asarray(table.row_numbers) for table in tables]),
        noted=dict(sum((Counter(table.noted) for table in tables), Counter())),
        overfull=next((table.overfull for table in tables if table.overfull), ""),
    )


def one_table(origin: str, tables: list[Table]) -> Table:
    """The tables of several files. A message still names a row's own file."""
    if len(tables) == 1:
        return tables[0]
    file_of_row = np.repeat(np.arange(len(tables), dtype=np.int32), list(map(len, tables)))
    files = [(table.origin, table.row_word) for table in tables]
    tables = list(map(_with_distinct_names, tables))
    return replace(stacked(tables), origin=origin, files=files, file_of_row=file_of_row)


def require_alike(tables: list[Table], known_names: Collection[str]) -> None:
    """Refuse files that differ in a column which may be used, or which has no name."""
    owners = {name: table for table in tables for name in table.names}
    for name, other in owners.items():
        for table in tables:
            matters = plain_name(name) in known_names or not (table.has_header and other.has_header)
            if matters and name not in table.names:
                raise InputError(
                    f"{table.origin} has no column {name!r}, as {other.origin} has. "
                    "Give all files the same columns, or name only those that belong together."
                )


def _with_distinct_names(table: Table) -> Table:
    if len(set(table.names)) < len(table.names):
        raise table.error("two columns have one name, so files cannot be matched. Rename one.")
    return table


def _joined(columns: list[pa.ChunkedArray | None], lengths: list[int]) -> pa.ChunkedArray:
    filled = [c if c is not None and c.null_count < len(c) else None for c in columns]
    if len({column.type for column in filled if column is not None}) > 1:
        has_lists = any(column is not None and is_list(column) for column in filled)
        filled = [None if c is None else _as_text(c, has_lists) for c in filled]
    kind = next((column.type for column in filled if column is not None), pa.string())
    chunks: list[pa.Array] = []
    for column, length in zip(filled, lengths, strict=True):
        chunks += [pa.nulls(length, kind)] if column is None else column.chunks
    return pa.chunked_array(chunks, kind)


def _as_text(column: pa.ChunkedArray, in_lists: bool) -> pa.ChunkedArray:
    try:
        return as_lists(column) if in_lists else column.cast(pa.string())
    except pa.ArrowException:
        texts = [None if cell is None else str(cell) for cell in column.to_pylist()]
        return _as_text(pa.chunked_array([texts], pa.string()), in_lists)
