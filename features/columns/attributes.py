"""Each node's attributes as of a time, as one vector; and how alike two such vectors are."""

from copy import copy
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa

from spreadcast.core.array_cache import ArrayCache, read_only
from spreadcast.core.kernels import kernel, kernel_step
from spreadcast.core.parallel import shards
from spreadcast.core.spliced import Growable
from spreadcast.features.columns.attribute_codes import AttributeCode
from spreadcast.features.links.contacts import Contacts, partner_at
from spreadcast.features.timelines import Tail, rows_before
from spreadcast.graphs.live import LiveGraph
from spreadcast.graphs.node_tables import is_of_side, node_rows
from spreadcast.graphs.temporal import TemporalGraph
from spreadcast.tables.attributes.reading import NODE, SINCE
from spreadcast.tables.event_columns import ENDS
from spreadcast.tables.table import encode
from spreadcast.tables.values.known_ids import IdSegment, KnownIds

_ONE = 127  # the vectors are kept in 8 bits
_COMPANY = 24  # a node's latest contacts
_STEADINESS = 8  # the contact this far back counts half
_ROWS_AT_ONCE = 200_000


class Timeline(NamedTuple):
    start: np.ndarray  # owner v has the rows start[v]:start[v + 1], in order of time
    time: np.ndarray
    vectors: np.ndarray  # all that is known of the owner from then on
    tail: Tail = Tail.empty(0, np.int8)  # which stays empty


class NodeAttributes:
    """Ids that have attributes but no event are numbered on from the log's own nodes.

    The timeline's owners are those numbers as they were when it was built.
    """

    def __init__(
        self, graph: TemporalGraph, codes: list[AttributeCode], array_cache: ArrayCache
    ) -> None:
        self.graph = self._built_on = graph
        self.codes = codes
        self.names = [code.name for code in codes]
        self.edges = np.cumsum([0, *(code.width for code in codes)])  # of their columns
        *timeline, self._eventless = array_cache.get("attributes", lambda: _build(graph, codes))
        self.timeline = Timeline(*timeline)
        self._owners = Growable(np.arange(len(graph.ids), dtype=np.int32))  # of each node, or -1

    def live(self, built_on: LiveGraph) -> Self:
        """A copy that can `follow` a log. `built_on` has the nodes of this one's own graph."""
        attributes = copy(self)
        attributes._built_on, attributes._owners = built_on, Growable(self._owners.rows)
        return attributes

    def follow(self, log: LiveGraph, known: int) -> None:
        """Take in a log whose first `known` nodes are the last one's."""
        assert isinstance(self._built_on, LiveGraph)
        self.graph = log
        nodes = np.arange(known, len(log.ids))
        owners = self._built_on.numbers_of(log, known)
        if len(nodes):
            spare = self._spare(log.ids.take(nodes), log.sides[nodes] if log.bipartite else False)
            owners = np.where((owners < 0) & (spare >= 0), len(self._built_on.ids) + spare, owners)
        self._owners.splice(known, owners)

    def find(self, ids: pa.Array, side: str, as_of: float) -> np.ndarray:
        """The number of each id that has any attribute as of a time, or -1."""
        nodes = _numbers(self.graph, ids, side, self._spare(ids, side == "target"))
        return np.where(self.are_described(nodes, as_of), nodes, -1).astype(np.int32)

    def are_described(self, nodes: np.ndarray, as_of: float) -> np.ndarray:
        return np.count_nonzero(self.of_nodes(nodes, as_of), axis=1) > 0

    def of_nodes(self, nodes: np.ndarray, as_of: float) -> np.ndarray:
        """The attributes' unit vectors, end to end. A node of -1 has zeros."""
        count = len(self.graph.ids)
        owners = self._owners.rows.take(nodes, mode="clip")
        owners = np.where(nodes < count, owners, nodes - count + len(self._built_on.ids))
        return _vectors(self.timeline, np.where(nodes < 0, -1, owners).astype(np.int32), as_of)

    def of_company(self, recent: Contacts, nodes: np.ndarray, as_of: float) -> np.ndarray:
        """The mean vector of each node's latest contacts."""
        owners = read_only(self._owners.rows)
        return _company(self.timeline, owners, recent, nodes.astype(np.int32), as_of)

    def likeness(
        self, left: np.ndarray, left_rows: np.ndarray, right: np.ndarray, right_rows: np.ndarray
    ) -> np.ndarray:
        """For each two rows, the dot product of each attribute's part."""
        rows = left_rows.astype(np.int32), right_rows.astype(np.int32)
        return _products(left, right, *rows, self.edges)

    def _spare(self, ids: pa.Array, are_targets: np.ndarray | bool) -> np.ndarray:
        return _spare_numbers(self._eventless_ids, ids, are_targets & self.graph.bipartite)

    @cached_property
    def _eventless_ids(self) -> KnownIds:
        return KnownIds([IdSegment.of(self._eventless)])


def _spare_numbers(
    eventless: KnownIds, ids: pa.Array, are_targets: np.ndarray | bool
) -> np.ndarray:
    """Each id's place among those without events, or -1. In a bipartite log, each side has one."""
    spare = np.full(len(ids), -1)
    rows, places = eventless.matches(ids)
    spare[rows] = places
    return np.where(spare < 0, -1, spare + len(eventless) * are_targets)


def _numbers(graph: TemporalGraph, ids: pa.Array, side: str, spare: np.ndarray) -> np.ndarray:
    nodes = graph.find(ids, side)
    return np.where((nodes < 0) & (spare >= 0), len(graph.ids) + spare, nodes)


def _build(graph: TemporalGraph, codes: list[AttributeCode]) -> list[np.ndarray | pa.Array]:
    tables = [table.rows for table in node_rows(graph)]
    rows = pa.concat_tables(tables, promote_options="default")
    places, ids = encode(rows[NODE])
    sides = ENDS if graph.bipartite else ENDS[:1]
    is_eventless = np.any([graph.find(ids, side) < 0 for side in sides], axis=0)
    eventless = ids.filter(is_eventless)
    spare = is_eventless.cumsum() - 1
    taken = [np.flatnonzero(is_of_side(rows, side)) for side in sides]
    nodes = np.concatenate(
        [
            _numbers(graph, ids, side, spare + len(eventless) * (side == "target"))[places[own]]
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
def _row(timeline: Timeline, owner: int, just_after: float) -> int:
    """The row that holds just before a time, or -1."""
    if owner < 0:
        return -1
    rows = rows_before(timeline, owner, just_after, 1)
    return rows.low if rows.end > rows.low else -1


@kernel
def _vectors(timeline: Timeline, owners: np.ndarray, as_of: float) -> np.ndarray:
    vectors = np.zeros((len(owners), timeline.vectors.shape[1]), np.float32)
    just_after = np.nextafter(as_of, np.inf)
    for i, owner in enumerate(owners):
        row = _row(timeline, owner, just_after)
        for column in range(vectors.shape[1] if row >= 0 else 0):
            vectors[i, column] = timeline.vectors[row, column] * np.float32(1 / _ONE)
    return vectors


@kernel
def _company(
    timeline: Timeline, owners: np.ndarray, recent: Contacts, nodes: np.ndarray, as_of: float
) -> np.ndarray:
    means = np.zeros((len(nodes), timeline.vectors.shape[1]), np.float32)
    just_after = np.nextafter(as_of, np.inf)
    for i, node in enumerate(nodes):
        rows = rows_before(recent, node, as_of, _COMPANY)
        total = 0.0
        for place in range(rows.end - rows.low):
            total += 1 / (_STEADINESS + place)
        for place in range(rows.end - rows.low):
            partner = partner_at(recent, rows, rows.end - 1 - place)
            row = _row(timeline, owners[partner], just_after)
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
