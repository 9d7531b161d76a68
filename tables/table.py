"""A user's table as it was found: named columns, and the way back to each row's place."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spreadcast.core.errors import InputError

_MANY_CELLS = 5_000_000  # from here, the quicker encoding repays the start of Numba
GAP_WORDS = ("", "NULL", r"\N")  # as databases export a missing value


class RowError(InputError):
    """A fault in one row of a table."""

    row: int


@dataclass(frozen=True)
class Table:
    origin: str
    names: list[str]
    columns: list[pa.ChunkedArray]
    row_numbers: Sequence[int] | np.ndarray
    row_word: str = "row"
    has_header: bool = True
    preamble: str = ""
    is_delimited: bool = False
    noted: dict[str, int] = field(default_factory=dict)  # what was mended or dropped, and how often
    format: str = "text"
    directed: bool | None = None  # if the file says
    overfull: str = ""  # the message for a row with too many fields, whose last were cut off
    files: Sequence[tuple[str, str]] = ()  # each one's origin and row word, if there are several
    file_of_row: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.row_numbers)

    def place(self, row: int) -> str:
        origin, word = self.origin, self.row_word
        if self.file_of_row is not None:
            origin, word = self.files[self.file_of_row[row]]
        return f"{origin}, {word} {self.row_numbers[row]}"

    def error(self, cause: str, row: int | None = None) -> InputError:
        if row is None:
            return InputError(f"{self.origin}: {cause}")
        error = RowError(f"{self.place(row)}: {cause}")
        error.row = int(row)
        return error

    def checked(self) -> Self:
        """The table, unless a row had too many fields."""
        if self.overfull:
            raise InputError(self.overfull)
        return self

    def at_rows(self, rows: np.ndarray, columns: list[pa.ChunkedArray]) -> Self:
        """A table of other columns, whose rows come from these rows."""
        files = None if self.file_of_row is None else self.file_of_row[rows]
        numbers = np.asarray(self.row_numbers)[rows]
        return replace(self, columns=columns, row_numbers=numbers, file_of_row=files)

    @property
    def dropped(self) -> dict[str, int]:
        """How many rows have been left out so far, by the reason."""
        ending = ", dropped"
        counts = self.noted.items()
        return {why.removesuffix(ending): n for why, n in counts if n and why.endswith(ending)}


def table_of_rows(
    origin: str,
    columns: dict[str, pa.DataType],
    rows: Iterable[tuple[Any, ...]],
    noted: Mapping[str, int],
    format: str,
) -> Table:
    """`noted` is read once all the rows have been."""
    rows, batches = iter(rows), []
    while batch := list(islice(rows, 65_536)):
        batches.append(pa.record_batch(list(zip(*batch, strict=True)), pa.schema(columns)))
    table = pa.Table.from_batches(batches, pa.schema(columns))
    numbers = range(1, len(table) + 1)
    return Table(origin, list(columns), table.columns, numbers, noted=dict(noted), format=format)


def is_text(column: pa.ChunkedArray) -> bool:
    return bool(pa.types.is_string(column.type) or pa.types.is_large_string(column.type))


def is_list(column: pa.ChunkedArray) -> bool:
    return bool(pa.types.is_list(column.type) or pa.types.is_large_list(column.type))


def as_lists(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Each cell as a list of text."""
    if is_list(column):
        return column.cast(pa.list_(pa.string()))
    return pc.split_pattern(column.cast(pa.string()), "\0", max_splits=0)


def matches(text: pa.Array | pa.ChunkedArray, pattern: str) -> np.ndarray:
    """Which cells hold the pattern. Missing cells do not."""
    found = pc.match_substring_regex(text, pattern).fill_null(False)
    return found.to_numpy(zero_copy_only=False)


def encode(column: pa.Array | pa.ChunkedArray) -> tuple[np.ndarray, pa.Array]:
    """Each cell's index into the distinct values, with -1 for a missing cell; and those values."""
    if len(column) > _MANY_CELLS and column.type == pa.string() and not column.null_count:
        # Importing Numba takes longer than the whole of a small ingest.
        from spreadcast.tables.values.interning import intern

        return intern(pa.chunked_array(column))
    encoded = pc.dictionary_encode(column)
    if isinstance(encoded, pa.ChunkedArray):
        encoded = encoded.combine_chunks()
    return encoded.indices.fill_null(-1).to_numpy(), encoded.dictionary


def cell_text(value: Any) -> str:
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return str(int(value))
    text = str(value)
    # Half of a surrogate pair, as where an emoji was cut in two, has no UTF-8 but its escape.
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()
