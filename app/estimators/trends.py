"""The trend forecaster, with its report."""

from spreadcast.dynamics.trends import estimator
from spreadcast.reports.page import Page, Shown
from spreadcast.reports.trends import trends_page


class TrendForecaster(Shown, estimator.TrendForecaster):
    __doc__ = estimator.TrendForecaster.__doc__

    def report(self, backtest: bool = False) -> Page:
        findings = self.explain()
        return trends_page(self, findings, self.backtest() if backtest else None)

    def _brief_report(self) -> Page:
        self.check_fitted()
        return trends_page(self, None, None)
