"""Each node's attributes as of a time, as one vector; and how alike two such vectors are."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spreadcast.core.array_cache import ArrayCache
from spreadcast.core.kernels import kernel, kernel_step
from spreadcast.core.parallel import shards
from spreadcast.features.columns.attribute_codes import AttributeCode
from spreadcast.features.links.contacts import Contacts, latest_rows
from spreadcast.features.streams import first_not_before
from spreadcast.graphs.node_tables import is_of_side, node_rows
from spreadcast.graphs.temporal import TemporalGraph
from spreadcast.tables.attributes.reading import NODE, SINCE
from spreadcast.tables.event_columns import ENDS
from spreadcast.tables.table import encode

_ONE = 127  # the vectors are kept in 8 bits
_COMPANY = 24  # a node's latest contacts
_STEADINESS = 8  # the contact this far back counts half
_ROWS_AT_ONCE = 200_000


class Timeline(NamedTuple):
    start: np.ndarray  # node v owns the rows start[v]:start[v + 1], in order of time
    since: np.ndarray
    vectors: np.ndarray  # all that is known of the node from then on


class NodeAttributes:
    """Ids that have attributes but no event are numbered on from the log's own nodes."""

    def __init__(
        self, graph: TemporalGraph, codes: list[AttributeCode], array_cache: ArrayCache
    ) -> None:
        self.graph = graph
        self.names = [code.name for code in codes]
        self.edges = np.cumsum([0, *(code.width for code in codes)])  # of their columns
        *timeline, self._eventless = array_cache.get("attributes", lambda: _build(graph, codes))
        self.timeline = Timeline(*timeline)

    def find(self, ids: pa.Array, side: str, as_of: float) -> np.ndarray:
        """The number of each id that has any attribute as of a time, or -1."""
        nodes = _numbers(self.graph, self._eventless, ids, side)
        return np.where(self.are_described(nodes, as_of), nodes, -1).astype(np.int32)

    def are_described(self, nodes: np.ndarray, as_of: float) -> np.ndarray:
        return np.count_nonzero(self.of_nodes(nodes, as_of), axis=1) > 0

    def of_nodes(self, nodes: np.ndarray, as_of: float) -> np.ndarray:
        """The attributes' unit vectors, end to end. A node of -1 has zeros."""
        return _vectors(self.timeline, nodes.astype(np.int32), as_of)

    def of_company(self, recent: Contacts, nodes: np.ndarray, as_of: float) -> np.ndarray:
        """The mean vector of each node's latest contacts."""
        return _company(self.timeline, recent, nodes.astype(np.int32), as_of)

    def likeness(
        self, left: np.ndarray, left_rows: np.ndarray, right: np.ndarray, right_rows: np.ndarray
    ) -> np.ndarray:
        """For each two rows, the dot product of each attribute's part."""
        rows = left_rows.astype(np.int32), right_rows.astype(np.int32)
        return _products(left, right, *rows, self.edges)


def _numbers(graph: TemporalGraph, eventless: pa.Array, ids: pa.Array, side: str) -> np.ndarray:
    """In a bipartite log, an id without events has one number on each side."""
    nodes = graph.find(ids, side)
    spare = pc.index_in(ids, eventless).fill_null(-1).to_numpy()
    first = len(graph.ids) + (len(eventless) if graph.bipartite and side == "target" else 0)
    return np.where((nodes < 0) & (spare >= 0), first + spare, nodes)


def _build(graph: TemporalGraph, codes: list[AttributeCode]) -> list[np.ndarray | pa.Array]:
    tables = [table.rows for table in node_rows(graph)]
    rows = pa.concat_tables(tables, promote_options="default")
    places, ids = encode(rows[NODE])
    sides = ENDS if graph.bipartite else ENDS[:1]
    eventless = ids.filter(np.any([graph.find(ids, side) < 0 for side in sides], axis=0))
    taken = [np.flatnonzero(is_of_side(rows, side)) for side in sides]
    nodes = np.concatenate(
        [
            _numbers(graph, eventless, ids, side)[places[own]]
            for side, own in zip(sides, taken, strict=True)
        ]
    )
    since = rows[SINCE].to_numpy()[np.concatenate(taken)]
    order = np.lexsort((since, nodes))
    nodes, since, taken_rows = nodes[order], since[order], np.concatenate(taken)[order]

    start = np.searchsorted(nodes, np.arange(len(graph.ids) + len(sides) * len(eventless) + 1))
    vectors = np.zeros((len(nodes), sum(code.width for code in codes)), np.int8)
    column = 0
    for code in codes:
        cells = rows[code.name].take(taken_rows).combine_chunks()
        # A gap keeps the value of the node's earlier row.
        is_given = cells.is_valid().to_numpy(zero_copy_only=False)
        latest = np.maximum.accumulate(np.where(is_given, np.arange(len(nodes)), -1))
        filled = np.flatnonzero(latest >= start[nodes])
        for part in shards(len(filled), _ROWS_AT_ONCE):
            coded = code.vectors(cells.take(latest[filled[part]]))
            vectors[filled[part], column : column + code.width] = np.rint(_ONE * coded)
        column += code.width
    return [start, since, vectors, eventless]


@kernel_step
def _row(timeline: Timeline, node: int, just_after: float) -> int:
    """The row that holds just before a time, or -1."""
    low = timeline.start[node]
    end = first_not_before(timeline.since, low, timeline.start[node + 1], just_after)
    return end - 1 if end > low else -1


@kernel
def _vectors(timeline: Timeline, nodes: np.ndarray, as_of: float) -> np.ndarray:
    vectors = np.zeros((len(nodes), timeline.vectors.shape[1]), np.float32)
    just_after = np.nextafter(as_of, np.inf)
    for i, node in enumerate(nodes):
        row = _row(timeline, node, just_after) if node >= 0 else -1
        for column in range(vectors.shape[1] if row >= 0 else 0):
            vectors[i, column] = timeline.vectors[row, column] * np.float32(1 / _ONE)
    return vectors


@kernel
def _company(timeline: Timeline, recent: Contacts, nodes: np.ndarray, as_of: float) -> np.ndarray:
    means = np.zeros((len(nodes), timeline.vectors.shape[1]), np.float32)
    just_after = np.nextafter(as_of, np.inf)
    for i, node in enumerate(nodes):
        low, end = latest_rows(recent, node, as_of, _COMPANY)
        total = 0.0
        for place in range(end - low):
            total += 1 / (_STEADINESS + place)
        for place in range(end - low):
            row = _row(timeline, recent.partner[end - 1 - place], just_after)
            weight = np.float32(1 / (_STEADINESS + place) / total / _ONE)
            for column in range(means.shape[1] if row >= 0 else 0):
                means[i, column] += weight * timeline.vectors[row, column]
    return means


@kernel(fastmath=True)
def _products(
    left: np.ndarray,
    right: np.ndarray,
    left_rows: np.ndarray,
    right_rows: np.ndarray,
    edges: np.ndarray,
) -> np.ndarray:
    products = np.empty((len(left_rows), len(edges) - 1), np.float32)
    for i in range(len(products)):
        for part in range(len(edges) - 1):
            total = np.float32(0)
            for column in range(edges[part], edges[part + 1]):
                total += left[left_rows[i], column] * right[right_rows[i], column]
            products[i, part] = total
    return products
