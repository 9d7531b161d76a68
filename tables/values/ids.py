"""Ids are text, and come back exactly as they were given."""

import re
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from spreadcast.tables.formats.typed import FRAME
from spreadcast.tables.table import GAP_WORDS, Table, encode, is_list, matches
from spreadcast.tables.values.formulas import unescape_formulas

ROUNDED = r"^\d([.,]\d+)?([Ee]\+\d\d)$"
_TEXT = pa.array([""]).to_pandas().dtype  # as this pandas keeps it
_WITH_POINT = r"^(-?\d+)\.0+$"
_FRACTION = r"^-?\d+\.\d*[1-9]"
_SHEET_ERROR = r"^#(N/A|REF!|NAME\?|VALUE!|DIV/0!|NUM!|NULL!)$"
_UNUSUAL = "|".join([ROUNDED, _SHEET_ERROR, _WITH_POINT, *(f"^{re.escape(w)}$" for w in GAP_WORDS)])


def read_ids(table: Table, columns: list[int]) -> tuple[np.ndarray, pa.Array]:
    """Codes with a row for each column, -1 where a cell is empty; and the ids they point to."""
    chunks = [chunk for column in columns for chunk in _as_text(table, column).chunks]
    codes, raw = encode(pa.chunked_array(chunks, pa.string()))
    ids = pc.utf8_trim_whitespace(raw)
    if table.is_delimited:
        ids = unescape_formulas(ids)
    codes = codes.reshape(len(columns), -1)
    if not matches(ids, _UNUSUAL).any() and ids.equals(raw):
        return codes, ids
    for pattern, cause in (
        (ROUNDED, "was rounded by a spreadsheet. Export the file again with the ids as text."),
        (_SHEET_ERROR, "is a spreadsheet's error value. Mend or delete the row."),
    ):
        if (broken := matches(ids, pattern)).any():
            row, side = np.argwhere(np.append(broken, False)[codes].T)[0]
            raise table.error(f"the id {ids[codes[side, row]].as_py()!r} {cause}", row)
    # pandas writes integers as 7.0 once a cell is empty. Beside 7.1, it is a label of its own.
    whole = without_point(ids)
    if whole is not ids and not matches(ids, _FRACTION).any():
        ids = whole
    ids = pc.if_else(pc.is_in(ids, pa.array(GAP_WORDS)), None, ids)
    if not ids.equals(raw):
        merged, ids = encode(ids)
        codes = np.append(merged, np.int32(-1))[codes]
    return codes, ids


def without_point(ids: pa.Array) -> pa.Array:
    """`7.0` as `7`, and other ids as they are."""
    if not pc.any(pc.match_substring(ids, ".0")).as_py():
        return ids
    return pc.replace_substring_regex(ids, _WITH_POINT, r"\1")


def cased_keys(ids: pa.Array) -> pa.Array:
    """What is the same in all spellings of an id, letter case aside."""
    keys = without_point(ids)
    if pc.all(pc.string_is_ascii(keys)).as_py():
        return keys
    return pc.utf8_normalize(keys, "NFD")  # an accent is stored in two ways that look alike


def are_integers(table: Table, columns: list[int]) -> bool:
    """Whether the ids came as integers in memory. They then go back as integers."""
    return table.format == FRAME and all(
        pa.types.is_integer(table.columns[i].type) for i in columns
    )


def as_given(ids: pa.Array, integers: bool) -> pd.Series:
    return pd.Series(as_column(ids, integers), copy=False)


def as_column(ids: pa.Array, integers: bool) -> Any:
    """The ids as they were given, in an array that pandas takes as it is."""
    if integers and matches(ids, r"^-?\d+$").all():
        return pd.to_numeric(ids.to_numpy(zero_copy_only=False))
    return ids.to_numpy(zero_copy_only=False) if np.dtype(object) == _TEXT else pd.array(ids, _TEXT)


def _as_text(table: Table, position: int) -> pa.ChunkedArray:
    column = table.columns[position]
    if pa.types.is_floating(column.type):
        values = column.to_numpy()
        if (inexact := np.abs(values) >= 2 ** (np.finfo(values.dtype).nmant + 1)).any():
            raise table.error(
                f"the ids in {table.names[position]!r} are floating-point numbers that have lost "
                "digits, as in a spreadsheet. Load them as text.",
                int(inexact.argmax()),
            )
        if (np.nan_to_num(values) % 1 == 0).all():
            column = pa.chunked_array([pa.array(values, from_pandas=True).cast(pa.int64())])
    if is_list(column):
        raise table.error(
            f"the column {table.names[position]!r} holds lists. Write a row for each of their ids."
        )
    try:
        return column.cast(pa.string())
    except pa.ArrowException:
        raise table.error(
            f"the column {table.names[position]!r} holds {column.type}, not ids."
        ) from None
