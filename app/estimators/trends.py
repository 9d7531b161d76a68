"""The public estimator of trends by keyword and place.

What trains is imported where it is called, so that a saved model answers without loading torch.
"""

from copy import copy
from functools import partial
from typing import Any, Self

from spreadcast.core.estimator import Estimator
from spreadcast.core.parallel import parallel_config
from spreadcast.dynamics.trends.results import Findings, TrendFit
from spreadcast.dynamics.trends.settings import TrendSettings
from spreadcast.models.backtest import Backtest
from spreadcast.reports.page import Page
from spreadcast.reports.result import Result, Shown
from spreadcast.reports.trends import trends_page, trends_result
from spreadcast.tables.settings import ReadSettings


class TrendForecaster(Shown, Estimator[TrendFit], TrendSettings):
    """Forecast counts by keyword and place, with 90% intervals.

    {settings}

    Attributes
    ----------
    forecast_ : pandas.DataFrame
        `time`, `location`, `keyword`, `estimate`, `lower` and `upper`.
    parts_ : pandas.DataFrame
        Each `part` of the blend, with its `weight` and its `mae` in a rolling backtest.
    coefficients_ : pandas.DataFrame
        Each `term` of the `part`s drift and level and season, with its `prior` coefficient and the
        one `learned` from the table.
    period_ : int
        The steps in a season, or 1 where the forecast has none.
    groups_ : numpy.ndarray
        Each location's group, counted from 0.
    cube_ : Cube
        The input, as `values` by `time`, `locations` and `keywords`.

    Examples
    --------
    >>> import pandas, spreadcast
    >>> days = pandas.date_range("2024-01-01", periods=28)
    >>> searches = pandas.DataFrame({"date": days, "tea": [20, 20, 20, 20, 20, 50, 50] * 4})
    >>> model = spreadcast.TrendForecaster(horizon=7).fit(searches)
    >>> model.period_, len(model.forecast_)
    (7, 7)
    """

    schema = TrendFit

    def fit(self, data: Any, *, jobs: int | None = None, **reading: Any) -> Self:
        """Fit the parts, weigh them, and forecast `horizon` steps.

        Parameters
        ----------
        data
            A path or a DataFrame, long or wide, or a Google Trends export; or a list of them.
        jobs
            The number of cores. By default, all.
        **reading
            How to read the table: `time`, `time_format`, `timezone`, `encoding`, `only` and
            `stray_dates`.

        Returns
        -------
        self
        """
        from spreadcast.dynamics.trends.fitting import fit_trends

        with parallel_config(jobs):
            return self._fitted_as(fit_trends(data, self, ReadSettings(**reading)))

    def explain(self, jobs: int | None = None) -> Findings:
        """Fit FluxCube with four seeds, and give what it learned.

        Parameters
        ----------
        jobs
            The number of cores. By default, all.

        Returns
        -------
        Findings
            Relations, groups, flows and seasons. Its `save` writes them to a folder.
        """
        from spreadcast.dynamics.trends.findings import explain_trends

        with parallel_config(jobs):
            return explain_trends(self.learned, self)

    def backtest(self, jobs: int | None = None) -> Backtest:
        """Remake the whole forecast at up to three past origins, and score it.

        Parameters
        ----------
        jobs
            The number of cores. By default, all.

        Returns
        -------
        Backtest
            `mae` and `rmse` at each `horizon` of 13, 26 and 52 steps that the history allows. The
            `model` is the forecast, which also has its intervals' `coverage`, each of its parts,
            the last value, or the value a season ago.
        """
        from spreadcast.dynamics.trends.backtest import backtest_trends

        with parallel_config(jobs):
            return backtest_trends(self.learned, self)

    def result(
        self, backtest: bool = False, findings: Findings | None = None, jobs: int | None = None
    ) -> Result:
        """Give the forecast as `spreadcast trends` does.

        Parameters
        ----------
        backtest
            Whether to run `backtest`, and include its scores.
        findings
            What `explain` gave, to include its four tables. Without it, the report finds them
            when it is drawn.
        jobs
            The number of cores. By default, all.

        Returns
        -------
        Result
            Its table is `forecast_`. Its parts are `period`, `step`, `parts`, `coefficients`,
            `backtest`, `forecast` and any findings.
        """
        scores = self.backtest(jobs) if backtest else None
        fitted = copy(self)  # the result must not follow a later fit
        return trends_result(
            self.learned, fitted, scores, findings or partial(fitted.explain, jobs)
        )

    def report(self, backtest: bool = False) -> Page:
        """Draw the forecasts of the largest places, and the findings of `explain`.

        Parameters
        ----------
        backtest
            Whether to run `backtest`, and show its scores.

        Returns
        -------
        Page
        """
        return self.result(backtest).report()

    def _brief_report(self) -> Page:
        return trends_page(self.learned, self)
