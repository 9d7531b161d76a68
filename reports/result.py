"""The one kind of result, which a command prints and Python returns."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from spreadcast.core.errors import InputError
from spreadcast.core.json_text import plain
from spreadcast.reports.wording import number

if TYPE_CHECKING:  # a result that is only printed does not wait for the page's libraries
    from spreadcast.reports.page import Page


REST_OF_TABLE = "--out writes them all."


class Shown:
    """Lets a result with a report plot itself, and show itself in a notebook."""

    def report(self) -> "Page":
        raise NotImplementedError

    def plot(self, title: str = "") -> Any:
        """Give one of the report's charts.

        Parameters
        ----------
        title
            Words of its heading. By default it is the first chart.

        Returns
        -------
        plotly.graph_objects.Figure
        """
        return self.report().plot(title)

    def _brief_report(self) -> "Page":
        return self.report()

    def _ipython_display_(self) -> None:
        from IPython.display import HTML, Pretty, display

        try:
            page = self._brief_report()
        except InputError:  # not fitted yet
            display(Pretty(repr(self)))
            return
        display(HTML(page.glance()))
        if any(section.chart_of() for section in page.sections):
            display(page.plot())


@dataclass(frozen=True, eq=False, repr=False)
class Result(Shown):
    """The answer to any question, with how far to trust it.

    Attributes
    ----------
    text : str
        What `summary` gives.
    parts : dict
        The tables and figures that make up the answer, by name. Each is also an attribute, as in
        `result.backtest`, unless a method has its name.
    table : pandas.DataFrame or None
        The main table, which a command's `--out` writes.
    draw : callable or None
        Makes the page that `report` gives.

    Examples
    --------
    >>> import networkx, spreadcast
    >>> result = spreadcast.Contagion(probability=1).fit(networkx.path_graph(3)).simulate([0])
    >>> result.table.probability.tolist(), result.to_dict()["reach"]
    ([1.0, 1.0, 1.0], 3.0)
    """

    text: str
    parts: dict[str, Any]
    table: pd.DataFrame | None = None
    draw: "Callable[[], Page] | None" = None

    def summary(self) -> str:
        """Give the answer in a few lines, as the command prints it.

        Returns
        -------
        str
        """
        return self.text

    def to_dict(self) -> dict[str, Any]:
        """Give the answer in built-in types, as the command's `--json` prints it.

        Returns
        -------
        dict
            Each of `parts`, with tables as lists of rows.
        """
        return dict(plain(self.parts))

    def report(self) -> "Page":
        """Draw the answer, as the command's `--report` does.

        Returns
        -------
        Page
            To `save` as HTML, or to show in a notebook.
        """
        if self.draw is None:
            raise InputError("This result has no report. Its summary() says all that there is.")
        return self.draw()

    def __getattr__(self, name: str) -> Any:
        parts = vars(self).get("parts", {})
        return parts[name] if name in parts else object.__getattribute__(self, name)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.parts]

    def __repr__(self) -> str:
        return self.text


def show_table(table: pd.DataFrame, most: int = 20, total: int = 0) -> str:
    """The first rows of a table as text, and how many are left out of it or of `total`."""
    if table.empty:
        return "(no rows)"
    head = table.head(most)
    dates = head.select_dtypes(["datetime", "datetimetz"])
    head = head.assign(**{name: dates[name].dt.round("s") for name in dates})
    text = head.to_string(index=False, float_format=_figure, na_rep="")
    hidden = max(total, len(table)) - most
    return text + (f"\n... and {hidden:,} more rows; {REST_OF_TABLE}" if hidden > 0 else "")


def _figure(value: float) -> str:
    return number(value, 4)
