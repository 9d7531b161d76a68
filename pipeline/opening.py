"""A log with its windows and settings, from a run directory or from events."""

from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from spreadcast.core.array_cache import NO_CACHE, ArrayCache
from spreadcast.graphs.cascades import Cascades
from spreadcast.graphs.intake import read_events
from spreadcast.graphs.schedule import Schedule, make_schedule
from spreadcast.graphs.temporal import TemporalGraph
from spreadcast.models.links.settings import LinkSettings
from spreadcast.pipeline.event_log import EventLog
from spreadcast.pipeline.store.directory import RunDirectory, is_run


class Log(NamedTuple):
    graph: TemporalGraph
    schedule: Schedule
    settings: LinkSettings
    folder: Path | None
    array_cache: ArrayCache


def open_log(data: Any, changes: dict[str, Any], split_updates: bool = False) -> Log:
    """A run with all its updates, or anything that `read_events` takes.

    `changes` are settings in place of the run's. With `split_updates`, the split covers the
    updates too; the run itself does not change.
    """

    def of_run(run: RunDirectory) -> Log:
        log = EventLog(run)
        schedule = log.schedule
        windows = {name: changes[name] for name in ("window", "stride") if changes.get(name)}
        if windows or (split_updates and run.has_updates):
            schedule = make_schedule(log.events, log.windows_after(windows))
        settings = replace(run.settings, **changes)
        return Log(log.events, schedule, settings, run.path, run.array_cache(log.events_record))

    if is_run(data):
        return RunDirectory.read(Path(data), of_run)
    graph = read_events(data)
    settings = LinkSettings(**changes)
    return Log(graph, make_schedule(graph, settings), settings, None, NO_CACHE)


def open_cascades(path: Path) -> Cascades | None:
    """The cascades that a run keeps, if it is a run and has any."""
    return RunDirectory.read(path, lambda run: EventLog(run).cascades) if is_run(path) else None
