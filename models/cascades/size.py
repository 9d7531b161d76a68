"""How large a live cascade will be at a horizon."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from spreadcast.core.archive import Stored
from spreadcast.core.durations import format_duration
from spreadcast.core.errors import InputError, notices
from spreadcast.core.parallel import in_parallel
from spreadcast.features.cascades.growth import COUNT_COLUMNS, growth_features, rows_by_age
from spreadcast.features.cascades.participants import Participants
from spreadcast.graphs.cascades import Cascades
from spreadcast.models.backtest import Backtest, Comparison
from spreadcast.models.cascades.model import CascadeModel, Live
from spreadcast.models.cascades.settings import SizeSettings
from spreadcast.models.intervals import conformal_margins, coverage
from spreadcast.models.linear import Ridge
from spreadcast.models.trees import Trees

_FEWEST_CASCADES = 20
_MOST_CASCADES = 12_500  # the latest ones; it bounds the time to fit
_AGE_EDGES = np.array([0, 0.003, 0.02, 0.05, 0.1, 0.25, 0.5, 1])  # in horizons, between examples
_AGE_BANDS = np.array([0.003, 0.02, 0.1, 0.5])  # in horizons; each band is calibrated apart
_FOLDS = 4  # of consecutive cascades, for errors on unseen ones
_LEAST_SPREAD = 0.1  # in log growth, so that no interval shrinks to a point
_GROWTH_TREES = {"objective": "huber", "alpha": 1.0, "extra_trees": True, "min_data_in_leaf": 60}
_SPREAD_TREES = {"num_leaves": 6, "min_data_in_leaf": 200}
_COMPARISON = Comparison("spreadcast", ["log-linear", "no growth"], "median_relative_error", False)


@dataclass(frozen=True)
class Growth(Stored):
    """log(1 + rows still to come): a linear model, and boosted trees on what it leaves."""

    linear: Ridge
    trees: Trees

    @classmethod
    def fit(cls, features: np.ndarray, growth: np.ndarray, seed: int) -> Self:
        linear = Ridge.fit(features, growth, penalty=30)
        start = linear.predict(features)
        rounds = int(np.clip(len(growth) // 60, 10, 300))
        trees = Trees.fit(np.c_[features, start], growth - start, rounds, seed, **_GROWTH_TREES)
        return cls(linear, trees)

    def predict(self, features: np.ndarray) -> np.ndarray:
        start = self.linear.predict(features)
        return np.maximum(start + self.trees.predict(np.c_[features, start]), 0)


@dataclass(frozen=True, eq=False)
class SizeModel(CascadeModel[SizeSettings]):
    """Learns from earlier cascades, at ages from the first moment to the horizon."""

    growth: Growth
    spread: Trees  # the size of the error to expect of `growth`
    margins: np.ndarray  # (age bands, 2): an interval's ends, in units of `spread`
    baseline: Ridge  # the log-linear model of the backtest

    @classmethod
    def fit(cls, history: Cascades, settings: SizeSettings) -> Self:
        horizon = settings.final_age
        count = _finished_count(history, horizon)
        if count < _FEWEST_CASCADES:
            raise _too_few(history, horizon, count)
        finished = np.arange(count)[-_MOST_CASCADES:]
        ages = _example_ages(len(finished), settings)
        cascade = np.repeat(finished, ages.shape[1])
        usual = slice(ages.shape[1] - 1, None, ages.shape[1])
        ages = ages.ravel()
        participants = Participants(history)
        features, observed = growth_features(history, cascade, ages, horizon, participants)
        growth = np.log1p(rows_by_age(history, cascade, horizon) - observed)

        fold = (cascade - finished[0]) * _FOLDS // len(finished)
        final, expected = _cross_fit(features, growth, fold, settings.seed)
        errors = growth - expected
        rounds = min(60, len(finished) // 20 + 1)
        inputs = np.c_[features, expected]
        spread = Trees.fit(inputs, np.abs(errors), rounds, settings.seed, **_SPREAD_TREES)
        scaled = errors / np.maximum(spread.predict(inputs), _LEAST_SPREAD)
        band = np.digitize(ages / horizon, _AGE_BANDS)
        margins = [conformal_margins(scaled[band == b]) for b in range(len(_AGE_BANDS) + 1)]
        baseline = Ridge.fit(features[usual, COUNT_COLUMNS], growth[usual], penalty=1e-6)
        model = cls(history, final, spread, np.array(margins), baseline)
        vars(model)["_participants"] = participants  # spares building it again
        return model

    def refitted(self, history: Cascades, settings: SizeSettings) -> Self:
        return self.fit(history, settings)

    def predict(
        self, data: Any, settings: SizeSettings, as_of: Any = None, **reading: Any
    ) -> pd.DataFrame:
        """Forecast each live cascade from its rows in `data` and in the history."""
        model, live = self._with_live(data, settings, as_of, reading)
        ages = live.watched_until - live.cascades.began
        if as_of is None and _was_cut(live, settings):
            ages = np.minimum(ages, settings.usual_age)
        sizes = model.at_age(live.cascades, ages, settings)
        if late := len(live.cascades.time) - sizes.observed.sum():
            notices.warning(
                f"Rows that came after their cascade's horizon, and are not counted: {late:,}. "
                "A longer --horizon takes them in."
            )
        return sizes

    def at_age(self, live: Cascades, ages: np.ndarray, settings: SizeSettings) -> pd.DataFrame:
        """Forecast each cascade from its rows up to its age."""
        return self._forecast(live, np.minimum(ages, settings.final_age), settings.final_age)[0]

    @cached_property
    def _participants(self) -> Participants:
        return Participants(self.history)

    def _longest_silence(self, settings: SizeSettings) -> float:
        return 2 * settings.final_age

    def _example_count(self, settings: SizeSettings) -> int:
        return _finished_count(self.history, settings.final_age)

    def _forecast(
        self, live: Cascades, ages: np.ndarray, horizon: float
    ) -> tuple[pd.DataFrame, np.ndarray]:
        """The table of sizes, and the features behind it."""
        every = np.arange(len(live))
        features, observed = growth_features(live, every, ages, horizon, self._participants)
        growth = self.growth.predict(features)
        spread = np.maximum(self.spread.predict(np.c_[features, growth]), _LEAST_SPREAD)
        ends = growth + self.margins[np.digitize(ages / horizon, _AGE_BANDS)].T * spread
        more, least, most = np.expm1([growth, *ends]).clip(0) * (ages < horizon)
        table = {
            "cascade": live.names.to_pandas(),
            "observed": observed,
            "estimate": observed + np.round(more).astype(int),
            "lower": observed + np.floor(least).astype(int),
            "upper": observed + np.ceil(most).astype(int),
            "age": ages,
        }
        return pd.DataFrame(table), features

    def _score(self, later: Cascades, settings: SizeSettings) -> Backtest:
        ages = np.full(len(later), settings.usual_age)
        sizes, features = self._forecast(later, ages, settings.final_age)
        final = rows_by_age(later, np.arange(len(later)), settings.final_age)
        log_growth = np.log2(1 + final - sizes.observed)
        forecasts = {
            "spreadcast": sizes.estimate - sizes.observed,
            "log-linear": np.expm1(self.baseline.predict(features[:, COUNT_COLUMNS])).clip(0),
            "no growth": 0,
        }
        rows = [
            {
                "model": model,
                "cascades": len(later),
                "age": format_duration(settings.usual_age, later.calendar),
                "squared_log2_error": np.mean((log_growth - np.log2(1 + more)) ** 2),
                "median_relative_error": np.median(np.abs((sizes.observed + more) / final - 1)),
            }
            for model, more in forecasts.items()
        ]
        rows[0]["coverage"] = coverage(final, sizes.lower, sizes.upper)
        return Backtest(pd.DataFrame(rows), _COMPARISON)


def _finished_count(history: Cascades, horizon: float) -> int:
    """A cascade younger than the horizon when the log ends may still grow."""
    return int(np.count_nonzero(history.began + horizon < history.end))


def _example_ages(count: int, settings: SizeSettings) -> np.ndarray:
    """A row for each cascade: an age between each two edges, and last the usual age."""
    widths = np.diff(_AGE_EDGES)
    draws = np.random.default_rng(settings.seed).random((count, len(widths)))
    shares = _AGE_EDGES[:-1] + widths * draws
    shares[::2, 0] = 0  # a root alone is a common question
    return np.column_stack([shares * settings.final_age, np.full(count, settings.usual_age)])


def _cross_fit(
    features: np.ndarray, growth: np.ndarray, fold: np.ndarray, seed: int
) -> tuple[Growth, np.ndarray]:
    """A model of all the examples, and each one's forecast by a model without its fold."""

    def fit_without(number: int) -> Growth:
        return Growth.fit(features[fold != number], growth[fold != number], seed)

    *models, final = in_parallel(fit_without, range(_FOLDS + 1))
    expected = [model.predict(features[fold == number]) for number, model in enumerate(models)]
    return final, np.concatenate(expected)


def _was_cut(live: Live, settings: SizeSettings) -> bool:
    """Whether the live cascades are known only up to the age `observe`."""
    if settings.observe is None or (live.in_history >= 0).any():
        return False
    return bool((live.cascades.ended - live.cascades.began <= settings.usual_age).all())


def _too_few(history: Cascades, horizon: float, finished: int) -> InputError:
    needed = f"A size model learns from at least {_FEWEST_CASCADES} cascades"
    if len(history) < _FEWEST_CASCADES:
        return InputError(
            f"{needed}, and the history has {len(history)}. Give more history, or name the "
            "column of the cascades with --cascade."
        )
    age = format_duration(horizon, history.calendar)
    length = format_duration(np.ptp(history.time), history.calendar)
    steps = "" if history.calendar else " Its times are plain numbers, and 1h is 3600 of them."
    return InputError(
        f"{needed} that began at least the horizon of {age} before the history ends. "
        f"The history spans {length}, and {finished} of its {len(history):,} cascades did."
        f"{steps} Give more history, or a shorter --horizon."
    )
