"""A directed graph without times, from a file, a DataFrame, NetworkX or a log of events."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from spreadcast.graphs.pairs import pair_keys, split_keys
from spreadcast.graphs.temporal import TemporalGraph
from spreadcast.tables.archive import Stored
from spreadcast.tables.edges import read_edge_rows
from spreadcast.tables.errors import InputError
from spreadcast.tables.ids import as_given
from spreadcast.tables.settings import ReadSettings


@dataclass(frozen=True, eq=False)
class Network(Stored):
    """Distinct edges from sender to receiver, sorted. Nodes are numbered in order of their ids."""

    source: np.ndarray
    target: np.ndarray
    ids: pa.Array
    probability: np.ndarray | None = None
    # Where the file says which cascade revealed an edge: (edge, cascade) rows.
    revealed: pd.DataFrame | None = None
    integer_ids: bool = False
    first_time: np.ndarray | None = None  # of each edge, where the graph is a log of events

    def __repr__(self) -> str:
        return f"Network({len(self.ids):,} nodes, {len(self.source):,} edges)"

    @property
    def start(self) -> np.ndarray:
        """Node u sends along the edges start[u]:start[u + 1]."""
        return np.append(0, np.bincount(self.source, minlength=len(self.ids)).cumsum())

    @property
    def in_degree(self) -> np.ndarray:
        return np.bincount(self.target, minlength=len(self.ids))

    def find(self, ids: pa.Array) -> np.ndarray:
        return pc.index_in(ids, self.ids).fill_null(-1).to_numpy()

    def names(self, nodes: np.ndarray) -> pd.Series:
        return as_given(self.ids.take(nodes), self.integer_ids)

    def edges(self, keep: np.ndarray) -> "Network":
        """Some of the edges, and only the nodes that they touch."""
        nodes, ends = np.unique([self.source[keep], self.target[keep]], return_inverse=True)
        source, target = ends.reshape(2, -1).astype(np.int32)
        return Network(source, target, self.ids.take(nodes))


def read_network(data: Any, follows: bool = False, **options: Any) -> Network:
    """`follows` says that each row's first user follows the second, and so hears from them."""
    if isinstance(data, Network):
        return data
    how = ReadSettings(**options)
    probability, cascades, lone = None, None, pa.array([], pa.string())
    time: np.ndarray | None
    if isinstance(data, TemporalGraph):
        ends, ids, directed = np.stack([data.source, data.target]), data.ids, data.directed
        ends, time = ends[:: -1 if follows else 1], data.time
        if data.bipartite:
            raise InputError("Nothing spreads further than one step in a bipartite log.")
        integer_ids = data.integer_ids
    else:
        if hasattr(data, "is_directed"):
            lone = pa.array([str(node) for node, degree in data.degree if not degree], pa.string())
            how = replace(
                how, directed=data.is_directed() if how.directed is None else how.directed
            )
            data = pd.DataFrame(
                {**traits, "source": u, "target": v} for u, v, traits in data.edges(data=True)
            )
        ends, ids, probability, cascades, directed, integer_ids, time = read_edge_rows(
            data, how, follows
        )
    ids = pa.concat_arrays([ids, lone])
    order = pc.sort_indices(ids).to_numpy()
    source, target = np.argsort(order)[ends]
    rows = np.flatnonzero(source != target)
    keys = pair_keys(source[rows], target[rows])
    if not (directed if how.directed is None else how.directed):
        keys, rows = np.append(keys, pair_keys(target[rows], source[rows])), np.tile(rows, 2)
    keys, first, edge = np.unique(keys, return_index=True, return_inverse=True)
    return Network(
        *split_keys(keys),
        ids.take(order),
        None if probability is None else probability[rows[first]],
        None
        if cascades is None
        else pd.DataFrame({"edge": edge, "cascade": cascades.take(rows).to_pandas()}),
        integer_ids,
        None if time is None else pd.Series(time[rows]).groupby(edge).min().to_numpy(),
    )
