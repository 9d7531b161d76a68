"""Tables that spreadcast wrote and that come back to it, perhaps by way of other tools."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pyarrow as pa

from spreadcast.core.errors import InputError
from spreadcast.tables.columns import columns_named, listing, plain_name
from spreadcast.tables.plan import Earlier
from spreadcast.tables.reader import Reader
from spreadcast.tables.rows import keep_rows, without_notes
from spreadcast.tables.settings import ReadSettings
from spreadcast.tables.table import Table, matches
from spreadcast.tables.values.numbers import is_numeric, read_numbers
from spreadcast.tables.values.people import read_people
from spreadcast.tables.values.times import read_times


def open_returned(data: Any, names: Collection[str]) -> Table:
    """The log's own columns, encoding and time format do not apply to such a table."""
    try:
        table, _ = Reader(set(map(plain_name, names)), ReadSettings()).read(data)
    except InputError as error:
        cause, advice, _ = error.args[0].rpartition("Name its encoding")
        if not advice:
            raise
        raise InputError(f"{cause}Save it as UTF-8.") from None  # there is no such option here
    table = without_notes(table.checked())
    if not table.is_delimited:
        return table
    return keep_rows(table, np.any([matches(column, r"\S") for column in table.columns], axis=0))


def column_of(table: Table, name: str) -> int | None:
    found = columns_named(table, {plain_name(name)})
    if len(found) > 1:
        raise table.error(f"{name!r} could be any of {listing(table, found)}. Keep one of them.")
    return found[0] if found else None


def require_columns(table: Table, names: Collection[str], remedy: str) -> list[int]:
    found = [column_of(table, name) for name in names]
    for name, position in zip(names, found, strict=True):
        if position is None:
            raise table.error(f"there is no column {name!r} among {listing(table)}. {remedy}")
    return [position for position in found if position is not None]


def filled(table: Table, position: int, values: np.ndarray) -> np.ndarray:
    """The values that were read from a column, unless one is missing."""
    _refuse_gaps(table, position, np.isnan(values))
    return values


def id_columns(table: Table, columns: list[int], log: Earlier) -> list[pa.Array]:
    """Each column's ids, in the log's spelling."""
    how = ReadSettings(id_separator="none", id_case=log.plan.settings({}).id_case or "keep")
    codes, ids, _ = read_people(table, columns, how, log.ids)
    for position, own in zip(columns, codes, strict=True):
        _refuse_gaps(table, position, own < 0)
    return [ids.take(own) for own in codes]


def time_column(table: Table, position: int, log: Earlier) -> np.ndarray:
    """Seconds, as they were written; or dates, if they have been made into those since."""
    column = table.columns[position]
    if is_numeric(column):
        return filled(table, position, read_numbers(table, position))
    how = ReadSettings(timezone=log.plan.settings({}).timezone)
    return filled(table, position, read_times(table, position, column, how).seconds)


def _refuse_gaps(table: Table, position: int, is_gap: np.ndarray) -> None:
    if is_gap.any():
        cause = f"{table.names[position]!r} is empty. Fill in the cell."
        raise table.error(cause, int(is_gap.argmax()))
