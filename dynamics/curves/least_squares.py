"""Levenberg-Marquardt for many starts at once, with all finite differences in one call."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

_NUDGE, _LONGEST_STEP = 1e-6, 2.0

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
    """Every `race` rounds, the worse half of the starts is dropped."""
    size = starts.shape[1]
    identity = np.eye(size)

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
        jacobian = values[:, 1:]
        gradient = jacobian @ values[:, 0, :, None]
        pinned = np.where(gradient[..., 0] > 0, points <= bounds[0], points >= bounds[1])
        jacobian, gradient = jacobian * ~pinned[..., None], gradient * ~pinned[..., None]
        curvature = jacobian @ jacobian.transpose(0, 2, 1)
        ridge = damping * np.einsum("sii->s", curvature) / size + 1e-300
        step = np.linalg.solve(curvature + ridge[:, None, None] * identity, gradient)[..., 0]
        step /= np.maximum(1, np.abs(step).max(axis=1, keepdims=True) / _LONGEST_STEP)
        tried = np.clip(points - step, *bounds)
        new_values, new_cost = measure(tried)
        better = new_cost < cost
        stalled = np.where(new_cost < cost * (1 - 1e-5), 0, stalled + 1 + 2 * better)
        points[better], values[better], cost[better] = (
            tried[better],
            new_values[better],
            new_cost[better],
        )
        damping = np.clip(damping * np.where(better, 0.1, 6), 1e-14, 1e6)
        if stalled.min() >= 9 or cost.min() < 1e-16:
            break
    best = cost.argmin()
    return Minimum(
        points[best],
        values[best, 0] if np.isfinite(cost[best]) else values[best, 0] * np.nan,
        values[best, 1:],
    )
