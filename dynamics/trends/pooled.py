"""One model learned across all series: boosted trees for the change from the recent level."""

from dataclasses import dataclass

import numpy as np

from spreadcast.dynamics.trends.simple import drift, level, level_and_season, past_ratios
from spreadcast.models.trees import Trees

_ROWS, _ORIGINS, _FEWEST_ROWS, _ROUNDS = 100_000, 120, 500, 200
_FIRST_ORIGIN, _SEASONS = 8, 6


def recent_size(values: np.ndarray, period: int) -> np.ndarray:
    """What each series is measured in: near its latest values, and above 0 unless it is all 0."""
    return (
        0.5 * values[-8:].mean(axis=0)
        + 0.5 * values[-max(period, 26) :].mean(axis=0)
        + 0.01 * values.mean(axis=0)
    )


def _features(
    values: np.ndarray, horizon: int, period: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Features by (series, ·) and by (horizon, series, ·); and each series' size."""
    end, span = len(values), period if period > 1 else 26
    size = recent_size(values, period)
    unit, now = np.maximum(size, 1e-12), level(values, end)
    means = [values[-1], *(values[-n:].mean(axis=0) for n in (2, 8, 13, 26, 52))]
    medians = [level(values, end, n) for n in (13, 26, 52)]
    earlier = [
        level(values, max(2, end - back), 8) for back in (span // 4, span // 2, span, 2 * span)
    ]
    moves = np.array([(part - now) / unit for part in (*means, *medians, *earlier)])
    latest = values[-26:]
    own = [
        now / unit,
        np.abs(np.diff(latest, axis=0)).mean(axis=0) / unit,
        (latest == 0).mean(axis=0),
        latest.min(axis=0) / unit,
        size / (size.sum() + 1e-12),
    ]

    def among_places(parts: np.ndarray) -> np.ndarray:
        """The keyword's mean over places, the larger weighing more."""
        weights = np.sqrt(size) / (np.sqrt(size).sum(axis=0) + 1e-12)
        return (parts * weights).sum(axis=-2, keepdims=True) + 0 * parts

    series = np.concatenate([moves, own, among_places(moves[[3, 9, 10, 11]].clip(-2, 2))])
    ratios = past_ratios(values, horizon, period)
    usual, ahead = np.median(ratios, axis=0), np.arange(horizon)[:, None, None]
    whole = past_ratios(values, period, period)[:, -4:].mean(axis=1, keepdims=True)
    detrended = np.median(ratios - whole * (ahead % period + 1) / period, axis=0)
    ago = (values[np.maximum(end - period + np.arange(horizon) % period, 0)] - now) / unit
    by_horizon = [
        usual,
        detrended,
        ratios[0],
        ratios.std(axis=0),
        among_places(usual),
        among_places(detrended),
        among_places(ratios[0]),
        ago,
        ahead + 0 * ago,
    ]
    return (
        series.reshape(len(series), -1).T,
        np.stack(by_horizon, -1).reshape(horizon, size.size, -1),
        size,
    )


@dataclass(frozen=True)
class Pooled:
    trees: Trees | None  # None where there is too little to learn from
    period: int

    @classmethod
    def fit(cls, values: np.ndarray, horizon: int, period: int, seed: int) -> "Pooled":
        rng, steps = np.random.default_rng(seed), len(values)
        first = max(_FIRST_ORIGIN, min(period + 4, steps // 2), steps - _SEASONS * max(period, 52))
        origins = (
            np.unique(np.linspace(first, steps - 1, _ORIGINS).astype(int)) if steps > first else ()
        )
        rows, targets, weights = [], [], []
        for origin in origins:
            reach = min(horizon, steps - origin)
            series, by_horizon, size = _features(values[:origin], reach, period)
            size, drawn = (
                size.ravel(),
                min(_ROWS * reach // horizon // len(origins) + 1, reach * size.size),
            )
            if not size.any():
                continue
            # Errors count in the user's units, so large series are drawn more often.
            chance = np.sqrt(size) / np.sqrt(size).sum()
            which, ahead = rng.choice(len(size), drawn, p=chance), rng.integers(reach, size=drawn)
            change = values.reshape(steps, -1)[origin + ahead, which]
            rows.append(np.hstack([series[which], by_horizon[ahead, which]]).astype(np.float32))
            targets.append((change - level(values, origin).ravel()[which]) / size[which])
            weights.append(
                (size[which] / size.mean()) ** 0.35 * (0.3 + (origin - first) / (steps - first))
            )
        if sum(map(len, rows)) < _FEWEST_ROWS:
            return cls(None, period)
        target, weight = np.concatenate(targets).clip(-3, 3), np.concatenate(weights)
        # Huber's loss with a small bend is the absolute error, at a fraction of its cost.
        trees = Trees.fit(
            np.vstack(rows),
            10 * target,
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
        series, by_horizon, size = _features(values, horizon, self.period)
        rows = np.concatenate([np.broadcast_to(series, (horizon, *series.shape)), by_horizon], -1)
        change = (
            self.trees.predict(rows.reshape(-1, rows.shape[-1])) / 10
            if self.trees
            else np.zeros(horizon * size.size)
        )
        now = level(values, len(values))
        # Series share their shocks, so the trees can take one past event for a rule. They may
        # leave the range of the simple forecasts by half its width, and no further.
        plain = [
            drift(values, horizon, self.period),
            level_and_season(values, horizon, self.period),
        ]
        low, high = np.minimum(np.min(plain, axis=0), now), np.maximum(np.max(plain, axis=0), now)
        slack = (high - low) / 2
        return (now + change.reshape(low.shape) * size).clip((low - slack).clip(0), high + slack)
