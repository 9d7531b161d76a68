"""The chronological split of every backtest but the link model's, which has its own schedule."""

import numpy as np

from spreadcast.graphs.cascades import Cascades

HELD_OUT_SHARE = 0.2


def first_held_out(count: int, fifths: int = 1) -> int:
    """Of things in order of time, the position from which the last fifth is held out.

    A model that is chosen among several is chosen on the fifth before, which `fifths=2` gives.

    >>> first_held_out(10), first_held_out(10, fifths=2)
    (8, 6)
    """
    return int(count * (1 - fifths * HELD_OUT_SHARE))


def rows_before(cascades: Cascades, cascade: int) -> np.ndarray:
    """Which rows precede a cascade. Cascades on clocks of their own are taken in their order."""
    if np.ptp(cascades.began):
        return cascades.time < cascades.began[cascade]
    return cascades.cascade < cascade
