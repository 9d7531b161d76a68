"""A server's private memory while a million events come in, with a list after each request.

Usage: python benchmarks/live_memory.py [EVENTS_A_REQUEST]
"""

import asyncio
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import psutil
from live import connect, server
from synthetic import generate_log, write_csv
from timing import SPREADCAST, cost

FIRST, LATER, SHOWN = 1_000_000, 1_000_000, 10


async def feed(port: int, process: psutil.Process, later: pd.DataFrame, size: int) -> None:
    connection, uses = await connect(port), []
    for start in range(0, LATER, size):
        rows = later[start : start + size].to_dict("records")
        await connection.ask("POST /events", {"events": rows})
        await connection.ask(f"GET /links?node={rows[0]['source']}")
        use = process.memory_info()
        uses.append((use.rss - use.shared) / 1e9)
        if (start + size) % (LATER // SHOWN) == 0:
            print(f"| {start + size:,} | {min(uses):.2f} to {max(uses):.2f} GB |", flush=True)
            uses.clear()


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        log, run = generate_log(FIRST + LATER), Path(scratch) / "run"
        first = write_csv(log[:FIRST], run.with_name("log.csv"))
        cost(*SPREADCAST, "run", first, "--window", "60d", "--examples", 5000, "--out", run)
        with server(run) as (port, process):
            size = int([*sys.argv[1:], 250][0])
            asyncio.run(feed(port, process, log[FIRST:].to_pandas(), size))
