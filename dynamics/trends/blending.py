"""The forecast: parts weighed by a rolling backtest in the training data, with intervals."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from spreadcast.core.errors import InputError
from spreadcast.core.parallel import in_parallel
from spreadcast.dynamics.trends import simple
from spreadcast.dynamics.trends.cube import bridged, lags
from spreadcast.dynamics.trends.fluxcube import FluxCube
from spreadcast.dynamics.trends.intervals import backtest_margins
from spreadcast.dynamics.trends.moves import DRIFT, LEVEL_AND_SEASON, Moves, effective_keywords
from spreadcast.dynamics.trends.pooled import Pooled, draw_examples, quantile_margins
from spreadcast.dynamics.trends.pretrained import Pretrained
from spreadcast.dynamics.trends.settings import TrendSettings
from spreadcast.dynamics.trends.weighing import blended_ahead, learn_weights

FEWEST_STEPS = 12  # with values, for any forecast
_ORIGINS = 8  # of the rolling backtest
_PRETRAINED_SERIES = 100  # the largest, on which it is tested at the first and the last origin
# Where the weighing starts. They were set by hand, on weekly searches for video services, chat
# apps and health topics: `level and season` is seldom the best, but keeps the blend from losing to
# a seasonal rule at a turning point. The more keywords a table has, the further its
# backtest moves them.
_PRIOR = {
    "fluxcube": 0.02,
    "level and season": 0.3,
    "drift": 0.33,
    "season ago": 0.02,
    "pooled trees": 0.33,
}
_PRETRAINED_PRIOR = [0.5, 0.5]  # the other parts together, and it

Forecaster = Callable[[np.ndarray, int], np.ndarray]  # of the values so far and a horizon


@dataclass(frozen=True)
class Forecast:
    bands: np.ndarray  # (estimate, lower, upper) of (horizon, locations, keywords)
    parts: dict[str, np.ndarray]
    scores: pd.DataFrame  # each part's weight, and its error in the rolling backtest
    groups: np.ndarray
    coefficients: pd.DataFrame


class _Fitted(NamedTuple):
    parts: dict[str, Forecaster]
    groups: np.ndarray  # FluxCube's, of places
    moves: dict[str, Moves]
    margins: Callable[[], np.ndarray] | None  # fits the quantile trees, and gives theirs


@dataclass(frozen=True)
class _Trial:
    """The rolling backtest. Its arrays are (origins, reach, locations, keywords)."""

    origins: np.ndarray
    true: np.ndarray
    predicted: dict[str, np.ndarray]
    weights: dict[str, float]

    def scores(self) -> pd.DataFrame:
        is_known = np.isfinite(self.true)
        return pd.DataFrame({"part": list(self.predicted)}).assign(
            weight=[self.weights.get(name, np.nan) for name in self.predicted],
            mae=[np.abs(each - self.true)[is_known].mean() for each in self.predicted.values()],
        )


def forecast(observed: np.ndarray, horizon: int, period: int, settings: TrendSettings) -> Forecast:
    """Forecast from `observed`, which is (steps, locations, keywords) with NaN for gaps."""
    pretrained = Pretrained.load(horizon, period, settings.device) if settings.pretrained else None
    steps = len(observed)
    reach = min(horizon, steps // 4)
    cut = steps - min(max(2 * reach, reach + period, simple.DEFAULT_SPAN), steps // 3)
    values = bridged(observed)
    fit = partial(_fit_parts, horizon=horizon, period=period, settings=settings)
    earlier, fitted = in_parallel(fit, [bridged(observed[:cut]), values])

    origins = np.unique(np.linspace(cut, steps - reach, _ORIGINS).astype(int))
    # Each origin bridges its gaps from its own past, and is scored on real values alone.
    pasts = [bridged(observed[:origin]) for origin in origins]
    true = np.array([scorable(observed, origin, reach) for origin in origins])
    witnesses = effective_keywords(pasts[0], period)
    trial = _try_parts(earlier.parts, pasts, true, origins, witnesses)

    future = {name: part(values, horizon) for name, part in fitted.parts.items()}
    estimate = np.tensordot(list(trial.weights.values()), list(future.values()), 1)
    margins = backtest_margins(observed, estimate, period, pasts, trial.predicted["blend"], true)
    if fitted.margins:
        # The backtest knows this blend's errors, but few shocks; the trees know six seasons' worth.
        # They take a bridged end for real, so a series that ends early is never narrowed by them.
        mean = (margins + fitted.margins()) / 2
        margins = np.where((lags(observed) > 0) & (np.abs(margins) > np.abs(mean)), margins, mean)
    bands = np.array([estimate, *(estimate + margins)]).clip(0)
    if pretrained:
        trial = _try_pretrained(pretrained, observed, pasts, trial, period, witnesses)
        own = pretrained.bands(observed, horizon, np.ones(values.shape[1:], bool))
        bands += trial.weights["pretrained"] * (own - bands)
        future["pretrained"] = own[0]
    return Forecast(bands, future, trial.scores(), fitted.groups, _coefficients(fitted.moves))


def scorable(observed: np.ndarray, origin: int, reach: int) -> np.ndarray:
    """The values that followed an origin; NaN for a series that had not begun by then."""
    has_begun = np.isfinite(observed[:origin]).any(axis=0)
    return np.where(has_begun, observed[origin : origin + reach], np.nan)


def usable_period(period: int, steps: int) -> int:
    """A season must have been seen twice."""
    return period if steps >= 2 * period else 1


def _fit_parts(values: np.ndarray, horizon: int, period: int, settings: TrendSettings) -> _Fitted:
    period = period if len(values) >= period + simple.LEVEL_STEPS else 1
    seed = settings.seed
    fluxcube = FluxCube.fit(values, period, settings, seed)
    if settings.model == "fluxcube":
        return _Fitted({"fluxcube": fluxcube.forecast}, fluxcube.groups, {}, None)
    drift = Moves.fit(DRIFT, values, horizon, period, seed)
    seasonal = Moves.fit(LEVEL_AND_SEASON, values, horizon, period, seed)
    moves = {"level and season": seasonal, "drift": drift}
    examples = draw_examples(values, horizon, drift, seed)
    parts: dict[str, Forecaster] = {
        "fluxcube": fluxcube.forecast,
        **{name: each.forecast for name, each in moves.items()},
        "season ago": partial(simple.season_ago, period=period),
        "pooled trees": Pooled.fit(drift, seasonal, examples, seed).forecast,
    }
    margins = (
        partial(quantile_margins, values, horizon, drift, examples, seed) if examples else None
    )
    return _Fitted(parts, fluxcube.groups, moves, margins)


def _try_parts(
    parts: dict[str, Forecaster],
    pasts: list[np.ndarray],
    true: np.ndarray,
    origins: np.ndarray,
    witnesses: float,
) -> _Trial:
    is_known = np.isfinite(true)
    if not is_known.any():
        raise InputError("The latest steps hold too few values to test a forecast on.")

    def replay(part: Forecaster) -> np.ndarray:
        return np.array([part(past, true.shape[1]) for past in pasts])

    predicted = np.array(list(in_parallel(replay, parts.values())))
    prior = [_PRIOR[name] for name in parts]
    weights = learn_weights(predicted[:, is_known], true[is_known], prior, witnesses)
    tested = dict(zip(parts, predicted, strict=True))
    tested["blend"] = blended_ahead(predicted, true, origins, prior, witnesses)
    tested["last value"] = replay(simple.last_value)
    return _Trial(origins, true, tested, dict(zip(parts, weights, strict=True)))


def _try_pretrained(
    pretrained: Pretrained,
    observed: np.ndarray,
    pasts: list[np.ndarray],
    trial: _Trial,
    period: int,
    witnesses: float,
) -> _Trial:
    """Weigh it against the blend of the rest. It is slow, so the trial shrinks to what it saw."""
    scored = np.flatnonzero(np.isfinite(trial.true).any(axis=(1, 2, 3)))
    kept = np.unique(scored[[0, -1]])
    origins, true = trial.origins[kept], trial.true[kept]
    own = np.zeros(true.shape)
    for row, number in enumerate(kept):
        is_scored = np.isfinite(true[row]).any(axis=0)
        size = np.where(is_scored, simple.recent_size(pasts[number], period), -1)
        is_large = np.zeros(size.shape, bool)
        is_large.flat[np.argsort(-size, axis=None, kind="stable")[:_PRETRAINED_SERIES]] = True
        own[row] = pretrained.bands(observed[: origins[row]], true.shape[1], is_large)[0]
        true[row][:, ~is_large] = np.nan

    tested = {name: each[kept] for name, each in trial.predicted.items()}
    pair = np.array([tested["blend"], own])
    is_known = np.isfinite(true)
    rest, share = learn_weights(pair[:, is_known], true[is_known], _PRETRAINED_PRIOR, witnesses)
    tested["blend"] = blended_ahead(pair, true, origins, _PRETRAINED_PRIOR, witnesses)
    weights = {name: rest * weight for name, weight in trial.weights.items()}
    return _Trial(origins, true, {"pretrained": own} | tested, weights | {"pretrained": share})


def _coefficients(moves: dict[str, Moves]) -> pd.DataFrame:
    rows = [
        (part, term.name, term.prior, learned)
        for part, each in moves.items()
        for term, learned in zip(each.recipe.terms, each.coefficients, strict=True)
    ]
    return pd.DataFrame(rows, columns=["part", "term", "prior", "learned"])
