"""How far counts stray from what is expected: a negative binomial whose shape follows the mean.

variance = mean + scale · mean^(2 - power)
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import betainc, gammaln

from spreadcast.core.sampling import evenly_spaced
from spreadcast.models.intervals import LEVEL

_MOST_ROWS = 10_000
_LEAST_MEAN = 1e-9
_LOG_SCALES = (-7, 7)
_POWERS = (0, 0.9)
_PRIOR = np.array([-1, 0.3])  # of the log scale and the power, which a few counts cannot tell
_PRIOR_WEIGHT = np.array([0.2, 10])
_SEARCH = {"initial_simplex": _PRIOR + np.array([[0, 0], [1, 0], [0, 0.2]]), "xatol": 1e-4}


class Dispersion(NamedTuple):
    log_scale: float
    power: float

    @classmethod
    def fit(cls, expected: np.ndarray, counts: np.ndarray, weight: np.ndarray) -> "Dispersion":
        """By maximum likelihood."""
        rows = evenly_spaced(len(counts), _MOST_ROWS)
        mean = np.maximum(expected[rows], _LEAST_MEAN)
        counts, weight = counts[rows].astype(float), weight[rows]

        def loss(guess: np.ndarray) -> float:
            shape = cls(*guess)._shape(mean)
            fit = gammaln(counts + shape) - gammaln(shape)
            fit -= shape * np.log1p(mean / shape) + counts * np.log1p(shape / mean)
            return float(_PRIOR_WEIGHT @ (guess - _PRIOR) ** 2 - weight @ fit)

        bounds = _LOG_SCALES, _POWERS
        # A method that follows the gradient may stop far short, after a first step to a bound.
        best = minimize(loss, _PRIOR, method="Nelder-Mead", bounds=bounds, options=_SEARCH)
        return cls(*best.x)

    def chance_of_any(self, expected: np.ndarray) -> np.ndarray:
        """The chance that a count is at least 1."""
        shape = self._shape(np.maximum(expected, _LEAST_MEAN))
        return -np.expm1(-shape * np.log1p(expected / shape))

    def interval(self, expected: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Whole numbers between which, both included, a count lies at least 90% of the time."""
        tail = (1 - LEVEL) / 2
        return self._quantile(expected, tail), self._quantile(expected, 1 - tail)

    def _quantile(self, expected: np.ndarray, share: float) -> np.ndarray:
        """By bisection. scipy.stats has it, but is slow to import, and slower for many nodes."""
        quantiles = np.zeros(len(expected), int)
        rows = np.flatnonzero(self.chance_of_any(expected) > 1 - share)
        mean = expected[rows]
        shape = self._shape(mean)
        low, high = np.zeros(len(rows)), np.ceil(mean / (1 - share))  # by Markov's inequality
        while (high - low > 1).any():
            middle = (low + high) // 2
            is_enough = betainc(shape, middle + 1, shape / (shape + mean)) >= share
            low, high = np.where(is_enough, low, middle), np.where(is_enough, middle, high)
        quantiles[rows] = high
        return quantiles

    def _shape(self, mean: np.ndarray) -> np.ndarray:
        return mean.astype(float) ** self.power * np.exp(-self.log_scale)
