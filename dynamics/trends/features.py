"""What the pooled trees read about a series at an origin."""

from dataclasses import dataclass

import numpy as np

from spreadcast.dynamics.trends.moves import Moves
from spreadcast.dynamics.trends.simple import (
    DEFAULT_SPAN,
    error_scale,
    level,
    past_ratios,
    recent_size,
)


@dataclass(frozen=True)
class Outlook:
    """The coming steps as seen from an origin. The cube's series lie along one axis."""

    size: np.ndarray  # (series)
    drift: np.ndarray  # (horizon, series): the forecast that the trees correct
    scale: np.ndarray  # (horizon, series) of its likely error
    by_series: np.ndarray
    by_step: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, horizon: int, drift: Moves) -> "Outlook":
        period = drift.period
        size = recent_size(values, period)
        unit = np.maximum(size, 1e-12)
        terms = drift.recipe.measure(values, horizon, period)
        estimate = drift.moved(values, terms)
        scale = error_scale(values, estimate, period)
        move = (estimate - level(values, len(values))) / unit
        columns = [*_step_features(values, horizon, period, size), *terms, move, scale / unit]
        by_step = np.stack(np.broadcast_arrays(*columns), -1, dtype=np.float32)
        return cls(
            size.ravel(),
            estimate.reshape(horizon, -1),
            scale.reshape(horizon, -1),
            _series_features(values, period, size).astype(np.float32),
            by_step.reshape(horizon, size.size, -1),
        )

    def rows(self, ahead: np.ndarray, series: np.ndarray) -> np.ndarray:
        return np.hstack([self.by_series[series], self.by_step[ahead, series]])

    def all_rows(self) -> np.ndarray:
        return self.rows(*np.indices(self.drift.shape).reshape(2, -1))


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


def _step_features(
    values: np.ndarray, horizon: int, period: int, size: np.ndarray
) -> list[np.ndarray]:
    """How earlier seasons went on from here."""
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
    return [*seasons, ratios.std(axis=0), *shared, move, ahead]


def _among_places(features: np.ndarray, size: np.ndarray) -> np.ndarray:
    """The keyword's mean over places, the larger weighing more."""
    weights = np.sqrt(size) / (np.sqrt(size).sum(axis=0) + 1e-12)
    return np.broadcast_to((features * weights).sum(axis=-2, keepdims=True), features.shape)
