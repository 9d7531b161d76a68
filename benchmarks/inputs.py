"""Seeded inputs for the timings. Each function writes its files into the current folder."""

import shutil
import subprocess
from pathlib import Path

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


def college(_: int) -> None:
    shutil.copy(sample_path(), "log.csv.gz")


def trained_run(events: int) -> None:
    """Also a tenth as many pairs to score, and the latest hundredth of the events as an update."""
    table, cut = generate_log(events), events - events // 100
    write_csv(table[:cut], Path("log.csv"))
    write_csv(table[cut:], Path("today.csv"))
    write_csv(table.select(["source", "target"])[: events // 10], Path("pairs.csv"))
    for stage in ("ingest log.csv --out run", "features run", "train run --examples 5000"):
        subprocess.run([*SPREADCAST, *stage.split()], check=True, capture_output=True)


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
