"""Numbering many millions of texts, several times faster than Arrow's dictionary encoding.

The time goes in waiting for memory. So a block's table slots are all read before any is needed,
which lets the processor fetch them together.
"""

import numpy as np
import pyarrow as pa

from spreadcast.core.kernels import kernel
from spreadcast.core.parallel import in_parallel

_BLOCK, _PART = 128, 1 << 18


def intern(column: pa.ChunkedArray) -> tuple[np.ndarray, pa.Array]:
    """Each cell's index into the distinct texts, and those texts. No cell may be missing."""
    half, codes = len(column) // 2, np.empty(len(column), np.int32)
    halves = (column[:half], codes[:half]), (column[half:], codes[half:])
    first, second = in_parallel(lambda part: _intern(*part), halves)
    merged = np.empty(len(first) + len(second), np.int32)
    values = _intern(pa.chunked_array([first, second]), merged)
    codes[half:] = merged[len(first) :][codes[half:]]
    return codes, values


def _intern(column: pa.ChunkedArray, codes: np.ndarray) -> pa.Array:
    done = count = 0
    slots, ends, store = np.zeros(2, np.int64), np.zeros(1, np.int32), np.zeros(0, np.uint8)
    for part in (c[at : at + _PART] for c in column.chunks for at in range(0, len(c), _PART)):
        offsets = np.frombuffer(part.buffers()[1], np.int32)[
            part.offset : part.offset + len(part) + 1
        ]
        data = np.frombuffer(part.buffers()[2] or b"", np.uint8)
        if 3 * (count + len(part)) > 2 * len(slots):
            slots = _regrown(slots, 1 << (3 * (count + len(part))).bit_length())
            ends = np.pad(ends, (0, len(slots) - len(ends)))
        if (needed := int(ends[count]) + int(offsets[-1] - offsets[0])) > len(store):
            store = np.concatenate([store, np.empty(2 * needed - len(store), np.uint8)])
        count = _number(offsets, data, slots, ends, store, count, codes[done : done + len(part)])
        done += len(part)
    buffers = pa.py_buffer(ends[: count + 1].copy()), pa.py_buffer(store[: ends[count]].copy())
    return pa.StringArray.from_buffers(count, *buffers)


@kernel
def _regrown(slots: np.ndarray, size: int) -> np.ndarray:
    grown = np.zeros(size, np.int64)
    for slot in slots:
        if slot:
            at = (slot >> 32) & (size - 1)
            while grown[at]:
                at = (at + 1) & (size - 1)
            grown[at] = slot
    return grown


@kernel
def _number(
    offsets: np.ndarray,
    data: np.ndarray,
    slots: np.ndarray,
    ends: np.ndarray,
    store: np.ndarray,
    count: int,
    codes: np.ndarray,
) -> int:
    """A slot holds a text's hash above its code plus one. Text c is store[ends[c]:ends[c + 1]]."""
    mask, hashes, fetched = len(slots) - 1, np.empty(_BLOCK, np.int64), np.zeros(_BLOCK, np.int64)
    for first in range(0, len(codes), _BLOCK):
        size = min(_BLOCK, len(codes) - first)
        for i in range(size):
            value = np.uint64(0)
            for byte in range(np.uint64(offsets[first + i]), np.uint64(offsets[first + i + 1])):
                value = value * np.uint64(257) + data[byte]
            hashes[i] = (value ^ value >> np.uint64(29)) * np.uint64(
                0x9E3779B97F4A7C15
            ) >> np.uint64(33)
        for i in range(size):
            fetched[i] = slots[np.uint64(hashes[i] & mask)] & 0xFFFFFFFF
        for i in range(size):
            fetched[i] = ends[np.uint64(max(fetched[i] - 1, 0))]
        for i in range(size if len(store) else 0):
            codes[first + i] = store[np.uint64(min(fetched[i], len(store) - 1))]
        for i in range(size):
            begin, length, at = (
                offsets[first + i],
                offsets[first + i + 1] - offsets[first + i],
                hashes[i] & mask,
            )
            while slots[np.uint64(at)]:
                slot = slots[np.uint64(at)]
                code = np.uint64((slot & 0xFFFFFFFF) - 1)
                if slot >> 32 == hashes[i] and ends[code + np.uint64(1)] - ends[code] == length:
                    differs, own, other = 0, np.uint64(begin), np.uint64(ends[code])
                    for k in range(np.uint64(length)):
                        differs |= data[own + k] ^ store[other + k]
                    if not differs:
                        break
                at = (at + 1) & mask
            if not slots[np.uint64(at)]:
                for place in range(length):
                    store[ends[count] + place] = data[begin + place]
                ends[count + 1] = ends[count] + length
                count += 1
                slots[at] = hashes[i] << 32 | count
            codes[first + i] = (slots[np.uint64(at)] & 0xFFFFFFFF) - 1
    return count
