"""The Weibo archive from file to report, and a saved model's time for one live cascade.

Usage: python benchmarks/cascade_speed.py CED_Dataset.tar.xz
"""

import sys
import timeit
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from timing import SPREADCAST, cost

from spreadcast import NextUserPredictor, SizePredictor, read_cascades

if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        spent = cost(
            *SPREADCAST, "run", sys.argv[1], "--window", "1h", "--out", Path(folder) / "run"
        )
        print(f"run: {spent}", *spent.output.splitlines()[:8], sep="\n", flush=True)
        history = read_cascades(sys.argv[1])
        rows = slice(history.start[-2], history.start[-2] + 100)
        users = history.users.take(history.user[rows]).to_pylist()
        live = pd.DataFrame({"cascade": "live", "user": users, "time": history.time[rows]})
        for kind in (SizePredictor, NextUserPredictor):
            kind().fit(history).save(Path(folder) / "model")
            times = timeit.repeat(
                partial(kind.load(Path(folder) / "model").predict, live), number=1, repeat=21
            )
            print(
                f"{kind.__name__}: first {times[0]:.2f} s, then {1000 * np.median(times[1:]):.0f} "
                "ms"
            )
