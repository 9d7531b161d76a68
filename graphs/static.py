"""A directed graph without times, from a file, a DataFrame, NetworkX or a log of events."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from spreadcast.core.archive import Stored
from spreadcast.core.errors import InputError
from spreadcast.graphs.keys import pair_keys, split_keys
from spreadcast.graphs.temporal import TemporalGraph
from spreadcast.tables.edges import EdgeRows, read_edge_rows
from spreadcast.tables.settings import ReadSettings
from spreadcast.tables.values.ids import as_given, without_point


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
    strength: np.ndarray | None = None  # of each edge, where the weights are not chances

    def __repr__(self) -> str:
        return f"Network({len(self.ids):,} nodes, {len(self.source):,} edges)"

    @cached_property
    def start(self) -> np.ndarray:
        """Node u sends along the edges start[u]:start[u + 1]."""
        return np.append(0, np.bincount(self.source, minlength=len(self.ids)).cumsum())

    @cached_property
    def in_degree(self) -> np.ndarray:
        return np.bincount(self.target, minlength=len(self.ids))

    @property
    def share(self) -> np.ndarray:
        """Each edge's part of what its receiver hears: by strength, or else 1 / in-degree."""
        if self.strength is None:
            return 1 / self.in_degree[self.target]
        heard = np.bincount(self.target, self.strength)[self.target]
        return self.strength / np.where(heard > 0, heard, 1)

    @property
    def is_weighted(self) -> bool:
        return self.probability is not None or self.strength is not None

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
    if isinstance(data, TemporalGraph):
        if data.bipartite:
            raise InputError("Nothing spreads further than one step in a bipartite log.")
        ends = np.stack([data.target, data.source] if follows else [data.source, data.target])
        return _network(data, ends, data.ids, how)
    lone = []
    if hasattr(data, "is_directed"):  # NetworkX
        lone = [str(node) for node, degree in data.degree if not degree]
        directed = data.is_directed() if how.directed is None else how.directed
        how = replace(how, directed=directed, id_case=how.id_case or "keep")
        edges = data.edges(data=True)
        data = pd.DataFrame({**traits, "source": u, "target": v} for u, v, traits in edges)
    listed = read_edge_rows(data, how, follows)
    ids = pa.concat_arrays([listed.ids, pa.array(lone, pa.string())])
    return _network(listed, listed.ends, ids, how)


def _network(
    given: TemporalGraph | EdgeRows, ends: np.ndarray, ids: pa.Array, how: ReadSettings
) -> Network:
    """Merge the rows of each edge. `ends` has each row's sender and receiver."""
    directed = given.directed if how.directed is None else how.directed
    order = pc.sort_indices(ids).to_numpy()
    source, target = np.argsort(order)[ends]
    is_edge = source != target
    if isinstance(given, EdgeRows) and given.weights.is_removal is not None:
        pairs = (source, target) if directed else np.sort([source, target], axis=0)
        is_edge &= _still_there(pair_keys(*pairs), given.weights.is_removal, given.time)
    rows = np.flatnonzero(is_edge)
    keys = pair_keys(source[rows], target[rows])
    if not directed:
        keys = np.append(keys, pair_keys(target[rows], source[rows]))
        rows = np.tile(rows, 2)
    keys, first, edge = np.unique(keys, return_index=True, return_inverse=True)
    traits: dict[str, Any] = {"integer_ids": given.integer_ids}
    if given.time is not None:
        traits["first_time"] = pd.Series(given.time[rows]).groupby(edge).min().to_numpy()
    if isinstance(given, EdgeRows):
        traits["probability"] = _probabilities(given, rows, first, edge)
        traits["strength"] = _strengths(given, rows, edge, directed)
        if given.cascades is not None:
            cascade = given.cascades.take(rows).to_pandas()
            traits["revealed"] = pd.DataFrame({"edge": edge, "cascade": cascade})
    return Network(*split_keys(keys), ids.take(order), **traits)


def spelled_as(ids: pa.Array, known: pa.Array, id_case: str | None) -> pa.Array:
    """Give each id that is not `known` the spelling of the one known id that it must mean.

    >>> spelled_as(pa.array(["ANN", "7.0", "cy"]), pa.array(["Ann", "7"]), None).to_pylist()
    ['Ann', '7', 'cy']
    """
    is_known = pc.is_in(ids, known)
    if pc.all(is_known).as_py():
        return ids
    own, keys = (
        without_point(part if id_case == "keep" else pc.utf8_lower(part)) for part in (ids, known)
    )
    is_sole = pa.array(~keys.to_pandas().duplicated(keep=False))
    twin = known.filter(is_sole).take(pc.index_in(own, keys.filter(is_sole)))
    # Where `ids` has both spellings, they were found to be two people.
    is_apart = pc.or_(is_known, pc.is_in(twin, ids))
    return pc.if_else(is_apart, ids, pc.coalesce(twin, ids))


def _still_there(keys: np.ndarray, is_removal: np.ndarray, time: np.ndarray | None) -> np.ndarray:
    """Which rows add an edge that no later row removes."""
    order = np.arange(len(keys)) if time is None else np.argsort(time, kind="stable")
    place = np.argsort(order)
    last_removal = pd.Series(np.where(is_removal, place, -1)).groupby(keys).transform("max")
    return place > last_removal.to_numpy()


def _probabilities(
    listed: EdgeRows, rows: np.ndarray, first: np.ndarray, edge: np.ndarray
) -> np.ndarray | None:
    """Each edge's chance. A second, other one could be a correction or a second try."""
    if listed.weights.probability is None:
        return None
    chances = listed.weights.probability[rows]
    if (differs := chances != chances[first][edge]).any():
        second = int(differs.argmax())
        other = first[edge[second]]
        table = listed.table
        raise table.error(
            f"this edge has the chance {chances[second]:g}, but {chances[other]:g} in "
            f"{table.row_word} {table.row_numbers[listed.rows[rows[other]]]}. Keep one of them.",
            listed.rows[rows[second]],
        )
    return chances[first]


def _strengths(
    listed: EdgeRows, rows: np.ndarray, edge: np.ndarray, directed: bool
) -> np.ndarray | None:
    """The strengths of an edge's rows add up."""
    if listed.weights.strength is None:
        return None
    values = listed.weights.strength[rows]
    total = np.bincount(edge, values)
    if directed:
        return total
    half = len(rows) // 2
    as_listed = np.bincount(edge[:half], values[:half], len(total))
    # A list that has every tie from both ends does not make the ties twice as strong.
    return as_listed if np.allclose(2 * as_listed, total) else total
