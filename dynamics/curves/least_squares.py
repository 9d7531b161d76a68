"""Levenberg-Marquardt for many starts at once, with all finite differences in one call."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

_NUDGE = 1e-6  # of a coordinate, for its slope
_LONGEST_STEP = 2.0  # in any coordinate; they are logs
_SETTLED = 1e-5  # a smaller relative gain counts as none
_PATIENCE = 7  # rounds without a gain; one that still moved counts as three

# From points (starts, lanes, size) to residuals (starts, lanes, count).
Residuals = Callable[[np.ndarray], np.ndarray]


class Minimum(NamedTuple):
    point: np.ndarray
    residuals: np.ndarray
    jacobian: np.ndarray  # (size, count)

    @property
    def cost(self) -> float:
        return self.residuals @ self.residuals


def nudged(points: np.ndarray, nudge: float) -> np.ndarray:
    """Lanes for each point: itself, and then a step along each coordinate."""
    size = points.shape[-1]
    return points[..., None, :] + nudge * np.eye(size + 1, size, -1)


def by_differences(residuals: Residuals) -> Residuals:
    """From points (starts, size) to the residuals and then their slope in each coordinate."""

    def with_slopes(points: np.ndarray) -> np.ndarray:
        values = residuals(nudged(points, _NUDGE))
        values[:, 1:] = (values[:, 1:] - values[:, :1]) / _NUDGE
        return values

    return with_slopes


def minimise(
    with_slopes: Residuals, starts: np.ndarray, bounds: np.ndarray, rounds: int, race: int = 1
) -> Minimum:
    """`bounds` is (lower and upper, size). Every `race` rounds, the worse half is dropped.

    These models' valleys are narrow and curved, so a long step lands on a wall. Such a step gets
    two more, to come back down, before it is judged.
    """

    def measure(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        values = with_slopes(points)
        usable = np.isfinite(values.sum(axis=(1, 2)))
        values[~usable] = 0
        return values, np.where(usable, np.square(values[:, 0]).sum(axis=1), np.inf)

    points = starts.copy()
    values, cost = measure(points)
    damping = np.full(len(starts), 1e-2)
    stalled = np.zeros(len(starts), int)
    for turn in range(1, rounds + 1):
        if turn % race == 0 and len(points) > 1:
            kept = np.argsort(cost, kind="stable")[: (len(points) + 1) // 2]
            by_start = points, values, cost, damping, stalled
            points, values, cost, damping, stalled = (each[kept] for each in by_start)
        tried, new_values = points, values
        for caution in (1, 1e3, 1e2):
            braking = np.minimum(caution * damping, np.maximum(damping, 1e-3))
            tried = _step(tried, new_values, braking, bounds)
            new_values, new_cost = measure(tried)
            better = new_cost < cost
            if better.any():
                break
        stalled = np.where(new_cost < cost * (1 - _SETTLED), 0, stalled + 1 + 2 * better)
        points[better] = tried[better]
        values[better] = new_values[better]
        cost[better] = new_cost[better]
        damping = np.clip(damping * np.where(better, 0.1, 10), 1e-14, 1e6)
        if stalled.min() >= _PATIENCE or cost.min() < 1e-16:
            break
    values[np.isinf(cost), 0] = np.nan
    best = cost.argmin()
    return Minimum(points[best], values[best, 0], values[best, 1:])


def _step(
    points: np.ndarray, values: np.ndarray, damping: np.ndarray, bounds: np.ndarray
) -> np.ndarray:
    lower, upper = bounds
    jacobian = values[:, 1:]
    gradient = jacobian @ values[:, 0, :, None]
    pinned = np.where(gradient[..., 0] > 0, points <= lower, points >= upper)[..., None]
    if pinned.any():
        jacobian = jacobian * ~pinned
        gradient *= ~pinned
    curvature = jacobian @ jacobian.swapaxes(1, 2)
    diagonal = np.einsum("sii->si", curvature)
    diagonal += damping[:, None] * diagonal.sum(axis=1, keepdims=True) / len(lower) + 1e-300
    step = np.linalg.solve(curvature, gradient)[..., 0]
    step /= np.maximum(1, np.abs(step).max(axis=1, keepdims=True) / _LONGEST_STEP)
    return np.minimum(np.maximum(points - step, lower), upper)  # quicker than clip
