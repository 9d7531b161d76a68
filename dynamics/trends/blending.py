"""The forecast: parts weighed by a rolling backtest in the training data, with intervals."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from spreadcast.dynamics.trends import simple
from spreadcast.dynamics.trends.fluxcube import FluxCube
from spreadcast.dynamics.trends.pooled import Pooled, recent_size
from spreadcast.dynamics.trends.settings import TrendSettings
from spreadcast.models.intervals import conformal_margins
from spreadcast.tables.parallel import in_parallel

FEWEST_STEPS = 12
_ORIGINS, _WEIGHING_ROUNDS, _MOST_ERRORS = 8, 15, 40_000
# Where the weighing starts. A backtest of two seasons must show a clear gain to move far from it.
_PRIOR = {
    "fluxcube": 0.03,
    "level and season": 0.15,
    "drift": 0.38,
    "season ago": 0.01,
    "pooled trees": 0.43,
}

_CLASS_EDGES = (0.4, 0.7, 0.9)

Forecaster = Callable[[np.ndarray, int], np.ndarray]


@dataclass(frozen=True)
class Forecast:
    bands: np.ndarray  # (estimate, lower, upper) of (horizon, locations, keywords)
    parts: dict[str, np.ndarray]
    weights: dict[str, float]
    errors: dict[str, float]  # mean absolute, in the backtest that chose the weights
    fluxcube: FluxCube


def forecast(
    values: np.ndarray, horizon: int, period: int, settings: TrendSettings, jobs: int | None
) -> Forecast:
    steps = len(values)
    reach = min(horizon, steps // 4)
    cut = steps - min(max(2 * reach, reach + period, 26), steps // 3)
    (earlier, _), (parts, fluxcube) = in_parallel(
        lambda end: _fit_parts(values[:end], horizon, period, settings), (cut, steps), jobs
    )
    origins = np.unique(np.linspace(cut, steps - reach, _ORIGINS).astype(int))
    true = np.array([values[origin : origin + reach] for origin in origins])
    said = np.array(
        list(
            in_parallel(
                lambda part: [part(values[:origin], reach) for origin in origins],
                earlier.values(),
                jobs,
            )
        )
    )
    weights = _weights(said.reshape(len(said), -1), true.ravel(), [_PRIOR[name] for name in parts])
    blended = np.tensordot(weights, said, 1)

    future = np.array([part(values, horizon) for part in parts.values()])
    estimate = np.tensordot(weights, future, 1)
    scales = np.array(
        [
            _error_scale(values[:origin], guess, period)
            for origin, guess in zip(origins, blended, strict=True)
        ]
    )
    scaled = np.where(scales > 0, (true - blended) / np.maximum(scales, 1e-300), np.nan)
    classes = np.array([_size_classes(values[:origin], period) for origin in origins])[:, None]
    margins = np.array(
        [
            _margins(np.where(classes == c, scaled, np.nan), scaled, horizon)
            for c in range(len(_CLASS_EDGES) + 1)
        ]
    )
    margins = np.moveaxis(margins, 0, -1)[..., _size_classes(values, period)]
    ends = estimate + margins * _error_scale(values, estimate, period)
    errors = dict(
        zip(
            [*parts, "blend"],
            np.abs(np.vstack([said, blended[None]]) - true).reshape(len(said) + 1, -1).mean(axis=1),
            strict=True,
        )
    )
    errors["last value"] = np.abs(true - values[origins - 1, None]).mean()
    return Forecast(
        np.array([estimate, *ends]).clip(0),
        dict(zip(parts, future, strict=True)),
        dict(zip(parts, weights, strict=True)),
        errors,
        fluxcube,
    )


def usable_period(period: int, steps: int) -> int:
    """A season must have been seen twice."""
    return period if steps >= 2 * period else 1


def _fit_parts(
    values: np.ndarray, horizon: int, period: int, settings: TrendSettings
) -> tuple[dict[str, Forecaster], FluxCube]:
    period = period if len(values) >= period + 4 else 1
    fluxcube = FluxCube.fit(values, period, settings, settings.seed)
    parts: dict[str, Forecaster] = {"fluxcube": fluxcube.forecast}
    if settings.model == "blend":
        parts |= {
            "level and season": partial(simple.level_and_season, period=period),
            "drift": partial(simple.drift, period=period),
            "season ago": partial(simple.season_ago, period=period),
            "pooled trees": Pooled.fit(values, horizon, period, settings.seed).forecast,
        }
    return parts, fluxcube


def _weights(said: np.ndarray, true: np.ndarray, prior: list[float]) -> np.ndarray:
    """Shares of 1 with a low absolute error. Stopping early keeps them from chasing noise."""
    stride = 1 + len(true) // (5 * _MOST_ERRORS)
    errors = (said - true)[:, ::stride]
    errors = errors / (np.abs(errors).mean(axis=1).min() + 1e-300)
    logits = np.log(prior)
    for _ in range(_WEIGHING_ROUNDS):
        weights = np.exp(logits - logits.max()) / np.exp(logits - logits.max()).sum()
        logits -= 0.1 * (errors @ np.sign(weights @ errors) / errors.shape[1]).clip(-3, 3)
    return weights


def _error_scale(values: np.ndarray, estimate: np.ndarray, period: int) -> np.ndarray:
    """How far off a series is likely to be: by how much it has lately moved, and by its size."""
    latest = values[-2 * max(period, 26) :]
    lags = {1, max(1, len(latest) // 8), max(1, len(latest) // 2)}
    moves = np.mean(
        [np.abs(latest[lag:] - latest[:-lag])[-max(period, 26) :].mean(axis=0) for lag in lags],
        axis=0,
    )
    return moves + 0.03 * (recent_size(values, period) + estimate)


def _size_classes(values: np.ndarray, period: int) -> np.ndarray:
    """Small series err in another way than large ones, so each class is calibrated apart."""
    size = recent_size(values, period)
    return np.digitize(size, np.quantile(size, _CLASS_EDGES) * (size.size >= 40))


def _margins(errors: np.ndarray, fallback: np.ndarray, horizon: int) -> np.ndarray:
    """(lower and upper, horizon), from scaled errors (origins, reach, ...) near each step."""
    errors, margins = errors if np.isfinite(errors).any() else fallback, []
    reach = errors.shape[1]
    for ahead in range(reach):
        near = errors[:, max(0, ahead - 2 - ahead // 4) : ahead + 3 + ahead // 4]
        near = near[np.isfinite(near)]
        margins.append(
            conformal_margins(near[:: 1 + len(near) // _MOST_ERRORS]) if len(near) else (-3, 3)
        )
    # Errors do not shrink further ahead, and past the backtest's reach grow as a random walk's.
    widest = np.maximum.accumulate(np.abs(margins), axis=0).T * [[-1], [1]]
    return np.hstack([widest, widest[:, -1:] * np.sqrt(np.arange(reach + 1, horizon + 1) / reach)])
