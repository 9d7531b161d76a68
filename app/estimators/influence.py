"""The public estimator of a rumor's influence."""

from typing import Any, Self

import pandas as pd

from spreadcast.core.estimator import Estimator
from spreadcast.dynamics.bursts.influence import InfluenceFit, fit_influence, predict_influence
from spreadcast.dynamics.bursts.settings import InfluenceSettings
from spreadcast.dynamics.bursts.validation import backtest_choice
from spreadcast.models.backtest import Backtest
from spreadcast.reports.influence import influence_result
from spreadcast.reports.page import Page
from spreadcast.reports.result import Result, Shown
from spreadcast.tables.settings import ReadSettings


class InfluencePredictor(Shown, Estimator[InfluenceFit], InfluenceSettings):
    """Predict how high a new rumor peaks and how fast it fades, before it breaks out.

    {settings}

    Attributes
    ----------
    errors_ : pandas.DataFrame
        Each `model`'s mean squared error for each `target`. `validation` chooses the model.
        `chronological` is that on the latest fifth of the rumors, which has no part in the choice.
        `cross_validated` is the paper's.
    features_ : pandas.DataFrame
        Each `feature`'s `linear_weight`, `cart_importance` and `correlation` with each `target`.
    chosen_ : dict
        For each target, the model that `predict` uses: the one with the least `validation` error
        if that is clearly below the mean's, and else "mean".
    models_ : dict
        The pretrained text models in use, by their settings' names.

    Examples
    --------
    Twenty rumors break out on day 15, each to thirty times its usual volume.

    >>> import pandas, spreadcast
    >>> shape = [1] * 15 + [1 + 30 / 2**age for age in range(15)]
    >>> volumes = pandas.DataFrame(
    ...     {"id": f"r{n}", "time": day, "count": (10 + n) * height}
    ...     for n in range(20) for day, height in enumerate(shape)
    ... )
    >>> model = spreadcast.InfluencePredictor().fit(volumes, volumes[["id"]].drop_duplicates())
    >>> model.predict(pandas.DataFrame({"id": ["new"]})).half_life.round(2).tolist()
    [1.0]
    """

    schema = InfluenceFit

    def fit(self, series: Any, items: Any, **reading: Any) -> Self:
        """Learn from each past rumor's largest burst. It takes twenty rumors.

        Parameters
        ----------
        series
            A path or a DataFrame with volumes by `id` and time, and optionally by `entity`.
        items
            A path or a DataFrame with each rumor's `id`, and optionally its `text` and columns of
            numbers that were known before its outbreak.
        **reading
            How to read `series`: `time`, `time_format`, `timezone`, `encoding`, `only` and
            `stray_dates`.

        Returns
        -------
        self
        """
        return self._fitted_as(fit_influence(series, items, self, ReadSettings(**reading)))

    def predict(self, items: Any, series: Any = None) -> pd.DataFrame:
        """Forecast the outbreaks of new rumors.

        Parameters
        ----------
        items
            The new rumors, with the columns that `fit` was given.
        series
            Their volumes so far. By default, these are looked up in what `fit` was given.

        Returns
        -------
        pandas.DataFrame
            For each `id`: `peak` and `attenuation`, each with a 90% interval from `_lower` to
            `_upper`; the `half_life` in steps; and the `total` above the baseline.
        """
        return predict_influence(self.learned, items, series, self)

    def backtest(self) -> Backtest:
        """Compare the chosen models with the mean, on the latest fifth of the rumors.

        Returns
        -------
        Backtest
            `errors_`, with a row "chosen" for each target. `relative_error` is `chronological`
            over the mean's, which puts the two targets in one unit.
        """
        return backtest_choice(self.learned.errors, self.learned.chosen)

    def result(self, items: Any = None, series: Any = None) -> Result:
        """Give the models' errors and any forecast, as `spreadcast influence` does.

        Parameters
        ----------
        items, series
            As for `predict`. Without `items` there is no forecast.

        Returns
        -------
        Result
            Its table is the forecast, or else `errors_`. Its parts are `errors`, `features`,
            `chosen`, `text_models` and `forecast`.
        """
        forecast = None if items is None else self.predict(items, series)
        return influence_result(self.learned, forecast)

    def report(self, items: Any = None, series: Any = None) -> Page:
        """Draw the models' errors, the features and any forecast.

        Parameters
        ----------
        items, series
            As for `result`.

        Returns
        -------
        Page
        """
        return self.result(items, series).report()
