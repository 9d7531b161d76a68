"""JSON Lines, an array, or the records inside documents and API pages, as a table."""

import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import Any, TypedDict

import msgspec
import numpy as np
import pyarrow as pa

from spreadcast.core import limits
from spreadcast.core.errors import InputError, NoRows
from spreadcast.tables.columns import plain_name
from spreadcast.tables.formats.nested import Steps, columns_at, paths_in, steps_of, values_at
from spreadcast.tables.joining import stacked
from spreadcast.tables.table import Table, cell_text

Numbered = tuple[int, Any]  # a line number, and the object that begins there
Unpack = Callable[[dict[str, Any]], Iterable[Any]]  # gives the records in a document

JSON = "json"
JSON_START = re.compile(
    rb'(?:\s*+(?:#|//|```).*\n){0,20}\s*+(?:(?:\[\s*+)*+\{\s*+"|\[\s*+\]\s*+$|\[{9})'
)
_NOTES = re.compile(r"(?:[\s,]++|(?:#|//|```).*+)*+")
_HEAD_OBJECTS = 200
_BATCH_RECORDS = 1000  # which stay in the processor's cache while their fields are taken
# Numbers stay text, so no digit is lost.
_LENIENT = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None)


class Documents:
    """The objects in a JSON file. The first few can be looked at before all are read."""

    def __init__(self, origin: str, blocks: Iterable[bytes]) -> None:
        self.origin = origin
        self._decode = msgspec.json.Decoder(float_hook=str).decode
        self._rest = self._objects(enumerate(_lines(origin, blocks), 1))
        self.head = list(islice(self._rest, _HEAD_OBJECTS))

    def sample(self, unpack: Unpack, paths: Collection[str]) -> Table:
        """Some fields of the first records."""
        records = list(islice(self._records(self.head, unpack), _HEAD_OBJECTS))
        return self._table(records, list(map(steps_of, paths)))

    def table(self, unpack: Unpack, paths: Collection[str] | None = None) -> Table:
        """All the records. Given `paths`, only those fields are decoded and kept."""
        steps = None if paths is None else list(map(steps_of, paths))
        if steps and all([*unpack(document)] == [document] for _, document in self.head):
            self._decode = msgspec.json.Decoder(_shape(steps), float_hook=str).decode
        records = self._records(chain(self.head, self._rest), unpack)
        batches, count = [], 0
        while batch := list(islice(records, _BATCH_RECORDS)):
            count += len(batch)
            limits.enforce(count, limits.ROWS, f"{self.origin}: the row count", "Split the file.")
            batches.append(self._table(batch, steps))
        if not any(batch.names for batch in batches):
            raise NoRows(f"{self.origin} is empty.")
        table = stacked(batches)
        if (np.diff(table.row_numbers) > 0).all():
            return table
        return replace(table, row_numbers=range(1, count + 1), row_word="object")

    def sole_list(self, known_names: Collection[str]) -> str | None:
        """Where the records are, if the first object is no record but plainly wraps them."""
        first = self.head[0][1] if self.head else {}
        lists = list(_lists_of_objects(first))
        if not lists or any(plain_name(key) in known_names for key in first if key not in lists):
            return None
        if len(lists) > 1 and len(self.head) == 1:
            raise InputError(
                f"{self.origin}: the records could be in any of {', '.join(map(repr, lists))}. "
                "Choose with --records."
            )
        inner = {plain_name(key) for item in values_at(first, lists[0])[:1] for key in item}
        return lists[0] if len(self.head) == 1 or len(inner & set(known_names)) > 1 else None

    def _objects(self, lines: Iterator[tuple[int, bytes]]) -> Iterator[Numbered]:
        is_first = True
        for number, line in lines:
            try:
                value = self._decode(line)
            except (ValueError, RecursionError):
                # Python's parser takes NaN and half an emoji, and says where a fault is.
                if _NOTES.fullmatch(line.decode()):
                    continue
                if is_first:  # a document may go on over many lines
                    line = _joined(self.origin, chain([line], (later for _, later in lines)))
                value = list(self._parse(line.decode(), number))
            is_first = False
            if type(value) is dict:
                yield number, value
            else:
                yield from ((number, item) for item in _objects_in(value))

    def _parse(self, text: str, line: int) -> Iterator[Any]:
        position = 0
        try:
            while (position := _NOTES.match(text, position).end()) < len(text):  # type: ignore[union-attr]
                value, position = _LENIENT.raw_decode(text, position)
                yield value
        except json.JSONDecodeError as error:
            raise InputError(
                f"{self.origin}, line {line + error.lineno - 1}: not JSON ({error.msg}). "
                "Mend or delete the line."
            ) from None
        except RecursionError:
            raise InputError(
                f"{self.origin}, line {line}: the JSON is nested too deeply. Write flat objects."
            ) from None

    def _records(self, documents: Iterable[Numbered], unpack: Unpack) -> Iterator[Numbered]:
        for line, document in documents:
            try:
                for record in unpack(document):
                    yield line, record
            except (AttributeError, KeyError, TypeError) as error:
                raise InputError(
                    f"{self.origin}, line {line}: this is not laid out as its format is "
                    f"({error!r}). Mend or delete it."
                ) from None

    def _table(self, numbered: list[Numbered], paths: list[Steps] | None) -> Table:
        records = [record for _, record in numbered]
        columns: dict[Steps, pa.Array] = {}
        if paths is None:
            paths = list(dict.fromkeys(chain.from_iterable(map(paths_in, records))))
            what = f"{self.origin}: the number of fields"
            limits.enforce(len(paths), limits.FIELDS, what, "Say where the rows are: --records.")
            columns = dict.fromkeys(paths, pa.nulls(len(records), pa.string()))
        columns.update(columns_at(records, paths))
        names = [cell_text(".".join(steps)) for steps in columns]
        cells = [pa.chunked_array([column]) for column in columns.values()]
        lines = np.array([line for line, _ in numbered], int)
        return Table(self.origin, names, cells, lines, "line", format=JSON)


def records_at(path: str | None) -> Unpack:
    """The records at a path, or at several between `|`. A document without is a record itself."""
    places = [(steps_of(place)[0], place) for place in path.split("|")] if path else []

    def unpack(document: dict[str, Any]) -> list[Any]:
        present = [place for key, place in places if key == "*" or key in document]
        return (
            [item for place in present for item in values_at(document, place)]
            if present
            else [document]
        )

    return unpack if places else lambda document: (document,)


def _lines(origin: str, blocks: Iterable[bytes]) -> Iterator[bytes]:
    unfinished = bytearray()
    for block in blocks:
        first, *lines = block.split(b"\n")
        unfinished += first
        _enforce_size(origin, unfinished)
        if lines:
            yield bytes(unfinished)
            unfinished = bytearray(lines.pop())
            yield from lines
    yield bytes(unfinished)


def _joined(origin: str, lines: Iterable[bytes]) -> bytes:
    text = bytearray()
    for line in lines:
        text += line + b"\n"
        _enforce_size(origin, text)
    return bytes(text)


def _enforce_size(origin: str, document: bytearray) -> None:
    if len(document) > limits.DOCUMENT_BYTES:
        what = f"{origin}: the size of one JSON document in bytes"
        limits.enforce(len(document), limits.DOCUMENT_BYTES, what, "Write one object a line.")


def _objects_in(value: Any) -> Iterator[dict[str, Any]]:
    if isinstance(value, dict):
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from _objects_in(item)


def _lists_of_objects(document: dict[str, Any], prefix: str = "") -> Iterator[str]:
    for key, value in document.items():
        if isinstance(value, dict):
            yield from _lists_of_objects(value, f"{prefix}{key}.")
        elif isinstance(value, list) and value and isinstance(value[0], dict):
            yield prefix + key


def _shape(paths: list[Steps]) -> Any:
    """The type by which msgspec skips all fields but these, which is several times as fast."""
    inner: dict[str, list[Steps]] = {}
    for steps in paths:
        if steps and "=" in steps[0]:
            inner.setdefault(steps[0].partition("=")[0], []).append(())
            steps = steps[1:]
        if not steps:
            return Any
        inner.setdefault(steps[0], []).append(steps[1:])
    fields = {key: _shape(rest) for key, rest in inner.items()}
    record = TypedDict("record", fields, total=False)  # type: ignore[misc]
    return record | list[record] | None
