"""A table's cells as a page holds them: what is shown, what is downloaded, and how it sorts."""

import math
from collections.abc import Iterator
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from spreadcast.reports.glossary import LABELS, SHARES, heading, in_plain_words
from spreadcast.reports.wording import Worded, cut, moment, number, share
from spreadcast.tables.values.formulas import escape_formulas

LONGEST_SHOWN = 400  # characters
_LONGEST_SAVED = 4000
_ROWS_AT_ONCE = 500

# The text alone where it serves for all three; or [shown, saved]; or [shown, saved, sort key].
Cell = str | list[Any]


def shown(column: Any, value: Any, longest: int = LONGEST_SHOWN) -> str:
    """A cell's text, or a setting's."""
    if isinstance(value, str):
        return cut(in_plain_words(column, value), longest)
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if value is None or value is pd.NaT or value is pd.NA:
        return ""
    if isinstance(value, pd.Timestamp):
        return moment(value)
    if isinstance(value, Integral) and column in LABELS:
        return str(value)
    if isinstance(value, float) and column == "change":
        return "" if math.isnan(value) else f"{value:+,.0%}"
    if isinstance(value, Real):
        return share(float(value)) if column in SHARES else number(float(value))
    return cut(value, longest)


def are_figures(table: pd.DataFrame) -> list[bool]:
    """Which columns are set to the right, and sorted by size."""
    return [
        name not in LABELS
        and not pd.api.types.is_bool_dtype(column)
        and (pd.api.types.is_numeric_dtype(column) or any(map(_is_worded, column.iloc[:1])))
        for name, column in table.items()
    ]


def saved_headings(table: pd.DataFrame) -> list[str]:
    return _safe_in_spreadsheets([cut(heading(name), LONGEST_SHOWN) for name in table])


def rows_of(table: pd.DataFrame) -> Iterator[tuple[Cell, ...]]:
    """Rows are worded as they are asked for, since a page may have room for only a few."""
    figures = are_figures(table)
    for start in range(0, len(table), _ROWS_AT_ONCE):
        part = table.iloc[start : start + _ROWS_AT_ONCE]
        columns = [
            _cells(name, column.tolist(), is_figure)
            for (name, column), is_figure in zip(part.items(), figures, strict=True)
        ]
        yield from zip(*columns, strict=True)


def saved_rows(table: pd.DataFrame) -> Iterator[list[Any]]:
    """Only what is downloaded of each row."""
    for row in rows_of(table):
        yield [cell if isinstance(cell, str) else cell[1] for cell in row]


def _cells(name: Any, values: list[Any], is_figure: bool) -> list[Cell]:
    texts = [shown(name, value) for value in values]
    if is_figure and not _is_worded(values[0]):
        return [_figure(text, value) for text, value in zip(texts, values, strict=True)]
    saved = _safe_in_spreadsheets(
        [_whole(name, text, value) for text, value in zip(texts, values, strict=True)]
    )
    if is_figure:
        keys = [None if pd.isna(cell.value) else float(cell.value) for cell in values]
        return list(map(list, zip(texts, saved, keys, strict=True)))
    return [text if text == own else [text, own] for text, own in zip(texts, saved, strict=True)]


def _figure(text: str, value: Any) -> Cell:
    if not text:
        return ""
    if math.isinf(value):
        return [text, str(value), math.copysign(np.finfo(float).max, value)]
    return [text, value if isinstance(value, int) else float(f"{value:.10g}")]


def _whole(name: Any, text: str, value: Any) -> str:
    """A download has a user's text as it was given, and times to the second."""
    if isinstance(value, pd.Timestamp):
        return f"{value:%Y-%m-%d %H:%M:%S}"
    if not isinstance(value, str):
        return text
    whole: str = in_plain_words(name, value)
    return whole if len(whole) <= _LONGEST_SAVED else whole[:_LONGEST_SAVED] + "…"


def _safe_in_spreadsheets(texts: list[str]) -> list[str]:
    return list(escape_formulas(pa.array(texts, pa.string())).to_pylist())


def _is_worded(value: Any) -> bool:
    return isinstance(value, Worded)
