"""Tables of cascades: cascade, user and time, and optionally parent, stance and topic."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from spreadcast.tables.columns import (
    chosen_column,
    columns_named,
    find_column,
    listing,
    one_of,
    plain_name,
    spellings,
)
from spreadcast.tables.errors import notices
from spreadcast.tables.event_columns import ends_by_name, known_names, paired_source, time_column
from spreadcast.tables.ids import read_ids
from spreadcast.tables.reader import read_table
from spreadcast.tables.rows import only, without_notes
from spreadcast.tables.settings import ReadSettings
from spreadcast.tables.stances import read_stances
from spreadcast.tables.table import Table
from spreadcast.tables.times import Times

_EXPORTED_ROOTS = spellings(
    "root original originalpost originaltweet retweetedstatus conversation", ("id", "mid")
)
_HEAD_ROWS, _MOSTLY_DISTINCT = 100_000, 0.8
NAMES = {
    "cascade": spellings("cascade thread root rumor rumour story item post"),
    "user": spellings("user node account author uid username"),
    "parent": spellings("parent"),
    "stance": spellings("stance attitude", ("",)),
    "topic": spellings("topic"),
}


@dataclass(frozen=True)
class CascadeRows:
    """Codes into the lists beside them, -1 where a cell is empty."""

    origin: str
    cascade: np.ndarray
    names: pa.Array
    user: np.ndarray
    parent: np.ndarray
    users: pa.Array
    times: Times
    stance: np.ndarray
    topic: np.ndarray
    topics: pa.Array
    noted: dict[str, int]


def read_cascade_rows(data: Any, how: ReadSettings, with_stances: bool = False) -> CascadeRows:
    """Without a cascade column, the whole table is one cascade."""
    known = known_names(how).union(*NAMES.values())
    table = only(without_notes(read_table(data, known, how.encoding)), how.only)
    found = {role: find_column(table, role, NAMES[role]) for role in ("stance", "topic")}
    found["parent"], found["user"] = _parent_and_user(table, how)
    found["cascade"] = cascade_column(table, how, found.values())
    if found["cascade"] is None:
        spare = [i for i in columns_named(table, NAMES["cascade"]) if i not in found.values()]
        found["cascade"] = one_of(table, "cascade", spare, "Choose with --cascade.")
    if found["cascade"] is None:
        found["cascade"] = _grouping_column(table, list(found.values()))
    missing = np.full(len(table), -1, np.int32)

    def ids(*roles: str) -> tuple[list[np.ndarray], pa.Array]:
        columns = [column for role in roles if (column := found[role]) is not None]
        if not columns:
            return [missing] * len(roles), pa.array([], pa.string())
        codes, values = read_ids(table, columns)
        return [*codes, missing][: len(roles)], values

    (cascade,), names = ids("cascade")
    if found["cascade"] is None:
        cascade, names = missing + 1, pa.array(["1"])
    (user, parent), users = ids("user", "parent")
    (topic,), topics = ids("topic")
    stance = (
        missing
        if found["stance"] is None or not with_stances
        else read_stances(table, found["stance"])
    )
    times = time_column(table, how)[1]
    return CascadeRows(
        table.origin, cascade, names, user, parent, users, times, stance, topic, topics, table.noted
    )


def cascade_column(table: Table, how: ReadSettings, taken: Collection[int | None]) -> int | None:
    """The chosen column, or the one other that is named like a cascade and whose values repeat."""
    if how.cascade is not None:
        return chosen_column(table, how.cascade, "--cascade")
    if exact := [i for i in columns_named(table, {"cascade", "cascadeid"}) if i not in taken]:
        return exact[0] if len(exact) == 1 else None
    for names in (NAMES["cascade"], _EXPORTED_ROOTS):
        repeating = [
            i
            for i in columns_named(table, names)
            if i not in taken
            and not pa.types.is_nested((head := table.columns[i][:_HEAD_ROWS]).type)
            and len(head.unique()) <= _MOSTLY_DISTINCT * len(head)
        ]
        if repeating:
            return repeating[0] if len(repeating) == 1 else None
    return None


def _parent_and_user(table: Table, how: ReadSettings) -> tuple[int | None, int]:
    """An event log's source is the parent, and its target the user."""
    user = None if how.target else find_column(table, "user", NAMES["user"])
    parent = None if how.source else find_column(table, "parent", NAMES["parent"])
    if user is not None and not how.source:
        return parent if parent is not None else paired_source(table, user), user
    ends = ends_by_name(table, how) | ({} if user is None else {"target": user})
    if "target" not in ends:
        raise table.error(
            f"no user column among {listing(table)}. Name it with --target, and whom each user "
            "heard it from with --source."
        )
    return ends.get("source", parent), ends["target"]


def _grouping_column(table: Table, taken: list[int | None]) -> int | None:
    """Another column of ids whose values repeat, such as `tweet_id`."""
    names = [plain_name(name) for name in table.names]
    spare = [
        i
        for i, name in enumerate(names)
        if i not in taken and name.endswith(("id", "tweet", "message"))
    ]
    repeating = [i for i in spare if len(table.columns[i].unique()) < len(table)]
    column = one_of(table, "cascade", repeating, "Choose with --cascade.")
    told = "none, so all rows are one cascade" if column is None else repr(table.names[column])
    notices.warning(f"{table.origin}: the cascade column is {told}.")
    return column
