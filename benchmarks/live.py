"""An event in and a list out: through Python, by command, and over HTTP.

Usage: python benchmarks/live.py [EVENTS [FOLDER]]

The log is generated, and has ten million events by default. With a FOLDER, its run is kept there
for the next call. The rounds go on with the log's own later events.
"""

import asyncio
import json
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import psutil
import pyarrow.parquet as pq
from synthetic import generate_log
from timing import SPREADCAST, cost

import spreadcast

LATER_EVENTS = 300_000
ROUNDS = 2000
BATCH = 10_000
SECONDS_OF_LOAD = 20
ASKERS = 16
POSTS_A_SECOND, EVENTS_A_POST = 10, 10


def prepared(folder: Path, events: int) -> tuple[Path, pd.DataFrame]:
    run, later = folder / "run", folder / "later.parquet"
    if not run.exists():
        log = generate_log(events + LATER_EVENTS)
        pq.write_table(log[:events], folder / "log.parquet")
        pq.write_table(log[events:], later)
        cost(*SPREADCAST, "run", folder / "log.parquet", "--window", "7d", "--out", run)
    return run, pd.read_parquet(later)


def in_python(run: Path, later: pd.DataFrame) -> None:
    model, took = spreadcast.LinkPredictor.load(run), []
    for row in range(ROUNDS + 1):
        event = later[row : row + 1]
        source, began = event.source.item(), time.perf_counter()
        model.update(event).top_links(10, node=source)
        took.append(1e3 * (time.perf_counter() - began))
    median, worst = np.percentile(took[1:], [50, 99])
    print(f"| one event and one top ten | {median:.1f} ms; 99th percentile {worst:.1f} ms |")

    starts, began = range(ROUNDS + 1, len(later) - BATCH, BATCH), time.perf_counter()
    for start in starts:
        model.update(later[start : start + BATCH])
    taken_in = time.perf_counter()
    model.top_links(10, node=source)
    count, indexed = len(starts) * BATCH, time.perf_counter()
    print(
        f"| batches of {BATCH:,} | {count / (taken_in - began):,.0f} events a second; "
        f"{count / (indexed - began):,.0f} with the list after them |"
    )
    began = time.perf_counter()
    model.top_links(10, node=source, as_of=model.forecast_window()[0] + 86400)
    print(f"| renewing the outlook | {time.perf_counter() - began:.1f} s |")


def by_command(run: Path, later: pd.DataFrame) -> None:
    updates, forecasts = [], []
    for start in range(0, 5000, 1000):
        later[start : start + 1000].to_csv(today := run.with_name("today.csv"), index=False)
        updates.append(cost(*SPREADCAST, "update", run, today).seconds)
        forecasts.append(cost(*SPREADCAST, "predict", run, "--node", later.source[start]).seconds)
    print(f"| `update` with 1,000 events | {np.median(updates):.2f} s |")
    print(f"| then `predict --node` | {np.median(forecasts):.2f} s |")


@contextmanager
def server(run: Path) -> Iterator[tuple[int, psutil.Process]]:
    command = [*SPREADCAST, "serve", str(run), "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield (
                int(re.findall(r":(\d+)/docs", process.stderr.readline())[0]),
                psutil.Process(process.pid),
            )
        finally:
            process.kill()


class Connection:
    """A bare client, since a library's would take much of the two cores."""

    def __init__(self, streams: tuple[asyncio.StreamReader, asyncio.StreamWriter]) -> None:
        self.reader, self.writer = streams

    async def ask(self, request: str, document: Any = None) -> None:
        body = b"" if document is None else json.dumps(document).encode()
        head = f"{request} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
        self.writer.write(f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body)
        answer = await self.reader.readuntil(b"\r\n\r\n")
        said = await self.reader.readexactly(int(re.findall(rb"length: (\d+)", answer)[0]))
        assert answer.startswith(b"HTTP/1.1 200"), said


async def connect(port: int) -> Connection:
    return Connection(await asyncio.open_connection("127.0.0.1", port))


async def over_http(port: int, later: pd.DataFrame) -> None:
    began, took, sources = time.perf_counter(), [], iter(later.source[5000:])

    async def ask() -> None:
        connection = await connect(port)
        while (asked := time.perf_counter()) < began + SECONDS_OF_LOAD:
            await connection.ask(f"GET /links?node={next(sources)}")
            took.append(1e3 * (time.perf_counter() - asked))

    async def post() -> None:
        connection = await connect(port)
        for number in range(SECONDS_OF_LOAD * POSTS_A_SECOND):
            await asyncio.sleep(began + number / POSTS_A_SECOND - time.perf_counter())
            rows = later[5000 + number * EVENTS_A_POST :][:EVENTS_A_POST]
            await connection.ask("POST /events", {"events": rows.to_dict("records")})

    await asyncio.gather(post(), *(ask() for _ in range(ASKERS)))
    print(
        f"| over HTTP, {ASKERS} clients, and {POSTS_A_SECOND * EVENTS_A_POST} events a second | "
        f"{len(took) / (time.perf_counter() - began):.0f} lists a second; "
        f"median {np.median(took):.0f} ms |"
    )


def main(folder: Path, events: int) -> None:
    run, later = prepared(folder, events)
    in_python(run, later)
    manifest = (run / "run.json").read_bytes()
    try:
        by_command(run, later)
        with server(run) as (port, _):
            asyncio.run(over_http(port, later))
    finally:  # the run as it was, for the next call
        (run / "run.json").write_bytes(manifest)
        for file in run.glob("inbox.*"):
            file.unlink()
        for tail in run.glob("tail-*"):
            shutil.rmtree(tail)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        size, kept = [*sys.argv[1:], *("1e7", scratch)[len(sys.argv) - 1 :]]
        main(Path(kept), int(float(size)))
