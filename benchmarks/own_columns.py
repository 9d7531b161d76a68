"""The test part's lists with and without a log's own columns, and with a column of noise.

FOLDER has the files that the manual's page on accuracy names.

Usage: python benchmarks/own_columns.py FOLDER [CASE...]
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from spreadcast import LinkPredictor

ENDS = ["source", "target"]


def found(name):
    return next(Path(sys.argv[1]).rglob(name))


def movielens():
    events, plain = found("movielens_ratings.csv.gz"), {"window": "7d"}
    nodes = [found("movielens_users.csv"), found("movielens_items.csv")]
    yield "plain", plain, events, {}
    yield "ratings, users and films", plain, events, {"value": "rating", "nodes": nodes}


def icews():
    events, settings = found("icews14_events.csv.gz"), {"window": "7d"}
    yield "plain", settings, events, {"type": "none"}
    yield "230 types", settings, events, {}
    yield "types and names", settings, events, {"nodes": found("icews14_actors.csv.gz")}
    yield "noise", settings, events, {"type": "none", "nodes": noise(pd.read_csv(events))}


def higgs():
    names = ["target", "source", "time", "type"]
    events = pd.read_csv(found("higgs-activity_time.txt.gz"), sep=" ", names=names)
    settings = {"window": "3h", "link_type": "RT"}
    # Both have the same split and known nodes, so they are judged on the same links.
    yield "retweets alone", settings | {"inputs": "lne,dtwre,node2vec,history"}, events, {}
    yield "given mentions and replies", settings, events, {}


def high_school():
    names = ["time", *ENDS, "source_class", "target_class"]
    rows = pd.read_csv(found("High-School_data_2013.csv.gz"), sep=r"\s+", names=names)
    classes = [rows[[end, f"{end}_class"]].set_axis(["node", "class"], axis=1) for end in ENDS]
    events, settings, reading = rows[[*ENDS, "time"]], {"window": "1h"}, {"directed": False}
    yield "plain", settings, events, reading
    yield "classes", settings, events, reading | {"nodes": pd.concat(classes).drop_duplicates()}
    yield "noise", settings, events, reading | {"nodes": noise(events)}


def noise(events):
    nodes = np.unique(events[ENDS])
    return pd.DataFrame({"node": nodes, "noise": np.random.default_rng(0).random(len(nodes))})


if __name__ == "__main__":
    cases = {case.__name__: case for case in (movielens, icews, high_school, higgs)}
    for name in sys.argv[2:] or cases:
        for label, settings, events, options in cases[name]():
            lists = LinkPredictor(**settings).fit(events, **options).evaluation_.lists
            scores = [f"{row.spreadcast:.4f} / {row.rule_score:.4f}" for row in lists.itertuples()]
            print(name, label, *scores, f"{lists.links[0]:,} links", sep=" | ", flush=True)
