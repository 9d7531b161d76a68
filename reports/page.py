"""One look for every report: the answer, how far to trust it, the plots, then the method."""

import html
from dataclasses import dataclass, field, replace
from importlib.resources import files
from pathlib import Path
from typing import Any

import pandas as pd
import plotly  # its parts load only when they are used
from jinja2 import Environment, FunctionLoader

from spreadcast.core.errors import InputError
from spreadcast.core.files import replacing
from spreadcast.core.json_text import plain
from spreadcast.reports.charts import Chart, lightened

# Plotly's own script takes 5 MB. These keep the whole page under 10.
_MOST_ROWS = 300
_MOST_CELLS = 6000
_MOST_POINTS = 60_000
_LONGEST_CELL = 400
_LONGEST_TEXT = 2000
_CELL_CHARACTERS = 400_000
_ROWS_AT_A_GLANCE = 10


@dataclass(frozen=True)
class Section:
    title: str
    text: str = ""
    chart: Chart | None = None
    table: pd.DataFrame | None = None


@dataclass(frozen=True)
class Page:
    """A report, which opens offline as one HTML file.

    Attributes
    ----------
    title, answer, trust, method : str
        What it is about, what it found, how far to trust that, and how it was found.
    sections : list of Section
        Each has a `title`, and may have a `text`, a `chart` and a `table`.
    settings : dict
        Those that it was made with.

    Examples
    --------
    >>> "It spreads." in Page("A rumor", "It spreads.", "It is untested.", [], "").html()
    True
    """

    title: str
    answer: str
    trust: str
    sections: list[Section]
    method: str
    settings: dict[str, Any] = field(default_factory=dict)

    def html(self) -> str:
        """Give the whole document.

        Returns
        -------
        str
        """
        has_charts = any(section.chart for section in self.sections)
        return self._render("page.html", plotly=plotly.offline.get_plotlyjs() if has_charts else "")

    def save(self, path: str | Path) -> None:
        """Write the document.

        Parameters
        ----------
        path
            An HTML file.
        """
        with replacing(Path(path)) as scratch:
            scratch.write_text(self.html(), "utf-8")

    def plot(self, title: str = "") -> Any:
        """Give one of the charts.

        Parameters
        ----------
        title
            Words of its heading. By default it is the first chart.

        Returns
        -------
        plotly.graph_objects.Figure
        """
        drawn = [section for section in self.sections if section.chart]
        for section in drawn:
            if title.casefold() in section.title.casefold():
                return plotly.graph_objects.Figure(section.chart).update_layout(
                    template="simple_white"
                )
        raise InputError(f"No chart is called {title!r}. There are: {[s.title for s in drawn]}.")

    def glance(self) -> str:
        """The answer and the head of the first table, as a piece of HTML."""
        first = [section for section in self.sections if section.table is not None][:1]
        sections = [replace(section, chart=None) for section in first]
        return replace(self, sections=sections)._render("content.html", _ROWS_AT_A_GLANCE)

    def __repr__(self) -> str:
        return f"{self.title}\n{self.answer}\n{self.trust}"

    def _repr_html_(self) -> str:
        style = "width:100%;height:800px;border:0"
        return f'<iframe style="{style}" srcdoc="{html.escape(self.html())}"></iframe>'

    def _render(self, template: str, most_rows: int = _MOST_ROWS, **values: Any) -> str:
        tables = [section.table for section in self.sections if section.table is not None]
        most_rows = min(most_rows, 1 + _MOST_CELLS // max(1, sum(t.shape[1] for t in tables)))
        cells = sum(table[:most_rows].select_dtypes(exclude="number").size for table in tables)
        longest = min(_LONGEST_CELL, _CELL_CHARACTERS // max(1, cells))
        traces = sum(len(section.chart["data"]) for section in self.sections if section.chart)
        environment = Environment(
            loader=FunctionLoader(lambda name: (files(__package__) / name).read_text("utf-8")),
            autoescape=True,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        environment.filters |= {
            "cell": lambda value: _cell(value, longest),
            "text": lambda value: _cell(value, _LONGEST_TEXT),
            "drawn": lambda chart: plain(lightened(chart, _MOST_POINTS // max(1, traces))),
        }
        environment.tests["numeric"] = pd.api.types.is_numeric_dtype
        return environment.get_template(template).render(page=self, most_rows=most_rows, **values)


def joined(title: str, pages: list[Page]) -> Page:
    """All the answers first, with the first one's worth. The others' worth opens their parts."""
    sections = list(pages[0].sections)
    for page in pages[1:]:
        first, *rest = page.sections or [Section(page.title)]
        sections += [replace(first, text=f"{first.text} {page.trust}".strip()), *rest]
    return Page(
        title,
        "\n".join(page.answer for page in pages if page.answer),
        f"{pages[0].trust}\nEach part below says how far to trust it.",
        sections,
        "\n".join(page.method for page in pages if page.method),
        {name: value for page in pages for name, value in page.settings.items()},
    )


def _cell(value: Any, longest: int) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if value is None or value is pd.NaT:
        return ""
    if isinstance(value, float):
        return "" if pd.isna(value) else f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"
    if isinstance(value, pd.Timestamp):
        return f"{value:%Y-%m-%d %H:%M}".removesuffix(" 00:00")
    text = str(value)
    return text if len(text) <= longest else text[:longest] + "…"
