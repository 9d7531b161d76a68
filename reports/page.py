"""One look for every report: the answer, how far to trust it, the plots, then the method."""

import html
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path
from typing import Any

import pandas as pd

from spreadcast.tables.writer import plain, replacing

_MOST_ROWS, _LONGEST_CELL = 300, 400


@dataclass(frozen=True)
class Section:
    title: str
    text: str = ""
    chart: dict[str, Any] | None = None
    table: pd.DataFrame | None = None


@dataclass(frozen=True)
class Page:
    title: str
    answer: str
    trust: str
    sections: list[Section]
    method: str
    settings: dict[str, Any] = field(default_factory=dict)

    def html(self) -> str:
        """A whole document that needs no network."""
        from jinja2 import Environment
        from plotly.offline import get_plotlyjs

        environment = Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
        environment.filters |= {"cell": _cell, "plain": plain}
        environment.tests["numeric"] = pd.api.types.is_numeric_dtype
        template = environment.from_string((files(__package__) / "page.html").read_text("utf-8"))
        has_charts = any(section.chart for section in self.sections)
        return template.render(
            page=self, most_rows=_MOST_ROWS, plotly=get_plotlyjs() if has_charts else ""
        )

    def save(self, path: str | Path) -> None:
        with replacing(Path(path)) as scratch:
            scratch.write_text(self.html(), "utf-8")

    def __repr__(self) -> str:
        return f"{self.title}\n{self.answer}\n{self.trust}"

    def _repr_html_(self) -> str:
        style = "width:100%;height:800px;border:0"
        return f'<iframe style="{style}" srcdoc="{html.escape(self.html())}"></iframe>'


def _cell(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return "" if pd.isna(value) else f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"
    text = str(value)
    return text if len(text) <= _LONGEST_CELL else text[:_LONGEST_CELL] + "…"
