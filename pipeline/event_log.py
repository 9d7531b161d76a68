"""The first stage of the link pipeline: a store's events, and the updates to them."""

from collections.abc import Callable
from contextlib import nullcontext, suppress
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np

from spreadcast.core.array_cache import ArrayCache
from spreadcast.core.cluster import require_shared
from spreadcast.core.errors import InputError, notices
from spreadcast.core.parallel import current_cluster, on_a_worker
from spreadcast.graphs.cascades import Cascades, read_cascades
from spreadcast.graphs.intake import read_events
from spreadcast.graphs.live import LiveGraph
from spreadcast.graphs.merging import merge, read_later
from spreadcast.graphs.node_tables import with_later_node_tables, with_node_tables
from spreadcast.graphs.schedule import make_schedule
from spreadcast.graphs.settings import WindowSettings
from spreadcast.graphs.sharded_intake import read_on_cluster
from spreadcast.graphs.temporal import TemporalGraph
from spreadcast.pipeline.store.events import (
    CASCADES,
    INGEST,
    TAIL,
    UPDATE,
    LazyCascades,
    content_hash,
    have_the_same_events,
    lacks_rows_of,
)
from spreadcast.pipeline.store.inbox import Batch, as_updates
from spreadcast.pipeline.store.manifest import fingerprint
from spreadcast.pipeline.store.memory import BUILT_ON, Store
from spreadcast.pipeline.stored_log import StoredLog
from spreadcast.tables.settings import ReadSettings

# A tail is merged once it has this many events, and this share of the frozen ones. On disk, each
# command indexes it anew; in memory, that is done once.
_SHORT_TAIL = 100_000
_TAIL_SHARE_ON_DISK = 0.1
_TAIL_SHARE_IN_MEMORY = 1


class EventLog(StoredLog):
    """All that changes a store's events."""

    def __init__(self, store: Store, with_inbox: bool = True) -> None:
        super().__init__(store)
        self.changed_from = np.inf  # the earliest time that updates have touched, until reset
        if with_inbox:
            store.take_inbox(self._take_in)

    @classmethod
    def to_replace(cls, store: Store, force: bool) -> Self:
        """For `ingest`. With `force` the run may be damaged, and a server's events then wait."""
        log = cls(store, with_inbox=False)
        with suppress(InputError) if force else nullcontext():
            store.take_inbox(log._take_in)
        return log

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
        if self.store.has_updates:
            notices.warning("The run's updates join its events, which are split again.")
        elif not (windows or stray_dates) and nodes is None:
            return
        graph = self._settled(stray_dates)
        if nodes is not None:
            graph = with_node_tables(graph, nodes, {})
        self._keep_ingested(graph, self.windows_after(windows), force=True, same_log=True)

    def windows_after(self, changes: dict[str, Any]) -> WindowSettings:
        """The log's windows with some changes. A new window does not keep the old stride."""
        if "window" in changes:
            return WindowSettings(**changes)
        return WindowSettings(**self.schedule.as_settings() | changes)

    def update(
        self,
        events: Any,
        reading: dict[str, Any],
        nodes: Any = None,
        before_keeping: Callable[[TemporalGraph, str], None] | None = None,
        was_accepted: bool = False,
    ) -> tuple[LiveGraph, int]:
        """Add events and node tables, read as the first ones were.

        Gives the log, and how many nodes are new. `before_keeping` first gets the events as they
        were read, and whether "all", "some" or "none" of them are new. `was_accepted` is for events
        that a server has acknowledged.
        """
        settles_strays = self._has_strays
        if settles_strays:
            before = LiveGraph.of(self._settled(reading.get("stray_dates")))
        else:
            before = replace(self.live, cascade_parts=self._cascade_parts)
        new = _read_later(before, events, reading)
        graph = merge(before, new, was_accepted)
        found = graph.reading["update"]
        if nodes is not None:
            options = {"encoding": reading.get("encoding"), "id_case": reading.get("id_case")}
            graph = with_later_node_tables(graph, nodes, options, graph.present)
        found["attribute_rows_added"] = len(graph.attributes or ()) - len(before.attributes or ())
        has_new_cascades = settles_strays or graph.cascade_parts is not before.cascade_parts
        has_gained = found["added"] or has_new_cascades or not graph.has_tables_of(before)
        if before_keeping and (len(new) or new.cascades):
            news = "some" if found["already_known"] else "all"
            before_keeping(new, news if has_gained else "none")
        if has_gained:
            self.changed_from = min(self.changed_from, graph.changed_from)
            self._keep_update(graph, has_new_cascades, must_merge=settles_strays)
        return graph, len(graph.ids) - len(before.ids)

    def undo_update(self) -> None:
        """Take back the last update that added anything."""
        replaced = self.store.manifest.before_update
        if not self.store.can_undo():
            lost = [
                stage
                for stage in ("update", "tail")
                if (record := self.store.record(stage)) and not self.store.is_intact(record)
            ]
            if lost:
                replaced = dict.fromkeys([*lost, "tail", "evaluate"])
                since = "split" if "update" in lost or not self.store.record("update") else "merge"
                notices.warning(f"Every update since the last {since} is lost. Send them again.")
            elif replaced:
                raise InputError(
                    "The last update cannot be undone: the folder with the events from before it "
                    "is damaged or missing. Nothing was changed."
                )
        if not replaced:
            raise InputError(
                "There is no update to undo. Only the last one can be undone, and only until the "
                "events are split again for training, or a server's events join them."
            )
        self.changed_from = -np.inf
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
        is_other_log = not same_log and self._holds_others_than(graph, sha256, force)
        inputs = sha256, schedule
        is_unchanged = (
            not store.has_updates
            and store.is_current("ingest", inputs)
            and fingerprint(self.ingested.traits) == fingerprint(graph.traits)
        )
        with store.transaction():
            if is_other_log:
                store.set_records(dict.fromkeys(BUILT_ON))
            if not is_unchanged:
                kept = replace(graph, cascades=None)
                store.put(INGEST, kept, inputs, sha256=sha256, schedule=schedule)
                store.set_records({"update": None, "tail": None})
                if model := store.record("train"):  # the same events, read again
                    store.set_records({"train": model | {"trained_on": store.require("ingest")}})
                store.change(before_update={})
            if graph.cascades:
                self._keep_cascades(graph.cascades)
            store.keep_settings(WindowSettings.of(windows))

    def _holds_others_than(self, graph: TemporalGraph, sha256: str, force: bool) -> bool:
        """Whether the run is on other events. Only `force` may lose them, or rows of attributes."""
        if not self.store.record("ingest") or self.events_record.get("sha256") == sha256:
            return False
        held = None
        if all(map(self.store.is_intact, (self.events_record, self.frozen_record))):
            held = self.events if self.store.record("tail") else self._stored(self.frozen_record)
        is_other_log = held is None or not have_the_same_events(held, graph)
        if force:
            return is_other_log
        if held is None or is_other_log:
            raise self.other_events_error()
        if lacks_rows_of(graph.attributes, held.attributes):
            raise InputError(
                f"{self.store.path} has rows of attributes that would be lost. Give them with "
                "--nodes, choose another --out, or replace them with --force."
            )
        return False

    def _keep_cascades(self, cascades: Cascades) -> None:
        lazy: LazyCascades = partial(read_cascades, cascades)
        self.store.put(CASCADES, lazy, inputs=len(cascades.time))

    def _take_in(self, batches: list[Batch]) -> None:
        with self.store.transaction():
            for graph in as_updates(batches, self.live):
                self.update(graph, {}, was_accepted=True)
            self.store.change(before_update={})

    def _keep_update(self, graph: LiveGraph, with_cascades: bool, must_merge: bool) -> None:
        store = self.store
        share = _TAIL_SHARE_ON_DISK if store.may_write else _TAIL_SHARE_IN_MEMORY
        longest = max(_SHORT_TAIL, share * len(graph.frozen))
        replaced = {stage: store.record(stage) for stage in ("tail", "evaluate")}
        with store.transaction():
            if must_merge or len(graph) - graph.kept_events > longest:
                replaced["update"] = store.record("update")
                shared = store.path if store.may_write and current_cluster() else None
                with ArrayCache.temporary(shared) as scratch:
                    store.put(UPDATE, graph.joined(scratch), inputs=len(graph))
                store.set_records({"tail": None})
            else:
                store.put(TAIL, graph, inputs=len(graph))
            if graph.cascade_parts and with_cascades:
                replaced["cascades"] = store.record("cascades")
                lazy: LazyCascades = graph.cascade_parts
                store.put(CASCADES, lazy, inputs=len(graph))
            store.change(before_update=replaced)


def _read_later(log: LiveGraph, events: Any, reading: dict[str, Any]) -> TemporalGraph:
    """On a cluster, a worker reads a file."""
    if current_cluster() and isinstance(events, str) and Path(events).exists():
        require_shared(path := Path(events).absolute())
        return on_a_worker(read_later)(log, str(path), reading)
    return read_later(log, events, reading)
