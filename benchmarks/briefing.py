"""Time `spreadcast brief`, as a user would call it.

    python benchmarks/briefing.py               # 100,000 posts in four shapes, and larger stories
    python benchmarks/briefing.py CED_Dataset.tar.xz "2013-04-20 16:00+08:00" "2013-12-01"

With a file, it is briefed as of each of the times, and as of its end.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from timing import SPREADCAST, cost

START, DAY, DAYS = 1_709_251_200, 86_400, 14


def stories(sizes: np.ndarray, began: np.ndarray, is_chain: bool = False) -> pd.DataFrame:
    """Stories with texts and followers, whose posts mostly repost early ones."""
    rng = np.random.default_rng(0)
    cascade = np.repeat(np.arange(len(sizes)), sizes)
    root = (sizes.cumsum() - sizes)[cascade]
    place = np.arange(len(cascade)) - root
    age = np.where(place > 0, rng.lognormal(8.5, 1.3, len(place)), 0)
    age = age[np.lexsort((age, cascade))]
    user = (3 * len(place) * rng.random(len(place)) ** 2).astype(int)
    above = (place - 1).clip(0) if is_chain else (place * rng.random(len(place)) ** 6).astype(int)
    texts = [" ".join(f"w{word}" for word in rng.integers(5000, size=15)) for _ in sizes]
    posts = {
        "cascade": cascade,
        "user": user,
        "parent": pd.Series(user[root + above], dtype="Int64").where(place > 0),
        "time": (began[cascade] + age).astype(int),
        "text": pd.Series(texts).take(cascade).where(place == 0).array,
        "followers": rng.lognormal(5, 2, len(place)).astype(int),
    }
    return pd.DataFrame(posts).query(f"time < {START + DAYS * DAY}")


def log(posts: int, count: int, giant: int = 0, is_chain: bool = False) -> pd.DataFrame:
    """About `posts` in `count` stories, and one of `giant` posts that is 15 hours old."""
    rng = np.random.default_rng(0)
    weights = rng.lognormal(0, 1.3, count)
    sizes = 1 + rng.multinomial(posts - count, weights / weights.sum())
    began = START + DAYS * DAY * rng.random(count)
    if giant:
        sizes, began = np.append(sizes, 1.04 * giant), np.append(began, START + 13.375 * DAY)
    return stories(sizes.astype(int), began, is_chain)


def main(folder: Path) -> None:
    opened = ("--story", 300)
    cases = {
        "warming up": (log(2000, 100), ("--story", 0)),
        "300 stories": (log(100_000, 300), ()),
        "3,000 stories": (log(100_000, 3000), ()),
        "30,000 stories": (log(100_000, 30_000), ()),
        "a story of 100,000": (log(10_000, 300, 100_000), opened),
        "a story of 400,000": (log(10_000, 300, 400_000), opened),
        "a chain of 100,000": (log(10_000, 300, 100_000, is_chain=True), opened),
    }
    for name, (posts, options) in cases.items():
        posts.to_csv(file := folder / "posts.csv", index=False)
        spent = cost(*SPREADCAST, "brief", file, *options, "--report", folder / "page.html")
        print(f"{name}, {len(posts):,} posts: {spent}", flush=True)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        if not sys.argv[1:]:
            main(Path(scratch))
            sys.exit()
        for options in [*(("--as-of", time) for time in sys.argv[2:]), ()]:
            page = Path(scratch) / "page.html"
            spent = cost(*SPREADCAST, "brief", sys.argv[1], *options, "--report", page)
            print(f"{spent}: {spent.output[:60]}", flush=True)
