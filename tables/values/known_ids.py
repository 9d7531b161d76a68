"""A log's ids with an index, so that looking one up does not read them all."""

from bisect import bisect_right
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from spreadcast.core.spliced import spliced_segments
from spreadcast.tables.values.ids import cased_keys

_FEW_IDS = 16


@dataclass(frozen=True)
class IdSegment:
    """Ids that could be spellings of one another have the same hash."""

    ids: pa.Array
    hashes: np.ndarray  # sorted
    places: np.ndarray  # of each hash's id; one past the end of `ids` has been cut off

    @classmethod
    def of(cls, ids: pa.Array) -> Self:
        hashes = _hashes(ids)
        places = np.argsort(hashes).astype(np.int32)
        return cls(ids, hashes[places], places)

    @classmethod
    def joined(cls, segments: list[Self]) -> Self:
        first, second = segments
        is_kept = first.places < len(first)
        hashes = np.append(first.hashes[is_kept], second.hashes)
        places = np.append(first.places[is_kept], second.places + np.int32(len(first)))
        order = np.argsort(hashes, kind="stable")
        return cls(pa.concat_arrays([first.ids, second.ids]), hashes[order], places[order])

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, rows: slice) -> Self:
        """The first so many ids."""
        return type(self)(self.ids[rows], self.hashes, self.places)

    def with_hashes(self, hashes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Every match: which hash it is, and the place of its id."""
        low = self.hashes.searchsorted(hashes)
        counts = self.hashes.searchsorted(hashes, "right") - low
        asked = np.arange(len(hashes)).repeat(counts)
        if not len(asked):
            return asked, asked
        places = self.places[np.arange(len(asked)) + (low + counts - counts.cumsum())[asked]]
        is_kept = places < len(self)
        return asked[is_kept], places[is_kept]


class KnownIds:
    """Ids in a few segments. Like an Arrow array, it has a length, rows, slices and `take`."""

    def __init__(self, segments: list[IdSegment]) -> None:
        self.segments = segments
        *self._starts, self._length = accumulate(map(len, segments), initial=0)

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, rows: Any) -> Any:
        return pa.chunked_array([segment.ids for segment in self.segments], pa.string())[rows]

    def whole(self) -> pa.Array:
        return self[:].combine_chunks()

    def splice(self, kept: int, ids: pa.Array) -> "KnownIds":
        """The first `kept` ids, and then these."""
        if kept == len(self) and not len(ids):
            return self
        return KnownIds(spliced_segments(self.segments, kept, IdSegment.of(ids), IdSegment.joined))

    def take(self, numbers: np.ndarray) -> pa.Array:
        if len(numbers) <= _FEW_IDS:  # which Python fetches quicker than Arrow starts to
            return pa.array(list(map(self._id, numbers.tolist())), pa.string())
        which = np.searchsorted(self._starts, numbers, "right") - 1
        parts = [
            segment.ids.take(numbers[which == place] - first)
            for place, (first, segment) in enumerate(zip(self._starts, self.segments, strict=True))
        ]
        if (which[1:] >= which[:-1]).all():
            return pa.concat_arrays(parts)
        return pa.concat_arrays(parts).take(np.argsort(np.argsort(which, kind="stable")))

    def matches(self, ids: pa.Array) -> tuple[np.ndarray, np.ndarray]:
        """Every known id that is one of these: its row among these, and its own number."""
        rows, numbers = self._with_hashes_of(ids)
        is_same = pc.equal(self.take(numbers), ids.take(rows)).to_numpy(zero_copy_only=False)
        return rows[is_same], numbers[is_same]

    def alike(self, ids: pa.Array) -> pa.Array:
        """Some of the known ids, among them all that could be spellings of these."""
        return self.take(np.sort(self._with_hashes_of(ids)[1]))

    def _id(self, number: int) -> str:
        place = bisect_right(self._starts, number) - 1
        return str(self.segments[place].ids[number - self._starts[place]].as_py())

    def _with_hashes_of(self, ids: pa.Array) -> tuple[np.ndarray, np.ndarray]:
        hashes = _hashes(ids)
        rows, places = zip(*(each.with_hashes(hashes) for each in self.segments), strict=True)
        numbers = [own + first for own, first in zip(places, self._starts, strict=True)]
        return np.concatenate(rows), np.concatenate(numbers)


Known: TypeAlias = pa.Array | KnownIds


def known_like(known: Known, ids: pa.Array) -> pa.Array:
    """Known ids, among them all that could be spellings of these."""
    return known.alike(ids) if isinstance(known, KnownIds) else known


def all_known(known: Known) -> pa.Array:
    return known.whole() if isinstance(known, KnownIds) else known


def _hashes(ids: pa.Array) -> np.ndarray:
    if len(ids) > _FEW_IDS:
        return _hash_spellings(ids)
    return np.array(list(map(_hash_of_one, ids.to_pylist())), np.uint64)


@lru_cache(maxsize=4096)  # an event's ids are looked up several times on their way to a list
def _hash_of_one(name: str) -> int:
    return int(_hash_spellings(pa.array([name], pa.string()))[0])


def _hash_spellings(ids: pa.Array) -> np.ndarray:
    keys = pc.utf8_lower(cased_keys(ids)).to_numpy(zero_copy_only=False)
    return pd.util.hash_array(keys, categorize=False)
