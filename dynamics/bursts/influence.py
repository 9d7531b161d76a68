"""Predicting a new rumor's peak and attenuation from what is known before it breaks out."""

from collections import defaultdict
from typing import Any, Self

import numpy as np
import pandas as pd

from spreadcast.core.errors import InputError, notices
from spreadcast.core.estimator import SavedEstimator
from spreadcast.dynamics.bursts.measurement import Trace, measure, read_traces
from spreadcast.dynamics.bursts.regressors import (
    Rumors,
    linear,
    regress,
    standardised,
    tree,
)
from spreadcast.dynamics.bursts.settings import InfluenceSettings
from spreadcast.dynamics.bursts.text import read_texts, usable_models
from spreadcast.dynamics.bursts.validation import TARGETS, validate
from spreadcast.tables.series.items import read_items
from spreadcast.tables.settings import ReadSettings
from spreadcast.tables.values.steps import Step

_FEWEST_RUMORS = 20
_LAGS = 7
_FASTEST = -3.0  # by then a burst is gone in one step, and a faster fit only reflects noise
_HISTORY = [
    *(f"volume_{lag}_before" for lag in range(1, _LAGS + 1)),
    "usual_volume",
    "top_entity_volume",
]


class InfluencePredictor(SavedEstimator, InfluenceSettings):
    """After `fit`: `errors_` has each model's squared errors, `features_` each feature's weight,
    importance and correlation, and `chosen_` the models that `predict` uses.

    That is the model with the least `validation` error, if clearly below the mean's.
    `chronological` is the error on the latest fifth of the rumors, which has no part in the choice.
    """

    errors_: pd.DataFrame
    features_: pd.DataFrame
    chosen_: dict[str, str]

    def fit(self, series: Any, items: Any, **reading: Any) -> Self:
        """`items` has `id`, and optionally `text` and columns of numbers."""
        how = ReadSettings(**reading)
        traces, step = read_traces(series, None, how, self.counts)
        table, by_id = read_items(items, how.encoding), _by_id(traces)
        examples = []
        for name in table.index:
            trace = _least_searched(by_id[name]) if name in by_id else None
            bursts = [b for b in measure(trace, step) if np.isfinite(b.peak)] if trace else []
            if trace and bursts:
                burst = max(bursts, key=lambda b: b.peak)
                examples.append(
                    (trace.time[burst.onset], name, burst.peak, max(burst.attenuation, _FASTEST))
                )
        if len(examples) < _FEWEST_RUMORS:
            raise _too_few(len(table), int(table.index.isin(by_id).sum()), len(examples))
        if len(examples) < len(table):
            notices.warning(
                f"{len(table) - len(examples)} items have no series or no measured burst, and are "
                "no examples."
            )
        onsets, names, *targets = map(np.array, zip(*sorted(examples), strict=True))
        self.reading_, self.targets_ = how.as_dict(), np.column_stack(targets)
        self.own_columns_ = [name for name in table if name != "text"]
        self.models_ = usable_models(self) if "text" in table else {}
        self.history_ = _latest_history(by_id, step)
        before = [_history(by_id[name], onset) for name, onset in zip(names, onsets, strict=True)]
        self.known_, self.vectors_ = self._describe(table.loc[names], np.array(before))
        self.errors_, self.chosen_, self.margins_ = validate(self._rumors, self.targets_, self.seed)
        self.features_ = self._weigh_features()
        return self

    def predict(self, items: Any, series: Any = None) -> pd.DataFrame:
        """For new items. Their volumes so far come from `series`, or from those given to `fit`."""
        self.check_fitted()
        table = read_items(items, self.reading_["encoding"], self.own_columns_)
        history = self.history_
        needed = [*self.own_columns_, *["text"] * bool(self.models_)]
        if missing := [name for name in needed if name not in table]:
            raise InputError(f"The new items lack the column {missing[0]!r}, which the model uses.")
        if series is not None:
            traces, step = read_traces(series, None, ReadSettings(**self.reading_), self.counts)
            history = _latest_history(_by_id(traces), step)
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

    def _weigh_features(self) -> pd.DataFrame:
        rumors, targets, count = self._rumors, self.targets_, len(self.targets_)
        scaled, _ = standardised(rumors.features, rumors.features)
        weights = linear(scaled, targets).coef_
        return pd.concat(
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
    for name, own in found.items():
        if own[0].key and len({trace.key for trace in own}) < len(own):
            raise InputError(
                f"The rumor {name!r} has several columns of volumes: "
                f"{', '.join(trace.name for trace in own[:5])}. Keep one of them."
            )
    return dict(found)


def _too_few(items: int, with_series: int, with_burst: int) -> InputError:
    needed = f"Learning needs {_FEWEST_RUMORS} past rumors with a burst"
    if items < _FEWEST_RUMORS:
        return InputError(f"{needed}, and there are only {items} items.")
    if with_series < _FEWEST_RUMORS:
        return InputError(
            f"{needed}, and only {with_series} of the {items} items have a series. "
            "Do their ids match?"
        )
    return InputError(
        f"{needed}, and only {with_burst} of the {with_series} series have one whose fading can "
        "be measured. `spreadcast bursts` shows them."
    )


def _latest_history(by_id: dict[str, list[Trace]], step: Step) -> pd.DataFrame:
    """_HISTORY for each id, from its latest rows, or from before an outbreak among those."""
    rows = []
    for entities in by_id.values():
        own = _least_searched(entities)
        recent = [b for b in measure(own, step) if b.top >= len(own.time) - _LAGS]
        rows.append(_history(entities, own.time[recent[0].onset] if recent else np.inf))
    return pd.DataFrame(rows, list(by_id), _HISTORY)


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
