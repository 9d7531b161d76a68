"""The one order of a log's events, whatever the order of its rows in the file."""

from collections.abc import Callable, Iterator
from operator import call
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

Map = Callable[..., Iterator[Any]]  # `map`, or one that uses threads


def canonical_order(
    ends: np.ndarray,
    ids: pa.Array,
    time: np.ndarray,
    types: pa.ChunkedArray | None,
    values: np.ndarray | None,
    each: Map,
) -> tuple[np.ndarray, np.ndarray]:
    """The rows in order, and their times.

    They go by time, then by a hash of the two ids, which no other event can influence.
    """

    def hash_ids() -> np.ndarray:
        hashes = pd.util.hash_array(ids.to_numpy(zero_copy_only=False), categorize=False)
        return hashes.astype(np.uint32)

    def find_ties() -> tuple[np.ndarray, ...]:
        order, ordered = _by_time(time)
        is_new = np.append(True, ordered[1:] != ordered[:-1])
        tied = np.flatnonzero(~is_new | np.append(~is_new[1:], False))
        return order, ordered, tied, np.cumsum(is_new[tied], dtype=np.uint64) << np.uint64(32)

    (order, ordered, tied, keys), hashes = each(call, (find_ties, hash_ids))
    rows = order[tied]
    source, target = each(lambda end: hashes.take(end.take(rows)), ends)
    keys |= source * np.uint32(0x9E3779B1) + target
    if values is not None:
        by_value = np.argsort(values[rows])
        rows, keys = rows[by_value], keys[by_value]
    if types is not None:  # one post may both answer and quote a person
        by_type = pc.sort_indices(types.take(rows)).to_numpy()
        rows, keys = rows[by_type], keys[by_type]
    order[tied] = rows[np.argsort(keys, kind="stable")]
    return order, ordered


def _by_time(time: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """As `argsort`, which takes several times as long as a sort of integers.

    So each row's number is put below the leading bits of its time, and those are sorted.
    """
    if (time[1:] >= time[:-1]).all():
        return np.arange(len(time), dtype=np.int32), time.copy()
    row_bits, first = len(time).bit_length(), time.min()
    keys = time / 2 - first / 2  # halves, whose difference cannot overflow
    keys /= keys.max() or 1
    keys *= 2.0 ** (62 - row_bits)
    keys = keys.astype(np.int64)
    keys <<= row_bits
    keys |= np.arange(len(time), dtype=np.int32)
    keys.sort()
    keys &= (1 << row_bits) - 1
    ordered = time.take(keys)
    if (ordered[1:] < ordered[:-1]).any():  # times that differ only in their later bits
        finer = np.argsort(ordered, kind="stable")
        keys, ordered = keys[finer], ordered[finer]
    return keys.astype(np.int32), ordered
