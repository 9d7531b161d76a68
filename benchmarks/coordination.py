"""Time the search for accounts that act together, and for copies of a story.

    python benchmarks/coordination.py scale
    python benchmarks/coordination.py peer RETWEETS.csv.gz PYTHON

RETWEETS is CooRTweet's russian_coord_tweets. PYTHON is the interpreter of an environment that has
coordination-network-toolkit.
"""

import sqlite3
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

import spreadcast
from spreadcast.features.same_story import same_stories
from spreadcast.graphs.cascades import Cascades
from spreadcast.graphs.co_shares import co_shares
from spreadcast.models.coordination import find_coordination

REPEATS = 5
# It prints its time from the file to the pairs, without its start-up, on all cores.
TOOLKIT = """
import os, sys, time
from coordination_network_toolkit import compute_networks, preprocess
began = time.perf_counter()
preprocess.preprocess_csv_files(sys.argv[2], [sys.argv[1]])
compute_networks.compute_co_retweet_parallel(sys.argv[2], 60, os.cpu_count(), 1)
print(time.perf_counter() - began)
"""


def best_time(work: Callable[[], Any], repeats: int = REPEATS) -> float:
    """The first call, which loads the kernels, is one of those tried."""
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return min(times)


def beside_the_toolkit(retweets: str, python: str) -> None:
    # The toolkit keeps one row of a post, so both are given a file with one.
    posts = pd.read_csv(retweets).drop_duplicates("content_id")
    table = {"message_id": posts.content_id, "user_id": posts.account_id, "username": ""}
    table |= {"repost_id": posts.object_id, "reply_id": "", "message": ""}
    table |= {"timestamp": posts.timestamp_share, "urls": ""}
    with TemporaryDirectory() as folder:
        file = Path(folder, "retweets.csv")
        pd.DataFrame(table).to_csv(file, index=False)

        def read() -> Cascades:
            return spreadcast.read_cascades(
                file, cascade="repost_id", target="user_id", time="timestamp"
            )

        times = []
        for attempt in range(REPEATS):
            database = Path(folder, f"{attempt}.db")
            printed = subprocess.check_output([python, "-c", TOOLKIT, file, database], text=True)
            times.append(float(printed.split()[-1]))
        with closing(sqlite3.connect(database)) as network:
            theirs = set(network.execute("select * from co_retweet_network where user_1 != user_2"))
        ours = set(co_shares(read()).itertuples(index=False, name=None))
        listing = best_time(lambda: co_shares(read()))
        testing = best_time(lambda: find_coordination(read()))
    print(f"{len(ours) // 2:,} pairs, the same with the same counts: {ours == theirs}")
    print(f"toolkit, from the file to the pairs: {min(times):.3f} s")
    print(f"spreadcast, to the pairs: {listing:.3f} s, {min(times) / listing:.1f} times as fast")
    print(f"spreadcast, to tested groups: {testing:.3f} s")
    sys.exit(ours != theirs)


def at_scale() -> None:
    """Each line should take about twice as long as the one before."""
    rng = np.random.default_rng(0)
    for size in (25_000, 50_000, 100_000, 200_000):
        # The worst case: the same accounts are in five stories, each of which lasts ten minutes.
        story, user = np.divmod(np.arange(5 * size), size)
        times = 1_700_000_000 + 3600 * story + rng.integers(0, 600, len(story))
        crowds = spreadcast.read_cascades(
            pd.DataFrame({"cascade": story, "user": user, "time": times})
        )
        seconds = best_time(lambda crowds=crowds: find_coordination(crowds), 2)
        print(f"5 stories of {size:,} posts by the same accounts: {seconds:.2f} s")
    for size in (25_000, 50_000, 100_000):
        # Half of the texts are one hoax, with a tenth of its characters changed in each.
        characters = rng.integers(0x4E00, 0x5E00, (size, 100), np.uint32)
        is_hoax = (rng.random(characters.shape) > 0.1) & (np.arange(size) % 2 == 0)[:, None]
        texts = np.where(is_hoax, characters[0], characters).view("U100").ravel().tolist()
        numbers = np.arange(size)
        firsts = spreadcast.read_cascades(
            pd.DataFrame({"cascade": numbers, "user": numbers, "time": numbers})
        )
        seconds = best_time(lambda firsts=firsts, texts=texts: same_stories(firsts, texts=texts), 2)
        print(f"{size:,} texts, half of them near copies: {seconds:.2f} s")


if __name__ == "__main__":
    {"peer": beside_the_toolkit, "scale": at_scale}[sys.argv[1]](*sys.argv[2:])
