"""Which columns of an event table are the source, the target and the time."""

from collections.abc import Collection

from spreadcast.tables.cells import MOST_COLUMNS, overlap, sample
from spreadcast.tables.columns import (
    chosen_column,
    columns_named,
    listing,
    plain_name,
    sole_column,
    spellings,
)
from spreadcast.tables.headerless import konect_kind as konect_kind
from spreadcast.tables.headerless import konect_roles, roles_by_content
from spreadcast.tables.settings import ReadSettings
from spreadcast.tables.table import Table
from spreadcast.tables.time_columns import (
    TIME_NAMES,
    may_hold_times,
    read_time,
    time_by_name,
    with_clock,
)
from spreadcast.tables.values.times import Times

ENDS = ("source", "target")
_SAME_PEOPLE = 0.2  # the overlap from which two columns hold the same kind of id

USUAL_NAMES = {
    "source": spellings("source src from sender origin caller 源 来源 发送者 发送方"),
    "target": spellings(
        "target tgt trg dst dest destination to receiver recipient callee 目标 接收者 接收方"
    ),
    "time": TIME_NAMES,
}
# Names that mean source and target only when both are there.
_PAIRED_NAMES = [
    (source + suffix, target + suffix)
    for source, target in map(
        str.split,
        (
            "u v",
            "u i",
            "i j",
            "user item",
            "parent user",
            "parent child",
            "retweeteduser user",
            "repostedfrom user",
            "retweetedscreenname screenname",
        ),
    )
    for suffix in ("", "id")
] + [
    (stem + first, stem + second)
    for stem in ("node", "user", "id")
    for first, second in ("12", "ab")
]
EVENT_ID_NAMES = spellings("event message msg interaction", ("id",))
ITEM_ID_NAMES = spellings("tweet post status m", ("id",)) | {"id"}
POST_ID_NAMES = spellings("comment message msg", ("id",)) | ITEM_ID_NAMES
AUTHOR_NAMES = spellings("user node account author uid username")
KNOWN_NAMES = frozenset().union(*USUAL_NAMES.values(), *_PAIRED_NAMES)


def event_roles(table: Table, how: ReadSettings) -> dict[str, int]:
    """The `source`, `target` and `time` of a first file, and its `clock` or `sign` if any."""
    found = chosen_roles(table, how, (*ENDS, "time"))
    if how.cascade is not None and len(table.names) > 3 and not table.has_header:
        found |= chosen_roles(table, how, ("cascade",))
    if table.has_header:
        found = usual_ends(table, found)
        if "time" not in found:
            found |= time_by_name(table, found.values())
    elif konect_kind(table):
        found = konect_roles(table, found)
    elif not found.keys() >= {*ENDS, "time"}:
        found = roles_by_content(table, found)
    _require(table, found, ("time",))
    _require(table, found, ENDS)
    found |= with_clock(table, found["time"])
    return {role: found[role] for role in (*ENDS, *found)}


def time_roles(
    table: Table, how: ReadSettings, other_names: Collection[str] = ()
) -> dict[str, int]:
    """The `time`, and the `clock` if any, of a table that is not one of events."""
    position = chosen_roles(table, how, ("time",)).get("time")
    if position is None and not table.has_header and not may_hold_times(table.columns[0]):
        raise table.error(
            "it has no times: no header names a time column, and the first column holds none. "
            "Export values over time, or name the column with --time."
        )
    if position is not None or not table.has_header:
        return with_clock(table, position or 0)
    found = time_by_name(table, (), other_names)
    _require(table, found, ("time",))
    return found


def time_column(
    table: Table, settings: ReadSettings, other_names: Collection[str] = ()
) -> tuple[list[int], Times]:
    """The columns that hold the time, and its values, in a table that is not one of events."""
    roles = time_roles(table, settings, other_names)
    return list(roles.values()), read_time(table, roles, settings)


def known_names(how: ReadSettings) -> frozenset[str]:
    """The names by which an event table's header is found."""
    return KNOWN_NAMES | set(map(plain_name, how.named_columns))


def chosen_roles(table: Table, how: ReadSettings, roles: tuple[str, ...]) -> dict[str, int]:
    """The columns that options name."""
    choices = {role: getattr(how, role) for role in roles}
    found = {r: chosen_column(table, c, f"--{r}") for r, c in choices.items() if c is not None}
    distinct = [position for role, position in found.items() if role != "cascade"]
    if len(set(distinct)) < len(distinct):
        raise table.error("--source, --target and --time must name different columns.")
    return found


def ends_by_name(table: Table, settings: ReadSettings) -> dict[str, int]:
    """Whichever of the source and the target is chosen, or has a usual name."""
    return usual_ends(table, chosen_roles(table, settings, ENDS))


def usual_ends(table: Table, chosen: dict[str, int]) -> dict[str, int]:
    """Add to some known roles the source and the target, where they have usual names."""
    found = dict(chosen)
    for role in ENDS:
        named = [i for i in columns_named(table, USUAL_NAMES[role]) if i not in chosen.values()]
        if role not in found and named:
            found[role] = sole_column(table, role, named, f"--{role}")
    if not found.keys() & set(ENDS):
        found |= _paired_ends(table)
    is_graph = table.format in ("gexf", "graphml")  # whose ends are beyond doubt
    if "source" not in chosen and found.keys() >= set(ENDS) and not is_graph:
        require_people(table, found["source"], found["target"])
    return found


def require_people(table: Table, source: int, target: int) -> None:
    """Refuse a `source` that is the posting app, and a `parent` that is a post."""
    name = plain_name(table.names[source])
    others = [i for i in range(len(table.names[:MOST_COLUMNS])) if i not in (source, target)]
    others = [i for i in others if plain_name(table.names[i]) not in TIME_NAMES]
    if name not in ("source", "origin", "parent", "parentid") or not others:
        return
    sources, targets = sample(table.columns[source]), sample(table.columns[target])
    if overlap(sources, targets):
        return
    if name.startswith("parent"):
        posts = columns_named(table, POST_ID_NAMES | EVENT_ID_NAMES)
        for post in posts:
            if sources.isin(sample(table.columns[post])).mean() > _SAME_PEOPLE:
                raise table.error(
                    f"{table.names[source]!r} names rows of {table.names[post]!r}, not users. "
                    f"To look up their authors, give --parent-id {table.names[source]!r}."
                )
    elif rivals := [i for i in others if overlap(sample(table.columns[i]), targets) > _SAME_PEOPLE]:
        raise table.error(
            f"the source could be any of {listing(table, [source, *rivals])}, since "
            f"{table.names[source]!r} holds none of the targets' ids. Choose with --source."
        )


def paired_source(table: Table, target: int) -> int | None:
    """The column whose name makes it the source for this target, as `reposted_from` for `user`."""
    names = {source for source, other in _PAIRED_NAMES if other == plain_name(table.names[target])}
    return next(iter(columns_named(table, names)), None)


def pair_columns(table: Table, settings: ReadSettings) -> tuple[int, int]:
    """The source and target of a list of edges."""
    found = ends_by_name(table, settings)
    if not found and (len(table.names) == 2 or (len(table.names) > 2 and not table.has_header)):
        return 0, 1
    _require(table, found, ENDS)
    return found["source"], found["target"]


def is_reversed(source: str, target: str) -> bool:
    """Whether columns of these names would by default be read the other way round."""
    source, target = plain_name(source), plain_name(target)
    is_swapped = source in USUAL_NAMES["target"] or target in USUAL_NAMES["source"]
    return is_swapped or (target, source) in _PAIRED_NAMES


def _paired_ends(table: Table) -> dict[str, int]:
    names = [plain_name(name) for name in table.names]
    pairs = [[names.index(name) for name in pair] for pair in _PAIRED_NAMES if {*pair} <= {*names}]
    if len(pairs) > 1:
        raise table.error(
            f"the source and target could be {' or '.join(listing(table, p) for p in pairs)}. "
            "Choose with --source and --target."
        )
    return dict(zip(ENDS, pairs[0], strict=True)) if pairs else {}


def _require(table: Table, found: dict[str, int], roles: tuple[str, ...]) -> None:
    if missing := [role for role in roles if role not in found]:
        parents = columns_named(table, {"parentid"}) if "source" in missing else []
        posts = f" If its rows are posts, give --parent-id {listing(table, parents)}."
        raise table.error(
            f"no {' or '.join(missing)} column among {listing(table)}. "
            f"Name it with {' and '.join('--' + role for role in missing)}." + posts * bool(parents)
        )
