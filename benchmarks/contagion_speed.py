"""IC and LT beside CyNetDiff (`pip install cynetdiff`); UAPE; and fifty seeds on a million edges.

Usage: python benchmarks/contagion_speed.py
"""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
from cynetdiff.utils import networkx_to_ic_model, networkx_to_lt_model

from spreadcast import Contagion


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    began = time.perf_counter()
    result = work()
    return time.perf_counter() - began, result


def peer_reach(model: Any, runs: int) -> float:
    total = 0
    for _ in range(runs):
        model.reset_model()
        model.advance_until_completion()
        total += model.get_num_activated_nodes()
    return total / runs


def beside_cynetdiff(nodes: int) -> None:
    graph = nx.barabasi_albert_graph(nodes, 8, seed=0).to_directed()
    seeds = list(range(nodes // 2, nodes // 2 + 20))
    for model, probability in (("ic", 0.01), ("ic", 0.1), ("lt", 0.5), ("lt", 1.0)):
        if model == "ic":
            peer, numbers = networkx_to_ic_model(graph, activation_prob=probability)
        else:
            nx.set_edge_attributes(
                graph,
                {(u, v): probability / graph.in_degree(v) for u, v in graph.edges},
                "influence",
            )
            peer, numbers = networkx_to_lt_model(graph)
        peer.set_seeds([numbers[seed] for seed in seeds])
        runs = int(20 / timed(partial(peer_reach, peer, 20))[0])  # about a second's worth
        ours = Contagion(model=model, probability=probability, runs=runs).fit(graph)
        ours.simulate(seeds)
        (own, result), (theirs, reach) = (
            timed(partial(ours.simulate, seeds)),
            timed(partial(peer_reach, peer, runs)),
        )
        print(
            f"{nodes:,} nodes, {model} {probability}: {runs / own:,.0f} runs/s, reach "
            f"{result.reach:.1f}; "
            f"CyNetDiff {runs / theirs:,.0f}, reach {reach:.1f}; {theirs / own:.1f} times",
            flush=True,
        )


def random_edges(nodes: int, edges: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "source": (nodes * rng.random(edges) ** 2).astype(int),
            "target": rng.integers(nodes, size=edges),
        }
    )


if __name__ == "__main__":
    for size in (1000, 30_000):
        beside_cynetdiff(size)
    seeds = pd.DataFrame(
        {
            "node": range(69),
            "stance": ["positive", "neutral", "negative"] * 23,
            "topic": np.repeat([*"abc"], 23),
        }
    )
    Contagion(model="uape", runs=1).fit(random_edges(4000, 23_000)).simulate(seeds)
    spent, result = timed(
        lambda: Contagion(model="uape").fit(random_edges(4000, 23_000)).simulate(seeds)
    )
    print(f"UAPE, 1,000 runs: {spent:.1f} s, reach {result.reach:,.0f} over three topics")
    Contagion().fit(random_edges(100, 500)).intervene(action="seed")
    spent, plan = timed(
        lambda: (
            Contagion().fit(random_edges(100_000, 1_000_000)).intervene(budget=50, action="seed")
        )
    )
    print(f"Fifty seeds on a million edges: {spent:.1f} s", plan.effects[:3], sep="\n")
