"""Finding a reading plan's columns in a later file."""

from collections.abc import Callable, Collection
from dataclasses import replace

from spreadcast.core.errors import InputError
from spreadcast.tables.columns import columns_named, listing, plain_name
from spreadcast.tables.event_columns import ENDS, chosen_roles, is_reversed
from spreadcast.tables.formats.typed import FRAME
from spreadcast.tables.plan import CHOSEN_ROLES, ReadingPlan
from spreadcast.tables.settings import ReadSettings
from spreadcast.tables.table import Table
from spreadcast.tables.time_columns import holds_days, time_by_name, with_clock
from spreadcast.tables.values.times import Times

_OPTION_OF_ROLE = {role: role for role in CHOSEN_ROLES} | {"clock": "time"}

EndFinder = Callable[[Table, dict[str, int]], dict[str, int]]  # adds the ends with usual names


def named_like(table: Table, plan: ReadingPlan) -> Table:
    """A table without a header takes the first file's names, if it has as many columns."""
    if table.has_header or plan.names is None or len(plan.names) != len(table.names):
        return table
    return replace(table, names=plan.names)


def matched_roles(
    table: Table, plan: ReadingPlan, how: ReadSettings, usual_ends: EndFinder
) -> dict[str, int]:
    """The columns that options name, and those that are plainly the plan's. Some may be missing.

    Where a header has other names than the first file had, usual names still say what is what.
    """
    chosen = chosen_roles(table, how, CHOSEN_ROLES)
    found = {
        role: position
        for role, position in _planned(table, plan).items()
        if _OPTION_OF_ROLE.get(role) not in chosen and position not in chosen.values()
    }
    found |= chosen
    if table.has_header and not any(end in found and end not in chosen for end in ENDS):
        usual = usual_ends(table, found)
        if not _contradicts(table, usual, plan):
            found = usual
    return found


def with_matched_time(
    table: Table, plan: ReadingPlan, how: ReadSettings, found: dict[str, int]
) -> dict[str, int]:
    """The roles with the `time` settled, and the `clock` if the time of day stands apart."""
    if "time" in found and "clock" in found:
        return found
    others = {role: at for role, at in found.items() if role not in ("time", "clock")}
    time = with_clock(table, found["time"]) if "time" in found else {}
    if not time and table.has_header:
        time = time_by_name(table, others.values())
        # A column that the first file had too was passed over then, and is not the time now.
        if time and _was_ignored(table.names[time["time"]], plan):
            time = {}
    if not time:
        raise unmatched(table, plan, ["time"])
    lacks_clock = "clock" in plan.columns and "clock" not in time and how.time is None
    if lacks_clock and holds_days(table, time["time"]):
        raise table.error(
            f"the first file had the time of day in column {plan.columns['clock']!r}, but this "
            "one has not. Give --time with that column, or with the date if days are enough."
        )
    return others | time


def require_roles(
    table: Table, plan: ReadingPlan, found: dict[str, int], roles: Collection[str]
) -> None:
    if missing := [role for role in roles if role not in found]:
        raise unmatched(table, plan, missing)


def unmatched(table: Table, plan: ReadingPlan, roles: list[str]) -> InputError:
    wanted = " and ".join(
        f"its {role} in column {plan.columns[role]!r}" for role in roles if role in plan.columns
    )
    has = listing(table) if table.has_header else f"{len(table.names)} columns and no header"
    before = f"the first file had {wanted}, but" if wanted else f"no {roles[0]} column is named:"
    options = " and ".join(f"--{role}" for role in roles)
    return table.error(f"{before} this one has {has}. Say which is meant with {options}.")


def has_filter_column(table: Table, plan: ReadingPlan, how: ReadSettings) -> bool:
    """Whether the column that the plan's --only looks at is in the table, beyond doubt."""
    if how.only is None or how.only != plan.options.get("only"):
        return True
    name = how.only.partition("=")[0]
    if not name.isdecimal():
        return bool(columns_named(table, {plain_name(name)}))
    return plan.names is None or len(plan.names) == len(table.names)


def require_same_clock(table: Table, plan: ReadingPlan, times: Times) -> None:
    if times.calendar != plan.calendar and times.is_filled:
        kinds = ("plain numbers", "dates")
        raise table.error(
            f"its times are {kinds[times.calendar]}, but the first file's were "
            f"{kinds[plan.calendar]}. Say how to read them with --time-format, or which column "
            "they are in with --time."
        )


def _planned(table: Table, plan: ReadingPlan) -> dict[str, int]:
    if not table.has_header:
        # Rows in memory may follow the first table's order, or be plain (source, target, time).
        if table.format == FRAME and plan.has_header and _has_target_first(plan):
            return {}
        width = len(table.names)
        fits = (
            width == len(plan.names) if plan.names else width > max(plan.positions.values() or [0])
        )
        return dict(plan.positions) if fits else {}
    found = {}
    for role, name in plan.columns.items() if plan.has_header else ():
        same = [position for position, own in enumerate(table.names) if own == name]
        same = same or columns_named(table, {plain_name(name)})
        if len(same) == 1:
            found[role] = same[0]
    return found


def _contradicts(table: Table, found: dict[str, int], plan: ReadingPlan) -> bool:
    """Whether the first file was read against its names or order, which usual names would undo."""
    if not found.keys() >= set(ENDS) or not plan.columns.keys() >= set(ENDS):
        return False
    names = [table.names[found[end]] for end in ENDS]
    if all(_was_ignored(name, plan) for name in names):
        return True
    if tuple(map(plain_name, names)) == ENDS:
        return False
    if plan.has_header:
        return is_reversed(plan.columns["source"], plan.columns["target"])
    return _has_target_first(plan) and found["source"] < found["target"]


def _has_target_first(plan: ReadingPlan) -> bool:
    return plan.positions.get("source", 0) > plan.positions.get("target", 1)


def _was_ignored(name: str, plan: ReadingPlan) -> bool:
    ignored = set(plan.names or ()) - set(plan.columns.values())
    return plain_name(name) in map(plain_name, ignored)
