"""What the cascade models share: a history, live cascades as of a time, a backtest."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from spreadcast.core.durations import format_duration
from spreadcast.core.errors import InputError, notices
from spreadcast.core.estimator import SavedEstimator
from spreadcast.graphs.cascades import Cascades, read_cascades
from spreadcast.graphs.continuation import continued

_BACKTEST_SHARE = 0.2


@dataclass(frozen=True)
class Live:
    """Live cascades with all their known rows.

    For each cascade, `in_history` is its number in the history or -1, and `watched_until` is the
    time before which none of its rows is missing.
    """

    cascades: Cascades
    in_history: np.ndarray
    watched_until: np.ndarray


def known_history(history: Cascades, as_of: Any) -> Cascades:
    """What a model may learn from: nothing from `as_of` on."""
    known = history.before(history.moment(as_of, np.inf))
    if not len(known):
        raise InputError(f"No cascade of the history has begun by --as-of {as_of}.")
    return known


class CascadeEstimator(SavedEstimator):
    history_: Cascades

    def backtest(self, jobs: int | None = None) -> pd.DataFrame:
        """Refit on what came before the last fifth of the cascades, and forecast those."""
        self.check_fitted()
        history = self.history_
        count = self._example_count(history)
        first = int(count * (1 - _BACKTEST_SHARE))
        # Cascades that all start together are on clocks of their own, and have no "before".
        if np.ptp(history.began):
            is_past = history.time < history.began[first]
        else:
            is_past = history.cascade < first
        try:
            model = self.refitted(history.rows(is_past), jobs)
        except InputError:
            raise InputError(
                f"The history is enough for a forecast, but not for a backtest, which learns only "
                f"from what came before the last fifth of its {count:,} usable cascades. Give "
                "more history, or --live for a forecast."
            ) from None
        is_later = (history.cascade >= first) & (history.cascade < count)
        return model._score(history.rows(is_later), jobs)

    def backtest_if_possible(self, jobs: int | None = None) -> pd.DataFrame | None:
        self.check_fitted()
        try:
            return self.backtest(jobs)
        except InputError:
            return None

    def refitted(self, history: Cascades, jobs: int | None = None, **changes: Any) -> Self:
        """A new model on another history or with other settings, which keeps any friendships."""
        model = replace(self, **changes)
        vars(model).update(self._learned())
        return model._learn(history, jobs)

    def as_it_was(self, as_of: Any, jobs: int | None = None) -> Self:
        """This model, or a refitted one if this has seen rows from `as_of` on."""
        self.check_fitted()
        history = known_history(self.history_, as_of)
        if history is self.history_:
            return self
        notices.warning("Refitting, without anything from --as-of on.")
        return self.refitted(history, jobs)

    def check_present(self, as_of: Any, stray_dates: str | None, live_end: float = -np.inf) -> None:
        """Refuse an `as_of` long after all the data: it is mistyped, or the data is stale."""
        history = self.history_
        silence = history.moment(as_of, -np.inf) - max(live_end, history.end)
        if silence > self._longest_silence and stray_dates != "keep":
            raise InputError(
                f"--as-of {as_of} lies {format_duration(silence, history.calendar)} after the last "
                "row. Mend it, or give newer rows, or give --stray-dates keep if nothing has "
                "happened since."
            )

    def _as_of(
        self, data: Any, as_of: Any, stray_dates: str | None, jobs: int | None
    ) -> tuple[Self, Live]:
        """A model that has seen nothing from `as_of` on, and the live cascades as they stood."""
        self.check_fitted()
        given = read_cascades(
            data, like=self.history_, stances=False, only=None, stray_dates=stray_dates
        )
        if given.calendar != self.history_.calendar:
            raise InputError("One of the history and the live cascades has dates, and one numbers.")
        live, in_history = continued(given, self.history_)
        if as_of is None:
            latest = max(given.end, self.history_.end)
            return self, Live(live, in_history, np.where(in_history < 0, given.end, latest))

        present = self.history_.moment(as_of, np.inf)
        self.check_present(as_of, stray_dates, given.end)
        live = live.before(present)
        if not len(live):
            raise InputError(f"No live cascade has begun by --as-of {as_of}.")
        model = self.as_it_was(as_of, jobs)
        # Cascades are in order of their start, so those that are cut off are the last ones.
        in_history = np.where(in_history < len(model.history_), in_history, -1)[: len(live)]
        return model, Live(live, in_history, np.full(len(live), present))

    @property
    def _longest_silence(self) -> float:
        """How long after the last row `as_of` may lie."""
        history = self.history_
        return float((history.ended - history.began).max())

    def _example_count(self, history: Cascades) -> int:
        """How many cascades, from the first on, can be learned from and scored."""
        return len(history)

    def _learn(self, history: Cascades, jobs: int | None) -> Self:
        raise NotImplementedError

    def _score(self, later: Cascades, jobs: int | None) -> pd.DataFrame:
        raise NotImplementedError
