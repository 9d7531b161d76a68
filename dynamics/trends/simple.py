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
    """(seasons, horizon, ...): log of what followed in earlier seasons, over the level then."""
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
    """Level, season and growth, each half a series' own and half its keyword's over all places.

    All are damped, and a series that has lately strayed from its keyword is partly drawn back.
    """
    end, span = len(values), min(period if period > 1 else 26, len(values) - 1)
    size = values[-span:].mean(axis=0)
    floor, weights = 0.05 * size + 1e-12, size / (size.sum(axis=0) + 1e-12)

    def of_keyword(own: np.ndarray) -> np.ndarray:
        return (own * weights).sum(axis=-2, keepdims=True)

    def growth(until: int, steps: int) -> np.ndarray:
        later, earlier = (level(values, max(1, at), steps) + floor for at in (until, until - span))
        return np.log(later / earlier).clip(-0.4, 0.4)

    ratios = past_ratios(values, max(horizon, span), period)
    share = np.arange(1, ratios.shape[1] + 1)[:, None, None] / span
    yearly = np.median(ratios[:, max(0, span - 4) : span], axis=1, keepdims=True)
    season = np.median(ratios - ((share - 1e-9) % 1) * yearly, axis=0).clip(-1, 1)
    latest = min(span, 13)
    usual = np.median(values[-latest:] * np.exp(-season[span - latest : span]), axis=0)
    strayed = np.log((level(values, end) + floor) / (usual + floor)).clip(-0.5, 0.5)
    trend = 0.45 * growth(end, 8) + 0.25 * growth(end - span, 13)
    change = 0.75 * season[:horizon] + np.minimum(share[:horizon], 1) * trend
    change = (change + of_keyword(change)) / 2 - 0.4 * strayed + 0.25 * of_keyword(strayed)
    return level(values, end) * np.exp(change)
