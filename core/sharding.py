"""Arrays over a whole log that a cluster builds in shards, so that no task holds them all."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from spreadcast.core.array_cache import ArrayCache, Builder
from spreadcast.core.parallel import current_cluster, distribute, on_a_worker, shards, worker_count
from spreadcast.core.spliced import Spliced

Shard = TypeVar("Shard")

SHARD_EVENTS = 2_000_000  # the most in a shard, until there are `_MOST_SHARDS`
_MOST_SHARDS = 128  # each keeps a few files open
_SCANNED_ROWS = 250_000  # at once
_SAMPLED_ROWS = 50_000


def shard_count(rows: int, array_cache: ArrayCache) -> int:
    """One machine is quickest with a single shard. Results never depend on this number."""
    if not (current_cluster() and array_cache.folder):
        return 1
    return min(max(worker_count(), -(-rows // SHARD_EVENTS)), _MOST_SHARDS)


def row_shards(rows: int, array_cache: ArrayCache) -> list[slice]:
    return shards(max(rows, 1), -(-max(rows, 1) // shard_count(rows, array_cache)))


def value_shards(
    columns: Sequence[np.ndarray], low: Any, high: Any, count: int
) -> list[tuple[Any, Any]]:
    """Up to `count` half-open spans from `low` to `high`, with about as many values in each."""
    rows = sum(map(len, columns))
    if count == 1 or not rows:
        return [(low, high)]
    sample = np.sort(np.concatenate([column[:: 1 + rows // _SAMPLED_ROWS] for column in columns]))
    cuts = sample[np.arange(1, count) * len(sample) // count]
    return list(pairwise(sorted({low, *cuts.tolist(), high})))


def scan(rows: int) -> list[slice]:
    """The parts in which to go through a column, with no more memory for a longer one."""
    return shards(rows, _SCANNED_ROWS)


def rows_within(columns: Sequence[np.ndarray], low: Any, high: Any) -> np.ndarray:
    """The rows in which any of the columns has a value in [low, high)."""
    found = [np.zeros(0, np.int64)]
    for part in scan(len(columns[0])):
        inside = [(column[part] >= low) & (column[part] < high) for column in columns]
        found.append(part.start + np.flatnonzero(np.any(inside, axis=0)))
    return np.concatenate(found)


def build_in_shards(
    array_cache: ArrayCache,
    names: Sequence[str],
    builders: Callable[[Shard], Sequence[Builder]],
    parts: Callable[[], Sequence[Shard]],
    with_starts: Collection[str] = (),
) -> list[list[Any]]:
    """Groups of arrays, each of which has the rows of all the shards, end to end.

    `builders` gives a shard's builder of each named group. In the groups `with_starts`, the first
    array says where each key's rows start in the others.
    """
    found = list(map(array_cache.find, names))
    if all(found):
        return [arrays or [] for arrays in found]

    def build(shard: Shard, cache: ArrayCache) -> list[list[Any]]:
        return cache.get_all(dict(zip(names, builders(shard), strict=True)))

    each = parts()
    if len(each) == 1:
        return (on_a_worker(build) if array_cache.folder else build)(each[0], array_cache)
    assert array_cache.folder
    with ArrayCache.temporary(array_cache.folder.parent) as scratch:
        caches = [replace(scratch, prefix=f"{number}-") for number in range(len(each))]

        def build_one(number: int) -> None:
            build(each[number], caches[number])

        def join(name: str) -> list[Any]:
            groups = [cache.require(name) for cache in caches]
            if name in with_starts:
                groups = _numbered_on(groups, [replace(c, prefix=c.prefix + name) for c in caches])
            return array_cache.keep(name, map(end_to_end, zip(*groups, strict=True)))

        list(distribute(build_one, range(len(each))))
        return list(distribute(join, names) if names[1:] else map(on_a_worker(join), names))


def end_to_end(parts: Sequence[Any]) -> Any:
    """The rows of some arrays, or of some Arrow columns, without a copy."""
    if isinstance(parts[0], np.ndarray):
        return Spliced(list(parts))
    filled = [pa.chunked_array(part) for part in parts if len(part)]
    chunks = [chunk for part in filled for chunk in part.chunks]
    return pa.chunked_array(chunks) if chunks else parts[0]


def _numbered_on(groups: list[list[Any]], caches: list[ArrayCache]) -> list[list[Any]]:
    """Each shard's starts count its own rows from 0, and end with their number."""
    shifted: list[list[Any]] = []
    rows = 0
    for (start, *others), cache in zip(groups, caches, strict=True):
        own = start[1:] if shifted else start
        shifted.append(cache.keep("-start", [own + rows]) + others)
        rows += start[-1]
    return shifted
