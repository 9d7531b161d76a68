"""One look for every report: the answer, how far to trust it, the plots, then an appendix."""

import html
from dataclasses import dataclass, field, replace
from importlib.resources import files
from pathlib import Path
from typing import Any

import plotly  # its parts load only when they are used
from jinja2 import Environment, FunctionLoader

from spreadcast.core.errors import InputError
from spreadcast.core.files import replacing
from spreadcast.reports.cells import LONGEST_SHOWN, are_figures, shown
from spreadcast.reports.glossary import heading
from spreadcast.reports.page_data import page_data
from spreadcast.reports.sections import Section, Source
from spreadcast.reports.wording import cut

_MOST_BYTES = 9_500_000  # Plotly takes half. The last chart that is packed may go a little over.
_LONGEST_TEXT = 2000
# A table's first rows are plain HTML too, for notebooks and for previews that run no script.
_PLAIN_ROWS = 10
_PLAIN_CHARACTERS = 100_000
_DATA = '<script type="application/json" id="data">'


@dataclass(frozen=True)
class Page:
    """A report, which opens offline as one HTML file.

    Attributes
    ----------
    title, answer, trust, method : str
        What it is about, what it found, how far to trust that, and how it was found.
    sections : list of Section
        Each has a `title`, and may have a `text`, a `chart`, a `table` and a `choice` for the
        reader. Diagnostics have `appendix` set, and are folded away with the method.
    settings : dict
        Those that it was made with.
    source : Source
        The data's `name`, what it `holds`, its `first` and `last` time, and their `zone`.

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
    source: Source = Source()

    def html(self) -> str:
        """Give the whole document.

        Returns
        -------
        str
        """
        has_charts = any(section.chart_of() for section in self.sections)
        script = plotly.offline.get_plotlyjs() if has_charts else ""
        frame = self._render("page.html", plotly=script)
        data = page_data(self.sections, _MOST_BYTES - len(frame.encode()))
        return frame.replace(_DATA, _DATA + data, 1)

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
            Words of its heading, or the name of a series or a place that a reader can choose. By
            default it is the first chart.

        Returns
        -------
        plotly.graph_objects.Figure
        """
        for section in self.sections:
            if chart := section.chart_of(title):
                return plotly.graph_objects.Figure(chart).update_layout(template="simple_white")
        drawn = [section.title for section in self.sections if section.chart_of()]
        raise InputError(f"No chart is called {title!r}. There are: {drawn}.")

    def glance(self) -> str:
        """The answer and the head of the first table, as a piece of HTML."""
        first = [section for section in self.sections if section.table is not None][:1]
        return replace(self, sections=first)._render("glance.html")

    def named(self, name: str) -> "Page":
        """With the names of the files that it was made from, unless it names its data itself."""
        return replace(self, source=replace(self.source, name=self.source.name or name))

    def __repr__(self) -> str:
        return f"{self.title}\n{self.answer}\n{self.trust}"

    def _repr_html_(self) -> str:
        style = "width:100%;height:800px;border:0"
        return f'<iframe style="{style}" srcdoc="{html.escape(self.html())}"></iframe>'

    def _render(self, template: str, **values: Any) -> str:
        columns = sum(part.table.shape[1] for part in self.sections if part.table is not None)
        longest = min(LONGEST_SHOWN, _PLAIN_CHARACTERS // _PLAIN_ROWS // max(1, columns))
        environment = Environment(
            loader=FunctionLoader(_asset), autoescape=True, trim_blocks=True, lstrip_blocks=True
        )
        environment.filters |= {
            "text": lambda value: cut(value, _LONGEST_TEXT),
            "heading": lambda name: cut(heading(name), longest),
            "cell": lambda value, column: shown(column, value, longest),
        }
        environment.globals |= {"asset": _asset, "are_figures": are_figures, "rows": _PLAIN_ROWS}
        return environment.get_template(template).render(page=self, **values)


def joined(title: str, pages: list[Page]) -> Page:
    """All the answers first, with the first one's worth. The others' worth opens their parts."""
    sections = list(pages[0].sections)
    for page in pages[1:]:
        parts = page.sections
        if not parts or parts[0].appendix:
            parts = [Section(page.title), *parts]
        sections += [replace(parts[0], text=f"{parts[0].text}\n{page.trust}".strip()), *parts[1:]]
    return Page(
        title,
        "\n".join(page.answer for page in pages if page.answer),
        f"{pages[0].trust}\nEach part below says how far to trust it.".strip(),
        sections,
        "\n".join(page.method for page in pages if page.method),
        {name: value for page in pages for name, value in page.settings.items()},
        pages[-1].source,
    )


def _asset(name: str) -> str:
    return files(__package__).joinpath("assets", *name.split("/")).read_text("utf-8")
