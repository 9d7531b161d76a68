"""A forecast that `predict` wrote, read back."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from spreadcast.core.errors import InputError, NoRows
from spreadcast.tables.plan import Earlier
from spreadcast.tables.returned import (
    column_of,
    filled,
    id_columns,
    open_returned,
    require_columns,
    time_column,
)
from spreadcast.tables.table import Table, is_list, matches
from spreadcast.tables.values.numbers import read_numbers

_PARTS = ("links", "activity")  # of a JSON document
_WINDOW = ("start", "end")
_LINKS = ("source", "target", "probability")
_COUNTS = [f"{side}{end}" for side in ("sent", "received") for end in ("", "_lower", "_upper")]
_REMEDY = "Give what `spreadcast predict` wrote with `--out`, or printed with `--json`."


class SavedForecast(NamedTuple):
    """`rows` has `source`, `target` and `probability`; or `node`, the counts and perhaps `side`."""

    origin: str
    rows: pd.DataFrame
    window: tuple[float, float] | None
    is_listed: bool = False  # whether the model chose the pairs, and not the user


def read_forecast(data: Any, log: Earlier, bipartite: bool) -> SavedForecast:
    if isinstance(data, dict):
        data = _frame_of(data)
    table = _unwrapped(open_returned(data, [*_WINDOW, *_LINKS, "node", *_COUNTS]))
    window = _window(table, log)
    if column_of(table, "sent") is not None:
        return SavedForecast(table.origin, _activity(table, log, bipartite), window)
    is_listed = column_of(table, "new") is not None
    return SavedForecast(table.origin, _links(table, log), window, is_listed)


def _frame_of(document: dict[str, Any]) -> pd.DataFrame:
    part = next((name for name in _PARTS if name in document), None)
    if part is None:
        raise InputError(f"The document has neither 'links' nor 'activity'. {_REMEDY}")
    window = {name: document[name] for name in _WINDOW if name in document}
    return pd.DataFrame(document[part]).assign(**window)


def _unwrapped(table: Table) -> Table:
    """A JSON document is read as one row of lists. Give each of their entries a row."""
    lists = {
        name.partition(".")[2]: column
        for name, column in zip(table.names, table.columns, strict=True)
        if name.partition(".")[0] in _PARTS and is_list(column)
    }
    if not lists:
        if any(name in _PARTS for name in table.names):
            raise NoRows(f"{table.origin} lists nothing, so there is nothing to score.")
        return table
    lengths = [pc.list_value_length(column).fill_null(0).to_numpy() for column in lists.values()]
    if any((own != lengths[0]).any() for own in lengths):
        raise table.error(f"some of its rows lack a value. {_REMEDY}")
    documents = np.repeat(np.arange(len(table)), lengths[0])
    columns = {name: pc.list_flatten(column) for name, column in lists.items()}
    for name in _WINDOW:
        if (position := column_of(table, name)) is not None:
            columns[name] = table.columns[position].take(documents)
    return replace(
        table,
        names=list(columns),
        columns=list(columns.values()),
        row_numbers=range(1, len(documents) + 1),
        row_word="entry",
        file_of_row=None,
    )


def _window(table: Table, log: Earlier) -> tuple[float, float] | None:
    if all(column_of(table, name) is None for name in _WINDOW):
        return None
    start, end = (time_column(table, i, log) for i in require_columns(table, _WINDOW, _REMEDY))
    if (is_other := (start != start[0]) | (end != end[0])).any():
        cause = "this row is for another window than the first. Give one forecast at a time."
        raise table.error(cause, int(is_other.argmax()))
    if end[0] <= start[0]:
        raise table.error(f"the window's end is not after its start. {_REMEDY}", 0)
    return float(start[0]), float(end[0])


def _links(table: Table, log: Earlier) -> pd.DataFrame:
    *ends, position = require_columns(table, _LINKS, _REMEDY)
    source, target = id_columns(table, ends, log)
    probability = filled(table, position, read_numbers(table, position))
    if (is_odd := (probability < 0) | (probability > 1)).any():
        raise table.error(f"a probability lies between 0 and 1. {_REMEDY}", int(is_odd.argmax()))
    rows = pa.table({"source": source, "target": target, "probability": probability}).to_pandas()
    return _each_once(table, rows, ["source", "target"])


def _activity(table: Table, log: Earlier, bipartite: bool) -> pd.DataFrame:
    node, *counts = require_columns(table, ["node", *_COUNTS], _REMEDY)
    rows = pd.DataFrame({"node": id_columns(table, [node], log)[0].to_pandas()})
    if bipartite:
        sides = table.columns[require_columns(table, ["side"], _REMEDY)[0]].cast(pa.string())
        if (is_odd := ~matches(sides, r"^\s*(source|target)\s*$")).any():
            raise table.error("'side' must be source or target.", int(is_odd.argmax()))
        rows["side"] = np.where(matches(sides, "source"), "source", "target")
    key = list(rows.columns)
    for name, position in zip(_COUNTS, counts, strict=True):
        rows[name] = filled(table, position, read_numbers(table, position))
    return _each_once(table, rows, key)


def _each_once(table: Table, rows: pd.DataFrame, key: list[str]) -> pd.DataFrame:
    """`predict --pairs` answers a pair as often as it is asked, and rounding may then differ."""
    first = rows.groupby(key, sort=False).transform("first")
    if (differs := ~np.isclose(rows[first.columns], first, rtol=1e-3).all(axis=1)).any():
        cause = "this repeats an earlier row with other figures. Give one forecast at a time."
        raise table.error(cause, int(differs.argmax()))
    return rows.drop_duplicates(key, ignore_index=True)
