"""A trend forecast by place and by keyword, for a reader to choose from."""

import numpy as np
import pandas as pd

from spreadcast.dynamics.trends.cube import bridged
from spreadcast.dynamics.trends.results import TrendFit
from spreadcast.reports.charts import Chart, by_name, chart, forecast, line, on_axis, ranges
from spreadcast.reports.sections import Choice, Section, View
from spreadcast.reports.wording import excerpt, moment

LATEST_STEPS = 4  # whose mean a forecast is set against
_RANKING_STEPS = 52  # the latest, whose volume says which places and keywords are the largest
_SHOWN_KEYWORDS = 6  # the others of the legend wait for a click
_LEGEND_KEYWORDS = 14
_DRAWN_PLACES = 15
_ENDS = ["estimate", "lower", "upper"]


class TrendViews:
    """Places and keywords are numbered by size. A keyword's number is its style in every chart."""

    def __init__(self, fit: TrendFit, horizon: int) -> None:
        cube = fit.cube
        volume = np.nan_to_num(cube.values[-_RANKING_STEPS:]).sum(axis=0)
        places, words = (np.argsort(-volume.sum(axis=axis), kind="stable") for axis in (1, 0))
        self.places = [cube.locations[place] for place in places]
        self.keywords = [cube.keywords[word] for word in words]
        shown = slice(-max(4 * horizon, 3 * fit.period, 30), None)
        self._times = on_axis(cube.time[shown], cube.step.calendar)
        self._past = cube.values[shown][:, places][:, :, words]
        self._ahead = fit.forecast.assign(
            place=pd.Index(self.places).get_indexer(fit.forecast.location),
            word=pd.Index(self.keywords).get_indexer(fit.forecast.keyword),
        )
        self._rows = self._ahead.groupby(["place", "word"]).indices
        self._ahead_times, self._ahead_values = (
            self._ahead.time.to_numpy(),
            self._ahead[_ENDS].values,
        )
        ends = self._ahead[self._ahead.time == self._ahead.time.max()]
        lately = bridged(cube.values)[-LATEST_STEPS:].mean(axis=0)[places][:, words]
        lately = lately[ends.place, ends.word]
        change = ends.estimate / np.where(lately > 0, lately, np.nan) - 1
        self._ends = ends.assign(lately=lately, change=change)

    def sections(self) -> list[Section]:
        end = moment(self._ahead.time.max())
        figures = ["lately", *_ENDS, "change"]
        text = (
            f"Each range should hold nine times in ten. The table sets the forecast for {end} "
            f"against the mean of the last {LATEST_STEPS} steps."
        )
        rows = self._ends.sort_values(["place", "word"])
        owners = rows.place.to_numpy()
        choice = Choice("place", "places", self.places, self._of_place, owners, order="largest")
        title = "Forecast by place" if len(self.places) > 1 else "Forecast"
        sections = [Section(title, text, table=rows[["keyword", *figures]], choice=choice)]
        if len(self.places) > 1 or len(self.keywords) > _SHOWN_KEYWORDS:
            rows = self._ends.sort_values(["word", "estimate"], ascending=[True, False])
            names, owners = self.keywords, rows.word.to_numpy()
            choice = Choice("keyword", "keywords", names, self._of_keyword, owners, order="largest")
            table = rows[["location", *figures]]
            sections.append(Section("Forecast by keyword", table=table, choice=choice))
        return sections

    def _of_place(self, place: int) -> View:
        words = [word for word in range(len(self.keywords)) if (place, word) in self._rows]
        traces = []
        for count, word in enumerate(words[:_LEGEND_KEYWORDS]):
            hidden = {"visible": "legendonly"} if count >= _SHOWN_KEYWORDS else {}
            traces += [trace | hidden for trace in self._traces(place, word)]
        text = "" if words else "Nothing is forecast here."
        if len(words) > _SHOWN_KEYWORDS:
            text = (
                f"The largest {_SHOWN_KEYWORDS} of {len(words):,} keywords are drawn. Add others "
                "from the legend, or choose one below."
            )
        return View(text, self._over_time(traces) if traces else None)

    def _of_keyword(self, word: int) -> View:
        ends = self._ends[self._ends.word == word]
        if ends.empty:
            return View("It is not forecast anywhere.")
        if len(ends) == 1:
            return View(chart=self._over_time(self._traces(ends.place.item(), word)))
        drawn = ends.nlargest(_DRAWN_PLACES, "estimate")
        traces = [
            ranges(drawn.estimate, drawn.lower, drawn.upper, "forecast", word),
            line(drawn.lately, drawn.lately, "lately", word, "markers")
            | {"marker": {"color": "#555555", "symbol": "line-ns-open", "size": 12}},
        ]
        text = f"The chart has the highest {len(drawn)} of {len(ends):,} places."
        figure = by_name(traces, drawn.location, excerpt(self.keywords[word]))
        return View(text if len(drawn) < len(ends) else "", figure)

    def _traces(self, place: int, word: int) -> list[Chart]:
        name, rows = self.keywords[word], self._rows[place, word]
        estimate, lower, upper = self._ahead_values[rows].T
        band, ahead = forecast(self._ahead_times[rows], estimate, lower, upper, name, word)
        past = line(self._times, self._past[:, place, word], name, word, "lines")
        return [band, past, ahead | {"showlegend": False}]

    def _over_time(self, traces: list[Chart]) -> Chart:
        figure = chart(traces, "time", "value", present=self._times[-1])
        figure["layout"] |= {"showlegend": True, "height": 420}
        return figure
