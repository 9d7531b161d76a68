"""How much an event counts in the history's sums, given the earlier events of its two nodes."""

from typing import NamedTuple

import numpy as np

from spreadcast.core.array_cache import read_only
from spreadcast.core.kernels import kernel
from spreadcast.features.grouping import group
from spreadcast.features.streams import Streams
from spreadcast.features.timelines import ALL, first_row_from, rows_before, time_at
from spreadcast.graphs.keys import positions, reverse_keys, split_keys

# As 1; by how long its pair had been quiet, so that a burst counts about once; only if it is the
# pair's first; by how promptly it answers the other direction.
WEIGHTS = ("events", "spells", "partners", "replies")
_, _AS_SPELL, _AS_PARTNER, _AS_REPLY = range(len(WEIGHTS))
_SPELL_WINDOWS = 0.5  # a pair that has been quiet for this long begins a new spell
_MANY_PAIRS = 100_000


class Weighed(NamedTuple):
    weights: np.ndarray  # (events, WEIGHTS)
    opens_spell: np.ndarray
    is_first: np.ndarray  # of its two nodes, in either direction


def weigh(
    keys: np.ndarray,
    of_event: np.ndarray,
    time: np.ndarray,
    window: float,
    directed: bool,
    earlier: np.ndarray | None = None,
) -> Weighed:
    """For events of the sorted pairs `keys`. `earlier` has those pairs' `latest_spells`."""
    order: np.ndarray | slice = slice(None)
    if len(keys) > _MANY_PAIRS:
        # Looked up in sorted order, the reversed pairs are found without leaping through memory.
        targets = split_keys(keys)[1]
        order = group(targets, int(targets.max()) + 1)[1]
    reverse = np.empty(len(keys), np.int32)
    reverse[order] = positions(keys, reverse_keys(keys[order]))
    last, spell_start = np.full((2, len(keys)), -np.inf) if earlier is None else earlier
    events = read_only(of_event.astype(np.int32, copy=False)), read_only(time)
    weighed = Weighed(*_weigh(*events, reverse, last, spell_start, window))
    if not directed:
        weighed.opens_spell[1::2] = False
    return weighed


@kernel
def latest_spells(between: Streams, pairs: np.ndarray, as_of: float, window: float) -> np.ndarray:
    """The time of each pair's last event, and then that of the first event in its last spell."""
    times = np.full((2, len(pairs)), -np.inf)
    for i, pair in enumerate(pairs):
        if pair < 0:
            continue
        rows = rows_before(between, pair, as_of, ALL)
        row = rows.low
        while row < rows.end:
            times[0, i] = time_at(between, rows, rows.end - 1)
            times[1, i] = time_at(between, rows, row)
            row = first_row_from(between, rows, row + 1, times[1, i] + _SPELL_WINDOWS * window)
    return times


@kernel
def _weigh(
    pair_of_event: np.ndarray,
    time: np.ndarray,
    reverse: np.ndarray,
    last: np.ndarray,
    spell_start: np.ndarray,
    window: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    weights = np.ones((len(time), len(WEIGHTS)), np.float32)
    opens_spell, is_first = np.zeros(len(time), np.bool_), np.zeros(len(time), np.bool_)
    for event, pair in enumerate(pair_of_event):
        now = time[event]
        own = last[pair]
        answered = last[reverse[pair]] if reverse[pair] >= 0 else -np.inf
        weights[event, _AS_SPELL] = 1 - np.exp((own - now) / (_SPELL_WINDOWS * window))
        weights[event, _AS_PARTNER] = own == -np.inf
        weights[event, _AS_REPLY] = weights[event, _AS_SPELL] * np.exp((answered - now) / window)
        is_first[event] = own == -np.inf and answered == -np.inf
        if now >= spell_start[pair] + _SPELL_WINDOWS * window:
            opens_spell[event], spell_start[pair] = True, now
        last[pair] = now
    return weights, opens_spell, is_first
