"""The one reader: any supported file, or an object in memory, as a Table."""

import errno
import io
import lzma
import os
import re
import sys
import tarfile
import zipfile
import zlib
from collections.abc import Collection
from contextlib import nullcontext
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from spreadcast.core import limits
from spreadcast.core.errors import InputError, NoRows
from spreadcast.tables.formats.cascade_lines import read_cascade_lines
from spreadcast.tables.formats.delimited import read_delimited
from spreadcast.tables.formats.json_rows import read_json
from spreadcast.tables.formats.packed import check_expansion, open_unpacked
from spreadcast.tables.formats.parquet import read_parquet
from spreadcast.tables.formats.typed import is_frame, read_frame
from spreadcast.tables.formats.weibo import is_weibo_archive, read_weibo
from spreadcast.tables.formats.workbook import read_workbook
from spreadcast.tables.table import Table

STANDARD_INPUT = "-"
_BLOCK_CHARACTERS = 1 << 20
_JSON_START = re.compile(
    rb'(?:\s*+(?:#|//|```).*\n){0,20}\s*+(?:(?:\[\s*+)*+\{\s*+"|\[\s*+\]\s*+$|\[{9})'
)
_DAMAGED = (
    OSError,
    EOFError,
    RuntimeError,  # a zip file with a password, or an unknown method
    UnicodeDecodeError,  # of a member's name
    zlib.error,
    lzma.LZMAError,
    zipfile.BadZipFile,
    tarfile.TarError,
    pa.ArrowException,
)


class Partition(NamedTuple):
    """Some of the files in a folder of Parquet files."""

    folder: Path
    files: slice


def read_table(data: Any, known_names: Collection[str], encoding: str, width: int = 2) -> Table:
    """Read a path, "-" or a DataFrame.

    `known_names` help to find the header and the sheet, and the least `width` the separator.
    """
    if is_frame(data):
        return read_frame(data)
    data, files = data if isinstance(data, Partition) else (data, slice(None))
    if not isinstance(data, str | os.PathLike):
        raise InputError(f"Expected a path or a DataFrame, not {type(data).__name__}.")
    path = Path(data).expanduser()
    origin = "standard input" if data == STANDARD_INPUT else str(path)
    if data != STANDARD_INPUT and not path.exists():
        raise InputError(f"{origin}: {os.strerror(errno.ENOENT).lower()}. Check the path.")
    if data != STANDARD_INPUT and path.is_file() and not path.stat().st_size:
        raise NoRows(f"{origin} is empty.")
    try:
        if is_weibo_archive(path):
            return read_weibo(path)
        if path.is_dir() or path.suffix.lower() in (".parquet", ".pq"):
            return read_parquet(path, files, known_names)
        if path.suffix.lower() in (".xlsx", ".xlsm", ".xls", ".ods"):
            return read_workbook(path, known_names)
        text = _read_text(path, origin, encoding)
    except _DAMAGED as error:
        cause = " ".join(str(error).split())[:200] or "it ends too early"
        raise InputError(f"{origin} cannot be read ({cause}). Copy or export it again.") from None
    if _JSON_START.match(text):
        return read_json(origin, text)
    return read_cascade_lines(origin, text) or read_delimited(origin, text, known_names, width)


def _read_text(path: Path, origin: str, encoding: str) -> bytearray:
    """The content as UTF-8 with plain line ends, checked against the limits as it arrives."""
    text, lines = bytearray(), 0
    with (
        nullcontext(sys.stdin.buffer) if str(path) == STANDARD_INPUT else open_unpacked(path) as raw
    ):
        try:
            stream = io.TextIOWrapper(raw, encoding)
            while block := stream.read(_BLOCK_CHARACTERS).encode():
                unfinished = len(text) - text.rfind(b"\n") - 1
                reach = unfinished + (block.find(b"\n") + 1 or len(block))
                place = f"{origin}, line {lines + 1}: the length in bytes"
                limits.enforce(reach, limits.LINE_BYTES, place, "Is this a table?")
                if b"\0" in block:
                    raise UnicodeError("it holds NUL characters")
                lines += int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))
                limits.enforce(lines, limits.ROWS, f"{origin}: the row count", "Split the file.")
                text += block if text else block.removeprefix("\ufeff".encode())
                check_expansion(path, len(text))
        except LookupError:
            raise InputError(f"--encoding {encoding!r} is not a known encoding.") from None
        except UnicodeError as error:
            raise InputError(
                f"{origin} is not {encoding} text ({getattr(error, 'reason', error)}). "
                "Name its encoding with --encoding, such as utf-16, cp1252 or gb18030."
            ) from None
    return text
