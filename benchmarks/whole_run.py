"""CollegeMsg from file to report, beside the DGL back end with equal settings.

Usage: python benchmarks/whole_run.py .venv-paper/bin/python
"""

import json
import sys
from tempfile import TemporaryDirectory

from timing import SPREADCAST, cost

if __name__ == "__main__":
    print("--help:", min((cost(*SPREADCAST, "--help") for _ in range(5)), key=lambda c: c.seconds))
    for name, python in (
        ("warm-up", sys.executable),
        ("native", sys.executable),
        ("dgl", sys.argv[1]),
    ):
        backend = "dgl" if name == "dgl" else "native"
        with TemporaryDirectory() as run:
            spent = cost(
                python, "-m", "spreadcast", "run", "--out", run, "--backend", backend, "--json"
            )
        print(
            f"{name}: {spent}, test AUC {json.loads(spent.output.splitlines()[-1])['auc']:.4f}",
            flush=True,
        )
