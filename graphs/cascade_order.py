"""The one order of a table of cascades, whatever the order of its rows in the file."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from spreadcast.graphs.keys import pair_keys, positions
from spreadcast.tables.cascades import CascadeRows

_DEEPEST_TIE = 100  # generations at one time that are put in order; a cycle would never end


def canonical_order(rows: CascadeRows, keep_ties: bool) -> np.ndarray:
    """The usable rows: cascades by their start and name, and each one's rows by time.

    At one time, a row without a parent comes first and a parent before its child. Other ties go
    by a hash of the ids and the time, unless `keep_ties` says that the file's order has a meaning.
    """
    usable = np.flatnonzero(rows.usable)
    began = np.full(len(rows.names), np.inf)
    np.minimum.at(began, rows.cascade[usable], rows.time[usable])
    starts = pa.table({"began": began, "name": rows.names})
    by_start = pc.sort_indices(starts, [("began", "ascending"), ("name", "ascending")])
    rank = np.argsort(by_start.to_numpy())
    order = usable[np.lexsort((rows.time[usable], rank[rows.cascade[usable]]))]
    if keep_ties or not len(order):
        return order

    same = (np.diff(rows.cascade[order]) == 0) & (np.diff(rows.time[order]) == 0)
    places = np.flatnonzero(np.append(False, same) | np.append(same, False))
    if not len(places):
        return order
    tied, moment = order[places], np.cumsum(np.append(True, ~same))[places]
    user, parent = rows.user[tied], rows.parent[tied]
    users, topics = _hashes(rows.users), _hashes(rows.topics)
    # With the same order at every time, a model would learn that one user follows another.
    scrambled = pd.util.hash_array(users[user] ^ pd.util.hash_array(rows.time[tied]))
    keys = (topics[rows.topic[tied]], rows.stance[tied], users[parent], scrambled)
    order[places] = tied[np.lexsort((*keys, _generation(moment, user, parent), moment))]
    return order


def by_arrival(codes: np.ndarray, values: pa.Array) -> tuple[np.ndarray, pa.Array]:
    """Number the values in use by their first place among the codes. -1 stays -1."""
    used = pd.unique(codes[codes >= 0])
    number = np.full(len(values) + 1, -1, np.int32)
    number[used] = np.arange(len(used))
    return number[codes], values.take(used)


def _hashes(ids: pa.Array) -> np.ndarray:
    """A hash of each id, and a last one for the code -1."""
    hashes = pd.util.hash_array(ids.to_numpy(zero_copy_only=False), categorize=False)
    return np.append(hashes, np.uint64(0))


def _generation(moment: np.ndarray, user: np.ndarray, parent: np.ndarray) -> np.ndarray:
    """0 without a parent, and otherwise one more than the parent's least in the same moment."""
    members, member = np.unique(pair_keys(moment, user), return_inverse=True)
    of_parent = positions(members, pair_keys(moment, np.maximum(parent, 0)))
    waiting = np.flatnonzero((parent >= 0) & (parent != user) & (of_parent >= 0))
    generation = (parent >= 0).astype(np.int32)
    generation[waiting] = _DEEPEST_TIE
    least = np.full(len(members), _DEEPEST_TIE, np.int32)
    np.minimum.at(least, member, generation)
    for step in range(1, _DEEPEST_TIE):
        is_next = least[of_parent[waiting]] < step
        ready, waiting = waiting[is_next], waiting[~is_next]
        generation[ready] = step
        np.minimum.at(least, member[ready], step)
    return generation
