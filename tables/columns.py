"""Finding a column by its usual names, or by the name or position that the user gave."""

import re
import unicodedata
from collections.abc import Collection
from functools import lru_cache
from itertools import product

from spreadcast.tables.table import Table

_SUFFIXES = ("", "id", "node", "nodeid", "user", "userid", "name", "account", "address", "email")


@lru_cache(maxsize=4096)  # each export asks for each column's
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


def spellings(stems: str, suffixes: tuple[str, ...] = _SUFFIXES) -> frozenset[str]:
    """Each word of `stems`, alone or as in `user_id`."""
    return frozenset(stem + suffix for stem, suffix in product(stems.split(), suffixes))


def find_column(table: Table, role: str, names: Collection[str]) -> int | None:
    """The one column with a usual name for a role. The role's own name beats the others."""
    return one_of(table, role, columns_named(table, names), f"Rename one to {role!r}.")


def one_of(table: Table, role: str, candidates: list[int], remedy: str) -> int | None:
    exact = [i for i in candidates if plain_name(table.names[i]) in (role, f"{role}id")]
    candidates = exact or candidates
    if len(candidates) > 1:
        raise table.error(f"the {role} could be any of {listing(table, candidates)}. {remedy}")
    return candidates[0] if candidates else None


def sole_column(table: Table, role: str, candidates: list[int], option: str) -> int:
    """The only one of some columns. A label such as `source_name` gives way to `source_id`."""
    names = {i: plain_name(table.names[i]) for i in candidates}
    stems = {name.removesuffix("id") for name in names.values()}
    labels = {stem + ending for stem in stems for ending in ("name", "email", "address")}
    candidates = [i for i in candidates if names[i] not in labels]
    if len(candidates) > 1:
        raise table.error(
            f"the {role} could be any of {listing(table, candidates)}. Choose with {option}."
        )
    return candidates[0]


def ignored_columns(table: Table, used: Collection[int], only: str | None) -> list[str]:
    """The names of the columns that play no part. `only` is the condition on the rows."""
    if only is not None:
        used = [*used, chosen_column(table, only.partition("=")[0], "--only")]
    return [name for position, name in enumerate(table.names) if position not in used]
