"""The events and the cascades that a store holds, updates included."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar, cast

from spreadcast.core.errors import InputError, notices
from spreadcast.graphs.cascade_parts import CascadeParts
from spreadcast.graphs.cascades import Cascades
from spreadcast.graphs.live import LiveGraph
from spreadcast.graphs.schedule import Schedule
from spreadcast.graphs.temporal import TemporalGraph
from spreadcast.pipeline.store.events import (
    CASCADES,
    INGEST,
    TAIL,
    UPDATE,
)
from spreadcast.pipeline.store.manifest import Record
from spreadcast.pipeline.store.memory import Store
from spreadcast.pipeline.store.migration import guessed_present
from spreadcast.tables.values.times import format_time

Built = TypeVar("Built")


class StoredLog:
    """It needs none of the libraries that models do, and starts quickly."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self._latest_built: dict[str, tuple[Any, Any]] = {}

    @property
    def frozen_record(self) -> Record:
        return self.store.record("update") or self.store.require("ingest")

    @property
    def events_record(self) -> Record:
        return self.store.record("tail") or self.frozen_record

    @property
    def live(self) -> LiveGraph:
        """Every event so far, at the cost of the tail alone."""
        record = self.store.record("tail")
        if record is None:
            return self.frozen
        tail = self.store.get(TAIL, record)
        if isinstance(tail, LiveGraph):
            return tail
        return self.remember("live", record["folder"], lambda: self.frozen.continued(tail))

    @property
    def frozen(self) -> LiveGraph:
        """The events that the tail goes on from."""
        record = self.frozen_record
        return self.remember(
            "frozen",
            record["folder"],
            lambda: LiveGraph.of(self.events_of(record), self.store.array_cache(record)),
        )

    @property
    def events(self) -> TemporalGraph:
        """Every event so far, in plain arrays."""
        return self.events_of(self.events_record)

    @property
    def ingested(self) -> TemporalGraph:
        """The events that the windows and the split were made for."""
        return self.events_of(self.store.require("ingest"))

    @property
    def schedule(self) -> Schedule:
        return Schedule(**self.store.require("ingest")["schedule"])

    @property
    def extended_schedule(self) -> Schedule:
        """The run's windows, carried on through its updates."""
        return replace(self.schedule, end=max(self.schedule.end, self.live.present))

    @property
    def cascades(self) -> Cascades | None:
        record = self.store.record("cascades")
        if record is None:
            return None
        cascades = self.remember("cascades", record["folder"], self.store.get(CASCADES, record))
        if self.live.posts is not None:  # which are stored once, with the events
            cascades = replace(cascades, posts=self.live.posts)
        present = self.live.present
        if self._has_strays and cascades.began[0] < present:
            return cascades.before(present)
        return cascades

    def events_of(self, record: Record) -> TemporalGraph:
        if record["folder"].startswith("tail"):
            array_cache = self.store.array_cache(record)
            return self.remember("whole", record["folder"], lambda: self.live.joined(array_cache))
        graph = self._stored(record)
        if not record.get("guessed_present"):
            return graph

        def before_the_strays() -> TemporalGraph:
            present = guessed_present(graph)
            if graph.time[-1] < present:
                return graph
            notices.warning(self._describe_strays(graph, present))
            return graph.before(present)

        return self.remember(record["folder"], None, before_the_strays)

    def remember(self, name: str, key: Any, build: Callable[[], Built]) -> Built:
        """What was last built under this name, if it was for the same key."""
        if name not in self._latest_built or self._latest_built[name][0] != key:
            self._latest_built.pop(name, None)  # so that the two are never in memory together
            self._latest_built[name] = key, build()
        return cast(Built, self._latest_built[name][1])

    def _stored(self, record: Record) -> TemporalGraph:
        return self.store.get(UPDATE if record["folder"].startswith("update") else INGEST, record)

    @property
    def _cascade_parts(self) -> CascadeParts | None:
        record = self.store.record("cascades")
        if record is None:
            return None
        lazy = self.store.get(CASCADES, record)
        if isinstance(lazy, CascadeParts):
            return lazy
        return self.remember("cascade parts", record["folder"], lambda: CascadeParts.of(lazy()))

    @property
    def _has_strays(self) -> bool:
        """Whether format 1 has left out some late events, on which the user has yet to decide."""
        record = self.frozen_record
        return "guessed_present" in record and self.events_of(record) is not self._stored(record)

    def _settled(self, stray_dates: str | None) -> TemporalGraph:
        """The events to go on from. They have their cascades if a decision may change those."""
        if not self._has_strays:
            return self.events
        stored = self._stored(self.frozen_record)
        if stray_dates is None:
            raise InputError(self._describe_strays(stored, self.events.present))
        if stray_dates == "drop":
            return replace(self.events, cascades=self.cascades)
        record = self.store.record("cascades")
        return replace(stored, cascades=self.store.get(CASCADES, record)() if record else None)

    def _describe_strays(self, graph: TemporalGraph, present: float) -> str:
        rows = range(graph.events_before(present), len(graph))
        events = "; ".join(
            f"{graph.ids[graph.source[row]]} to {graph.ids[graph.target[row]]} at "
            f"{format_time(graph.time[row], graph.calendar)}"
            for row in rows[:3]
        )
        return (
            f"The run's last {len(rows):,} events lie far after the others ({events}), and its "
            "forecasts start before them. Decide with: spreadcast run "
            f"{self.store.quoted_path} --stray-dates keep, or drop."
        )
