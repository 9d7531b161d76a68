"""The commands for the main job: from a log to a forecast of links, and on from there."""

from pathlib import Path
from typing import Annotated

import typer

import spreadcast
from spreadcast.commands.frame import AsOf, Changes, RunFolder, command
from spreadcast.commands.stages import (
    EVENTS_HELP,
    CascadeFile,
    Force,
    NewRun,
    Nodes,
    Rolling,
    default_run,
    one_or_many,
)
from spreadcast.core.errors import InputError
from spreadcast.models.links.settings import LinkSettings
from spreadcast.tables.settings import ReadSettings

_RUN_HELP = f"{EVENTS_HELP} A run directory is retrained on its events. Default: CollegeMsg."
_NODE_HELP = "K links from this id. Give it again for more ids."
_SOURCES_HELP = "K links from each id in this file."
_TARGETS_HELP = "List only the targets in this file."
_EXCLUDE_HELP = "Leave out the pairs, or the accounts, in this file."
_ACTIVITY_HELP = "Each node's expected events, and the number of newcomers, in place of links."
_HOST_HELP = "One that other machines can reach needs a token in SPREADCAST_TOKEN."
_TOP_HELP = "The K likeliest links. [default: 10]"
_UPDATE_READING = (
    "format source target time type value cascade post_id parent_id records time_format timezone "
    "encoding only stray_dates id_case id_separator"
)
_PAIRS_READING = "source target encoding id_case id_separator"


@command(
    ("jobs", "cluster"),
    reading=ReadSettings,
    changes=(LinkSettings, "window link_type alpha decay model seed ..."),
)
def run(
    events: Annotated[list[Path] | None, typer.Argument(metavar="[EVENTS]", help=_RUN_HELP)] = None,
    *,
    out: NewRun = None,
    nodes: Nodes = None,
    force: Force = False,
    cascades_from: CascadeFile = None,
    rolling: Rolling = False,
    reading: Changes,
    changes: Changes,
) -> "spreadcast.Result":
    """Go from a log to scores, a forecast and a report. Finished stages are not repeated.

    It also takes every option of `ingest`, `features` and `train`.

    Example: spreadcast run reposts.csv --window 7d
    """
    from spreadcast.graphs.intake import sample_path
    from spreadcast.pipeline.store.directory import is_run

    files = events or [sample_path()]
    options = {
        "nodes": nodes or None,
        "cascades_from": cascades_from,
        "rolling": rolling,
        **reading,
        **changes,
    }
    if len(files) > 1 or not is_run(files[0]):
        new_run = spreadcast.Run(out or default_run(files[0]))
        return new_run.run(one_or_many(files), force=force, **options)
    if out:
        raise InputError(f"{files[0]} is a run: it keeps its folder and its events.")
    return spreadcast.Run(files[0]).run(**options)


@command(("jobs", "out", "report", "cluster"), reading=(ReadSettings, _PAIRS_READING))
def predict(
    path: RunFolder,
    *,
    pairs: Annotated[Path | None, typer.Option(help="Sources and targets to score.")] = None,
    top: Annotated[int | None, typer.Option(min=1, help=_TOP_HELP)] = None,
    node: Annotated[list[str] | None, typer.Option(help=_NODE_HELP)] = None,
    sources: Annotated[Path | None, typer.Option(metavar="FILE", help=_SOURCES_HELP)] = None,
    targets: Annotated[Path | None, typer.Option(metavar="FILE", help=_TARGETS_HELP)] = None,
    exclude: Annotated[Path | None, typer.Option(metavar="FILE", help=_EXCLUDE_HELP)] = None,
    per_node: Annotated[bool, typer.Option("--per-node", help="K links from every node.")] = False,
    new_only: Annotated[bool, typer.Option("--new-only", help="Leave out known links.")] = False,
    explain: Annotated[bool, typer.Option("--explain", help="Give the main reasons.")] = False,
    activity: Annotated[bool, typer.Option("--activity", help=_ACTIVITY_HELP)] = False,
    as_of: AsOf = None,
    reading: Changes,
) -> "spreadcast.Result":
    """Give the chance of links in the window after the last event.

    Example: spreadcast predict reposts --top 20 --node alice --explain
    """
    return spreadcast.Run(path).predict(
        pairs=pairs and str(pairs),
        top=top,
        node=node or None,
        sources=sources,
        targets=targets,
        exclude=exclude,
        activity=activity,
        per_node=per_node,
        new_only=new_only,
        explain=explain,
        as_of=as_of,
        **reading,
    )


@command(("cluster",), reading=(ReadSettings, _UPDATE_READING))
def update(
    path: RunFolder,
    events: Annotated[
        list[Path] | None, typer.Argument(metavar="[EVENTS]", help=EVENTS_HELP)
    ] = None,
    *,
    nodes: Nodes = None,
    undo: Annotated[bool, typer.Option("--undo", help="Take back the last update.")] = False,
    reading: Changes,
) -> "spreadcast.Result":
    """Take in new events and users. Predictions use them at once; overlap is counted once.

    Example: spreadcast update reposts today.csv
    """
    if undo == bool(events or nodes):
        raise InputError("Give either the EVENTS or --nodes to add, or --undo.")
    if undo:
        return spreadcast.Run(path).undo_update()
    return spreadcast.Run(path).update(
        one_or_many(events) if events else None, nodes=nodes or None, **reading
    )


@command()
def serve(
    path: RunFolder,
    *,
    host: Annotated[str, typer.Option(help=_HOST_HELP)] = "127.0.0.1",
    port: Annotated[int, typer.Option(help="0 takes any that is free.")] = 8000,
) -> "spreadcast.Result":
    """Take events and answer questions over HTTP. It follows the run when that is retrained.

    Example: spreadcast serve reposts --port 8080
    """
    return spreadcast.Run(path).serve(host, port)
