"""A sample of a table's cells, by which its columns are told apart."""

from collections.abc import Iterator
from itertools import islice

import pandas as pd
import pyarrow as pa

from spreadcast.core.sampling import evenly_spaced
from spreadcast.tables.table import GAP_WORDS

MOST_COLUMNS = 64  # later columns are found by name only
_SAMPLE_ROWS = 2000
_FEW_CELLS = 50
_CELL_CHARACTERS = 200


def sample(column: pa.ChunkedArray) -> pd.Series:
    """Filled cells from all over a column, as text."""
    return pd.Series(list(_filled_cells(column, _SAMPLE_ROWS)), dtype="string")


def few_cells(column: pa.ChunkedArray) -> list[str]:
    """Enough filled cells to tell dates from other values."""
    cells = islice(_filled_cells(column, _SAMPLE_ROWS), _FEW_CELLS)
    return [cell[:_CELL_CHARACTERS] for cell in cells]


def overlap(first: pd.Series, second: pd.Series) -> float:
    """The share of cells whose value is in the other column too: high for two id columns."""
    if not len(first) or not len(second):
        return 0
    return float(min(first.isin(second).mean(), second.isin(first).mean()))


def is_row_number(column: pa.ChunkedArray) -> bool:
    head = [str(cell).strip() for cell in column[:100].to_pylist()]
    return any(head == [str(start + n) for n in range(len(head))] for start in (0, 1))


def _filled_cells(column: pa.ChunkedArray, most: int) -> Iterator[str]:
    cells = (column[row].as_py() for row in evenly_spaced(len(column), most).tolist())
    texts = (str(cell).strip() for cell in cells if cell is not None)
    return (text for text in texts if text not in GAP_WORDS)
