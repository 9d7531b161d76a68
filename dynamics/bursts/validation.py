"""Choosing a regressor for each target, and its interval, from forecasts of later rumors."""

from itertools import pairwise

import numpy as np
import pandas as pd

from spreadcast.dynamics.bursts.regressors import REGRESSORS, TARGETS, Rumors, regress
from spreadcast.graphs.splits import HELD_OUT_SHARE
from spreadcast.models.backtest import Backtest, Comparison
from spreadcast.models.intervals import conformal_margins

_VALIDATION_SHARES = (0.4, 0.5, 0.6, 0.7)  # of the rumors, after which a validation block begins
_FOLDS = 5  # of the paper's cross-validation, which is shown and decides nothing


def validate(
    rumors: Rumors, targets: np.ndarray, seed: int
) -> tuple[pd.DataFrame, dict[str, str], np.ndarray]:
    """Forecast each block of rumors from those before it. The rumors come in order of onset.

    Returns
    -------
    errors : pandas.DataFrame
        Each model's mean squared error for each target.
    chosen : dict
        For each target, the model that the validation blocks chose.
    margins : numpy.ndarray
        (target, the chosen model or the mean, lower or upper), from the errors of all blocks.
    """

    def errors_of(model: str, known: np.ndarray, held_out: np.ndarray) -> np.ndarray:
        predicted = regress(model, rumors.take(known), targets[known], rumors.take(held_out), seed)
        return targets[held_out] - predicted

    schemes = _splits(len(targets), seed)
    errors = {
        (model, scheme): np.vstack([errors_of(model, *split) for split in splits])
        for model in REGRESSORS
        for scheme, splits in schemes.items()
    }
    rows, chosen, margins = [], {}, []
    for column, target in enumerate(TARGETS):
        own = {key: both[:, column] for key, both in errors.items()}
        for model in REGRESSORS:
            scores = {scheme: np.mean(own[model, scheme] ** 2) for scheme in schemes}
            rows.append({"target": target, "model": model, **scores})
        chosen[target] = _choose({model: own[model, "validation"] ** 2 for model in REGRESSORS})
        ahead = [
            np.append(own[model, "validation"], own[model, "chronological"])
            for model in (chosen[target], "mean")
        ]
        margins.append(list(map(conformal_margins, ahead)))
    return pd.DataFrame(rows), chosen, np.array(margins)


def _splits(count: int, seed: int) -> dict[str, list[tuple[np.ndarray, np.ndarray]]]:
    """For each column of errors, its pairs of known and held-out rumors."""
    cuts = np.ceil(count * np.array([*_VALIDATION_SHARES, 1 - HELD_OUT_SHARE, 1])).astype(int)
    *blocks, latest = [(np.arange(start), np.arange(start, end)) for start, end in pairwise(cuts)]
    fold = np.random.default_rng(seed).permutation(count) % _FOLDS
    folds = [(fold != number, fold == number) for number in range(_FOLDS)]
    return {"cross_validated": folds, "validation": blocks, "chronological": [latest]}


def backtest_choice(errors: pd.DataFrame, chosen: dict[str, str]) -> Backtest:
    """The errors that `validate` gave, with the chosen models' also under the name "chosen"."""
    of_mean = errors[errors.model == "mean"].set_index("target").chronological
    table = errors.assign(relative_error=errors.chronological / errors.target.map(of_mean))
    choice = table[table.model == table.target.map(chosen)].assign(model="chosen")
    comparison = Comparison("chosen", ["mean"], "relative_error", higher_is_better=False)
    return Backtest(pd.concat([choice, table], ignore_index=True), comparison)


def _choose(losses: dict[str, np.ndarray]) -> str:
    """The model with the least squared error, if it beats the mean by a standard error.

    Among three models that know nothing, one usually beats the mean by luck.
    """
    best = min(losses, key=lambda model: losses[model].mean())
    gains = losses["mean"] - losses[best]
    return best if gains.mean() > gains.std(ddof=1) / np.sqrt(len(gains)) else "mean"
