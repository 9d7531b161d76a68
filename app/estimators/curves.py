"""The public estimator of spreading curves."""

from typing import Any, Self

from spreadcast.core.estimator import Estimator
from spreadcast.core.parallel import parallel_config
from spreadcast.dynamics.curves.fitting import CurveFit, fit_curves
from spreadcast.dynamics.curves.settings import CurveSettings
from spreadcast.models.backtest import Backtest, Comparison
from spreadcast.reports.curves import curve_result
from spreadcast.reports.page import Page
from spreadcast.reports.result import Result, Shown
from spreadcast.tables.settings import ReadSettings


class CurveFitter(Shown, Estimator[CurveFit], CurveSettings):
    """Fit a compartment model to counts over time, and forecast them.

    `model` may also be a `CompartmentModel`, and `fix` a dict. Where there are several curves,
    `id` and `series` say whose each row of a table is.

    {settings}

    Attributes
    ----------
    curve_ : pandas.DataFrame
        The fit and then the forecast: `time`, `series`, `estimate`, the 90% interval from `lower`
        to `upper`, and `observed`.
    parameters_ : pandas.DataFrame
        Each rate's `name` and `value`, whether it is `determined`, and if so `lower` and `upper`.
    summary_ : pandas.DataFrame
        A row for each curve: the closest `model`, the one that it is mostly `forecast_by`, `mse`,
        `r0`, `peak_time`, `final_size` and the rates' `time_unit`. A default forecast adds how
        many `peers` inform it, their `peer_share` in it, and the `handicap` against `sfi`.
    states_ : pandas.DataFrame
        The size of each compartment over `time`.
    backtest_ : pandas.DataFrame
        The table of `backtest`.
    failures_ : pandas.DataFrame
        The curves that could not be fitted, each with its `cause`.

    Examples
    --------
    >>> import spreadcast
    >>> sfi = spreadcast.compartment_model("sfi")
    >>> counts = sfi.simulate(range(50), beta=2e-5, alpha=0.05, pool=15000, f0=1)
    >>> fit = spreadcast.CurveFitter(model="sfi", horizon=10).fit(counts[["time", "count"]])
    >>> round(float(fit.summary_.r0[0]), 1)
    6.0
    >>> fit.backtest().beats_baseline
    True
    """

    schema = CurveFit

    def fit(self, data: Any, *, jobs: int | None = None, **reading: Any) -> Self:
        """Fit each curve, and forecast it for `horizon` steps.

        Parameters
        ----------
        data
            A path or a DataFrame with running totals, counts per step or event times; or a list
            of them that continue each other.
        jobs
            The number of cores. By default, all.
        **reading
            How to read the table: `time`, `time_format`, `timezone`, `encoding`, `only` and
            `stray_dates`.

        Returns
        -------
        self
        """
        with parallel_config(jobs):
            fit = fit_curves(data, CurveSettings.of(self), ReadSettings(**reading))
        return self._fitted_as(fit)

    def backtest(self) -> Backtest:
        """Give the errors of refits on the first 50%, 65% and 80% of each curve.

        The last value is compared with the model that most curves are forecast by. In the default
        blend these same refits chose that model, so its score is flattering.

        Returns
        -------
        Backtest
            For each `model` and number of points `seen`, the relative `error` at the last point.
            It has no rows where a single model was fitted without a `horizon`.
        """
        leader = self.learned.summary.forecast_by.mode()[0]
        comparison = Comparison(leader, ["last value"], "error", higher_is_better=False)
        return Backtest(self.learned.backtest, comparison)

    def result(self) -> Result:
        """Give the fit as `spreadcast curve` does.

        Returns
        -------
        Result
            Its table is `curve_`. Its parts are `parameters` (values by name), `uncertainty`,
            `summary`, `backtest`, `failures` and `curve`.
        """
        return curve_result(self.learned, CurveSettings.of(self))

    def report(self) -> Page:
        """Draw the curve that a reader chooses, with its forecast and hidden states.

        Returns
        -------
        Page
        """
        return self.result().report()
