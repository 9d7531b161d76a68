"""Fitting by least squares over the integrated model, from starts that the user need not give."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spreadcast.core.errors import InputError
from spreadcast.dynamics.curves.least_squares import Minimum, by_differences, minimise
from spreadcast.dynamics.curves.problem import Problem
from spreadcast.models.intervals import NORMAL_QUANTILE

_LEAST_NOISE = 1e-5  # of the data's scale; below it, differences are those of the integrator
_VAGUE = 3.0  # the spread, in logs, of a parameter about which the data say nothing


@dataclass(frozen=True)
class Fit:
    problem: Problem
    minimum: Minimum
    network_mse: float | None = None

    @cached_property
    def variance(self) -> float:
        """Of a residual. Errors of a running total repeat each other, and so count for less."""
        errors, lag = self.minimum.residuals, self.problem.observed.shape[1]
        variance = errors @ errors / max(len(errors) - len(self.minimum.point), 1)
        likeness = np.clip(errors[lag:] @ errors[:-lag] / max(errors @ errors, 1e-300), 0, 0.95)
        return float(max(variance * (1 + likeness) / (1 - likeness), _LEAST_NOISE**2))

    def has_rival(self, name: str, factor: float) -> bool:
        """Whether the data are fitted as well with a parameter this much larger or smaller.

        The curvature at the minimum misses a ridge that bends, or that ends at a bound.
        """
        problem, (point, errors, _) = self.problem, self.minimum
        index, allowed = (
            problem.free.index(name),
            errors @ errors + NORMAL_QUANTILE**2 * self.variance,
        )
        for shift in (np.log(factor), -np.log(factor)):
            starts, bounds = (
                np.array([point, point.clip(*problem.ranges[:2])]),
                problem.ranges[2:].copy(),
            )
            starts[:, index] = bounds[:, index] = point[index] + shift
            rival = minimise(
                by_differences(problem.residuals), starts, (bounds[0], bounds[1]), 12, 8
            ).residuals
            if rival @ rival < allowed:
                return True
        return False

    @cached_property
    def covariance(self) -> np.ndarray:
        """Of the log parameters."""
        jacobian, variance = self.minimum.jacobian, self.variance
        strengths, directions = np.linalg.eigh(jacobian @ jacobian.T / variance)
        return directions / (strengths.clip(0) + _VAGUE**-2) @ directions.T

    def curve(self, times: np.ndarray) -> np.ndarray:
        return self.problem.predict(self.minimum.point[None, None], times)[0, 0]

    def log_spread(self, values: np.ndarray, nudge: float) -> np.ndarray:
        """The standard error of something given at the point and at each nudged parameter."""
        slopes = (values[1:] - values[0]).reshape(len(values) - 1, -1) / nudge
        return np.sqrt(np.einsum("in,ij,jn->n", slopes, self.covariance, slopes).clip(0)).reshape(
            values.shape[1:]
        )

    def nudged(self, nudge: float) -> np.ndarray:
        point = self.minimum.point
        return point + nudge * np.eye(len(point) + 1, len(point), -1)


def screened_starts(problem: Problem, count: int, seed: int) -> np.ndarray:
    """The random points whose curves lie closest to the data, best first."""
    low, high = problem.ranges[:2]
    points = np.random.default_rng(seed).uniform(low, high, (8 * count, 1, len(low)))
    cost = np.square(problem.residuals(points, 1e-3)).sum(axis=(1, 2))
    return points[np.argsort(cost, kind="stable")[:count], 0]


def check_fittable(problem: Problem) -> None:
    points, needed = np.isfinite(problem.observed).sum(), len(problem.free) + 1
    if points < needed or len(problem.times) < 3:
        raise InputError(
            f"{problem.model.name} has {needed - 1} parameters, and needs at least "
            f"{max(needed, 3)} points, not {points}."
        )
    if not problem.free:
        raise InputError("Every parameter is fixed, so there is nothing to fit.")


def solve(problem: Problem, seed: int) -> Fit:
    check_fittable(problem)
    size = len(problem.free)
    count, race = (6, 3) if size <= 4 else (3 * size, 20)
    with np.errstate(all="ignore"):
        starts = screened_starts(problem, count, seed)
        minimum = minimise(
            by_differences(problem.residuals),
            starts,
            (problem.ranges[2], problem.ranges[3]),
            40 * size,
            race,
        )
    if np.isnan(minimum.residuals).any():
        raise InputError(f"{problem.model.name} explodes from every start, so it cannot be fitted.")
    return Fit(problem, minimum)
