"""Levenberg-Marquardt for many starts at once, with all finite differences in one call."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

_NUDGE, _LONGEST_STEP, _SETTLED = 1e-6, 2.0, 1e-5

# From points (starts, lanes, size) to residuals (starts, lanes, count).
Residuals = Callable[[np.ndarray], np.ndarray]


class Minimum(NamedTuple):
    point: np.ndarray
    residuals: np.ndarray
    jacobian: np.ndarray  # (size, count)


def by_differences(residuals: Residuals) -> Residuals:
    """From points (starts, size) to the residuals and then their slope in each coordinate."""

    def with_slopes(points: np.ndarray) -> np.ndarray:
        size = points.shape[1]
        values = residuals(points[:, None] + _NUDGE * np.eye(size + 1, size, -1))
        values[:, 1:] = (values[:, 1:] - values[:, :1]) / _NUDGE
        return values

    return with_slopes


def minimise(
    with_slopes: Residuals,
    starts: np.ndarray,
    bounds: tuple[np.ndarray, np.ndarray],
    rounds: int,
    race: int,
) -> Minimum:
    """Every `race` rounds, the worse half of the starts is dropped.

    These models' valleys are narrow and curved, so a long step lands on a wall. Such a step gets
    two more, to come back down, before it is judged.
    """

    def measure(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        values = with_slopes(points)
        usable = np.isfinite(values.sum(axis=(1, 2)))
        values[~usable] = 0
        return values, np.where(usable, np.square(values[:, 0]).sum(axis=1), np.inf)

    points, damping = starts.copy(), np.full(len(starts), 1e-2)
    values, cost = measure(points)
    stalled = np.zeros(len(starts), int)
    for turn in range(1, rounds + 1):
        if turn % race == 0 and len(points) > 1:
            kept = np.argsort(cost, kind="stable")[: (len(points) + 1) // 2]
            points, damping, values, cost, stalled = (
                a[kept] for a in (points, damping, values, cost, stalled)
            )
        tried, new_values = points, values
        for caution in (1, 1e3, 1e2):
            tried = _step(
                tried, new_values, np.minimum(caution * damping, np.maximum(damping, 1e-3)), bounds
            )
            new_values, new_cost = measure(tried)
            better = new_cost < cost
            if better.any():
                break
        stalled = np.where(new_cost < cost * (1 - _SETTLED), 0, stalled + 1 + 2 * better)
        points[better], values[better], cost[better] = (
            tried[better],
            new_values[better],
            new_cost[better],
        )
        damping = np.clip(damping * np.where(better, 0.1, 10), 1e-14, 1e6)
        if stalled.min() >= 7 or cost.min() < 1e-16:
            break
    best = cost.argmin()
    residuals = values[best, 0] if np.isfinite(cost[best]) else values[best, 0] * np.nan
    return Minimum(points[best], residuals, values[best, 1:])


def _step(
    points: np.ndarray,
    values: np.ndarray,
    damping: np.ndarray,
    bounds: tuple[np.ndarray, np.ndarray],
) -> np.ndarray:
    jacobian, size = values[:, 1:], points.shape[1]
    gradient = jacobian @ values[:, 0, :, None]
    pinned = np.where(gradient[..., 0] > 0, points <= bounds[0], points >= bounds[1])
    if pinned.any():
        jacobian, gradient = jacobian * ~pinned[..., None], gradient * ~pinned[..., None]
    curvature = jacobian @ jacobian.transpose(0, 2, 1)
    diagonal = np.einsum("sii->si", curvature)
    diagonal += damping[:, None] * diagonal.sum(axis=1, keepdims=True) / size + 1e-300
    step = np.linalg.solve(curvature, gradient)[..., 0]
    step /= np.maximum(1, np.abs(step).max(axis=1, keepdims=True) / _LONGEST_STEP)
    return np.minimum(np.maximum(points - step, bounds[0]), bounds[1])
