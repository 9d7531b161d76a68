"""The simple rule for size: log growth as a linear function of three log counts, at each age."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from spreadcast.core.archive import Stored
from spreadcast.features.cascades.growth import rows_by_age
from spreadcast.graphs.cascades import Cascades
from spreadcast.models.linear import Ridge

# In horizons. The rule is fitted at these ages, and its weights are interpolated between them.
_AGES = np.array([0, 0.001, 0.003, 0.01, 0.02, 0.04, 0.08, 0.16, 0.3, 0.5, 0.7, 0.9, 1])
_PENALTY = 1e-6


class Outcomes(NamedTuple):
    """Finished cascades at each of some ages."""

    ages: np.ndarray
    counts: np.ndarray  # (ages, cascades, 3), as `log_counts` gives them
    growth: np.ndarray  # (ages, cascades): log(1 + rows still to come)

    @classmethod
    def of(cls, history: Cascades, finished: np.ndarray, horizon: float, usual_age: float) -> Self:
        ages = np.union1d(_AGES * horizon, usual_age)
        final = rows_by_age(history, finished, horizon)
        counts = [log_counts(history, finished, age) for age in ages]
        growth = [np.log1p(final - rows_by_age(history, finished, age)) for age in ages]
        return cls(ages, np.array(counts), np.array(growth))


@dataclass(frozen=True)
class LogLinear(Stored):
    ages: np.ndarray
    weights: np.ndarray  # (ages, 4): of the three counts, and last the intercept

    @classmethod
    def fit(cls, outcomes: Outcomes, used: np.ndarray) -> Self:
        """`used` says which of the cascades to learn from."""
        by_age = zip(outcomes.counts[:, used], outcomes.growth[:, used], strict=True)
        fits = [Ridge.fit(counts, growth, _PENALTY) for counts, growth in by_age]
        return cls(outcomes.ages, np.array([np.append(fit.weights, fit.intercept) for fit in fits]))

    def predict(self, counts: np.ndarray, ages: np.ndarray) -> np.ndarray:
        """log(1 + rows still to come), from `log_counts` at those ages."""
        weights = np.column_stack([np.interp(ages, self.ages, each) for each in self.weights.T])
        return np.maximum((counts * weights[:, :-1]).sum(axis=1) + weights[:, -1], 0)


def log_counts(cascades: Cascades, which: np.ndarray, ages: np.ndarray | float) -> np.ndarray:
    """log(1 + rows) of each cascade so far, and in the latest half and sixth of its age."""
    now, half, most = (rows_by_age(cascades, which, ages * share) for share in (1, 1 / 2, 5 / 6))
    return np.log1p(np.column_stack([now, now - half, now - most]))
