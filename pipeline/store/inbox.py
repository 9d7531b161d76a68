"""The events that a server has acknowledged, and that no command has taken into the run yet.

They are rows of an SQLite file, so a server never waits for the run's lock, even while the run is
being trained again. They were read when they came, and adding them twice changes nothing.
"""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from spreadcast.core.errors import InputError
from spreadcast.graphs.cascades import Cascades
from spreadcast.graphs.temporal import TemporalGraph
from spreadcast.tables.table import encode

INBOX = "inbox.sqlite"
_TABLE = (
    "CREATE TABLE IF NOT EXISTS batches "
    "(number INTEGER PRIMARY KEY AUTOINCREMENT, is_all_new INTEGER, events TEXT, cascades TEXT)"
)
_WAIT_SECONDS = 60

Columns = dict[str, list[Any]]


class Batch(NamedTuple):
    """The rows of one request, as JSON."""

    number: int
    is_all_new: bool  # whether the log had none of them, so that they can join earlier batches
    events: str
    cascades: str


class Inbox:
    def __init__(self, run: Path) -> None:
        self.file = run / INBOX

    def add(self, new: TemporalGraph, is_all_new: bool) -> None:
        """The rows are on disk when this returns."""
        events = {
            "source": new.ids.take(new.source).to_pylist(),
            "target": new.ids.take(new.target).to_pylist(),
            "time": new.time.tolist(),
            "event_id": None if new.event_ids is None else new.event_ids.to_pylist(),
            "type": None if new.types is None else new.types.to_pylist(),
            "value": None if new.values is None else new.values.tolist(),
        }
        cascades = {} if new.cascades is None else _as_columns(new.cascades.to_frame())
        with self._connection() as inbox:
            inbox.execute(_TABLE)
            inbox.execute(
                "INSERT INTO batches VALUES (NULL, ?, ?, ?)",
                (is_all_new, json.dumps(events), json.dumps(cascades)),
            )

    def batches(self) -> list[Batch]:
        if not self.file.exists():
            return []
        with self._connection() as inbox:
            if not inbox.execute("SELECT 1 FROM sqlite_master").fetchone():
                return []
            return list(map(Batch._make, inbox.execute("SELECT * FROM batches ORDER BY number")))

    def remove(self, batches: list[Batch]) -> None:
        """These, once the run holds them. Later ones stay."""
        with self._connection() as inbox:
            inbox.execute("DELETE FROM batches WHERE number <= ?", (batches[-1].number,))

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.file, _WAIT_SECONDS)) as inbox, inbox:
                # A journal that is deleted could come back after a power cut, and undo a commit.
                inbox.execute("PRAGMA journal_mode = TRUNCATE")
                yield inbox
        except sqlite3.OperationalError as error:
            raise OSError(f"{self.file}: {error}") from None
        except sqlite3.DatabaseError as error:
            raise InputError(
                f"{self.file} is damaged: {error}. Restore it from a backup, or delete it and "
                "post the latest events again."
            ) from None


def as_updates(batches: list[Batch], log: TemporalGraph) -> Iterator[TemporalGraph]:
    """As few graphs as have the effect of these batches, one after the other."""
    runs: list[list[Batch]] = []
    for batch in batches:
        if runs and batch.is_all_new and runs[-1][-1].is_all_new:
            runs[-1].append(batch)
        else:
            runs.append([batch])
    return (_as_graph(run, log) for run in runs)


def _as_columns(frame: pd.DataFrame) -> Columns:
    return dict(pa.Table.from_pandas(frame, preserve_index=False).to_pydict())


def _as_graph(batches: list[Batch], log: TemporalGraph) -> TemporalGraph:
    parts = [json.loads(batch.events) for batch in batches]

    def column(name: str) -> list[Any]:
        return list(chain.from_iterable(p[name] or [None] * len(p["time"]) for p in parts))

    def text(name: str) -> pa.ChunkedArray | None:
        has_any = any(part[name] for part in parts)
        return pa.chunked_array([column(name)], pa.string()) if has_any else None

    codes, ids = encode(pa.array(column("source") + column("target"), pa.string()))
    graph = TemporalGraph.build(
        codes.reshape(2, -1),
        ids,
        np.array(column("time"), float),
        text("event_id"),
        text("type"),
        np.array(column("value"), float),
        **log.traits,
    )
    stories = [json.loads(batch.cascades) for batch in batches if batch.cascades != "{}"]
    if not stories:
        return graph
    names = list(stories[0])
    rows = pd.DataFrame({name: [c for story in stories for c in story[name]] for name in names})
    # A root is no event, so it may come again in a batch whose events are all new.
    batch = np.repeat(np.arange(len(stories)), [len(story["time"]) for story in stories])
    copy = rows.groupby([batch, *names], dropna=False).cumcount()
    rows = rows[~rows.assign(copy=copy).duplicated()]
    cascades = Cascades.from_frame(rows, log.calendar, log.reading)
    return replace(graph, cascades=cascades)
