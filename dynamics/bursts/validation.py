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
    position = np.arange(len(targets))
    cuts = np.ceil(len(targets) * np.array([*_VALIDATION_SHARES, 1 - HELD_OUT_SHARE])).astype(int)
    fold = np.random.default_rng(seed).permutation(len(targets)) % _FOLDS
    splits = {
        "cross_validated": [(fold != f, fold == f) for f in range(_FOLDS)],
        "validation": [(position[:start], position[start:end]) for start, end in pairwise(cuts)],
        "chronological": [(position[: cuts[-1]], position[cuts[-1] :])],
    }

    def errors_of(model: str, known: np.ndarray, held_out: np.ndarray) -> np.ndarray:
        predicted = regress(model, rumors.take(known), targets[known], rumors.take(held_out), seed)
        return targets[held_out] - predicted

    errors = {
        (model, scheme): np.vstack([errors_of(model, *split) for split in splits[scheme]])
        for model in REGRESSORS
        for scheme in splits
    }
    table = pd.DataFrame(
        {"target": target, "model": model}
        | {scheme: np.mean(errors[model, scheme][:, column] ** 2) for scheme in splits}
        for column, target in enumerate(TARGETS)
        for model in REGRESSORS
    )
    chosen = {
        target: _choose({model: errors[model, "validation"][:, column] for model in REGRESSORS})
        for column, target in enumerate(TARGETS)
    }
    ahead = {
        model: np.vstack([errors[model, "validation"], errors[model, "chronological"]])
        for model in REGRESSORS
    }
    margins = [
        [conformal_margins(ahead[model][:, column]) for model in (chosen[target], "mean")]
        for column, target in enumerate(TARGETS)
    ]
    return table, chosen, np.array(margins)


def backtest_choice(errors: pd.DataFrame, chosen: dict[str, str]) -> Backtest:
    """The errors that `validate` gave, with the chosen models' also under the name "chosen"."""
    of_mean = errors[errors.model == "mean"].set_index("target").chronological
    table = errors.assign(relative_error=errors.chronological / errors.target.map(of_mean))
    choice = table[table.model == table.target.map(chosen)].assign(model="chosen")
    comparison = Comparison("chosen", ["mean"], "relative_error", higher_is_better=False)
    return Backtest(pd.concat([choice, table], ignore_index=True), comparison)


def _choose(errors: dict[str, np.ndarray]) -> str:
    """The model with the least squared error, if it beats the mean by a standard error.

    Among three models that know nothing, one usually beats the mean by luck.
    """
    best = min(errors, key=lambda model: np.square(errors[model]).mean())
    gains = np.square(errors["mean"]) - np.square(errors[best])
    return best if gains.mean() > gains.std(ddof=1) / np.sqrt(len(gains)) else "mean"
