"""The whole distribution of a forecast as quantiles, and the chance of passing a size."""

import numpy as np
import pandas as pd

from spreadcast.models.backtest import Backtest, Comparison
from spreadcast.models.intervals import conformal_margins

LEVELS = np.arange(1, 200) / 200
LOWER, MEDIAN, UPPER = 9, 99, 189  # the places of 5%, 50% and 95%
_ROUND_SIZES = np.outer(10 ** np.arange(1, 12), [1, 2, 5]).ravel()
_LARGE = 0.9  # of the finished cascades stay below a size that counts as large
_TINY = 10  # rows
_COMPARISON = Comparison("spreadcast", ["log-linear", "base rate"], "brier", False)


def error_quantiles(errors: np.ndarray) -> np.ndarray:
    """At LEVELS, bent to pass through 0 at the median and through the conformal margins.

    So a chance never contradicts the estimate or the interval beside it.
    """
    quantiles = np.quantile(errors, LEVELS, method="weibull")
    lower, upper = conformal_margins(errors)
    places = [LOWER, MEDIAN, UPPER]
    shift = np.interp(quantiles, quantiles[places], [lower, 0, upper] - quantiles[places])
    quantiles = np.maximum.accumulate(quantiles + shift)
    for place, value in zip(places, (lower, 0, upper), strict=True):
        quantiles[: place + 1] = np.minimum(quantiles[: place + 1], value)
        quantiles[place:] = np.maximum(quantiles[place:], value)
    return quantiles


def chance_of_passing(size: int, observed: np.ndarray, more: np.ndarray) -> np.ndarray:
    """The chance of ending above `size`, given the quantiles of the rows still to come."""
    above = (observed[:, None] + np.round(more) > size).sum(axis=1)
    return np.where(observed > size, 1, (above + 0.5) / (len(LEVELS) + 1))


def large_size(final_sizes: np.ndarray) -> int:
    """A round size that at most a tenth of these cascades passed, the tiny ones aside."""
    if (final_sizes >= _TINY).any():
        final_sizes = final_sizes[final_sizes >= _TINY]
    return int(_ROUND_SIZES[np.searchsorted(_ROUND_SIZES, np.quantile(final_sizes, _LARGE))])


def score_chances(size: int, passed: np.ndarray, chances: dict[str, np.ndarray]) -> Backtest:
    """The Brier score of each model's chances, and how many cascades it expected to pass."""
    rows = [
        {
            "model": model,
            "size": size,
            "cascades": len(passed),
            "expected": chance.sum(),
            "passed": int(passed.sum()),
            "brier": np.mean((chance - passed) ** 2) if len(passed) else np.nan,
        }
        for model, chance in chances.items()
    ]
    return Backtest(pd.DataFrame(rows), _COMPARISON)
