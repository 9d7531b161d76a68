"""What a column of a node table holds, and its cells in one spelling."""

import re
from collections import Counter
from dataclasses import replace

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from spreadcast.core.errors import notices
from spreadcast.tables.cells import few_cells, is_row_number, sample
from spreadcast.tables.settings import ReadSettings
from spreadcast.tables.table import GAP_WORDS, Table, encode, is_list, is_text, matches
from spreadcast.tables.time_columns import read_time
from spreadcast.tables.values.dates import looks_like_date
from spreadcast.tables.values.ids import without_point
from spreadcast.tables.values.numbers import is_numeric, read_numbers

NUMBER, DATE, CATEGORY, TEXT = "number", "date", "category", "text"
TAGS = "tags"  # with marks such as | between them
WORDS = "words"  # tags with spaces between them
IDS = "ids"  # which describe nobody
TAG_MARK = "\x1f"  # between the tags of a cell, once it is read

_MARKS = r"\s*[|;,]\s*"
_BRACKETS = r"""^\s*[\[{]|[\]}]\s*$|['"]"""  # of a list as Python, JSON or SQL prints it
_NOT_A_WORD = r"[^\pL\pN'+#&-]+"
_CODE_NAME = re.compile(r"(\b|_)(?i:id|code|zip|postcode|zipcode|key)$|[a-z](Id|ID|Code)$")
# Words may be joined by underscores, as in `Police_(India)`, and some scripts have no spaces.
_PROSE = r"\s|[^\W\d_]{2}_\(?[^\W\d_]{3,}(?![^\W_])|[\u0e00-\u0e7f\u3040-\u30ff\u4e00-\u9fff]{4}"
_SOME_PROSE = 0.3
_SENTENCE_SPACES = 5
_GAPS = [*GAP_WORDS, "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "null"]
_MOSTLY = 0.9
_FEW_WORDS = 0.05
_FEW_VALUES = 20  # may each be rare, as in a short table


def kind_of(table: Table, position: int) -> str | None:
    """None for a column that is empty, or is of no kind that can be read."""
    column = table.columns[position]
    if is_list(column):
        return TAGS
    if pa.types.is_nested(column.type) or not len(cells := sample(column)):
        return None
    values = cells.drop_duplicates()
    if pa.types.is_temporal(column.type) or looks_like_date(few_cells(column)):
        return DATE
    if is_numeric(column) and not _CODE_NAME.search(table.names[position].strip()):
        return IDS if len(values) > _FEW_VALUES and is_row_number(column) else NUMBER
    if cells.str.match(r"\[.*\]$").mean() > _MOSTLY or _are_combinations(values, _MARKS):
        return TAGS
    if _are_combinations(values, r"\s+"):
        return WORDS
    is_prose = cells.map(lambda cell: bool(re.search(_PROSE, cell))).mean() > _SOME_PROSE
    if len(values) > _FEW_VALUES and _distinct_share(column) > _MOSTLY:
        return TEXT if is_prose else IDS
    return TEXT if cells.str.count(r"\s+").mean() > _SENTENCE_SPACES else CATEGORY


def read_cells(table: Table, position: int, kind: str, how: ReadSettings) -> pa.Array:
    """Numbers for a number or a date, and text otherwise. A gap is null."""
    if kind == NUMBER:
        return pa.array(read_numbers(_words_as_gaps(table, position), position), from_pandas=True)
    if kind == DATE:
        return pa.array(read_time(table, {"time": position}, how).seconds, from_pandas=True)
    column = table.columns[position]
    if is_list(column):
        column = pc.binary_join(column.cast(pa.list_(pa.string())), "|")
    codes, text = encode(column.cast(pa.string()))
    text = pc.utf8_trim_whitespace(text)
    text = pc.if_else(pc.is_in(text, pa.array(_GAPS)), "", text)
    if kind == TEXT:
        text = pc.replace_substring(text, "_", " ")
    else:
        text = without_point(pc.utf8_lower(text))
    if kind == WORDS:
        text = as_words(text)
    if kind == TAGS:
        text = pc.replace_substring_regex(text, _BRACKETS, "")
        text = pc.utf8_trim(pc.replace_substring_regex(text, _MARKS, TAG_MARK), TAG_MARK + " ")
    text = pc.if_else(pc.equal(text, ""), None, text)
    return text.take(pa.array(codes, mask=codes < 0))


def _words_as_gaps(table: Table, position: int) -> Table:
    """A few cells such as "unknown" among numbers are gaps. More are a fault."""
    column = table.columns[position]
    if not is_text(column):
        return table
    is_word = matches(column, r"^\PN*\pL\PN*$") & ~pc.is_in(column, pa.array(_GAPS)).to_numpy()
    if not 0 < is_word.sum() <= max(_FEW_WORDS * len(column), 1):
        return table
    row = int(is_word.argmax())
    notices.warning(
        f"{table.place(row)}: {column[row].as_py()[:60]!r} in {table.names[position]!r} is no "
        f"number. Such cells, {is_word.sum():,} in all, are gaps."
    )
    columns = list(table.columns)
    columns[position] = pc.if_else(is_word, None, column)
    return replace(table, columns=columns)


def _distinct_share(column: pa.ChunkedArray) -> float:
    cells = column.cast(pa.string()).drop_null()
    cells = cells.filter(pc.invert(pc.is_in(cells, pa.array(_GAPS))))
    return float(pc.count_distinct(cells).as_py() / max(len(cells), 1))


def as_words(text: pa.Array) -> pa.Array:
    """Each cell's words as its tags."""
    return pc.utf8_trim(
        pc.replace_substring_regex(pc.utf8_lower(text), _NOT_A_WORD, TAG_MARK), TAG_MARK
    )


def _are_combinations(values: pd.Series, mark: str) -> bool:
    """Whether many different cells are put together from few parts, unlike "Paris, Texas"."""
    cells = [re.split(mark, value.lower()) for value in values]
    parts = Counter(part for cell in cells for part in cell)
    if mark == _MARKS and values.str.contains(r"[|;]").mean() > 1 - _MOSTLY:
        return sum(parts.values()) > len(parts)
    is_varied = len(set(map(len, cells))) > 1
    return is_varied and len(parts) < len(cells) * (1 if mark == _MARKS else 0.5)
