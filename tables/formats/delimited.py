"""Text tables, separated by commas, tabs, semicolons, bars or spaces."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from itertools import islice

import pyarrow as pa
import pyarrow.csv

from spreadcast.core import limits
from spreadcast.core.errors import InputError
from spreadcast.tables.formats.layout import (
    HEAD_ROWS,
    Layout,
    Record,
    find_layout,
    is_comment,
    table_of_records,
)
from spreadcast.tables.table import Table

_SEPARATORS = "\t;|, "
_DOUBLE_COLONS = re.compile(rb"\d+::\d+::.*::\d+$", re.MULTILINE)


def read_delimited(origin: str, text: bytearray, known_names: Collection[str], width: int) -> Table:
    """`text` is UTF-8 with plain line ends."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.LINE_BYTES))
    if _DOUBLE_COLONS.match(text):  # as MovieLens has, and no CSV reader takes
        text = text.replace(b"::", b"\t")
    head = list(islice(lines_of(text), HEAD_ROWS))
    # All the separators that are absent would fare alike, so the first stands for them.
    absent = [mark for mark in _SEPARATORS[:-1] if mark not in "".join(head)][1:]
    candidates = [mark for mark in _SEPARATORS if mark not in absent]
    separator = max(candidates, key=lambda candidate: _regularity(head, candidate, width))
    records = list(islice(_records(origin, lines_of(text), separator), HEAD_ROWS))
    layout = find_layout(origin, records, known_names)
    skipped = sum(len(line.encode()) for line in islice(lines_of(text), layout.first_line - 1))
    return _regular_table(origin, text, skipped, separator, layout) or table_of_records(
        origin, _records(origin, lines_of(text), separator), layout, "line"
    )


def lines_of(text: bytearray) -> Iterator[str]:
    return io.TextIOWrapper(pa.BufferReader(pa.py_buffer(text)), "utf-8")


def _records(
    origin: str, lines: Iterable[str], separator: str, strict: bool = True
) -> Iterator[Record]:
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    else:
        lines = map(_without_spaces_after_quote, lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    line = 1
    try:
        for cells in reader:
            is_note = separator == " " and cells and is_comment(cells[:1])
            yield line, [" ".join(cells)] if is_note else cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{origin}, line {line}: a quote is left open or stands inside a quoted value "
            f'({error}). Close it, and write a quote inside a value as "".'
        ) from None


def _without_spaces_after_quote(line: str) -> str:
    """Other spaces at a line's end may be inside a value, which goes on in the next line."""
    bare = line.rstrip(" \n")
    return bare + "\n" if bare.endswith('"') or not bare else line


def _regularity(head: list[str], separator: str, needed: int) -> tuple[int, ...]:
    """Highest for the separator that cuts the most rows into the same number of cells."""
    records = _records("", head, separator, strict=False)
    widths = Counter(len(cells) for _, cells in records if any(cells) and not is_comment(cells))
    cut = [(rows, width) for width, rows in widths.items() if width > 1]
    rows, width = max(cut, default=(0, 1))
    usual = 2 * sum(rows for rows, _ in cut) > widths.total()
    if needed == 1 and separator == " " and widths and next(iter(widths)) == 1 == widths[1]:
        usual = False  # one name, above dates with spaces in them
    # Dates and free text hold spaces, so spaces separate only where nothing else does.
    return usual, width >= needed, separator != " ", rows, width


def _regular_table(
    origin: str, text: bytearray, start: int, separator: str, layout: Layout
) -> Table | None:
    """Arrow's fast reading, which applies when every line is one row of the full width."""
    end = len(text)
    while text[end - 1] in b"\n ":
        end -= 1
    quoted = text.find(b'"', start) >= 0
    padded = {" ": (b"\t", b"  ", b"# ", b"% "), "\t": ()}.get(
        separator, (f'{separator} "'.encode(),) * quoted
    )
    if any(text.find(padding, start) >= 0 for padding in padded):
        return None
    names = [str(position) for position in range(layout.width)]
    try:
        table = pyarrow.csv.read_csv(
            pa.py_buffer(text)[start:end],
            pyarrow.csv.ReadOptions(column_names=names, block_size=limits.LINE_BYTES + 1),
            pyarrow.csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()), check_utf8=False
            ),
        )
    except pa.ArrowInvalid:
        return None
    if quoted and len(table) != text.count(b"\n", start, end) + 1:
        return None
    lines = range(layout.first_line, layout.first_line + len(table))
    return layout.table(origin, table.columns, lines, "line")
