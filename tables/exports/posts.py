"""A table of posts as typed events in the direction that the news travelled, and as cascades."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from spreadcast.tables.exports.declaration import ADDRESSING, Link, Posts
from spreadcast.tables.exports.post_cells import links_in, posts_in
from spreadcast.tables.exports.threads import NONE, Threads, by_code
from spreadcast.tables.table import Table

ROLES = {"source": 0, "target": 1, "time": 2, "cascade": 3, "event_id": 4, "type": 5}


class LinkedPosts(NamedTuple):
    """Events, and the posts that make them.

    `table` has the columns of `ROLES`. Its first rows are one for each of the `kept` posts, with
    its parent's author as the source, if it has one. The posts' other links follow.
    """

    table: Table
    cells: pa.Table  # of all posts, repeats included
    kept: np.ndarray

    def timed(self, seconds: np.ndarray) -> pd.DataFrame:
        """The kept posts in order of time, given the times of the table's rows."""
        seconds = seconds[: len(self.kept)]
        keys = pa.table({"time": seconds, "post": self.cells["post"].take(self.kept)})
        order = pc.sort_indices(keys, [("time", "ascending"), ("post", "ascending")]).to_numpy()
        columns = {
            name: self.cells[name].to_pandas().take(self.kept[order]).array
            for name in self.cells.column_names
        }
        posts = pd.DataFrame(columns, copy=False)
        posts.insert(2, "time", seconds[order])
        return posts


def link_posts(
    table: Table, fields: Posts, earlier: pd.DataFrame | None, carried: list[int]
) -> LinkedPosts:
    """Look up each post's parents among these posts, those that they embed and `earlier` ones.

    The `carried` columns follow the others, under their own names.
    """
    cells = posts_in(table, fields)
    threads = Threads.of(cells, links_in(table, fields), earlier)
    if not fields.has_types:  # a platform's ids can be trusted, but not those of any table
        _require_one_author(table, threads)
    links = _distinct_links(threads, fields.links)
    first_links = links[links.is_inward].drop_duplicates("post")
    count = len(threads.post_ids) + len(cells)
    parent, other, kind = (
        by_code(count, first_links.post, first_links[name])[threads.identity]
        for name in ("parent", "other", "kind")
    )
    cascade = threads.cascades(parent)
    kept = _kept(threads, len(table))

    own = {"row": kept, "kind": kind[kept], "other": other[kept], "cascade": cascade[kept]}
    further = links.drop(first_links.index).assign(cascade=NONE)
    events = pd.concat([pd.DataFrame(own).assign(is_inward=True), further[further.other != NONE]])
    at, is_inward = events.row.to_numpy(), events.is_inward.to_numpy()
    author, rows = threads.posts.user.to_numpy()[at], cells["row"].to_numpy()[at]
    columns = [
        _texts(threads.users, np.where(is_inward, events.other, author)),
        _texts(threads.users, np.where(is_inward, author, events.other)),
        cells["time"].take(at),
        _texts(threads.post_ids, events.cascade.to_numpy()),
        _texts(threads.post_ids, threads.posts.post.to_numpy()[at]),
        _texts(pa.array([link.type for link in fields.links], pa.string()), events.kind.to_numpy()),
        *(table.columns[position].take(rows) for position in carried),
    ]
    linked = replace(
        table.at_rows(rows, columns),
        names=[*ROLES, *(table.names[position] for position in carried)],
        has_header=True,
        noted=table.noted | _without_events(threads, links, kept[kept < len(table)], len(table)),
    )
    cells = cells.drop_columns(["row", "time", "root"])
    cells = cells.add_column(2, "cascade", _texts(threads.post_ids, cascade))
    cells = cells.add_column(3, "parent", _texts(threads.post_ids, parent))
    return LinkedPosts(linked, cells, kept)


def _distinct_links(threads: Threads, kinds: tuple[Link, ...]) -> pd.DataFrame:
    """The links with their parents' authors, those to earlier posts first.

    A repost has no words of its own, and a reply does not also mention whom it answers.
    """
    links = threads.links
    is_repost = np.array([link.type == "repost" for link in kinds])[links.kind]
    is_inward = np.array([link.type not in ADDRESSING for link in kinds])[links.kind]
    links = links.assign(
        post=threads.identity[links.row],
        other=np.where(links.other == NONE, threads.author_of[links.parent], links.other),
        is_inward=is_inward,
    )
    links = links[is_repost | ~np.isin(links.post, links.post[is_repost])]
    links = links.sort_values("is_inward", ascending=False, kind="stable")
    is_linked_already = links.duplicated(["post", "other"]) & ~links.is_inward
    return links[~(is_linked_already | links.duplicated(["post", "other", "kind"]))]


def _kept(threads: Threads, rows: int) -> np.ndarray:
    """Each post's first row. A copy adds nothing to a post that an earlier file had."""
    post, user = threads.posts.post.to_numpy(), threads.posts.user.to_numpy()
    is_known_copy = (np.arange(len(post)) >= rows) & np.isin(post, threads.known.post)
    is_post = (post != NONE) | (user != NONE)
    return np.flatnonzero(is_post & ~is_known_copy & ~pd.Index(threads.identity).duplicated())


def _without_events(
    threads: Threads, links: pd.DataFrame, kept: np.ndarray, rows: int
) -> dict[str, int]:
    """How many rows and links give no event, by the reason."""
    post, user = threads.posts.post.to_numpy(), threads.posts.user.to_numpy()
    unresolved = links.parent[links.other == NONE]
    is_here = np.isin(unresolved, np.append(post, threads.known.post))
    is_alone = ~np.isin(threads.identity[kept], links.post)
    reasons = {
        "not a post": (post[:rows] == NONE) & (user[:rows] == NONE),
        "post without an author": user[kept] == NONE,
        "post that links nobody": is_alone & (user[kept] != NONE),
        "parent outside the file": ~is_here,
        "parent without an author": is_here,
    }
    return {f"{why}, dropped": int(np.count_nonzero(found)) for why, found in reasons.items()}


def _require_one_author(table: Table, threads: Threads) -> None:
    post, user = threads.posts.post.to_numpy(), threads.posts.user.to_numpy()
    if (differs := (post != NONE) & (user != NONE) & (threads.author_of[post] != user)).any():
        row = int(differs.argmax())
        raise table.error(
            f"the post {threads.post_ids[post[row]].as_py()!r} came before with another author. "
            "Give each post an id of its own.",
            row,
        )


def _texts(values: pa.Array, codes: np.ndarray) -> pa.ChunkedArray:
    return pa.chunked_array([values.take(pa.array(codes, mask=codes == NONE))])
