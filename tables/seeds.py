"""Seeds: node, and optionally stance and topic. A bare list of ids works too."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from spreadcast.tables.cascades import NAMES
from spreadcast.tables.columns import find_column, plain_name, spellings
from spreadcast.tables.ids import read_ids
from spreadcast.tables.reader import read_table
from spreadcast.tables.stances import read_stances
from spreadcast.tables.table import Table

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
    return SeedRows(
        table, rows, ids.take(codes[rows]), stances[rows], [topics[row].strip() for row in rows]
    )
