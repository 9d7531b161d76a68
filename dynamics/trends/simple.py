"""Forecasts from a series' recent level and its seasons. Arrays are (steps, ...)."""

import numpy as np

_YEARS = 4


def level(values: np.ndarray, end: int, steps: int = 4) -> np.ndarray:
    return np.median(values[max(0, end - steps) : end], axis=0)


def last_value(values: np.ndarray, horizon: int) -> np.ndarray:
    return np.repeat(values[-1:], horizon, axis=0)


def season_ago(values: np.ndarray, horizon: int, period: int) -> np.ndarray:
    return values[len(values) - period + np.arange(horizon) % period]


def past_ratios(values: np.ndarray, horizon: int, period: int) -> np.ndarray:
    """(seasons, horizon, ...): log of what followed this point of earlier seasons, over the
    level then."""
    ends = [
        end
        for back in range(1, _YEARS + 1)
        if (end := len(values) - back * period) >= 2 and period > 1
    ]
    ahead = np.arange(horizon) % period
    ratios = []
    for end in ends:
        floor = 0.05 * values[end - 2 : end + period].mean(axis=0) + 1e-12
        ratios.append(np.log((values[end + ahead] + floor) / (level(values, end) + floor)))
    return np.array(ratios or [np.zeros((horizon, *values.shape[1:]))]).clip(-2, 2)


def level_and_season(values: np.ndarray, horizon: int, period: int) -> np.ndarray:
    """The recent level, moved as it usually moved from here, damped."""
    return level(values, len(values)) * np.exp(
        0.7 * np.median(past_ratios(values, horizon, period), axis=0).clip(-1, 1)
    )


def drift(values: np.ndarray, horizon: int, period: int) -> np.ndarray:
    """Level and season without the seasons' own growth, and with half of the latest growth."""
    span = min(period if period > 1 else 26, len(values) - 1)
    floor = 0.05 * values[-span:].mean(axis=0) + 1e-12
    ratios = past_ratios(values, max(horizon, span), period)
    share = np.minimum(np.arange(1, horizon + 1) / span, 1)[:, None, None]
    season = np.median(
        ratios[:, :horizon]
        - share * np.median(ratios[:, max(0, span - 4) : span], axis=1, keepdims=True),
        axis=0,
    )
    growth = np.log(
        (level(values, len(values), 8) + floor) / (level(values, len(values) - span, 8) + floor)
    )
    return level(values, len(values)) * np.exp(
        0.8 * season.clip(-1, 1) + 0.5 * share * growth.clip(-0.4, 0.4)
    )
