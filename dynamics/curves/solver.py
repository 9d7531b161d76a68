"""Fitting by least squares over the integrated model, from starts that the user need not give."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from spreadcast.core.errors import InputError
from spreadcast.dynamics.curves.catalogue import SFI
from spreadcast.dynamics.curves.least_squares import Minimum, by_differences, minimise, nudged
from spreadcast.dynamics.curves.problem import Problem
from spreadcast.models.intervals import NORMAL_QUANTILE

_LEAST_NOISE = 1e-5  # of the data's scale; below it, differences are those of the integrator
_VAGUE = 3.0  # the spread, in logs, of a parameter about which the data say nothing
_NUDGE = 1e-5  # of a log parameter, for the slopes of what follows from it
_DRAWS_PER_START = 8
_RESTARTS = 2  # rounds of them, for a model with depths
_REWEIGHINGS = 6  # at most, of the depths that lag behind their separate fits
_EMPHASIS = 1.3  # on such a depth's errors, each time


@dataclass(frozen=True)
class Fit:
    problem: Problem
    minimum: Minimum
    network_mse: float | None = None

    @property
    def name(self) -> str:
        return self.problem.model.name

    @property
    def lanes(self) -> np.ndarray:
        """The fitted point, and then the nudged ones that `log_spread` needs."""
        return nudged(self.minimum.point, _NUDGE)

    @cached_property
    def variance(self) -> float:
        """Of a residual. Errors of a running total repeat each other, and so count for less."""
        point, errors, _ = self.minimum
        lag = self.problem.observed.shape[1]
        variance = self.minimum.cost / max(len(errors) - len(point), 1)
        likeness = np.clip(errors[lag:] @ errors[:-lag] / max(self.minimum.cost, 1e-300), 0, 0.95)
        return max(variance * (1 + likeness) / (1 - likeness), _LEAST_NOISE**2)

    @cached_property
    def covariance(self) -> np.ndarray:
        """Of the log parameters."""
        jacobian = self.minimum.jacobian
        strengths, directions = np.linalg.eigh(jacobian @ jacobian.T / self.variance)
        return directions / (strengths.clip(0) + _VAGUE**-2) @ directions.T

    def is_ambiguous(self, name: str, factor: float) -> bool:
        """Whether the data are fitted as well with a parameter this much larger or smaller.

        The curvature at the minimum misses a ridge that bends, or that ends at a bound.
        """
        problem = self.problem
        point = self.minimum.point
        index = problem.free.index(name)
        allowed = self.minimum.cost + NORMAL_QUANTILE**2 * self.variance
        starts = np.array([point, point.clip(*problem.start_range)])
        bounds = problem.bounds.copy()
        for shift in (np.log(factor), -np.log(factor)):
            starts[:, index] = bounds[:, index] = point[index] + shift
            profile = minimise(by_differences(problem.residuals), starts, bounds, rounds=12, race=8)
            if profile.cost < allowed:
                return True
        return False

    def curve(self, times: np.ndarray) -> np.ndarray:
        return self.problem.predict(self.minimum.point[None, None], times)[0, 0]

    @property
    def mean_squared_errors(self) -> np.ndarray:
        """Of each series."""
        return np.nanmean(np.square(self.curve(self.problem.times) - self.problem.observed), axis=0)

    def log_spread(self, logs: np.ndarray) -> Any:
        """The standard error of something whose logs are given at each of `lanes`."""
        slopes = (logs[1:] - logs[0]) / _NUDGE
        return np.sqrt(np.einsum("i...,ij,j...", slopes, self.covariance, slopes).clip(0))


def screened_starts(problem: Problem, count: int, seed: int) -> np.ndarray:
    """The random points whose curves lie closest to the data, best first."""
    _check_fittable(problem)
    low, high = problem.start_range
    shape = _DRAWS_PER_START * count, 1, len(low)
    points = np.random.default_rng(seed).uniform(low, high, shape)
    cost = np.square(problem.residuals(points, tolerance=1e-3)).sum(axis=(1, 2))
    return points[np.argsort(cost, kind="stable")[:count], 0]


def solve(problem: Problem, seed: int) -> Fit:
    size = len(problem.free)
    # A small model needs few starts, and its best one soon shows.
    count, race = (6, 3) if size <= 4 else (3 * size, 20)
    minimum = _descend(problem, screened_starts(problem, count, seed), race)
    if np.isnan(minimum.cost):
        raise InputError(f"{problem.model.name} explodes from every start, so it cannot be fitted.")
    if problem.model.depths == 1:
        return Fit(problem, minimum)
    # Each depth has minima of its own, and one start seldom finds the best for all of them.
    rng = np.random.default_rng(seed)
    low, high = problem.start_range
    for _ in range(_RESTARTS):
        draws = rng.uniform(low, high, (count, size))
        is_redrawn = rng.random(draws.shape) < 1 / problem.model.depths
        again = _descend(problem, np.where(is_redrawn, draws, minimum.point), race)
        minimum = again if again.cost < minimum.cost else minimum
    return _even_with_separate_fits(Fit(problem, minimum), seed)


def _descend(problem: Problem, starts: np.ndarray, race: int = 1) -> Minimum:
    rounds = 40 * len(problem.free)
    return minimise(by_differences(problem.residuals), starts, problem.bounds, rounds, race)


def _even_with_separate_fits(fit: Fit, seed: int) -> Fit:
    """Weigh a depth more while SFI alone fits it better: PSFI holds those fits, at d = 0."""
    problem = fit.problem
    if problem.fixed or problem.model.name != "psfi":
        return fit
    try:
        separate = [Problem(SFI, problem.times, own[:, None]) for own in problem.observed.T]
        limits = np.concatenate([solve(each, seed).mean_squared_errors for each in separate])
    except InputError:  # a depth has too few points for a fit of its own
        return fit
    for _ in range(_REWEIGHINGS):
        lags = fit.mean_squared_errors > np.maximum(limits, (_LEAST_NOISE * problem.scale) ** 2)
        if not lags.any():
            break
        problem = replace(problem, emphasis=problem.emphasis * _EMPHASIS**lags)
        fit = Fit(problem, _descend(problem, fit.minimum.point[None]))
    return fit


def _check_fittable(problem: Problem) -> None:
    points = np.isfinite(problem.observed).sum()
    size = len(problem.free)
    if points <= size or len(problem.times) < 3:
        raise InputError(
            f"{problem.model.name} has {size} parameters, and needs at least {max(size + 1, 3)} "
            f"points, not {points}."
        )
    if not size:
        raise InputError("Every parameter is fixed, so there is nothing to fit.")
