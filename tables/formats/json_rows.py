"""JSON Lines, or one JSON array, as a table."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

import pyarrow as pa

from spreadcast.core.errors import InputError, NoRows
from spreadcast.tables.formats.delimited import lines_of
from spreadcast.tables.table import Table, cell_text


def read_json(origin: str, text: bytearray) -> Table:
    """One object a line, or one array of objects. Numbers stay text, so no digit is lost."""
    parse = json.JSONDecoder(parse_int=str, parse_float=str).decode
    is_array = text[:256].lstrip().startswith(b"[")
    documents: Iterable[str] = [text.decode()] if is_array else lines_of(text)
    cells: dict[str, list[str | None]] = {}
    numbers: list[int] = []
    for line, document in enumerate(documents, 1):
        try:
            parsed = [] if re.match(r"\s*($|#|//|```)", document) else parse(document)
            objects = parsed if isinstance(parsed, list) else [parsed]
            for item in objects:
                for name, value in _leaves(item):
                    column = cells.setdefault(name, [])
                    column[len(numbers) :] = [None] * (len(numbers) - len(column)) + [value]
                numbers.append(len(numbers) + 1 if is_array else line)
        except json.JSONDecodeError as error:
            line += error.lineno - 1 if is_array else 0
            raise InputError(
                f"{origin}, line {line}: not JSON ({error.msg}). Write one object a line."
            ) from None
        except RecursionError:
            raise InputError(
                f"{origin}, line {line}: the JSON is nested too deeply. Write flat objects."
            ) from None
    if not cells:
        raise NoRows(f"{origin} is empty.")
    padded = (column + [None] * (len(numbers) - len(column)) for column in cells.values())
    columns = [pa.chunked_array([pa.array(column, pa.string())]) for column in padded]
    return Table(
        origin, list(cells), columns, numbers, "object" if is_array else "line", format="json"
    )


def _leaves(value: Any, name: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _leaves(inner, f"{name}.{key}" if name else key)
    elif isinstance(value, str):
        yield cell_text(name), cell_text(value)
    elif isinstance(value, bool):
        yield cell_text(name), str(value).lower()
    elif isinstance(value, list) and len(value) == 1:
        yield from _leaves(value[0], name)
    elif isinstance(value, list) and value:
        # Several recipients must not pass for none. Their text is refused as an id.
        fields: dict[str, list[str]] = {}
        for inner, text in (leaf for item in value for leaf in _leaves(item, name)):
            fields.setdefault(inner, []).append(text)
        yield from ((inner, str(texts)) for inner, texts in fields.items())
