"""Seeded inputs for the timings. Each function writes its files into the current folder."""

import json
import shutil
import subprocess
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
from peers import sfi
from synthetic import START, generate_log, write_csv
from timing import SPREADCAST

from spreadcast.graphs.intake import sample_path


def log(events: int) -> None:
    write_csv(generate_log(events), Path("log.csv"))


def shuffled_log(events: int) -> None:
    order = np.random.default_rng(0).permutation(events)
    write_csv(generate_log(events).take(order), Path("log.csv"))


def tweets(count: int) -> None:
    """As Twitter's API v1.1 gave them: half retweets, a fifth replies, a quarter with mentions."""
    rng = np.random.default_rng(0)
    authors = (count // 5 * rng.random(count) ** 3).astype(int).tolist()
    kinds = rng.choice(["retweet", "reply", "own"], count, p=[0.5, 0.2, 0.3]).tolist()
    originals = [0]

    def tweet(number: int) -> dict[str, Any]:
        author, moment = authors[number], datetime.fromtimestamp(START + 5 * number, UTC)
        named = [authors[number // 2]] if number % 4 == 0 else []
        user = {"id": 1000 + author, "id_str": str(1000 + author), "screen_name": f"u{author}"}
        user |= {"followers_count": author % 997, "friends_count": 150, "verified": False}
        return {
            "created_at": f"{moment:%a %b %d %H:%M:%S %z %Y}",
            "id": 10**18 + number,
            "id_str": str(10**18 + number),
            "text": f"Tweet {number} is of an ordinary length, and tells of kites over the harbour",
            "source": '<a href="https://example.com/app" rel="nofollow">Chirp for Phone</a>',
            "in_reply_to_status_id_str": None,
            "in_reply_to_user_id_str": None,
            "user": user | {"description": "Flies kites", "created_at": f"{moment:%a %b %d} 2020"},
            "entities": {"hashtags": [], "user_mentions": [{"id": 1000 + n} for n in named]},
            "lang": "en",
        }

    with Path("tweets.jsonl").open("w") as file:
        for number, back in enumerate(rng.geometric(0.01, count).tolist()):
            post, earlier = tweet(number), tweet(originals[-min(back, len(originals))])
            if kinds[number] == "retweet" and number:
                post["retweeted_status"] = earlier
            elif kinds[number] == "reply" and number:
                post["in_reply_to_status_id_str"] = earlier["id_str"]
                post["in_reply_to_user_id_str"] = earlier["user"]["id_str"]
            else:
                originals.append(number)
            print(json.dumps(post), file=file)


def college(_: int) -> None:
    shutil.copy(sample_path(), "log.csv.gz")


def trained_run(events: int) -> None:
    """Also a tenth as many pairs to score, and the latest hundredth of the events as an update."""
    table, cut = generate_log(events), events - events // 100
    write_csv(table[:cut], Path("log.csv"))
    write_csv(table[cut:], Path("today.csv"))
    write_csv(table.select(["source", "target"])[: events // 10], Path("pairs.csv"))
    for stage in ("ingest log.csv --out", "features", "train --examples 5000", "evaluate"):
        subprocess.run([*SPREADCAST, *stage.split(), "run"], check=True, capture_output=True)
        for name in ("after-{}", "{}-copy"):
            shutil.copytree("run", name.format(stage.split()[0]))


def cascades(count: int) -> None:
    """Of about fifty posts each. The live ones are the first hour of ten more."""
    rng = np.random.default_rng(0)
    sizes = 2 + rng.lognormal(3.4, 1, count + 10).astype(int)
    cascade = np.repeat(np.arange(len(sizes)), sizes)
    first = np.repeat(sizes.cumsum() - sizes, sizes)
    place = np.arange(len(cascade)) - first
    user = (rng.integers(5 * count, size=len(sizes))[cascade] + rng.geometric(0.03, len(first))) % (
        5 * count
    )
    age = 3600 * rng.lognormal(0, 1.5, len(first)) * (place > 0)
    parent = np.where(place > 0, user[first], np.nan)
    table = pd.DataFrame({"cascade": cascade, "user": user, "parent": pd.array(parent, "Int64")})
    table["time"] = START + 7200 * cascade + age.astype(int)
    table[cascade < count].to_csv("history.csv", index=False)
    table[(cascade >= count) & (age < 3600)].to_csv("live.csv", index=False)


def curves(count: int) -> None:
    rng, tables = np.random.default_rng(0), []
    for number in range(count):
        clean = sfi(rng.uniform(1.5e-5, 3e-5), rng.uniform(0.03, 0.1), 15000)
        counts = 1 + np.append(0, rng.poisson(np.diff(clean)).cumsum())
        tables.append(pd.DataFrame({"id": number, "time": range(len(counts)), "count": counts}))
    pd.concat(tables).to_csv("curves.csv", index=False)


def outbreaks(count: int) -> None:
    rng, t = np.random.default_rng(0), np.arange(60)
    burst = (t >= 20) * 50 * np.exp(-rng.uniform(0.2, 1.5, (count, 1)) * np.abs(t - 20))
    values = rng.poisson(rng.uniform(10, 100, (count, 1)) * (1 + burst))
    index = pd.MultiIndex.from_product([range(count), t], names=["id", "time"])
    pd.DataFrame({"count": values.ravel()}, index).to_csv("series.csv")
    pd.DataFrame({"id": range(count), "mood": rng.random(count)}).to_csv("items.csv", index=False)


def graph(nodes: int) -> None:
    """Barabási and Albert's, with sixteen edges for each node; and twenty ordinary seeds."""
    edges = nx.to_pandas_edgelist(nx.barabasi_albert_graph(nodes, 8, seed=0).to_directed())
    edges.to_csv("graph.csv", index=False)
    pd.DataFrame({"node": nodes // 2 + np.arange(20)}).to_csv("seeds.csv", index=False)


def searches(places: int, weeks: int = 678, keywords: int = 8) -> None:
    rng, shape = np.random.default_rng(0), (weeks, places, keywords)
    season = 0.2 * np.sin(2 * np.pi * (np.arange(weeks)[:, None, None] / 52 + rng.random(keywords)))
    level = rng.normal(3, 1, shape[1:]) + rng.normal(0, 0.02, shape).cumsum(0)
    values = np.exp(level + season + rng.normal(0, 0.05, shape))
    levels = pd.date_range("2010-01-03", periods=weeks, freq="7D"), range(places), range(keywords)
    index = pd.MultiIndex.from_product(levels, names=["time", "location", "keyword"])
    pd.DataFrame({"value": values.ravel()}, index).reset_index().to_parquet("searches.parquet")
