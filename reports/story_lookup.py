"""The part of a briefing's page in which a reader picks one live story."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from spreadcast.models.cascades.briefing import Briefing
from spreadcast.reports.charts import Chart, chart, forecast, line, on_axis
from spreadcast.reports.sections import Choice, Section, View
from spreadcast.reports.story_words import account_names
from spreadcast.reports.wording import excerpt

_STORIES = 500
_POINTS = 60  # of a story's curve


def lookup_section(briefing: Briefing, outlook: Callable[[Briefing, Any], str]) -> Section:
    """`outlook` words where a story stands."""
    stories = briefing.stories[:_STORIES]
    names = [
        f"{excerpt(story.text, 70)} ({excerpt(story.cascade, 80)})"
        if excerpt(story.text)
        else excerpt(story.cascade, 160)
        for story in stories.itertuples()
    ]
    drivers = briefing.drivers[briefing.drivers.cascade.isin(stories.cascade)]
    table = owners = None
    if len(drivers):
        owners = pd.Index(stories.cascade).get_indexer(drivers.cascade)
        table = pd.DataFrame(
            {
                "account": account_names(drivers, with_id=True),
                "is its author": drivers.author,
                "reposts so far": drivers.reposts,
                "more to come under it": drivers.expected.round(1),
            }
        ).dropna(axis=1, how="all")
    view = partial(_view, briefing, outlook)
    choice = Choice("story", "live stories", names, view, owners, len(briefing.stories))
    return Section("Look up a story", table=table, choice=choice)


def _view(briefing: Briefing, outlook: Callable[[Briefing, Any], str], place: int) -> View:
    story = next(briefing.stories.iloc[[place]].itertuples())
    return View(outlook(briefing, story), _curve(briefing, story))


def _curve(briefing: Briefing, story: Any) -> Chart:
    cascades = briefing.outlook.stories.cascades
    zone = cascades.reading["options"]["timezone"]
    began = cascades.began[story.Index]
    times = began + np.linspace(0, story.age, _POINTS)
    posts = cascades.time[cascades.cascade == story.Index].searchsorted(times, "right")
    traces = [line(on_axis(times, cascades.calendar, zone), posts, "so far", 0, "lines")]
    if pd.notna(story.estimate):
        end = on_axis([began + briefing.present.horizon], cascades.calendar, zone)
        traces += forecast(end, [story.estimate], [story.lower], [story.upper], "final size", 1)
    return chart(traces, "time", "posts")
