"""Where an export keeps a value, and the column that holds it.

A field is a column's name or a path into nested values, with alternatives between `|`; or `Cells`;
or a tuple of fields. In each row, the first alternative that has a value counts.
"""

import dataclasses
import re
from collections.abc import Callable, Iterator, Mapping
from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spreadcast.tables.columns import plain_name
from spreadcast.tables.formats.json_rows import JSON
from spreadcast.tables.formats.nested import TEXTS, columns_at, steps_of
from spreadcast.tables.table import GAP_WORDS, Table, as_lists, encode, is_list, matches

_GAPS = pa.array([*GAP_WORDS, "NA", "None", "null", "nan", "NaN"])


@dataclasses.dataclass(frozen=True)
class Cells:
    """A field that needs more than a path. `where` and `found` make the usual ones."""

    path: str
    split: Callable[[str], list[str]] | None = None  # finds the values in a cell's text
    when: Mapping[str, str] = dataclasses.field(default_factory=dict)


Field = str | Cells | tuple["Field", ...]


def where(path: str, **conditions: str) -> Cells:
    """A path, in the rows where other columns match some patterns in whole and in any case."""
    return Cells(path, when=conditions)


def found(path: str, pattern: str, **conditions: str) -> Cells:
    """Every match of a pattern, or of its group, in the text at a path."""
    return Cells(path, re.compile(pattern).findall, conditions)


def paths_of(field: Field) -> Iterator[str]:
    if isinstance(field, tuple):
        for part in field:
            yield from paths_of(part)
    elif isinstance(field, Cells):
        yield from paths_of((field.path, *field.when))
    elif field:
        yield from field.split("|")


def within(prefix: str, field: Field) -> Field:
    """The same field of an embedded record."""
    if isinstance(field, tuple):
        return tuple(within(prefix, part) for part in field)
    if isinstance(field, Cells):
        return Cells(str(within(prefix, field.path)), field.split)
    return "|".join(f"{prefix}.{path}" for path in paths_of(field))


def position_of(table: Table, path: str) -> int | None:
    """The column of a path. `user_id` stands for `user.id` too, as in flattened records."""
    if path in table.names:
        return table.names.index(path)
    if table.format == JSON:
        return None
    names = list(map(plain_name, table.names))
    return names.index(plain_name(path)) if plain_name(path) in names else None


def column_of(table: Table, field: Field) -> pa.ChunkedArray | None:
    """A field as text or lists of text, with null for a gap. None if the table lacks it."""
    if isinstance(field, Cells):
        return _refined(table, field)
    if isinstance(field, str):
        columns = [_at_path(table, path) for path in paths_of(field)]
    else:
        columns = [column_of(table, part) for part in field]
    present = [column for column in columns if column is not None]
    if any(map(is_list, present)):
        present = list(map(as_lists, present))
    return reduce(_filled_from, present) if present else None


def one_value(table: Table, field: Field) -> pa.ChunkedArray:
    """Each row's first value of a field, or null."""
    column = column_of(table, field)
    if column is None:
        return pa.chunked_array([pa.nulls(len(table), pa.string())])
    return pc.list_element(column, 0) if is_list(column) else column


def all_values(table: Table, field: Field) -> tuple[np.ndarray, pa.ChunkedArray]:
    """Every value of a field, and before them the row of each."""
    column = column_of(table, field)
    if column is None:
        return np.zeros(0, int), pa.chunked_array([], pa.string())
    if not is_list(column):
        return np.flatnonzero(column.is_valid().to_numpy()), column.drop_null()
    counts = pc.list_value_length(column).fill_null(0).to_numpy()
    return np.repeat(np.arange(len(table)), counts), pc.list_flatten(column)


def _filled_from(column: pa.ChunkedArray, other: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.coalesce(column, other) if column.null_count else column


def _at_path(table: Table, path: str) -> pa.ChunkedArray | None:
    position = position_of(table, path)
    column = _inside_cells(table, path) if position is None else table.columns[position]
    if column is None:
        return None
    try:
        column = as_lists(column) if is_list(column) else column.cast(pa.string())
    except pa.ArrowException:  # objects, where a value was looked for
        return None
    if is_list(column):
        return pc.if_else(pc.greater(pc.list_value_length(column), 0), column, None)
    trimmed = pc.utf8_trim_whitespace(column)
    if not trimmed.equals(column):  # else the copy is let go
        column = trimmed
    is_gap = pc.is_in(column, _GAPS)
    return pc.if_else(is_gap, None, column) if pc.any(is_gap).as_py() else column


def _inside_cells(table: Table, path: str) -> pa.ChunkedArray | None:
    """The rest of a path, in a column of lists of objects or of their text."""
    steps = steps_of(path)
    for length in range(len(steps) - 1, 0, -1) if table.format != JSON else ():
        if (position := position_of(table, ".".join(steps[:length]))) is not None:
            inner = dict(columns_at(table.columns[position].to_pylist(), [steps[length:]]))
            return pa.chunked_array(list(inner.values())) if inner else None
    return None


def _refined(table: Table, cells: Cells) -> pa.ChunkedArray | None:
    column = column_of(table, cells.path)
    if column is None:
        return None
    for path, pattern in cells.when.items():
        holds = matches(one_value(table, path).fill_null(""), f"(?is)^(?:{pattern})$")
        column = pc.if_else(holds, column, None)
    if cells.split is None:
        return column
    codes, texts = encode(pc.binary_join(column, ", ") if is_list(column) else column)
    lists = pa.array([cells.split(text) or None for text in texts.to_pylist()], TEXTS)
    return pa.chunked_array([lists.take(pa.array(codes, mask=codes < 0))])
