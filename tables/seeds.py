"""Seeds: node, and optionally stance and topic. A bare list of ids works too."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from spreadcast.core.errors import notices
from spreadcast.tables.cascades import NAMES
from spreadcast.tables.columns import find_column, listing, plain_name, spellings
from spreadcast.tables.reader import read_table
from spreadcast.tables.table import Table
from spreadcast.tables.values.ids import read_ids
from spreadcast.tables.values.stances import read_stances

_NODE = NAMES["user"] | spellings("seed seeds nodes") | {"id"}


class SeedRows(NamedTuple):
    table: Table
    rows: np.ndarray
    ids: pa.Array
    stance: np.ndarray  # -1 where none is given
    topic: list[str]


def read_seeds(data: Any, encoding: str) -> SeedRows:
    """From a path, a DataFrame, a list of ids, or a dict of id to stance."""
    if isinstance(data, dict):
        data = pd.DataFrame({"node": list(data), "stance": list(data.values())})
    elif isinstance(data, list | tuple | set | np.ndarray | pd.Series):
        data = pd.DataFrame(
            {"node": sorted(data, key=str) if isinstance(data, set) else list(data)}
        )
    table = read_table(data, _NODE | NAMES["stance"] | NAMES["topic"], encoding, 1)
    node, stance, topic = (
        find_column(table, role, names)
        for role, names in (("node", _NODE), ("stance", NAMES["stance"]), ("topic", NAMES["topic"]))
    )
    if not table.has_header:
        node, stance = 0, 1 if len(table.names) > 1 else None
    if node is None:
        raise table.error(f"no node column among {', '.join(map(plain_name, table.names))}.")
    (codes,), ids = read_ids(table, [node])
    rows = np.flatnonzero(codes >= 0)
    if not len(rows):
        raise table.error("it is empty of seeds.")
    stances = np.full(len(table), -1) if stance is None else read_stances(table, stance)
    topics = (
        [""] * len(table)
        if topic is None
        else table.columns[topic].cast(pa.string()).fill_null("").to_pylist()
    )
    if ignored := [i for i in range(len(table.names)) if i not in (node, stance, topic)]:
        notices.warning(f"{table.origin}: ignored columns: {listing(table, ignored)}.")
    seeds = pd.DataFrame(
        {"node": codes[rows], "topic": [topics[row].strip() for row in rows]}, index=rows
    )
    seeds = seeds.assign(stance=stances[rows]).drop_duplicates()
    if (again := seeds.duplicated(["node", "topic"])).any():
        row = again.idxmax()
        cause = f"the seed {ids[codes[row]].as_py()!r} has another stance above. Keep one."
        raise table.error(cause, row)
    rows = seeds.index.to_numpy()
    return SeedRows(table, rows, ids.take(codes[rows]), stances[rows], seeds.topic.tolist())
