"""Choosing a table's rows: leaving out notes, keeping what `--only` asks for, and cutting lists."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spreadcast.core import limits
from spreadcast.core.errors import InputError, NoRows
from spreadcast.tables.columns import chosen_column
from spreadcast.tables.formats.layout import COMMENT, is_comment
from spreadcast.tables.table import Table, is_list, is_text, matches


def without_notes(table: Table) -> Table:
    """Leave out comment lines and repeats of the header, as in exports joined end to end."""
    if not table.is_delimited:
        return table
    first = table.columns[0]
    notes = {"comment": np.zeros(len(table), bool)}
    if any(pc.any(pc.starts_with(first, mark)).as_py() for mark in "#%"):
        for row in np.flatnonzero(matches(first, COMMENT)):
            notes["comment"][row] = is_comment([column[row].as_py() for column in table.columns])
    if table.has_header and len(table.names) > 1:
        is_header = pc.equal(table.columns[1], table.names[1])
        if pc.any(is_header).as_py():
            is_header = pc.and_(is_header, pc.equal(table.columns[-1], table.names[-1]))
            notes["repeated header"] = is_header.to_numpy()
    keep = ~np.any(list(notes.values()), axis=0)
    if not keep.any():
        raise NoRows(f"{table.origin} is empty below its header.")
    counts = {f"{reason}, dropped": int(rows.sum()) for reason, rows in notes.items()}
    return keep_rows(replace(table, noted=table.noted | counts), keep)


def only(table: Table, condition: str | None) -> Table:
    if condition is None:
        return table
    name, equals, values = condition.partition("=")
    if not equals:
        raise InputError(f"--only {condition!r} must be COLUMN=VALUE, such as label=rumor.")
    column = table.columns[chosen_column(table, name, "--only")]
    if pa.types.is_nested(column.type):
        raise table.error(f"--only needs one value in a cell, but {name!r} holds {column.type}.")
    cells = pc.utf8_trim_whitespace(column.cast(pa.string()))
    keep = pc.is_in(cells, pa.array([value.strip() for value in values.split(",")])).to_numpy()
    table = replace(table, noted=table.noted | {"--only, dropped": int((~keep).sum())})
    if not keep.any():
        some = cells.unique()[:5].to_pylist()
        message = f"{table.origin}: no row has {condition}. Some values: {some}."
        raise NoRows(message, table.dropped)
    return keep_rows(table, keep)


def keep_rows(table: Table, keep: np.ndarray) -> Table:
    if keep.all():
        return table
    return table.at_rows(keep, [column.filter(keep) for column in table.columns])


def one_value_a_row(table: Table, positions: Iterable[int], separator: str | None = None) -> Table:
    """Repeat a row for each value in its lists, or between the separators in its cells."""
    for position in positions:
        lists = table.columns[position]
        if separator not in (None, "none") and is_text(lists):
            lists = _split(lists, separator)
        if not is_list(lists):
            continue
        lengths = pc.list_value_length(lists).fill_null(0).to_numpy()
        copies = np.maximum(lengths, 1)  # an empty list stays, as a gap
        limits.enforce(copies.sum(), limits.ROWS, f"{table.origin}: the row count", "Split it.")
        rows = np.repeat(np.arange(len(table)), copies)
        is_filled = lengths[rows] > 0
        values = pc.list_flatten(lists).take(pa.array(is_filled.cumsum() - 1, mask=~is_filled))
        columns = [values if i == position else c.take(rows) for i, c in enumerate(table.columns)]
        table = table.at_rows(rows, columns)
    return table


def _split(cells: pa.ChunkedArray, separator: str) -> pa.ChunkedArray:
    """A list that Python or JSON has printed loses its brackets and quotes."""
    bare = pc.replace_substring_regex(cells, r"""[][{}'"]""", "")
    cells = pc.utf8_trim(
        pc.if_else(matches(cells, r"^\s*[\[{].*[\]}]\s*$"), bare, cells), separator + " "
    )
    return pc.split_pattern_regex(cells, rf"(?:\s*\Q{separator}\E)+")
