"""The decay after a peak: y(t) = exp(a·t + b) + c, with t = 0 at the peak (the paper's Eq. 5)."""

import numpy as np

from spreadcast.core.kernels import kernel

FEWEST_POINTS = 3  # one for each coefficient
SLOWEST_RATE = 0.005  # -a, per step
FASTEST_RATE = 8.0
_AT_BOUND = 0.01  # in logs of the rate; near the fastest, rounding stops the search short
_GRID = 16  # rates that are tried first
_REFINEMENTS = 32  # which settle the rate to seven digits
_PAPER_POINTS = 7
_PAPER_ROUNDS = 20_000  # after which the paper's iteration counts as diverged
_GOLDEN = (5**0.5 - 1) / 2


@kernel
def _linear_part(t: np.ndarray, y: np.ndarray, a: float) -> tuple[float, float, float]:
    """The squared error, height and baseline (at least 0) that are best for an attenuation."""
    n = len(t)
    shift = y[-1]  # keeps the sums small beside a high baseline
    sx = sxx = sy = sxy = syy = 0.0
    for i in range(n):
        x = np.exp(a * t[i])
        value = y[i] - shift
        sx += x
        sxx += x * x
        sy += value
        sxy += x * value
        syy += value * value
    height = (n * sxy - sx * sy) / max(n * sxx - sx * sx, 1e-300)
    base = (sy - height * sx) / n
    if base + shift < 0:
        height = (sxy + shift * sx) / sxx
        base = -shift
    error = syy + height * (height * sxx + 2 * base * sx - 2 * sxy) + base * (n * base - 2 * sy)
    return error, height, base + shift


@kernel
def fit_decay(t: np.ndarray, y: np.ndarray) -> tuple[float, float, float]:
    """(a, b, c) by least squares: a search over a, with the other two solved linearly.

    The golden section is written out, since the detection kernel calls this and cannot use SciPy.
    """
    grid = np.linspace(np.log(SLOWEST_RATE), np.log(FASTEST_RATE), _GRID)
    best = int(np.array([_linear_part(t, y, -np.exp(g))[0] for g in grid]).argmin())
    low, high = grid[max(best - 1, 0)], grid[min(best + 1, _GRID - 1)]
    inner = low + _GOLDEN * (high - low)
    error = _linear_part(t, y, -np.exp(inner))[0]
    for _ in range(_REFINEMENTS):
        other = high - _GOLDEN * (high - low)
        other_error = _linear_part(t, y, -np.exp(other))[0]
        if other_error < error:
            high, inner = inner, other
            error = other_error
        else:
            low, high = high, other
    _, height, base = _linear_part(t, y, -np.exp(inner))
    return (-np.exp(inner), np.log(height), base) if height > 0 else (np.nan, np.nan, np.nan)


def bound_reached(attenuation: float) -> str | None:
    """Which end of its range `fit_decay` stopped at, if either: "slowest" or "fastest"."""
    for name, rate in (("slowest", SLOWEST_RATE), ("fastest", FASTEST_RATE)):
        if abs(np.log(-attenuation / rate)) < _AT_BOUND:
            return name
    return None


def paper_iteration(t: np.ndarray, y: np.ndarray) -> tuple[float, float, float]:
    """Eqs. 6-9 on the first seven steps, with the divisor mended. NaN where it diverges."""
    t, y = t[:_PAPER_POINTS], y[:_PAPER_POINTS]
    solver = np.linalg.pinv(np.column_stack([t, np.ones(len(t))]))
    c = 0.9 * y.min()
    for _ in range(_PAPER_ROUNDS):
        if c >= y.min():
            break
        a, b = solver @ np.log(y - c)
        before = c
        c = np.mean(y - np.exp(a * t + b))
        if abs(c - before) < 1e-9 * y.max() and a < 0:
            return a, b, c
    return np.nan, np.nan, np.nan
