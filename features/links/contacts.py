"""Each node's contacts in order of time, and what is read from the latest of them."""

from typing import NamedTuple

import numpy as np

from spreadcast.core.kernels import kernel, kernel_step
from spreadcast.core.scratch import scratch
from spreadcast.features.grouping import group_within
from spreadcast.features.timelines import ALL, Rows, Tail, add_row, rows_before, time_at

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
_RECENT = np.int64(64)  # contacts of each end
_PARTNERS = np.int64(256)  # first contacts of each end
_FAN = np.int64(24)  # contacts that a two-step walk follows at each step
_CONTACTS_PER_NEIGHBOUR = 8  # that are searched for distinct partners
_FILTER_SIZE = 1 << 14
_SCRATCH_ROWS = _RECENT + _PARTNERS + _FAN * _FAN

# Columns of `marks`, which holds what is known of each node near the source.
_MARKS = 6
_SENT, _RECEIVED, _AGE, _TWO_STEP, _TWO_STEP_RAW, _IS_PARTNER = range(_MARKS)
_DEGREE_UNKNOWN = -1  # in _IS_PARTNER, until it is replaced by 1 / degree


_PARTNER, _IS_RECEIVED = range(2)  # columns of a tail's values


class Contacts(NamedTuple):
    start: np.ndarray  # node v owns the frozen rows start[v]:start[v + 1]
    time: np.ndarray
    partner: np.ndarray
    received: np.ndarray
    tail: Tail

    @classmethod
    def frozen(cls, arrays: list[np.ndarray]) -> "Contacts":
        return cls._make([*arrays, Tail.empty(2, np.int32)])


def build_contacts(
    source: np.ndarray, target: np.ndarray, time: np.ndarray, nodes: range
) -> list[np.ndarray]:
    """The frozen arrays of some nodes' contacts."""
    owners = np.column_stack([source, target]).ravel()
    start, rows = group_within(owners, nodes)
    partner = np.column_stack([target, source]).ravel()[rows]
    return [start, time[rows // 2], partner, (rows % 2).astype(np.uint8)]


@kernel
def add_contacts(tail: Tail, ends: np.ndarray, time: np.ndarray) -> None:
    """Add to a tail that has room. `ends` has each event's source and then its target."""
    for place, node in enumerate(ends):
        row = add_row(tail, node, time[place // 2])
        tail.values[row, _PARTNER] = ends[place ^ 1]
        tail.values[row, _IS_RECEIVED] = place % 2


@kernel_step
def partner_at(contacts: Contacts, rows: Rows, row: int) -> int:
    if row < rows.split:
        return contacts.partner[row]
    return contacts.tail.values[row + rows.shift, _PARTNER]


@kernel_step
def received_at(contacts: Contacts, rows: Rows, row: int) -> int:
    if row < rows.split:
        return contacts.received[row]
    return contacts.tail.values[row + rows.shift, _IS_RECEIVED]


@kernel
def recent_neighbours(
    contacts: Contacts, nodes: np.ndarray, as_of: float, count: int
) -> np.ndarray:
    """Each node's latest `count` distinct partners, padded with -1."""
    found = np.full((len(nodes), count), -1, np.int32)
    for i, node in enumerate(nodes):
        rows = rows_before(contacts, node, as_of, _CONTACTS_PER_NEIGHBOUR * count)
        filled = 0
        for row in range(rows.end - 1, rows.low - 1, -1):
            if filled == count:
                break
            partner, is_new = partner_at(contacts, rows, row), True
            for k in range(filled):
                is_new &= found[i, k] != partner
            if is_new:
                found[i, filled] = partner
                filled += 1
    return found


@kernel_step
def _spread(
    recent: Contacts, node: int, as_of: float, window: float, marks: np.ndarray, used: np.ndarray
) -> tuple[int, float]:
    """Mark what lies one and two steps from a node. Gives the rows used and its total weight."""
    rows = rows_before(recent, node, as_of, _RECENT)
    count, total = 0, 1e-9
    for row in range(rows.low, rows.end):
        near = partner_at(recent, rows, row)
        age = (as_of - time_at(recent, rows, row)) / window
        marks[near, received_at(recent, rows, row)] += 1 / (1 + age)
        marks[near, _AGE] = age
        total += 1 / (1 + age)
        used[count] = near
        count += 1
        if row >= rows.end - _FAN:
            fan = rows_before(recent, near, as_of, _FAN)
            far_total = 1e-9
            for step in range(fan.low, fan.end):
                far_total += window / (window + as_of - time_at(recent, fan, step))
            for step in range(fan.low, fan.end):
                far = partner_at(recent, fan, step)
                weight = window / (window + as_of - time_at(recent, fan, step)) / (1 + age)
                marks[far, _TWO_STEP] += weight / far_total
                marks[far, _TWO_STEP_RAW] += weight
                used[count] = far
                count += 1
    return count, total


@kernel_step
def clear_marks(marks: np.ndarray, used: np.ndarray, count: int) -> None:
    for i in range(count):
        for column in range(marks.shape[1]):
            marks[used[i], column] = 0


def scratch_for(contacts: Contacts) -> np.ndarray:
    """This thread's `marks`, with a row for each node. A kernel must leave them all 0."""
    nodes = max(len(contacts.start), len(contacts.tail.places))
    return scratch("marks", nodes, _MARKS, np.float32)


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
    # Most nodes are not marked. This tells so from the core's cache, where `marks` does not fit.
    may_be_marked = np.zeros(_FILTER_SIZE, np.bool_)
    count, total, degree = 0, 1.0, 0
    for i in range(len(source)):
        as_of = times[i]
        if i == 0 or source[i] != source[i - 1] or as_of != times[i - 1]:
            clear_marks(marks, used, count)
            for place in range(count):
                may_be_marked[used[place] & (_FILTER_SIZE - 1)] = False
            count, total = _spread(recent, source[i], as_of, window, marks, used)
            rows = rows_before(partners, source[i], as_of, _PARTNERS)
            degree = rows.end - rows.low
            for row in range(rows.low, rows.end):
                used[count] = partner_at(partners, rows, row)
                marks[used[count], _IS_PARTNER] = _DEGREE_UNKNOWN
                count += 1
            for place in range(count):
                may_be_marked[used[place] & (_FILTER_SIZE - 1)] = True

        rows = rows_before(recent, target[i], as_of, _RECENT)
        target_total, walk, paths = 1e-9, 0.0, 0.0
        for row in range(rows.low, rows.end):
            near = partner_at(recent, rows, row)
            age = (as_of - time_at(recent, rows, row)) / window
            weight = 1 / (1 + age)
            target_total += weight
            if not may_be_marked[near & (_FILTER_SIZE - 1)]:
                continue
            if near != source[i]:
                walk += weight * marks[near, _TWO_STEP]
                paths += weight * marks[near, _TWO_STEP_RAW]
            sent, heard = marks[near, _SENT], marks[near, _RECEIVED]
            if sent + heard > 0:
                received = received_at(recent, rows, row)
                values[i, _FORWARD if received else _SHARED_TARGETS] += _PATH_GAIN * weight * sent
                values[i, _SHARED_SOURCES if received else _BACKWARD] += _PATH_GAIN * weight * heard
                apart = abs(age - marks[near, _AGE])
                values[i, _SAME_TIME] += _SHARE_GAIN * weight / (1 + _SAME_TIME_SHARPNESS * apart)
        values[i, _TWO_STEP_WALK] = _WALK_GAIN * marks[target[i], _TWO_STEP] / total
        values[i, _THREE_STEP_WALK] = _WALK_GAIN * walk / total / target_total
        values[i, _THREE_STEP_PATHS] = paths

        rows = rows_before(partners, target[i], as_of, _PARTNERS)
        for row in range(rows.low, rows.end):
            near = partner_at(partners, rows, row)
            if may_be_marked[near & (_FILTER_SIZE - 1)] and marks[near, _IS_PARTNER]:
                if marks[near, _IS_PARTNER] < 0:
                    theirs = rows_before(partners, near, as_of, ALL)
                    marks[near, _IS_PARTNER] = 1 / (theirs.end - theirs.low)
                values[i, _COMMON] += 1
                values[i, _RESOURCE] += _SHARE_GAIN * marks[near, _IS_PARTNER]
        either = degree + rows.end - rows.low - values[i, _COMMON]
        values[i, _JACCARD] = _SHARE_GAIN * values[i, _COMMON] / max(1, either)
    clear_marks(marks, used, count)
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
