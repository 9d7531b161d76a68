"""The types and values of a pair's, and of a node's, latest events.

The index gains two small numbers for each event, however many types there are.
"""

from copy import copy
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spreadcast.core.array_cache import ArrayCache, Builder
from spreadcast.core.kernels import kernel
from spreadcast.core.sharding import build_in_shards
from spreadcast.features.columns.coding import Coding
from spreadcast.features.grouping import group_within
from spreadcast.features.links.history import History
from spreadcast.features.streams import Streams
from spreadcast.features.timelines import rows_before, time_at
from spreadcast.graphs.keys import pair_keys
from spreadcast.graphs.pairs import PairIndex
from spreadcast.graphs.temporal import TemporalGraph

VALUE_FEATURES = ("mean", "latest", "total")
_LATEST_EVENTS = 32
_LONG_RUN = 16  # windows, after which an event counts half
_JUST_NOW = 0.01  # windows
_VALUE_SUMS = 5
_WEIGHT, _WEIGHED, _SHARP_WEIGHT, _SHARPLY_WEIGHED, _TOTAL = range(_VALUE_SUMS)


class Kinds(NamedTuple):
    """Tallies of some events, with a row for each pair or node."""

    recent: np.ndarray  # of each slot, decayed over a window
    long_run: np.ndarray
    values: np.ndarray  # VALUE_FEATURES


class EventKinds:
    """Over the histories into which a log is split: its links, and any context."""

    def __init__(self, histories: list[History], coding: Coding, array_cache: ArrayCache) -> None:
        self.histories = histories
        self.slots = coding.slots
        self.has_values = coding.value_scale is not None
        self.centre = coding.value_centre
        self.coding = coding
        self._marks = [
            build_in_shards(
                array_cache,
                [f"kinds-{part}"],
                partial(_frozen_marks, history.pairs, coding),
                history.pairs.node_ranges,
            )[0]
            for part, history in enumerate(histories)
        ]

    def with_history(self, empty: History) -> "EventKinds":
        """With one more history, which has no frozen event."""
        kinds = copy(self)
        kinds.histories = [*self.histories, empty]
        kinds._marks = [*self._marks, [marks[:0] for marks in self._marks[0]]]
        return kinds

    def of_nodes(self, side: int, nodes: np.ndarray, times: np.ndarray) -> Kinds:
        """Of the events that each node has sent, for side 0, or received."""
        return self._tally(side, [nodes.astype(np.int64)] * len(self.histories), times)

    def of_pairs(self, source: np.ndarray, target: np.ndarray, times: np.ndarray) -> Kinds:
        keys = pair_keys(source, target)
        return self._tally(2, [h.pairs.numbers(keys) for h in self.histories], times)

    def _tally(self, grouping: int, keys: list[np.ndarray], times: np.ndarray) -> Kinds:
        counts = np.zeros((len(times), 2, len(self.slots)), np.float32)
        sums = np.zeros((len(times), _VALUE_SUMS))
        for history, marks, own in zip(self.histories, self._marks, keys, strict=True):
            streams = (history.sent, history.received, history.between)[grouping]
            slots, values = marks[2 * grouping : 2 * grouping + 2]
            _add_latest(streams, slots, values, own, times, history.window, counts, sums)
        weights = sums[:, [_WEIGHT, _SHARP_WEIGHT]]
        centred = sums[:, [_WEIGHED, _SHARPLY_WEIGHED]] - self.centre * weights
        values = np.column_stack(
            [centred / np.maximum(weights, 1e-30), np.arcsinh(sums[:, _TOTAL])]
        )
        return Kinds(counts[:, 0], counts[:, 1], values.astype(np.float32))


def event_marks(events: TemporalGraph, coding: Coding | None) -> np.ndarray:
    """The MARKS that the tail of a stream keeps for each event."""
    marks = np.full((len(events), 2), [-1, np.nan], np.float32)
    for column, values in enumerate(_slots_and_values(events, coding) if coding else ()):
        if len(values):
            marks[:, column] = values
    return marks


def _slots_and_values(events: TemporalGraph, coding: Coding) -> tuple[np.ndarray, np.ndarray]:
    """Either is empty where the model does not read it."""
    slots, values = np.zeros(0, np.int8), np.zeros(0, np.float32)
    if coding.slots and events.types is not None:
        found = pc.index_in(events.types, pa.array(list(coding.slot_of_type))).fill_null(-1)
        slot_of = np.array([*coding.slot_of_type.values(), coding.slot_of_others], np.int8)
        slots = slot_of[found.to_numpy()]
    if coding.value_scale and events.values is not None:
        values = np.clip(events.values / coding.value_scale, -1e30, 1e30).astype(np.float32)
    return slots, values


def _frozen_marks(pairs: PairIndex, coding: Coding, nodes: range) -> list[Builder]:
    """Each event's slot and scaled value, in the order of each of the history's three streams."""
    shard = pairs.shard(nodes)
    copies = 1 if pairs.graph.directed else 2  # an undirected event counts in both directions
    rows = shard.rows if isinstance(shard.rows, slice) else shard.rows[::copies] // copies
    columns = _slots_and_values(pairs.graph.with_events(rows), coding)
    marks = []
    groupings = (shard.source, nodes), (shard.target, nodes), (shard.of_event, shard.own_pairs)
    for keys, kept in groupings:
        events = group_within(keys, kept)[1] // copies
        marks += [column[events] if len(column) else column for column in columns]
    return [lambda: marks]


@kernel
def _add_latest(
    streams: Streams,
    slots: np.ndarray,
    values: np.ndarray,
    keys: np.ndarray,
    times: np.ndarray,
    window: float,
    counts: np.ndarray,
    sums: np.ndarray,
) -> None:
    for i, key in enumerate(keys):
        if key < 0:
            continue
        rows = rows_before(streams, key, times[i], _LATEST_EVENTS)
        for row in range(rows.low, rows.end):
            age = (times[i] - time_at(streams, rows, row)) / window
            recent, long_run = 1 / (1 + age) ** 2, 1 / (1 + age / _LONG_RUN)
            if row < rows.split:
                slot = slots[row] if len(slots) else -1
                scaled = values[row] if len(values) else np.float32(np.nan)
            else:
                slot = int(streams.tail.values[row + rows.shift, -2])
                scaled = streams.tail.values[row + rows.shift, -1]
            if slot >= 0:
                counts[i, 0, slot] += recent
                counts[i, 1, slot] += long_run
            if not np.isnan(scaled):
                value, sharp = np.arcsinh(scaled), 1 / (_JUST_NOW + age) ** 3
                sums[i, _WEIGHT] += long_run
                sums[i, _WEIGHED] += long_run * value
                sums[i, _SHARP_WEIGHT] += sharp
                sums[i, _SHARPLY_WEIGHED] += sharp * value
                sums[i, _TOTAL] += recent * scaled
