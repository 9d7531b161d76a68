"""Predicting a new rumor's peak and attenuation from what is known before it breaks out."""

from collections import defaultdict
from typing import Any, Self

import numpy as np
import pandas as pd

from spreadcast.dynamics.bursts.measurement import Trace, measure, read_traces
from spreadcast.dynamics.bursts.regressors import (
    REGRESSORS,
    Rumors,
    linear,
    regress,
    standardised,
    tree,
)
from spreadcast.dynamics.bursts.settings import InfluenceSettings
from spreadcast.dynamics.bursts.text import read_texts, usable_models
from spreadcast.models.intervals import conformal_margins
from spreadcast.tables.archive import SavedEstimator
from spreadcast.tables.errors import InputError, notices
from spreadcast.tables.items import read_items
from spreadcast.tables.settings import ReadSettings

TARGETS = ("peak", "attenuation")
_FEWEST_RUMORS, _FOLDS, _LAGS = 20, 5, 7
_FASTEST = -3.0  # by then a burst is gone in one step, and a faster fit only reflects noise
_HISTORY = [
    *(f"volume_{lag}_before" for lag in range(1, _LAGS + 1)),
    "usual_volume",
    "top_entity_volume",
]


class InfluencePredictor(SavedEstimator, InfluenceSettings):
    """After `fit`: `errors_` has each model's cross-validated and chronological squared error,
    `features_` each feature's weight, importance and correlation, and `chosen_` the models that
    `predict` uses: for each target, the best in cross-validation, which may be the mean."""

    errors_: pd.DataFrame
    features_: pd.DataFrame
    chosen_: dict[str, str]

    def fit(self, series: Any, items: Any, **reading: Any) -> Self:
        """`items` has `id`, and optionally `text` and columns of numbers."""
        how = ReadSettings(**reading)
        traces, step = read_traces(series, None, how)
        table, by_id = read_items(items, how.encoding), _by_id(traces)
        examples = []
        for row, name in enumerate(table.index):
            trace = _least_searched(by_id[name]) if name in by_id else None
            bursts = [b for b in measure(trace, step) if np.isfinite(b.peak)] if trace else []
            if trace and bursts:
                burst = max(bursts, key=lambda b: b.peak)
                examples.append(
                    (trace.time[burst.onset], row, burst.peak, max(burst.attenuation, _FASTEST))
                )
        if len(examples) < _FEWEST_RUMORS:
            raise InputError(
                f"Only {len(examples)} of the {len(table)} items have a series with a burst, and "
                f"{_FEWEST_RUMORS} are needed. Do their ids match?"
            )
        if len(examples) < len(table):
            notices.warning(
                f"{len(table) - len(examples)} items have no burst, and are no examples."
            )
        onsets, rows, *targets = map(np.array, zip(*sorted(examples), strict=True))
        self.reading_, self.targets_ = how.as_dict(), np.column_stack(targets)
        self.own_columns_ = [name for name in table if name != "text"]
        self.models_ = usable_models(self) if "text" in table else {}
        self.history_ = pd.DataFrame(
            [_history(found, np.inf) for found in by_id.values()], list(by_id), _HISTORY
        )
        before = [
            _history(by_id[name], onset)
            for name, onset in zip(table.index[rows], onsets, strict=True)
        ]
        self.known_, self.vectors_ = self._describe(table.iloc[rows], np.array(before))
        self._validate()
        return self

    def predict(self, items: Any, series: Any = None) -> pd.DataFrame:
        """For new items. Their volumes so far come from `series`, or from those given to `fit`."""
        self.check_fitted()
        table, history = read_items(items, self.reading_["encoding"]), self.history_
        needed = [*self.own_columns_, *["text"] * bool(self.models_)]
        if missing := [name for name in needed if name not in table]:
            raise InputError(f"The new items lack the column {missing[0]!r}, which the model uses.")
        if series is not None:
            by_id = _by_id(read_traces(series, None, ReadSettings(**self.reading_))[0])
            history = pd.DataFrame(
                [_history(found, np.inf) for found in by_id.values()], list(by_id), _HISTORY
            )
        features, vectors = self._describe(table, history.reindex(table.index).to_numpy())
        asked, has_series = Rumors(features.to_numpy(), vectors), table.index.isin(history.index)
        said = {"id": table.index}
        for column, target in enumerate(TARGETS):
            value = regress(self.chosen_[target], self._rumors, self.targets_, asked, self.seed)[
                :, column
            ]
            # Without its volumes, a rumor is known no better than by the mean.
            margins = np.where(
                has_series[:, None], self.margins_[column, 0], self.margins_[column, 1]
            )
            parts = {"": value, "_lower": value + margins[:, 0], "_upper": value + margins[:, 1]}
            said |= {
                target + suffix: part.clip(max=-0.005 if column else np.inf)
                for suffix, part in parts.items()
            }
        result = pd.DataFrame(said)
        return result.assign(
            half_life=np.log(2) / -result.attenuation,
            total=np.exp(result.peak) / -np.expm1(result.attenuation),
        )

    @property
    def _rumors(self) -> Rumors:
        return Rumors(self.known_.to_numpy(), self.vectors_)

    def _describe(
        self, items: pd.DataFrame, history: np.ndarray
    ) -> tuple[pd.DataFrame, np.ndarray]:
        flags, vectors = read_texts(list(items.get("text", [""] * len(items))), self.models_)
        own = items[self.own_columns_].reset_index(drop=True)
        own = own.rename(
            columns=lambda name: f"own_{name}" if name in (*_HISTORY, *flags) else name
        )
        return pd.concat([pd.DataFrame(history, columns=_HISTORY), own, flags], axis=1), vectors

    def _validate(self) -> None:
        rumors, targets, count = self._rumors, self.targets_, len(self.targets_)
        fold, is_late = (
            np.random.default_rng(self.seed).permutation(count) % _FOLDS,
            np.arange(count) >= 0.8 * count,
        )

        def errors(name: str, held: np.ndarray) -> np.ndarray:
            return targets[held] - regress(
                name, rumors.take(~held), targets[~held], rumors.take(held), self.seed
            )

        crossed = {
            name: np.vstack([errors(name, fold == f) for f in range(_FOLDS)]) for name in REGRESSORS
        }
        late = {name: errors(name, is_late) for name in REGRESSORS}
        self.errors_ = pd.DataFrame(
            {
                "target": target,
                "model": name,
                "cross_validated": np.mean(crossed[name][:, i] ** 2),
                "chronological": np.mean(late[name][:, i] ** 2),
            }
            for i, target in enumerate(TARGETS)
            for name in REGRESSORS
        )
        best = self.errors_.loc[self.errors_.groupby("target").cross_validated.idxmin()]
        self.chosen_ = dict(zip(best.target, best.model, strict=True))
        self.margins_ = np.array(
            [
                [conformal_margins(crossed[name][:, i]) for name in (self.chosen_[target], "mean")]
                for i, target in enumerate(TARGETS)
            ]
        )
        scaled, _ = standardised(rumors.features, rumors.features)
        weights = linear(scaled, targets).coef_
        self.features_ = pd.concat(
            pd.DataFrame(
                {
                    "target": name,
                    "feature": self.known_.columns,
                    "linear_weight": weights[i],
                    "cart_importance": tree(scaled, target, self.seed).feature_importances_,
                    "correlation": scaled.T
                    @ (target - target.mean())
                    / np.maximum(count * scaled.std(axis=0) * target.std(), 1e-12),
                }
            )[scaled.any(axis=0)]
            for i, (name, target) in enumerate(zip(TARGETS, targets.T, strict=True))
        ).reset_index(drop=True)


def _by_id(traces: list[Trace]) -> dict[str, list[Trace]]:
    found = defaultdict(list)
    for trace in traces:
        if len(trace.time):
            found[trace.key[0] if trace.key else trace.name].append(trace)
    return dict(found)


def _least_searched(entities: list[Trace]) -> Trace:
    """The paper's Hypothesis 1: that entity's volume is the rumor's own."""
    return min(entities, key=lambda trace: float(np.median(trace.values)))


def _history(entities: list[Trace], onset: float) -> np.ndarray:
    """_HISTORY, in logs, from before the onset."""
    before = [trace._replace(values=trace.values[trace.time < onset].clip(0)) for trace in entities]
    before = [trace for trace in before if len(trace.values)]
    if not before:
        return np.full(len(_HISTORY), np.nan)
    own = _least_searched(before).values
    lags = np.append(own[::-1], np.full(_LAGS, np.nan))[:_LAGS]
    top = max(trace.values.mean() for trace in before) if len(before) > 1 else np.nan
    return np.log1p([*lags, own.mean(), top])
