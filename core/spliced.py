"""Columns that take new rows at their end without being copied, and without changing."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import Any, Protocol, Self, TypeVar

import numpy as np
import pyarrow as pa
from numpy.lib.mixins import NDArrayOperatorsMixin

_SHORT_SEGMENT = 2048  # rows, which cost less to copy than another segment costs to read
_SEGMENT_RATIO = 8  # each segment is this many times as long as the next, so there are few


class _Rows(Protocol):
    def __len__(self) -> int: ...

    def __getitem__(self, rows: slice, /) -> Self: ...


Segment = TypeVar("Segment", bound=_Rows)


def spliced_segments(
    segments: Sequence[Segment], kept: int, new: Segment, join: Callable[[list[Segment]], Segment]
) -> list[Segment]:
    """The first `kept` rows of some segments, and then a new one. Short ones are joined."""
    result = []
    for segment in segments:
        if kept > 0:
            result.append(segment if len(segment) <= kept else segment[:kept])
        kept -= len(segment)
    if result and not len(new):
        return result
    while result and len(result[-1]) < max(_SHORT_SEGMENT, _SEGMENT_RATIO * len(new)):
        new = join([result.pop(), new])
    return [*result, new]


def splice(column: np.ndarray, kept: int, rows: np.ndarray) -> np.ndarray:
    """`np.append(column[:kept], rows)`, at the cost of the new rows alone."""
    segments = column.segments if isinstance(column, Spliced) else [column]
    segments = spliced_segments(segments, kept, rows.astype(column.dtype), np.concatenate)
    return Spliced(segments)  # type: ignore[return-value]


def splice_text(
    column: pa.ChunkedArray | None, kept: int, cells: pa.ChunkedArray | None, added: int
) -> pa.ChunkedArray | None:
    """The same for a column of text, which either part may lack."""
    if column is None and (cells is None or cells.null_count == added):
        return None
    earlier = [pa.nulls(kept, pa.string())] if column is None else column.chunks
    later = pa.nulls(added, pa.string()) if cells is None else cells.combine_chunks()
    return pa.chunked_array(spliced_segments(earlier, kept, later, pa.concat_arrays), pa.string())


class Spliced(NDArrayOperatorsMixin):
    """A column in a few segments, which stands in for a one-dimensional array.

    Rows, slices and searches cost what they read. Anything else joins the segments first.

    >>> column = Spliced([np.array([1, 3]), np.array([5, 7])])
    >>> column[1:3].tolist(), int(np.searchsorted(column, 6)), (column > 2).sum().item()
    ([3, 5], 3, 3)
    """

    def __init__(self, segments: list[np.ndarray]) -> None:
        self.segments = segments
        self.dtype = segments[0].dtype
        *self._starts, self._length = accumulate(map(len, segments), initial=0)

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, rows: Any) -> Any:
        if isinstance(rows, int | np.integer):
            row = range(self._length)[rows]
            which = bisect_right(self._starts, row) - 1
            return self.segments[which][row - self._starts[which]]
        if isinstance(rows, slice) and rows.step is None:
            return self._slice(*rows.indices(self._length)[:2])
        if isinstance(rows, np.ndarray) and rows.dtype.kind == "i":
            return self._take(np.where(rows < 0, rows + self._length, rows))
        return np.asarray(self)[rows]

    def searchsorted(self, values: Any, side: Any = "left", sorter: None = None) -> Any:
        return sum(segment.searchsorted(values, side) for segment in self.segments)

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        return np.concatenate(self.segments, dtype=dtype)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        joined = (np.asarray(one) if isinstance(one, Spliced) else one for one in inputs)
        return getattr(ufunc, method)(*joined, **options)

    def _slice(self, start: int, stop: int) -> np.ndarray:
        pieces = [
            segment[max(start - first, 0) : stop - first]
            for first, segment in zip(self._starts, self.segments, strict=True)
            if first < stop and start < first + len(segment)
        ]
        if len(pieces) == 1:
            return pieces[0]
        return np.concatenate([np.zeros(0, self.dtype), *pieces])

    def _take(self, rows: np.ndarray) -> np.ndarray:
        values = np.empty(rows.shape, self.dtype)
        which = np.searchsorted(self._starts, rows, "right") - 1
        for place, (first, segment) in enumerate(zip(self._starts, self.segments, strict=True)):
            is_inside = which == place
            values[is_inside] = segment[rows[is_inside] - first]
        return values


class Growable:
    """A column that is changed in place, and is always one array. It starts from a copy."""

    def __init__(self, rows: np.ndarray) -> None:
        self._buffer = rows
        self._length = len(rows)
        self._is_own = False

    @property
    def rows(self) -> np.ndarray:
        return self._buffer[: self._length]

    def splice(self, kept: int, rows: np.ndarray) -> None:
        self._length = kept + len(rows)
        if self._length > len(self._buffer) or not self._is_own:
            buffer = np.empty(2 * self._length, self._buffer.dtype)
            buffer[:kept] = self._buffer[:kept]
            self._buffer, self._is_own = buffer, True
        self._buffer[kept : self._length] = rows
