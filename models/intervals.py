"""90% intervals from out-of-sample errors (conformal prediction)."""

import numpy as np

LEVEL = 0.9
NORMAL_QUANTILE = 1.6448536269514722  # of a two-sided interval at LEVEL


def conformal_margins(errors: np.ndarray) -> tuple[float, float]:
    """What to add to a forecast for its lower and its upper end, given errors (truth - forecast).

    Each end is the order statistic that a new error passes at most 5% of the time. With fewer
    than 19 errors there is none, and the extreme ones are widened instead.
    """
    ordered = np.sort(errors)
    outside = int((len(ordered) + 1) * (1 - LEVEL) / 2 + 1e-9)
    if outside:
        return min(float(ordered[outside - 1]), 0.0), max(float(ordered[-outside]), 0.0)
    reach = float(np.abs(ordered).max()) * (1 + 2 / len(ordered))
    return -reach, reach


def coverage(true: np.ndarray, lower: np.ndarray, upper: np.ndarray) -> float:
    return float(np.mean((lower <= true) & (true <= upper)))
