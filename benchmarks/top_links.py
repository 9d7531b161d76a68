"""The top ten of every node, and its share of the exhaustive top ten on a sample of nodes.

Usage: python benchmarks/top_links.py RUN
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from timing import SPREADCAST, cost

from spreadcast import LinkPredictor

if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        out = Path(folder) / "top.parquet"
        spent = cost(*SPREADCAST, "predict", sys.argv[1], "--top", 10, "--per-node", "--out", out)
        found = pd.read_parquet(out).groupby("source").target.agg(set)
    model = LinkPredictor.load(sys.argv[1])
    sample = found.sample(100, random_state=0)
    everyone = model.graph_.ids.to_pylist()  # named targets are all scored, up to 60,000
    held = []
    for node, together in sample.items():
        exhaustive = model.top_links(10, node=node, targets=everyone).target
        alone = model.top_links(10, node=node).target
        held.append([exhaustive.isin(top).mean() for top in (together, alone)])
    shares = pd.DataFrame(held).mean()
    print(
        f"{len(found):,} nodes: {spent}; holds {shares[0]:.3f} of the exhaustive top ten, and a "
        f"list that is asked for alone {shares[1]:.3f}"
    )
