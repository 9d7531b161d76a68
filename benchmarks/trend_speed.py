"""The default forecast of 678 weeks and 8 keywords, for 48 places and for ten times as many.

Usage: python benchmarks/trend_speed.py
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from timing import SPREADCAST, cost

WEEKS, KEYWORDS = 678, 8

if __name__ == "__main__":
    for places in (48, 480):
        rng, shape = np.random.default_rng(0), (WEEKS, places, KEYWORDS)
        season = 0.2 * np.sin(
            2 * np.pi * (np.arange(WEEKS)[:, None, None] / 52 + rng.random(KEYWORDS))
        )
        values = np.exp(
            rng.normal(3, 1, shape[1:])
            + rng.normal(0, 0.02, shape).cumsum(0)
            + season
            + rng.normal(0, 0.05, shape)
        )
        levels = (
            pd.date_range("2010-01-03", periods=WEEKS, freq="7D"),
            range(places),
            range(KEYWORDS),
        )
        index = pd.MultiIndex.from_product(levels, names=["time", "location", "keyword"])
        with TemporaryDirectory() as folder:
            pd.DataFrame({"value": values.ravel()}, index).reset_index().to_parquet(
                path := Path(folder) / "t.parquet"
            )
            print(
                f"{places} places:", cost(*SPREADCAST, "trends", path, "--horizon", 52), flush=True
            )
