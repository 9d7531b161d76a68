"""One one-core Dask worker against two, on a sweep and on every node's top ten.

Usage: python benchmarks/cluster.py [EVENTS]
"""

import logging
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from distributed import LocalCluster
from synthetic import generate_log, write_csv
from timing import SPREADCAST, cost

WORKERS = {"threads_per_worker": 1, "memory_limit": 0, "silence_logs": logging.ERROR}

if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        events, run = int(float(sys.argv[1])) if sys.argv[1:] else 400_000, Path(folder) / "run"
        log = write_csv(generate_log(events), Path(folder) / "log.csv")
        cost(*SPREADCAST, "run", log, "--out", run, "--examples", 20_000)
        for count in (1, 2):
            with LocalCluster(
                n_workers=count, host="127.0.0.1", dashboard_address=None, **WORKERS
            ) as cluster:
                where = "--cluster", cluster.scheduler_address
                cost(*SPREADCAST, "predict", run, *where)  # the workers import, and build the index
                # Each count has its own values, since a sweep passes over finished fits.
                alphas = ",".join(f"{count + step / 10}" for step in range(4))
                sweep = cost(*SPREADCAST, "sweep", run, "--alpha", alphas, "--seeds", 2, *where)
                top = cost(*SPREADCAST, "predict", run, "--top", 10, "--per-node", *where)
            print(f"| {count} | {sweep} | {top} |", flush=True)
