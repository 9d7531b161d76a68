"""One model learned across all series: boosted trees for the change from the recent level."""

from dataclasses import dataclass

import numpy as np

from spreadcast.dynamics.trends import simple
from spreadcast.dynamics.trends.simple import DEFAULT_SPAN, level, past_ratios, recent_size
from spreadcast.models.trees import Trees

_ROWS = 100_000  # of examples, at most
_FEWEST_ROWS = 500  # below it, the forecast is the recent level
_ORIGINS = 120  # from which the examples are drawn
_FIRST_ORIGIN = 8  # steps that the features need
_SEASONS = 6  # the latest, in which the origins lie
_ROUNDS = 200  # of boosting
_TARGET_GAIN = 10  # the trees learn changes in tenths of a series' size


def _series_features(values: np.ndarray, period: int, size: np.ndarray) -> np.ndarray:
    """(series, features): how the recent level differs from earlier ones, and how steady it is."""
    end = len(values)
    span = period if period > 1 else DEFAULT_SPAN
    unit = np.maximum(size, 1e-12)
    now = level(values, end)
    means = {steps: values[-steps:].mean(axis=0) for steps in (1, 2, 8, 13, 26, 52)}
    medians = [level(values, end, steps) for steps in (13, 26, 52)]
    backs = span // 4, span // 2, span, 2 * span
    earlier = [level(values, max(2, end - back), 8) for back in backs]
    moves = (np.array([*means.values(), *medians, *earlier]) - now) / unit
    shared_moves = (np.array([means[13], *earlier[:3]]) - now) / unit
    latest = values[-DEFAULT_SPAN:]
    own = [
        now / unit,
        np.abs(np.diff(latest, axis=0)).mean(axis=0) / unit,
        (latest == 0).mean(axis=0),
        latest.min(axis=0) / unit,
        size / (size.sum() + 1e-12),
    ]
    features = np.concatenate([moves, own, _among_places(shared_moves.clip(-2, 2), size)])
    return features.reshape(len(features), -1).T


def _step_features(values: np.ndarray, horizon: int, period: int, size: np.ndarray) -> np.ndarray:
    """(horizon, series, features): how earlier seasons went on from here."""
    end = len(values)
    ahead = np.arange(horizon)[:, None, None]
    ratios = past_ratios(values, horizon, period)
    usual = np.median(ratios, axis=0)
    growth = past_ratios(values, period, period)[:, -4:].mean(axis=1, keepdims=True)
    detrended = np.median(ratios - growth * (ahead % period + 1) / period, axis=0)
    season_ago = values[np.maximum(end - period + np.arange(horizon) % period, 0)]
    move = (season_ago - level(values, end)) / np.maximum(size, 1e-12)
    seasons = [usual, detrended, ratios[0]]
    shared = [_among_places(each, size) for each in seasons]
    features = np.broadcast_arrays(*seasons, ratios.std(axis=0), *shared, move, ahead)
    return np.stack(features, -1).reshape(horizon, size.size, -1)


def _among_places(features: np.ndarray, size: np.ndarray) -> np.ndarray:
    """The keyword's mean over places, the larger weighing more."""
    weights = np.sqrt(size) / (np.sqrt(size).sum(axis=0) + 1e-12)
    return np.broadcast_to((features * weights).sum(axis=-2, keepdims=True), features.shape)


@dataclass(frozen=True)
class Pooled:
    trees: Trees | None  # None where there is too little to learn from
    period: int

    @classmethod
    def fit(cls, values: np.ndarray, horizon: int, period: int, seed: int) -> "Pooled":
        rng = np.random.default_rng(seed)
        steps = len(values)
        first = max(_FIRST_ORIGIN, min(period + 4, steps // 2), steps - _SEASONS * max(period, 52))
        if steps <= first:
            return cls(None, period)
        origins = np.unique(np.linspace(first, steps - 1, _ORIGINS).astype(int))
        rows, targets, weights = [], [], []
        for origin in origins:
            past = values[:origin]
            size = recent_size(past, period)
            if not size.any():
                continue
            reach = min(horizon, steps - origin)
            by_series = _series_features(past, period, size)
            by_step = _step_features(past, reach, period, size)
            size = size.ravel()
            count = min(_ROWS * reach // horizon // len(origins) + 1, reach * len(size))
            # Errors count in the user's units, so large series are drawn more often.
            series = rng.choice(len(size), count, p=np.sqrt(size) / np.sqrt(size).sum())
            ahead = rng.integers(reach, size=count)
            true = values.reshape(steps, -1)[origin + ahead, series]
            recency = 0.3 + (origin - first) / (steps - first)
            rows.append(np.hstack([by_series[series], by_step[ahead, series]]).astype(np.float32))
            targets.append((true - level(values, origin).ravel()[series]) / size[series])
            weights.append((size[series] / size.mean()) ** 0.35 * recency)
        if sum(map(len, rows)) < _FEWEST_ROWS:
            return cls(None, period)
        target = np.concatenate(targets).clip(-3, 3)
        weight = np.concatenate(weights)
        # Huber's loss with a small bend is the absolute error, at a fraction of its cost.
        trees = Trees.fit(
            np.vstack(rows),
            _TARGET_GAIN * target,
            _ROUNDS,
            seed,
            weight,
            objective="huber",
            alpha=0.3,
            learning_rate=0.15,
            num_leaves=8,
            min_data_in_leaf=200,
            extra_trees=True,
            boost_from_average=False,
        )
        return cls(trees, period)

    def forecast(self, values: np.ndarray, horizon: int) -> np.ndarray:
        now = level(values, len(values))
        estimate = np.repeat(now[None], horizon, axis=0)
        if self.trees:
            size = recent_size(values, self.period)
            by_series = np.tile(_series_features(values, self.period, size), (horizon, 1))
            by_step = np.concatenate(_step_features(values, horizon, self.period, size))
            change = self.trees.predict(np.hstack([by_series, by_step])) / _TARGET_GAIN
            estimate += change.reshape(estimate.shape) * size
        # Series share their shocks, so the trees can take one past event for a rule. They may
        # leave the range of the simple forecasts by half its width, and no further.
        drift = simple.drift(values, horizon, self.period)
        seasonal = simple.level_and_season(values, horizon, self.period)
        low = np.minimum(np.minimum(drift, seasonal), now)
        high = np.maximum(np.maximum(drift, seasonal), now)
        slack = (high - low) / 2
        return estimate.clip((low - slack).clip(0), high + slack)
