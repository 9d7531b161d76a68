"""A series' recent level and its seasons, and the simple rules. Arrays are (steps, ...)."""

import numpy as np

LEVEL_STEPS = 4  # the latest, whose median is a series' level
DEFAULT_SPAN = 26  # steps that stand for a season where there is none, or only a short one
LARGEST_ERROR = 25  # in error scales. A series that wakes from 0 would otherwise err without limit
_SIZE_SHARE = 0.03  # of a series' size, by which even a steady one errs
_SEASONS = 4  # the latest, from which the coming one is told
_FLOOR = 0.05  # of a series' mean; added before a ratio is taken, since counts may be 0
_LEARNED_SEASONS = 6  # the latest, of at least 52 steps each, in which examples lie


def recent_size(values: np.ndarray, period: int) -> np.ndarray:
    """What each series is measured in: near its latest values, and above 0 unless it is all 0."""
    season = values[-max(period, DEFAULT_SPAN) :]
    return 0.5 * values[-8:].mean(axis=0) + 0.5 * season.mean(axis=0) + 0.01 * values.mean(axis=0)


def error_scale(values: np.ndarray, estimate: np.ndarray, period: int) -> np.ndarray:
    """How far off a series is likely to be: by how much it has lately moved, and by its size."""
    span = max(period, DEFAULT_SPAN)
    latest = values[-2 * span :]
    gaps = {1, max(1, len(latest) // 8), max(1, len(latest) // 2)}
    moves = [np.abs(latest[gap:] - latest[:-gap])[-span:].mean(axis=0) for gap in gaps]
    return np.mean(moves, axis=0) + _SIZE_SHARE * (recent_size(values, period) + estimate)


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


def log_floor(values: np.ndarray, span: int) -> np.ndarray:
    """What is added to each series before its log is taken."""
    return _FLOOR * values[-span:].mean(axis=0) + 1e-12


def past_origins(steps: int, first: int, period: int, count: int) -> np.ndarray:
    """Up to `count` origins to learn from, none before `first`, each with a step after it."""
    first = max(first, steps - _LEARNED_SEASONS * max(period, 52))
    return np.unique(np.linspace(first, steps - 1, count if first < steps else 0).astype(int))
