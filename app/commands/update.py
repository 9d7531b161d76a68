"""New events for a run, without retraining."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from spreadcast.commands.frame import Changes, RunFolder, command
from spreadcast.commands.ingest import EVENTS_HELP, describe_reading
from spreadcast.core.errors import InputError
from spreadcast.tables.settings import ReadSettings

if TYPE_CHECKING:
    from spreadcast.reports.result import Result

if TYPE_CHECKING:
    from spreadcast.graphs.temporal import TemporalGraph


_READING = "source target time cascade time_format timezone encoding only stray_dates id_case"


@command(reading=(ReadSettings, _READING))
def update(
    path: RunFolder,
    events: Annotated[Path | None, typer.Argument(metavar="[EVENTS]", help=EVENTS_HELP)] = None,
    *,
    undo: Annotated[bool, typer.Option("--undo", help="Take back the last update.")] = False,
    reading: Changes,
) -> "Result":
    """Take in new events and users. Predictions use them at once; overlap is counted once.

    Example: spreadcast update reposts today.csv
    """
    from spreadcast.reports.result import Result

    if undo == bool(events):
        raise InputError("Give either the EVENTS to add, or --undo.")

    from spreadcast.pipeline.event_log import EventLog
    from spreadcast.pipeline.store.directory import RunDirectory

    with RunDirectory.edit(path) as run:
        log = EventLog(run)
        if undo:
            log.undo_update()
            graph = log.events
            text = f"The last update was taken back. The run has {len(graph):,} events."
            return Result(text, _extent(graph))
        done = log.update(str(events), reading)
    graph, found, new_nodes = done.graph, done.reading, done.new_nodes
    text = (
        f"{describe_reading(found)}\nAdded {found['added']:,} events and {new_nodes:,} nodes; "
        f"{found['already_known']:,} events were already there. The run has {len(graph):,}."
    )
    counts = {key: found[key] for key in ("added", "already_known", "dropped", "ignored")}
    return Result(text, _extent(graph) | {"new_nodes": new_nodes} | counts)


def _extent(graph: "TemporalGraph") -> dict[str, Any]:
    first, last = graph.time[[0, -1]]
    return {"events": len(graph), "nodes": len(graph.ids), "first": first, "last": last}
