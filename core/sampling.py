"""Keeping work bounded by looking at a few of many things."""

import numpy as np


def evenly_spaced(count: int, most: int) -> np.ndarray:
    """At most `most` of the positions below `count`, the first and the last among them.

    >>> evenly_spaced(10, 4).tolist()
    [0, 3, 6, 9]
    """
    return np.linspace(0, count - 1, most).astype(int) if count > most else np.arange(count)
