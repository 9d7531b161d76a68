"""The cascade models, with their reports."""

from typing import Any

from spreadcast.models.cascades import next_users, size
from spreadcast.reports.cascades import next_page, size_page
from spreadcast.reports.page import Page, Shown


class SizePredictor(Shown, size.SizePredictor):
    __doc__ = size.SizePredictor.__doc__

    def report(self, live: Any = None, *, as_of: Any = None) -> Page:
        """The forecast for any `live` cascades, beside the backtest."""
        sizes = None if live is None else self.predict(live, as_of=as_of)
        scores = self.as_it_was(as_of).backtest_if_possible()
        return size_page(sizes, scores, self.as_dict(), self.history_.calendar)


class NextUserPredictor(Shown, next_users.NextUserPredictor):
    __doc__ = next_users.NextUserPredictor.__doc__

    def report(self, live: Any = None, top: int = 10, *, as_of: Any = None) -> Page:
        """The forecast for any `live` cascades, beside the backtest."""
        users = None if live is None else self.predict(live, top, as_of=as_of)
        return next_page(users, self.as_it_was(as_of).backtest_if_possible(), self.as_dict())
