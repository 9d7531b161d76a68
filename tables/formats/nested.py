"""Reaching into nested values by paths such as `entities.mentions.id`.

A path that passes through a list gives a list. The step `type=quoted` keeps the items of a list
whose `type` is `quoted`, and `type=` those that have none. The step `*` takes every value of an
object.
"""

import ast
import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import repeat
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from spreadcast.tables.table import cell_text

Steps = tuple[str, ...]
TEXTS = pa.list_(pa.string())
_NOTHING: dict[str, Any] = {}


def steps_of(path: str) -> Steps:
    return tuple(path.split("."))


def values_at(value: Any, path: str) -> list[Any]:
    """Everything at a path in one value.

    >>> values_at({"to": [{"id": 1}, {"id": 2}]}, "to.id")
    [1, 2]
    """
    for step in steps_of(path):
        value = _step(value, step)
    return list(_items(value))


def columns_at(records: list[Any], paths: Iterable[Steps]) -> Iterator[tuple[Steps, pa.Array]]:
    """A column for each path at which some record has a value."""
    inner_paths: dict[str, list[Steps]] = {}
    for step, *rest in paths:
        inner_paths.setdefault(step, []).append(tuple(rest))
    objects = [record or _NOTHING for record in records]
    are_objects = set(map(type, objects)) == {dict}
    for step, inner in inner_paths.items():
        if are_objects and step != "*" and "=" not in step:  # the usual case, at C's speed
            cells = list(map(dict.get, objects, repeat(step)))
        else:
            cells = [_step(record, step) if record else None for record in records]
        if cells.count(None) == len(cells):
            continue
        if () in inner:
            yield (step,), text_column(cells)
        if deeper := list(filter(None, inner)):
            yield from (((step, *steps), column) for steps, column in columns_at(cells, deeper))


def paths_in(value: Any, steps: Steps = ()) -> Iterator[Steps]:
    """The path to each plain value."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from paths_in(inner, (*steps, key))
    elif isinstance(value, list) and value:
        for item in value:
            yield from paths_in(item, steps)
    elif steps:
        yield steps


def text_column(cells: list[Any]) -> pa.Array:
    """Cells as text, or as lists of text if any holds several values."""
    with suppress(pa.ArrowException, ValueError, OverflowError):
        column = pa.array(cells)
        if column.type in (pa.string(), pa.int64(), pa.bool_()):
            return column.cast(pa.string())
        if column.type in (TEXTS, pa.list_(pa.int64())) and not column.values.null_count:
            is_single = pc.max(column.value_lengths()).as_py() < 2
            return _only_values(column) if is_single else column.cast(TEXTS)
    lists = [[_text(item) for item in _items(cell)] or None for cell in cells]
    if any(texts and len(texts) > 1 for texts in lists):
        return pa.array(lists, TEXTS)
    return pa.array([texts and texts[0] for texts in lists], pa.string())


def _only_values(lists: pa.Array) -> pa.Array:
    """Lists of one value or none, as that value or null."""
    return pc.binary_join(
        pc.if_else(pc.equal(lists.value_lengths(), 1), lists.cast(TEXTS), None), ""
    )


def _step(value: Any, step: str) -> Any:
    if isinstance(value, str):
        value = _parsed(value)
    if isinstance(value, list):
        return [found for item in value for found in _items(_step(item, step))]
    if not isinstance(value, dict):
        return None
    if step in value:
        return value[step]
    if step == "*":
        return list(value.values())
    key, equals, wanted = step.partition("=")
    return value if equals and (value.get(key) or "") == wanted else None


def _items(value: Any) -> Iterator[Any]:
    if isinstance(value, list):
        for item in value:
            yield from _items(item)
    elif value is not None:
        yield value


def _parsed(cell: str) -> Any:
    """A CSV file holds nested values as JSON, or as Python prints them."""
    for parse in (json.loads, ast.literal_eval) if cell.startswith(("[", "{")) else ():
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return parse(cell)
    return None


def _text(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else cell_text(value)
