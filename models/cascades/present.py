"""The stories as they stand: their ages and pace, and the horizon that suits them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from spreadcast.core.durations import DAY, parse_duration, require_unit
from spreadcast.core.errors import InputError
from spreadcast.features.cascades.growth import rows_by_age
from spreadcast.graphs.cascades import Cascades
from spreadcast.models.cascades.examples import FEWEST_CASCADES, finished_cascades
from spreadcast.models.cascades.model import Live, known_history
from spreadcast.models.cascades.settings import BriefSettings
from spreadcast.models.intervals import NORMAL_QUANTILE
from spreadcast.tables.values.steps import resolution

BUSY = 5  # posts in the latest span, which make a story live at any age
_HORIZONS = np.array([1 / 24, 1 / 8, 1 / 4, 1 / 2, 1, 3, 7, 30, 365])  # in days
_ROOM = 1.5  # a default horizon is this many times a leading story's age
_LEADING = 0.1  # of all the latest posts
_SPANS = 24  # in a horizon
_NAMED = 5  # stories in a message


@dataclass(frozen=True, eq=False)
class Present:
    """Nothing here is from `as_of` on."""

    history: Cascades
    live: Live  # the stories that may be live: those of the live file, or else the history's
    ages: np.ndarray
    as_of: float
    is_replay: bool  # whether the user chose `as_of`
    horizon: float
    default_horizon: float  # decides the pace and what is live, whichever horizon was asked for

    @classmethod
    def of(
        cls, history: Cascades, given: Cascades | None, as_of: Any, settings: BriefSettings
    ) -> Self:
        if history.calendar:
            require_unit(settings.horizon, "--horizon")
            require_unit(settings.observe, "--observe")
        known = known_history(history, as_of)
        time = history.moment(as_of, np.inf)
        if given is None:
            live = Live(known, np.arange(len(known)), np.full(len(known), known.end))
        elif given.calendar == known.calendar and given.began[0] >= time:
            raise InputError(f"No live cascade has begun by --as-of {as_of}.")
        else:
            live = Live.of(given.before(time), known)
        cut_at = np.inf
        if as_of is not None:
            live = live._replace(watched_until=np.full(len(live.cascades), time))
        elif settings.observe is not None:
            cut_at = parse_duration(settings.observe, "--observe")
        ages = live.ages(cut_at)
        horizon = default = _default_horizon(known, live.cascades, ages, settings)
        if settings.horizon is not None:
            horizon = parse_duration(settings.horizon, "--horizon")
        return cls(known, live, ages, live.watched_until.max(), as_of is not None, horizon, default)

    @property
    def stories(self) -> Cascades:
        return self.live.cascades

    @property
    def finished(self) -> np.ndarray:
        """The history's stories that were watched until the horizon."""
        return finished_cascades(self.history, self.horizon)

    @cached_property
    def span(self) -> float:
        """The length of time in which a story's pace is counted: an hour on most logs."""
        return float(max(self._in_whole_ticks(self.default_horizon / _SPANS), self._tick))

    @cached_property
    def _tick(self) -> float:
        return _finest_time(self.history)

    def _in_whole_ticks(self, length: Any) -> Any:
        """Where times are bare dates, half a day would hold a whole day's posts or none."""
        return length // self._tick * self._tick if self._tick else length

    def latest(self, spans: int = 1) -> np.ndarray:
        """Each story's posts in the latest spans."""
        return _latest_posts(self.stories, self.ages, spans * self.span)

    def trends(self) -> np.ndarray:
        """Whether each story's latest span, or the later half of a young one, clearly differs."""
        span = np.minimum(self.span, self._in_whole_ticks(self.ages / 2))
        latest, both = (_latest_posts(self.stories, self.ages, n * span) for n in (1, 2))
        # Two counts of chance events differ by about the root of their sum.
        change = (2 * latest - both) / np.sqrt(np.maximum(both, 1))
        cases = {
            "speeding up": change > NORMAL_QUANTILE,
            "slowing": change < -NORMAL_QUANTILE,
            "quiet": self.latest() == 0,
        }
        return np.select(list(cases.values()), list(cases), "no clear change")

    def find(self, wanted: Any, is_live: np.ndarray) -> int:
        """The story with that id, or else the one with those words. Live ones are tried first."""
        names = self.stories.names.to_pandas()
        wanted = str(wanted).strip()
        texts = self.stories.texts.fillna("").str.split().str.join(" ").str.casefold()
        has_words = texts.str.contains(" ".join(wanted.split()).casefold(), regex=False)
        for matches in (names == wanted, has_words & is_live, has_words):
            if matches.sum() == 1:
                return int(matches.argmax())
            if matches.any():
                raise InputError(
                    f"--story {wanted!r} is in the text of {matches.sum():,} stories. Give one "
                    f"of their ids: {_some(names[matches])}."
                )
        live = f" Live now: {_some(names[is_live])}." if is_live.any() else ""
        in_text = "is in no story's text" if texts.ne("").any() else "no text was read from the log"
        raise InputError(f"--story {wanted!r} is no story's id, and {in_text}.{live}")


def _some(names: pd.Series) -> str:
    return ", ".join(repr(name[:80]) for name in names[:_NAMED]) + ", ..." * (len(names) > _NAMED)


def _latest_posts(stories: Cascades, ages: np.ndarray, span: np.ndarray | float) -> np.ndarray:
    every = np.arange(len(stories))
    return rows_by_age(stories, every, ages) - rows_by_age(stories, every, ages - span)


def _finest_time(history: Cascades) -> float:
    return resolution(np.sort(history.time), history.calendar)


def _default_horizon(
    history: Cascades, stories: Cascades, ages: np.ndarray, settings: BriefSettings
) -> float:
    """A day, or longer where stories are slow or a leading one is old, as the history allows."""
    middle = history.time[(history.start[:-1] + history.start[1:]) // 2] - history.began
    halfway = float(np.median(middle[middle > 0])) if middle.any() else 0.0
    day = DAY if history.calendar else float(f"{4 * halfway or 1:.1g}")
    shortest = _finest_time(history)
    if settings.observe is not None:
        shortest = max(shortest, parse_duration(settings.observe, "--observe"))
    horizons = np.append(day * _HORIZONS, max(day * _HORIZONS[-1], 2 * shortest))
    horizons = horizons[horizons > _ROOM * shortest]

    def suits(horizon: float) -> bool:
        latest = _latest_posts(stories, ages, horizon / _SPANS)
        leads = latest >= max(BUSY, _LEADING * latest.sum())
        return horizon >= max(day, halfway) and not (_ROOM * ages[leads] > horizon).any()

    wanted = next(filter(suits, horizons), horizons[-1])
    learnable = [
        horizon
        for horizon in horizons[horizons <= wanted]
        if len(finished_cascades(history, horizon)) >= FEWEST_CASCADES
    ]
    return float(max(learnable, default=wanted))
