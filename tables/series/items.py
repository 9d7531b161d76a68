"""Items: an id, and optionally a text and columns of numbers."""

from collections.abc import Collection
from typing import Any

import pandas as pd
import pyarrow as pa

from spreadcast.tables.columns import find_column, spellings
from spreadcast.tables.reader import read_table
from spreadcast.tables.series.columns import ID_NAMES
from spreadcast.tables.series.measures import note_ignored, numbers_the_rows, read_measures
from spreadcast.tables.values.ids import read_ids
from spreadcast.tables.values.numbers import read_numbers

_TEXT_NAMES = spellings("text title claim content headline", ("",))


def read_items(data: Any, encoding: str, features: Collection[str] | None = None) -> pd.DataFrame:
    """Read a table of items, indexed by id.

    `features` names the columns of numbers that a fitted model reads. Without it, they are all
    that hold numbers other than ids, codes, years and row numbers.
    """
    table = read_table(data, ID_NAMES | _TEXT_NAMES, encoding, 1)
    key, text = find_column(table, "id", ID_NAMES), find_column(table, "text", _TEXT_NAMES)
    if key is None:
        raise table.error("no id column. The header must name id, and may name text.")
    (codes,), ids = read_ids(table, [key])
    if (again := pd.Index(codes).duplicated() & (codes >= 0)).any():
        raise table.error("this id comes twice.", int(again.argmax()))
    roles = [key] if text is None else [key, text]
    others = [i for i in range(len(table.names)) if i not in roles]
    if features is None:
        measures = read_measures(table, others)
        numbers = {i: values for i, values in measures.items() if not numbers_the_rows(values)}
    else:
        numbers = {i: read_numbers(table, i) for i in others if table.names[i] in features}
    note_ignored(table, [*roles, *numbers])
    items = pd.DataFrame(
        {table.names[i]: values for i, values in numbers.items()}, index=range(len(table))
    )
    if text is not None:
        items["text"] = table.columns[text].cast(pa.string()).fill_null("").to_pylist()
    return items[codes >= 0].set_axis(ids.take(codes[codes >= 0]).to_pylist())
