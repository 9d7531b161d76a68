"""Forecasts from a series' recent level and its seasons. Arrays are (steps, ...)."""

import numpy as np

LEVEL_STEPS = 4  # the latest, whose median is a series' level
DEFAULT_SPAN = 26  # steps that stand for a season where there is none, or only a short one
_SEASONS = 4  # the latest, from which the coming one is told
_FLOOR = 0.05  # of a series' mean; added before a ratio is taken, since counts may be 0
_SEASON_DAMPING = 0.7  # the share of the usual move that `level_and_season` expects

# The shares of each move, in logs, that `drift` expects.
_DRIFT_SEASON = 0.75
_LATEST_GROWTH = 0.45  # over the last season
_EARLIER_GROWTH = 0.25  # over the season before
_OWN_RETURN = 0.4  # of how far a series has strayed from its usual level
_SHARED_STRAY = 0.25  # of how far its keyword has, which lasts longer


def recent_size(values: np.ndarray, period: int) -> np.ndarray:
    """What each series is measured in: near its latest values, and above 0 unless it is all 0."""
    season = values[-max(period, DEFAULT_SPAN) :]
    return 0.5 * values[-8:].mean(axis=0) + 0.5 * season.mean(axis=0) + 0.01 * values.mean(axis=0)


def level(values: np.ndarray, end: int, steps: int = LEVEL_STEPS) -> np.ndarray:
    return np.median(values[max(0, end - steps) : end], axis=0)


def last_value(values: np.ndarray, horizon: int) -> np.ndarray:
    return np.repeat(values[-1:], horizon, axis=0)


def season_ago(values: np.ndarray, horizon: int, period: int) -> np.ndarray:
    return values[len(values) - period + np.arange(horizon) % period]


def past_ratios(values: np.ndarray, horizon: int, period: int) -> np.ndarray:
    """(seasons, horizon, ...): log of what followed in earlier seasons, over the level then."""
    ends = range(len(values) - period, 1, -period)[:_SEASONS] if period > 1 else ()
    ahead = np.arange(horizon) % period
    ratios = []
    for end in ends:
        floor = _FLOOR * values[end - 2 : end + period].mean(axis=0) + 1e-12
        ratios.append(np.log((values[end + ahead] + floor) / (level(values, end) + floor)))
    return np.array(ratios or [np.zeros((horizon, *values.shape[1:]))]).clip(-2, 2)


def level_and_season(values: np.ndarray, horizon: int, period: int) -> np.ndarray:
    """The recent level, moved as it usually moved from here, damped."""
    usual = np.median(past_ratios(values, horizon, period), axis=0).clip(-1, 1)
    return level(values, len(values)) * np.exp(_SEASON_DAMPING * usual)


def drift(values: np.ndarray, horizon: int, period: int) -> np.ndarray:
    """Level, season and growth, each half a series' own and half its keyword's over all places.

    All are damped, and a series that has lately strayed from its keyword is partly drawn back.
    """
    end = len(values)
    span = min(period if period > 1 else DEFAULT_SPAN, end - 1)
    size = values[-span:].mean(axis=0)
    floor = _FLOOR * size + 1e-12
    weights = size / (size.sum(axis=0) + 1e-12)

    def of_keyword(own: np.ndarray) -> np.ndarray:
        return (own * weights).sum(axis=-2, keepdims=True)

    def growth(until: int, steps: int) -> np.ndarray:
        later, earlier = (level(values, max(1, at), steps) + floor for at in (until, until - span))
        return np.log(later / earlier).clip(-0.4, 0.4)

    ratios = past_ratios(values, max(horizon, span), period)
    share = np.arange(1, ratios.shape[1] + 1)[:, None, None] / span
    yearly = np.median(ratios[:, max(0, span - LEVEL_STEPS) : span], axis=1, keepdims=True)
    season = np.median(ratios - ((share - 1e-9) % 1) * yearly, axis=0).clip(-1, 1)
    latest = min(span, 13)
    usual = np.median(values[-latest:] * np.exp(-season[span - latest : span]), axis=0)
    strayed = np.log((level(values, end) + floor) / (usual + floor)).clip(-0.5, 0.5)
    trend = _LATEST_GROWTH * growth(end, 8) + _EARLIER_GROWTH * growth(end - span, 13)
    change = _DRIFT_SEASON * season[:horizon] + np.minimum(share[:horizon], 1) * trend
    change = (change + of_keyword(change)) / 2 - _OWN_RETURN * strayed
    return level(values, end) * np.exp(change + _SHARED_STRAY * of_keyword(strayed))
