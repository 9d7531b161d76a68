"""Groups of arrays that are built once, then kept in a folder and memory-mapped."""

import json
import shutil
import threading
import uuid
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from spreadcast.core.errors import notices
from spreadcast.core.files import UNFINISHED, flush_to_disk, replacing
from spreadcast.core.mapping import mapped_bytes
from spreadcast.core.parallel import distribute, in_parallel, on_a_worker
from spreadcast.core.source_digest import source_digest
from spreadcast.core.spliced import Spliced

INDEX_PREFIX = "index-"
_CHECKSUMS = "checksums.json"
_BLOCK_BYTES = 1 << 18

Builder = Callable[[], Iterable[Any]]  # of NumPy arrays and Arrow columns
# NumPy reads its headers with `ast`, which can fail in two threads at once on Python 3.11.
_parsing = threading.Lock()


@dataclass(frozen=True)
class ArrayCache:
    """A cache: what is missing or damaged is built again. Without a folder, nothing is kept.

    Arrays come back read-only either way, so that Numba compiles each kernel once.
    """

    folder: Path | None = None
    prefix: str = ""  # of the groups' names, so that two logs can share a folder

    @classmethod
    @contextmanager
    def temporary(cls, parent: Path | None) -> Iterator["ArrayCache"]:
        folder = parent and parent.absolute() / f"{UNFINISHED}{uuid.uuid4().hex}"
        try:
            yield cls(folder)
        finally:
            if folder:
                shutil.rmtree(folder, ignore_errors=True)

    def get(self, name: str, build: Builder) -> list[Any]:
        return self.get_all({name: build})[0]

    def get_all(self, builders: dict[str, Builder]) -> list[list[Any]]:
        """Missing groups are built side by side, on the cluster's workers if there are any."""
        found = {name: self.find(name) for name in builders}
        missing = [name for name, arrays in found.items() if arrays is None]

        def build(name: str) -> list[Any]:
            return self.keep(name, builders[name]())

        if self.folder and len(missing) == 1:
            found[missing[0]] = on_a_worker(build)(missing[0])
        else:
            share_out = distribute if self.folder else in_parallel
            found |= zip(missing, share_out(build, missing), strict=True)
        return [arrays or [] for arrays in found.values()]

    def find(self, name: str) -> list[Any] | None:
        if self.folder is None or not (self.folder / (self.prefix + name)).is_dir():
            return None
        try:
            _verify(self.folder / (self.prefix + name))
            files = _array_files(self.folder / (self.prefix + name))
            return [_map(file) for file in files] if files else None
        except (OSError, ValueError, EOFError, TypeError):
            self.discard(name)
            return None

    def require(self, name: str) -> list[Any]:
        """A group that another task has kept."""
        if (arrays := self.find(name)) is None:
            raise OSError(f"{self.folder} lacks {self.prefix}{name}. Is its disk full?")
        return arrays

    def keep(self, name: str, arrays: Iterable[Any]) -> list[Any]:
        arrays = list(arrays)
        if self.folder is None:
            return _in_memory(arrays)
        try:
            self._write(self.folder / (self.prefix + name), arrays)
        except OSError as error:
            if not (
                self.folder / (self.prefix + name)
            ).is_dir():  # else another process was quicker
                notices.warning(f"{name} stays in memory, since it cannot be cached: {error}")
        return self.find(name) or _in_memory(arrays)

    def discard(self, name: str) -> None:
        if self.folder:
            shutil.rmtree(self.folder / (self.prefix + name), ignore_errors=True)

    @staticmethod
    def _write(destination: Path, arrays: list[Any]) -> None:
        destination.parent.mkdir(exist_ok=True)
        with ArrayCache.temporary(destination.parent) as scratch:
            assert scratch.folder
            scratch.folder.mkdir()
            for position, array in enumerate(arrays):
                _save(array, scratch.folder / f"{position:02}")
            _write_checksums(scratch.folder)
            scratch.folder.rename(destination)


NO_CACHE = ArrayCache()


def index_name() -> str:
    """The folder for indexes that this code builds. Those of other code are never read."""
    return f"{INDEX_PREFIX}{source_digest()}"


def read_only(array: np.ndarray | Spliced) -> np.ndarray:
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view


def _in_memory(arrays: list[Any]) -> list[Any]:
    return [read_only(a) if isinstance(a, np.ndarray | Spliced) else a for a in arrays]


def _save(array: Any, stem: Path) -> None:
    if isinstance(array, np.ndarray | Spliced):
        segments = array.segments if isinstance(array, Spliced) else [array]
        header = np.lib.format.header_data_from_array_1_0(np.ascontiguousarray(segments[0][:0]))
        header["shape"] = (len(array), *segments[0].shape[1:])
        with (file := stem.with_suffix(".npy")).open("wb") as content:
            np.lib.format.write_array_header_1_0(content, header)
            for segment in segments:
                content.write(np.ascontiguousarray(segment).ravel().data)
    else:
        table, file = pa.table({"values": array}), stem.with_suffix(".arrow")
        with pa.ipc.new_file(str(file), table.schema) as writer:
            writer.write_table(table)
    flush_to_disk(file)


def _array_files(group: Path) -> list[Path]:
    return sorted(file for file in group.iterdir() if file.suffix in (".npy", ".arrow"))


def _write_checksums(group: Path) -> None:
    sums = {file.name: (_crc(file), file.stat().st_mtime_ns) for file in _array_files(group)}
    with replacing(group / _CHECKSUMS) as scratch:
        scratch.write_text(json.dumps(sums), "utf-8")


def _verify(group: Path) -> None:
    """Raise ValueError for damage. An index may take gigabytes, so untouched files are not read."""
    if not (group / _CHECKSUMS).exists():  # a run of format 1
        return
    sums = dict(json.loads((group / _CHECKSUMS).read_text("utf-8")))
    touched = [name for name, (_, at) in sums.items() if (group / name).stat().st_mtime_ns != at]
    if any(_crc(group / name) != sums[name][0] for name in touched):
        raise ValueError(f"{group} is damaged")
    if touched:
        with suppress(OSError):  # a copy that cannot be written is checked each time
            _write_checksums(group)


def _crc(file: Path) -> int:
    crc = 0
    with file.open("rb") as content:
        while block := content.read(_BLOCK_BYTES):
            crc = zlib.crc32(block, crc)
    return crc


def _map(file: Path) -> Any:
    content = mapped_bytes(file)
    if file.suffix == ".arrow":
        column = pa.ipc.open_file(pa.py_buffer(content)).read_all().column(0)
        return column.chunk(0) if column.num_chunks == 1 else column
    with _parsing:
        layout = np.load(file, mmap_mode="r", allow_pickle=False)
    return content[layout.offset :].view(layout.dtype).reshape(layout.shape)
