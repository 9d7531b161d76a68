"""Node tables, read into one: a row for each node and time, and a column for each attribute."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from spreadcast.core import limits
from spreadcast.core.errors import NoRows, notices
from spreadcast.tables.attributes.kinds import IDS, kind_of, read_cells
from spreadcast.tables.columns import columns_named, listing, plain_name, spellings
from spreadcast.tables.event_columns import ENDS
from spreadcast.tables.plan import Earlier
from spreadcast.tables.reader import Reader
from spreadcast.tables.rows import without_notes
from spreadcast.tables.settings import ReadSettings
from spreadcast.tables.table import Table, encode
from spreadcast.tables.time_columns import read_time
from spreadcast.tables.values.people import read_people

NODE, SIDE, SINCE = KEYS = ("node", "side", "since")  # the other columns are attributes
BOTH_SIDES = ""
_OTHER_ID_NAMES = spellings("user account", ("", "id")) | {"id"}
_SINCE_NAMES = frozenset({"since", "validfrom", "asof", "time", "timestamp"})

Kinds = dict[str, str]  # of each attribute, by its name


class NodeRows(NamedTuple):
    """A row without a time has a `since` of minus infinity. A gap is null."""

    rows: pa.Table
    kinds: Kinds


def read_node_tables(data: Any, how: ReadSettings, log: Earlier, known: Kinds | None) -> NodeRows:
    """One table or a list of them. `known` has the attributes that earlier tables had."""
    parts, kinds = [], dict(known or {})
    for one in data if isinstance(data, list | tuple) else [data]:
        part = _read(one, how, log, kinds, may_add=known is None)
        if part is not None:
            parts.append(part.rows)
            kinds |= part.kinds
    limits.enforce(len(kinds), limits.ATTRIBUTES, "The number of attributes", "Leave some out.")
    nothing = pa.schema({NODE: pa.string(), SIDE: pa.string(), SINCE: pa.float64()}).empty_table()
    return NodeRows(pa.concat_tables([nothing, *parts], promote_options="default"), kinds)


def _read(
    data: Any, how: ReadSettings, log: Earlier, kinds: Kinds, may_add: bool
) -> NodeRows | None:
    words = spellings(NODE) | _OTHER_ID_NAMES | log.plan.header_words | set(ENDS)
    try:
        plain = ReadSettings(encoding=how.encoding)
        table, _ = Reader(words, plain).read(data)
    except NoRows:
        if may_add:
            raise
        return None
    table = without_notes(table.checked())
    key, side = _id_column(table, how, log)
    (codes,), ids, _ = read_people(table, [key], replace(how, id_separator="none"), log.ids)
    dated = [i for i in columns_named(table, _SINCE_NAMES) if i != key]
    since = _since(table, dated, how, log)
    attributes = _attribute_columns(table, [key, *dated], kinds, may_add)
    dates = replace(how, time_format=None)
    cells = {name: read_cells(table, at, kind, dates) for name, (at, kind) in attributes.items()}
    kept = _usable_rows(table, codes, since, cells)
    columns = {NODE: ids.take(codes[kept]), SIDE: pa.repeat(side, len(kept)), SINCE: since[kept]}
    rows = pa.table(columns | {name: column.take(kept) for name, column in cells.items()})
    return NodeRows(rows, {name: kind for name, (_, kind) in attributes.items()})


def _id_column(table: Table, how: ReadSettings, log: Earlier) -> tuple[int, str]:
    """The column of ids; and in a bipartite log, the side that its name gives."""
    sides = {
        position: side
        for side in ENDS
        for position in columns_named(table, {side, plain_name(log.plan.columns.get(side, side))})
    }
    candidates = (columns_named(table, spellings(NODE, ("", "id"))), list(sides))
    found = next(filter(None, candidates), None) or columns_named(table, _OTHER_ID_NAMES)
    if len(found) != 1 or not table.has_header:
        raise table.error(
            f"a node table needs a header with one column 'node', not {listing(table)}."
        )
    return found[0], sides.get(found[0], BOTH_SIDES) if how.bipartite else BOTH_SIDES


def _since(table: Table, dated: list[int], how: ReadSettings, log: Earlier) -> np.ndarray:
    if not dated:
        return np.full(len(table), -np.inf)
    if len(dated) > 1:
        raise table.error(
            f"a row could hold from any of {listing(table, dated)}. Rename all but one."
        )
    times = read_time(table, {"time": dated[0]}, how)
    if times.calendar != log.plan.calendar and times.is_filled:
        raise table.error(
            f"{table.names[dated[0]]!r} says from when a row holds, but its times are not of the "
            "log's kind. Write them as the log does, or rename the column if it is an attribute."
        )
    return np.where(np.isnan(times.seconds), -np.inf, times.seconds)


def _attribute_columns(
    table: Table, taken: list[int], kinds: Kinds, may_add: bool
) -> dict[str, tuple[int, str]]:
    """Each attribute's position and kind. A name that has come before keeps its kind."""
    earlier = {plain_name(name): name for name in kinds}
    found: dict[str, tuple[int, str]] = {}
    for position in (i for i in range(len(table.names)) if i not in taken):
        header = table.names[position].strip()
        name = earlier.get(plain_name(header), f"{header}_" if header in KEYS else header)
        if name in found:
            raise table.error(f"the column {header!r} comes twice.")
        kind = kinds.get(name) or (kind_of(table, position) if may_add else None)
        if kind not in (None, IDS):
            found[name] = position, kind
        elif not may_add:
            notices.warning(
                f"{table.origin}: {header!r} is no attribute of this run, and is ignored."
            )
        else:
            why = "differs in every row, as an id does" if kind else "has nothing to read"
            notices.warning(f"{table.origin}: {header!r} {why}, and is ignored.")
    if not found:
        raise table.error(f"there is no attribute among {listing(table)}.")
    return found


def _usable_rows(
    table: Table, codes: np.ndarray, since: np.ndarray, cells: dict[str, pa.Array]
) -> np.ndarray:
    """The rows with an id, each once. Two that disagree about one node and time are refused."""
    rows = pd.DataFrame({NODE: codes, SINCE: since})[codes >= 0]
    repeated = rows[rows.duplicated(keep=False)]
    values = {
        name: encode(column.take(repeated.index.to_numpy()))[0] for name, column in cells.items()
    }
    versions = repeated.assign(**values).drop_duplicates()
    if (clash := versions.duplicated([NODE, SINCE])).any():
        raise table.error(
            "this id has another row above, with other values. Keep one, or say from when each "
            "holds in a column 'since'.",
            clash.idxmax(),
        )
    if copies := len(repeated) - len(versions):
        notices.warning(f"{table.origin}: {copies:,} rows repeat earlier ones, and count once.")
    return rows.index[~rows.duplicated()].to_numpy()
