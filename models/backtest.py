"""The result of any backtest: a model's scores beside those of simple rules."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Comparison:
    """Which rows and which column of a table of scores decide whether a model has skill."""

    model: str
    baselines: Sequence[str]
    metric: str
    higher_is_better: bool
    names: str = "model"  # the column that says whose scores a row has


class Backtest(pd.DataFrame):
    """Scores on data that the model had not seen, with rows for it and for simple rules.

    It is a DataFrame, whose columns depend on the question. A part of it is a plain DataFrame.

    Parameters
    ----------
    table
        The scores.
    comparison
        Which of them decide whether the model has skill.

    Attributes
    ----------
    model_score : float
        The model's mean score.
    best_baseline : str or None
        The simple rule with the best mean score.
    baseline_score : float
        That rule's mean score.
    beats_baseline : bool
        Whether the model's score is the better one. This is no test of significance.

    Examples
    --------
    >>> scores = pd.DataFrame({"model": ["ours", "last value"], "mae": [2.0, 3.0]})
    >>> Backtest(scores, Comparison("ours", ["last value"], "mae", False)).summary()
    'By mae, ours (2) beats the best simple rule, last value (3).'
    """

    _metadata = ["comparison"]

    def __init__(self, table: pd.DataFrame, comparison: Comparison) -> None:
        super().__init__(table)
        self.comparison = comparison

    @property
    def model_score(self) -> float:
        return float(self._mean_scores().get(self.comparison.model, np.nan))

    @property
    def best_baseline(self) -> str | None:
        scores = self._mean_scores().reindex(list(self.comparison.baselines)).dropna()
        if scores.empty:
            return None
        return str(scores.idxmax() if self.comparison.higher_is_better else scores.idxmin())

    @property
    def baseline_score(self) -> float:
        return float(self._mean_scores().get(self.best_baseline, np.nan))

    @property
    def beats_baseline(self) -> bool:
        lead = self.model_score - self.baseline_score
        return lead > 0 if self.comparison.higher_is_better else lead < 0

    def summary(self) -> str:
        """Say whether the model's mean score beats the best simple rule's, by however little.

        Returns
        -------
        str
            One sentence.
        """
        if np.isnan(self.model_score - self.baseline_score):
            return "There is too little data to compare the model with a simple rule."
        verb = "beats" if self.beats_baseline else "does not beat"
        model, metric = self.comparison.model, self.comparison.metric
        mean = "mean " if self[self.comparison.names].duplicated().any() else ""
        return (
            f"By {mean}{metric}, {model} ({self.model_score:.3g}) {verb} "
            f"the best simple rule, {self.best_baseline} ({self.baseline_score:.3g})."
        )

    def _mean_scores(self) -> pd.Series:
        if self.empty:
            return pd.Series(dtype=float)
        return self.groupby(self.comparison.names)[self.comparison.metric].mean()
