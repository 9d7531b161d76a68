"""Looking up the authors of parents, and following posts up to their roots.

Posts and users are codes here, and -1 is none.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from spreadcast.tables.table import encode

NONE = -1
_KNOWN_COLUMNS = pa.schema(dict.fromkeys(("post", "user", "cascade", "name"), pa.string()))
_ROOT_MARKS = pa.array(["0", "-1"])  # what databases give as the parent of a root


@dataclass(frozen=True)
class Threads:
    """The posts of a file and of the earlier files, and the links that the new ones make."""

    posts: pd.DataFrame  # post, user, root
    links: pd.DataFrame  # row, kind, parent, other
    known: pd.DataFrame  # post, user, cascade
    post_ids: pa.Array
    users: pa.Array

    @classmethod
    def of(cls, posts: pa.Table, links: pa.Table, earlier: pd.DataFrame | None) -> Self:
        """From the tables of `post_cells`, and the posts that were kept of earlier files."""
        known = _KNOWN_COLUMNS.empty_table()
        if earlier is not None:
            known = pa.Table.from_pandas(earlier, _KNOWN_COLUMNS, preserve_index=False)
        (known_post, cascade, post, root, parent), post_ids = _encode_together(
            known["post"], known["cascade"], posts["post"], posts["root"], links["parent"]
        )
        (known_user, user, other), users = _encode_together(
            known["user"], posts["user"], links["other"]
        )
        names = [chunk for part in (known, posts, links) for chunk in part["name"].chunks]
        named = np.where(links["name"].is_valid().to_numpy(), other, NONE)
        owners = np.concatenate([known_user, user, named])
        other = _by_handle(users, owners, pa.chunked_array(names, pa.string()))[other]
        marks = pc.index_in(_ROOT_MARKS, post_ids).drop_null().to_numpy()
        marks = marks[~np.isin(marks, np.append(known_post, post))]
        row, kind = links["row"].to_numpy(), links["kind"].to_numpy()
        is_own = (parent != NONE) & (parent == post[row])  # as Slack marks the start of a thread
        coded = pd.DataFrame({"row": row, "kind": kind, "parent": parent, "other": other})
        return cls(
            posts=pd.DataFrame({"post": post, "user": user, "root": root}),
            links=coded[~is_own & ~np.isin(parent, marks)],
            known=pd.DataFrame({"post": known_post, "user": known_user, "cascade": cascade}),
            post_ids=post_ids,
            users=users,
        )

    @cached_property
    def author_of(self) -> np.ndarray:
        """Each post's user, by its code."""
        everything = pd.concat([self.known, self.posts])
        return by_code(len(self.post_ids), everything.post, everything.user)

    @cached_property
    def identity(self) -> np.ndarray:
        """Each row's post. A row without an id is a post of its own."""
        post = self.posts.post.to_numpy()
        return np.where(post == NONE, len(self.post_ids) + np.arange(len(post)), post)

    def cascades(self, parent: np.ndarray) -> np.ndarray:
        """Each row's furthest ancestor that has an id, whether or not that one is in the file."""
        post, root = self.posts.post.to_numpy(), self.posts.root.to_numpy()
        count = len(self.post_ids)
        # A stated root bridges the posts that are missing in between.
        above = np.where((root != NONE) & (root != post), root, parent)
        top = by_code(count, post, above)
        top = np.where(top == NONE, np.append(np.arange(count), NONE), top)
        # The cascades of earlier files stay as they are.
        settled = self.known[self.known.cascade != NONE]
        top[settled.post[settled.post != NONE]] = settled.cascade[settled.post != NONE]
        top[settled.cascade] = settled.cascade
        for _ in range(count.bit_length()):  # each round doubles the steps, and a cycle has no end
            higher = top[top]
            if (higher == top).all():
                break
            top = higher
        return top[np.where(post == NONE, above, post)]


def by_code(
    count: int, codes: pd.Series | np.ndarray, values: pd.Series | np.ndarray
) -> np.ndarray:
    """The first value that is given for each code. A last place answers for the code -1.

    >>> by_code(3, np.array([2, 0, 2]), np.array([7, 8, 9]))
    array([ 8, -1,  7, -1])
    """
    codes, values = np.asarray(codes), np.asarray(values)
    given = np.flatnonzero((codes != NONE) & (values != NONE))[::-1]
    found = np.full(count + 1, NONE)
    found[codes[given]] = values[given]
    return found


def _encode_together(*columns: pa.ChunkedArray) -> tuple[list[np.ndarray], pa.Array]:
    """Each column's codes into one list of distinct texts, and that list."""
    chunks = [chunk for column in columns for chunk in column.chunks]
    codes, texts = encode(pa.chunked_array(chunks, pa.string()))
    return np.split(codes, np.cumsum([len(column) for column in columns[:-1]])), texts


def _by_handle(users: pa.Array, authors: np.ndarray, names: pa.ChunkedArray) -> np.ndarray:
    """For each code, itself or else the one author who has it as a handle."""
    own = np.append(np.arange(len(users)), NONE)
    strangers = np.flatnonzero(np.bincount(authors + 1, minlength=len(own))[1:] == 0)
    handles = pc.utf8_lower(users.take(strangers))
    stranger = pc.index_in(pc.utf8_lower(names), handles).fill_null(NONE).to_numpy()
    owner = by_code(len(strangers), stranger, authors)
    owner[stranger[(owner[stranger] != authors) & (authors != NONE)]] = NONE  # two have the name
    owner = owner[pc.index_in(handles, handles).to_numpy()]
    own[strangers] = np.where(owner == NONE, strangers, owner)
    return own
