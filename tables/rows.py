"""Choosing a table's rows: leaving out notes, and keeping what `--only` asks for."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spreadcast.core.errors import InputError, NoRows
from spreadcast.tables.columns import chosen_column
from spreadcast.tables.formats.layout import COMMENT, is_comment
from spreadcast.tables.table import Table, matches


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
        same = [pc.equal(table.columns[i], table.names[i]) for i in (1, -1)]
        notes["repeated header"] = pc.and_(*same).to_numpy()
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
    columns = [column.filter(keep) for column in table.columns]
    return replace(table, columns=columns, row_numbers=np.asarray(table.row_numbers)[keep])
