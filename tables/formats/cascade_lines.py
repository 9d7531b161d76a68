"""Text files with one cascade a line: adoption sequences and DeepHawkes' paths; or one a file."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import pyarrow as pa

from spreadcast.core.durations import MINUTE
from spreadcast.core.errors import InputError
from spreadcast.tables.formats.delimited import lines_of
from spreadcast.tables.table import Table, table_of_rows

SEQUENCES = "sequences"  # a format whose cascades are named by their lines
_NUMBER = r"\d+(?:\.\d+)?(?:[eE]\+?\d+)?"
_SEQUENCE = re.compile(rf"(?:[^\s,]+ )?[^\s,]+ {_NUMBER}(?:, ?[^\s,]+ {_NUMBER})*(?:,\d*)?")
_PATHS = re.compile(rf"([^\t]+)\t[^\t]+\t({_NUMBER})\t\d+\t((?:\S+:{_NUMBER} *)+)")
_COLUMNS = {"cascade": pa.string(), "user": pa.string(), "time": pa.float64()}
_POST = r"\['([^']+)', '([^']+)', '(-?\d+\.?\d*|None)'\]"  # Twitter15's user, tweet and minutes
_BRANCH = re.compile(f"{_POST}->{_POST}")
_TREE_COLUMNS = dict.fromkeys(("tree", "parent", "user"), pa.string()) | {
    "seconds": pa.float64(),
    "same_tweet": pa.bool_(),
}


def read_cascade_lines(origin: str, text: bytearray, name: str) -> Table | None:
    """The table of a file in one of these layouts, or None. `name` is that of a tree."""
    head = [line.strip() for line in islice(lines_of(text), 5) if line.strip()]
    noted: Counter[str] = Counter()
    if head and _BRANCH.fullmatch(head[0]):
        return table_of_rows(origin, _TREE_COLUMNS, _tree(origin, lines_of(text), name), {}, "tree")
    if head and all(map(_PATHS.fullmatch, head)):
        return table_of_rows(
            origin,
            _COLUMNS | {"parent": pa.string()},
            _paths(origin, lines_of(text)),
            noted,
            "paths",
        )
    if any(line.count(" ") > 1 and "," in line for line in head) and all(
        map(_SEQUENCE.fullmatch, head)
    ):
        return table_of_rows(
            origin, _COLUMNS, _sequences(origin, lines_of(text), noted), noted, SEQUENCES
        )
    return None


def _sequences(origin: str, lines: Iterable[str], noted: Counter[str]) -> Iterator[tuple[Any, ...]]:
    for number, line in enumerate(lines, 1):
        for *users, time in filter(None, map(str.split, line.split(","))):
            if users and not re.fullmatch(_NUMBER, time):
                raise InputError(
                    f"{origin}, line {number}: {time!r} is no time. Write `user time,...`."
                )
            noted["item without a time, dropped"] += not users
            yield from ((str(number), user, float(time)) for user in users)


def _paths(origin: str, lines: Iterable[str]) -> Iterator[tuple[Any, ...]]:
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        if not (found := _PATHS.fullmatch(line.strip())):
            raise InputError(
                f"{origin}, line {number}: expected id, author, time, count and paths."
            )
        for item in found[3].split():
            path, _, age = item.rpartition(":")
            *earlier, user = path.split("/")
            yield found[1], user, float(found[2]) + float(age), earlier[-1] if earlier else None


def _tree(origin: str, lines: Iterable[str], name: str) -> Iterator[tuple[Any, ...]]:
    seen = {""}  # a branch may be listed twice
    for number, line in enumerate(map(str.strip, lines), 1):
        if line in seen:
            continue
        seen.add(line)
        if not (found := _BRANCH.fullmatch(line)):
            raise InputError(f"{origin}, line {number}: expected [user, tweet, minutes]->[...].")
        parent, parent_tweet, _, user, tweet, minutes = found.groups()
        seconds = None if minutes == "None" else round(float(minutes) * MINUTE, 6)
        yield name, None if parent == "ROOT" else parent, user, seconds, tweet == parent_tweet
