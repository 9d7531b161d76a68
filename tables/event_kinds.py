"""The columns that say what kind of event a row is, and what it was worth."""

import pyarrow as pa
import pyarrow.compute as pc

from spreadcast.core import limits
from spreadcast.core.errors import notices
from spreadcast.tables.cells import sample
from spreadcast.tables.columns import chosen_column, columns_named
from spreadcast.tables.settings import ReadSettings
from spreadcast.tables.table import GAP_WORDS, Table, encode
from spreadcast.tables.values.ids import without_point

NO_COLUMN = "none"
_GEPHI_TYPES = {"directed", "undirected", "mutual"}  # a column of these gives no kind of event
_FEW_TYPES = 50  # may each be rare, as in a short log


def kind_roles(table: Table, how: ReadSettings, taken: dict[str, int]) -> dict[str, int]:
    """The `type` and the `value` of a first file. Only a column named `type` needs no option."""
    roles = chosen_kind_roles(table, how)
    if clash := [role for role, position in roles.items() if position in taken.values()]:
        raise table.error(f"--{clash[0]} names a column that already has another role.")
    if "type" in roles and _are_all_different(table, roles["type"]):
        raise table.error(
            f"--type {table.names[roles['type']]!r} differs in nearly every row, as an id does. "
            "Name a column with a few kinds of event."
        )
    spare = [i for i in columns_named(table, {"type"}) if i not in (taken | roles).values()]
    if how.type is None and len(spare) == 1 and _holds_types(table, spare[0]):
        roles["type"] = spare[0]
    return roles


def chosen_kind_roles(table: Table, how: ReadSettings) -> dict[str, int]:
    choices = {"type": how.type, "value": how.value}
    return {
        role: chosen_column(table, choice, f"--{role}")
        for role, choice in choices.items()
        if choice not in (None, NO_COLUMN)
    }


def read_types(table: Table, position: int) -> pa.ChunkedArray:
    """Each row's type in small letters, or null where it has none."""
    if pa.types.is_nested(table.columns[position].type):
        raise table.error(f"{table.names[position]!r} holds lists. An event has one --type.")
    codes, names = encode(table.columns[position].cast(pa.string()))
    what = f"{table.origin}: the number of types"
    limits.enforce(len(names), limits.TYPES, what, "Merge the rare ones, or give --type none.")
    names = without_point(pc.utf8_trim_whitespace(names))
    names = pc.if_else(pc.is_in(names, pa.array(GAP_WORDS)), None, pc.utf8_lower(names))
    return pa.chunked_array([names.take(pa.array(codes, mask=codes < 0))], pa.string())


def _holds_types(table: Table, position: int) -> bool:
    column = table.columns[position]
    if pa.types.is_nested(column.type):
        return False
    if _are_all_different(table, position):
        notices.warning(f"{table.origin}: 'type' differs in nearly every row, and is ignored.")
        return False
    return not set(sample(column).str.lower()) <= _GEPHI_TYPES


def _are_all_different(table: Table, position: int) -> bool:
    cells = sample(table.columns[position])
    return bool(cells.nunique() > max(_FEW_TYPES, 0.8 * len(cells)))
