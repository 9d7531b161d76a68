"""Pairs of nodes as single integers."""

import numpy as np


def pair_keys(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    return source.astype(np.int64) << 32 | target


def every_pair(sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
    return pair_keys(sources[:, None], targets).ravel()


def first_targets(sources: np.ndarray, targets: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Each source with as many of the first targets as `counts` gives it."""
    places = np.arange(counts.sum()) - np.repeat(counts.cumsum() - counts, counts)
    return pair_keys(np.repeat(sources, counts), targets[places])


def split_keys(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return (keys >> 32).astype(np.int32), keys.astype(np.int32)


def reverse_keys(keys: np.ndarray) -> np.ndarray:
    return pair_keys(*split_keys(keys)[::-1])


def places_by_source(keys: np.ndarray) -> np.ndarray:
    """Each pair's place among those of its source, from 0. The sources must be in order."""
    source = split_keys(keys)[0]
    return np.arange(len(source)) - np.searchsorted(source, source)


def distinct(keys: np.ndarray) -> np.ndarray:
    # np.unique hashes integers before it sorts them, which is several times slower.
    keys = np.sort(keys)
    return keys[np.append(True, keys[1:] != keys[:-1])] if len(keys) else keys


def positions(sorted_keys: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Where each key is among the sorted ones, or -1."""
    if not len(sorted_keys):
        return np.full(len(keys), -1)
    found = np.minimum(np.searchsorted(sorted_keys, keys), len(sorted_keys) - 1)
    return np.where(sorted_keys[found] == keys, found, -1)
