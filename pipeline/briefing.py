"""From the stories as they stand to a briefing, or to the accounts to act on."""

from typing import Any

import numpy as np

from spreadcast.core.errors import InputError
from spreadcast.graphs.cascades import Cascades
from spreadcast.models.cascades.acting import Acting, Timing, acting_on
from spreadcast.models.cascades.briefing import forecast_stories
from spreadcast.models.cascades.present import Present
from spreadcast.models.cascades.settings import BriefSettings
from spreadcast.models.cascades.story_detail import StoryDetail
from spreadcast.models.cascades.story_groups import find_groups
from spreadcast.reports.briefing import briefing_result
from spreadcast.reports.page import Page
from spreadcast.reports.result import Result
from spreadcast.reports.story import acting_result, story_result


def brief_on(present: Present, settings: BriefSettings, story: Any = None) -> Result:
    """Every live story, or one story in full."""
    briefing = forecast_stories(present, settings, story)
    groups = find_groups(briefing)
    if story is None:
        return briefing_result(briefing, groups)
    return story_result(briefing, groups, StoryDetail.of(briefing))


def briefing_page_of(cascades: Cascades, seed: int) -> Page:
    """The part of a run's report that its stories add."""
    settings = BriefSettings(seed=seed)
    return brief_on(Present.of(cascades, None, None, settings), settings).report()


def intervene_on(
    present: Present, settings: BriefSettings, story: Any, budget: int, action: str
) -> Result:
    """Choose among the accounts of a story, by default the one that leads the briefing."""
    briefing = forecast_stories(present, settings, story)
    if briefing.stories.empty:
        return acting_result(briefing, None, Acting.on_nobody(), action)
    place = int(briefing.stories.index[0])
    if briefing.models and not briefing.models.whole.drivers:
        raise InputError("The run's cascades do not say whom each post reposts. Give --seeds.")
    acting = Acting.on_nobody()
    if not np.isnan(briefing.outlook.more[place]).any():
        acting = acting_on(briefing, place, budget, Timing.of(briefing, place))
    return acting_result(briefing, place, acting, action)
