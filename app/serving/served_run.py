"""A run as a server holds it: a model in memory, kept in step with the directory."""

import gc
import re
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from filelock import FileLock, Timeout

from spreadcast.core.durations import HOUR
from spreadcast.core.errors import InputError, notices
from spreadcast.core.files import MANIFEST
from spreadcast.estimators.links import LinkPredictor
from spreadcast.graphs.live import LiveGraph
from spreadcast.graphs.merging import read_later
from spreadcast.graphs.temporal import TemporalGraph
from spreadcast.pipeline.store.directory import RunDirectory
from spreadcast.pipeline.store.inbox import Inbox
from spreadcast.reports.stages import update_result
from spreadcast.tables.plan import CHOSEN_ROLES, PLAIN, ReadingPlan

_SERVER_LOCK = ".serving"
_POLL_SECONDS = 0.5
_FULL_INBOX = 20_000  # events, after which they are taken into the run
_NUMBER = re.compile(r"-?[\d.]+(e[-+]?\d+)?")
_FOLLOWED_STAGES = ("ingest", "update", "tail", "cascades", "train")


class _Model(LinkPredictor):
    """With what a server needs beyond the public methods."""

    log: LiveGraph  # as of the last update. It never changes, so it is read without the lock.

    def add(self, events: Any, reading: dict[str, Any], keep: Any = None) -> dict[str, Any]:
        """`keep` puts the events on disk. Without it, they are there already."""
        with self._lock:
            updated = self.learned.update(events, reading, None, keep, was_accepted=keep is None)
            added = update_result(*updated)
            vars(self)["log"] = self.learned.live
        return added.to_dict()

    def warm_up(self) -> None:
        """Build the indexes and the outlook, so that no request waits for them."""
        log = vars(self)["log"] = self.learned.live
        self.top_links(1, node=[log.ids[int(log.source[-1])].as_py()])


class ServedRun:
    """`model` is replaced in one step, so a request that is under way ends with the old one."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.inbox = Inbox(path)
        self.fault: str | None = None  # why the directory could not be followed
        self._posting = threading.Lock()
        self._posted_meanwhile: list[TemporalGraph] | None = None  # while a model is loading
        self._events_in_inbox = 0
        self._stages: list[Any] = []
        self._manifest_changed = 0
        self._load()

    @classmethod
    @contextmanager
    def open(cls, path: Path) -> Iterator["ServedRun"]:
        """A thread follows the directory until the block ends."""
        RunDirectory(path)
        lock = FileLock(path / _SERVER_LOCK)
        try:
            lock.acquire(timeout=0)
        except Timeout:
            raise InputError(f"{path} is being served already. Stop that server first.") from None
        stopped = threading.Event()
        try:
            served = cls(path)
            threading.Thread(target=served._follow, args=[stopped], daemon=True).start()
            yield served
        finally:
            stopped.set()
            lock.release()

    def post(
        self, rows: list[dict[str, Any]], stray_dates: str | None, id_case: str | None = None
    ) -> dict[str, Any]:
        """Add events. They are on disk before any forecast sees them."""

        def keep(new: TemporalGraph, news: str) -> None:
            self.inbox.add(new, news)
            self._events_in_inbox += len(new)
            if self._posted_meanwhile is not None:
                self._posted_meanwhile.append(new)

        with self._posting:
            table, reading = _as_table(rows, self.model.log)
            reading["id_case"] = id_case
            try:
                return self.model.add(table, reading | {"stray_dates": stray_dates}, keep)
            except InputError:
                reading |= {"stray_dates": "keep"}
                if stray_dates or not _are_of_now(read_later(self.model.log, table, reading)):
                    raise
                return self.model.add(table, reading, keep)

    def are_known(self, ids: list[str]) -> np.ndarray:
        return self.model.log.find(pa.array(ids, pa.string()), "source") >= 0

    def window(self) -> tuple[float, float]:
        model = self.model
        return model.log.present, model.log.present + model.schedule_.window

    def health(self) -> dict[str, Any]:
        model = self.model
        log, record = model.log, model.learned.model_record
        trained_until = model.schedule_.end
        return {
            "status": "ok" if self.fault is None else "stale",
            "fault": self.fault,
            "events": len(log),
            "nodes": len(log.ids),
            "last": float(log.time[-1]),
            "model": record["folder"],
            "model_age": time.time() - record["trained_at"] if "trained_at" in record else None,
            "trained_until": trained_until,
            "later_events": len(log) - log.events_before(trained_until),
        }

    def _follow(self, stopped: threading.Event) -> None:
        while not stopped.wait(_POLL_SECONDS):
            try:
                if self._events_in_inbox >= _FULL_INBOX:
                    self._empty_inbox()
                if (self.path / MANIFEST).stat().st_mtime_ns != self._manifest_changed:
                    self._load()
                    _give_memory_back()
                self.fault = None
            except Exception as error:  # the last good model goes on answering
                if str(error) != self.fault:
                    notices.warning(f"The run cannot be followed: {error}")
                self.fault = str(error)

    def _empty_inbox(self) -> None:
        self._events_in_inbox = 0
        command = [
            sys.executable,
            "-P",
            "-m",
            "spreadcast.serving.intake",
            str(self.path.absolute()),
        ]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            raise OSError(done.stderr.strip().rpartition("\n")[2] or "its inbox was not taken in")

    def _load(self) -> None:
        """Load the run, unless only its scores or its settings have changed."""
        changed = (self.path / MANIFEST).stat().st_mtime_ns
        records = RunDirectory(self.path).manifest.stages
        stages = [records.get(stage) for stage in _FOLLOWED_STAGES]
        if stages != self._stages:
            with self._posting:
                self._posted_meanwhile = []
            try:
                self._replace_model()
            finally:
                self._posted_meanwhile = None
        self._stages, self._manifest_changed = stages, changed

    def _replace_model(self) -> None:
        model = _Model.load(self.path)
        model.warm_up()
        with self._posting:
            for events in self._posted_meanwhile or ():
                model.add(events, {})
            self.model = model
            self._posted_meanwhile = None


def _give_memory_back() -> None:
    """The last model's parts refer to each other, and allocators keep what was freed."""
    gc.collect()
    for pool in (pa.default_memory_pool(), pa.system_memory_pool()):
        pool.release_unused()


def _are_of_now(events: TemporalGraph) -> bool:
    """A time that agrees with the server's own clock is no slip, however long the log was quiet."""
    return events.calendar and bool((np.abs(events.time - time.time()) < HOUR).all())


def _as_table(rows: list[dict[str, Any]], log: LiveGraph) -> tuple[pd.DataFrame, dict[str, Any]]:
    """Posted events as a later file of the log, and the options that name its columns."""
    plan = ReadingPlan.of(log.reading, log.calendar)
    given = [name for name in rows[0] if any(row[name] is not None for row in rows)]
    for field in ("type", "value", "cascade") if plan.post_columns is None else ():
        if field in plan.columns and field not in given:
            raise InputError(f"This log's events have a {field!r}, so give these one too.")
    by_kind = {bool(_NUMBER.fullmatch(str(row["time"]))): row["time"] for row in rows}
    if len(by_kind) > 1:
        raise InputError(
            f"The time {by_kind[True]} is a number, and {by_kind[False][:40]!r} is not. "
            "Write the times of one request in one way."
        )
    roles = (*CHOSEN_ROLES, "type", "value")
    names = {name: name for name in given} | {"id": plan.columns.get("event_id", "id")}
    table = pd.DataFrame({names[name]: [row[name] for row in rows] for name in given})
    options = {"format": PLAIN, "only": None, "id_separator": "none"}
    return table, options | {role: role for role in roles if role in given}
