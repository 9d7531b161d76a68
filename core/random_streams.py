"""Random numbers that no later event, and no number of cores, can change."""

import numpy as np


def random_stream(seed: int, purpose: str, as_of: float = 0.0) -> np.random.Generator:
    """Random numbers that depend only on the seed, on what they are for and on the time."""
    return np.random.default_rng([seed, int(np.float64(as_of).view(np.uint64)), *purpose.encode()])
