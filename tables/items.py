"""Items: an id, and optionally a text and columns of numbers."""

from typing import Any

import pandas as pd
import pyarrow as pa

from spreadcast.tables.columns import find_column, spellings
from spreadcast.tables.ids import read_ids
from spreadcast.tables.numbers import is_numeric, read_numbers
from spreadcast.tables.reader import read_table
from spreadcast.tables.series import ID_NAMES

_TEXT_NAMES = spellings("text title claim content headline", ("",))


def read_items(data: Any, encoding: str) -> pd.DataFrame:
    """Indexed by id."""
    table = read_table(data, ID_NAMES | _TEXT_NAMES, encoding, 1)
    key, text = find_column(table, "id", ID_NAMES), find_column(table, "text", _TEXT_NAMES)
    if key is None:
        raise table.error("no id column. The header must name id, and may name text.")
    (codes,), ids = read_ids(table, [key])
    if (again := pd.Index(codes).duplicated() & (codes >= 0)).any():
        raise table.error("this id comes twice.", int(again.argmax()))
    numeric = [
        i for i, column in enumerate(table.columns) if i not in (key, text) and is_numeric(column)
    ]
    items = pd.DataFrame(
        {table.names[i]: read_numbers(table, i) for i in numeric}, index=range(len(table))
    )
    if text is not None:
        items["text"] = table.columns[text].cast(pa.string()).fill_null("").to_pylist()
    return items[codes >= 0].set_axis(ids.take(codes[codes >= 0]).to_pylist())
