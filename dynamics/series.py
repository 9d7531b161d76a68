"""What curves and bursts share in reading their series."""

import numpy as np

from spreadcast.tables.series.reading import Series

EVENT_STEPS = 60  # at most, in which a series of events is counted


def without_repeats(series: Series, rows: np.ndarray, columns: list[str]) -> np.ndarray:
    """Of rows in order of time, the first at each time. The others must have the same values."""
    is_repeat = np.diff(series.time[rows]) == 0
    if not is_repeat.any():
        return rows
    values = series.values.iloc[rows][columns].to_numpy()
    is_same = np.isclose(values[1:], values[:-1], rtol=0, atol=0, equal_nan=True).all(axis=1)
    if len(clashes := rows[1:][is_repeat & ~is_same]):
        raise series.error(
            "this time comes twice. For several series, give --id; to count the rows, "
            "--counts events.",
            clashes[0],
        )
    return rows[np.append(True, ~is_repeat)]
