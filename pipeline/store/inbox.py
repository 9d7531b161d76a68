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
from spreadcast.tables.plan import id_case_of, with_id_case
from spreadcast.tables.table import encode

INBOX = "inbox.sqlite"
_TABLE = (
    "CREATE TABLE IF NOT EXISTS batches "
    "(number INTEGER PRIMARY KEY AUTOINCREMENT, news TEXT, events TEXT, cascades TEXT)"
)
_WAIT_SECONDS = 60

Columns = dict[str, list[Any]]


class Batch(NamedTuple):
    """The rows of one request, as JSON."""

    number: int
    news: str  # how many of them the log lacked: "all", "some" or "none"
    events: str
    cascades: str


class Inbox:
    def __init__(self, run: Path) -> None:
        self.file = run / INBOX

    def add(self, new: TemporalGraph, news: str) -> None:
        """The rows are on disk when this returns.

        Known ones are kept too, since the update that brought them may yet be undone.
        """
        events = {
            "source": new.ids.take(new.source).to_pylist(),
            "target": new.ids.take(new.target).to_pylist(),
            "time": new.time.tolist(),
            "event_id": None if new.event_ids is None else new.event_ids.to_pylist(),
            "type": None if new.types is None else new.types.to_pylist(),
            "value": None if new.values is None else new.values.tolist(),
            "id_case": id_case_of(new.reading),
        }
        cascades = {} if new.cascades is None else _as_columns(new.cascades.to_frame())
        with self._connection() as inbox:
            inbox.execute(_TABLE)
            inbox.execute(
                "INSERT INTO batches VALUES (NULL, ?, ?, ?)",
                (news, json.dumps(events), json.dumps(cascades)),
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
    for batch in (batch for batch in batches if batch.news != "none"):
        if runs and batch.news == runs[-1][-1].news == "all":
            runs[-1].append(batch)
        else:
            runs.append([batch])
    if known := [batch for batch in batches if batch.news == "none"]:
        runs.append(known)
    return (_as_graph(run, log) for run in runs)


def _as_columns(frame: pd.DataFrame) -> Columns:
    return dict(pa.Table.from_pandas(frame, preserve_index=False).to_pydict())


def _as_graph(batches: list[Batch], log: TemporalGraph) -> TemporalGraph:
    parts = [json.loads(batch.events) for batch in batches]

    def column(name: str) -> list[Any]:
        return list(chain.from_iterable(p[name] or [None] * len(p["time"]) for p in parts))

    def text(name: str) -> pa.ChunkedArray | None:
        has_any = any(part[name] for part in parts)
        return pa.chunked_array([column(name)], pa.string()).filter(kept) if has_any else None

    codes, ids = encode(pa.array(column("source") + column("target"), pa.string()))
    ends, time = codes.reshape(2, -1), np.array(column("time"), float)
    kept = np.ones(len(time), bool)
    if batches[0].news == "none":  # these may repeat each other
        source, target = ends if log.directed else np.sort(ends, axis=0)
        events = pd.DataFrame({"u": source, "v": target, "time": time, "type": column("type")})
        if all(event_ids := column("event_id")):
            events["id"] = event_ids
        kept = ~_are_repeats(events, [len(part["time"]) for part in parts])
    id_case = next(filter(None, (part["id_case"] for part in parts)), None)
    traits: dict[str, Any] = log.traits | {"reading": with_id_case(log.reading, id_case)}
    graph = TemporalGraph.build(
        ends[:, kept],
        ids,
        time[kept],
        text("event_id"),
        text("type"),
        np.array(column("value"), float)[kept],
        **traits,
    )
    stories = [json.loads(batch.cascades) for batch in batches if batch.cascades != "{}"]
    if not stories:
        return graph
    names = list(stories[0])
    rows = pd.DataFrame({name: [c for story in stories for c in story[name]] for name in names})
    # A root is no event, so it may come again in a batch whose events are all new.
    rows = rows[~_are_repeats(rows, [len(story["time"]) for story in stories])]
    cascades = Cascades.from_frame(rows, log.calendar, log.reading)
    return replace(graph, cascades=cascades)


def _are_repeats(rows: pd.DataFrame, sizes: list[int]) -> np.ndarray:
    """Of batches end to end: the rows beyond the largest count that any one batch has of them."""
    batch = np.repeat(np.arange(len(sizes)), sizes)
    copy = rows.groupby([batch, *rows], dropna=False).cumcount()
    return rows.assign(copy=copy).duplicated().to_numpy()
