"""A store of the stages' output, which knows what each was built on and so what is out of date."""

import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Generic, TypeVar, cast

from spreadcast.core.array_cache import NO_CACHE, ArrayCache
from spreadcast.core.errors import InputError
from spreadcast.core.settings import Settings
from spreadcast.core.source_digest import source_digest
from spreadcast.models.links.settings import LinkSettings
from spreadcast.pipeline.store.inbox import Batch
from spreadcast.pipeline.store.manifest import Manifest, Record, fingerprint

Value = TypeVar("Value")

BUILT_ON = {
    "ingest": None,
    "cascades": None,
    "update": "ingest",  # all the events, as of the last time that a tail was merged into them
    "tail": "ingest",  # the events since then
    "embeddings": "ingest",
    "features": "ingest",
    "train": "features",
    "evaluate": "train",
}
_USERS_DATA = ("ingest", "update", "tail", "cascades")  # the other stages are computed from these
_DISPOSABLE = ("features", "evaluate")  # a model answers without these


@dataclass(frozen=True)
class Stage(Generic[Value]):
    """The schema of one stage's output: how it is written to a folder, and read from one."""

    name: str
    write: Callable[[Value, Path], dict[str, Any]]  # gives facts to add to the record
    read: Callable[[Path, Record], Value]
    remedy: str  # for damage; {run} stands for the run directory


class Store:
    """A store in memory. `RunDirectory` is the same on disk."""

    path: Path | None = None
    may_write = False  # to disk

    def __init__(self, manifest: Manifest | None = None) -> None:
        self.manifest = manifest or Manifest()
        self._values: dict[str, Any] = {}
        self._caches: dict[str, ArrayCache] = {}
        self._open_transactions = 0
        self.ever_held: set[str] = set()  # copied folders, whose names last from store to store
        self.copied_with: set[Path] = set()  # the run directories that it came from, or went to

    @property
    def settings(self) -> LinkSettings:
        return LinkSettings.from_json(self.manifest.settings)

    @property
    def quoted_path(self) -> str:
        """As it is to be typed in a command."""
        return "RUN"

    def record(self, stage: str) -> Record | None:
        """A stage's record, unless it is missing or what it was built on has changed."""
        record = self.manifest.stages.get(stage)
        earlier = BUILT_ON[stage]
        if record is None or earlier is None:
            return record
        base = self.record(earlier)
        return record if base and base["fingerprint"] == record["built_on"] else None

    @property
    def has_updates(self) -> bool:
        return bool(self.record("update") or self.record("tail"))

    def take_inbox(self, take: Callable[[list[Batch]], None]) -> None:
        """Hand over any events that a server has acknowledged, once."""

    def require(self, stage: str) -> Record:
        """A stage's record, or an error that names the command to run."""
        if earlier := BUILT_ON[stage]:
            self.require(earlier)
        if record := self.record(stage):
            return record
        state = "is out of date" if stage in self.manifest.stages else "has not been run"
        if self.path is None:
            raise InputError(
                f"In the run that this model was loaded from, {stage} {state}. Train that run "
                "again, and load it anew."
            )
        run = self.quoted_path
        arguments = f"EVENTS --out {run}" if stage == "ingest" else run
        raise InputError(f"{self.path}: {stage} {state}. Run: spreadcast {stage} {arguments}")

    def is_current(self, stage: str, inputs: Any) -> bool:
        """Whether the stage's output is whole, and would come out the same from these inputs."""
        record = self.record(stage)
        if record is None or record["fingerprint"] != self._fingerprint(stage, inputs):
            return False
        return self.is_intact(record)

    def can_undo(self) -> bool:
        """Whether there is a last update, and the user's data from before it is whole."""
        replaced = self.manifest.before_update
        needed = filter(None, map(({"update": self.record("update")} | replaced).get, _USERS_DATA))
        return bool(replaced) and all(map(self.is_intact, needed))

    def stale_stages(self) -> list[str]:
        made = [name for name in ("features", "train", "evaluate") if name in self.manifest.stages]
        return [name for name in made if not self.record(name)]

    def get(self, stage: Stage[Value], record: Record) -> Value:
        if record["folder"] not in self._values:
            self._values[record["folder"]] = self._read(stage, record)
        return cast(Value, self._values[record["folder"]])

    def put(self, stage: Stage[Value], value: Value, inputs: Any, **facts: Any) -> None:
        """Make `value` the stage's output. Later stages are out of date if `inputs` differ."""
        earlier = BUILT_ON[stage.name]
        record = {
            "folder": f"{stage.name}-{uuid.uuid4().hex[:12]}",
            "fingerprint": self._fingerprint(stage.name, inputs),
            "built_on": earlier and self.require(earlier)["fingerprint"],
            "code": source_digest(),
            **facts,
        }
        with self.transaction():
            written = self._write(stage, cast(Record, record), value)
            self.set_records({stage.name: written})

    def set_records(self, records: dict[str, Record | None]) -> None:
        """Replace some stages' records. None removes one."""
        stages = self.manifest.stages | records
        self.change(stages={name: record for name, record in stages.items() if record})

    def keep_settings(self, settings: Settings) -> None:
        self.change(settings=self.manifest.settings | settings.to_json())

    def change(self, **fields: Any) -> None:
        """Replace some fields of the manifest."""
        with self.transaction():
            self.manifest = replace(self.manifest, **fields)

    def copy_from(self, other: "Store", stages: Iterable[Stage[Any]]) -> None:
        """Hold what another store holds of some stages, and nothing else."""
        schemas = {stage.name: stage for stage in stages}
        held = {record["folder"]: record for record in self.manifest.records}
        copies: dict[str, Record] = {}

        def copy(record: Record) -> Record:
            folder = record["folder"]
            for store in (self, other):
                store.ever_held.add(folder)
            if folder not in copies:
                stage = schemas[folder.partition("-")[0]]
                if folder in held and self.is_intact(held[folder]):
                    copies[folder] = held[folder]
                elif stage.name in _DISPOSABLE and not other.is_intact(record):
                    copies[folder] = record  # later stages stay built on it
                else:
                    self._caches[folder] = other.array_cache(record)
                    copies[folder] = self._write(stage, record, other.get(stage, record))
            if "trained_on" in record:
                return copies[folder] | {"trained_on": copy(record["trained_on"])}
            return copies[folder]

        with self.transaction():
            source = other.manifest
            before_update = source.before_update if other.can_undo() else {}
            self.change(
                settings=source.settings,
                stages={
                    name: copy(record) for name, record in source.stages.items() if name in schemas
                },
                before_update={
                    name: copy(record) if record else None for name, record in before_update.items()
                },
            )

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """The changes inside take effect together at its end, or not at all."""
        before = self.manifest
        self._open_transactions += 1
        try:
            yield
            if self._open_transactions == 1 and self.manifest != before:
                self._commit()
        except BaseException:
            self.manifest = before
            raise
        finally:
            self._open_transactions -= 1
            if not self._open_transactions:
                self._sweep_up()

    def array_cache(self, record: Record) -> ArrayCache:
        """Where arrays that are derived from a stage's output may be cached."""
        return self._caches.get(record["folder"], NO_CACHE)

    def exists(self, record: Record) -> bool:
        return record["folder"] in self._values

    def is_intact(self, record: Record) -> bool:
        return self.exists(record)

    def _fingerprint(self, stage: str, inputs: Any) -> str:
        earlier = BUILT_ON[stage]
        parts = [earlier and self.require(earlier)["fingerprint"], inputs]
        if stage not in _USERS_DATA:
            parts.append(source_digest())
        return fingerprint(*parts)

    def _write(self, stage: Stage[Value], record: Record, value: Value) -> Record:
        self._values[record["folder"]] = value
        return record

    def _read(self, stage: Stage[Value], record: Record) -> Value:
        raise KeyError(record["folder"])

    def _commit(self) -> None:
        """Make the manifest last."""

    def _sweep_up(self) -> None:
        """Let go of whatever no record names."""
        in_use = {record["folder"] for record in self.manifest.records}
        self._values = {name: value for name, value in self._values.items() if name in in_use}
