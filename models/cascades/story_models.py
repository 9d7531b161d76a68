"""The size and driver models of a briefing, with their backtests."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from spreadcast.core.errors import InputError
from spreadcast.core.parallel import in_parallel
from spreadcast.features.cascades.accounts import given_in, live_facts, stated_facts
from spreadcast.features.cascades.growth import rows_by_age
from spreadcast.graphs.cascades import Cascades
from spreadcast.models.backtest import Backtest
from spreadcast.models.cascades.chances import large_size
from spreadcast.models.cascades.driver_backtest import score_drivers
from spreadcast.models.cascades.drivers import DriverModel, Stories
from spreadcast.models.cascades.examples import FEWEST_CASCADES, finished_cascades
from spreadcast.models.cascades.model import split_history
from spreadcast.models.cascades.present import Present
from spreadcast.models.cascades.settings import BriefSettings, SizeSettings
from spreadcast.models.cascades.size import SizeModel


class Fitted(NamedTuple):
    size: SizeModel
    drivers: DriverModel | None  # a log without parents has none

    @classmethod
    def on(cls, history: Cascades, settings: SizeSettings, live: Cascades, is_replay: bool) -> Self:
        """On those facts of accounts that the `live` stories have too."""
        facts = given_in(live, live_facts(history))
        size = SizeModel.fit(history, settings, facts)
        if not is_replay:  # counts from the day of the export are known today, but were not before
            facts = given_in(live, stated_facts(history))
        if (history.parent < 0).all():
            return cls(size, None)
        return cls(size, DriverModel.fit(size.participants, settings, facts))


@dataclass(frozen=True, eq=False)
class StoryModels:
    settings: SizeSettings
    passing: int
    whole: Fitted
    earlier: Fitted | None  # on what came before `later`, if that is enough
    later: Stories  # the last fifth of the finished stories

    @classmethod
    def fit(cls, present: Present, settings: BriefSettings) -> Self:
        """Needs enough finished stories for a size model."""
        history, horizon = present.history, present.horizon
        sizing = SizeSettings(horizon=horizon, observe=settings.observe, seed=settings.seed)
        finished = present.finished
        before, later = split_history(history, len(finished))

        def on_whole() -> Fitted:
            return Fitted.on(history, sizing, present.stories, present.is_replay)

        def on_earlier() -> Fitted | None:
            try:
                return Fitted.on(before, sizing, present.stories, is_replay=True)
            except InputError:
                return None

        fits: list[Callable[[], Any]] = [on_whole, on_earlier]
        whole, earlier = in_parallel(lambda fit: fit(), fits)
        passing = settings.passing or _large_size(present)
        return cls(sizing, passing, whole, earlier, Stories.of(later))

    def backtests(self) -> dict[str, Backtest]:
        """Of the `size`, the chance of `passing` and the `drivers`, as far as there can be any."""
        if self.earlier is None:
            return {}
        size, drivers = self.earlier
        scores = {
            "size": size.score(self.later.cascades, self.settings),
            "passing": size.score_passing(self.later.cascades, self.settings, self.passing),
        }
        if drivers is not None:
            scores["drivers"] = score_drivers(drivers, self.later, self.settings.usual_age)
        return scores


def default_size_model(present: Present, settings: BriefSettings) -> SizeModel | None:
    """The size model of the default horizon, if enough stories have reached that."""
    history, horizon = present.history, present.default_horizon
    if len(finished_cascades(history, horizon)) < FEWEST_CASCADES:
        return None
    sizing = SizeSettings(horizon=horizon, observe=settings.observe, seed=settings.seed)
    return SizeModel.fit(history, sizing, given_in(present.stories, live_facts(history)))


def _large_size(present: Present) -> int:
    """At the default horizon, so that the chances at two horizons are of the same size."""
    history, horizon = present.history, present.default_horizon
    if len(finished_cascades(history, horizon)) < FEWEST_CASCADES:
        horizon = present.horizon
    return large_size(rows_by_age(history, finished_cascades(history, horizon), horizon))
