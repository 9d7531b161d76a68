"""A log's node tables: which nodes their rows describe, and how later tables join them."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from spreadcast.core.errors import InputError, notices
from spreadcast.graphs.intake import as_earlier
from spreadcast.graphs.live import LiveGraph
from spreadcast.graphs.temporal import TemporalGraph
from spreadcast.tables.attributes.kinds import NUMBER
from spreadcast.tables.attributes.reading import (
    BOTH_SIDES,
    KEYS,
    NODE,
    SIDE,
    SINCE,
    Kinds,
    NodeRows,
    read_node_tables,
)
from spreadcast.tables.event_columns import ENDS

_OF_POSTS = ("followers", "following", "posts")
_FEWEST_REPEATERS = 10  # users with posts far apart, who can show whether a count was live
_FAR_APART = 0.1  # of the log's length
_CHANGING = 0.5  # the share of those whose count must have changed


def with_node_tables(graph: TemporalGraph, data: Any, options: dict[str, Any]) -> TemporalGraph:
    """The log with these tables in place of any others."""
    rows, kinds = _read(graph, data, options, None)
    unmatched = (nodes_of(graph, rows) < 0).all(axis=1)
    if unmatched.all():
        example = f", such as {rows[NODE][0].as_py()!r}," if len(rows) else ""
        raise InputError(
            f"No id of --nodes{example} is a node of the log, whose ids look like "
            f"{graph.ids[0].as_py()!r}."
        )
    if unmatched.any():
        ids = rows[NODE].filter(unmatched).unique()
        notices.warning(
            f"{ids[0].as_py()!r} is in --nodes, but has no event. Such ids, {len(ids):,} in all, "
            "are forecast as newcomers."
        )
    _refuse_two_accounts(graph, rows, kinds)
    return replace(graph, attributes=rows, reading=graph.reading | {"attributes": kinds})


def with_later_node_tables(
    graph: LiveGraph, data: Any, options: dict[str, Any], present: float
) -> LiveGraph:
    """Add what is news in these tables. A row without a time holds from `present` on.

    It must not hold earlier, or training would see a value that was measured afterwards.
    """
    if graph.attributes is None:
        raise InputError(
            "This run was made without --nodes, so its model reads no attributes. Give them to "
            "`spreadcast run RUN --nodes FILE`, or in Python to fit."
        )
    rows, kinds = _read(graph, data, options, graph.reading["attributes"])
    _refuse_two_accounts(graph, rows, kinds)
    since = rows[SINCE].to_numpy()
    rows = rows.set_column(KEYS.index(SINCE), SINCE, [np.where(np.isinf(since), present, since)])
    return graph.with_attributes(joined_rows(graph.attributes, rows))


def joined_rows(old: pa.Table, new: pa.Table) -> pa.Table:
    """The old rows, and those of the new ones that change a value."""
    names = [name for name in old.column_names if name in new.column_names and name not in KEYS]
    news = {name: pc.if_else(_is_news(old, new, name), new[name], None) for name in names}
    rows = pa.table({key: new[key] for key in KEYS} | news)
    has_news = np.any([np.zeros(len(rows), bool), *(c.is_valid() for c in news.values())], axis=0)
    return pa.concat_tables([old, rows.filter(has_news)], promote_options="default")


def node_rows(graph: TemporalGraph, known_until: float | None = None) -> list[NodeRows]:
    """The user's tables, and the counts of an export's posts, each as of its post.

    With `known_until`, only the counts that the posts before that time show to be live.
    """
    tables = (
        []
        if graph.attributes is None
        else [NodeRows(graph.attributes, graph.reading["attributes"])]
    )
    if graph.posts is None:
        return tables
    posts = graph.posts.dropna(subset=["user", "time"])
    keys = {
        NODE: pa.array(posts.user, pa.string()),
        SIDE: pa.repeat(BOTH_SIDES, len(posts)),
        SINCE: np.nextafter(posts.time.to_numpy(float), np.inf),
    }
    counts = {
        f"{name} at the last post": pa.array(
            posts[name].to_numpy(float, na_value=np.nan), from_pandas=True
        )
        for name in _OF_POSTS
        if name in posts
        and (known_until is None or changes_over_time(posts[posts.time < known_until], name))
    }
    return [*tables, NodeRows(pa.table(keys | counts), dict.fromkeys(counts, NUMBER))]


def nodes_of(graph: TemporalGraph, rows: pa.Table) -> np.ndarray:
    """For each row, the node that it describes as a source and the one as a target, or -1."""
    ids = rows[NODE].combine_chunks()
    if not graph.bipartite:
        return graph.find(ids, "source")[:, None]
    return np.column_stack(
        [np.where(is_of_side(rows, side), graph.find(ids, side), -1) for side in ENDS]
    )


def is_of_side(rows: pa.Table, side: str) -> np.ndarray:
    return pc.is_in(rows[SIDE], pa.array([side, BOTH_SIDES])).to_numpy()


def _read(
    graph: TemporalGraph, data: Any, options: dict[str, Any], known: Kinds | None
) -> NodeRows:
    log = as_earlier(graph)
    how = log.plan.settings(options | {"bipartite": graph.bipartite})
    return read_node_tables(data, how, log, known)


def _refuse_two_accounts(graph: TemporalGraph, rows: pa.Table, kinds: Kinds) -> None:
    """Two tables may not disagree about a node, and one row may not describe two nodes."""
    if graph.bipartite and (is_both := (nodes_of(graph, rows) >= 0).all(axis=1)).any():
        raise InputError(
            f"In --nodes, {rows[NODE][int(is_both.argmax())].as_py()!r} names both a source and a "
            "target. Name each table's column of ids 'source' or 'target'."
        )
    keys = rows.select(KEYS)
    if keys.group_by(KEYS).aggregate([]).num_rows == len(rows):
        return
    for name in set(kinds) & set(rows.column_names):
        given = rows.select([*KEYS, name]).drop_null().to_pandas().drop_duplicates()
        if (clash := given.duplicated(list(KEYS))).any():
            raise InputError(
                f"In --nodes, {given[NODE][clash].iloc[0]!r} has two values of {name!r}. "
                "Keep one, or rename a column."
            )


def _is_news(old: pa.Table, new: pa.Table, name: str) -> np.ndarray:
    """Whether each new row's value differs from the one that held just then."""
    earlier, later = (table.select([*KEYS, name]) for table in (old, new))
    earlier = earlier.filter(pc.is_in(earlier[NODE], later[NODE].unique())).drop_null()
    both = pd.concat([earlier.to_pandas(), later.to_pandas()], ignore_index=True).dropna()
    both = both.sort_values(SINCE, kind="stable")
    is_repeat = both[name] == both.groupby([NODE, SIDE])[name].shift()
    news = both.index[~is_repeat.fillna(False).astype(bool)] - len(earlier)
    return np.isin(np.arange(len(new)), news)


def changes_over_time(posts: pd.DataFrame, name: str) -> bool:
    """A count that is the same in all of a user's posts was measured at the export: a leak."""
    posts = posts.dropna(subset=[name])
    by_user = posts.groupby("user")
    spans = by_user.time.max() - by_user.time.min()
    changed = (
        by_user[name].nunique()[spans > _FAR_APART * (posts.time.max() - posts.time.min())] > 1
    )
    return bool(len(changed) >= _FEWEST_REPEATERS and changed.mean() >= _CHANGING)
