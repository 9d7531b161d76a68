"""Margins for a trend forecast's 90% intervals, from the scaled errors of its rolling backtest."""

import numpy as np

from spreadcast.dynamics.trends.cube import LONGEST_LAG, bridged, lags
from spreadcast.dynamics.trends.simple import LARGEST_ERROR, error_scale, recent_size
from spreadcast.models.intervals import conformal_margins

_MOST_ERRORS = 40_000  # behind one margin
_CLASS_EDGES = (0.4, 0.7, 0.9)  # quantiles of the series' sizes
_SERIES_FOR_CLASSES = 40  # fewer would leave a class too few errors
_UNTESTED_MARGINS = (-3, 3)  # in error scales


def backtest_margins(
    observed: np.ndarray,
    estimate: np.ndarray,
    period: int,
    pasts: list[np.ndarray],
    predicted: np.ndarray,
    true: np.ndarray,
) -> np.ndarray:
    """What to add to `estimate` for its two ends. The last three have an entry for each origin."""
    horizon = len(estimate)
    values = bridged(observed)
    scales = np.array([error_scale(*each, period) for each in zip(pasts, predicted, strict=True)])
    errors = np.where(scales > 0, (true - predicted) / np.maximum(scales, 1e-300), np.nan)
    errors = errors.clip(-LARGEST_ERROR, LARGEST_ERROR)
    classes = np.array([_size_classes(past, period) for past in pasts])[:, None]
    by_class = []
    for size_class in range(len(_CLASS_EDGES) + 1):
        own = np.where(classes == size_class, errors, np.nan)
        by_class.append(_margins(own if np.isfinite(own).any() else errors, horizon + LONGEST_LAG))
    # A series that ends early is forecast that much further ahead.
    ahead = np.arange(horizon)[:, None, None] + lags(observed).clip(max=LONGEST_LAG).astype(int)
    margins = np.moveaxis(np.array(by_class)[_size_classes(values, period), :, ahead], -1, 0)
    return margins * error_scale(values, estimate, period)


def _size_classes(values: np.ndarray, period: int) -> np.ndarray:
    """Small series err in another way than large ones, so each class is calibrated apart."""
    size = recent_size(values, period)
    if size.size < _SERIES_FOR_CLASSES:
        return np.zeros(size.shape, int)
    return np.digitize(size, np.quantile(size, _CLASS_EDGES))


def _margins(errors: np.ndarray, horizon: int) -> np.ndarray:
    """(lower and upper, horizon), from scaled errors (origins, reach, ...) near each step."""
    reach = errors.shape[1]
    margins = []
    for ahead in range(reach):
        radius = 2 + ahead // 4
        near = errors[:, max(0, ahead - radius) : ahead + radius + 1]
        near = near[np.isfinite(near)]
        near = near[:: 1 + len(near) // _MOST_ERRORS]
        margins.append(conformal_margins(near) if len(near) else _UNTESTED_MARGINS)
    # Errors do not shrink further ahead, and past the backtest's reach grow as a random walk's.
    widest = np.maximum.accumulate(np.abs(margins), axis=0).T * [[-1], [1]]
    return np.hstack([widest, widest[:, -1:] * np.sqrt(np.arange(reach + 1, horizon + 1) / reach)])
