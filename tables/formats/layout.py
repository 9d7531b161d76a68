"""Where a table begins among the first rows of a text file or a sheet."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import pyarrow as pa

from spreadcast.core import limits
from spreadcast.core.errors import NoRows
from spreadcast.tables.columns import plain_name
from spreadcast.tables.table import Table

Record = tuple[int, list[str]]  # a line number and the cells that begin on it

HEAD_ROWS = 300
COMMENT = r"^\s*[#%]+(\s|$)"
_COMMENT = re.compile(COMMENT)
FEWEST_DATES = 3  # in a header
_BATCH_ROWS = 65_536
_YEAR = re.compile(r"(19|20)\d\d")
_DATE = re.compile(r"^\d{1,4}[-/.年]\d\d?[-/.月]\d|^\d{4}-\d\d$")
_NUMBER_OR_DATE = re.compile(r"[+-]?[\d.,]+([eE][+-]?\d+)?|.*(\d[-/.:年]\d+[-/.:月]\d|\d:\d\d).*")


@dataclass(frozen=True)
class Layout:
    header: list[str] | None
    width: int
    first_line: int  # the data begins here
    preamble: str

    def table(
        self, origin: str, columns: list[pa.ChunkedArray], numbers: range | np.ndarray, word: str
    ) -> Table:
        names = [*(self.header or []), *[""] * self.width][: self.width]
        names = [name or str(position) for position, name in enumerate(names, 1)]
        has_header, is_delimited = self.header is not None, word == "line"
        return Table(origin, names, columns, numbers, word, has_header, self.preamble, is_delimited)


def find_layout(origin: str, head: list[Record], known_names: Collection[str]) -> Layout:
    """Tell titles and comments from the header, and the header from the data."""
    rows = [(line, [cell.strip() for cell in cells]) for line, cells in head]
    rows = [(line, cells) for line, cells in rows if any(cells)]
    body = [(line, cells) for line, cells in rows if not is_comment(cells)]
    if not body:
        raise NoRows(f"{origin} is empty.")
    header = _dated_header(body) or _named_header(rows, known_names)
    if header is None:
        usual = _commonest(_filled(cells) for _, cells in body[len(body) // 3 :])
        first = next(i for i, (_, cells) in enumerate(body) if _filled(cells) >= min(usual, 3))
        if _is_header(body[first][1], [cells for _, cells in body[first + 1 :]], known_names):
            header = body[first]
        first_line = body[first][0]
    if header is not None:
        first_line = next((line for line, _ in body if line > header[0]), 0)
        if not first_line:
            raise NoRows(f"{origin} is empty below its header.")
    width = _commonest(len(cells) for line, cells in body if line >= first_line)
    preamble = "\n".join(" ".join(cells) for line, cells in rows if line < first_line)
    names = None if header is None else header[1]
    return Layout(names, max(width, len(names or [])), first_line, preamble)


def are_dates(names: list[str]) -> bool:
    """Whether some cells are all different dates, or years in a row."""
    if all(_YEAR.fullmatch(name) for name in names):
        return bool((np.abs(np.diff(np.array(names, int))) == 1).all())
    return len(set(names)) == len(names) and all(map(_DATE.search, names))


def _dated_header(rows: list[Record]) -> Record | None:
    """A row that ends in dates above rows that do not, as where each series is a row."""
    widest = max(_filled(cells) for _, cells in rows)
    (line, cells), *below = [row for row in rows if _filled(row[1]) > widest / 2]
    last = [cell for cell in cells if cell][-FEWEST_DATES:]
    if len(last) < FEWEST_DATES or not below or not are_dates(last):
        return None
    is_alone = not any(_DATE.search(cell) for cell in below[0][1][-FEWEST_DATES:])
    return (line, cells) if is_alone and not _has_value(cells[:1]) else None


def _is_header(cells: list[str], below: list[list[str]], known_names: Collection[str]) -> bool:
    """For a first row with at most one name that we know."""
    if any(
        cell in row
        for row in below
        if row != cells
        for cell in cells
        if cell and not _has_value([cell])
    ):
        return False
    if _has_value(cells):
        return plain_name(cells[0]) in known_names and any(_has_value(row[:1]) for row in below)
    has_name = any(plain_name(cell) in known_names for cell in cells if len(cell) > 1)
    with_values = sum(map(_has_value, below))
    return has_name or (with_values > 0.8 * len(below) and with_values + len(cells) > 3)


def is_comment(cells: list[str]) -> bool:
    return _COMMENT.match(cells[0]) is not None and not _has_value(cells[1:])


def _named_header(rows: list[Record], known_names: Collection[str]) -> Record | None:
    """The row with the most column names that we know, which may be written as a comment."""
    best, most = None, 1
    for line, cells in rows:
        if is_comment(cells):
            first = cells[0].lstrip("#% ")
            cells = [cell for cell in (first, *cells[1:]) if cell] if cells[1:] else first.split()
            if len(cells) != len(rows[-1][1]):
                continue
        if _has_value(cells[:3]):
            continue
        names = [cell for cell in cells if plain_name(cell) in known_names]
        known = len(set(map(plain_name, names)))
        # Nodes can be called i and j, but then they come again in other rows.
        others = (row for _, row in rows if row != cells)
        if known > most and not any(
            name in row for row in others for name in names if len(name) == 1
        ):
            best, most = (line, cells), known
    return best


def _has_value(cells: list[str]) -> bool:
    return any(_NUMBER_OR_DATE.fullmatch(cell) for cell in cells if len(cell) < 64)


def _filled(cells: list[str]) -> int:
    return sum(map(bool, cells))


def _commonest(values: Iterable[int]) -> int:
    return max(Counter(values).items(), key=lambda item: item[::-1])[0]


def table_of_records(origin: str, records: Iterable[Record], layout: Layout, word: str) -> Table:
    """Gather rows of uneven length into columns."""
    overfull: list[str] = []
    rows = _even_rows(records, layout, overfull)
    numbers: list[np.ndarray] = []
    chunks: list[list[pa.Array]] = [[] for _ in range(layout.width)]
    while batch := list(islice(rows, _BATCH_ROWS)):
        numbers.append(np.array([line for line, _ in batch]))
        limits.enforce(batch[-1][0], limits.ROWS, f"{origin}: the row count", "Split the file.")
        for position, column in enumerate(chunks):
            column.append(pa.array([cells[position] for _, cells in batch], pa.string()))
    columns = [pa.chunked_array(column) for column in chunks]
    table = layout.table(origin, columns, np.concatenate(numbers), word)
    return replace(table, overfull=f"{origin}, {word} {overfull[0]}") if overfull else table


def _even_rows(records: Iterable[Record], layout: Layout, overfull: list[str]) -> Iterator[Record]:
    width = layout.width
    for line, cells in records:
        if line < layout.first_line or not cells:
            continue
        if len(cells) != width:
            if is_comment(cells):
                continue
            if not overfull and any(cell.strip() for cell in cells[width:]):
                overfull.append(
                    f"{line}: {len(cells)} fields, where the table has {width}. "
                    "Put quotes around a value that holds the separator."
                )
            cells = (cells + [""] * width)[:width]
        yield line, cells
