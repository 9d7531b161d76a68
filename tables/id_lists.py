"""Lists of ids that a question is about, or that it leaves out, read by the plan of their log."""

import os
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from spreadcast.core.errors import InputError, NoRows
from spreadcast.tables.columns import columns_named, listing, plain_name, spellings
from spreadcast.tables.event_columns import ENDS, USUAL_NAMES, known_names
from spreadcast.tables.formats.typed import FRAME, is_frame
from spreadcast.tables.pairs import pair_rows, starts_with_words
from spreadcast.tables.plan import Earlier
from spreadcast.tables.reader import Reader
from spreadcast.tables.rows import one_value_a_row, without_notes
from spreadcast.tables.settings import ReadSettings
from spreadcast.tables.table import Table, cell_text
from spreadcast.tables.values.people import NOBODY, read_people

_NODE_NAMES = spellings("node nodes user users account accounts") | {"id", "ids"}


class Exclusions(NamedTuple):
    pairs: tuple[pa.Array, pa.Array] = (NOBODY, NOBODY)
    accounts: pa.Array = NOBODY
    side: str | None = None  # "source" or "target", if the accounts' column is named as one

    def bars(self, sources: pa.Array, targets: pa.Array) -> np.ndarray:
        """Which pairs of ids are left out."""
        joined = (
            pc.binary_join_element_wise(*ends, "\0") for ends in ((sources, targets), self.pairs)
        )
        barred = [pc.is_in(*joined)]
        for side, ids in zip(ENDS, (sources, targets), strict=True):
            if self.side in (None, side):
                barred.append(pc.is_in(ids, self.accounts))
        return np.any([column.to_numpy(zero_copy_only=False) for column in barred], axis=0)


def is_table(data: Any) -> bool:
    return isinstance(data, os.PathLike) or is_frame(data)


def read_id_list(data: Any, side: str, how: ReadSettings, log: Earlier) -> pa.Array:
    """The distinct ids of a path, a table or a collection, in order and in the log's spelling."""
    table = _open(data, how, log)
    if table is None:
        return NOBODY
    columns = _columns_of(table, side, log) or columns_named(table, _NODE_NAMES)
    if len(table.names) > 1 and len(columns) != 1:
        raise table.error(
            f"the {side}s could be in any of {listing(table, columns)}. Give one id a line, or "
            f"name their column {side!r}."
        )
    return _ids(table, columns[0] if columns else 0, how, log)


def read_exclusions(data: Any, how: ReadSettings, log: Earlier) -> Exclusions:
    """Pairs, or else accounts: those are a single column, or the only one that names users."""
    table = _open(data, how, log)
    if table is None:
        return Exclusions()
    sides = {side: _columns_of(table, side, log) for side in ENDS}
    people = {*sides["source"], *sides["target"], *columns_named(table, _NODE_NAMES)}
    are_both_named = how.source is not None and how.target is not None
    if len(table.names) > 1 and (len(people) != 1 or are_both_named):
        return Exclusions(pairs=pair_rows(table, how, log))
    if len(table.names) > 1 and any(sides.values()):
        raise table.error(
            f"{listing(table)} could be pairs, or accounts with notes. Name the columns of pairs "
            "'source' and 'target', and a column of accounts 'node'."
        )
    side = next((side for side, columns in sides.items() if columns), None)
    return Exclusions(accounts=_ids(table, min(people, default=0), how, log), side=side)


def _open(data: Any, how: ReadSettings, log: Earlier) -> Table | None:
    """None where there is no row: a list may well be empty tonight."""
    if not (is_table(data) or isinstance(data, str)):
        data = _as_frame(data)
    if isinstance(data, pd.DataFrame) and data.empty:
        return None
    words = known_names(how) | log.plan.header_words | _NODE_NAMES | {"sources", "targets"}
    try:
        table, _ = Reader(words, how, width=1).read(data)
    except NoRows:
        return None
    return without_notes(table.checked())


def _as_frame(items: Any) -> pd.DataFrame:
    if not pd.api.types.is_list_like(items):
        raise InputError(f"Expected a list of ids, a table or a path, not {items!r}.")
    rows = sorted(items, key=str) if isinstance(items, set | frozenset) else list(items)
    are_pairs = [isinstance(row, tuple | list | np.ndarray) for row in rows]
    if not any(are_pairs):
        return pd.DataFrame({"node": list(map(cell_text, rows))})
    if not all(are_pairs):
        raise InputError("Give a list of pairs or a list of ids, not one that mixes them.")
    return pd.DataFrame(rows)


def _columns_of(table: Table, side: str, log: Earlier) -> list[int]:
    """The columns that are named as the log's own source or target is, or else as is usual."""
    if not table.has_header:
        return []
    own = columns_named(table, {plain_name(log.plan.columns.get(side, side))})
    return own or columns_named(table, USUAL_NAMES[side] | {f"{side}s"})


def _ids(table: Table, column: int, how: ReadSettings, log: Earlier) -> pa.Array:
    table = one_value_a_row(table, [column], how.id_separator)
    (codes,), names, _ = read_people(table, [column], how, log.ids)
    ids = names.take(codes[codes >= 0])
    if not table.has_header and table.format != FRAME and starts_with_words([ids], log.ids):
        raise table.error(
            f"{ids[0].as_py()!r} could be a column's name, or a user who is not in the log. Make "
            "the first line 'node'.",
            0,
        )
    return ids.unique()
