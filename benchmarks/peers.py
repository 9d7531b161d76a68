"""The same jobs done with other tools, the way that their manuals suggest."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd


def read_log() -> pd.DataFrame:
    table = pd.read_csv("log.csv")
    codes, _ = pd.factorize(pd.concat([table.source, table.target]))
    table["source"], table["target"] = codes[: len(table)], codes[len(table) :]
    return table.sort_values("time", kind="stable")


def read_tweets() -> pd.DataFrame:
    """Typed events from reposts, replies and mentions, each with its story."""
    tweets = pd.read_json("tweets.jsonl", lines=True, dtype=False, convert_dates=False)
    author, original = tweets.user.str["id_str"], tweets.retweeted_status.dropna()
    time = pd.to_datetime(tweets.created_at, format="%a %b %d %H:%M:%S %z %Y")
    story = original.str["id_str"].combine_first(tweets.in_reply_to_status_id_str)
    posts = pd.DataFrame({"author": author, "time": time, "story": story.fillna(tweets.id_str)})
    named = tweets.entities.drop(original.index).str["user_mentions"].explode().dropna()
    others = {
        "repost": original.str["user"].str["id_str"],
        "reply": tweets.in_reply_to_user_id_str.dropna(),
        "mention": named.str["id"].astype(str),
    }
    events = pd.concat(
        other.to_frame("other").join(posts).assign(type=kind) for kind, other in others.items()
    )
    is_mention = events.type == "mention"
    source = events.author.where(is_mention, events.other.to_numpy())
    target = events.other.where(is_mention, events.author.to_numpy())
    codes, _ = pd.factorize(pd.concat([source, target]))
    events["source"], events["target"] = codes[: len(events)], codes[len(events) :]
    return events.sort_values("time", kind="stable")


def entropy_by_window(window: float = 14 * 86400, alpha: float = 0.6) -> list[float]:
    import networkx as nx

    table, totals = pd.read_csv("log.csv"), []
    for _, events in table.groupby((table.time - table.time.min()) // window):
        graph = nx.from_pandas_edgelist(events)
        degree = dict(graph.degree)
        weights = ([degree[near] for near in graph[node]] for node in graph)
        totals.append(sum(np.log(sum(w**alpha for w in ws) / sum(ws) ** alpha) for ws in weights))
    return [total / (1 - alpha) for total in totals]


def node_vectors() -> Any:
    from pecanpy.pecanpy import FirstOrderUnweighted

    edges = pd.read_csv("log.csv")[["source", "target"]].drop_duplicates()
    edges.to_csv("edges.tsv", sep="\t", header=False, index=False)
    graph = FirstOrderUnweighted(workers=2)
    graph.read_edg("edges.tsv", weighted=False, directed=False)
    return graph.embed(dim=64, num_walks=10, walk_length=80, window_size=10)


def sfi(beta: float, alpha: float, pool: float, f0: float = 1) -> np.ndarray:
    from scipy.integrate import odeint

    def rates(state: np.ndarray, _: float) -> list[float]:
        flow = beta * state[0] * state[1]
        return [-flow, flow - alpha * state[1], flow]

    return odeint(rates, [pool, f0, 1], np.arange(50.0), rtol=1e-9)[:, 2]


def fit_curves() -> list[np.ndarray]:
    """From one start that a careful user would choose, and without intervals."""
    from scipy.optimize import least_squares

    def fit(counts: np.ndarray) -> np.ndarray:
        start = np.log([0.2 / counts[-1], 0.1, 1.5 * counts[-1], 1])
        return np.exp(least_squares(lambda x: sfi(*np.exp(x)) - counts, start).x)

    return [fit(curve.to_numpy()) for _, curve in pd.read_csv("curves.csv").groupby("id")["count"]]


def fit_bursts() -> list[np.ndarray]:
    from scipy.optimize import curve_fit
    from scipy.signal import find_peaks

    def decay(t: np.ndarray, a: float, b: float, c: float) -> np.ndarray:
        return np.exp(a * t + b) + c

    found = []
    for _, series in pd.read_csv("series.csv").groupby("id")["count"]:
        y = series.to_numpy(float)
        for top in find_peaks(y, prominence=3 * np.median(y))[0]:
            start = -0.5, np.log(y[top]), np.median(y)
            found.append(curve_fit(decay, np.arange(len(y) - top), y[top:], start)[0])
    return found


def cascade_runs(model: str, runs: int) -> Callable[[], float]:
    import networkx as nx
    from cynetdiff.utils import networkx_to_ic_model, networkx_to_lt_model

    graph = nx.from_pandas_edgelist(pd.read_csv("graph.csv"), create_using=nx.DiGraph)
    if model == "ic":
        peer, numbers = networkx_to_ic_model(graph, activation_prob=0.05)
    else:
        peer, numbers = networkx_to_lt_model(graph)
    peer.set_seeds([numbers[seed] for seed in pd.read_csv("seeds.csv").node])

    def mean_reach() -> float:
        total = 0
        for _ in range(runs):
            peer.reset_model()
            peer.advance_until_completion()
            total += peer.get_num_activated_nodes()
        return total / runs

    return mean_reach


def smooth_trends() -> list[np.ndarray]:
    """Holt-Winters with a damped trend, for each series alone and without intervals."""
    from statsmodels.tsa.holtwinters import ExponentialSmoothing

    series = pd.read_parquet("searches.parquet").groupby(["location", "keyword"]).value
    options = {"trend": "add", "damped_trend": True, "seasonal": "add", "seasonal_periods": 52}
    return [ExponentialSmoothing(y.to_numpy(), **options).fit().forecast(52) for _, y in series]
