"""Dask workers of one core each, on this machine. The memory shown is the driver's.

Usage: python benchmarks/cluster.py scaling|run

`scaling` sets one worker against two, on a sweep and on every node's top ten. `run` takes ten
million events from partitioned Parquet to a report.
"""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow.dataset
from distributed import LocalCluster
from synthetic import generate_log, write_csv
from timing import SPREADCAST, cost


@contextmanager
def workers(count: int) -> Iterator[tuple[str, str]]:
    options = {"threads_per_worker": 1, "memory_limit": 0, "silence_logs": logging.ERROR}
    with LocalCluster(
        n_workers=count, host="127.0.0.1", dashboard_address=None, **options
    ) as local:
        yield "--cluster", local.scheduler_address


def scaling(folder: Path) -> None:
    run, log = folder / "run", write_csv(generate_log(400_000), folder / "log.csv")
    cost(*SPREADCAST, "run", log, "--out", run, "--examples", 20_000)
    for count in (1, 2):
        with workers(count) as where:
            cost(*SPREADCAST, "predict", run, *where)  # the workers import, and build the index
            # Each count has its own values, since a sweep passes over finished fits.
            alphas = ",".join(f"{count + step / 10}" for step in range(4))
            sweep = cost(*SPREADCAST, "sweep", run, "--alpha", alphas, "--seeds", 2, *where)
            top = cost(*SPREADCAST, "predict", run, "--top", 10, "--per-node", *where)
        print(f"| {count} | {sweep} | {top} |", flush=True)


def whole_run(folder: Path) -> None:
    run, events, rows = folder / "run", folder / "events", 1_000_000
    sizes = {"max_rows_per_file": rows, "max_rows_per_group": rows}
    pyarrow.dataset.write_dataset(generate_log(10 * rows), events, format="parquet", **sizes)
    with workers(2) as where:
        for stage in (("ingest", events, "--out"), "features", "train", "evaluate", "report"):
            words = [stage] if isinstance(stage, str) else stage
            spent = cost(*SPREADCAST, *words, run, *where)
            print(
                f"| {words[0]} | {spent.seconds:.0f} s | {spent.private_gigabytes:.2f} GB |",
                flush=True,
            )
    print(cost(*SPREADCAST, "evaluate", run).output)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        {"scaling": scaling, "run": whole_run}[sys.argv[1]](Path(scratch))
