"""A model knows nothing of a cascade far larger than any that it has learned from.

Such a cascade is taken to be several copies of a thinner one, whose growth is then scaled up.
"""

import numpy as np

from spreadcast.graphs.cascades import Cascades

_BEYOND = 2  # times the largest known cascade, from which one is thinned
_FEWEST_ROWS = 50  # and never with fewer rows
_WELL_KNOWN = 0.5  # of the largest known cascade: the size to which a giant is thinned
_FEWEST_KEPT = 10


def thinning_factors(observed: np.ndarray, largest: np.ndarray) -> np.ndarray:
    """How many rows each kept one stands for. It rises from 1 without a jump."""
    limit = np.maximum(_BEYOND * largest, _FEWEST_ROWS)
    kept = np.maximum(limit**2 / observed, np.maximum(_WELL_KNOWN * largest, _FEWEST_KEPT))
    return np.maximum(observed / kept, 1)


def thinned(cascades: Cascades, factor: np.ndarray) -> Cascades:
    """Each cascade with its root, and one row in every `factor`."""
    if (factor == 1).all():
        return cascades
    place = np.arange(len(cascades.time)) - cascades.start[cascades.cascade]
    step = np.floor(place / factor[cascades.cascade] + 0.5)
    return cascades.rows((place == 0) | (np.diff(step, prepend=0) > 0))
