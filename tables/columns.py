"""Finding a column by its usual names, or by the name or position that the user gave."""

import re
import unicodedata
from collections.abc import Collection

from spreadcast.tables.table import Table


def plain_name(name: str) -> str:
    """A header without case, spacing, punctuation or a unit in brackets.

    >>> plain_name(" Created_At (UTC)")
    'createdat'
    """
    name = unicodedata.normalize("NFKC", name[:200]).casefold()
    return re.sub(r"[(\[].*[)\]]|[\W_]", "", name)


def chosen_column(table: Table, choice: str | int, option: str) -> int:
    """The column that an option names."""
    choice = str(choice)
    for same in (str, plain_name):
        found = [i for i, name in enumerate(table.names) if same(name) == same(choice)]
        if len(found) == 1:
            return found[0]
    if choice.isdecimal() and 1 <= int(choice) <= len(table.names):
        return int(choice) - 1
    raise table.error(f"{option} {choice!r} is not one of the columns: {listing(table)}.")


def columns_named(table: Table, names: Collection[str]) -> list[int]:
    return [i for i, name in enumerate(table.names) if plain_name(name) in names]


def listing(table: Table, columns: Collection[int] = ()) -> str:
    names = [repr(table.names[i][:40]) for i in columns or range(len(table.names))]
    return ", ".join(names[:20]) + ", ..." * (len(names) > 20)
