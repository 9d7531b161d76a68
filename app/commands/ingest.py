"""Stage 1: read and check a log, and cut it into windows."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from spreadcast.commands.frame import Changes, command, working_on
from spreadcast.graphs.settings import WindowSettings
from spreadcast.tables.settings import ReadSettings

if TYPE_CHECKING:
    from spreadcast.reports.result import Result

if TYPE_CHECKING:
    from spreadcast.graphs.schedule import Schedule
    from spreadcast.graphs.temporal import TemporalGraph
    from spreadcast.pipeline.event_log import EventLog

_NAMED_COLUMNS = 20
EVENTS_HELP = "A table of source, target and time, or - for standard input."
Events = Annotated[Path, typer.Argument(metavar="EVENTS", help=EVENTS_HELP)]
NewRun = Annotated[
    Path | None,
    typer.Option(
        "--out", metavar="RUN", help="The run directory; named after the input by default."
    ),
]
Force = Annotated[bool, typer.Option("--force", help="Replace a run on other events.")]


def default_run(events: Path) -> Path:
    name = "run" if str(events) == "-" else events.resolve().name.lstrip(".").partition(".")[0]
    return Path(f"{name}-run" if Path(name).resolve() == events.resolve() else name)


def describe_reading(reading: dict[str, Any]) -> str:
    columns = ", ".join(f"{role} = {name!r}" for role, name in reading["columns"].items())
    dropped = ", ".join(f"{count:,} ({why})" for why, count in reading["dropped"].items())
    lines = [f"Columns: {columns} ({reading['time_unit']})"]
    if ignored := reading.get("ignored"):
        more = f", and {len(ignored) - _NAMED_COLUMNS:,} more" if ignored[_NAMED_COLUMNS:] else ""
        lines.append(f"Columns ignored: {', '.join(map(repr, ignored[:_NAMED_COLUMNS]))}{more}")
    return "\n".join([*lines, f"Rows dropped: {dropped or 'none'}"])


def ingest_outcome(log: "EventLog", out: Path) -> "Result":
    from spreadcast.core.parallel import on_a_worker

    return on_a_worker(_describe)(log.ingested, log.schedule, out)


def _describe(graph: "TemporalGraph", schedule: "Schedule", out: Path) -> "Result":
    from spreadcast.core.durations import format_duration
    from spreadcast.reports.result import Result
    from spreadcast.tables.values.times import format_time

    parts = {name: schedule.part(name) for name in ("train", "validation", "test")}
    sizes = {
        name: graph.events_before(b) - graph.events_before(a) for name, (a, b) in parts.items()
    }
    is_bipartite = all(
        not part.is_target[part.source].any()
        for part in (graph.before(graph.time[len(graph) // 50]), graph)
    )
    kind = ("directed" if graph.directed else "undirected") + ", bipartite" * is_bipartite
    first, last = (format_time(time, graph.calendar) for time in graph.time[[0, -1]])
    text = (
        f"{len(graph):,} events among {len(graph.ids):,} nodes ({kind}), {first} to {last}\n"
        f"{describe_reading(graph.reading)}\n"
        f"{schedule.windows:,} windows of {format_duration(schedule.window, graph.calendar)}, "
        f"split by {schedule.split_by}: " + ", ".join(f"{n:,} {name}" for name, n in sizes.items())
    )
    document = {
        "run": str(out),
        "events": len(graph),
        "nodes": len(graph.ids),
        "first": graph.time[0],
        "last": graph.time[-1],
        "windows": schedule.windows,
        "window": schedule.window,
        "stride": schedule.stride,
        "directed": graph.directed,
        "bipartite": is_bipartite,
        "split": {"by": schedule.split_by, **sizes},
        **{key: graph.reading[key] for key in ("columns", "time_unit", "dropped")},
        "ignored": graph.reading.get("ignored", []),
    }
    return Result(text, document)


@command(("cluster",), reading=ReadSettings, windows=WindowSettings)
def ingest(
    events: Events, *, out: NewRun = None, force: Force = False, reading: Changes, windows: Changes
) -> "Result":
    """Read and check a log, and cut it into windows.

    Example: spreadcast ingest reposts.csv --out reposts --window 7d
    """
    from spreadcast.pipeline.event_log import EventLog
    from spreadcast.pipeline.store.directory import RunDirectory

    out = out or default_run(events)
    settings = WindowSettings(**windows)
    with RunDirectory.create(out, force) as run, working_on("Reading events"):
        log = EventLog(run)
        log.ingest(str(events), reading, settings, force)
        return ingest_outcome(log, out)
