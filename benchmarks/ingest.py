"""Ingest of a CSV file with text ids, beside a bare pandas read, factorize and sort.

Usage: python benchmarks/ingest.py [ROWS]
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from synthetic import write_log
from timing import SPREADCAST, cost

PANDAS = """
import sys, pandas as pd
table = pd.read_csv(sys.argv[1])
codes, ids = pd.factorize(pd.concat([table.source, table.target]))
table["source"], table["target"] = codes[: len(table)], codes[len(table) :]
table.sort_values("time", kind="stable")
"""

if __name__ == "__main__":
    for order in ("sorted", "shuffled"):
        with TemporaryDirectory() as folder:
            log = Path(folder) / "log.csv"
            write_log(
                int(float(sys.argv[1])) if sys.argv[1:] else 10**7,
                log,
                shuffled=order == "shuffled",
            )
            print(
                f"{order}, spreadcast:",
                cost(*SPREADCAST, "ingest", log, "--out", Path(folder) / "run"),
            )
            print(f"{order}, pandas:", cost(sys.executable, "-c", PANDAS, log), flush=True)
