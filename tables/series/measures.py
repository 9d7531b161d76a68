"""Which columns measure something, and which only label or number the rows."""

import re
import unicodedata
from collections.abc import Collection

import numpy as np
import pyarrow as pa

from spreadcast.core.errors import notices
from spreadcast.tables.columns import listing
from spreadcast.tables.table import Table, is_text, matches
from spreadcast.tables.values.numbers import is_numeric, read_numbers

_LABEL_ENDINGS = frozenset(
    {"id", "ids", "uid", "mid", "uuid", "code", "zip", "zipcode", "postcode", "fips", "编号"}
)
_JOINED_ID = re.compile(r"(user|tweet|post|status|item|story|page|geo|row|event|record)id|.*idstr")
_ROW_NUMBER = re.compile(r"index|idx|no|nr|pk|key|row(no|num|number)?|(unnamed|level)\d+|序号")
_NUMBER_LIKE = r"^\s*[-+<>~$€£]?\s*\d[\d.,]*\s*[kKmMbB万%+]?\s*$"
_LEAST_NUMBER_SHARE = 0.2  # of a column's cells, from which it was meant to hold numbers
_LARGEST_MEASURE = 1e15  # above it lie the ids of posts, and no counts
_FEWEST_NUMBERED_ROWS = 5
_YEARS = (1900, 2100)


def words(name: str) -> list[str]:
    """A header's words, in lower case.

    >>> words("newPosts (7d)")
    ['new', 'posts', '7d']
    """
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", name[:200]))
    return re.findall(r"[^\W_]+", name.casefold())


def is_meant_as_numbers(column: pa.ChunkedArray) -> bool:
    """Also true of a column with cells like `1.2K`, which must be refused rather than dropped."""
    if is_numeric(column):
        return True
    if not is_text(column):
        return False
    head = column[:1000]
    filled = np.count_nonzero(matches(head, r"\S"))
    return bool(np.count_nonzero(matches(head, _NUMBER_LIKE)) > _LEAST_NUMBER_SHARE * filled)


def has_label_name(table: Table, position: int) -> bool:
    """Whether a column is named as ids, codes or row numbers are."""
    name = words(table.names[position])
    if not table.has_header or not name:
        return False
    # pandas writes its row numbers as a first column without a name.
    is_unnamed_first = position == 0 and name == ["1"]
    return bool(
        is_unnamed_first
        or name[-1] in _LABEL_ENDINGS
        or _JOINED_ID.fullmatch("".join(name))
        or _ROW_NUMBER.fullmatch("".join(name))
    )


def holds_labels(name: str, values: np.ndarray) -> bool:
    """Whether numbers are the ids of posts, or years."""
    known = values[~np.isnan(values)]
    if not len(known):
        return False
    is_years = "year" in words(name) and _YEARS[0] <= known.min() <= known.max() <= _YEARS[1]
    return bool(is_years or np.median(known) > _LARGEST_MEASURE)


def numbers_the_rows(values: np.ndarray) -> bool:
    """Whether the values are 0, 1, 2, ... or 1, 2, 3, ..."""
    if len(values) < _FEWEST_NUMBERED_ROWS:
        return False
    return bool(values[0] in (0, 1) and (np.diff(values) == 1).all())


def read_measures(table: Table, candidates: Collection[int]) -> dict[int, np.ndarray]:
    """The values of those candidates that hold numbers, and no ids, codes or years."""
    numbers = {
        i: read_numbers(table, i)
        for i in candidates
        if not has_label_name(table, i) and is_meant_as_numbers(table.columns[i])
    }
    return {i: values for i, values in numbers.items() if not holds_labels(table.names[i], values)}


def note_ignored(table: Table, used: Collection[int]) -> None:
    """Name the columns that hold something and were not used."""
    ignored = [
        i
        for i, column in enumerate(table.columns)
        if i not in used and column.null_count < len(column)
        if not is_text(column) or matches(column, r"\S").any()
    ]
    if ignored:
        notices.warning(f"{table.origin}: these columns are ignored: {listing(table, ignored)}.")
