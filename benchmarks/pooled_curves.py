"""What curves gain from each other, on the Weibo cascades in order of time.

Every STRIDE-th cascade of the later half is counted in ten-minute steps. One in three of those is
cut at HOURS, and forecast to 48 hours: alone, and in one table with the rest, where it may learn
only from what was known at its cut.

Usage: python benchmarks/pooled_curves.py CED_Dataset.tar.xz [HOURS [STRIDE]]
"""

import sys

import numpy as np
import pandas as pd

from spreadcast import CurveFitter, read_cascades

STEP = 600  # seconds
END = 288  # steps
FEWEST_POSTS = 10  # at the cut


def counted(path: str, stride: int) -> pd.DataFrame:
    posts = read_cascades(path).to_frame()
    cascades = sorted(posts.groupby("cascade").time, key=lambda each: each[1].min())
    steps = np.arange(END + 1)
    curves = []
    for name, times in cascades[len(cascades) // 2 :: stride]:
        grid = times.min() + STEP * steps
        count = np.searchsorted(np.sort(times), grid, "right")
        time = pd.to_datetime(grid, unit="s")
        curves.append(pd.DataFrame({"id": name, "step": steps, "time": time, "count": count}))
    return pd.concat(curves, ignore_index=True)


def scores(table: pd.DataFrame, true: pd.Series, horizon: int) -> dict[str, float]:
    fitter = CurveFitter(horizon=horizon, counts="cumulative")
    said = fitter.fit(table.drop(columns="step")).curve_.groupby("id").last().loc[true.index]
    return {
        "median error": (said.estimate / true - 1).abs().median(),
        "mean log error": np.log(said.estimate / true).abs().mean(),
        "coverage": true.between(said.lower, said.upper).mean(),
        "median upper / lower": (said.upper / said.lower).median(),
    }


def main(path: str, hours: int = 6, stride: int = 3) -> None:
    table = counted(path, stride)
    seen = hours * 3600 // STEP
    at_cut = table[table.step == seen][::3]
    running = at_cut.id[at_cut["count"] >= FEWEST_POSTS]
    true = table[table.step == END].set_index("id")["count"][running]
    is_running = table.id.isin(running)
    known = table[~is_running | (table.step <= seen)]
    # No running curve is older than another, so without the rest each is on its own.
    tables = {"alone": known[known.id.isin(running)], "pooled": known}
    print(f"{len(running)} of {table.id.nunique()} curves are cut at {hours} hours.")
    found = {name: scores(rows, true, END - seen) for name, rows in tables.items()}
    print(pd.DataFrame(found).T.round(3).to_string())


if __name__ == "__main__":
    main(sys.argv[1], *map(int, sys.argv[2:]))
