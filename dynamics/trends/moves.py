"""Forecasts that move a series' level by a weighted sum of terms, in logs.

How much of each term comes true is learned from the table's own past, and drawn to a prior.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from spreadcast.dynamics.trends.simple import (
    DEFAULT_SPAN,
    LEVEL_STEPS,
    level,
    log_floor,
    past_origins,
    past_ratios,
)

_ORIGINS = 52  # from which the examples are drawn
_EXAMPLES = 500  # at each
_ROUNDS = 6  # of reweighing, towards the least absolute error
_LARGEST_MOVE = 1.5  # in logs, that is learned from or forecast
_LATEST_STEPS = 13  # from whose usual value a level has strayed
_LONE_SEASON_RELIABILITY = 0.75  # where no second season can confirm it
_GROWTH_GAPS = 9  # a span has so many, over each of which the steady growth is measured
# How hard a coefficient is drawn to its prior, where 1 leaves it about halfway. A keyword's places
# share their shocks, so a shared term has one witness for each keyword and season, and is held by
# its strength over their number.
_OWN_STRENGTH = 0.3
_SHARED_STRENGTH = 40.0
_ONE_PLACE_STRENGTH = 10.0  # the priors are those of a mean over places, which has less noise


class Term(NamedTuple):
    name: str
    prior: float
    is_shared: bool  # by a keyword's places


class Recipe(NamedTuple):
    terms: list[Term]
    # From the values, a horizon and a period: arrays that broadcast to (horizon, places, keywords).
    measure: Callable[[np.ndarray, int, int], list[np.ndarray]]


def _usual_move(values: np.ndarray, horizon: int, period: int) -> list[np.ndarray]:
    return [np.median(past_ratios(values, horizon, period), axis=0).clip(-1, 1)]


def _drift_terms(values: np.ndarray, horizon: int, period: int) -> list[np.ndarray]:
    """Each move as its keyword's mean over places, and as a place's difference from that."""
    end = len(values)
    span = _span(end, period)
    floor = log_floor(values, span)
    now = level(values, end)

    def log_ratio(later: np.ndarray, earlier: np.ndarray) -> np.ndarray:
        return np.log((later + floor) / (earlier + floor))

    ratios = past_ratios(values, max(horizon, span), period)
    share = np.arange(1, ratios.shape[1] + 1)[:, None, None] / span
    yearly = np.median(ratios[:, max(0, span - LEVEL_STEPS) : span], axis=1, keepdims=True)
    seasons = ratios - ((share - 1e-9) % 1) * yearly
    season = np.median(seasons, axis=0).clip(-1, 1)
    past = values[-max(2 * span, DEFAULT_SPAN) :]
    adjusted = (past + floor) * np.exp(-season[np.arange(-len(past), 0) % span]) - floor
    growth = log_ratio(level(values, end, 8), level(values, max(1, end - span), 8))
    # A median of short changes passes over a jump, which `growth` takes for a trend for a season.
    gap = -(-span // _GROWTH_GAPS)
    steady = np.median(log_ratio(adjusted[gap:], adjusted[:-gap])[-span:], axis=0) * span / gap
    reach = np.minimum(share[:horizon], 1)
    moves = [
        season[:horizon],
        reach * growth.clip(-0.4, 0.4),
        reach * steady.clip(-0.4, 0.4),
        log_ratio(now, np.median(adjusted[-min(span, _LATEST_STEPS) :], axis=0)).clip(-0.5, 0.5),
        log_ratio(adjusted[-1], now).clip(-0.5, 0.5),
    ]
    size = values[-span:].mean(axis=0)
    weights = size / (size.sum(axis=0) + 1e-12)

    def of_keyword(move: np.ndarray) -> np.ndarray:
        return (move * weights).sum(axis=-2, keepdims=True)

    shared = [of_keyword(move) for move in moves]
    own = [move - mean for move, mean in zip(moves, shared, strict=True)]
    return [shared[0] * _reliability(of_keyword(seasons[:, :span])), *shared[1:], *own]


def _reliability(seasons: np.ndarray) -> np.ndarray | float:
    """The share of the mean of (seasons, steps, ...) that repeats, and is no passing shock."""
    if len(seasons) < 2:
        return _LONE_SEASON_RELIABILITY
    noise = seasons.var(axis=0, ddof=1).mean(axis=0) / len(seasons)
    return (1 - noise / (np.square(seasons.mean(axis=0)).mean(axis=0) + 1e-12)).clip(0, 1)


# The prior, halfway between no move and the whole, did best of 0.3, 0.5 and 0.7 on weekly searches.
LEVEL_AND_SEASON = Recipe([Term("usual move", 0.5, is_shared=True)], _usual_move)

# The priors were fitted to weekly searches for video services, chat apps and health topics.
DRIFT = Recipe(
    [
        Term("keyword's season", 1.0, is_shared=True),
        Term("keyword's growth", 0.0, is_shared=True),
        Term("keyword's steady growth", 0.55, is_shared=True),
        Term("keyword's stray", -0.65, is_shared=True),
        Term("keyword's last step", 0.7, is_shared=True),
        Term("place's season", 0.25, is_shared=False),
        Term("place's growth", 0.3, is_shared=False),
        Term("place's steady growth", 0.0, is_shared=False),
        Term("place's stray", -0.55, is_shared=False),
        Term("place's last step", 0.1, is_shared=False),
    ],
    _drift_terms,
)


@dataclass(frozen=True)
class Moves:
    recipe: Recipe
    coefficients: np.ndarray
    period: int

    @classmethod
    def fit(
        cls, recipe: Recipe, values: np.ndarray, horizon: int, period: int, seed: int
    ) -> "Moves":
        prior = np.array([term.prior for term in recipe.terms])
        # A season is told from earlier ones, and from a single one too badly to learn from.
        first = max(2 * period + 2, DEFAULT_SPAN // 2)
        origins = past_origins(len(values), first, period, _ORIGINS)
        rng = np.random.default_rng(seed)
        examples = [
            _examples(recipe, values, origin, horizon, period, rng)
            for origin in origins
            if values[origin - _span(origin, period) : origin].any()
        ]
        if not examples:
            return cls(recipe, prior, period)
        terms, moves = map(np.concatenate, zip(*examples, strict=True))
        seasons = (len(values) - origins[0]) / max(period, horizon)
        strength = _SHARED_STRENGTH if values.shape[1] > 1 else _ONE_PLACE_STRENGTH
        shared = strength / (effective_keywords(values, period) * seasons)
        strengths = np.array([shared if term.is_shared else _OWN_STRENGTH for term in recipe.terms])
        return cls(recipe, prior + _corrections(terms, moves - terms @ prior, strengths), period)

    def forecast(self, values: np.ndarray, horizon: int) -> np.ndarray:
        return self.moved(values, self.recipe.measure(values, horizon, self.period))

    def moved(self, values: np.ndarray, terms: list[np.ndarray]) -> np.ndarray:
        move = sum(share * term for share, term in zip(self.coefficients, terms, strict=True))
        floor = log_floor(values, _span(len(values), self.period))
        start = level(values, len(values)) + floor
        estimate = start * np.exp(np.clip(move, -_LARGEST_MOVE, _LARGEST_MOVE)) - floor
        return estimate.clip(0) * values.any(axis=0)


def effective_keywords(values: np.ndarray, period: int) -> float:
    """How many keywords of equal size would vary as much as the table's total does."""
    sizes = values[-max(period, DEFAULT_SPAN) :].sum(axis=(0, 1))
    return 1 / np.square(sizes / sizes.sum()).sum() if sizes.any() else 1.0


def _span(steps: int, period: int) -> int:
    return min(period if period > 1 else DEFAULT_SPAN, steps - 1)


def _examples(
    recipe: Recipe,
    values: np.ndarray,
    origin: int,
    horizon: int,
    period: int,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """Terms (examples, terms) at an origin, and the moves that followed."""
    past, future = values[:origin], values[origin : origin + horizon]
    span = _span(origin, period)
    floor = log_floor(past, span)
    size = past[-span:].mean(axis=0)
    # Errors count in the user's units, so a series is drawn by its size.
    series = rng.choice(size.size, _EXAMPLES, p=size.ravel() / size.sum())
    drawn = rng.integers(len(future), size=_EXAMPLES), *np.unravel_index(series, size.shape)
    terms = recipe.measure(past, len(future), period)
    moves = np.log((future + floor) / (level(past, origin) + floor))
    columns = [np.broadcast_to(term, future.shape)[drawn] for term in terms]
    return np.column_stack(columns), moves[drawn].clip(-_LARGEST_MOVE, _LARGEST_MOVE)


def _corrections(terms: np.ndarray, errors: np.ndarray, strengths: np.ndarray) -> np.ndarray:
    """What to add to the priors, whose errors are given, for a low absolute error."""
    typical = np.abs(errors).mean() + 1e-12
    penalty = np.diag(strengths * np.maximum(np.square(terms).mean(axis=0), 1e-9) / typical)
    corrections = np.zeros(len(strengths))
    for _ in range(_ROUNDS):
        left = np.abs(errors - terms @ corrections)
        weighted = terms.T / np.maximum(left, typical / 5) / len(errors)
        corrections = np.linalg.solve(weighted @ terms + penalty, weighted @ errors)
    return corrections
