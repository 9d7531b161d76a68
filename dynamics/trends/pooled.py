"""Boosted trees learned across all series: for the error of `drift`, and for its quantiles."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from spreadcast.dynamics.trends.features import Outlook
from spreadcast.dynamics.trends.moves import Moves
from spreadcast.dynamics.trends.simple import LARGEST_ERROR, level, past_origins
from spreadcast.models.trees import Trees

_ROWS = 80_000  # of examples, at most
_FEWEST_ROWS = 500  # below it, there are no trees
_ORIGINS = 80  # from which the examples are drawn
_FIRST_ORIGIN = 8  # steps that the features need
_ROUNDS = 100  # of boosting
_TARGET_GAIN = 10  # the trees learn errors in tenths of a series' size
_QUANTILES = (0.04, 0.96)  # for a 90% interval, since new errors are larger than fitted ones
_QUANTILE_ROUNDS = 60
_SHAPE = {"num_leaves": 8, "min_data_in_leaf": 200, "extra_trees": True}


class Examples(NamedTuple):
    rows: np.ndarray
    errors: np.ndarray  # of drift
    sizes: np.ndarray
    scales: np.ndarray
    weights: np.ndarray


def draw_examples(values: np.ndarray, horizon: int, drift: Moves, seed: int) -> Examples | None:
    """None where there is too little to learn from."""
    rng = np.random.default_rng(seed)
    steps = len(values)
    first = max(_FIRST_ORIGIN, min(drift.period + 4, steps // 2))
    origins = past_origins(steps, first, drift.period, _ORIGINS)
    drawn = []
    for origin in origins:
        reach = min(horizon, steps - origin)
        outlook = Outlook.of(values[:origin], reach, drift)
        size = outlook.size
        if not size.any():
            continue
        count = min(_ROWS * reach // horizon // len(origins) + 1, reach * len(size))
        # Errors count in the user's units, so large series are drawn more often.
        series = rng.choice(len(size), count, p=np.sqrt(size) / np.sqrt(size).sum())
        ahead = rng.integers(reach, size=count)
        errors = values.reshape(steps, -1)[origin + ahead, series] - outlook.drift[ahead, series]
        recency = 0.3 + (origin - origins[0]) / (steps - origins[0])
        weights = (size[series] / size.mean()) ** 0.35 * recency
        rows = outlook.rows(ahead, series)
        drawn.append(Examples(rows, errors, size[series], outlook.scale[ahead, series], weights))
    if sum(len(each.rows) for each in drawn) < _FEWEST_ROWS:
        return None
    return Examples(*map(np.concatenate, zip(*drawn, strict=True)))


@dataclass(frozen=True)
class Pooled:
    drift: Moves
    seasonal: Moves
    trees: Trees | None

    @classmethod
    def fit(cls, drift: Moves, seasonal: Moves, examples: Examples | None, seed: int) -> "Pooled":
        if examples is None:
            return cls(drift, seasonal, None)
        # Huber's loss with a small bend is the absolute error, at a fraction of its cost.
        trees = Trees.fit(
            examples.rows,
            _TARGET_GAIN * (examples.errors / examples.sizes).clip(-3, 3),
            _ROUNDS,
            seed,
            examples.weights,
            objective="huber",
            alpha=0.3,
            learning_rate=0.15,
            boost_from_average=False,
            **_SHAPE,
        )
        return cls(drift, seasonal, trees)

    def forecast(self, values: np.ndarray, horizon: int) -> np.ndarray:
        if not self.trees:
            return self.drift.forecast(values, horizon)
        outlook = Outlook.of(values, horizon, self.drift)
        errors = self.trees.predict(outlook.all_rows()).reshape(horizon, -1) / _TARGET_GAIN
        drift = outlook.drift.reshape(horizon, *values.shape[1:])
        estimate = drift + (errors * outlook.size).reshape(drift.shape)
        # Series share their shocks, so the trees can take one past event for a rule. They may
        # leave the range of the simple forecasts by half its width, and no further.
        seasonal = self.seasonal.forecast(values, horizon)
        simple = np.broadcast_arrays(drift, seasonal, level(values, len(values)))
        low, high = np.min(simple, axis=0), np.max(simple, axis=0)
        slack = (high - low) / 2
        return estimate.clip((low - slack).clip(0), high + slack)


def quantile_margins(
    values: np.ndarray, horizon: int, drift: Moves, examples: Examples, seed: int
) -> np.ndarray:
    """(lower and upper, horizon, places, keywords): what to add to a forecast for its interval."""
    scaled = (examples.errors / examples.scales).clip(-LARGEST_ERROR, LARGEST_ERROR)
    outlook = Outlook.of(values, horizon, drift)
    rows = outlook.all_rows()
    half = slice(None, None, 1 + 2 * len(scaled) // _ROWS)  # quantile trees sort in every leaf
    lower, upper = (
        Trees.fit(
            examples.rows[half],
            scaled[half],
            _QUANTILE_ROUNDS,
            seed,
            examples.weights[half],
            objective="quantile",
            alpha=quantile,
            learning_rate=0.1,
            **_SHAPE,
        ).predict(rows)
        for quantile in _QUANTILES
    )
    margins = np.array([lower.clip(max=0), upper.clip(0)]) * outlook.scale.ravel()
    return margins.reshape(2, horizon, *values.shape[1:])
