"""The cells of a table of posts, by what a declaration says that they are."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from spreadcast.tables.exports.declaration import ADDRESSING, Posts
from spreadcast.tables.exports.fields import Field, all_values, one_value
from spreadcast.tables.table import Table, encode, matches
from spreadcast.tables.values.ids import ROUNDED, without_point

FACTS = ("followers", "following", "posts", "verified", "joined")


def posts_in(table: Table, fields: Posts) -> pa.Table:
    """A row for each row of the table, and after them one for each post that those embed."""
    parts = [_posts(table, fields)]
    for link in fields.links:
        if link.embedded:
            copies = _posts(table, fields.embedded(link))
            whole = [copies[name].is_valid().to_numpy() for name in ("post", "user", "time")]
            # A story's first post is copied into every repost of it.
            is_first = ~pd.Index(encode(copies["post"])[0]).duplicated()
            parts.append(copies.filter(np.all([*whole, is_first], axis=0)))
    return pa.concat_tables(parts)


def links_in(table: Table, fields: Posts) -> pa.Table:
    """Each link's `row`, `kind` (its place in `fields.links`), `parent`, `other` and `name`."""
    parts = []
    for kind, link in enumerate(fields.links):
        if link.type in ADDRESSING:
            rows, other = all_values(table, link.user)
            parent = name = pa.nulls(len(rows), pa.string())
        else:
            copy = fields.embedded(link) if link.embedded else Posts(author="")
            other = one_value(table, (link.user, copy.author))
            parent = _post_ids(table, (link.post, copy.id), needed=other.is_null().to_numpy())
            is_linked = pc.or_(parent.is_valid(), other.is_valid())
            rows = np.flatnonzero(is_linked.to_numpy())
            parent, other = parent.filter(is_linked), other.filter(is_linked)
            name = one_value(table, link.name).filter(is_linked)
        kinds = np.full(len(rows), kind, np.int32)
        columns = {"row": rows, "kind": kinds, "parent": parent, "other": without_point(other)}
        parts.append(pa.table(columns | {"name": name}))
    return pa.concat_tables(parts)


def _posts(table: Table, fields: Posts) -> pa.Table:
    columns = {
        "row": np.arange(len(table)),
        "post": _post_ids(table, fields.id),
        "user": without_point(one_value(table, fields.author)),
        "time": one_value(table, fields.time),
        "root": _post_ids(table, fields.root),
        "text": one_value(table, fields.text),
        "name": one_value(table, fields.name),
    }
    for fact in FACTS:
        columns[fact] = _fact(fact, one_value(table, fields.account.get(fact, "")))
    return pa.table(columns)


def _fact(name: str, text: pa.ChunkedArray) -> pa.ChunkedArray:
    """Numbers, with 1 and 0 for true and false. A cell that is none is a gap, and stops nothing."""
    if name == "joined":
        return text
    if name == "verified":
        return pc.index_in(pc.ascii_lower(text), pa.array(["false", "true"])).cast(pa.float64())
    try:
        return text.cast(pa.float64())
    except pa.ArrowInvalid:
        return pc.if_else(matches(text, r"^\d+(\.\d+)?$"), text, None).cast(pa.float64())


def _post_ids(table: Table, field: Field, needed: np.ndarray | None = None) -> pa.ChunkedArray:
    """A rounded id would join unrelated posts. It is a gap, unless a look-up `needed` it."""
    ids = one_value(table, field)
    is_rounded = matches(ids, ROUNDED)
    if needed is not None and (is_rounded & needed).any():
        row = int((is_rounded & needed).argmax())
        raise table.error(
            f"the id {ids[row].as_py()!r} was rounded by a spreadsheet. Export the file again "
            "with the ids as text.",
            row,
        )
    return without_point(pc.if_else(is_rounded, None, ids) if is_rounded.any() else ids)
