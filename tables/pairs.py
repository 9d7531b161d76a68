"""Lists of pairs to score, read by the plan of the log that they ask about."""

import re
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from spreadcast.tables.event_columns import ENDS, known_names, usual_ends
from spreadcast.tables.formats.typed import FRAME
from spreadcast.tables.matching import matched_roles, named_like, require_roles
from spreadcast.tables.plan import Earlier, ReadingPlan
from spreadcast.tables.reader import Reader
from spreadcast.tables.rows import one_value_a_row, without_notes
from spreadcast.tables.settings import ReadSettings
from spreadcast.tables.table import Table
from spreadcast.tables.values.known_ids import Known, known_like
from spreadcast.tables.values.people import read_people


def read_pair_rows(data: Any, how: ReadSettings, log: Earlier) -> tuple[pa.Array, pa.Array]:
    """The source and target ids of a list of pairs, in its order and in the log's spelling."""
    words = known_names(how) | log.plan.header_words
    table, _ = Reader(words, how).read(data)
    return pair_rows(without_notes(table.checked()), how, log)


def pair_rows(table: Table, how: ReadSettings, log: Earlier) -> tuple[pa.Array, pa.Array]:
    roles = _pair_roles(table, how, log.plan)
    table = one_value_a_row(table, [roles[end] for end in ENDS], how.id_separator)
    ends, ids, _ = read_people(table, [roles[end] for end in ENDS], how, log.ids)
    missing = ends < 0
    if (half := missing[0] != missing[1]).any():
        raise table.error("a pair needs both a source and a target.", int(half.argmax()))
    source, target = (ids.take(end) for end in ends[:, ~missing[0]])
    may_have_header = not table.has_header and table.format != FRAME
    if may_have_header and how.source is None and starts_with_words([source, target], log.ids):
        raise table.error(
            f"{source[0].as_py()!r} and {target[0].as_py()!r} could be column names, or users who "
            "are not in the log. Name the columns with --source and --target: by these names, or "
            "by their positions if there is no header.",
            0,
        )
    return source, target


def _pair_roles(table: Table, how: ReadSettings, plan: ReadingPlan) -> dict[str, int]:
    if len(table.names) < 2:
        raise table.error("a pair needs both a source and a target.", 0)
    is_bare = not table.has_header and how.source is None and how.target is None
    if is_bare and table.format == FRAME:
        return {"source": 0, "target": 1}
    roles = matched_roles(named_like(table, plan), plan, how, usual_ends)
    if is_bare and not roles.keys() >= set(ENDS):
        source, target = plan.positions.get("source", 0), plan.positions.get("target", 1)
        is_usual_order = plan.has_header or source < target
        if (source, target) == (0, 1) or (len(table.names) == 2 and is_usual_order):
            return {"source": 0, "target": 1}
    require_roles(table, plan, roles, ENDS)
    return roles


def starts_with_words(columns: list[pa.Array], known: Known) -> bool:
    """Whether the first row is unlike the log's ids, and names nobody who comes again."""
    if not len(columns[0]):
        return False
    first = [column[0].as_py() for column in columns]
    elsewhere = [known_like(known, pa.array(first)), *(column[1:] for column in columns)]
    if any(pc.any(pc.is_in(ids, pa.array(first))).as_py() for ids in elsewhere):
        return False
    # `u998` is a newcomer where there is a `u7`, and so is an address where there are addresses.
    shapes = set(map(_shape, known[:10_000].to_pylist()))
    return not any(name.isdecimal() or _shape(name) in shapes for name in first)


def _shape(name: str) -> str:
    return "@" if "@" in name else re.sub(r"\d+", "0", name)
