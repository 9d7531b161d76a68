"""Edge lists: source and target, and optionally a probability or a weight."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spreadcast.core.errors import notices
from spreadcast.tables.columns import columns_named, find_column, listing, spellings
from spreadcast.tables.edge_weights import EdgeWeights, read_edge_weights, unnamed_time
from spreadcast.tables.event_columns import (
    USUAL_NAMES,
    konect_kind,
    pair_columns,
    time_column,
)
from spreadcast.tables.logs import open_log
from spreadcast.tables.rows import keep_rows, one_value_a_row
from spreadcast.tables.settings import ReadSettings
from spreadcast.tables.table import Table
from spreadcast.tables.values.ids import are_integers, read_ids
from spreadcast.tables.values.people import read_people

_FOLLOWER, _FOLLOWED = spellings("follower"), spellings("followed followee following follows")


class EdgeRows(NamedTuple):
    ends: np.ndarray  # (2, rows) codes into `ids`: sender, receiver
    ids: pa.Array
    weights: EdgeWeights
    cascades: pa.Array | None
    directed: bool
    integer_ids: bool
    time: np.ndarray | None
    table: Table
    rows: np.ndarray  # of the table


def read_edge_rows(data: Any, how: ReadSettings, follows: bool) -> EdgeRows:
    """Read each row of an edge list, and say which columns are ignored."""
    log = open_log(data, how, None, _FOLLOWER | _FOLLOWED, width=2)
    table, how = log.table.checked(), log.how
    if log.roles:
        links = [pc.is_valid(end).to_numpy() for end in table.columns[:2]]
        table = keep_rows(
            replace(table, names=table.names[:3], columns=table.columns[:3]), links[0] & links[1]
        )
        how = replace(how, target=None, time=None)
    if konect_kind(table) == "bip":
        raise table.error("nothing spreads further than one step in a bipartite graph.")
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
    table = one_value_a_row(table, columns, how.id_separator)
    ends, ids, _ = read_people(table, columns, how)
    if (half := (ends[0] < 0) != (ends[1] < 0)).any():
        raise table.error("an edge needs both a source and a target.", int(half.argmax()))
    keep = ends[0] >= 0

    spare = [column for column in range(len(table.names)) if column not in columns]
    time = None
    timed: list[int] = []
    if table.has_header:
        if len(columns_named(table, USUAL_NAMES["time"])) == 1:
            timed, times = time_column(table, how)
            time = times.seconds[keep]
    elif (column := unnamed_time(table, spare)) is not None:
        timed, times = time_column(table, replace(how, time=str(column + 1)))
        time = times.seconds[keep]
    spare = [column for column in spare if column not in timed]
    weights = read_edge_weights(table, spare, keep)
    cascades = None
    if (cascade := find_column(table, "cascade", spellings("cascade"))) is not None:
        codes, names = read_ids(table, [cascade])
        cascades = names.take(pa.array(codes[0][keep], mask=codes[0][keep] < 0))
    if ignored := [column for column in spare if column not in (weights.column, cascade)]:
        notices.warning(f"{table.origin}: ignored columns: {listing(table, ignored)}.")
    return EdgeRows(
        ends[:, keep],
        ids,
        weights,
        cascades,
        konect_kind(table) != "sym" and table.directed is not False,
        are_integers(table, columns),
        time,
        table,
        np.flatnonzero(keep),
    )
