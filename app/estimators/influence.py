"""The predictor of a rumor's influence, with its report."""

from typing import Any

from spreadcast.dynamics.bursts import influence
from spreadcast.reports.bursts import influence_page
from spreadcast.reports.page import Page, Shown


class InfluencePredictor(Shown, influence.InfluencePredictor):
    __doc__ = influence.InfluencePredictor.__doc__

    def report(self, items: Any = None, series: Any = None) -> Page:
        """The forecast for any new `items`, beside the models' errors."""
        self.check_fitted()
        forecast = None if items is None else self.predict(items, series)
        return influence_page(forecast, self.errors_, self.features_, self.chosen_)
