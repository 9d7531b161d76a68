"""Each node's contacts in order of time, and what is read from the latest of them."""

from typing import NamedTuple

import numpy as np

from spreadcast.core.kernels import kernel, kernel_step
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
_FORWARD, _BACKWARD, _SHARED_TARGETS, _SHARED_SOURCES, _TWO_STEP_WALK, _SAME_TIME = range(6)
_THREE_STEP_WALK, _THREE_STEP_PATHS, _COMMON, _RESOURCE, _JACCARD = range(6, len(PATHS))

# The features pass through log(1 + x). These gains keep their usual values apart from 0 there.
_PATH_GAIN = 10
_SHARE_GAIN = 100
_WALK_GAIN = 1e4
_SAME_TIME_SHARPNESS = 1000  # contacts a thousandth of a window apart count half

# Reading a bounded number of contacts keeps a hub as cheap as any other node.
_RECENT = 64  # contacts of each end
_PARTNERS = 256  # first contacts of each end
_FAN = 24  # contacts that a two-step walk follows at each step
_CONTACTS_PER_NEIGHBOUR = 8  # that are searched for distinct partners
ALL = 1 << 40
_SCRATCH_ROWS = _RECENT + _PARTNERS + _FAN * _FAN

# Columns of `marks`, which holds what is known of each node near the source.
_MARKS = 6
_SENT, _RECEIVED, _AGE, _TWO_STEP, _TWO_STEP_RAW, _IS_PARTNER = range(_MARKS)
_DEGREE_UNKNOWN = -1  # in _IS_PARTNER, until it is replaced by 1 / degree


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


@kernel_step
def latest_rows(contacts: Contacts, node: int, as_of: float, most: int) -> tuple[int, int]:
    low = contacts.start[node]
    end = first_not_before(contacts.time, low, contacts.start[node + 1], as_of)
    return max(low, end - most), end


@kernel
def recent_neighbours(
    contacts: Contacts, nodes: np.ndarray, as_of: float, count: int
) -> np.ndarray:
    """Each node's latest `count` distinct partners, padded with -1."""
    found = np.full((len(nodes), count), -1, np.int32)
    for i, node in enumerate(nodes):
        low, end = latest_rows(contacts, node, as_of, _CONTACTS_PER_NEIGHBOUR * count)
        filled = 0
        for row in range(end - 1, low - 1, -1):
            is_new = filled < count
            for k in range(filled):
                is_new &= found[i, k] != contacts.partner[row]
            if is_new:
                found[i, filled] = contacts.partner[row]
                filled += 1
    return found


@kernel_step
def _spread(
    recent: Contacts, node: int, as_of: float, window: float, marks: np.ndarray, used: np.ndarray
) -> tuple[int, float]:
    """Mark what lies one and two steps from a node. Gives the rows used and its total weight."""
    _, time, partner, received = recent
    low, end = latest_rows(recent, node, as_of, _RECENT)
    count, total = 0, 1e-9
    for row in range(low, end):
        near = partner[row]
        age = (as_of - time[row]) / window
        marks[near, received[row]] += 1 / (1 + age)
        marks[near, _AGE] = age
        total += 1 / (1 + age)
        used[count] = near
        count += 1
        if row >= end - _FAN:
            far_low, far_end = latest_rows(recent, partner[row], as_of, _FAN)
            far_total = 1e-9
            for far in range(far_low, far_end):
                far_total += window / (window + as_of - time[far])
            for far in range(far_low, far_end):
                weight = window / (window + as_of - time[far]) / (1 + age)
                marks[partner[far], _TWO_STEP] += weight / far_total
                marks[partner[far], _TWO_STEP_RAW] += weight
                used[count] = partner[far]
                count += 1
    return count, total


@kernel_step
def clear_marks(marks: np.ndarray, used: np.ndarray, count: int) -> None:
    for i in range(count):
        for column in range(marks.shape[1]):
            marks[used[i], column] = 0


def scratch_for(contacts: Contacts) -> np.ndarray:
    # NumPy's zeros cost nothing until they are touched, however many nodes there are.
    return np.zeros((len(contacts.start) - 1, _MARKS), np.float32)


@kernel(fastmath=True)
def path_features(
    recent: Contacts,
    partners: Contacts,
    source: np.ndarray,
    target: np.ndarray,
    times: np.ndarray,
    window: float,
    marks: np.ndarray,
) -> np.ndarray:
    """PATHS for each pair as of its time; fastest where pairs with one source follow each other.

    A contact of age a weighs 1 / (1 + a / window). `partners` lists first contacts only.
    """
    values = np.zeros((len(source), len(PATHS)), np.float32)
    used = np.empty(_SCRATCH_ROWS, np.int32)
    _, time, partner, received = recent
    partner_of = partners.partner
    count, total, degree = 0, 1.0, 0
    for i in range(len(source)):
        as_of = times[i]
        if i == 0 or source[i] != source[i - 1] or as_of != times[i - 1]:
            clear_marks(marks, used, count)
            count, total = _spread(recent, source[i], as_of, window, marks, used)
            low, end = latest_rows(partners, source[i], as_of, _PARTNERS)
            degree = end - low
            for row in range(low, end):
                marks[partner_of[row], _IS_PARTNER] = _DEGREE_UNKNOWN
                used[count] = partner_of[row]
                count += 1

        low, end = latest_rows(recent, target[i], as_of, _RECENT)
        target_total, walk, paths = 1e-9, 0.0, 0.0
        for row in range(low, end):
            near = partner[row]
            age = (as_of - time[row]) / window
            weight = 1 / (1 + age)
            target_total += weight
            if near != source[i]:
                walk += weight * marks[near, _TWO_STEP]
                paths += weight * marks[near, _TWO_STEP_RAW]
            sent, heard = marks[near, _SENT], marks[near, _RECEIVED]
            if sent + heard > 0:
                values[i, _FORWARD if received[row] else _SHARED_TARGETS] += (
                    _PATH_GAIN * weight * sent
                )
                values[i, _SHARED_SOURCES if received[row] else _BACKWARD] += (
                    _PATH_GAIN * weight * heard
                )
                apart = abs(age - marks[near, _AGE])
                values[i, _SAME_TIME] += _SHARE_GAIN * weight / (1 + _SAME_TIME_SHARPNESS * apart)
        values[i, _TWO_STEP_WALK] = _WALK_GAIN * marks[target[i], _TWO_STEP] / total
        values[i, _THREE_STEP_WALK] = _WALK_GAIN * walk / total / target_total
        values[i, _THREE_STEP_PATHS] = paths

        low, end = latest_rows(partners, target[i], as_of, _PARTNERS)
        for row in range(low, end):
            near = partner_of[row]
            if marks[near, _IS_PARTNER]:
                if marks[near, _IS_PARTNER] < 0:
                    first, last = latest_rows(partners, partner_of[row], as_of, ALL)
                    marks[near, _IS_PARTNER] = 1 / (last - first)
                values[i, _COMMON] += 1
                values[i, _RESOURCE] += _SHARE_GAIN * marks[near, _IS_PARTNER]
        either = degree + end - low - values[i, _COMMON]
        values[i, _JACCARD] = _SHARE_GAIN * values[i, _COMMON] / max(1, either)
    return values


@kernel
def two_step_neighbours(
    recent: Contacts, nodes: np.ndarray, as_of: float, window: float, most: int, marks: np.ndarray
) -> np.ndarray:
    """Where a two-step walk from each node most likely ends, padded with -1."""
    found = np.full((len(nodes), most), -1, np.int32)
    used = np.empty(_SCRATCH_ROWS, np.int32)
    for i, node in enumerate(nodes):
        count, _ = _spread(recent, node, as_of, window, marks, used)
        marks[node, _TWO_STEP] = 0
        take_heaviest(marks, used, count, _TWO_STEP, found[i])
        clear_marks(marks, used, count)
    return found


@kernel
def take_heaviest(
    marks: np.ndarray, used: np.ndarray, count: int, column: int, found: np.ndarray
) -> None:
    """Fill `found` with the used nodes whose marks in one column are highest, and clear those."""
    best = np.zeros(len(found), np.float32)
    for node in used[:count]:
        weight = marks[node, column]
        marks[node, column] = 0  # a node that is listed twice counts once
        if weight <= best[-1]:
            continue
        place = len(found) - 1
        while place and best[place - 1] < weight:
            best[place], found[place] = best[place - 1], found[place - 1]
            place -= 1
        best[place], found[place] = weight, node
