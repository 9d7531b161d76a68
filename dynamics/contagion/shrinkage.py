"""Rates that leave a simple answer only as far as the counts demand."""

import numpy as np
from scipy.special import gammaln

# A group's own record weighs as much as the wider rate after this many expected successes.
_STRENGTHS = 2.0 ** np.arange(-3, 8)
_CLEAR_GAIN = 3.0  # of log-likelihood, below which groups are taken to be alike
_NEWTON_STEPS = 3  # each time; EM calls again from where they ended
_LONGEST_STEP = 1.0  # in log rate


def lifts(group: np.ndarray, successes: np.ndarray, expected: np.ndarray, count: int) -> np.ndarray:
    """How many times its expected successes each of `count` groups is to be given.

    Lifts are taken to follow a gamma law of mean 1, whose spread is the likeliest for these counts
    (empirical Bayes). Where the groups differ no more than by chance, all are 1.

    >>> groups, expected = np.arange(4), np.full(4, 20.0)
    >>> lifts(groups, np.array([18, 22, 25, 15]), expected, 4)
    array([1., 1., 1., 1.])
    >>> lifts(groups, np.array([2, 38, 40, 0]), expected, 4).round(1)
    array([0.1, 1.9, 2. , 0. ])
    """
    seen, due = np.bincount(group, successes, count), np.bincount(group, expected, count)
    tried_seen, tried_due, positive = seen[due > 0], due[due > 0], seen[(due > 0) & (seen > 0)]

    def gain(strength: float) -> float:
        """The negative binomial's log-likelihood over Poisson's."""
        counts = gammaln(positive + strength) - gammaln(strength) - positive * np.log(strength)
        exposure = (tried_seen + strength) @ np.log1p(tried_due / strength)
        return float(counts.sum() - exposure + tried_due.sum())

    gains = np.array([gain(strength) for strength in _STRENGTHS])
    if gains.max() < _CLEAR_GAIN:
        return np.ones(count)
    strength = _STRENGTHS[gains.argmax()]
    return (seen + strength) / (due + strength)


def refit_trend(
    weights: np.ndarray,
    columns: np.ndarray,
    doubt: np.ndarray,
    successes: np.ndarray,
    expected: np.ndarray,
) -> np.ndarray:
    """Improve a Poisson regression: successes ≈ expected · exp(columns @ weights).

    Each weight has a normal prior around 0, with the standard deviation `doubt`.
    """
    for _ in range(_NEWTON_STEPS):
        due = expected * np.exp(columns @ weights)
        slope = columns.T @ (successes - due) - weights / doubt**2
        curvature = (columns.T * due) @ columns + np.diag(doubt**-2.0)
        step = np.linalg.solve(curvature, slope)
        weights = weights + step / max(1, np.abs(step).max() / _LONGEST_STEP)
    return weights
