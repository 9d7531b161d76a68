"""What is declared of a tool's export, and how a table is recognised as one."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from spreadcast.core.errors import InputError
from spreadcast.tables.exports.fields import Cells, Field, column_of, paths_of, within
from spreadcast.tables.formats.json_rows import Unpack, records_at
from spreadcast.tables.table import Table

FILE_NAME = "file name"  # a field that every row has: the name of its file, less the ending
ADDRESSING = ("mention", "message")  # these go from the writer; other types come to the writer
# The options of an export whose ids and times a server wrote, and so hold no slips of the hand.
SERVED = {"id_case": "keep", "id_separator": "none", "stray_dates": "keep"}
_OWN_ENDS = ("source", "target")  # with these, a user has already said who is who
_SAMPLE_ROWS = 200


@dataclass(frozen=True)
class Link:
    """One way in which a post involves somebody else.

    Parameters
    ----------
    type
        "repost", "reply" or "quote" give an event from the earlier author to this post's.
        "mention" and "message" give one from this post's author to each `user`.
    post
        The earlier post's id. It is looked up where `user` is empty.
    user
        The other person, or several.
    embedded
        The path of a copy of the earlier post, which has the same fields as this one.
    name
        The other person's handle, by which mentions may name them.
    """

    type: str | None
    post: Field = ""
    user: Field = ""
    embedded: str = ""
    name: Field = ""


@dataclass(frozen=True)
class Posts:
    """The fields of a table that has a row for each post.

    Parameters
    ----------
    author, time, id, text
        The post's own. Without a `time`, it is found as in any table.
    links
        The first that applies gives the post's parent in its cascade.
    root
        The id of the first post of the thread, or the name of the story.
    name
        The author's handle. Where a link names somebody by it, it is looked up to the author.
    account
        What else the export says of the author, by the keys of `post_cells.FACTS`.
    """

    author: Field
    time: Field = ""
    id: Field = ""
    text: Field = ""
    links: tuple[Link, ...] = ()
    root: Field = ""
    name: Field = ""
    account: Mapping[str, Field] = field(default_factory=dict)

    @property
    def has_types(self) -> bool:
        return any(link.type for link in self.links)

    def embedded(self, link: Link) -> "Posts":
        """The fields of an earlier post's copy. Its account is as of now, so that is left out."""
        return Posts(
            author=within(link.embedded, self.author),
            time=within(link.embedded, self.time),
            id=within(link.embedded, self.id),
            text=within(link.embedded, self.text),
            root=within(link.embedded, self.root),
            name=within(link.embedded, self.name),
        )

    @property
    def fields(self) -> Field:
        links = tuple((link.post, link.user, link.name) for link in self.links)
        copies = tuple(self.embedded(link).fields for link in self.links if link.embedded)
        own = self.author, self.time, self.id, self.text, self.root, self.name
        return *own, *self.account.values(), links, copies


@dataclass(frozen=True, eq=False)
class Export:
    """A tool's export.

    Parameters
    ----------
    names
        The words that `--format` takes for it. The first is the one that is shown.
    marks
        Fields that only this export has together. Without any, it is known by `files` alone.
    posts
        The fields of its posts, if a row is a post.
    columns
        The column of the `source`, `target` and `time`, if a row is an event or a count.
    options
        Its defaults for the reading options.
    records
        The path to the records in a JSON document, or a function that gives them.
    files
        A pattern for its files of events, among the others in its folder or archive.
    header
        Names between `|` by which its header is found below titles, and its sheet among others.
    prepare
        A last change to the table, for what no field can say.
    """

    names: str
    marks: tuple[Field, ...] = ()
    posts: Posts | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    options: Mapping[str, Any] = field(default_factory=dict)
    records: str | Unpack = ""
    files: str = ""
    header: str = ""
    prepare: Callable[[Table], Table] | None = None

    @property
    def name(self) -> str:
        return self.names.split()[0]

    @cached_property
    def unpack(self) -> Unpack:
        return records_at(self.records) if isinstance(self.records, str) else self.records

    @cached_property
    def essentials(self) -> tuple[Field, ...]:
        """The fields without which it cannot be read, even when it is named."""
        fields = (self.posts.author, self.posts.time) if self.posts else self.columns.values()
        return tuple(where for where in fields if where and FILE_NAME not in paths_of(where))

    @cached_property
    def telling_paths(self) -> list[str]:
        return list(dict.fromkeys(paths_of((self.marks, self.essentials, _OWN_ENDS))))

    @cached_property
    def paths(self) -> list[str]:
        """Every path that is read."""
        fields = self.posts.fields if self.posts else ()
        return list(dict.fromkeys(paths_of((self.marks, fields))))

    def owns(self, file_name: object) -> bool:
        return bool(self.files and re.search(self.files, str(file_name)))


def recognised(
    exports: Iterable[Export],
    sample_for: Callable[[Export], Table],
    is_named: bool,
    file_name: str = "",
) -> Export | None:
    """The first export whose marks a table has. One that is named needs only its essentials."""
    readable = None
    for export in exports:
        try:
            table = sample_for(export)
        except InputError:  # its records are not where this export's are
            continue
        head = replace(
            table,
            columns=[column[:_SAMPLE_ROWS] for column in table.columns],
            row_numbers=table.row_numbers[:_SAMPLE_ROWS],
        )
        if export.posts and not is_named and _has(head, _OWN_ENDS):
            continue
        is_marked = _has(head, export.marks) if export.marks else export.owns(file_name)
        is_whole = _has(head, export.essentials)
        # A quiet day may hold nothing but notices, which have no author.
        is_expected = export.posts is not None and (is_named or export.owns(file_name))
        if is_marked and (is_whole or is_expected):
            return export
        if is_named and is_whole:
            readable = readable or export
    return readable


def _has(table: Table, fields: tuple[Field, ...]) -> bool:
    """A path need only be a column. `Cells` must also have a value."""
    for where in fields:
        column = column_of(table, where)
        if column is None or (isinstance(where, Cells) and column.null_count == len(column)):
            return False
    return True
