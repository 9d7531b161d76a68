"""The words around a printed forecast, which need nothing that draws a page."""

from spreadcast.core.durations import format_duration
from spreadcast.graphs.temporal import TemporalGraph
from spreadcast.reports.wording import duration
from spreadcast.tables.values.times import format_time

NO_SKILL = "On this log the model did no better than chance in its test, so no link stands out."


def describe_window(
    graph: TemporalGraph, start: float, length: float, in_words: bool = False
) -> str:
    moment = format_time(start, graph.calendar, graph.reading["options"]["timezone"])
    if in_words:
        return f"the {duration(length, graph.calendar, 3).removeprefix('1 ')} from {moment}"
    return f"the {format_duration(length, graph.calendar)} from {moment}"
