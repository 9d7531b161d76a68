"""Predicting a new rumor's peak and attenuation from what is known before it breaks out."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from spreadcast.core.errors import InputError, notices
from spreadcast.dynamics.bursts.decay import SLOWEST_RATE
from spreadcast.dynamics.bursts.history import (
    HISTORY_COLUMNS,
    by_rumor,
    history_before,
    latest_history,
    least_searched,
)
from spreadcast.dynamics.bursts.measurement import measure, with_sizes
from spreadcast.dynamics.bursts.regressors import TARGETS, Rumors, regress, weigh_features
from spreadcast.dynamics.bursts.settings import InfluenceSettings
from spreadcast.dynamics.bursts.text import read_texts, usable_models
from spreadcast.dynamics.bursts.traces import Trace, read_traces
from spreadcast.dynamics.bursts.validation import validate
from spreadcast.tables.series.items import read_items
from spreadcast.tables.settings import ReadSettings
from spreadcast.tables.values.steps import Step

_FEWEST_RUMORS = 20  # with a burst
_FASTEST = -3.0  # by then a burst is gone in one step, and a faster fit only reflects noise


@dataclass(frozen=True)
class InfluenceFit:
    """What an InfluencePredictor learns. The fields are saved."""

    reading: dict[str, Any]  # the ReadSettings, for later tables
    targets: np.ndarray  # (past rumors, TARGETS), in order of onset
    own_columns: list[str]  # the user's features
    models: dict[str, str]  # the pretrained ones, by role
    history: pd.DataFrame  # the latest volumes of every id in the series
    known: pd.DataFrame  # the past rumors' features
    vectors: np.ndarray  # of their texts
    errors: pd.DataFrame  # this and the next two are what `validate` gives
    chosen: dict[str, str]
    margins: np.ndarray
    features: pd.DataFrame  # what `weigh_features` gives


def fit_influence(
    series: Any, items: Any, settings: InfluenceSettings, how: ReadSettings
) -> InfluenceFit:
    traces, step = read_traces(series, None, how, settings.counts)
    table = read_items(items, how.encoding)
    rumors = by_rumor(traces)
    onsets, names, *coefficients = zip(*_examples(table.index, rumors, step), strict=True)
    targets = np.column_stack(coefficients)
    own_columns = [name for name in table if name != "text"]
    models = usable_models(settings) if "text" in table else {}
    before = [history_before(rumors[name], at) for name, at in zip(names, onsets, strict=True)]
    known, vectors = _describe(table.loc[list(names)], np.array(before), own_columns, models)
    errors, chosen, margins = validate(Rumors(known.to_numpy(), vectors), targets, settings.seed)
    return InfluenceFit(
        reading=how.as_dict(),
        targets=targets,
        own_columns=own_columns,
        models=models,
        history=latest_history(rumors, step),
        known=known,
        vectors=vectors,
        errors=errors,
        chosen=chosen,
        margins=margins,
        features=weigh_features(known, targets, settings.seed),
    )


def predict_influence(
    fit: InfluenceFit, items: Any, series: Any, settings: InfluenceSettings
) -> pd.DataFrame:
    how = ReadSettings(**fit.reading)
    table = read_items(items, how.encoding, fit.own_columns)
    needed = [*fit.own_columns, "text"] if fit.models else fit.own_columns
    if missing := [name for name in needed if name not in table]:
        raise InputError(f"The new items lack the column {missing[0]!r}, which the model uses.")
    history = fit.history
    if series is not None:
        traces, step = read_traces(series, None, how, settings.counts)
        history = latest_history(by_rumor(traces), step)
    before = history.reindex(table.index).to_numpy()
    features, vectors = _describe(table, before, fit.own_columns, fit.models)
    known = Rumors(fit.known.to_numpy(), fit.vectors)
    new = Rumors(features.to_numpy(), vectors)
    has_series = table.index.isin(history.index)
    forecast = pd.DataFrame({"id": table.index})
    for column, target in enumerate(TARGETS):
        estimate = regress(fit.chosen[target], known, fit.targets, new, settings.seed)[:, column]
        # Without its volumes, a rumor is known no better than by the mean.
        below, above = np.where(has_series[:, None], *fit.margins[column]).T
        most = -SLOWEST_RATE if target == "attenuation" else np.inf
        for suffix, margin in (("", 0), ("_lower", below), ("_upper", above)):
            forecast[target + suffix] = (estimate + margin).clip(max=most)
    return with_sizes(forecast)


def _examples(
    names: pd.Index, rumors: dict[str, list[Trace]], step: Step
) -> list[tuple[float, str, float, float]]:
    """The onset, id, peak and attenuation of each rumor's largest burst, the earliest first."""
    with_series = [name for name in names if name in rumors]
    examples = []
    for name in with_series:
        trace = least_searched(rumors[name])
        if bursts := [burst for burst in measure(trace, step) if np.isfinite(burst.peak)]:
            top = max(bursts, key=lambda burst: burst.peak)
            examples.append((trace.time[top.onset], name, top.peak, max(top.attenuation, _FASTEST)))
    if len(examples) < _FEWEST_RUMORS:
        raise _too_few(len(names), len(with_series), len(examples))
    if unused := len(names) - len(examples):
        notices.warning(f"{unused} items have no series or no measured burst, and are no examples.")
    return sorted(examples)


def _too_few(items: int, with_series: int, with_burst: int) -> InputError:
    if items < _FEWEST_RUMORS:
        cause = f"there are only {items} items."
    elif with_series < _FEWEST_RUMORS:
        cause = f"only {with_series} of the {items} items have a series. Do their ids match?"
    else:
        cause = (
            f"only {with_burst} of the {with_series} series have one whose fading can be "
            "measured. `spreadcast bursts` shows them."
        )
    return InputError(f"Learning needs {_FEWEST_RUMORS} past rumors with a burst, and {cause}")


def _describe(
    items: pd.DataFrame, history: np.ndarray, own_columns: list[str], models: dict[str, str]
) -> tuple[pd.DataFrame, np.ndarray]:
    """The items' features, and their texts' vectors."""
    flags, vectors = read_texts(list(items.get("text", [""] * len(items))), models)
    renamed = {name: f"own_{name}" for name in (*HISTORY_COLUMNS, *flags)}
    own = items[own_columns].reset_index(drop=True).rename(columns=renamed)
    return pd.concat([pd.DataFrame(history, columns=HISTORY_COLUMNS), own, flags], axis=1), vectors
