"""Edge lists: source and target, and optionally a probability."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from spreadcast.tables.columns import columns_named, find_column, spellings
from spreadcast.tables.event_columns import (
    KNOWN_NAMES,
    USUAL_NAMES,
    konect_kind,
    pair_columns,
    time_column,
)
from spreadcast.tables.ids import are_integers, read_ids
from spreadcast.tables.numbers import is_numeric, read_numbers
from spreadcast.tables.reader import read_table
from spreadcast.tables.rows import without_notes
from spreadcast.tables.settings import ReadSettings

_FOLLOWER, _FOLLOWED = spellings("follower"), spellings("followed followee following follows")
_PROBABILITY = spellings("probability prob p", ("",))


class EdgeRows(NamedTuple):
    ends: np.ndarray  # (2, rows) codes into `ids`: sender, receiver
    ids: pa.Array
    probability: np.ndarray | None
    cascades: pa.Array | None
    directed: bool
    integer_ids: bool
    time: np.ndarray | None


def read_edge_rows(data: Any, how: ReadSettings, follows: bool) -> EdgeRows:
    table = without_notes(read_table(data, KNOWN_NAMES | _FOLLOWER | _FOLLOWED, how.encoding))
    follower, followed = (
        find_column(table, "follower", _FOLLOWER),
        find_column(table, "followed", _FOLLOWED),
    )
    if len(table.names) == 2 and (follower is None) != (followed is None):
        follower, followed = (0, 1) if follower == 0 or followed == 1 else (1, 0)
    if follower is not None and followed is not None and not (how.source or how.target):
        columns = [followed, follower]
    else:
        columns = list(pair_columns(table, how))[:: -1 if follows else 1]
    ends, ids = read_ids(table, columns)
    if (half := (ends[0] < 0) != (ends[1] < 0)).any():
        raise table.error("an edge needs both a source and a target.", int(half.argmax()))
    keep = ends[0] >= 0

    column, probability = find_column(table, "probability", _PROBABILITY), None
    if (
        column is None
        and not table.has_header
        and len(table.names) == 3
        and is_numeric(table.columns[2])
    ):
        third = read_numbers(table, 2)[keep]
        column = 2 if ((third > 0) & (third < 1)).any() and not (third > 1).any() else None
    if column is not None:
        values = read_numbers(table, column)
        if (bad := keep & ~((values >= 0) & (values <= 1))).any():
            row = int(bad.argmax())
            raise table.error(
                f"the probability {table.columns[column][row]} is not in [0, 1].", row
            )
        probability = values[keep]
    cascades = time = None
    if len(columns_named(table, USUAL_NAMES["time"])) == 1:
        time = time_column(table, how)[1].seconds[keep]
    if (column := find_column(table, "cascade", spellings("cascade"))) is not None:
        codes, names = read_ids(table, [column])
        cascades = names.take(pa.array(codes[0][keep], mask=codes[0][keep] < 0))
    return EdgeRows(
        ends[:, keep],
        ids,
        probability,
        cascades,
        konect_kind(table) != "sym",
        are_integers(data, table, columns),
        time,
    )
