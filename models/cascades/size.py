"""How large a live cascade will be at a horizon."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from spreadcast.core.durations import format_duration
from spreadcast.core.errors import notices
from spreadcast.features.cascades.accounts import given_in, live_facts
from spreadcast.features.cascades.growth import growth_features, rows_by_age
from spreadcast.features.cascades.participants import Participants
from spreadcast.graphs.cascades import Cascades
from spreadcast.models.backtest import Backtest, Comparison
from spreadcast.models.cascades.chances import (
    LOWER,
    UPPER,
    chance_of_passing,
    error_quantiles,
    score_chances,
)
from spreadcast.models.cascades.examples import (
    FEWEST_CASCADES,
    finished_cascades,
    sampled_examples,
    too_few,
)
from spreadcast.models.cascades.growth import Examples, Growth, fit_growth
from spreadcast.models.cascades.log_linear import LogLinear, Outcomes, log_counts
from spreadcast.models.cascades.model import CascadeModel
from spreadcast.models.cascades.settings import SizeSettings
from spreadcast.models.cascades.thinning import thinned, thinning_factors
from spreadcast.models.intervals import coverage
from spreadcast.models.trees import Trees

_MOST_CASCADES = 12_500  # the latest ones; it bounds the time to fit
_AGE_BANDS = np.array([0.003, 0.02, 0.1, 0.5])  # in horizons; each band is calibrated apart
_LEAST_SPREAD = 0.1  # in log growth, so that no interval shrinks to a point
_DOUBT_OF_THINNING = 0.25  # a cascade that is thinned 50 times gets twice the spread
_LARGEST_GROWTH = 25  # in logs: more posts than there are people, and far from overflow
_SPREAD_TREES = {"num_leaves": 6, "min_data_in_leaf": 200}
_COMPARISON = Comparison("spreadcast", ["log-linear", "no growth"], "median_relative_error", False)


@dataclass(frozen=True, eq=False)
class SizeModel(CascadeModel[SizeSettings]):
    """Learns from earlier cascades, at ages from the first moment to the horizon."""

    growth: Growth
    spread: Trees  # the size of the error to expect of `growth`
    margins: np.ndarray  # (age bands, 2): an interval's ends, in units of `spread`
    baseline: LogLinear  # up to release 0.4 a Ridge, to which `growth` leaves no weight
    errors: np.ndarray | None = None  # (age bands, LEVELS): all quantiles, in the same units
    facts: list[str] = field(default_factory=list)  # of accounts, which it reads
    largest: np.ndarray | None = None  # the most rows that it has seen at each of `baseline.ages`

    @classmethod
    def fit(cls, history: Cascades, settings: SizeSettings, facts: list[str] | None = None) -> Self:
        """By default it reads all the `facts` of accounts that were collected with the posts."""
        horizon = settings.final_age
        finished = finished_cascades(history, horizon)
        if len(finished) < FEWEST_CASCADES:
            raise too_few(history, horizon, len(finished))
        finished = finished[-_MOST_CASCADES:]
        place, ages = sampled_examples(history, finished, settings)
        cascade = finished[place]
        participants = Participants(history)
        facts = live_facts(history) if facts is None else facts
        features, observed = growth_features(history, cascade, ages, horizon, participants, facts)
        growth = np.log1p(rows_by_age(history, cascade, horizon) - observed)
        examples = Examples(place, ages, features, log_counts(history, cascade, ages), growth)
        outcomes = Outcomes.of(history, finished, horizon, settings.usual_age)
        final, baseline, expected = fit_growth(examples, outcomes, settings.seed)

        errors = growth - expected
        rounds = min(60, len(finished) // 20 + 1)
        inputs = np.c_[features, expected]
        spread = Trees.fit(inputs, np.abs(errors), rounds, settings.seed, **_SPREAD_TREES)
        scaled = errors / np.maximum(spread.predict(inputs), _LEAST_SPREAD)
        band = np.digitize(ages / horizon, _AGE_BANDS)
        bands = range(len(_AGE_BANDS) + 1)
        quantiles = np.array([error_quantiles(scaled[band == number]) for number in bands])
        margins = quantiles[:, [LOWER, UPPER]]
        largest = np.expm1(outcomes.counts[..., 0].max(axis=1))
        model = cls(history, final, spread, margins, baseline, quantiles, facts, largest)
        vars(model)["participants"] = participants  # spares building it again
        return model

    def refitted(self, history: Cascades, settings: SizeSettings) -> Self:
        return self.fit(history, settings)

    def predict(
        self, data: Any, settings: SizeSettings, as_of: Any = None, **reading: Any
    ) -> pd.DataFrame:
        """Forecast each live cascade from its rows in `data` and in the history."""
        model, live = self._with_live(data, settings, as_of, reading)
        if (facts := given_in(live.cascades, model.facts)) != model.facts:
            notices.warning("Refitting, without the facts of accounts that the live cascades lack.")
            model = self.fit(model.history, settings, facts)
        cut_at = settings.usual_age if settings.observe and as_of is None else np.inf
        sizes = model.at_age(live.cascades, live.ages(cut_at), settings)
        if late := len(live.cascades.time) - sizes.observed.sum():
            notices.warning(
                f"Rows that came after their cascade's horizon, and are not counted: {late:,}. "
                "A longer --horizon takes them in."
            )
        return sizes

    def at_age(self, live: Cascades, ages: np.ndarray, settings: SizeSettings) -> pd.DataFrame:
        """Forecast each cascade from its rows up to its age."""
        ages = np.minimum(ages, settings.final_age)
        ends = np.insert(self.margins, 1, 0, axis=1)
        observed, more = self._more(live, ages, settings.final_age, ends)
        table = {"cascade": live.names.to_pandas(), "observed": observed}
        return pd.DataFrame(table | whole_sizes(observed, *more.T) | {"age": ages})

    def quantiles(
        self, live: Cascades, ages: np.ndarray, horizon: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each cascade's rows up to its age, and the quantiles at LEVELS of those to come."""
        assert self.errors is not None, "only a freshly fitted model is asked"
        return self._more(live, ages, horizon, self.errors)

    def score(self, later: Cascades, settings: SizeSettings) -> Backtest:
        every, ages = np.arange(len(later)), np.full(len(later), settings.usual_age)
        sizes = self.at_age(later, ages, settings)
        final = rows_by_age(later, every, settings.final_age)
        log_growth = np.log2(1 + final - sizes.observed)
        forecasts = {
            "spreadcast": sizes.estimate - sizes.observed,
            "log-linear": np.round(np.expm1(self._by_rule(later, every, ages))),  # whole rows too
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

    def score_passing(self, later: Cascades, settings: SizeSettings, size: int) -> Backtest:
        """Score the chance of passing a size, on the later cascades that had not passed it yet."""
        age, horizon = settings.usual_age, settings.final_age
        finished = finished_cascades(self.history, horizon)[-_MOST_CASCADES:]
        seen, final = (rows_by_age(self.history, finished, at) for at in (age, horizon))
        by_rule = self._by_rule(self.history, finished, np.full(len(finished), age))
        rule_errors = error_quantiles(np.log1p(final - seen) - by_rule)
        base_rate = (np.sum((seen <= size) & (final > size)) + 0.5) / (np.sum(seen <= size) + 1)

        every, ages = np.arange(len(later)), np.full(len(later), age)
        observed, more = self.quantiles(later, ages, horizon)
        more_by_rule = np.expm1(self._by_rule(later, every, ages)[:, None] + rule_errors)
        chances = {
            "spreadcast": chance_of_passing(size, observed, more),
            "log-linear": chance_of_passing(size, observed, more_by_rule),
            "base rate": np.full(len(later), base_rate),
        }
        is_open = observed <= size
        passed = rows_by_age(later, every[is_open], horizon) > size
        return score_chances(size, passed, {name: c[is_open] for name, c in chances.items()})

    @cached_property
    def participants(self) -> Participants:
        return Participants(self.history)

    def _longest_silence(self, settings: SizeSettings) -> float:
        return 2 * settings.final_age

    def _example_count(self, settings: SizeSettings) -> int:
        return len(finished_cascades(self.history, settings.final_age))

    def _by_rule(self, cascades: Cascades, which: np.ndarray, ages: np.ndarray) -> np.ndarray:
        return self.baseline.predict(log_counts(cascades, which, ages), ages)

    def _more(
        self, live: Cascades, ages: np.ndarray, horizon: float, errors: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The rows so far, and those to come at each of its age band's `errors`."""
        every = np.arange(len(live))
        observed = rows_by_age(live, every, ages)
        factor = np.ones(len(live))
        if self.largest is not None:
            factor = thinning_factors(observed, np.interp(ages, self.baseline.ages, self.largest))
            live = thinned(live, factor)
        features, _ = growth_features(live, every, ages, horizon, self.participants, self.facts)
        growth = self.growth.predict(features)
        if self.growth.weight < 1:
            growth += (1 - self.growth.weight) * (self._by_rule(live, every, ages) - growth)
        spread = np.maximum(self.spread.predict(np.c_[features, growth]), _LEAST_SPREAD)
        spread *= 1 + _DOUBT_OF_THINNING * np.log(factor)
        ends = np.log(factor) + growth + errors[np.digitize(ages / horizon, _AGE_BANDS)].T * spread
        return observed, (np.expm1(ends.clip(0, _LARGEST_GROWTH)) * (ages < horizon)).T


def whole_sizes(
    observed: np.ndarray, least: np.ndarray, more: np.ndarray, most: np.ndarray
) -> dict[str, np.ndarray]:
    """A forecast and its interval in whole rows, from the rows still to come."""
    return {
        "estimate": observed + np.round(more).astype(int),
        "lower": observed + np.floor(least).astype(int),
        "upper": observed + np.ceil(most).astype(int),
    }
