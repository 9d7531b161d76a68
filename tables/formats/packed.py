"""The files in a folder, a glob or an archive, and how far compressed ones may expand."""

import bz2
import errno
import glob
import gzip
import io
import lzma
import os
import re
import sys
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any

import pyarrow as pa

from spreadcast.core import limits
from spreadcast.core.errors import InputError
from spreadcast.core.files import MANIFEST

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

STANDARD_INPUT = "-"
_DECOMPRESSORS: dict[str, Callable[[IO[bytes]], Any]] = {
    ".gz": gzip.open,
    ".tgz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".lzma": lzma.open,
    # Pushshift's dumps are packed with a window of 2 GB, which has to be allowed.
    ".zst": partial(zstd.open, options={zstd.DecompressionParameter.window_log_max: 31}),
}
_NO_TABLE = re.compile(
    r"(^|/)(\.|__MACOSX/|_SUCCESS$|readme|licen[cs]e)"
    r"|\.(md|pdf|html?|css|js|py|jpe?g|png|gif|webp|svg|mp[34]|ogg)$",
    re.IGNORECASE,
)
_DAMAGED = (
    OSError,
    EOFError,
    RuntimeError,  # a zip file with a password, or an unknown method
    UnicodeDecodeError,  # of a member's name
    zlib.error,
    lzma.LZMAError,
    zstd.ZstdError,
    zipfile.BadZipFile,
    tarfile.TarError,
    pa.ArrowException,
)


@dataclass
class Expansion:
    """How much has come out of one file on disk."""

    path: Path
    unpacked_bytes: int = 0

    def add(self, count: int) -> None:
        """Refuse a file that has expanded far beyond what real tables do."""
        self.unpacked_bytes += count
        if self.unpacked_bytes <= limits.FREELY_UNPACKED_BYTES or not self.path.is_file():
            return
        if self.unpacked_bytes > limits.EXPANSION * self.path.stat().st_size:
            raise InputError(
                f"{self.path} expands to over {limits.EXPANSION} times its size, which is the "
                f"limit from {limits.FREELY_UNPACKED_BYTES:,} bytes on. If you trust it, give its "
                "table as a plain CSV file."
            )


@dataclass(frozen=True)
class File:
    """A file on disk or in an archive."""

    origin: str  # as messages name it
    path: PurePosixPath
    open_packed: Callable[[], Any]
    expansion: Expansion

    @property
    def name(self) -> PurePosixPath:
        """The path in small letters, less the ending of its compression."""
        path = PurePosixPath(str(self.path).lower())
        if path.suffix == ".tgz":
            return path.with_suffix(".tar")
        return path.with_suffix("") if path.suffix in _DECOMPRESSORS else path

    @contextmanager
    def open(self) -> Iterator[io.BufferedReader]:
        """The decompressed content."""
        with reporting_damage(self.origin), self.open_packed() as raw:
            if decompress := _DECOMPRESSORS.get(self.path.suffix.lower()):
                yield io.BufferedReader(_Metered(decompress(raw), self.expansion))
            else:
                yield io.BufferedReader(raw)

    def read_bytes(self) -> bytes:
        with self.open() as content:
            return content.read()


class _Metered(io.RawIOBase):
    def __init__(self, stream: io.BufferedIOBase, expansion: Expansion) -> None:
        self.stream = stream
        self.expansion = expansion

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count = self.stream.readinto(buffer)
        self.expansion.add(count)
        return count


@contextmanager
def reporting_damage(origin: str) -> Iterator[None]:
    try:
        yield
    except _DAMAGED as error:
        cause = " ".join(str(error).split())[:200] or "it ends too early"
        raise InputError(f"{origin} cannot be read ({cause}). Copy or export it again.") from None


@contextmanager
def open_files(places: Iterable[str | os.PathLike[str]]) -> Iterator[list[File]]:
    """Every file at some paths, each of which may be a folder, a glob or an archive."""
    with ExitStack() as stack:
        files: list[File] = []
        for file in (file for place in places for file in _on_disk(place)):
            if file.name.suffix == ".zip":
                with reporting_damage(file.origin):
                    files += _in_zip(file, stack.enter_context(zipfile.ZipFile(file.path)))
            else:
                files += _in_tar(file) if file.name.suffix == ".tar" else [file]
        if nested := [file for file in files if file.name.suffix in (".zip", ".tar")]:
            raise InputError(f"{nested[0].origin} is an archive in an archive. Unpack the outer.")
        yield files


def _on_disk(place: str | os.PathLike[str]) -> list[File]:
    path = Path(place).expanduser()
    if str(place) == STANDARD_INPUT:
        return [File("standard input", PurePosixPath(), lambda: sys.stdin.buffer, Expansion(path))]
    matches = [path] if path.exists() else _matching(path)
    if not matches:
        raise InputError(f"{path}: {os.strerror(errno.ENOENT).lower()}. Check the path.")
    paths = dict.fromkeys(file for match in matches for file in _in_folder(match))
    return [
        File(str(file), PurePosixPath(file.as_posix()), partial(file.open, "rb"), Expansion(file))
        for file in paths
    ]


def _matching(pattern: Path) -> list[Path]:
    names = glob.glob(str(pattern), recursive=True)  # noqa: PTH207 - Path takes no absolute one
    return sorted(map(Path, names))


def _in_folder(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    if (path / MANIFEST).exists():
        raise InputError(f"{path} is a run, not a table. Give the file of its events.")
    files = (file for file in path.rglob("*") if file.is_file())
    return sorted(file for file in files if _may_be_table(file.relative_to(path).as_posix()))


def _in_zip(packed: File, archive: zipfile.ZipFile) -> list[File]:
    members = [m for m in archive.infolist() if not m.is_dir() and _may_be_table(m.filename)]
    _enforce_count(packed, len(members))
    # No member gives more than the size that it states.
    packed.expansion.add(sum(member.file_size for member in members))
    return [_member(packed, m.filename, partial(archive.open, m)) for m in members]


def _in_tar(packed: File) -> list[File]:
    """The members are held in memory, since a compressed tar can only be read from its start."""
    files, stated = [], Expansion(packed.expansion.path)
    with packed.open() as stream, tarfile.open(fileobj=stream, mode="r|") as archive:
        for count, member in enumerate(archive, 1):
            _enforce_count(packed, count)
            stated.add(member.size)
            if member.isfile() and _may_be_table(member.name):
                content = archive.extractfile(member).read()  # type: ignore[union-attr]
                files.append(_member(packed, member.name, partial(io.BytesIO, content)))
        stream.read()  # the checksum is at the very end
    return files


def _member(packed: File, name: str, open_packed: Callable[[], Any]) -> File:
    path = PurePosixPath(name)
    return File(f"{packed.origin}/{path}", path, open_packed, packed.expansion)


def _enforce_count(packed: File, count: int) -> None:
    limits.enforce(count, limits.MEMBERS, f"{packed.origin}: the number of files", "Unpack it.")


def _may_be_table(name: str) -> bool:
    """Not hidden, nor a note or a picture that came with the data."""
    return not _NO_TABLE.search(str(PurePosixPath(name)))
