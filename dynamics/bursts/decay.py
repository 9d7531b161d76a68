"""The decay after a peak: y(t) = exp(a·t + b) + c, with t = 0 at the peak (the paper's Eq. 5)."""

import numpy as np

from spreadcast.core.kernels import kernel

FEWEST_POINTS = 3
_SLOWEST, _FASTEST = 0.005, 8.0  # of -a
_GRID, _REFINEMENTS = 16, 32
_GOLDEN = (5**0.5 - 1) / 2


@kernel
def _linear_part(t: np.ndarray, y: np.ndarray, a: float) -> tuple[float, float, float]:
    """The squared error, height and baseline (at least 0) that are best for an attenuation."""
    n, sx, sxx, sy, sxy, syy, shift = len(t), 0.0, 0.0, 0.0, 0.0, 0.0, y[-1]
    for i in range(n):
        x, value = np.exp(a * t[i]), y[i] - shift
        sx, sxx, sy, sxy, syy = (
            sx + x,
            sxx + x * x,
            sy + value,
            sxy + x * value,
            syy + value * value,
        )
    height = (n * sxy - sx * sy) / max(n * sxx - sx * sx, 1e-300)
    base = (sy - height * sx) / n
    if base + shift < 0:
        height, base = (sxy + shift * sx) / sxx, -shift
    error = syy + height * (height * sxx + 2 * base * sx - 2 * sxy) + base * (n * base - 2 * sy)
    return error, height, base + shift


@kernel
def fit_decay(t: np.ndarray, y: np.ndarray) -> tuple[float, float, float]:
    """(a, b, c) by least squares: a search over a, with the other two solved linearly."""
    grid = np.linspace(np.log(_SLOWEST), np.log(_FASTEST), _GRID)
    best = int(np.array([_linear_part(t, y, -np.exp(g))[0] for g in grid]).argmin())
    low, high = grid[max(best - 1, 0)], grid[min(best + 1, _GRID - 1)]
    inner = low + _GOLDEN * (high - low)
    error = _linear_part(t, y, -np.exp(inner))[0]
    for _ in range(_REFINEMENTS):
        other = high - _GOLDEN * (high - low)
        other_error = _linear_part(t, y, -np.exp(other))[0]
        if other_error < error:
            high, inner, error = inner, other, other_error
        else:
            low, high = high, other
    _, height, base = _linear_part(t, y, -np.exp(inner))
    return (-np.exp(inner), np.log(height), base) if height > 0 else (np.nan, np.nan, np.nan)


def paper_iteration(t: np.ndarray, y: np.ndarray) -> tuple[float, float, float]:
    """Eqs. 6-9 on the first seven steps, with the divisor mended. NaN where it diverges."""
    t, y = t[:7], y[:7]
    solver, c = np.linalg.pinv(np.column_stack([t, np.ones(len(t))])), 0.9 * y.min()
    for _ in range(20_000):
        if c >= y.min():
            break
        a, b = solver @ np.log(y - c)
        c, before = np.mean(y - np.exp(a * t + b)), c
        if abs(c - before) < 1e-9 * y.max() and a < 0:
            return a, b, c
    return np.nan, np.nan, np.nan
