"""Backtests of a briefing's parts, on a file of cascades.

    python benchmarks/briefing_accuracy.py short FILE HORIZON OBSERVE
    python benchmarks/briefing_accuracy.py ages FILE [PASSING]
    python benchmarks/briefing_accuracy.py acting FILE

`short` gives the size model's squared log error over the log-linear model's, on short stretches of
history. `ages` runs the briefing's own backtests at several ages. `acting` briefs on stories of the
last fifth, and compares the effect of blocking five drivers with what those went on to draw.
"""

import logging
import sys
from dataclasses import replace

import numpy as np
import pandas as pd

from spreadcast import InputError, read_cascades
from spreadcast.graphs.cascades import Cascades
from spreadcast.models.cascades.acting import Timing, acting_on
from spreadcast.models.cascades.briefing import forecast_stories
from spreadcast.models.cascades.driver_backtest import later_posts_at
from spreadcast.models.cascades.drivers import Stories
from spreadcast.models.cascades.examples import finished_cascades
from spreadcast.models.cascades.model import split_history
from spreadcast.models.cascades.present import Present
from spreadcast.models.cascades.settings import BriefSettings, SizeSettings
from spreadcast.models.cascades.size import SizeModel
from spreadcast.models.cascades.story_models import StoryModels

HOUR, DAY = 3600, 86_400
STRETCHES, TESTED, ACTED_ON = 8, 200, 300


def short(cascades: Cascades, horizon: str, observe: str) -> None:
    settings = SizeSettings(horizon=horizon, observe=observe)
    finished = len(finished_cascades(cascades, settings.final_age))
    rows = []
    for length in (25, 50, 100, 200, 400):
        last = finished - length - min(TESTED, finished // 3)
        for first in np.linspace(0, last, STRETCHES).astype(int) if last > 0 else ():
            place = cascades.cascade - first - length
            history = cascades.rows(
                (place >= -length) & (cascades.time < cascades.began[first + length])
            )
            later = cascades.rows((place >= 0) & (place < TESTED) & (cascades.cascade < finished))
            try:
                ours, rule, _ = (
                    SizeModel.fit(history, settings).score(later, settings).squared_log2_error
                )
            except InputError:
                continue
            rows.append({"cascades": length, "ratio": ours / rule})
    print(pd.DataFrame(rows).groupby("cascades").ratio.agg(["count", "mean", "max"]).round(3))


def ages(cascades: Cascades, passing: str | None = None) -> None:
    settings = BriefSettings(horizon="24h", passing=int(passing) if passing else None)
    models = StoryModels.fit(Present.of(cascades, None, None, settings), settings)
    for age in ("10min", "1h", "4h", "12h"):
        at_age = replace(models, settings=replace(models.settings, observe=age))
        for scores in at_age.backtests().values():
            print(f"At {age}:\n{scores.round(3).to_string(index=False)}")


def acting(cascades: Cascades) -> None:
    history, later = split_history(cascades, len(finished_cascades(cascades, DAY)))
    later = later.rows(later.cascade < ACTED_ON)
    live = later.rows(later.time <= later.began[later.cascade] + HOUR)
    settings = BriefSettings(horizon="24h", observe="1h")
    briefing = forecast_stories(Present.of(history, live, None, settings), settings)
    assert briefing.models and briefing.models.whole.drivers
    nodes, _, drew = later_posts_at(briefing.models.whole.drivers, Stories.of(later), HOUR)
    users = later.users.take(nodes.user.clip(0)).to_numpy(zero_copy_only=False)
    rows = []
    for story in np.flatnonzero(briefing.outlook.ages == HOUR):
        plan = acting_on(briefing, story, 5, Timing.of(briefing, story))
        if len(plan.nodes):
            own = (nodes.moment == story) & (nodes.user >= 0)
            true = drew[own][np.isin(users[own], plan.nodes.node)].sum()
            _, _, effect, lower, upper = plan.effects.iloc[0]
            rows.append({"held": lower <= true <= upper, "above": true > effect})
    print(f"{len(rows)} stories:", pd.DataFrame(rows).mean().round(3).to_dict())


if __name__ == "__main__":
    logging.getLogger("spreadcast").setLevel(logging.ERROR)
    question, file, *words = sys.argv[1:]
    read = read_cascades(file, stances=False, stray_dates="keep")
    {"short": short, "ages": ages, "acting": acting}[question](read, *words)
