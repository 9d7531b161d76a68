"""A run's events on disk: two Parquet files and the log's traits."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from spreadcast.graphs.intake import read_events
from spreadcast.graphs.schedule import Schedule, make_schedule
from spreadcast.graphs.settings import WindowSettings
from spreadcast.graphs.temporal import MANY_EVENTS, TemporalGraph
from spreadcast.models.settings import LinkSettings
from spreadcast.pipeline.run_directory import REPORT, Run
from spreadcast.tables.cluster import require_shared
from spreadcast.tables.errors import InputError
from spreadcast.tables.parallel import current_cluster, on_a_worker
from spreadcast.tables.settings import Settings
from spreadcast.tables.shelf import NO_SHELF, Shelf
from spreadcast.tables.writer import MANIFEST, to_json

INDEX = "index-1"  # a new number, whenever what is kept there changes, leaves old caches unread


@on_a_worker
def content_hash(graph: TemporalGraph) -> str:
    """SHA-256 of the events and ids, the same however the file was spelled or ordered."""
    digest = hashlib.sha256(f"{graph.directed} {graph.bipartite} {graph.calendar}".encode())
    for array in (graph.source, graph.target, graph.time):
        digest.update(np.ascontiguousarray(array).data)
    digest.update("\0".join(graph.ids.to_numpy(zero_copy_only=False)).encode())
    return digest.hexdigest()


def store_ingest(
    run: Run,
    graph: TemporalGraph,
    schedule: Schedule,
    settings: Settings,
    force: bool,
) -> None:
    """Make these the run's events. Without `force`, events that it already holds are not lost."""
    sha256 = content_hash(graph)
    held = run.record("update") or run.record("ingest")
    if held and held["sha256"] != sha256 and not force:
        raise InputError(
            f"{run.path} is a run on other events. Choose another --out, replace it with --force, "
            "or add these events to it with `spreadcast update`."
        )
    inputs = sha256, asdict(schedule)
    if run.record("update") or not run.is_current("ingest", inputs):
        kept = WindowSettings.of(settings)
        is_other_log = held and held["sha256"] != sha256
        dropping = ("update", "cascades") if is_other_log else ("update",)
        with run.writing(
            "ingest", inputs, kept, dropping, sha256=sha256, schedule=asdict(schedule)
        ) as folder:
            _write_graph(graph, folder.absolute())
        if is_other_log:
            (run.path / REPORT).unlink(missing_ok=True)


def store_update(run: Run, graph: TemporalGraph) -> None:
    sha256 = content_hash(graph)
    with run.writing("update", sha256, sha256=sha256) as folder:
        _write_graph(graph, folder.absolute())


def load_schedule(run: Run) -> Schedule:
    return Schedule(**run.require("ingest")["schedule"])


def shelf_of(run: Run, latest: bool = False) -> Shelf:
    """Where the indexes over a run's events are kept, if they are large or workers need them."""
    folder = _events_folder(run, latest)
    if current_cluster():
        require_shared(folder)
        return Shelf(folder / INDEX)
    with reading(folder):
        is_large = pq.read_metadata(folder / "events.parquet").num_rows >= MANY_EVENTS
    return Shelf(folder / INDEX) if is_large else NO_SHELF


def load_traits(run: Run, latest: bool = False) -> dict[str, Any]:
    with reading(folder := _events_folder(run, latest)):
        return dict(json.loads((folder / "log.json").read_text("utf-8")))


def load_graph(run: Run, latest: bool = False, shelf: Shelf | None = None) -> TemporalGraph:
    """The events that were ingested or, if `latest`, those and every update since."""
    read = partial(_read_columns, _events_folder(run, latest))
    columns = (shelf or shelf_of(run, latest)).get("events", read)
    return TemporalGraph.of_columns(columns, load_traits(run, latest))


def _events_folder(run: Run, latest: bool) -> Path:
    return run.folder("update" if latest and run.record("update") else "ingest").absolute()


def _read_columns(folder: Path) -> list[Any]:
    with reading(folder):
        events, nodes = (
            pq.ParquetFile(folder / f"{name}.parquet").read() for name in ("events", "nodes")
        )
        return [
            *(events[name].to_numpy() for name in ("source", "target", "time")),
            nodes["id"].combine_chunks(),
            nodes["first_seen"].to_numpy(),
            *([events["event_id"]] if "event_id" in events.column_names else []),
        ]


@contextmanager
def reading(folder: Path) -> Iterator[None]:
    """Turn a failure to read a stage's files into a message."""
    from safetensors import SafetensorError

    try:
        yield
    except (OSError, ValueError, KeyError, SafetensorError) as error:
        raise InputError(
            f"{folder} is damaged ({error}). Restore it, or delete it and run that stage again."
        ) from None


@on_a_worker
def _write_graph(graph: TemporalGraph, folder: Path) -> None:
    events = {"source": graph.source, "target": graph.target, "time": graph.time}
    if graph.event_ids is not None:
        events["event_id"] = graph.event_ids
    nodes = {"id": graph.ids, "first_seen": graph.first_seen}
    for name, columns in (("events", events), ("nodes", nodes)):
        pq.write_table(
            pa.table(columns),
            folder / f"{name}.parquet",
            use_dictionary=False,
            compression="none" if len(graph) > MANY_EVENTS else "snappy",
            write_statistics=False,
        )
    (folder / "log.json").write_text(to_json(graph.traits, indent=2), "utf-8")


class Log(NamedTuple):
    graph: TemporalGraph
    schedule: Schedule
    settings: LinkSettings
    folder: Path | None
    shelf: Shelf


def open_log(data: Any, changes: dict[str, Any], latest: bool = False) -> Log:
    """A run's events, windows and settings; or those of anything that `read_events` takes."""

    def load(run: Run) -> Log:
        graph, settings = load_graph(run, latest), replace(run.settings, **changes)
        same_windows = WindowSettings.of(settings) == WindowSettings.of(run.settings)
        schedule = load_schedule(run) if same_windows else make_schedule(graph, settings)
        return Log(graph, schedule, settings, run.path, shelf_of(run, latest))

    if isinstance(data, str | Path) and (Path(data) / MANIFEST).exists():
        return Run.read(Path(data), load)
    graph, settings = read_events(data), LinkSettings(**changes)
    return Log(graph, make_schedule(graph, settings), settings, None, NO_SHELF)
