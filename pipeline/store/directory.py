"""The run directory: a folder for each stage's output, and run.json, which names them.

A stage writes a new folder and then replaces run.json in one step, so a crash at any moment leaves
the last good state.
"""

import hashlib
import os
import re
import shlex
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self, TypeVar, cast

from filelock import FileLock, Timeout

from spreadcast.core.array_cache import INDEX_PREFIX, NO_CACHE, ArrayCache, index_name
from spreadcast.core.errors import InputError, notices
from spreadcast.core.files import MANIFEST, UNFINISHED, flush_to_disk, replacing
from spreadcast.pipeline.store.events import index_cache
from spreadcast.pipeline.store.inbox import Batch, Inbox
from spreadcast.pipeline.store.manifest import LaterFormat, Manifest, Record, parse_manifest
from spreadcast.pipeline.store.memory import BUILT_ON, Stage, Store, Value
from spreadcast.pipeline.store.migration import from_format_1

REPORT = "report.html"
_LOCK = ".lock"
_LARGE_BYTES = 4_000_000
_STAGE_FOLDER = re.compile(rf"({'|'.join(BUILT_ON)})-[0-9a-f]{{12}}")

Answer = TypeVar("Answer")


class DamagedManifest(InputError):
    """A run whose run.json cannot be read."""


def is_run(data: Any) -> bool:
    return isinstance(data, str | os.PathLike) and (Path(data) / MANIFEST).exists()


class RunDirectory(Store):
    """A store on disk. Open it with `read` or `edit`."""

    path: Path

    def __init__(self, path: Path, may_write: bool = False) -> None:
        """Without `may_write`, which needs the lock, any change stays in memory."""
        self.path = path
        self.may_write = may_write
        self._unwritten: set[str] = set()
        # First, since a writer empties it only after the manifest has its events.
        self._batches = Inbox(path).batches()
        super().__init__(self._read_manifest())

    @classmethod
    def read(cls, path: Path, ask: Callable[[Self], Answer]) -> Answer:
        """Ask without the lock, starting again if a writer replaces a stage meanwhile."""
        while True:
            run = cls(path)
            opened = run.manifest
            try:
                return ask(run)
            except (InputError, OSError):
                if cls(path).manifest == opened:
                    raise

    @classmethod
    @contextmanager
    def edit(cls, path: Path) -> Iterator[Self]:
        """Hold the run's lock, waiting for it if another process has it."""
        cls(path)
        with _locked(path):
            run = cls(path, may_write=True)
            run._sweep_up()
            yield run

    @classmethod
    @contextmanager
    def create(cls, path: Path, force: bool) -> Iterator[Self]:
        """Edit a run that may not exist yet. With `force`, one that is damaged starts afresh."""
        is_new = not path.exists()
        is_blank = cls._is_blank(path, force)
        path.mkdir(parents=True, exist_ok=True)
        with _locked(path):
            if is_blank and cls._is_blank(path, force):
                _write_manifest(path, Manifest())
            run = cls(path, may_write=True)
            try:
                yield run
            finally:
                if is_new and not run.manifest.stages:  # as after a file that was refused
                    shutil.rmtree(path, ignore_errors=True)

    @classmethod
    def _is_blank(cls, path: Path, force: bool) -> bool:
        """Whether a run is to be begun here. Anything else than a run or nothing is refused."""
        names = [entry.name for entry in path.iterdir()] if path.is_dir() else []
        if force and any(map(_STAGE_FOLDER.fullmatch, names)):
            try:
                cls(path)
            except DamagedManifest:
                return True
        if MANIFEST in names or any(map(_STAGE_FOLDER.fullmatch, names)):
            cls(path)
            return False
        if path.is_file() or any(not name.startswith((_LOCK, UNFINISHED)) for name in names):
            raise InputError(f"{path} exists and is not a run. Choose another --out.")
        return True

    @property
    def quoted_path(self) -> str:
        return shlex.quote(str(self.path))

    def folder(self, record: Record) -> Path:
        return self.path.absolute() / Path(record["folder"]).name

    def array_cache(self, record: Record) -> ArrayCache:
        if record["folder"].startswith("embeddings"):
            return ArrayCache(self.folder(record))
        if record["folder"] in self._unwritten:
            return NO_CACHE
        return index_cache(self.folder(record), record.get("kept_events", 0))

    def take_inbox(self, take: Callable[[list[Batch]], None]) -> None:
        batches, self._batches = self._batches, []
        if batches:
            take(batches)
            if self.may_write:
                Inbox(self.path).remove(batches)

    def exists(self, record: Record) -> bool:
        return record["folder"] in self._unwritten or self.folder(record).is_dir()

    def is_intact(self, record: Record) -> bool:
        return self._damage(record) is None

    def _damage(self, record: Record) -> str | None:
        if not self.exists(record):
            return "it is missing"
        for name, checksum in record.get("files", {}).items():
            file = self.folder(record) / name
            if not file.is_file():
                return f"{name} is missing"
            if not _has_checksum(file, checksum):
                return f"{name} is not as it was written"
        return None

    def _read(self, stage: Stage[Value], record: Record) -> Value:
        damage = self._damage(record)
        if damage is None:
            try:
                return stage.read(self.folder(record), record)
            except (PermissionError, MemoryError, ConnectionError, InputError):
                raise
            except Exception as error:  # files of format 1 have no checksums to warn us
                damage = str(error)
        remedy = stage.remedy.format(run=self.quoted_path)
        raise InputError(
            f"{self.path / record['folder']} is damaged: {damage}. Restore it from a backup, or "
            f"{remedy}"
        )

    def _write(self, stage: Stage[Value], record: Record, value: Value) -> Record:
        if not self.may_write:
            self._unwritten.add(record["folder"])
            return super()._write(stage, record, value)
        folder = self.folder(record)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        facts = stage.write(value, folder)
        files = sorted(filter(Path.is_file, folder.iterdir()))
        for file in files:
            flush_to_disk(file)
        checksums = {file.name: _checksum(file) for file in files}
        return cast(Record, {**record, **facts, "files": checksums})

    def _commit(self) -> None:
        if not self.may_write:
            return
        had_model = "train" in self._read_manifest().stages
        _write_manifest(self.path, self.manifest)
        if had_model and "train" not in self.manifest.stages:
            (self.path / REPORT).unlink(missing_ok=True)

    def _read_manifest(self) -> Manifest:
        try:
            manifest, stored_format = parse_manifest((self.path / MANIFEST).read_text("utf-8"))
            return from_format_1(manifest) if stored_format == 1 else manifest
        except LaterFormat:
            raise InputError(
                f"{self.path} was made by a later spreadcast. Upgrade to open it."
            ) from None
        except (FileNotFoundError, NotADirectoryError):
            cause = "it is missing"
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
            cause = str(error) if isinstance(error, ValueError) else "it lacks a part"
        run = self.quoted_path
        if any(_STAGE_FOLDER.fullmatch(entry.name) for entry in self.path.glob("*-*")):
            raise DamagedManifest(
                f"{self.path / MANIFEST} is damaged: {cause}. Restore it from a backup, or begin "
                f"again from your own files with: spreadcast run EVENTS --out {run} --force"
            )
        if (self.path / MANIFEST).exists():
            raise InputError(f"{self.path} is not a run: its {MANIFEST} is another program's.")
        how = run if self.path.is_file() else f"EVENTS --out {run}"
        raise InputError(f"{self.path} is not a run. Make one with: spreadcast ingest {how}")

    def _sweep_up(self) -> None:
        """Delete what an interrupted or replaced stage, or earlier code, left behind."""
        if not self.may_write:
            return
        # Ctrl-C may come just after the manifest was replaced, so only the disk can be believed.
        self.manifest = self._read_manifest()
        super()._sweep_up()
        in_use = {record["folder"] for record in self.manifest.records}
        undone = {record["folder"] for record in filter(None, self.manifest.before_update.values())}
        for entry in self.path.iterdir():
            if entry.name in in_use:
                for index in entry.glob(f"{INDEX_PREFIX}*"):
                    if index.name != index_name() or entry.name in undone:
                        shutil.rmtree(index, ignore_errors=True)
            elif entry.name.startswith(UNFINISHED) and not entry.is_dir():
                entry.unlink(missing_ok=True)
            elif entry.name.startswith(UNFINISHED) or _STAGE_FOLDER.fullmatch(entry.name):
                shutil.rmtree(entry, ignore_errors=True)


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    lock = FileLock(path / _LOCK)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        notices.warning(f"Waiting for another process that is writing to {path}.")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def _write_manifest(path: Path, manifest: Manifest) -> None:
    with replacing(path / MANIFEST) as scratch:
        scratch.write_text(manifest.to_text(), "utf-8")


def _has_checksum(file: Path, checksum: str) -> bool:
    """A large file that has an index is read through that, so it is checked only once."""
    status = file.stat()
    seen = file.parent / index_name() / f"checked-{checksum[:16]}-{status.st_mtime_ns}"
    if seen.exists():
        return True
    is_whole = _checksum(file) == checksum
    if is_whole and status.st_size > _LARGE_BYTES:
        with suppress(OSError):  # it has no index yet, or cannot be written to
            seen.touch()
    return is_whole


def _checksum(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()
