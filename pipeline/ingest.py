"""Stage 1: read and check a log, and cut it into windows."""

from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from spreadcast.graphs.settings import WindowSettings
from spreadcast.pipeline.command import Changes, Outcome, command, run_script, working_on
from spreadcast.tables.errors import notices
from spreadcast.tables.settings import ReadSettings

if TYPE_CHECKING:
    from spreadcast.graphs.schedule import Schedule
    from spreadcast.graphs.temporal import TemporalGraph
    from spreadcast.pipeline.run_directory import Run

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


def ingest_events(
    events: Path, out: Path, reading: Changes, windows: WindowSettings, force: bool
) -> Outcome:
    from spreadcast.graphs.intake import read_events, read_on_cluster
    from spreadcast.graphs.schedule import make_schedule
    from spreadcast.pipeline.run_directory import Run
    from spreadcast.pipeline.stored_cascades import store_own_cascades
    from spreadcast.pipeline.stored_events import store_ingest
    from spreadcast.tables.cluster import require_shared
    from spreadcast.tables.parallel import current_cluster, on_a_worker
    from spreadcast.tables.shelf import Shelf

    Run.check_creatable(out)
    with working_on("Reading events"), ExitStack() as stack:
        run = None
        # On one machine, no folder is made for a file that turns out to be bad.
        if current_cluster() and events.exists():
            require_shared(events.absolute())
            run = stack.enter_context(Run.edit(out, create=True))
            require_shared(out.absolute())
            shelf = stack.enter_context(Shelf.temporary(out))
            graph = read_on_cluster(events.absolute(), ReadSettings(**reading), shelf)
        else:
            graph = read_events(str(events), **reading)
        schedule = make_schedule(graph, windows)
        outcome = on_a_worker(describe)(graph, schedule, out)
        run = run or stack.enter_context(Run.edit(out, create=True))
        store_ingest(run, graph, schedule, windows, force)
        if not current_cluster():
            store_own_cascades(run, events, graph.reading)
    return outcome


def reingest(path: Path, windows: Changes) -> Outcome:
    from spreadcast.pipeline.run_directory import Run
    from spreadcast.pipeline.stored_events import load_graph, load_schedule
    from spreadcast.tables.parallel import on_a_worker

    with Run.edit(path) as run:
        split_again(run, windows)
        return on_a_worker(describe)(load_graph(run), load_schedule(run), path)


def split_again(run: "Run", windows: Changes) -> None:
    """Make a run's updates part of its events. Its windows stay, unless `windows` changes them."""
    from spreadcast.graphs.schedule import make_schedule
    from spreadcast.pipeline.stored_events import load_graph, load_schedule, store_ingest

    if run.record("update"):
        notices.warning("The run's updates join its events, which are split again.")
    elif not windows:
        return
    graph, schedule = load_graph(run, latest=True), load_schedule(run)
    kept = {} if "window" in windows else {"window": schedule.window, "stride": schedule.stride}
    settings = WindowSettings(**kept | windows)
    store_ingest(run, graph, make_schedule(graph, settings), settings, force=False)


def describe_reading(reading: dict[str, Any]) -> str:
    columns = ", ".join(f"{role} = {name!r}" for role, name in reading["columns"].items())
    dropped = ", ".join(f"{count:,} ({why})" for why, count in reading["dropped"].items())
    return f"Columns: {columns} ({reading['time_unit']})\nRows dropped: {dropped or 'none'}"


def describe(graph: "TemporalGraph", schedule: "Schedule", out: Path) -> Outcome:
    from spreadcast.tables.durations import format_duration
    from spreadcast.tables.times import format_time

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
    }
    return Outcome(text, document)


@command(("cluster",), reading=ReadSettings, windows=WindowSettings)
def ingest(
    events: Events, *, out: NewRun = None, force: Force = False, reading: Changes, windows: Changes
) -> Outcome:
    """Read and check a log, and cut it into windows.

    Example: spreadcast ingest reposts.csv --out reposts --window 7d
    """
    return ingest_events(
        events, out or default_run(events), reading, WindowSettings(**windows), force
    )


if __name__ == "__main__":
    run_script(ingest)
