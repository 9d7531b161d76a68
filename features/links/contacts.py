"""Each node's contacts in order of time, and what is read from the latest of them."""

from typing import NamedTuple

import numpy as np

from spreadcast.core.kernels import kernel
from spreadcast.features.streams import first_not_before, group

PATHS = (
    "forward_path",  # source → x → target
    "backward_path",  # source ← x ← target
    "shared_targets",  # source → x ← target
    "shared_sources",  # source ← x → target
    "two_step_walk",
    "same_time_contacts",
    "three_step_walk",
    "three_step_paths",
    "common_neighbours",
    "resource_allocation",
    "jaccard",
)
# Reading a bounded number of contacts keeps a hub as cheap as any other node.
_RECENT, _PARTNERS, _FAN = 64, 256, 24
_SENT, _RECEIVED, _AGE, _TWO_STEP, _TWO_STEP_RAW, _IS_PARTNER = range(6)
_SCRATCH_ROWS = _RECENT + _PARTNERS + _FAN * _FAN


class Contacts(NamedTuple):
    start: np.ndarray  # node v owns the rows start[v]:start[v + 1]
    time: np.ndarray
    partner: np.ndarray
    received: np.ndarray


def build_contacts(
    source: np.ndarray, target: np.ndarray, time: np.ndarray, node_count: int
) -> Contacts:
    start, rows = group(np.column_stack([source, target]).ravel(), node_count)
    partner = np.column_stack([target, source]).ravel()[rows]
    return Contacts(start, time[rows // 2], partner, (rows % 2).astype(np.uint8))


@kernel
def _latest(contacts: Contacts, node: int, moment: float, most: int) -> tuple[int, int]:
    low = contacts.start[node]
    end = first_not_before(contacts.time, low, contacts.start[node + 1], moment)
    return max(low, end - most), end


@kernel
def recent_neighbours(
    contacts: Contacts, nodes: np.ndarray, moment: float, count: int
) -> np.ndarray:
    """Each node's latest `count` distinct partners, padded with -1."""
    found = np.full((len(nodes), count), -1, np.int32)
    for i, node in enumerate(nodes):
        low, end = _latest(contacts, node, moment, 8 * count)
        filled = 0
        for row in range(end - 1, low - 1, -1):
            is_new = filled < count
            for k in range(filled):
                is_new &= found[i, k] != contacts.partner[row]
            if is_new:
                found[i, filled] = contacts.partner[row]
                filled += 1
    return found


@kernel(fastmath=True)
def _spread(
    recent: Contacts, node: int, moment: float, window: float, marks: np.ndarray, used: np.ndarray
) -> tuple[int, float]:
    """Mark what lies one and two steps from a node. Gives the rows used and its total weight."""
    time, partner, received = recent.time, recent.partner, recent.received
    low, end = _latest(recent, node, moment, _RECENT)
    count, total = 0, 1e-9
    for row in range(low, end):
        near, age = partner[row], (moment - time[row]) / window
        marks[near, received[row]] += 1 / (1 + age)
        marks[near, _AGE] = age
        total += 1 / (1 + age)
        used[count] = near
        count += 1
        if row >= end - _FAN:
            far_low, far_end = _latest(recent, partner[row], moment, _FAN)
            far_total = 1e-9
            for far in range(far_low, far_end):
                far_total += window / (window + moment - time[far])
            for far in range(far_low, far_end):
                weight = window / (window + moment - time[far]) / (1 + age)
                marks[partner[far], _TWO_STEP] += weight / far_total
                marks[partner[far], _TWO_STEP_RAW] += weight
                used[count] = partner[far]
                count += 1
    return count, total


@kernel(inline="always")
def _clear(marks: np.ndarray, used: np.ndarray, count: int) -> None:
    for i in range(count):
        for column in range(marks.shape[1]):
            marks[used[i], column] = 0


def scratch_for(contacts: Contacts) -> np.ndarray:
    # NumPy's zeros cost nothing until they are touched, however many nodes there are.
    return np.zeros((len(contacts.start) - 1, 6), np.float32)


@kernel(fastmath=True)
def path_features(
    recent: Contacts,
    partners: Contacts,
    source: np.ndarray,
    target: np.ndarray,
    moments: np.ndarray,
    window: float,
    marks: np.ndarray,
) -> np.ndarray:
    """PATHS for each pair; fastest where pairs with one source follow each other.

    A contact of age a weighs 1 / (1 + a / window). `partners` lists first contacts only.
    """
    values = np.zeros((len(source), len(PATHS)), np.float32)
    used = np.empty(_SCRATCH_ROWS, np.int32)
    time, partner, received, partner_of = (
        recent.time,
        recent.partner,
        recent.received,
        partners.partner,
    )
    count, total, degree = 0, 1.0, 0
    for i in range(len(source)):
        moment = moments[i]
        if i == 0 or source[i] != source[i - 1] or moment != moments[i - 1]:
            _clear(marks, used, count)
            count, total = _spread(recent, source[i], moment, window, marks, used)
            low, end = _latest(partners, source[i], moment, _PARTNERS)
            degree = end - low
            for row in range(low, end):
                marks[partner_of[row], _IS_PARTNER] = -1
                used[count] = partner_of[row]
                count += 1

        low, end = _latest(recent, target[i], moment, _RECENT)
        target_total, walk, paths = 1e-9, 0.0, 0.0
        for row in range(low, end):
            near, age = partner[row], (moment - time[row]) / window
            weight = 1 / (1 + age)
            target_total += weight
            if near != source[i]:
                walk += weight * marks[near, _TWO_STEP]
                paths += weight * marks[near, _TWO_STEP_RAW]
            sent, got = marks[near, _SENT], marks[near, _RECEIVED]
            if sent + got > 0:
                values[i, 0 if received[row] else 2] += 10 * weight * sent
                values[i, 3 if received[row] else 1] += 10 * weight * got
                values[i, 5] += 100 * weight / (1 + 1000 * abs(age - marks[near, _AGE]))
        values[i, 4] = 1e4 * marks[target[i], _TWO_STEP] / total
        values[i, 6] = 1e4 * walk / total / target_total
        values[i, 7] = paths

        low, end = _latest(partners, target[i], moment, _PARTNERS)
        for row in range(low, end):
            near = partner_of[row]
            if marks[near, _IS_PARTNER]:
                if marks[near, _IS_PARTNER] < 0:
                    first, last = _latest(partners, partner_of[row], moment, 1 << 40)
                    marks[near, _IS_PARTNER] = 1 / (last - first)
                values[i, 8] += 1
                values[i, 9] += 100 * marks[near, _IS_PARTNER]
        values[i, 10] = 100 * values[i, 8] / max(1, degree + end - low - values[i, 8])
    return values


@kernel
def two_step_neighbours(
    recent: Contacts, nodes: np.ndarray, moment: float, window: float, most: int, marks: np.ndarray
) -> np.ndarray:
    """Where a two-step walk from each node most likely ends, padded with -1."""
    found = np.full((len(nodes), most), -1, np.int32)
    used = np.empty(_SCRATCH_ROWS, np.int32)
    best = np.zeros(most, np.float32)
    for i, node in enumerate(nodes):
        count, _ = _spread(recent, node, moment, window, marks, used)
        best[:] = 0
        for far in used[:count]:
            weight, marks[far, _TWO_STEP] = marks[far, _TWO_STEP], 0
            if far == node or weight <= best[-1]:
                continue
            place = most - 1
            while place and best[place - 1] < weight:
                best[place], found[i, place] = best[place - 1], found[i, place - 1]
                place -= 1
            best[place], found[i, place] = weight, far
        _clear(marks, used, count)
    return found
