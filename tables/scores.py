"""A user's own scores of the test pairs."""

import re
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from spreadcast.core.errors import notices
from spreadcast.tables.columns import listing, plain_name
from spreadcast.tables.plan import Earlier
from spreadcast.tables.returned import (
    column_of,
    id_columns,
    open_returned,
    require_columns,
    time_column,
)
from spreadcast.tables.table import Table, is_text, matches
from spreadcast.tables.values.numbers import is_numeric, read_numbers

_KEY = ("as_of", "source", "target")
_EXPORTED = (*_KEY, "split", "end", "negatives", "label", "spreadcast", "edgebank", "popularity")
_ROW_NUMBERS = re.compile(r"1?|unnamed\d+|index|level0")  # as pandas and R write them
_TRUTH = r"(?i)^(true|false)$"


class Scores(NamedTuple):
    table: Table
    as_of: np.ndarray
    source: pa.Array
    target: pa.Array
    negatives: np.ndarray | None
    values: pd.DataFrame  # a column for each model, with NaN where a cell is empty


def read_scores(data: Any, log: Earlier) -> Scores:
    """Every column of numbers that the export did not have is one model's scores."""
    table = open_returned(data, _EXPORTED)
    remedy = "Keep as_of, negatives, source and target from `spreadcast export RUN test-pairs`."
    as_of, *ends = require_columns(table, _KEY, remedy)
    source, target = id_columns(table, ends, log)
    negatives = None
    if (position := column_of(table, "negatives")) is not None:
        words = pc.utf8_trim_whitespace(table.columns[position].cast(pa.string()))
        negatives = pc.utf8_lower(words).fill_null("").to_numpy()
    return Scores(table, time_column(table, as_of, log), source, target, negatives, _values(table))


def _values(table: Table) -> pd.DataFrame:
    exported = set(map(plain_name, _EXPORTED))
    values: dict[str, np.ndarray] = {}
    others = []
    for position, (name, column) in enumerate(zip(table.names, table.columns, strict=True)):
        if plain_name(name) in exported or _ROW_NUMBERS.fullmatch(plain_name(name)):
            continue
        if name in values:
            raise table.error(f"two columns are named {name!r}. Rename one.")
        if is_text(column) and matches(column, _TRUTH).all():
            values[name] = matches(column, "(?i)true").astype(float)
        elif pa.types.is_boolean(column.type) or is_numeric(column) or _has_numbers(column):
            values[name] = read_numbers(table, position)
        else:
            others.append(position)
    if not values:
        raise table.error(
            f"none of {listing(table)} holds scores of yours. Add a column of numbers under a new "
            "name, in which a likelier link has a higher number."
        )
    if others:
        notices.warning(
            f"These columns hold no scores, and are left out: {listing(table, others)}."
        )
    return pd.DataFrame(values)


def _has_numbers(column: pa.ChunkedArray) -> bool:
    """For a column whose first and last rows are empty, as those of validation may be."""
    return is_text(column) and is_numeric(column.filter(matches(column, r"\S")))
