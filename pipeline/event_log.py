"""The first stage of the link pipeline: a store's events, and the updates to them."""

from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar, cast

from spreadcast.core.array_cache import ArrayCache
from spreadcast.core.cluster import require_shared
from spreadcast.core.errors import InputError, notices
from spreadcast.core.parallel import current_cluster
from spreadcast.graphs.cascades import Cascades, read_cascades
from spreadcast.graphs.intake import read_events, read_on_cluster
from spreadcast.graphs.merging import read_update
from spreadcast.graphs.node_tables import with_later_node_tables, with_node_tables
from spreadcast.graphs.schedule import Schedule, make_schedule
from spreadcast.graphs.settings import WindowSettings
from spreadcast.graphs.temporal import TemporalGraph
from spreadcast.pipeline.store.events import (
    CASCADES,
    INGEST,
    UPDATE,
    LazyCascades,
    content_hash,
    have_the_same_events,
)
from spreadcast.pipeline.store.manifest import Record, fingerprint
from spreadcast.pipeline.store.memory import BUILT_ON, Store
from spreadcast.pipeline.store.migration import guessed_present
from spreadcast.tables.settings import ReadSettings
from spreadcast.tables.values.times import format_time

Built = TypeVar("Built")


class EventLog:
    """The events in a store. It needs none of the libraries that models do, and starts quickly."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self._latest_built: dict[str, tuple[Any, Any]] = {}

    @property
    def events_record(self) -> Record:
        return self.store.record("update") or self.store.require("ingest")

    @property
    def events(self) -> TemporalGraph:
        """Every event so far, updates included."""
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
        return replace(self.schedule, end=max(self.schedule.end, self.events.present))

    @property
    def cascades(self) -> Cascades | None:
        record = self.store.record("cascades")
        if record is None:
            return None
        cascades = self.remember("cascades", record["folder"], self.store.get(CASCADES, record))
        if self.events.posts is not None:  # which are stored once, with the events
            cascades = replace(cascades, posts=self.events.posts)
        present = self.events.present
        if self.events is not self._stored(self.events_record) and cascades.began[0] < present:
            return cascades.before(present)
        return cascades

    def events_of(self, record: Record) -> TemporalGraph:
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

    def ingest(
        self,
        events: Any,
        reading: dict[str, Any],
        windows: WindowSettings,
        force: bool = False,
        nodes: Any = None,
    ) -> None:
        """Read a log and any node tables, and cut it. Only `force` replaces other events."""
        notices.info("Reading events")
        path = self.store.path

        def keep(graph: TemporalGraph) -> None:
            described = graph if nodes is None else with_node_tables(graph, nodes, {})
            self._keep_ingested(described, windows, force)

        if current_cluster() and path and isinstance(events, str) and Path(events).exists():
            require_shared(Path(events).absolute())
            require_shared(path.absolute())
            with ArrayCache.temporary(path) as array_cache:
                graph = read_on_cluster(
                    Path(events).absolute(), ReadSettings(**reading), array_cache
                )
                keep(graph)
        else:
            keep(read_events(events, **reading))

    def split_again(
        self, windows: dict[str, Any], stray_dates: str | None = None, nodes: Any = None
    ) -> None:
        """Make the updates part of the ingested events. Windows and nodes stay, unless given."""
        if self.store.record("update"):
            notices.warning("The run's updates join its events, which are split again.")
        elif not (windows or stray_dates) and nodes is None:
            return
        graph = self._settled(stray_dates, with_cascades=bool(stray_dates))
        if nodes is not None:
            graph = with_node_tables(graph, nodes, {})
        self._keep_ingested(graph, self.windows_after(windows), force=True, same_log=True)

    def windows_after(self, changes: dict[str, Any]) -> WindowSettings:
        """The log's windows with some changes. A new window does not keep the old stride."""
        if "window" in changes:
            return WindowSettings(**changes)
        return WindowSettings(**self.schedule.as_settings() | changes)

    def update(
        self, events: Any, reading: dict[str, Any], nodes: Any = None
    ) -> tuple[TemporalGraph, int]:
        """Add events and node tables, read as the first ones were.

        Gives the log, and how many nodes are new.
        """
        before = self._settled(reading.get("stray_dates"), with_cascades=True)
        graph = read_update(before, events, reading)
        found = graph.reading["update"]
        if nodes is not None:
            options = {"encoding": reading.get("encoding"), "id_case": reading.get("id_case")}
            graph = with_later_node_tables(graph, nodes, options, graph.present)
        found["attribute_rows_added"] = len(graph.attributes or ()) - len(before.attributes or ())
        settles_strays = self.events is not self._stored(self.events_record)
        if settles_strays or any(found[count] for count in found if count.endswith("added")):
            replaced = {stage: self.store.record(stage) for stage in ("update", "evaluate")}
            with self.store.transaction():
                self.store.put(UPDATE, replace(graph, cascades=None), inputs=len(graph))
                if graph.cascades and (found["cascade_rows_added"] or settles_strays):
                    replaced["cascades"] = self.store.record("cascades")
                    self._keep_cascades(graph.cascades)
                self.store.change(before_update=replaced)
        return graph, len(graph.ids) - len(before.ids)

    def undo_update(self) -> None:
        """Take back the last update that added anything."""
        replaced = self.store.manifest.before_update
        latest = self.store.record("update")
        if not self.store.can_undo():
            if latest and not self.store.is_intact(latest):
                replaced = {"update": None, "evaluate": None}
                notices.warning("Every update since the last split is lost. Send them again.")
            elif replaced:
                raise InputError(
                    "The last update cannot be undone: the folder with the events from before it "
                    "is damaged or missing. Nothing was changed."
                )
        if not replaced:
            raise InputError(
                "There is no update to undo. Only the last one can be undone, and only until the "
                "events are split again for training."
            )
        with self.store.transaction():
            self.store.set_records(replaced)
            self.store.change(before_update={})

    def take_cascades(self, data: Any, stray_dates: str | None = None) -> None:
        """Keep these cascades in place of any others. They are read as the events were."""
        cascades = read_cascades(data, stances=False, like=self.events, stray_dates=stray_dates)
        replaced = dict(self.store.manifest.before_update)
        replaced.pop("cascades", None)
        with self.store.transaction():
            self._keep_cascades(cascades)
            self.store.change(before_update=replaced)

    def other_events_error(self) -> InputError:
        return InputError(
            f"{self.store.path} is a run on other events. Choose another --out, replace it with "
            "--force, or add these events to it with `spreadcast update`."
        )

    def _keep_ingested(
        self, graph: TemporalGraph, windows: WindowSettings, force: bool, same_log: bool = False
    ) -> None:
        store = self.store
        schedule = asdict(make_schedule(graph, windows))
        sha256 = content_hash(graph)
        held = store.record("update") or store.record("ingest")
        is_other_log = bool(held and not same_log and held["sha256"] != sha256)
        if held and is_other_log and self.store.is_intact(held):
            is_other_log = not have_the_same_events(self._stored(held), graph)
        if is_other_log and not force:
            raise self.other_events_error()
        inputs = sha256, schedule
        is_unchanged = (
            not store.record("update")
            and store.is_current("ingest", inputs)
            and fingerprint(self.ingested.traits) == fingerprint(graph.traits)
        )
        with store.transaction():
            if is_other_log:
                store.set_records(dict.fromkeys(BUILT_ON))
            if not is_unchanged:
                kept = replace(graph, cascades=None)
                store.put(INGEST, kept, inputs, sha256=sha256, schedule=schedule)
                store.set_records({"update": None})
                if model := store.record("train"):  # the same events, read again
                    store.set_records({"train": model | {"trained_on": store.require("ingest")}})
                store.change(before_update={})
            if graph.cascades:
                self._keep_cascades(graph.cascades)
            store.keep_settings(WindowSettings.of(windows))

    def _keep_cascades(self, cascades: Cascades) -> None:
        lazy: LazyCascades = partial(read_cascades, cascades)
        self.store.put(CASCADES, lazy, inputs=len(cascades.time))

    def _stored(self, record: Record) -> TemporalGraph:
        return self.store.get(UPDATE if record["folder"].startswith("update") else INGEST, record)

    def _settled(self, stray_dates: str | None, with_cascades: bool) -> TemporalGraph:
        """The events to go on from, once the user has decided on those that format 1 left out."""
        graph = self.events
        cascades = self.cascades if with_cascades else None
        stored = self._stored(self.events_record)
        if graph is not stored and stray_dates is None:
            raise InputError(self._describe_strays(stored, graph.present))
        if graph is not stored and stray_dates == "keep":
            graph = stored
            if record := self.store.record("cascades"):
                cascades = self.store.get(CASCADES, record)()
        return replace(graph, cascades=cascades)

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
