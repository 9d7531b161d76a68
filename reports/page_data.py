"""The JSON behind a page's tables, charts and choices, cut to the room that the page has."""

import json
import math
from typing import Any

import numpy as np
import pandas as pd

from spreadcast.core.json_text import plain
from spreadcast.reports.cells import are_figures, rows_of, saved_headings, saved_rows
from spreadcast.reports.charts import Chart, lightened
from spreadcast.reports.sections import Choice, Section
from spreadcast.reports.wording import cut

MOST_ROWS = 20_000
MOST_CHOICES = 2000
_CHOICE_WEIGHT = 10  # a section with a choice gets the room of so many small ones
_LONG_TABLE_WEIGHT = 3
_LONG_TABLE = 1000  # rows
_BYTES_OF_A_POINT = 60  # at most: a date, a value and its range
_POINTS_OF_A_VIEW = 1000  # in each trace, where a reader chooses among many charts
_LONGEST_NAME = 160
_LONGEST_TEXT = 2000
_SERIES = ("x", "y", "customdata")


def page_data(sections: list[Section], room: int) -> str:
    """JSON of at most about `room` bytes. What a section does not need goes to the later ones."""
    weights = list(map(_weight, sections))
    packer, packed = _Packer(), {}
    waiting = sum(weights)
    for place in sorted(range(len(sections)), key=lambda place: _turn(sections[place])):
        own_room = (room - packer.used) * weights[place] // waiting
        packed[place] = packer.section(sections[place], own_room)
        waiting -= weights[place]
    ordered = _json([packed[place] for place in range(len(sections))])
    return f'{{"sections":{ordered},"series":[{",".join(packer.series)}]}}'


class _Packer:
    """Counts bytes as it goes. A series that several charts draw is stored once."""

    def __init__(self) -> None:
        self.used = 0
        self.series: dict[str, int] = {}

    def section(self, section: Section, room: int) -> dict[str, Any]:
        end, choice = self.used + room, section.choice
        packed: dict[str, Any] = {}
        if section.chart:
            packed["chart"] = self._chart(section.chart, room // 2)
        if section.table is not None:
            table_room = (end - self.used) * (3 if choice else 4) // 4
            packed["table"] = self._table(
                section.table, section.download, section.total_rows, table_room
            )
        if choice:
            packed["choice"] = self._choice(choice, packed.get("table"), end)
        return packed

    def _table(
        self, table: pd.DataFrame, download: pd.DataFrame | None, total: int, room: int
    ) -> dict[str, Any]:
        """With a `download`, each row ends in the list of its saved values."""
        packed = {"headings": saved_headings(table), "figures": are_figures(table)}
        cells = rows_of(table.iloc[:MOST_ROWS])
        if download is not None:
            packed["headings"] = saved_headings(download)
            cells = ((*row, saved) for row, saved in zip(cells, saved_rows(download), strict=False))
        end, rows = self.used + room, []
        self.used += _size(packed)
        for row in cells:
            if self.used + (size := _size(row)) > end:
                break
            self.used += size
            rows.append(row)
        return packed | {"rows": rows, "total": max(total, len(table))}

    def _choice(self, choice: Choice, table: dict[str, Any] | None, end: int) -> dict[str, Any]:
        """Each option has all of its rows. Only the first may be cut."""
        count = min(len(choice.names), MOST_CHOICES)
        if table and choice.owners is not None and len(table["rows"]) < len(choice.owners):
            count = min(count, max(1, choice.owners[len(table["rows"])]))
        options: list[dict[str, Any]] = []
        for place in range(count):
            if options and self.used >= end:
                break
            options.append(self._option(choice, place, end - self.used))
        if table and choice.owners is not None:
            del table["rows"][options[-1]["rows"][1] if options else 0 :]
        words = {"noun": choice.noun, "plural": choice.plural, "order": choice.order}
        return words | {"options": options, "total": max(choice.total, len(choice.names))}

    def _option(self, choice: Choice, place: int, room: int) -> dict[str, Any]:
        option: dict[str, Any] = {"name": cut(choice.names[place], _LONGEST_NAME)}
        if choice.owners is not None:
            option["rows"] = choice.owners.searchsorted([place, place + 1]).tolist()
        text, chart = choice.view(place) if choice.view else ("", None)
        option["text"] = cut(text, _LONGEST_TEXT)
        self.used += _size(option)
        if chart:
            most = _POINTS_OF_A_VIEW * len(chart["data"]) * _BYTES_OF_A_POINT
            option["chart"] = self._chart(chart, min(room, most))
        return option

    def _chart(self, chart: Chart, room: int) -> dict[str, Any]:
        light = lightened(chart, room // _BYTES_OF_A_POINT // max(1, len(chart["data"])))
        traces = [
            trace | {key: self._stored(_values(trace[key])) for key in _SERIES if key in trace}
            for trace in light["data"]
        ]
        packed = {"data": plain(traces), "layout": self._stored(plain(light["layout"]))}
        self.used += _size(packed)
        return packed

    def _stored(self, value: Any) -> int:
        text = _json(value)
        if text not in self.series:
            self.series[text] = len(self.series)
            self.used += len(text.encode()) + 1
        return self.series[text]


def _values(series: Any) -> Any:
    """With no more digits than can be seen, and dates to the second."""
    values = np.asarray(series)
    if values.ndim > 1:
        return list(map(_values, values))
    if values.dtype.kind == "M":
        return np.datetime_as_string(values, "s").tolist()
    if values.dtype.kind != "f":
        return values.tolist() if values.dtype.kind in "iuU" else plain(values)
    return [_rounded(value) if math.isfinite(value) else None for value in values.tolist()]


def _rounded(value: float) -> float:
    return round(value) if abs(value) >= 1e5 or value.is_integer() else float(f"{value:.6g}")


def _is_long(section: Section) -> bool:
    return not section.choice and section.table is not None and len(section.table) > _LONG_TABLE


def _weight(section: Section) -> int:
    return _CHOICE_WEIGHT if section.choice else _LONG_TABLE_WEIGHT if _is_long(section) else 1


def _turn(section: Section) -> tuple[bool, bool]:
    """Small sections first, then choices. Long tables take whatever is left."""
    return _is_long(section), section.choice is not None


def _json(value: Any) -> str:
    """No text in it can end the script element that holds it."""
    text = json.dumps(value, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    return text.replace("<", "\\u003c")


def _size(value: Any) -> int:
    return len(_json(value).encode()) + 1
