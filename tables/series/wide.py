"""Series whose dates are the names of columns, as in Johns Hopkins' and the World Bank's files."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spreadcast.core import limits
from spreadcast.tables.columns import columns_named
from spreadcast.tables.formats.layout import FEWEST_DATES, are_dates
from spreadcast.tables.series.columns import ID_NAMES
from spreadcast.tables.table import Table
from spreadcast.tables.values.numbers import is_numeric


def in_long_form(table: Table) -> Table:
    """A row for each series and date, if the table has a column for each date."""
    dated = [i for i, name in enumerate(table.names) if are_dates([name])]
    if len(dated) < FEWEST_DATES or not are_dates([table.names[i] for i in dated]):
        return table
    what = f"{table.origin}: series × dates"
    limits.enforce(len(table) * len(dated), limits.CELLS, what, "Split the file.")
    ids = columns_named(table, ID_NAMES)
    labels = {
        name: column.cast(pa.string())
        for i, (name, column) in enumerate(zip(table.names, table.columns, strict=True))
        if i in ids or (i < dated[0] and (dated[0] == 1 or not is_numeric(column)))
    }
    if not ids:
        labels["id"] = _row_names(table, list(labels.values()))
    rows = np.tile(np.arange(len(table)), len(dated))
    times = pa.chunked_array([pa.repeat(table.names[i], len(table)) for i in dated])
    values = [chunk for i in dated for chunk in table.columns[i].cast(pa.string()).chunks]
    columns = [times, pa.chunked_array(values), *(label.take(rows) for label in labels.values())]
    return replace(table.at_rows(rows, columns), names=["time", "value", *labels])


def _row_names(table: Table, labels: list[pa.ChunkedArray]) -> pa.ChunkedArray:
    """The first label that tells all rows apart, or else all of them, as in `Hubei, China`."""
    labels = [pc.if_else(pc.equal(label, ""), None, label) for label in labels]
    for label in labels:
        if pc.count_distinct(label).as_py() == len(table):
            return label
    cells = zip(*(label.to_pylist() for label in labels), strict=True)
    names = [", ".join(filter(None, row)) for row in cells] or list(map(str, table.row_numbers))
    return pa.chunked_array([names], pa.string())
