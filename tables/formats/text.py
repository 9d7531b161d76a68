"""Bytes as UTF-8 text with plain line ends, checked against the limits as it arrives."""

import io
from collections.abc import Iterable, Iterator
from typing import IO

from spreadcast.core import limits
from spreadcast.core.errors import InputError

_BLOCK_CHARACTERS = 1 << 20


def text_blocks(origin: str, content: IO[bytes], encoding: str) -> Iterator[bytes]:
    try:
        stream = io.TextIOWrapper(content, encoding)
        block = stream.read(_BLOCK_CHARACTERS).removeprefix("\ufeff").encode()
        while block:
            if b"\0" in block:
                raise UnicodeError("it holds NUL characters")
            yield block
            block = stream.read(_BLOCK_CHARACTERS).encode()
    except LookupError:
        raise InputError(f"--encoding {encoding!r} is not a known encoding.") from None
    except UnicodeError as error:
        raise InputError(
            f"{origin} is not {encoding} text ({getattr(error, 'reason', error)}). "
            "Name its encoding with --encoding, such as utf-16, cp1252 or gb18030."
        ) from None


def whole_text(origin: str, blocks: Iterable[bytes]) -> bytearray:
    """The text of a table that has a row a line."""
    text, lines = bytearray(), 0
    for block in blocks:
        unfinished = len(text) - text.rfind(b"\n") - 1
        reach = unfinished + (block.find(b"\n") + 1 or len(block))
        if reach > limits.LINE_BYTES:
            line = text.count(b"\n") + 1
            place = f"{origin}, line {line}: the length in bytes"
            limits.enforce(reach, limits.LINE_BYTES, place, "Is this a table?")
        if len(text) + len(block) > limits.ROWS:  # no fewer bytes could hold too many lines
            lines = (lines or text.count(b"\n")) + block.count(b"\n")
            limits.enforce(lines, limits.ROWS, f"{origin}: the row count", "Split the file.")
        text += block
    return text
