"""Tables of cascades: cascade, user and time, and optionally parent, stance and topic."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from spreadcast.core.errors import notices
from spreadcast.tables.cascade_details import detail_columns, read_details
from spreadcast.tables.cells import overlap, sample
from spreadcast.tables.columns import (
    chosen_column,
    columns_named,
    find_column,
    listing,
    one_of,
    plain_name,
    sole_column,
    spellings,
)
from spreadcast.tables.event_columns import (
    AUTHOR_NAMES,
    ENDS,
    USUAL_NAMES,
    chosen_roles,
    paired_source,
    require_people,
    time_roles,
    usual_ends,
)
from spreadcast.tables.logs import open_log
from spreadcast.tables.matching import (
    has_filter_column,
    matched_roles,
    named_like,
    require_roles,
    require_same_clock,
    unmatched,
    with_matched_time,
)
from spreadcast.tables.plan import Earlier, ReadingPlan
from spreadcast.tables.rows import keep_rows, one_value_a_row, only
from spreadcast.tables.settings import ReadSettings
from spreadcast.tables.table import Table
from spreadcast.tables.time_columns import read_time
from spreadcast.tables.values.ids import read_ids
from spreadcast.tables.values.people import NOBODY, People, read_people, without_gap_words
from spreadcast.tables.values.stances import read_stances
from spreadcast.tables.values.times import Times

_EXPORTED_ROOTS = spellings(
    "root original originalpost originaltweet retweetedstatus conversation", ("id", "mid")
)
_SHARED_THINGS = spellings("tweet message status", ("", "id"))
_SAMPLE_ROWS = 100_000
_MOSTLY_DISTINCT = 0.8
NAMES = {
    "cascade": spellings("cascade thread root rumor rumour story item post"),
    "user": AUTHOR_NAMES,
    "parent": spellings("parent"),
    "stance": spellings("stance attitude", ("",)),
    "topic": spellings("topic"),
}


@dataclass(frozen=True)
class CascadeRows:
    """Codes into the lists beside them, -1 where a cell is empty."""

    cascade: np.ndarray
    names: pa.Array
    user: np.ndarray
    parent: np.ndarray
    users: pa.Array
    time: np.ndarray
    stance: np.ndarray
    topic: np.ndarray
    topics: pa.Array
    usable: np.ndarray  # which rows are to be kept
    details: pa.Table | None = None  # each row's text, and the facts of its user's account


class CascadeTable(NamedTuple):
    """A table of cascades, and how it was read."""

    table: Table
    rows: CascadeRows
    plan: ReadingPlan
    time_unit: str
    ignored: list[str]
    posts: pd.DataFrame | None
    how: ReadSettings  # with what its format implies


def read_cascade_table(
    data: Any, how: ReadSettings, with_stances: bool, earlier: Earlier | None = None
) -> CascadeTable:
    """Read a first file, or one that goes on from `earlier`."""
    log = open_log(
        data, how, earlier, frozenset().union(*NAMES.values()), width=2, of_cascades=True
    )
    table, how = log.table.checked(), log.how
    if earlier:
        table = named_like(table, earlier.plan)
        # A story that is still spreading has no label yet.
        how = how if has_filter_column(table, earlier.plan, how) else replace(how, only=None)
    roles = log.roles or (
        _later_roles(table, how, earlier.plan) if earlier else _first_roles(table, how)
    )
    if log.roles and "cascade" not in roles:
        raise table.error("its posts have no ids and no threads. Name their story with --cascade.")
    for role in ("topic", "stance") if with_stances else ("topic",):
        column = find_column(table, role, NAMES[role])
        if column is not None:
            roles[role] = column
    table = only(table, how.only)
    if log.roles:  # a post's other links are events, but no further part in its cascade
        table = keep_rows(table, table.columns[roles["cascade"]].is_valid().to_numpy())
    table = one_value_a_row(table, [roles["target"]], how.id_separator)
    times = read_time(table, roles, how)
    if earlier:
        require_same_clock(table, earlier.plan, times)
    known = earlier.ids if earlier else NOBODY
    people = read_people(table, [roles[end] for end in ENDS if end in roles], how, known)
    if "source" in roles:
        people = without_gap_words(people, known)
    return CascadeTable(
        table,
        cascade_rows(table, roles, people, times),
        log.plan(table, roles, times, replace(how, id_case=people.id_case)),
        times.unit,
        replace(log, how=how).ignored_beside(roles | detail_columns(table, roles.values())),
        log.timed_posts(table, times),
        how,
    )


def cascade_rows(table: Table, roles: dict[str, int], people: People, times: Times) -> CascadeRows:
    """`people` are the parents, if any, and the users. Without a cascade column, all is one."""
    missing = np.full(len(table), -1, np.int32)
    cascade, names = missing + 1, pa.array(["1"])
    if "cascade" in roles:
        (cascade,), names = read_ids(table, [roles["cascade"]])
    topic, topics = missing, NOBODY
    if "topic" in roles:
        (topic,), topics = read_ids(table, [roles["topic"]])
    user = people.codes[-1]
    return CascadeRows(
        cascade=cascade,
        names=names,
        user=user,
        parent=people.codes[0] if "source" in roles else missing,
        users=people.ids,
        time=times.seconds,
        stance=read_stances(table, roles["stance"]) if "stance" in roles else missing,
        topic=topic,
        topics=topics,
        usable=(cascade >= 0) & (user >= 0) & ~np.isnan(times.seconds),
        details=read_details(table, roles.values()),
    )


def cascade_column(table: Table, how: ReadSettings, taken: Collection[int]) -> int | None:
    """The chosen column, or the one other that is named like a cascade and whose values repeat."""
    if how.cascade is not None:
        return chosen_column(table, how.cascade, "--cascade")
    if exact := [i for i in columns_named(table, {"cascade", "cascadeid"}) if i not in taken]:
        return sole_column(table, "cascade", exact, "--cascade")
    for names in (NAMES["cascade"], _EXPORTED_ROOTS):
        spare = [i for i in columns_named(table, names) if i not in taken]
        if repeating := [i for i in spare if _repeats(table.columns[i], _MOSTLY_DISTINCT)]:
            return sole_column(table, "cascade", repeating, "--cascade")
    return None


def _first_roles(table: Table, how: ReadSettings) -> dict[str, int]:
    roles = _parent_and_user(table, chosen_roles(table, how, ENDS))
    if "target" not in roles:
        raise table.error(
            f"no user column among {listing(table)}. Name it with --target, and whom each user "
            "heard it from with --source."
        )
    roles |= time_roles(table, how)
    return roles | _cascade_role(table, how, roles)


def _later_roles(table: Table, how: ReadSettings, plan: ReadingPlan) -> dict[str, int]:
    roles = matched_roles(table, plan, how, _parent_and_user)
    roles = {role: roles[role] for role in (*ENDS, "time", "clock", "cascade") if role in roles}
    require_roles(table, plan, roles, ["target"])
    roles = with_matched_time(table, plan, how, roles)
    if "source" not in roles:
        roles = _parent_and_user(table, roles)
    if "cascade" not in roles:
        roles |= _cascade_role(table, how, roles)
    _require_no_renamed(table, plan, roles)
    return roles


def _require_no_renamed(table: Table, plan: ReadingPlan, roles: dict[str, int]) -> None:
    """A later file may have no parents, or one story, unless a new column could be those."""
    known = set(map(plain_name, plan.names or ())).union(NAMES["stance"], NAMES["topic"])
    missing = plan.columns.keys() - roles.keys()
    for position, (name, column) in enumerate(zip(table.names, table.columns, strict=True)):
        if position in roles.values() or plain_name(name) in known:
            continue
        if "source" in missing and overlap(sample(column), sample(table.columns[roles["target"]])):
            raise unmatched(table, plan, ["source"])
        if "cascade" in missing and (len(table) == 1 or _repeats(column, 1)):
            raise unmatched(table, plan, ["cascade"])


def _parent_and_user(table: Table, chosen: dict[str, int]) -> dict[str, int]:
    """Add to some known roles the `target`, who is the user, and the `source`, their parent."""

    def spare(names: Collection[str]) -> list[int]:
        return [i for i in columns_named(table, names) if i not in chosen.values()]

    found = dict(chosen)
    if "target" not in found:
        users = spare(NAMES["user"])
        if not users:
            return usual_ends(table, found)
        found["target"] = sole_column(
            table, "user", users + spare(USUAL_NAMES["target"]), "--target"
        )
    if "source" in found:
        return found
    if parents := spare(NAMES["parent"]):
        found["source"] = sole_column(table, "parent", parents, "--source")
        require_people(table, found["source"], found["target"])
    elif (paired := paired_source(table, found["target"])) is not None:
        found["source"] = paired
    elif plain_name(table.names[found["target"]]) not in NAMES["user"]:
        return usual_ends(table, found)
    return found


def _cascade_role(table: Table, how: ReadSettings, roles: dict[str, int]) -> dict[str, int]:
    column = cascade_column(table, how, roles.values())
    spare = [i for i in range(len(table.names)) if i not in roles.values()]
    if column is None:
        named = [i for i in columns_named(table, NAMES["cascade"]) if i in spare]
        shared = [i for i in columns_named(table, _SHARED_THINGS) if i in spare]
        named = named or [i for i in shared if _repeats(table.columns[i], 1)]
        column = one_of(table, "cascade", named, "Choose with --cascade.")
    if column is not None:
        return {"cascade": column}
    ids = [i for i in spare if plain_name(table.names[i]).endswith("id")]
    ids = [i for i in ids if plain_name(table.names[i]) not in NAMES["topic"]]
    if unclear := [i for i in ids if _repeats(table.columns[i], 1)]:
        raise table.error(
            f"no column is named cascade, but {listing(table, unclear)} could be it. Choose with "
            "--cascade, or remove that column if all rows are one cascade."
        )
    notices.warning(f"{table.origin} has no cascade column, so all rows are one cascade.")
    return {}


def _repeats(column: pa.ChunkedArray, most_distinct: float) -> bool:
    """Whether less than this share of the cells are distinct."""
    if pa.types.is_nested(column.type):
        return False
    head = column[:_SAMPLE_ROWS]
    # The first rows settle it where they repeat, which spares a pass over the whole column.
    return any(len(cells.unique()) < most_distinct * len(cells) for cells in (head, column))
