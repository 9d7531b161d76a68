"""A log that takes new events at the cost of those events alone.

Its first events are those of a frozen graph, and the rest are its tail. It is always the same as
the graph that all its rows would give at once: a late event has the events after it put in order
again, and the nodes that arrived after it numbered again. Earlier ones never change.
"""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa

from spreadcast.core.array_cache import NO_CACHE, ArrayCache
from spreadcast.core.parallel import current_cluster, on_a_worker
from spreadcast.core.spliced import splice, splice_text
from spreadcast.graphs.cascade_parts import CascadeParts
from spreadcast.graphs.event_order import canonical_order
from spreadcast.graphs.temporal import TemporalGraph
from spreadcast.tables.attributes.reading import NODE
from spreadcast.tables.values.known_ids import IdSegment, KnownIds


class Tail(NamedTuple):
    """What follows the first events and nodes of a frozen graph.

    `rows` has the later events, in the whole log's numbers, and the later nodes. Its attributes
    follow the frozen graph's, and its posts, if it has any, take the place of that graph's.
    """

    kept_events: int
    kept_nodes: int
    rows: TemporalGraph


@dataclass(frozen=True, eq=False, kw_only=True)
class LiveGraph(TemporalGraph):
    """Its columns are `Spliced`, and its ids are `KnownIds`. `whole` has them as plain arrays."""

    frozen: TemporalGraph
    kept_events: int  # of the frozen graph
    kept_nodes: int
    sides: np.ndarray  # in a bipartite log, whether each node is a target
    other_ids: KnownIds  # those of the node tables that had no event when they came
    cascade_parts: CascadeParts | None = None  # in place of `cascades`
    changed_from: float = np.inf  # the earliest time that the last update touched

    @classmethod
    def of(cls, frozen: TemporalGraph, array_cache: ArrayCache = NO_CACHE) -> "LiveGraph":
        """A graph with no tail yet."""
        if isinstance(frozen, LiveGraph):
            return frozen
        *index, sides, others = array_cache.get("ids", lambda: _id_index(frozen))
        return cls(
            **_fields(frozen, ids=KnownIds([IdSegment(frozen.ids, *index)]), cascades=None),
            frozen=frozen,
            kept_events=len(frozen),
            kept_nodes=len(frozen.ids),
            sides=sides,
            other_ids=KnownIds([IdSegment.of(others)]),
            cascade_parts=None if frozen.cascades is None else CascadeParts.of(frozen.cascades),
        )

    def continued(self, tail: Tail) -> Self:
        """The frozen graph with a tail that was stored."""
        graph = replace(self._spliced(tail), reading=tail.rows.reading)
        if tail.rows.posts is not None:
            graph = replace(graph, posts=tail.rows.posts)
        if tail.rows.attributes is not None:
            tables = [self.attributes, tail.rows.attributes]
            graph = graph.with_attributes(pa.concat_tables(tables, promote_options="default"))
        return graph

    @property
    def tail(self) -> Tail:
        attributes = self.attributes and self.attributes[len(self.frozen.attributes or ()) :]
        rows = replace(
            self.with_events(slice(self.kept_events, None)),
            ids=self.ids[self.kept_nodes :].combine_chunks(),
            first_seen=self.first_seen[self.kept_nodes :],
            posts=None if self.posts is self.frozen.posts else self.posts,
            attributes=attributes or None,
        )
        return Tail(self.kept_events, self.kept_nodes, rows)

    @property
    def frozen_until(self) -> float:
        """The time before which all events are the frozen graph's."""
        return float(self.time[self.kept_events]) if self.kept_events < len(self) else np.inf

    @cached_property
    def whole(self) -> TemporalGraph:
        """The same log in plain arrays, which costs a copy of it."""
        return self.joined(NO_CACHE)

    def joined(self, array_cache: ArrayCache) -> TemporalGraph:
        """As `whole`. For a cluster's workers, the arrays are mapped from the cache."""
        columns = _fields(self, ids=self.ids.whole())
        if array_cache.folder and current_cluster():
            return on_a_worker(TemporalGraph.cached)(TemporalGraph(**columns), array_cache)
        for name in ("source", "target", "time", "first_seen", "values"):
            columns[name] = None if columns[name] is None else np.asarray(columns[name])
        return TemporalGraph(**columns)

    def with_events(self, rows: slice | np.ndarray) -> Any:
        return TemporalGraph(**_fields(self)).with_events(rows)

    def before(self, time: float) -> Any:
        return self.whole.before(time)

    @property
    def is_target(self) -> np.ndarray:
        return self.sides if self.bipartite else self.whole.is_target

    def find(self, ids: pa.Array, side: str) -> np.ndarray:
        return self.numbers(ids, np.full(len(ids), side == "target"))

    def numbers(self, ids: pa.Array, are_targets: np.ndarray) -> np.ndarray:
        """Each id's node, or -1. The sides matter only in a bipartite log."""
        nodes = np.full(len(ids), -1, np.int32)
        if len(ids):
            rows, numbers = self.ids.matches(ids)
            on_side = self.sides[numbers] == are_targets[rows] if self.bipartite else slice(None)
            nodes[rows[on_side]] = numbers[on_side]
        return nodes

    def numbers_of(self, other: TemporalGraph, first: int = 0) -> np.ndarray:
        """The node here of each node of another graph, from its `first` on; or -1."""
        nodes = np.arange(first, len(other.ids))
        sides = other.is_target[nodes] if self.bipartite else nodes
        return self.numbers(other.ids.take(nodes), sides)

    def has_tables_of(self, other: TemporalGraph) -> bool:
        """Whether no post and no row of attributes has come or gone since another state."""
        return self.posts is other.posts and self.attributes is other.attributes

    def with_attributes(self, attributes: pa.Table) -> Self:
        """With node tables that have gained rows at their end."""
        named = attributes[NODE][len(self.attributes or ()) :].unique()
        if not len(named):
            return self
        other_ids = self.other_ids.splice(len(self.other_ids), named)
        return replace(self, attributes=attributes, other_ids=other_ids)

    def with_new_events(self, new: TemporalGraph, numbers: np.ndarray) -> Self:
        """Add events that the log lacks. `numbers` is `numbers_of(new)`."""
        kept_events, kept_nodes = self.events_before(new.time[0]), self.nodes_before(new.time[0])
        strangers = np.flatnonzero(numbers < 0)
        numbers = numbers.copy()
        numbers[strangers] = len(self.ids) + np.arange(len(strangers))

        def ids_of(nodes: np.ndarray) -> pa.Array:
            """Of sorted numbers, in which the strangers' come last."""
            known = nodes.searchsorted(len(self.ids))
            later = new.ids.take(strangers[nodes[known:] - len(self.ids)])
            return pa.concat_arrays([self.ids.take(nodes[:known]), later]) if known else later

        rows = replace(new, source=numbers[new.source], target=numbers[new.target])
        if kept_events < len(self):
            rows = end_to_end(self.with_events(slice(kept_events, None)), rows)
            nodes, places = np.unique(np.append(rows.source, rows.target), return_inverse=True)
            columns = places.reshape(2, -1), ids_of(nodes), rows.time, rows.types, rows.values
            order, _ = canonical_order(*columns, map)
            rows = rows.with_events(order)

        ends = np.column_stack([rows.source, rows.target]).ravel()
        arrivals = np.flatnonzero(ends >= kept_nodes)
        nodes, first, places = np.unique(ends[arrivals], return_index=True, return_inverse=True)
        by_arrival = np.argsort(first)
        ends[arrivals] = kept_nodes + np.argsort(by_arrival)[places]
        rows = replace(
            rows,
            source=ends[0::2],
            target=ends[1::2],
            ids=ids_of(nodes).take(by_arrival),
            first_seen=rows.time[arrivals[first[by_arrival]] // 2],
        )
        return self._spliced(Tail(kept_events, kept_nodes, rows))

    def _spliced(self, tail: Tail) -> Self:
        events, nodes, rows = tail
        if not len(rows):
            return self
        values = np.full(len(rows), np.nan) if rows.values is None else rows.values
        sides = self.sides
        if self.bipartite:
            sides = splice(sides, nodes, np.isin(nodes + np.arange(len(rows.ids)), rows.target))
        return replace(
            self,
            source=splice(self.source, events, rows.source),
            target=splice(self.target, events, rows.target),
            time=splice(self.time, events, rows.time),
            event_ids=splice_text(self.event_ids, events, rows.event_ids, len(rows)),
            types=splice_text(self.types, events, rows.types, len(rows)),
            values=None if self.values is None else splice(self.values, events, values),
            ids=self.ids.splice(nodes, rows.ids),
            first_seen=splice(self.first_seen, nodes, rows.first_seen),
            sides=sides,
            kept_events=min(events, self.kept_events),
            kept_nodes=min(nodes, self.kept_nodes),
            changed_from=float(rows.time[0]),
        )


_FIELD_NAMES = [field.name for field in fields(TemporalGraph)]


def _fields(graph: TemporalGraph, **changes: Any) -> dict[str, Any]:
    return {name: getattr(graph, name) for name in _FIELD_NAMES} | changes


def _id_index(graph: TemporalGraph) -> list[Any]:
    segment = IdSegment.of(graph.ids)
    sides = graph.is_target if graph.bipartite else np.zeros(0, bool)
    others = pa.array([], pa.string())
    if graph.attributes is not None:
        named = graph.attributes[NODE].unique()
        others = named.filter(graph.find(named, "source") < 0)
    return [segment.hashes, segment.places, sides, others]


def end_to_end(old: TemporalGraph, new: TemporalGraph) -> TemporalGraph:
    values = np.full(len(new), np.nan) if new.values is None else new.values
    return replace(
        old,
        source=np.append(old.source, new.source),
        target=np.append(old.target, new.target),
        time=np.append(old.time, new.time),
        event_ids=splice_text(old.event_ids, len(old), new.event_ids, len(new)),
        types=splice_text(old.types, len(old), new.types, len(new)),
        values=None if old.values is None else np.append(old.values, values),
    )
