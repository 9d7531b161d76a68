"""Each user's top ten new items, beside the ALS and the item neighbours of `implicit`.

Every model starts from the first 80% of the events, and walks through the next six busy windows.
The peers are refitted before each; spreadcast is only updated. The score is NDCG over the known
users who then chose a known item. The peers' settings are chosen on the same walk from 60%.

Usage: python benchmarks/recommenders.py FILE USER,ITEM,TIME WINDOW spreadcast
       PYTHON_WITH_IMPLICIT benchmarks/recommenders.py FILE USER,ITEM,TIME WINDOW implicit
"""

import sys
import warnings
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
from scipy.sparse import csr_matrix

DEPTH = 10
WINDOWS = 6
BUSY = 20  # events
DISCOUNT = 1 / np.log2(np.arange(DEPTH) + 2)
MEMORIES = (np.inf, 8, 2)  # windows, over which the peers' weights of events decay


def walk(events, window, share):
    """The events before each window, its start, and each known user's known new items in it."""
    start = events.time.quantile(share, interpolation="lower") + 1
    found = 0
    while found < WINDOWS and start + window <= events.time.max():
        past, coming = (
            events[events.time < start],
            events[events.time.between(start, start + window, "left")],
        )
        coming = coming[coming.source.isin(past.source) & coming.target.isin(past.target)]
        if len(coming) >= BUSY:
            found += 1
            yield past, start, coming.groupby("source").target.agg(set)
        start += window


def ndcg(recommend, steps):
    gains = []
    for past, start, chosen in steps:
        for items, listed in zip(chosen, recommend(past, start, chosen.index), strict=True):
            hits = [item in items for item in listed]
            gains.append(DISCOUNT[: len(hits)] @ hits / DISCOUNT[: len(items)].sum())
    return np.mean(gains)


def ours(events, window):
    from spreadcast import LinkPredictor

    steps = list(walk(events, window, 0.8))
    model = LinkPredictor(window=f"{window}s").fit(steps[0][0], bipartite=True)

    def recommend(past, start, users):
        if len(later := past[len(model.graph_) :]):
            model.update(later)
        listed = model.top_links(DEPTH, node=users, new_only=True, as_of=start)
        return listed.groupby("source").target.agg(list)[users]

    print(f"spreadcast: {ndcg(recommend, steps):.4f}")


def peers(events, window):
    from implicit.als import AlternatingLeastSquares
    from implicit.nearest_neighbours import BM25Recommender, CosineRecommender

    warnings.simplefilter("ignore")  # it warns of its own conversions

    def recommend(make, memory, past, start, users):
        weights = 0.02 + np.exp((past.time - start) / window / memory)
        matrix = csr_matrix((weights, (past.source, past.target)), dtype=float)
        model = make()
        model.fit(matrix, show_progress=False)
        return model.recommend(users.to_numpy(np.int32), matrix[users], DEPTH)[0]

    families = {
        "ALS": [
            partial(AlternatingLeastSquares, factors, 10, alpha, iterations=8, random_state=0)
            for factors, alpha in ((8, 5), (32, 5), (32, 30))
        ],
        "item neighbours": [
            partial(kind, k) for kind in (CosineRecommender, BM25Recommender) for k in (50, 300)
        ],
    }
    tuning = list(walk(events[: int(0.8 * len(events))], window, 0.75))[::3]
    for name, makers in families.items():
        tried = [partial(recommend, *setting) for setting in product(makers, MEMORIES)]
        best = max(tried, key=lambda each: ndcg(each, tuning))
        print(f"{name}: {ndcg(best, walk(events, window, 0.8)):.4f} with {best.args}", flush=True)


if __name__ == "__main__":
    file, columns, window, side = sys.argv[1:]
    log = pd.read_csv(file)[columns.split(",")].set_axis(["source", "target", "time"], axis=1)
    {"spreadcast": ours, "implicit": peers}[side](
        log.sort_values("time", kind="stable"), int(window)
    )
