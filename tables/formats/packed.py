"""Compressed files and archives: which member holds the table, and how far they may expand."""

import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePosixPath
from typing import IO

from fsspec.compression import compr
from fsspec.utils import infer_compression

from spreadcast.core import limits
from spreadcast.core.errors import InputError


@contextmanager
def open_unpacked(path: Path) -> Iterator[IO[bytes]]:
    """The content of a plain file, a compressed one, or a zip of one file."""
    compression = infer_compression(path.name.lower())
    with ExitStack() as stack:
        if compression == "zip":
            archive = stack.enter_context(open_zip(path))
            members = [name for name in archive.namelist() if _is_content(name)]
            if len(members) != 1:
                raise InputError(f"{path} does not hold exactly one file. Unpack it and name one.")
            yield stack.enter_context(archive.open(members[0]))
        else:
            yield compr[compression](stack.enter_context(path.open("rb")), mode="rb")


@contextmanager
def open_zip(path: Path) -> Iterator[zipfile.ZipFile]:
    """A zip file that is within the limit. No member gives more than the size that it states."""
    with zipfile.ZipFile(path) as archive:
        check_expansion(path, sum(member.file_size for member in archive.infolist()))
        yield archive


def check_expansion(path: Path, unpacked_bytes: int) -> None:
    """Refuse a file that has expanded far beyond what real tables do."""
    if unpacked_bytes <= limits.FREELY_UNPACKED_BYTES or not path.is_file():
        return
    if unpacked_bytes > limits.EXPANSION * path.stat().st_size:
        raise InputError(
            f"{path} expands to over {limits.EXPANSION} times its size, which is the limit from "
            f"{limits.FREELY_UNPACKED_BYTES:,} bytes on. If you trust it, give its table as a "
            "plain CSV file."
        )


def _is_content(name: str) -> bool:
    """Not a folder, nor what the Finder adds to an archive."""
    member = PurePosixPath(name)
    return not (name.endswith("/") or "__MACOSX" in member.parts or member.name.startswith("."))
