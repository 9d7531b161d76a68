"""The parts of a page: its sections, what a reader may choose in them, and its data's name."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import PurePath
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from spreadcast.reports.charts import Chart
from spreadcast.reports.wording import moment
from spreadcast.tables.values.times import format_time


class View(NamedTuple):
    """What a section shows of one account, story, series or place."""

    text: str = ""
    chart: Chart | None = None


@dataclass(frozen=True)
class Choice:
    """The things among which a reader picks. A page takes as many as fit, from the first.

    `view` is called with a place in `names`. `owners` has such a place for each row of the
    section's table, in ascending order. `total` also counts the things that are not in `names`,
    and `order` says which come first. Sections that choose the same `noun` change together.
    """

    noun: str
    plural: str
    names: Sequence[str]
    view: Callable[[int], View] | None = None
    owners: np.ndarray | None = None
    total: int = 0
    order: str = "first"


@dataclass(frozen=True)
class Section:
    """`total_rows` counts the rows that were left out of `table` too.

    `download` has the rows of `table` as plain values, where its cells hold several or cut ones.
    """

    title: str
    text: str = ""
    chart: Chart | None = None
    table: pd.DataFrame | None = None
    choice: Choice | None = None
    appendix: bool = False
    total_rows: int = 0
    download: pd.DataFrame | None = None

    def chart_of(self, words: str = "") -> Chart | None:
        """The chart with these words in its heading, or in the name of one of its choices."""
        words = words.casefold()
        if self.choice is None or self.choice.view is None:
            return self.chart if words in self.title.casefold() else None
        names = [name.casefold() for name in self.choice.names]
        if words in names:
            return self.choice.view(names.index(words)).chart
        for place, name in enumerate(names):
            if words in f"{name}: {self.title}: {name}".casefold():
                return self.choice.view(place).chart
        return None


@dataclass(frozen=True)
class Source:
    """What a page is about. `zone` is empty where times are plain numbers, or there are none."""

    name: str = ""
    holds: str = ""
    first: str = ""
    last: str = ""
    zone: str = ""

    @classmethod
    def of_log(cls, log: Any, holds: str, last: float | None = None) -> Self:
        """Of a log of events or of cascades."""
        zone = log.reading["options"]["timezone"]
        ends = log.time.min(), log.time.max() if last is None else last
        first, end = (format_time(t, log.calendar, zone).removesuffix(f" {zone}") for t in ends)
        name = PurePath(log.reading["input"]).name
        return cls(name, holds, first, end, zone if log.calendar else "")

    @classmethod
    def of_times(cls, times: Any, holds: str, zone: str = "UTC") -> Self:
        """Of a column of dates or of steps."""
        first, last = pd.Series(times).agg(["min", "max"])
        is_dated = isinstance(first, pd.Timestamp)
        zone = str(first.tz or zone) if is_dated else ""
        return cls("", holds, moment(first), moment(last), zone)

    def __str__(self) -> str:
        span = f"from {self.first} to {self.last}" if self.last else ""
        facts = ", ".join(filter(None, [self.name, self.holds, span]))
        clock = f"Times are in {self.zone}."
        if not self.zone:  # the data cannot date the page
            clock = "Times are the data's own numbers. " if self.last else ""
            clock += f"This page was written on {datetime.now(UTC):%Y-%m-%d} (UTC)."
        return f"Data: {facts}. {clock}" if facts else ""
