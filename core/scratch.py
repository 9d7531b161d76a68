"""Arrays that a thread uses again and again, since touching fresh memory is slow."""

import threading

import numpy as np

_arrays = threading.local()
_SPARE_ROWS = 1.25


def scratch(name: str, rows: int, columns: int, dtype: type) -> np.ndarray:
    """This thread's array of that name, with at least these rows. It starts as zeros."""
    if len(getattr(_arrays, name, ())) < rows:
        # NumPy's zeros cost nothing until they are touched, however many rows there are.
        setattr(_arrays, name, np.zeros((int(_SPARE_ROWS * rows), columns), dtype))
    return getattr(_arrays, name)
