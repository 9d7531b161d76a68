"""The temporal graph: events in order of time, between nodes numbered in order of arrival."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from spreadcast.core import limits
from spreadcast.core.array_cache import ArrayCache
from spreadcast.core.durations import DAY, HOUR
from spreadcast.core.parallel import in_parallel
from spreadcast.core.sharding import scan
from spreadcast.graphs.cascade_arrays import Cascades
from spreadcast.graphs.event_order import Map, canonical_order
from spreadcast.tables.values.ids import as_given
from spreadcast.tables.values.times import parse_time

_STRAY_SHARE = 0.002
_STRAY_GAP = 3  # in lengths of the rest of the log
MANY_EVENTS = 1_000_000  # from here, a log is worth threads
_LATEST_EVENTS = 100_000  # tell the clock's step
_GLANCED_EVENTS = 1000  # are enough, where they show that it is no coarser than a second
_FEW_GAPS = 50
_FINEST_SECONDS = 1e-6
# Years, months and local days vary in length: the mean, how far one may be from it, and the tick.
_CALENDAR_STEPS = (
    (365.25 * DAY, DAY, 365 * DAY),
    (30.4375 * DAY, 3 * DAY, 28 * DAY),
    (DAY, HOUR, DAY),
)


@dataclass(frozen=True, eq=False)
class TemporalGraph:
    """A log of who passed what to whom. Make one with `read_events`.

    The nodes known before any time are numbered 0 to `nodes_before(time)`, so nothing that is
    computed as of that time depends on who arrives later.

    Attributes
    ----------
    source, target : numpy.ndarray
        Each event's two nodes, as positions in `ids`.
    time : numpy.ndarray
        Each event's time, in ascending order.
    ids : pyarrow.Array
        Each node's id, as text.
    first_seen : numpy.ndarray
        The time of each node's first event.
    directed, bipartite : bool
        Whether links have a direction, and whether one id may name both a source and a target.
    calendar : bool
        Whether times are epoch seconds rather than plain numbers.
    reading : dict
        How the file was understood, with the plan for later files.
    cascades : Cascades or None
        The stories that the events belong to, roots included, if the file names them.
    types : pyarrow.ChunkedArray or None
        Each event's type, in small letters. An export of posts has "repost", "reply", "quote",
        "mention" and "message".
    values : numpy.ndarray or None
        Each event's rating, amount or count; NaN where it has none.
    attributes : pyarrow.Table or None
        The node tables as one: `node`, its `side` in a bipartite log, the time `since` which the
        row holds, and a column for each attribute.
    posts : pandas.DataFrame or None
        The posts of such a file, in order of time: `post`, `user`, `time`, `cascade`, `parent`
        and `text`, and the author's `name`, `followers`, `following`, `posts`, `verified` and
        `joined` as that post gives them. An event's id is that of its post.

    Examples
    --------
    >>> import pandas as pd, spreadcast
    >>> mail = pd.DataFrame({"from": ["ann", "bob"], "to": ["bob", "cy"], "time": [1, 2]})
    >>> spreadcast.read_events(mail).before(2).to_frame()
      source target  time
    0    ann    bob   1.0
    """

    source: np.ndarray
    target: np.ndarray
    time: np.ndarray
    ids: pa.Array
    first_seen: np.ndarray
    event_ids: pa.ChunkedArray | None = None
    directed: bool = True
    bipartite: bool = False
    calendar: bool = True
    integer_ids: bool = False
    reading: dict[str, Any] = field(default_factory=dict)
    cascades: Cascades | None = None
    types: pa.ChunkedArray | None = None
    posts: pd.DataFrame | None = None
    values: np.ndarray | None = None
    attributes: pa.Table | None = None

    @classmethod
    def build(
        cls,
        ends: np.ndarray,
        ids: pa.Array,
        time: np.ndarray,
        event_ids: pa.ChunkedArray | None = None,
        types: pa.ChunkedArray | None = None,
        values: np.ndarray | None = None,
        **traits: Any,
    ) -> Self:
        """From (2, events) codes into `ids`. The order of the rows makes no difference."""
        if traits.get("bipartite"):
            ends = ends + np.array([[0], [len(ids)]], np.int32)
            ids = pa.concat_arrays([ids, ids])
        limits.enforce(len(ids), limits.NODES, "The number of nodes", "Split the log.")
        each: Map = map if len(time) < MANY_EVENTS else in_parallel
        order, time = canonical_order(ends, ids, time, types, values, each)
        source, target = each(lambda end: end.take(order), ends)
        never = 2 * len(time)

        def first_place(side: int) -> np.ndarray:
            first = np.full(len(ids), never, np.uint32)
            np.minimum.at(first, (source, target)[side], np.arange(side, never, 2, dtype=np.uint32))
            return first

        arrival = np.minimum(*each(first_place, (0, 1)))
        by_arrival = np.argsort(arrival)[: np.count_nonzero(arrival < never)]
        number = np.empty(len(ids), np.int32)
        number[by_arrival] = np.arange(len(by_arrival))
        source, target = each(number.take, (source, target))
        return cls(
            source=source,
            target=target,
            time=time,
            ids=ids.take(by_arrival),
            first_seen=time[arrival[by_arrival] // 2],
            event_ids=None if event_ids is None else event_ids.take(order),
            types=None if types is None else types.take(order),
            values=None if values is None else values.take(order),
            **traits,
        )

    @classmethod
    def of_columns(cls, columns: list[Any], traits: dict[str, Any]) -> Self:
        """The inverse of `columns` and `traits`."""
        source, target, time, ids, first_seen = columns[:5]
        optional = (pa.chunked_array(c) if len(c) else None for c in columns[5:9])
        event_ids, types, posts, attributes = optional
        return cls(
            *(source, target, time, ids, first_seen, event_ids),
            types=types,
            posts=None if posts is None else pa.Table.from_struct_array(posts).to_pandas(),
            attributes=None if attributes is None else pa.Table.from_struct_array(attributes),
            values=columns[9] if len(columns[9]) else None,
            **traits,
        )

    @property
    def columns(self) -> list[Any]:
        """All the arrays, as a cache keeps them. One that the log lacks is empty."""
        tables = (
            None if t is None else pa.table(t).to_struct_array()
            for t in (self.posts, self.attributes)
        )
        optional = (pa.nulls(0) if c is None else c for c in (self.event_ids, self.types, *tables))
        values = np.zeros(0) if self.values is None else self.values
        return [self.source, self.target, self.time, self.ids, self.first_seen, *optional, values]

    def cached(self, array_cache: ArrayCache) -> Self:
        return self.of_columns(
            array_cache.find("events") or array_cache.keep("events", self.columns), self.traits
        )

    def __len__(self) -> int:
        return len(self.time)

    def __repr__(self) -> str:
        return f"TemporalGraph({len(self):,} events, {len(self.ids):,} nodes)"

    @property
    def traits(self) -> dict[str, Any]:
        names = ("directed", "bipartite", "calendar", "integer_ids", "reading")
        return {name: getattr(self, name) for name in names}

    def events_before(self, time: float) -> int:
        """Count the events before a time on the log's clock."""
        return int(np.searchsorted(self.time, time))

    def nodes_before(self, time: float) -> int:
        """Count the nodes that had appeared before a time on the log's clock."""
        return int(np.searchsorted(self.first_seen, time))

    def before(self, time: float) -> Self:
        """Give the log as it stood at a time.

        Parameters
        ----------
        time
            On the log's clock. Events at that very time are left out.

        Returns
        -------
        TemporalGraph
            A view of the earlier events, without `cascades`.
        """
        nodes = self.nodes_before(time)
        attributes = self.attributes
        if attributes is not None and pc.max(attributes["since"]).as_py() > time:
            attributes = attributes.filter(pc.less_equal(attributes["since"], time))
        return replace(
            self.with_events(slice(self.events_before(time))),
            ids=self.ids[:nodes],
            first_seen=self.first_seen[:nodes],
            posts=None if self.posts is None else self.posts[: self.posts.time.searchsorted(time)],
            attributes=attributes if attributes else None,
        )

    def with_events(self, rows: slice | np.ndarray) -> Self:
        """Only some of the events, among the same nodes and without `cascades`."""

        def some(column: pa.ChunkedArray | None) -> pa.ChunkedArray | None:
            if column is None:
                return None
            return column[rows] if isinstance(rows, slice) else column.take(rows)

        return replace(
            self,
            source=self.source[rows],
            target=self.target[rows],
            time=self.time[rows],
            event_ids=some(self.event_ids),
            types=some(self.types),
            values=None if self.values is None else self.values[rows],
            cascades=None,
        )

    @cached_property
    def resolution(self) -> float:
        """The step of the log's clock: 86400 for whole days, 1 for step numbers."""
        gaps = np.diff(self.time[-_GLANCED_EVENTS:])
        gaps = gaps[gaps > 0]
        tick = _common_step(gaps)
        if tick > 1 or not (gaps < HOUR).any():
            gaps = np.diff(self.time[-_LATEST_EVENTS:])
            gaps = gaps[gaps > 0]
            tick = _common_step(gaps)
        if not tick:
            return max(_FINEST_SECONDS, 4 * float(np.spacing(np.abs(self.time[-1]))))
        for mean, slack, step in _CALENDAR_STEPS if self.calendar and gaps.min() > HOUR else ():
            counts = np.round(gaps / mean)
            if tick < step and counts.all() and (np.abs(gaps - counts * mean) <= slack).all():
                return step
        return tick

    @cached_property
    def span(self) -> tuple[float, float]:
        """The first and last time, leaving out a few events that lie far before all others."""
        few = min(max(3, int(_STRAY_SHARE * len(self))), (len(self) - 1) // 10)
        first_tenth = self.time[: (len(self) - 1) // 10 + 1]
        rest = self.time[-1 - few] - np.maximum(first_tenth[1:], self.time[few])
        early = np.flatnonzero((np.diff(first_tenth) > _STRAY_GAP * rest) & (rest > 0))
        first = early[-1] + 1 if len(early) else 0
        return float(self.time[first]), float(self.time[-1])

    @property
    def present(self) -> float:
        """The first moment after the last event."""
        return float(self.time[-1]) + self.resolution

    def moment(self, given: Any, default: float) -> float:
        """A time that the user gave, read as the log's own times were."""
        zone = self.reading["options"]["timezone"]
        return default if given is None else parse_time(given, self.calendar, zone)

    def find(self, ids: pa.Array, side: str) -> np.ndarray:
        """The node of each id as a "source" or a "target", or -1."""
        nodes, names = np.arange(len(self.ids)), self.ids
        if self.bipartite:
            nodes = nodes[self.is_target == (side == "target")]
            names = names.take(nodes)
        found = pc.index_in(ids, value_set=names).fill_null(-1).to_numpy()
        return np.append(nodes, -1)[found].astype(np.int32)

    def renumbered(self, rows: np.ndarray, earlier: "TemporalGraph") -> np.ndarray:
        """Rows for the first nodes of an earlier state of this log, placed at their numbers now."""
        ids = earlier.ids[: len(rows)]
        nodes = self.find(ids, "source")
        if self.bipartite:
            nodes = np.where(earlier.is_target[: len(rows)], self.find(ids, "target"), nodes)
        placed = np.zeros((len(self.ids), rows.shape[1]), rows.dtype)
        placed[nodes] = rows
        return placed

    @property
    def is_target(self) -> np.ndarray:
        is_target = np.zeros(len(self.ids), bool)
        for events in scan(len(self)):
            is_target[self.target[events]] = True
        return is_target

    def names(self, nodes: np.ndarray) -> pd.Series:
        """The user's ids of nodes."""
        return as_given(self.ids.take(nodes), self.integer_ids)

    def to_frame(self) -> pd.DataFrame:
        """List the events in order of time.

        Returns
        -------
        pandas.DataFrame
            `source` and `target` as the ids were given, and `time` in seconds; and
            `type` and `value`, if the log has them.
        """
        ends = {"source": self.names(self.source), "target": self.names(self.target)}
        frame = pd.DataFrame({**ends, "time": self.time})
        if self.types is not None:
            frame["type"] = self.types.to_pandas()
        if self.values is not None:
            frame["value"] = self.values
        return frame


def _common_step(gaps: np.ndarray) -> float:
    """The largest whole number that divides all these gaps, or 0 if there is none."""
    if not len(gaps) or gaps.max() > 2**53 or (gaps != np.rint(gaps)).any():
        return 0.0
    # That of a few is quickly found, and mostly divides the others too.
    step = np.gcd.reduce(gaps[-_FEW_GAPS:].astype(np.int64))
    odd = gaps[gaps != np.rint(gaps / step) * step]
    return float(np.gcd.reduce(odd.astype(np.int64), initial=step))
