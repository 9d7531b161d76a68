"""The forecast: parts weighed by a rolling backtest in the training data, with intervals."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import softmax

from spreadcast.core.errors import InputError
from spreadcast.core.parallel import in_parallel
from spreadcast.dynamics.trends import simple
from spreadcast.dynamics.trends.cube import bridged
from spreadcast.dynamics.trends.fluxcube import FluxCube
from spreadcast.dynamics.trends.intervals import interval_ends
from spreadcast.dynamics.trends.pooled import Pooled
from spreadcast.dynamics.trends.settings import TrendSettings

FEWEST_STEPS = 12  # with values, for any forecast
_ORIGINS = 8  # of the rolling backtest
_WEIGHING_ROUNDS = 15  # stopping early keeps the weights from chasing noise
_WEIGHING_RATE = 0.1  # in logits, for a slope of one typical error
_MOST_ERRORS = 200_000  # that the weighing reads
# Where the weighing starts. A backtest of two seasons must show a clear gain to move far from it.
_PRIOR = {
    "fluxcube": 0.03,
    "level and season": 0.15,
    "drift": 0.38,
    "season ago": 0.01,
    "pooled trees": 0.43,
}

Forecaster = Callable[[np.ndarray, int], np.ndarray]  # of the values so far and a horizon


@dataclass(frozen=True)
class Forecast:
    bands: np.ndarray  # (estimate, lower, upper) of (horizon, locations, keywords)
    parts: dict[str, np.ndarray]
    scores: pd.DataFrame  # each part's weight, and its error in the rolling backtest
    groups: np.ndarray


def forecast(observed: np.ndarray, horizon: int, period: int, settings: TrendSettings) -> Forecast:
    """Forecast from `observed`, which is (steps, locations, keywords) with NaN for gaps."""
    steps = len(observed)
    reach = min(horizon, steps // 4)
    cut = steps - min(max(2 * reach, reach + period, simple.DEFAULT_SPAN), steps // 3)
    values = bridged(observed)
    fit = partial(_fit_parts, horizon=horizon, period=period, settings=settings)
    (earlier, _), (parts, groups) = in_parallel(fit, [bridged(observed[:cut]), values])

    origins = np.unique(np.linspace(cut, steps - reach, _ORIGINS).astype(int))
    # Each origin bridges its gaps from its own past, and is scored on real values alone.
    pasts = [bridged(observed[:origin]) for origin in origins]
    true = np.array([scorable(observed, origin, reach) for origin in origins])
    is_known = np.isfinite(true)
    if not is_known.any():
        raise InputError("The latest steps hold too few values to test a forecast on.")

    def replay(part: Forecaster) -> np.ndarray:
        return np.array([part(past, reach) for past in pasts])

    predicted = np.array(list(in_parallel(replay, earlier.values())))
    prior = [_PRIOR[name] for name in parts]
    blended = _blended_ahead(predicted, true, origins, prior)
    weights = _weights(predicted[:, is_known], true[is_known], prior)
    tested = dict(zip(parts, predicted, strict=True))
    tested |= {"blend": blended, "last value": replay(simple.last_value)}
    scores = pd.DataFrame({"part": list(tested)}).assign(
        weight=pd.Series(weights),  # the last two rows have none
        mae=[np.abs(each - true)[is_known].mean() for each in tested.values()],
    )

    future = {name: part(values, horizon) for name, part in parts.items()}
    estimate = np.tensordot(weights, list(future.values()), 1)
    ends = interval_ends(observed, estimate, period, pasts, blended, true)
    return Forecast(np.array([estimate, *ends]).clip(0), future, scores, groups)


def scorable(observed: np.ndarray, origin: int, reach: int) -> np.ndarray:
    """The values that followed an origin; NaN for a series that had not begun by then."""
    has_begun = np.isfinite(observed[:origin]).any(axis=0)
    return np.where(has_begun, observed[origin : origin + reach], np.nan)


def usable_period(period: int, steps: int) -> int:
    """A season must have been seen twice."""
    return period if steps >= 2 * period else 1


def _fit_parts(
    values: np.ndarray, horizon: int, period: int, settings: TrendSettings
) -> tuple[dict[str, Forecaster], np.ndarray]:
    """The parts by name, and FluxCube's groups of places."""
    period = period if len(values) >= period + simple.LEVEL_STEPS else 1
    fluxcube = FluxCube.fit(values, period, settings, settings.seed)
    parts: dict[str, Forecaster] = {"fluxcube": fluxcube.forecast}
    if settings.model == "blend":
        parts |= {
            "level and season": partial(simple.level_and_season, period=period),
            "drift": partial(simple.drift, period=period),
            "season ago": partial(simple.season_ago, period=period),
            "pooled trees": Pooled.fit(values, horizon, period, settings.seed).forecast,
        }
    return parts, fluxcube.groups


def _blended_ahead(
    predicted: np.ndarray, true: np.ndarray, origins: np.ndarray, prior: list[float]
) -> np.ndarray:
    """The blend at each origin, weighed by the outcomes that were known by then.

    `predicted` is (parts, origins, reach, locations, keywords), and `true` lacks the first axis.
    """
    outcome_step = (origins[:, None] + np.arange(true.shape[1]))[..., None, None]
    blended = []
    for number, origin in enumerate(origins):
        is_known = np.isfinite(true) & (outcome_step < origin)
        weights = _weights(predicted[:, is_known], true[is_known], prior)
        blended.append(np.tensordot(weights, predicted[:, number], 1))
    return np.array(blended)


def _weights(predicted: np.ndarray, true: np.ndarray, prior: list[float]) -> np.ndarray:
    """Shares of 1 with a low absolute error, by exponentiated gradient descent."""
    if not len(true):
        return np.array(prior) / sum(prior)
    errors = (predicted - true)[:, :: 1 + len(true) // _MOST_ERRORS]
    errors = errors / (np.abs(errors).mean(axis=1).min() + 1e-300)
    logits = np.log(prior)
    for _ in range(_WEIGHING_ROUNDS):
        weights = softmax(logits)
        slopes = errors @ np.sign(weights @ errors) / errors.shape[1]
        logits -= _WEIGHING_RATE * slopes.clip(-3, 3)
    return weights
