"""Opening a log: as the export that it is, as a table of posts, or as a plain table."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from spreadcast.core.errors import InputError
from spreadcast.tables.cascade_details import ACCOUNT_FACTS, DETAIL_NAMES
from spreadcast.tables.columns import (
    chosen_column,
    columns_named,
    ignored_columns,
    listing,
    plain_name,
    sole_column,
)
from spreadcast.tables.event_columns import AUTHOR_NAMES, POST_ID_NAMES, known_names, time_roles
from spreadcast.tables.exports.catalog import EXPORTS
from spreadcast.tables.exports.declaration import Export, Link, Posts
from spreadcast.tables.exports.fields import Field, paths_of, position_of
from spreadcast.tables.exports.posts import ROLES, LinkedPosts, link_posts
from spreadcast.tables.faults import read_past_faults
from spreadcast.tables.plan import PLAIN, Earlier, ReadingPlan
from spreadcast.tables.reader import Reader
from spreadcast.tables.rows import without_notes
from spreadcast.tables.settings import ReadSettings
from spreadcast.tables.table import Table
from spreadcast.tables.time_columns import read_time, time_cells
from spreadcast.tables.values.times import Times

_POST_OPTIONS = ("target", "time", "cascade")  # in a table of posts, the target is the author
_TEXT_NAMES = "text|body|content"
_CASCADE_FACTS = ("stance", "attitude", "topic", "topicid")
_JOINED_TIME = "time of the post"


@dataclass(frozen=True)
class Log:
    """A table, and the settings that its format implies.

    A table of posts has become one of events, and only then are the fields after `how` given.
    """

    table: Table
    how: ReadSettings
    roles: dict[str, int] | None = None
    posts: LinkedPosts | None = None
    columns: dict[str, str] | None = None  # the file's own names for a post's main fields
    ignored: list[str] | None = None

    def plan(
        self, table: Table, roles: dict[str, int], times: Times, how: ReadSettings
    ) -> ReadingPlan:
        """The plan of this log, once its rows have been read."""
        plan = ReadingPlan.decided(table, roles, times, how)
        if self.posts is None:
            return plan
        chosen = {role: str(name) for role in _POST_OPTIONS if (name := getattr(how, role))}
        columns = {role: role for role in ("source", "target", "time")}
        if "cascade" in roles:
            columns["cascade"] = "cascade"
        positions = {role: roles[role] for role in columns}
        return replace(
            plan, names=list(columns), columns=columns, positions=positions, post_columns=chosen
        )

    def ignored_beside(self, roles: dict[str, int]) -> list[str]:
        """The names of the file's columns that play no part."""
        if self.ignored is None:
            return ignored_columns(self.table, roles.values(), self.how.only)
        return self.ignored

    def timed_posts(self, table: Table, times: Times) -> pd.DataFrame | None:
        """All the posts, since later ones may answer those that `table` has left out."""
        if self.posts is None:
            return None
        if table.row_numbers is not self.table.row_numbers:
            times = read_past_faults(
                self.table, ROLES, lambda rows: read_time(rows, ROLES, self.how)
            )
        return self.posts.timed(times.seconds)


def open_log(
    data: Any,
    how: ReadSettings,
    earlier: Earlier | None,
    words: Collection[str],
    width: int,
    of_cascades: bool = False,
) -> Log:
    """Read a first file, or one that goes on from `earlier`. `words` help to find its header."""
    exports = named_exports(EXPORTS, how.format)
    headers = (plain_name(name) for export in exports for name in paths_of(export.header))
    words = known_names(how).union(words, headers, earlier.plan.header_words if earlier else ())
    if earlier and earlier.plan.post_columns and how.source is None:
        planned = earlier.plan.post_columns.items()
        how = replace(how, **{role: getattr(how, role) or name for role, name in planned})
    if of_cascades:  # where a user and an item are not a parent and a user
        exports = [export for export in exports if export.posts]
    if how.source or how.target or how.parent_id:  # the user says who is who
        exports = [export for export in exports if export.posts is None]
    table, export = Reader(words, how, width, exports).read(data)
    table = without_notes(table)
    is_planned = earlier is not None and how.format == earlier.plan.options.get("format")
    if export is None and not is_planned:
        require_format(table, how, named_exports(EXPORTS, how.format))
    how = with_export(table, how, export, keeps_columns=is_planned)
    if how.parent_id is not None and not (earlier and how.source):
        return _linked(table.checked(), how, _chosen_posts(table, how), earlier)
    if export and export.posts:
        return _linked(table.checked(), how, export.posts, earlier)
    return Log(export.prepare(table) if export and export.prepare else table, how)


def named_exports(exports: Sequence[Export], name: str | None) -> list[Export]:
    """The exports that `--format` allows."""
    named = [export for export in exports if name is None or name.lower() in export.names.split()]
    if not named and name != PLAIN:
        names = ", ".join(sorted({export.name for export in exports}))
        raise InputError(f"--format {name!r} is unknown here. Use one of {names}, or {PLAIN}.")
    return named


def require_format(table: Table, how: ReadSettings, exports: list[Export]) -> None:
    """For a table that was not recognised: refuse it if its format was named."""
    if how.format in (None, PLAIN):
        return
    if how.source or how.target or how.parent_id:
        raise table.error(f"--format {how.format} says who is who. Give it or columns, not both.")
    needed = " and ".join(repr(next(paths_of(field))) for field in exports[0].essentials)
    raise table.error(
        f"a {how.format} export has {needed}, but this has {listing(table)}. Leave out --format, "
        "and name the columns."
    )


def with_export(
    table: Table, how: ReadSettings, export: Export | None, keeps_columns: bool = False
) -> ReadSettings:
    """The settings, with what an export declares wherever the user left the default."""
    if export is None:
        return replace(how, format=PLAIN)
    declared = dict(export.options)
    if not keeps_columns and not (how.source or how.target):
        for role, names in export.columns.items():
            positions = (position_of(table, name) for name in paths_of(names))
            declared[role] = str(next(at for at in positions if at is not None) + 1)
    default = ReadSettings()
    unset = {k: v for k, v in declared.items() if getattr(how, k) == getattr(default, k)}
    return replace(how, **unset, format=export.name)


def _chosen_posts(table: Table, how: ReadSettings) -> Posts:
    """The fields of any table of posts, from the options and from usual names."""
    if how.source is not None:
        raise InputError("--parent-id gives the source. Give it or --source, not both.")
    parent = chosen_column(table, str(how.parent_id), "--parent-id")

    def name_of(role: str, choice: str | None, usual: Collection[str], option: str) -> str:
        if choice is not None:
            return table.names[chosen_column(table, choice, option)]
        if not (named := [i for i in columns_named(table, usual) if i != parent]):
            raise table.error(f"no {role} column among {listing(table)}. Name it with {option}.")
        return table.names[sole_column(table, role, named, option)]

    return Posts(
        id=name_of("post id", how.post_id, POST_ID_NAMES, "--post-id"),
        author=name_of("author", how.target, AUTHOR_NAMES, "--target"),
        text=_TEXT_NAMES,
        links=(Link(None, post=table.names[parent]),),
    )


def _linked(table: Table, how: ReadSettings, fields: Posts, earlier: Earlier | None) -> Log:
    if how.cascade is not None:
        fields = replace(fields, root=table.names[chosen_column(table, how.cascade, "--cascade")])
    carried = columns_named(table, _CASCADE_FACTS)
    if not fields.has_types:  # a known export declares its own
        carried += [i for fact in ACCOUNT_FACTS for i in columns_named(table, DETAIL_NAMES[fact])]
    column, _, values = (how.only or "").partition("=")
    is_by_type = column == "type" and fields.has_types
    # A story that is still spreading may have no label yet.
    if column and not is_by_type and (not earlier or columns_named(table, {plain_name(column)})):
        carried = sorted({*carried, chosen_column(table, column, "--only")})
    used = set(carried)
    main = {"author": fields.author, "time": fields.time, "post": fields.id, "cascade": fields.root}
    shown = {role: name for role, field in main.items() if (name := _name_in(table, field))}
    if how.time is not None or not fields.time:
        roles = time_roles(table, how)
        used |= set(roles.values())
        shown |= {role: table.names[position] for role, position in roles.items()}
        columns = [*table.columns, time_cells(table, roles)]
        table = replace(table, names=[*table.names, _JOINED_TIME], columns=columns)
        fields = replace(fields, time=_JOINED_TIME)
    read = [form for path in paths_of(fields.fields) for form in (path, _unconditional(path))]
    paths = {plain_name(part) for path in read for part in _prefixes(path)}
    ignored = [n for i, n in enumerate(table.names) if i not in used and plain_name(n) not in paths]

    posts = link_posts(table, fields, earlier and earlier.posts, carried)
    names, columns = list(posts.table.names), list(posts.table.columns)
    if is_by_type:  # a root has no type, and still belongs to its cascade
        columns[ROLES["type"]] = columns[ROLES["type"]].fill_null(values.split(",")[0].strip())
    if not fields.has_types:  # so that a column of that name can be chosen
        names[ROLES["type"]] = ""
    roles = {role: at for role, at in ROLES.items() if role != "type" or fields.has_types}
    if columns[ROLES["cascade"]].null_count == len(posts.table):
        del roles["cascade"]
    return Log(
        replace(posts.table, names=names, columns=columns), how, roles, posts, shown, ignored
    )


def _name_in(table: Table, field: Field) -> str | None:
    positions = (position_of(table, part) for path in paths_of(field) for part in _prefixes(path))
    return next((table.names[position] for position in positions if position is not None), None)


def _unconditional(path: str) -> str:
    """The field that a path reads, without the steps that choose among a list's items.

    >>> _unconditional("referenced_tweets.type=quoted.id")
    'referenced_tweets.id'
    """
    return ".".join(step for step in path.split(".") if "=" not in step)


def _prefixes(path: str) -> list[str]:
    return [path.rsplit(".", count)[0] for count in range(path.count(".") + 1)]
