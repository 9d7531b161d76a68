"""Event tables and lists of pairs, read into codes, ids and seconds."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spreadcast.tables.cascades import cascade_column
from spreadcast.tables.columns import columns_named, plain_name
from spreadcast.tables.event_columns import (
    EVENT_ID_NAMES,
    ITEM_ID_NAMES,
    EventColumns,
    event_columns,
    is_row_number,
    known_names,
    konect_kind,
    pair_columns,
)
from spreadcast.tables.ids import are_integers, read_ids
from spreadcast.tables.reader import read_table
from spreadcast.tables.rows import only, without_notes
from spreadcast.tables.settings import ReadSettings
from spreadcast.tables.table import Table
from spreadcast.tables.times import Times

_CONTACT_SECONDS = 20  # SocioPatterns' badges report at this step


@dataclass(frozen=True)
class EventRows:
    """The usable rows of an event table, in the order of the file."""

    origin: str
    ends: np.ndarray  # (2, rows) codes into `ids`
    ids: pa.Array
    times: Times
    event_ids: pa.ChunkedArray | None
    columns: dict[str, str]
    dropped: dict[str, int]
    directed: bool
    bipartite: bool
    integer_ids: bool


def read_event_rows(data: Any, how: ReadSettings) -> EventRows:
    table = read_table(data, known_names(how), how.encoding, width=3)
    table = without_notes(table)
    id_column, table = _event_id_column(table), only(table, how.only)
    found, times = event_columns(table, how)
    ends, ids = read_ids(table, [found.source, found.target])
    is_spare = id_column not in (found.source, found.target, found.time)
    event_ids = _event_ids(table, id_column, times) if id_column is not None and is_spare else None

    no_id, no_time = (ends < 0), np.isnan(times.seconds)
    empty = no_id.all(axis=0) & no_time
    dropped = {
        why.removesuffix(", dropped"): n
        for why, n in table.noted.items()
        if why.endswith(", dropped")
    }
    is_tree = plain_name(table.names[found.source]).startswith("parent")
    dropped["no parent: a root" if is_tree else "no source or target"] = int(
        (no_id.any(axis=0) & ~empty).sum()
    )
    dropped["no time"] = int((no_time & ~no_id.any(axis=0)).sum())
    keep = ~(no_id.any(axis=0) | no_time)
    if not keep.any():
        raise table.error("it is empty of rows with a source, a target and a time.")
    if not keep.all():
        ends, times = (
            np.array([end[keep] for end in ends]),
            replace(times, seconds=times.seconds[keep]),
        )
        event_ids = None if event_ids is None else event_ids.filter(keep)

    directed, bipartite = _declared_kind(table, found, times)
    roles = {"source": found.source, "target": found.target, "time": found.time}
    if (cascade := cascade_column(table, how, roles.values())) is not None:
        roles["cascade"] = cascade
    return EventRows(
        origin=table.origin,
        ends=ends,
        ids=ids,
        times=times,
        event_ids=event_ids,
        columns={role: table.names[position] for role, position in roles.items()},
        dropped={reason: count for reason, count in dropped.items() if count},
        directed=directed if how.directed is None else how.directed,
        bipartite=bipartite if how.bipartite is None else how.bipartite,
        integer_ids=are_integers(data, table, [found.source, found.target]),
    )


def read_pairs(data: Any, how: ReadSettings) -> tuple[pa.Array, pa.Array]:
    """The source and target ids of a list of pairs, in its order."""
    table = read_table(data, known_names(how), how.encoding)
    ends, ids = read_ids(table, list(pair_columns(table, how)))
    missing = ends < 0
    if (half := missing[0] != missing[1]).any():
        raise table.error("a pair needs both a source and a target.", int(half.argmax()))
    source, target = ends[:, ~missing[0]]
    return ids.take(source), ids.take(target)


def _event_id_column(table: Table) -> int | None:
    for position in columns_named(table, EVENT_ID_NAMES) + columns_named(table, ITEM_ID_NAMES):
        # A bare "id" that counts the rows starts again in each export, and so names nothing.
        if plain_name(table.names[position]) != "id" or not is_row_number(table.columns[position]):
            return position
    return None


def _event_ids(table: Table, position: int, times: Times) -> pa.ChunkedArray:
    ids = pc.utf8_trim_whitespace(table.columns[position].cast(pa.string()))
    ids = pc.if_else(pc.equal(ids, ""), None, ids)
    if plain_name(table.names[position]) in EVENT_ID_NAMES:
        return ids
    # One post may pass between a pair twice, so its id names an event only together with the time.
    return pc.binary_join_element_wise(ids, pa.array(times.seconds).cast(pa.string()), "@")


def _declared_kind(table: Table, found: EventColumns, times: Times) -> tuple[bool, bool]:
    """Whether the file's own layout says that it is directed, and that it is bipartite."""
    kind = konect_kind(table)
    is_contact_list = (
        not table.has_header
        and found.time == 0
        and times.unit in ("epoch seconds", "plain numbers")
        and not (np.diff(times.seconds) % _CONTACT_SECONDS).any()
        and bool((np.abs(np.diff(times.seconds)) == _CONTACT_SECONDS).any())
    )
    has_items = plain_name(table.names[found.target]) in ("item", "itemid")
    return kind != "sym" and not is_contact_list, kind == "bip" or has_items
