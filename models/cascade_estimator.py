"""What the cascade models share: a history, live cascades as of a time, a backtest."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd

from spreadcast.graphs.cascades import Cascades, read_cascades
from spreadcast.tables.archive import SavedEstimator
from spreadcast.tables.errors import InputError, notices

_BACKTEST_SHARE = 0.2


def known_history(history: Cascades, live: Cascades | None, as_of: Any) -> Cascades:
    """What a model may learn from: nothing from `as_of` on, nor the live cascades themselves."""
    history = history.before(history.moment(as_of, np.inf))
    return history.without(live) if live else history


class CascadeEstimator(SavedEstimator):
    history_: Cascades

    def backtest(self, jobs: int | None = None) -> pd.DataFrame:
        """Refit on what came before the last fifth of the cascades, and forecast those."""
        self.check_fitted()
        history = self.history_
        first = int(len(history) * (1 - _BACKTEST_SHARE))
        is_later = history.cascade >= first
        # Cascades that all start together are on clocks of their own, and have no "before".
        is_past = history.time < history.began[first] if np.ptp(history.began) else ~is_later
        return self.refitted(history.rows(is_past), jobs)._score(history.rows(is_later), jobs)

    def backtest_if_possible(self, jobs: int | None = None) -> pd.DataFrame | None:
        self.check_fitted()
        try:
            return self.backtest(jobs)
        except InputError:
            return None

    def _as_of(self, live: Any, as_of: Any, jobs: int | None) -> tuple[Self, Cascades, float]:
        """A model that has seen nothing from `as_of` on, the live rows before it, and that time."""
        self.check_fitted()
        history, options = self.history_, self.history_.reading["options"]
        live = read_cascades(live, stances=False, **options | {"only": None})
        if live.calendar != history.calendar:
            raise InputError("One of the history and the live cascades has dates, and one numbers.")
        usable, present = known_history(history, live, as_of), live.moment(as_of, live.end)
        live = live.before(present)
        if not len(live):
            raise InputError(f"No live cascade has begun by --as-of {as_of}.")
        if usable is history:
            return self, live, present
        notices.warning(
            "Refitting, without the live cascades themselves or anything after --as-of."
        )
        return self.refitted(usable, jobs), live, present

    def refitted(self, history: Cascades, jobs: int | None = None, **changes: Any) -> Self:
        """A new model on another history or with other settings, which keeps any friendships."""
        model = replace(self, **changes)
        vars(model).update(self._learned())
        return model._learn(history, jobs)

    def _learn(self, history: Cascades, jobs: int | None) -> Self:
        raise NotImplementedError

    def _score(self, later: Cascades, jobs: int | None) -> pd.DataFrame:
        raise NotImplementedError
