"""Event tables, read into codes, ids and seconds."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from spreadcast.core.errors import NoRows
from spreadcast.tables.cascades import CascadeRows, cascade_column, cascade_rows
from spreadcast.tables.cells import is_row_number
from spreadcast.tables.columns import columns_named, listing, plain_name
from spreadcast.tables.event_columns import (
    ENDS,
    EVENT_ID_NAMES,
    ITEM_ID_NAMES,
    event_roles,
    usual_ends,
)
from spreadcast.tables.event_kinds import NO_COLUMN, chosen_kind_roles, kind_roles, read_types
from spreadcast.tables.faults import may_be_overfull, read_past_faults, require_aligned
from spreadcast.tables.formats.typed import FRAME
from spreadcast.tables.headerless import is_sociopatterns, konect_kind, require_one_numbering
from spreadcast.tables.logs import open_log
from spreadcast.tables.matching import (
    has_filter_column,
    matched_roles,
    named_like,
    require_roles,
    require_same_clock,
    with_matched_time,
)
from spreadcast.tables.plan import Earlier, ReadingPlan
from spreadcast.tables.rows import keep_rows, one_value_a_row, only
from spreadcast.tables.settings import ReadSettings
from spreadcast.tables.table import GAP_WORDS, Table
from spreadcast.tables.time_columns import read_time
from spreadcast.tables.values.ids import are_integers
from spreadcast.tables.values.numbers import read_numbers
from spreadcast.tables.values.people import NOBODY, People, read_people, without_gap_words
from spreadcast.tables.values.strays import settle_strays
from spreadcast.tables.values.times import Times

_FEW_INCOMPLETE_ROWS = 5


@dataclass(frozen=True)
class EventRows:
    """The usable rows of an event table, in the order of the file."""

    origin: str
    ends: np.ndarray  # (2, rows) codes into `ids`
    ids: pa.Array
    times: Times
    event_ids: pa.ChunkedArray | None
    types: pa.ChunkedArray | None
    values: np.ndarray | None
    posts: pd.DataFrame | None
    cascades: CascadeRows | None  # roots and self-loops included
    plan: ReadingPlan
    columns: dict[str, str]  # each role's name in the file
    dropped: dict[str, int]
    ignored: list[str]
    integer_ids: bool


def read_event_rows(
    data: Any, how: ReadSettings, earlier: Earlier | None = None, keep_self_loops: bool = False
) -> EventRows:
    """Read a first file, or one that goes on from `earlier`. Only that may hold no event."""
    log = open_log(data, how, earlier, (), width=3)
    table, how = log.table, log.how
    if log.roles and {how.type, how.value} - {None, NO_COLUMN}:
        raise table.error("an export of posts has types of its own. Leave out --type and --value.")
    if earlier and log.roles is None:
        table = named_like(table, earlier.plan)
    roles = log.roles or (
        _later_roles(table, how, earlier.plan) if earlier else _first_roles(table, how)
    )
    if earlier:
        _require_filter_column(table, earlier.plan, how)
    if not may_be_overfull(table, roles, how.only):
        table.checked()
    columns = [roles[end] for end in ENDS]
    table = _without_removals(only(table, how.only), roles)
    table = one_value_a_row(table, columns, how.id_separator)
    known = earlier.ids if earlier else NOBODY
    times, people = read_past_faults(
        table,
        roles,
        lambda cells: (read_time(cells, roles, how), read_people(cells, columns, how, known)),
    )
    require_aligned(table, times)
    if earlier:
        require_same_clock(table, earlier.plan, times)
    is_tree = plain_name(table.names[roles["source"]]).startswith("parent")
    if is_tree:
        people = without_gap_words(people, known)
    how = _with_kind(table, roles, times, people, replace(how, id_case=people.id_case))

    ends, seconds = people.codes, times.seconds
    has_loops = bool(how.bipartite or keep_self_loops)
    keep, dropped = _usable_rows(ends, seconds, is_tree, has_loops)
    if log.posts is not None:  # the posts that are no event have been counted, by the reason
        del dropped["no source or target"]
    cascades = cascade_rows(table, roles, people, times) if "cascade" in roles else None
    if cascades and not earlier and not cascades.usable.any():
        cascades = None
        del roles["cascade"]
    in_use = keep | cascades.usable if cascades else keep
    if earlier and not in_use.any():
        _refuse_an_empty_column(table, dropped)
    is_stray = settle_strays(
        seconds if in_use.all() else np.where(in_use, seconds, np.nan),
        times.calendar,
        how,
        table.place,
        accepted=earlier.time if earlier else None,
        early=bool(earlier and (seconds < earlier.time[:1]).any()),
    )
    dropped = table.dropped | dropped | {"stray date": int(np.count_nonzero(is_stray & keep))}
    dropped = {reason: count for reason, count in dropped.items() if count}
    keep &= ~is_stray
    if not earlier and not keep.any():
        if log.posts is not None:
            counts = "; ".join(f"{why}: {count:,}" for why, count in dropped.items())
            raise NoRows(
                f"{table.origin} is empty of posts that link two people ({counts}). If other "
                "columns link them, name those with --source and --target."
            )
        if "self-loop" in dropped:
            raise NoRows(f"{table.origin} is empty but for self-loops. Is it --bipartite?")
        raise NoRows(f"{table.origin} is empty of rows with a source, a target and a time.")

    event_ids = _event_ids(table, roles["event_id"]) if "event_id" in roles else None
    types = read_types(table, roles["type"]).filter(keep) if "type" in roles else None
    values = read_numbers(table, roles["value"])[keep] if "value" in roles else None
    if not keep.all():
        ends, seconds = np.array([end[keep] for end in ends]), seconds[keep]
        event_ids = None if event_ids is None else event_ids.filter(keep)
    plan = log.plan(table, roles, times, how)
    return EventRows(
        origin=table.origin,
        ends=ends,
        ids=people.ids,
        times=replace(times, seconds=seconds),
        event_ids=event_ids,
        types=types,
        values=values,
        posts=log.timed_posts(table, times),
        cascades=cascades and replace(cascades, usable=cascades.usable & ~is_stray),
        plan=plan,
        columns=log.columns or plan.columns,
        dropped=dropped,
        ignored=log.ignored_beside(roles),
        integer_ids=are_integers(table, columns),
    )


def _first_roles(table: Table, how: ReadSettings) -> dict[str, int]:
    roles = event_roles(table, how)
    event_id = _event_id_role(table, roles)
    if (cascade := cascade_column(table, how, roles.values())) is not None:
        roles["cascade"] = cascade
    return roles | event_id | kind_roles(table, how, roles | event_id)


def _later_roles(table: Table, how: ReadSettings, plan: ReadingPlan) -> dict[str, int]:
    roles = matched_roles(table, plan, how, usual_ends)
    if plan.post_columns is not None and not roles.keys() >= set(ENDS):
        raise table.error(
            f"the first file was a {plan.options['format']} export, but this one has "
            f"{listing(table)}. Name its tool with --format, or its columns with --source and "
            "--target."
        )
    needs_cascade = "cascade" in plan.columns and plan.post_columns is None
    require_roles(table, plan, roles, [*ENDS, "cascade"] if needs_cascade else ENDS)
    roles = _with_kind_roles(table, how, plan, roles)
    roles = with_matched_time(table, plan, how, roles)
    if plan.names is None:  # release 0.2 did not note the column of event ids
        roles |= _event_id_role(table, {r: at for r, at in roles.items() if r != "cascade"})
    # Numbers that start again in each export cannot tell a new event from a known one.
    if "event_id" in roles and is_row_number(table.columns[roles["event_id"]]):
        del roles["event_id"]
    return {role: roles[role] for role in (*ENDS, "time", *roles)}


def _with_kind_roles(
    table: Table, how: ReadSettings, plan: ReadingPlan, roles: dict[str, int]
) -> dict[str, int]:
    """A later file has a type and a value if the first had, unless an option says none."""
    roles = roles | chosen_kind_roles(table, how)
    for role in ("type", "value"):
        if getattr(how, role) == NO_COLUMN:
            roles.pop(role, None)
        elif role in plan.columns:
            require_roles(table, plan, roles, [role])
        elif role in roles and plan.post_columns is None:
            raise table.error(f"the first file had no --{role}, so this one cannot have one.")
    return roles


def _require_filter_column(table: Table, plan: ReadingPlan, how: ReadSettings) -> None:
    if not has_filter_column(table, plan, how):
        raise table.error(
            f"the first file was read with --only {how.only}, but this one lacks that column. "
            "Add it, or give --only for this file."
        )


def _event_id_role(table: Table, roles: dict[str, int]) -> dict[str, int]:
    named = columns_named(table, EVENT_ID_NAMES) + columns_named(table, ITEM_ID_NAMES)
    spare = [i for i in named if i not in roles.values()]
    spare = [i for i in spare if not pa.types.is_nested(table.columns[i].type)]
    return {"event_id": spare[0]} if spare else {}


def _event_ids(table: Table, position: int) -> pa.ChunkedArray:
    ids = pc.utf8_trim_whitespace(table.columns[position].cast(pa.string()))
    return pc.if_else(pc.is_in(ids, pa.array(GAP_WORDS)), None, ids)


def _without_removals(table: Table, roles: dict[str, int]) -> Table:
    if "sign" not in roles:
        return table
    is_removal = read_numbers(table, roles["sign"]) == -1
    table = replace(table, noted=table.noted | {"removal, dropped": int(is_removal.sum())})
    if is_removal.all():
        raise NoRows(f"{table.origin} is empty but for removals of edges.", table.dropped)
    return keep_rows(table, ~is_removal)


def _usable_rows(
    ends: np.ndarray, seconds: np.ndarray, is_tree: bool, has_loops: bool
) -> tuple[np.ndarray, dict[str, int]]:
    """Which rows are events, and how many are not, by the reason."""
    no_source, no_target = ends < 0
    no_id, no_time = no_source | no_target, np.isnan(seconds)
    is_blank = no_source & no_target & no_time
    is_root = no_source & ~no_target if is_tree else np.zeros(len(seconds), bool)
    keep = ~(no_id | no_time)
    is_loop = np.zeros(len(seconds), bool) if has_loops else keep & (ends[0] == ends[1])
    reasons = {
        "no parent: a root": is_root,
        "no source or target": no_id & ~is_blank & ~is_root,
        "no time": no_time & ~no_id,
        "self-loop": is_loop,
    }
    return keep & ~is_loop, {why: int(np.count_nonzero(rows)) for why, rows in reasons.items()}


def _refuse_an_empty_column(table: Table, dropped: dict[str, int]) -> None:
    """A quiet day may have a few rows that are no event. Many mean that the export went wrong."""
    for reason in ("no time", "no source or target"):
        if dropped.get(reason, 0) > _FEW_INCOMPLETE_ROWS:
            raise table.error(f"{dropped[reason]:,} rows have {reason}, and none is an event.")


def _with_kind(
    table: Table, roles: dict[str, int], times: Times, people: People, how: ReadSettings
) -> ReadSettings:
    """Unless options say so, the file's layout says whether it is directed and bipartite."""
    kind, directed, bipartite = konect_kind(table), how.directed, how.bipartite
    if directed is None:
        if is_sociopatterns(table, roles, times):
            return replace(how, format="sociopatterns", directed=False, bipartite=bool(bipartite))
        directed = table.directed is not False and kind != "sym"
    if bipartite is None:
        bipartite = kind == "bip" or plain_name(table.names[roles["target"]]) in ("item", "itemid")
        if directed and not kind and not table.has_header and table.format != FRAME:
            require_one_numbering(table, people.codes, people.ids)
    return replace(how, directed=directed, bipartite=bipartite)
