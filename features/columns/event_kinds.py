"""The types and values of a pair's, and of a node's, latest events.

The index gains two small numbers for each event, however many types there are.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spreadcast.core.array_cache import ArrayCache
from spreadcast.core.kernels import kernel
from spreadcast.features.columns.coding import Coding
from spreadcast.features.links.history import History
from spreadcast.features.streams import Streams, first_not_before, group
from spreadcast.graphs.keys import pair_keys, positions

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
        self._marks = [
            array_cache.get(f"kinds-{part}", lambda history=history: _marks(history, coding))  # type: ignore[misc]
            for part, history in enumerate(histories)
        ]

    def of_nodes(self, side: int, nodes: np.ndarray, times: np.ndarray) -> Kinds:
        """Of the events that each node has sent, for side 0, or received."""
        return self._tally(side, [nodes.astype(np.int64)] * len(self.histories), times)

    def of_pairs(self, source: np.ndarray, target: np.ndarray, times: np.ndarray) -> Kinds:
        keys = pair_keys(source, target)
        return self._tally(2, [positions(h.pairs.keys, keys) for h in self.histories], times)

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


def _marks(history: History, coding: Coding) -> list[np.ndarray]:
    """Each event's slot and scaled value, in the order of each of the history's three streams."""
    pairs, graph = history.pairs, history.pairs.graph
    slots, values = np.zeros(0, np.int8), np.zeros(0, np.float32)
    if coding.slots and graph.types is not None:
        found = pc.index_in(graph.types, pa.array(list(coding.slot_of_type))).fill_null(-1)
        slot_of = np.array([*coding.slot_of_type.values(), coding.slot_of_others], np.int8)
        slots = slot_of[found.to_numpy()]
    if coding.value_scale and graph.values is not None:
        values = np.clip(graph.values / coding.value_scale, -1e30, 1e30).astype(np.float32)
    copies = len(pairs.time) // len(graph)  # an undirected event counts in both directions
    nodes = len(graph.ids)
    marks = []
    for keys, count in (
        (pairs.source, nodes),
        (pairs.target, nodes),
        (pairs.of_event, len(pairs.keys)),
    ):
        events = group(keys.astype(np.int32), count)[1] // copies
        marks += [column[events] if len(column) else column for column in (slots, values)]
    return marks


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
        low = streams.start[key]
        end = first_not_before(streams.time, low, streams.start[key + 1], times[i])
        for row in range(max(low, end - _LATEST_EVENTS), end):
            age = (times[i] - streams.time[row]) / window
            recent, long_run = 1 / (1 + age) ** 2, 1 / (1 + age / _LONG_RUN)
            if len(slots) and slots[row] >= 0:
                counts[i, 0, slots[row]] += recent
                counts[i, 1, slots[row]] += long_run
            if len(values) and not np.isnan(values[row]):
                value, sharp = np.arcsinh(values[row]), 1 / (_JUST_NOW + age) ** 3
                sums[i, _WEIGHT] += long_run
                sums[i, _WEIGHED] += long_run * value
                sums[i, _SHARP_WEIGHT] += sharp
                sums[i, _SHARPLY_WEIGHED] += sharp * value
                sums[i, _TOTAL] += recent * values[row]
