"""Random numbers addressed by run and by what they decide, not by when they are drawn.

So runs can be shared among any number of workers, and two scenarios meet the same luck.
"""

import numpy as np

from spreadcast.core.kernels import kernel

CERTAIN = 2**32  # a draw is below it, and a chance p is the threshold p * CERTAIN
# What a key is for. Each purpose meets other luck.
SIMULATING, MATCHING, SCORING, SEARCHING, MEASURING, CONFIRMING = range(6)
_STEP = np.uint64(0x9E3779B97F4A7C15)


@kernel(fastmath=True, forceinline=True)
def _mixed(key: np.uint64, index: int) -> np.uint64:
    """SplitMix64's output for the position `index` of the stream `key` (Steele et al., 2014)."""
    z = key + np.uint64(index + 1) * _STEP
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    return (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)


@kernel(fastmath=True, forceinline=True)
def subkey(key: np.uint64, index: int) -> np.uint64:
    z = _mixed(key, index)
    return z ^ (z >> np.uint64(31))


@kernel(fastmath=True, forceinline=True)
def draw(key: np.uint64, index: int) -> np.int64:
    return np.int64(_mixed(key, index) >> np.uint64(32))


def thresholds(chances: np.ndarray) -> np.ndarray:
    return np.round(np.clip(chances, 0, 1) * CERTAIN).astype(np.int64)


def key_of(seed: int, *purposes: int) -> np.uint64:
    return np.random.SeedSequence([seed, *purposes]).generate_state(1, np.uint64)[0]
