"""The forecast: parts weighed by a rolling backtest in the training data, with intervals."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from spreadcast.core.errors import InputError
from spreadcast.core.parallel import in_parallel
from spreadcast.dynamics.trends import simple
from spreadcast.dynamics.trends.cube import LONGEST_LAG, bridged, lags
from spreadcast.dynamics.trends.fluxcube import FluxCube
from spreadcast.dynamics.trends.pooled import Pooled, recent_size
from spreadcast.dynamics.trends.settings import TrendSettings
from spreadcast.models.intervals import conformal_margins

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
    errors: dict[str, float]  # mean absolute, in the rolling backtest
    fluxcube: FluxCube


def forecast(
    observed: np.ndarray, horizon: int, period: int, settings: TrendSettings, jobs: int | None
) -> Forecast:
    """Forecast from `observed`, which is (steps, locations, keywords) with NaN for gaps."""
    steps, values = len(observed), bridged(observed)
    reach = min(horizon, steps // 4)
    cut = steps - min(max(2 * reach, reach + period, 26), steps // 3)
    (earlier, _), (parts, fluxcube) = in_parallel(
        lambda end: _fit_parts(bridged(observed[:end]), horizon, period, settings),
        (cut, steps),
        jobs,
    )
    origins = np.unique(np.linspace(cut, steps - reach, _ORIGINS).astype(int))
    # Each origin bridges its gaps from its own past, and is scored on real values alone.
    pasts = [bridged(observed[:origin]) for origin in origins]
    true = np.array([scorable(observed, origin, reach) for origin in origins])
    is_known = np.isfinite(true)
    if not is_known.any():
        raise InputError("The latest steps hold too few values to test a forecast on.")
    said = np.array(
        list(
            in_parallel(lambda part: [part(past, reach) for past in pasts], earlier.values(), jobs)
        )
    )
    prior = [_PRIOR[name] for name in parts]
    blended = _blended_ahead(said, true, origins, prior)
    weights = _weights(said[:, is_known], true[is_known], prior)

    future = np.array([part(values, horizon) for part in parts.values()])
    estimate = np.tensordot(weights, future, 1)
    scales = np.array(
        [_error_scale(past, guess, period) for past, guess in zip(pasts, blended, strict=True)]
    )
    scaled = np.where(scales > 0, (true - blended) / np.maximum(scales, 1e-300), np.nan)
    classes = np.array([_size_classes(past, period) for past in pasts])[:, None]
    margins = np.array(
        [
            _margins(np.where(classes == c, scaled, np.nan), scaled, horizon + LONGEST_LAG)
            for c in range(len(_CLASS_EDGES) + 1)
        ]
    )
    # A series that ends early is forecast that much further ahead.
    ahead = np.arange(horizon)[:, None, None] + lags(observed).clip(max=LONGEST_LAG).astype(int)
    margins = np.moveaxis(margins[_size_classes(values, period), :, ahead], -1, 0)
    ends = estimate + margins * _error_scale(values, estimate, period)
    guesses = dict(zip(parts, said, strict=True)) | {
        "blend": blended,
        "last value": np.array([simple.last_value(past, reach) for past in pasts]),
    }
    return Forecast(
        np.array([estimate, *ends]).clip(0),
        dict(zip(parts, future, strict=True)),
        dict(zip(parts, weights, strict=True)),
        {name: np.abs(guess - true)[is_known].mean() for name, guess in guesses.items()},
        fluxcube,
    )


def scorable(observed: np.ndarray, origin: int, reach: int) -> np.ndarray:
    """The values that followed an origin; NaN for a series that had not begun by then."""
    has_begun = np.isfinite(observed[:origin]).any(axis=0)
    return np.where(has_begun, observed[origin : origin + reach], np.nan)


def _blended_ahead(
    said: np.ndarray, true: np.ndarray, origins: np.ndarray, prior: list[float]
) -> np.ndarray:
    """The blend at each origin, weighed by the outcomes that were known by then.

    `said` is (parts, origins, reach, locations, keywords), and `true` lacks the first axis.
    """
    outcome_step = (origins[:, None] + np.arange(true.shape[1]))[..., None, None]
    blended = []
    for number, origin in enumerate(origins):
        is_known = np.isfinite(true) & (outcome_step < origin)
        weights = _weights(said[:, is_known], true[is_known], prior)
        blended.append(np.tensordot(weights, said[:, number], 1))
    return np.array(blended)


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
    if not len(true):
        return np.array(prior) / sum(prior)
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
