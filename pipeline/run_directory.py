"""The run directory: one folder for each stage's output, and run.json, which names them.

A stage writes a new folder and then replaces run.json in one step, so a crash at any moment
leaves the last good state. Each stage records a fingerprint of what it was built on, and is
stale once that has changed.
"""

import hashlib
import json
import re
import shlex
import shutil
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any, Self, TypeVar

from filelock import FileLock, Timeout

from spreadcast.models.settings import LinkSettings
from spreadcast.tables.errors import InputError, notices
from spreadcast.tables.settings import Settings
from spreadcast.tables.writer import MANIFEST, UNFINISHED, flush_to_disk, replacing, to_json

FORMAT = 1
REPORT, TRIALS, _LOCK = "report.html", "trials", ".lock"
BUILT_ON = {
    "ingest": None,
    "cascades": None,
    "update": "ingest",
    "embeddings": "ingest",
    "features": "ingest",
    "train": "features",
    "evaluate": "train",
}
_OUR_FOLDER = re.compile(rf"({'|'.join(BUILT_ON)})-[0-9a-f]{{12}}|{re.escape(UNFINISHED)}.*")

Loaded = TypeVar("Loaded")


def fingerprint(*parts: Any) -> str:
    return hashlib.sha256(to_json(parts).encode()).hexdigest()[:16]


class Run:
    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            self.manifest = json.loads((path / MANIFEST).read_text("utf-8"))
            newer = self.manifest["spreadcast_run_format"] > FORMAT
        except (FileNotFoundError, NotADirectoryError):
            how = self._quoted if path.is_file() else f"EVENTS --out {self._quoted}"
            raise InputError(
                f"{path} is not a run. Make one with: spreadcast ingest {how}"
            ) from None
        except (ValueError, KeyError, TypeError):
            raise InputError(
                f"{path} is not a run: its {MANIFEST} is damaged or foreign."
            ) from None
        if newer:
            raise InputError(f"{path} was made by a later spreadcast. Upgrade to open it.")

    @classmethod
    def read(cls, path: Path, load: Callable[[Self], Loaded]) -> Loaded:
        """Load without the lock, starting again if a writer replaces a stage meanwhile."""
        while True:
            run = cls(path)
            try:
                return load(run)
            except (InputError, OSError):
                if cls(path).manifest == run.manifest:
                    raise

    @classmethod
    @contextmanager
    def edit(cls, path: Path, create: bool = False) -> Iterator[Self]:
        """Hold the run's lock, waiting for it if another process has it."""
        if create:
            cls.check_creatable(path)
            path.mkdir(parents=True, exist_ok=True)
        else:
            cls(path)
        lock = FileLock(path / _LOCK)
        try:
            lock.acquire(timeout=0)
        except Timeout:
            notices.warning(f"Waiting for another process that is writing to {path}.")
            lock.acquire()
        try:
            if not (path / MANIFEST).exists():
                _write_manifest(path, {"settings": {}, "stages": {}})
            run = cls(path)
            run._sweep_up()
            yield run
        finally:
            lock.release()

    @classmethod
    def check_creatable(cls, path: Path) -> None:
        if (path / MANIFEST).exists():
            cls(path)
        elif path.exists():
            ours = (_LOCK, UNFINISHED, MANIFEST)
            if not path.is_dir() or any(
                not entry.name.startswith(ours) for entry in path.iterdir()
            ):
                raise InputError(f"{path} exists and is not a run. Choose another --out.")

    @property
    def settings(self) -> LinkSettings:
        return LinkSettings.from_json(self.manifest["settings"])

    @property
    def _quoted(self) -> str:
        return shlex.quote(str(self.path))

    def record(self, stage: str) -> dict[str, Any] | None:
        """What run.json says of a stage, unless the stage is missing or stale."""
        record, earlier = self.manifest["stages"].get(stage), BUILT_ON[stage]
        if record is None or earlier is None:
            return record
        base = self.record(earlier)
        return record if base and base["fingerprint"] == record["built_on"] else None

    def is_current(self, stage: str, inputs: Any) -> bool:
        """Whether the stage's output is there, and would come out the same from these inputs."""
        return self.has(stage) and self.require(stage)["fingerprint"] == self._fingerprint(
            stage, inputs
        )

    def has(self, stage: str) -> bool:
        return self.record(stage) is not None and self.folder(stage).is_dir()

    def require(self, stage: str) -> dict[str, Any]:
        """A stage's record, or an error that names the command to run."""
        if earlier := BUILT_ON[stage]:
            self.require(earlier)
        if record := self.record(stage):
            return record
        state = "is out of date" if stage in self.manifest["stages"] else "has not been run"
        arguments = f"EVENTS --out {self._quoted}" if stage == "ingest" else self._quoted
        raise InputError(f"{self.path}: {stage} {state}. Run: spreadcast {stage} {arguments}")

    def folder(self, stage: str) -> Path:
        return self.path / Path(self.require(stage)["folder"]).name

    def stale_stages(self) -> list[str]:
        shown = ("features", "train", "evaluate")
        return [
            stage for stage in shown if stage in self.manifest["stages"] and not self.record(stage)
        ]

    @contextmanager
    def writing(
        self,
        stage: str,
        inputs: Any,
        settings: Settings | None = None,
        dropping: tuple[str, ...] = (),
        **facts: Any,
    ) -> Iterator[Path]:
        """A new folder that becomes the stage's output once the block has finished."""
        folder = self.path / f"{stage}-{uuid.uuid4().hex[:12]}"
        try:
            folder.mkdir()
            yield folder
            for file in filter(Path.is_file, folder.iterdir()):
                flush_to_disk(file)
            earlier = BUILT_ON[stage]
            record = {
                "folder": folder.name,
                "fingerprint": self._fingerprint(stage, inputs),
                "built_on": earlier and self.require(earlier)["fingerprint"],
                **facts,
            }
            stages = self.manifest["stages"] | {stage: record}
            for replaced in dropping:
                stages.pop(replaced, None)
            kept = self.manifest["settings"] | (settings.to_json() if settings else {})
            _write_manifest(self.path, {"settings": kept, "stages": stages})
        finally:
            self.manifest = Run(self.path).manifest
            self._sweep_up()

    def _fingerprint(self, stage: str, inputs: Any) -> str:
        earlier = BUILT_ON[stage]
        return fingerprint(earlier and self.require(earlier)["fingerprint"], inputs)

    def _sweep_up(self) -> None:
        """Delete what an interrupted or replaced stage left behind."""
        in_use = {record["folder"] for record in self.manifest["stages"].values()}
        for entry in self.path.iterdir():
            if entry.name.startswith(UNFINISHED) and not entry.is_dir():
                entry.unlink(missing_ok=True)
            elif entry.name not in in_use and _OUR_FOLDER.fullmatch(entry.name):
                shutil.rmtree(entry, ignore_errors=True)


def _write_manifest(path: Path, content: dict[str, Any]) -> None:
    head = {"spreadcast_run_format": FORMAT, "spreadcast_version": version("spreadcast")}
    with replacing(path / MANIFEST) as scratch:
        scratch.write_text(to_json(head | content, indent=2), "utf-8")
