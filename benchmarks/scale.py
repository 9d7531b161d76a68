"""Generated logs from file to report: time, memory, disk and test AUC.

Usage: python benchmarks/scale.py [--columns] [EVENTS...]

With --columns, the events have twenty types, and the nodes ten attributes.
"""

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from timing import SPREADCAST, cost


def nightly_seconds(run: Path, last: float) -> float:
    """An update, and the list of the whole graph after it."""
    rows = (f"user_{n},user_{n + 1},{last + n:.0f}\n" for n in range(1, 1000))
    (today := run.with_name("today.csv")).write_text("source,target,time\n" + "".join(rows))
    return (
        cost(*SPREADCAST, "update", run, today, "--type", "none").seconds
        + cost(*SPREADCAST, "predict", run).seconds
    )


if __name__ == "__main__":
    has_columns = "--columns" in sys.argv
    for events in sys.argv[1 + has_columns :] or ["1e5", "1e6", "1e7", "5e7"]:
        with TemporaryDirectory() as folder:
            log, run = Path(folder) / "log.csv", Path(folder) / "run"
            nodes = ["--nodes", Path(folder) / "nodes.csv"] if has_columns else []
            cost(sys.executable, Path(__file__).with_name("synthetic.py"), events, log, *nodes[1:])
            spent = cost(*SPREADCAST, "run", log, *nodes, "--out", run, "--json")
            top = cost(*SPREADCAST, "predict", run, "--top", 100)
            said = json.loads(spent.output)
            disk = sum(file.stat().st_size for file in run.rglob("*")) / 1e9
            nightly = f"{nightly_seconds(run, said['last']):.0f} s" if float(events) <= 1e7 else ""
        print(
            f"| {said['events']:,} | {said['nodes']:,} | {spent.seconds:.0f} s | "
            f"{spent.gigabytes:.1f} GB | {spent.private_gigabytes:.1f} GB | {disk:.2f} GB | "
            f"{top.seconds:.1f} s | {nightly} | {said['auc']:.3f} |",
            flush=True,
        )
