"""What `ingest` and `update` tell of the events that they have read."""

from pathlib import Path
from typing import Any

from spreadcast.core.durations import format_duration
from spreadcast.core.sharding import scan
from spreadcast.graphs.schedule import PARTS, Schedule
from spreadcast.graphs.temporal import TemporalGraph
from spreadcast.reports.result import Result
from spreadcast.tables.plan import PLAIN
from spreadcast.tables.values.times import format_time

_NAMED_COLUMNS = 20
_EXAMPLES = 3
_SENTENCES = {  # of the source, 0, and the target, 1
    "repost": "{1} reposted {0}",
    "reply": "{1} replied to {0}",
    "quote": "{1} quoted {0}",
    "mention": "{0} mentioned {1}",
    "message": "{0} wrote to {1}",
}
_EARLY_SHARE = 0.02  # of a long log, which settles most logs' kind without a look at the rest


def ingest_result(graph: TemporalGraph, schedule: Schedule, run: Path) -> Result:
    """How a log was read and split."""
    sizes = {}
    for part in PARTS:
        first, end = map(graph.events_before, schedule.part(part))
        sizes[part] = end - first
    early = graph.before(graph.time[int(_EARLY_SHARE * len(graph))])
    is_bipartite = not any(map(_has_node_in_both_roles, (early, graph)))
    kind = "directed" if graph.directed else "undirected"
    if is_bipartite:
        kind += ", bipartite"
    first_time, last_time = (format_time(time, graph.calendar) for time in graph.time[[0, -1]])
    examples = _examples(graph)
    listed = "".join(f"  {sentence}\n" for sentence in examples)
    text = (
        f"{len(graph):,} events among {len(graph.ids):,} nodes ({kind}), {first_time} to "
        f"{last_time}\n{_describe_reading(graph.reading)}\n"
        f"{_describe_attributes(graph)}For example:\n{listed}"
        f"{schedule.windows:,} windows of {format_duration(schedule.window, graph.calendar)}, "
        f"split by {schedule.split_by}: {', '.join(f'{n:,} {part}' for part, n in sizes.items())}"
    )
    parts = {
        "run": str(run),
        **_extent(graph),
        "windows": schedule.windows,
        "window": schedule.window,
        "stride": schedule.stride,
        "directed": graph.directed,
        "bipartite": is_bipartite,
        "split": {"by": schedule.split_by, **sizes},
        **{key: graph.reading[key] for key in ("columns", "time_unit", "dropped")},
        "ignored": graph.reading.get("ignored", []),
        "format": graph.reading.get("format", PLAIN),
        "examples": examples,
        "attributes": graph.reading.get("attributes", {}),
    }
    return Result(text, parts)


def update_result(graph: TemporalGraph, new_nodes: int) -> Result:
    """What the last update added to this log."""
    reading = graph.reading["update"]
    text = (
        f"{_describe_reading(reading)}\nAdded {reading['added']:,} events and {new_nodes:,} nodes; "
        f"{reading['already_known']:,} events were already there. The run has {len(graph):,}."
    )
    if rows := reading.get("attribute_rows_added", 0):
        text += f" {rows:,} rows of attributes were added."
    counts = {key: reading[key] for key in ("added", "already_known", "dropped", "ignored")}
    return Result(text, _extent(graph) | {"new_nodes": new_nodes, "attribute_rows": rows} | counts)


def undo_result(graph: TemporalGraph) -> Result:
    """The log as it is without its last update."""
    text = f"The last update was taken back. The run has {len(graph):,} events."
    return Result(text, _extent(graph))


def _has_node_in_both_roles(graph: TemporalGraph) -> bool:
    is_target = graph.is_target
    return any(is_target[graph.source[part]].any() for part in scan(len(graph)))


def _extent(graph: TemporalGraph) -> dict[str, Any]:
    first, last = graph.time[0], graph.time[-1]
    return {"events": len(graph), "nodes": len(graph.ids), "first": first, "last": last}


def _examples(graph: TemporalGraph) -> list[str]:
    """A few events in words, of different types if there are any, so a wrong direction shows."""
    rows = [0, len(graph) // 2, len(graph) - 1]
    if graph.types is not None:
        kinds = graph.types.drop_null().unique()[:_EXAMPLES]
        rows = [graph.types.index(kind).as_py() for kind in kinds] + rows
    sentences = []
    for row in sorted(list(dict.fromkeys(rows))[:_EXAMPLES]):
        kind = None if graph.types is None else graph.types[row].as_py()
        plain = "from {0} to {1}" if graph.directed else "between {0} and {1}"
        ends = (_handle(graph, end[row]) for end in (graph.source, graph.target))
        time = format_time(graph.time[row], graph.calendar)
        if graph.posts is not None:
            sentences.append(f"{_SENTENCES.get(kind or '', plain).format(*ends)} at {time}")
        else:  # a type of the user's own says nothing of the direction
            sentences.append(f"{kind or ''} {plain.format(*ends)} at {time}".lstrip())
    return sentences


def _handle(graph: TemporalGraph, node: int) -> str:
    """A node's id, after its name if a post gives one."""
    user = graph.ids[node].as_py()
    names = [] if graph.posts is None else graph.posts.name[graph.posts.user == user].dropna()
    return next((f"{name} ({user})" for name in names if name != user), user)


def _describe_attributes(graph: TemporalGraph) -> str:
    kinds = graph.reading.get("attributes", {})
    listed = ", ".join(f"{name!r} ({kind})" for name, kind in kinds.items())
    return f"Attributes: {listed}\n" if kinds else ""


def _describe_reading(reading: dict[str, Any]) -> str:
    columns = ", ".join(f"{role} = {name!r}" for role, name in reading["columns"].items())
    lines = [f"Columns: {columns} ({reading['time_unit']})"]
    if reading.get("format", PLAIN) != PLAIN:
        lines.insert(0, f"Format: {reading['format']}")
    if ignored := reading.get("ignored"):
        more = f", and {len(ignored) - _NAMED_COLUMNS:,} more" if ignored[_NAMED_COLUMNS:] else ""
        lines.append(f"Columns ignored: {', '.join(map(repr, ignored[:_NAMED_COLUMNS]))}{more}")
    dropped = ", ".join(f"{count:,} ({why})" for why, count in reading["dropped"].items())
    return "\n".join([*lines, f"Rows dropped: {dropped or 'none'}"])
