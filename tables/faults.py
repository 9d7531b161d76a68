"""Faults that cost no event, and so stop nothing."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spreadcast.core.errors import notices
from spreadcast.tables.columns import chosen_column
from spreadcast.tables.event_columns import ENDS
from spreadcast.tables.table import GAP_WORDS, RowError, Table
from spreadcast.tables.values.times import Times

Read = TypeVar("Read")

_MOST_TRIES = 10
_EARLIEST_SECONDS = 3e8  # 1979


def read_past_faults(table: Table, roles: dict[str, int], read: Callable[[Table], Read]) -> Read:
    """Read a table, and again without its time and ids for each faulty row that is no event."""
    for _ in range(_MOST_TRIES):
        try:
            return read(table)
        except RowError as error:
            is_spare = _has_gap(table, roles)
            if not is_spare[error.row]:
                raise
            notices.warning(f"{error} As the row is no event, it is left out.")
            table = _blanked(table, roles, np.arange(len(table)) == error.row)
    notices.warning(f"{table.origin} has many such faults, so only its events are read.")
    return read(_blanked(table, roles, is_spare))


def may_be_overfull(table: Table, roles: dict[str, int], only: str | None) -> bool:
    """Whether the time is the last column in use, and some follow it.

    Surplus fields before the time would have pushed something else into its place.
    """
    used = [
        *roles.values(),
        *([chosen_column(table, only.partition("=")[0], "--only")] if only else []),
    ]
    return max(used) == roles.get("clock", roles["time"]) < len(table.names) - 1


def require_aligned(table: Table, times: Times) -> None:
    """Any number could be a plain step, so only dates of our era show that a row is aligned."""
    if table.overfull and not (times.calendar and np.nanmin(times.seconds) > _EARLIEST_SECONDS):
        table.checked()


def _has_gap(table: Table, roles: dict[str, int]) -> np.ndarray:
    ends = (table.columns[roles[end]].cast(pa.string()).fill_null("") for end in ENDS)
    gaps = [pc.is_in(pc.utf8_trim_whitespace(end), pa.array(GAP_WORDS)) for end in ends]
    return pc.or_(*gaps).to_numpy()


def _blanked(table: Table, roles: dict[str, int], rows: np.ndarray) -> Table:
    columns = list(table.columns)
    for role in (*ENDS, "time"):
        columns[roles[role]] = pc.if_else(rows, None, columns[roles[role]])
    return replace(table, columns=columns)
