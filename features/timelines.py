"""Rows that are grouped by a key, such as a node, and are in order of time within each key.

A key's rows are those of a frozen part, which may be mapped from disk, and then those of a tail,
which takes new ones. Kernels number them on from one part into the other, and read both alike.
"""

import mmap
from typing import NamedTuple, Protocol

import numpy as np

from spreadcast.core.kernels import kernel, kernel_step

# Columns of `Tail.places`.
_PLACES = 5
_HIDDEN = 0  # frozen rows at the key's end, which a late event has made out of date
_FIRST, _COUNT, _ROOM = 1, 2, 3  # of the key's rows in the tail
_COMING = 4  # rows for which room is being made
_SPARE_KEYS = 1.25
# As the `most` rows that are wanted. A step is compiled anew for each plain `int` that it is given.
ALL = np.int64(1 << 40)


class Tail(NamedTuple):
    places: np.ndarray  # a row for each key
    time: np.ndarray
    values: np.ndarray  # a row for each time
    used: np.ndarray  # one number: the rows that have been given out

    @classmethod
    def empty(cls, columns: int, dtype: type) -> "Tail":
        places = np.zeros((0, _PLACES), np.int32)
        return cls(places, np.zeros(0), np.zeros((0, columns), dtype), np.zeros(1, np.int64))

    def for_keys(self, count: int) -> "Tail":
        if count <= len(self.places):
            return self
        # Few keys have a tail. NumPy would ask for huge pages, and the first events fill them all.
        size = int(_SPARE_KEYS * count) * _PLACES * self.places.itemsize
        places = np.frombuffer(mmap.mmap(-1, size, access=mmap.ACCESS_COPY), self.places.dtype)
        places = places.reshape(-1, _PLACES)
        places[: len(self.places)] = self.places
        return self._replace(places=places)

    def with_room(self, keys: np.ndarray) -> "Tail":
        """With room for one more row for each of these keys, which may repeat."""
        tail = self
        while needed := _make_room(tail, keys):
            time, values = (_longer(rows, 2 * needed) for rows in (tail.time, tail.values))
            tail = tail._replace(time=time, values=values)
        return tail


class Timelines(Protocol):
    """What the kernels here read of `Streams`, of `Contacts`, and of the like."""

    @property
    def start(self) -> np.ndarray:
        """Key k owns the frozen rows start[k]:start[k + 1]."""

    @property
    def time(self) -> np.ndarray: ...

    @property
    def tail(self) -> Tail: ...


class Rows(NamedTuple):
    """Some of one key's rows. Those from `split` on are in the tail, `shift` further on."""

    low: int
    end: int
    split: int
    shift: int


@kernel_step
def rows_before(lines: Timelines, key: int, as_of: float, most: int) -> Rows:
    """A key's latest rows before a time, up to `most` of them."""
    low = split = count = shift = 0
    if key < len(lines.start) - 1:
        low, split = lines.start[key], lines.start[key + 1]
    places = lines.tail.places
    if key < len(places):
        split -= places[key, _HIDDEN]
        count, shift = places[key, _COUNT], places[key, _FIRST] - split
    end = first_row_from(lines, Rows(low, split + count, split, shift), low, as_of)
    return Rows(max(low, end - most), end, split, shift)


@kernel_step
def time_at(lines: Timelines, rows: Rows, row: int) -> float:
    return lines.time[row] if row < rows.split else lines.tail.time[row + rows.shift]


@kernel_step
def first_row_from(lines: Timelines, rows: Rows, low: int, as_of: float) -> int:
    """The first of the rows from `low` on that is not before a time."""
    high = rows.end
    middle = high - 1  # most queries are as of a time after the last row
    while low < high:
        if time_at(lines, rows, middle) < as_of:
            low = middle + 1
        else:
            high = middle
        middle = (low + high) >> 1
    return low


@kernel
def forget_from(lines: Timelines, keys: np.ndarray, since: float) -> None:
    """Take back the rows of these keys from a time on."""
    places = lines.tail.places
    for key in keys:
        rows = rows_before(lines, key, since, ALL)
        places[key, _HIDDEN] += max(rows.split - rows.end, 0)
        places[key, _COUNT] = max(rows.end - rows.split, 0)


@kernel_step
def add_row(tail: Tail, key: int, time: float) -> int:
    """Give a key, for which there is room, a new last row. Gives its place in the tail."""
    row = tail.places[key, _FIRST] + tail.places[key, _COUNT]
    tail.places[key, _COUNT] += 1
    tail.time[row] = time
    return row


@kernel
def _make_room(tail: Tail, keys: np.ndarray) -> int:
    """Move each key that is short of room to the end. Gives 0, or the length that is needed."""
    places, time, values, used = tail
    needed = 0
    for key in keys:
        places[key, _COMING] += 1
    for key in keys:
        first, count, room = places[key, _FIRST], places[key, _COUNT], places[key, _ROOM]
        wanted = count + places[key, _COMING]
        places[key, _COMING] = 0
        if wanted <= room:
            continue
        room = max(wanted, 2 * room)
        if needed or used[0] + room > len(time):
            needed = max(needed, used[0]) + room
            continue
        for row in range(count):
            time[used[0] + row] = time[first + row]
            for column in range(values.shape[1]):
                values[used[0] + row, column] = values[first + row, column]
        places[key, _FIRST], places[key, _ROOM] = used[0], room
        used[0] += room
    return needed


def _longer(rows: np.ndarray, length: int) -> np.ndarray:
    # NumPy's zeros cost nothing until they are touched.
    longer = np.zeros((length, *rows.shape[1:]), rows.dtype)
    longer[: len(rows)] = rows
    return longer
