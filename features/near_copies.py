"""Texts that are nearly the same, in any script, without comparing every pair.

A text is the set of its shingles: each run of five letters, or of two Chinese, Japanese or Korean
characters. Two texts are copies if half of all their shingles are in both (Jaccard's index).
MinHash puts likely copies in one bucket, and only those are compared, exactly.
"""

import re
import unicodedata
from typing import NamedTuple, Self

import numpy as np

from spreadcast.core.kernels import kernel
from spreadcast.graphs.keys import distinct

_SIMILAR = 0.5
_SIMILAR_DESPITE_NUMBERS = 0.8  # reports from one template differ in little but their numbers
_SHINGLE = 5  # letters
_SHORTEST = 24  # letters; anyone may write "Good morning, everyone"
_FIRST_WIDE = 0x2E80  # from here on, a character is a syllable or a word
_WIDE = 3  # letters, that such a character stands for
# A pair at the threshold shares a bucket with the chance 1 - (1 - 0.5³)⁴⁰ = 99.5%.
_BANDS = 40
_HASHES_IN_BAND = 3
_COMPARED = 4  # earlier texts of the bucket, which keeps a crowded one linear
_MULTIPLIERS = np.random.SeedSequence(0).generate_state(_BANDS * _HASHES_IN_BAND) | np.uint32(1)
_SCRAMBLE = np.uint64(0x9E3779B97F4A7C15)
_HASH_BITS = 32
_SPACE = ord(" ")
_NOT_LETTERS = re.compile(r"[\W_]+")
_NUMBER = re.compile(r"\d+")


class _Sets(NamedTuple):
    """Text t has the sorted hashes items[start[t]:start[t + 1]]."""

    items: np.ndarray
    start: np.ndarray

    @classmethod
    def of(cls, texts: list[str], of_words: bool) -> Self:
        """The texts' shingles, or their words."""
        characters = np.frombuffer("".join(texts).encode("utf-32-le"), np.uint32)
        ends = np.cumsum([len(text) for text in texts], dtype=np.int64)
        found = distinct(_hashed(characters, ends, of_words))
        start = found.searchsorted(np.arange(len(texts) + 1) << _HASH_BITS)
        return cls(found.astype(np.uint32), start)


def near_copies(texts: list[str]) -> np.ndarray:
    """Two rows of positions: enough pairs of copies to connect each text with all of its own."""
    plain = [unicodedata.normalize("NFKC", text).casefold() for text in texts]
    shingles = _Sets.of([_NOT_LETTERS.sub("", text) for text in plain], of_words=False)
    numbers = _Sets.of([" ".join(_NUMBER.findall(text)) for text in plain], of_words=True)
    long_enough = np.flatnonzero(np.diff(shingles.start))
    leader = np.arange(len(texts))
    for multipliers in _MULTIPLIERS.reshape(_BANDS, -1):
        bucket = _buckets(shingles, long_enough, multipliers)
        order = np.argsort(bucket, kind="stable")
        _join_copies(shingles, numbers, long_enough[order], bucket[order], leader)
    return np.array([np.arange(len(texts)), leader])


@kernel
def _hashed(characters: np.ndarray, ends: np.ndarray, of_words: bool) -> np.ndarray:
    """Each item's hash, with its text's number above it. A text that is too short has none."""
    items = np.empty(len(characters), np.int64)
    size = 0
    for text in range(len(ends)):
        own = characters[ends[text - 1] if text else 0 : ends[text]]
        if of_words or len(own) + (_WIDE - 1) * (own >= _FIRST_WIDE).sum() >= _SHORTEST:
            for first in range(len(own)):
                if of_words and first and own[first - 1] != _SPACE:
                    continue
                code, letters = np.uint64(0), 0
                for character in own[first:]:
                    if character == _SPACE or (letters >= _SHINGLE and not of_words):
                        break
                    code = (code ^ (code >> np.uint64(29)) ^ np.uint64(character)) * _SCRAMBLE
                    letters += _WIDE if character >= _FIRST_WIDE else 1
                if of_words or letters >= _SHINGLE:
                    items[size] = text << _HASH_BITS | np.int64(code >> np.uint64(_HASH_BITS))
                    size += 1
    return items[:size]


@kernel
def _buckets(shingles: _Sets, texts: np.ndarray, multipliers: np.ndarray) -> np.ndarray:
    """One number from each text's least shingle under each of a few orders."""
    bucket = np.zeros(len(texts), np.uint64)
    for place, text in enumerate(texts):
        own = shingles.items[shingles.start[text] : shingles.start[text + 1]]
        for multiplier in multipliers:
            least = np.uint32(0xFFFFFFFF)
            for item in range(len(own)):
                least = min(least, np.uint32(own[item] * multiplier))
            bucket[place] = (bucket[place] + np.uint64(least)) * _SCRAMBLE
    return bucket


@kernel
def _join_copies(
    shingles: _Sets, numbers: _Sets, texts: np.ndarray, bucket: np.ndarray, leader: np.ndarray
) -> None:
    for place, text in enumerate(texts):
        for earlier in range(max(0, place - _COMPARED), place):
            if bucket[earlier] != bucket[place]:
                continue
            other = texts[earlier]
            one, another = _top(leader, text), _top(leader, other)
            if one != another and _are_copies(shingles, numbers, text, other):
                leader[max(one, another)] = min(one, another)


@kernel
def _top(leader: np.ndarray, text: int) -> int:
    while leader[text] != text:
        leader[text] = leader[leader[text]]
        text = leader[text]
    return text


@kernel
def _are_copies(shingles: _Sets, numbers: _Sets, text: int, other: int) -> bool:
    both, own, others = _overlap(shingles, text, other)
    similarity = both / (both + own + others)
    if similarity < _SIMILAR:
        return False
    _, own, others = _overlap(numbers, text, other)
    return similarity >= _SIMILAR_DESPITE_NUMBERS or not (own and others)


@kernel
def _overlap(sets: _Sets, text: int, other: int) -> tuple[int, int, int]:
    """How many items both have, only the text has, and only the other has."""
    items, start = sets
    left, right, both = start[text], start[other], 0
    while left < start[text + 1] and right < start[other + 1]:
        one, another = items[left], items[right]
        both += one == another
        left += one <= another
        right += one >= another
    return both, start[text + 1] - start[text] - both, start[other + 1] - start[other] - both
