"""The curve fitter, with its report."""

from spreadcast.dynamics.curves import estimator
from spreadcast.reports.curves import curve_page
from spreadcast.reports.page import Page, Shown


class CurveFitter(Shown, estimator.CurveFitter):
    __doc__ = estimator.CurveFitter.__doc__

    def report(self) -> Page:
        self.check_fitted()
        return curve_page(self)
