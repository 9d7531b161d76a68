"""How large a live cascade will be at a horizon."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from spreadcast.core.archive import Stored
from spreadcast.core.durations import format_duration, parse_duration, require_unit
from spreadcast.core.errors import InputError, notices
from spreadcast.core.parallel import in_parallel
from spreadcast.core.settings import option_name
from spreadcast.features.cascades.growth import COUNT_COLUMNS, growth_features, rows_by_age
from spreadcast.features.cascades.participants import Participants
from spreadcast.graphs.cascades import Cascades, read_cascades
from spreadcast.models.cascades.estimator import CascadeEstimator, Live
from spreadcast.models.cascades.settings import SizeSettings
from spreadcast.models.intervals import conformal_margins, coverage
from spreadcast.models.linear import Ridge
from spreadcast.models.trees import Trees

FEWEST_CASCADES = 20
_AGES_EACH, _MOST_EXAMPLES, _FOLDS = 8, 100_000, 4
_AGE_BANDS = np.array([0.003, 0.02, 0.1, 0.5])  # in horizons; each band is calibrated apart


@dataclass(frozen=True)
class Growth(Stored):
    """log(1 + rows still to come): a linear model, and boosted trees on what it leaves."""

    linear: Ridge
    trees: Trees

    @classmethod
    def fit(cls, features: np.ndarray, growth: np.ndarray, seed: int) -> "Growth":
        linear = Ridge.fit(features, growth, penalty=30)
        start = linear.predict(features)
        rounds = int(np.clip(len(growth) // 60, 10, 300))
        trees = Trees.fit(
            np.c_[features, start],
            growth - start,
            rounds,
            seed,
            objective="huber",
            alpha=1.0,
            extra_trees=True,
            min_data_in_leaf=60,
        )
        return cls(linear, trees)

    def predict(self, features: np.ndarray) -> np.ndarray:
        start = self.linear.predict(features)
        return np.maximum(start + self.trees.predict(np.c_[features, start]), 0)


class SizePredictor(CascadeEstimator, SizeSettings):
    """Learns from earlier cascades, at ages from the first moment to the horizon.

    Sizes count rows, the root and repeats included. `lower` and `upper` are a conformal 90%
    interval, scaled by a second model of the first one's errors.
    """

    def fit(self, history: Any, *, jobs: int | None = None) -> Self:
        """Learn from the cascades that `history` watched until the horizon."""
        history = read_cascades(history, stances=False)
        _require_units(history, self.as_dict())
        return self._learn(history, jobs)

    def refitted(self, history: Cascades, jobs: int | None = None, **changes: Any) -> Self:
        # Only the changes: a model that an earlier release saved may hold a number of seconds.
        _require_units(history, changes)
        return super().refitted(history, jobs, **changes)

    def predict(
        self,
        live: Any,
        *,
        as_of: Any = None,
        stray_dates: str | None = None,
        jobs: int | None = None,
    ) -> pd.DataFrame:
        """Forecast each live cascade from its rows in `live` and in the history.

        Each is as old as it is at `as_of`, by default the last time at which it was watched. One
        that is past the horizon is given as it stood then. `stray_dates` is "keep" or "drop", for
        dates in `live` that lie far from the rest; "keep" also accepts such an `as_of`.
        """
        model, found = self._as_of(live, as_of, stray_dates, jobs)
        ages = found.watched_until - found.cascades.began
        if as_of is None and self._was_cut(found):
            ages = np.minimum(ages, self._usual_age)
        sizes = model.at_age(found.cascades, ages)
        if late := len(found.cascades.time) - sizes.observed.sum():
            notices.warning(
                f"Rows that came after their cascade's horizon, and are not counted: {late:,}. "
                "A longer --horizon takes them in."
            )
        return sizes

    def _was_cut(self, live: Live) -> bool:
        """Whether the live cascades are known only up to the age `observe`."""
        if self.observe is None or (live.in_history >= 0).any():
            return False
        return bool((live.cascades.ended - live.cascades.began <= self._usual_age).all())

    def at_age(self, live: Cascades, ages: np.ndarray) -> pd.DataFrame:
        return self._forecast(live, np.minimum(ages, self._horizon))[0]

    @property
    def _horizon(self) -> float:
        return parse_duration(self.horizon, "--horizon")

    @property
    def _usual_age(self) -> float:
        return (
            self._horizon / 24
            if self.observe is None
            else parse_duration(self.observe, "--observe")
        )

    @property
    def _longest_silence(self) -> float:
        return 2 * self._horizon

    def _example_count(self, history: Cascades) -> int:
        """A cascade younger than the horizon when the log ends may still grow."""
        return int(np.count_nonzero(history.began + self._horizon < history.end))

    def _too_few(self, history: Cascades, finished: int) -> InputError:
        needed = f"A size model learns from at least {FEWEST_CASCADES} cascades"
        if len(history) < FEWEST_CASCADES:
            return InputError(
                f"{needed}, and the history has {len(history)}. Give more history, or name the "
                "column of the cascades with --cascade."
            )
        horizon = format_duration(self._horizon, history.calendar)
        length = format_duration(np.ptp(history.time), history.calendar)
        steps = "" if history.calendar else " Its times are plain numbers, and 1h is 3600 of them."
        return InputError(
            f"{needed} that began at least the horizon of {horizon} before the history ends. "
            f"The history spans {length}, and {finished} of its {len(history):,} cascades did."
            f"{steps} Give more history, or a shorter --horizon."
        )

    def _learn(self, history: Cascades, jobs: int | None) -> Self:
        horizon, count = self._horizon, self._example_count(history)
        if count < FEWEST_CASCADES:
            raise self._too_few(history, count)
        finished = np.arange(count)[-_MOST_EXAMPLES // _AGES_EACH :]
        # One age from each stretch between the first moment and the horizon, and the usual one.
        rng, edges = (
            np.random.default_rng(self.seed),
            np.array([0, *_AGE_BANDS[:3], 0.05, 0.25, 0.5, 1]),
        )
        edges.sort()
        shares = edges[:-1] + np.diff(edges) * rng.random((len(finished), _AGES_EACH - 1))
        shares[::2, 0] = 0
        ages = np.column_stack([shares * horizon, np.full(len(finished), self._usual_age)]).ravel()
        which = np.repeat(finished, _AGES_EACH)
        self.history_, self._participants = history, Participants(history)
        features, seen = growth_features(
            history, which, ages, horizon, self._participants, history.user
        )
        growth = np.log1p(rows_by_age(history, which, np.full(len(which), horizon)) - seen)

        fold, unseen = (
            np.arange(len(which)) // _AGES_EACH * _FOLDS // len(finished),
            np.zeros(len(which)),
        )

        def fit_without(number: int) -> Growth:
            return Growth.fit(features[fold != number], growth[fold != number], self.seed)

        *partial, self.growth_ = in_parallel(fit_without, range(_FOLDS + 1), jobs)
        for number, model in enumerate(partial):
            unseen[fold == number] = model.predict(features[fold == number])
        errors = growth - unseen
        rounds = min(60, len(finished) // 20 + 1)
        self.spread_ = Trees.fit(
            np.c_[features, unseen],
            np.abs(errors),
            rounds,
            self.seed,
            num_leaves=6,
            min_data_in_leaf=200,
        )
        scaled, band = (
            errors / self._spread(features, unseen),
            np.digitize(ages / horizon, _AGE_BANDS),
        )
        self.margins_ = np.array(
            [conformal_margins(scaled[band == b]) for b in range(len(_AGE_BANDS) + 1)]
        )
        usual = slice(_AGES_EACH - 1, None, _AGES_EACH)
        self.baseline_ = Ridge.fit(features[usual, COUNT_COLUMNS], growth[usual], penalty=1e-6)
        return self

    def _spread(self, features: np.ndarray, growth: np.ndarray) -> np.ndarray:
        return np.maximum(self.spread_.predict(np.c_[features, growth]), 0.1)

    def _forecast(self, live: Cascades, ages: np.ndarray) -> tuple[pd.DataFrame, np.ndarray]:
        if not hasattr(self, "_participants"):
            self._participants = Participants(self.history_)
        known_as = self.history_.find(live.users)[live.user]
        features, seen = growth_features(
            live, np.arange(len(live)), ages, self._horizon, self._participants, known_as
        )
        growth = self.growth_.predict(features)
        margins = self.margins_[np.digitize(ages / self._horizon, _AGE_BANDS)].T * self._spread(
            features, growth
        )
        more = np.expm1([growth, *(growth + margins)]).clip(0) * (ages < self._horizon)
        table = {
            "cascade": live.names.to_pandas(),
            "observed": seen,
            "estimate": seen + np.round(more[0]).astype(int),
            "lower": seen + np.floor(more[1]).astype(int),
            "upper": seen + np.ceil(more[2]).astype(int),
            "age": ages,
        }
        return pd.DataFrame(table), features

    def _score(self, later: Cascades, jobs: int | None) -> pd.DataFrame:
        said, features = self._forecast(later, np.full(len(later), self._usual_age))
        final = rows_by_age(later, np.arange(len(later)), np.full(len(later), self._horizon))
        more = {
            "spreadcast": said.estimate - said.observed,
            "log-linear": np.expm1(self.baseline_.predict(features[:, COUNT_COLUMNS])).clip(0),
            "no growth": 0,
        }
        rows = [
            {
                "model": model,
                "cascades": len(later),
                "age": format_duration(self._usual_age, later.calendar),
                "squared_log2_error": np.mean(
                    (np.log2(1 + final - said.observed) - np.log2(1 + growth)) ** 2
                ),
                "median_relative_error": np.median(np.abs((said.observed + growth) / final - 1)),
            }
            for model, growth in more.items()
        ]
        rows[0]["coverage"] = coverage(final, said.lower, said.upper)
        return pd.DataFrame(rows)


def _require_units(history: Cascades, settings: dict[str, Any]) -> None:
    if history.calendar:
        for name in ("horizon", "observe"):
            require_unit(settings.get(name), option_name(name))
