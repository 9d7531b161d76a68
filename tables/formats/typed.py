"""Tables whose columns have types, in the few plain types that the other readers know."""

import json
import uuid
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from spreadcast.core import limits
from spreadcast.core.errors import InputError, NoRows
from spreadcast.tables.formats.nested import text_column
from spreadcast.tables.table import Table, cell_text, encode

FRAME = "frame"  # the format of a table in memory
_ORIGIN = "the DataFrame"
_PERIOD = "pandas.period"
_BINARY_KINDS = (
    pa.types.is_binary,
    pa.types.is_large_binary,
    pa.types.is_binary_view,
    pa.types.is_fixed_size_binary,
)


def is_frame(data: Any) -> bool:
    """Whether this is a table of pandas, or of any library that speaks Arrow's stream protocol."""
    return hasattr(data, "__arrow_c_stream__")


def read_frame(frame: Any) -> Table:
    """A frame of Polars, DuckDB or Arrow is read without a copy."""
    if isinstance(frame, pd.DataFrame):
        return _read_pandas(frame)
    try:
        rows = pa.chunked_array(frame)
    except pa.ArrowException as error:
        raise InputError(f"{_ORIGIN} cannot be read ({error}).") from None
    if not pa.types.is_struct(rows.type):
        raise InputError(f"Expected a table, not one column of {rows.type}.")
    columns = [
        plain
        for field, column in zip(rows.type, rows.flatten(), strict=True)
        for plain in plain_columns(field.name, column)
    ]
    return typed_table(_ORIGIN, columns, FRAME)


def _read_pandas(frame: pd.DataFrame) -> Table:
    """A named index, or one of dates or periods, is a column too."""
    is_dated = isinstance(frame.index, pd.DatetimeIndex | pd.PeriodIndex)
    if is_dated or any(frame.index.names):
        unnamed = is_dated and frame.index.name is None
        frame = frame.reset_index(names="time" if unnamed else None, allow_duplicates=True)
    has_header = not all(isinstance(name, int) for name in frame.columns)
    names = frame.columns if has_header else range(1, frame.shape[1] + 1)
    columns = [
        plain
        for name, (_, series) in zip(names, frame.items(), strict=True)
        for plain in plain_columns(str(name), _arrow_column(series))
    ]
    return typed_table(_ORIGIN, columns, FRAME, has_header)


def typed_table(
    origin: str, columns: list[tuple[str, pa.ChunkedArray]], format: str, has_header: bool = True
) -> Table:
    rows = len(columns[0][1]) if columns else 0
    if not rows:
        raise NoRows(f"{origin} is empty.")
    limits.enforce(rows, limits.ROWS, f"{origin}: the row count", "Split it.")
    names, values = map(list, zip(*columns, strict=True))
    return Table(origin, names, values, range(1, rows + 1), has_header=has_header, format=format)


def plain_columns(name: str, column: pa.ChunkedArray) -> Iterator[tuple[str, pa.ChunkedArray]]:
    """A struct gives a column for each field, named as in `user.id`."""
    kind = column.type
    if pa.types.is_struct(kind):
        for field, inner in zip(kind, column.flatten(), strict=True):
            yield from plain_columns(f"{name}.{field.name}", inner)
    elif pa.types.is_dictionary(kind):
        # Arrow cannot take from string views, which are how Polars keeps its categories.
        plain = pa.string() if pa.types.is_string_view(kind.value_type) else kind.value_type
        decoded = [chunk.dictionary.cast(plain).take(chunk.indices) for chunk in column.chunks]
        yield from plain_columns(name, pa.chunked_array(decoded, plain))
    elif isinstance(kind, pa.BaseExtensionType):
        stored = pa.chunked_array([chunk.storage for chunk in column.chunks], kind.storage_type)
        if kind.extension_name == _PERIOD:
            stored = _period_starts(stored, kind.freq)
        yield from plain_columns(name, stored)
    elif kind == pa.binary(16):
        yield name, _spelled(column, lambda value: str(uuid.UUID(bytes=value)))
    elif pa.types.is_string_view(kind) or pa.types.is_null(kind):
        yield name, column.cast(pa.string())
    elif any(is_kind(kind) for is_kind in _BINARY_KINDS):
        yield name, _byte_texts(column.cast(pa.binary()))
    else:
        yield name, column


def with_periods_as_dates(field: pa.Field, column: pa.ChunkedArray) -> pa.ChunkedArray:
    """In a file, periods are bare numbers with a note, until pandas has registered their type."""
    notes = field.metadata or {}
    if notes.get(b"ARROW:extension:name") != _PERIOD.encode():
        return column
    return _period_starts(column, json.loads(notes[b"ARROW:extension:metadata"])["freq"])


def _period_starts(ordinals: pa.ChunkedArray, frequency: str) -> pa.ChunkedArray:
    periods = pd.PeriodIndex.from_ordinals(
        ordinals.fill_null(pd.NaT.value).to_numpy(), freq=frequency
    )
    return pa.chunked_array([pa.array(periods.start_time, from_pandas=True)])


def _byte_texts(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Older writers store text as bytes. Other bytes, such as hashes, are shown in hexadecimal."""
    try:
        return column.cast(pa.string())
    except pa.ArrowInvalid:
        return _spelled(column, bytes.hex)


def _spelled(column: pa.ChunkedArray, spell: Callable[[bytes], str]) -> pa.ChunkedArray:
    codes, values = encode(column)
    texts = pa.array(list(map(spell, values.to_pylist())), pa.string())
    return pa.chunked_array([texts.take(pa.array(codes, mask=codes < 0))])


def _arrow_column(series: pd.Series) -> pa.ChunkedArray:
    if isinstance(series.dtype, pd.CategoricalDtype) and series.cat.categories.dtype == object:
        series = series.astype(object)
    if series.dtype == object:
        if pd.api.types.infer_dtype(series) == "period":
            series = series.map(lambda period: period.start_time, na_action="ignore")
        elif pd.api.types.infer_dtype(series) == "decimal":
            series = series.map(_decimal_text, na_action="ignore").astype("string")
        elif series.map(type).isin([list, tuple, np.ndarray]).any():
            cells = series.where(series.notna(), None)
            return pa.chunked_array([text_column([_listed(cell) for cell in cells])])
        else:
            series = series.map(cell_text, na_action="ignore").astype("string")
    return pa.chunked_array(pa.array(series, from_pandas=True))


def _listed(cell: Any) -> Any:
    return list(cell) if isinstance(cell, tuple | np.ndarray) else cell


def _decimal_text(value: object) -> str:
    """Every digit, and never three places, which could be taken for a group of thousands."""
    text = f"{value:f}"
    return text + "0" if len(text.partition(".")[2]) == 3 else text
