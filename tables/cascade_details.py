"""What a plain table of cascades says of each post: its text, and its author's account."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spreadcast.core.errors import InputError, notices
from spreadcast.tables.columns import columns_named, spellings
from spreadcast.tables.table import Table, is_text, matches
from spreadcast.tables.values.numbers import read_numbers

ACCOUNT_FACTS = ("followers", "following", "posts", "verified")
_COUNTED = ("", "count")
DETAIL_NAMES = {
    "text": spellings("text fulltext body content", ("",)),
    "followers": spellings("followers follower userfollowers authorfollowers", _COUNTED)
    - {"follower"},
    "following": spellings("following friends userfriends", ("count",)),
    "posts": spellings("statuses userstatuses", ("count",)),
    "verified": spellings("verified isverified userverified", ("",)),
}
_NO_AND_YES = pa.array(["false", "true", "no", "yes", "0", "1"])


def detail_columns(table: Table, taken: Collection[int]) -> dict[str, int]:
    """The one column with a usual name for each detail. Of two, neither is read."""
    found = {}
    for detail, names in DETAIL_NAMES.items():
        named = [i for i in columns_named(table, names) if i not in taken]
        if len(named) == 1 and not pa.types.is_nested(table.columns[named[0]].type):
            found[detail] = named[0]
    return found


def read_details(table: Table, taken: Collection[int]) -> pa.Table | None:
    """A forecast can do without these, so a column that cannot be read is left out, with a note."""
    details = {}
    for detail, position in detail_columns(table, taken).items():
        column = table.columns[position]
        if detail == "text":
            if is_text(column):
                details[detail] = pc.utf8_trim_whitespace(column).cast(pa.large_string())
        elif detail == "verified":
            words = pc.utf8_lower(pc.utf8_trim_whitespace(column.cast(pa.string())))
            details[detail] = pc.bit_wise_and(pc.index_in(words, _NO_AND_YES), 1).cast(pa.float64())
        else:
            try:
                details[detail] = pa.array(_read_counts(table, position))
            except InputError as error:
                notices.warning(f"The column {table.names[position]!r} is left out. {error}")
    return pa.table(details) if details else None


def _read_counts(table: Table, position: int) -> np.ndarray:
    """A count is whole, so in 1.200 the point is a thousands mark."""
    column = table.columns[position]
    if is_text(column):
        has_point = matches(column, r"\.")
        if has_point.any() and matches(column, r"^ *[1-9]\d{0,2}(\.\d{3})+ *$")[has_point].all():
            columns = list(table.columns)
            columns[position] = pc.replace_substring(column, ".", "")
            table = replace(table, columns=columns)
    return read_numbers(table, position)
