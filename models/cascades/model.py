"""What the cascade models share: a history, live cascades as of a time, a backtest."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, Self, TypeVar

import numpy as np

from spreadcast.core.durations import format_duration
from spreadcast.core.errors import InputError, notices
from spreadcast.graphs.cascades import Cascades, read_cascades
from spreadcast.graphs.continuation import continued
from spreadcast.graphs.splits import first_held_out, rows_before
from spreadcast.models.backtest import Backtest

Options = TypeVar("Options")


class Live(NamedTuple):
    cascades: Cascades  # with all their known rows
    in_history: np.ndarray  # each one's number in the history, or -1
    watched_until: np.ndarray  # the time before which none of its rows is missing

    @classmethod
    def of(cls, given: Cascades, history: Cascades) -> Self:
        """The given cascades with their rows in the history, watched for as long as they show."""
        if given.calendar != history.calendar:
            raise InputError("One of the history and the live cascades has dates, and one numbers.")
        live, in_history = continued(given, history)
        latest = max(given.end, history.end)
        return cls(live, in_history, np.where(in_history < 0, given.end, latest))

    def ages(self, cut_at: float) -> np.ndarray:
        """Their ages, which stop at `cut_at` if nothing is known of any cascade after that age."""
        cascades = self.cascades
        ages = self.watched_until - cascades.began
        was_cut = (self.in_history < 0).all() and (cascades.ended - cascades.began <= cut_at).all()
        return np.minimum(ages, cut_at) if was_cut else ages


def known_history(history: Cascades, as_of: Any) -> Cascades:
    """What a model may learn from: nothing from `as_of` on."""
    known = history.before(history.moment(as_of, np.inf))
    if not len(known):
        raise InputError(f"No cascade of the history has begun by --as-of {as_of}.")
    return known


def split_history(history: Cascades, count: int) -> tuple[Cascades, Cascades]:
    """What came before the last fifth of the first `count` cascades, and that fifth."""
    first = first_held_out(count)
    is_later = (history.cascade >= first) & (history.cascade < count)
    return history.rows(rows_before(history, first)), history.rows(is_later)


@dataclass(frozen=True, eq=False)
class CascadeModel(ABC, Generic[Options]):
    """The fields of a subclass are its saved format. Its settings are saved beside them."""

    history: Cascades

    @abstractmethod
    def refitted(self, history: Cascades, settings: Options) -> Self:
        """A new model on another history or with other settings, which keeps any friendships."""

    @abstractmethod
    def score(self, later: Cascades, settings: Options) -> Backtest:
        """Forecast cascades that follow the history, and score that beside simple rules."""

    def backtest(self, settings: Options) -> Backtest:
        """Refit on what came before the last fifth of the cascades, and forecast those."""
        count = self._example_count(settings)
        earlier, later = split_history(self.history, count)
        try:
            model = self.refitted(earlier, settings)
        except InputError:
            raise InputError(
                f"The history is enough for a forecast, but not for a backtest, which learns only "
                f"from what came before the last fifth of its {count:,} usable cascades. Give "
                "more history, or --live for a forecast."
            ) from None
        return model.score(later, settings)

    def backtest_if_possible(self, settings: Options, as_of: Any = None) -> Backtest | None:
        model = self._as_it_was(as_of, settings)
        try:
            return model.backtest(settings)
        except InputError:
            return None

    def check_as_of(
        self, as_of: Any, settings: Options, stray_dates: str | None, live_end: float = -np.inf
    ) -> None:
        """Refuse an `as_of` long after all the data: it is mistyped, or the data is stale."""
        history = self.history
        silence = history.moment(as_of, -np.inf) - max(live_end, history.end)
        if silence > self._longest_silence(settings) and stray_dates != "keep":
            raise InputError(
                f"--as-of {as_of} lies {format_duration(silence, history.calendar)} after the last "
                "row. Mend it, or give newer rows, or give --stray-dates keep if nothing has "
                "happened since."
            )

    def _as_it_was(self, as_of: Any, settings: Options) -> Self:
        """This model, or a refitted one if this has seen rows from `as_of` on."""
        history = known_history(self.history, as_of)
        if history is self.history:
            return self
        notices.warning("Refitting, without anything from --as-of on.")
        return self.refitted(history, settings)

    def _with_live(
        self, data: Any, settings: Options, as_of: Any, reading: dict[str, Any]
    ) -> tuple[Self, Live]:
        """A model that has seen nothing from `as_of` on, and the live cascades as they stood."""
        reading = {"only": None, "stray_dates": None} | reading  # these two are not inherited
        given = read_cascades(data, like=self.history, stances=False, **reading)
        whole = Live.of(given, self.history)
        if as_of is None:
            return self, whole

        live, in_history, _ = whole
        self.check_as_of(as_of, settings, reading["stray_dates"], given.end)
        time = self.history.moment(as_of, np.inf)
        live = live.before(time)
        if not len(live):
            raise InputError(f"No live cascade has begun by --as-of {as_of}.")
        model = self._as_it_was(as_of, settings)
        # Cascades are in order of their start, so those that are cut off are the last ones.
        in_history = np.where(in_history < len(model.history), in_history, -1)[: len(live)]
        return model, Live(live, in_history, np.full(len(live), time))

    def _longest_silence(self, settings: Options) -> float:
        """How long after the last row `as_of` may lie."""
        return float((self.history.ended - self.history.began).max())

    def _example_count(self, settings: Options) -> int:
        """How many cascades, from the first on, can be learned from and scored."""
        return len(self.history)
