"""What fitting is worth to a block list, in generated worlds whose true rates are known.

    python benchmarks/block_lists.py

The worlds spread in continuous time, by a simulator that shares no code with the package.
"""

import networkx as nx
import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

import spreadcast

NODES = 600
CASCADES = 200
SEED_SETS = 4
BUDGET = 5
RUNS = 500
OUTSIDE = NODES  # one more node, with an edge to everyone


class World:
    def __init__(self, kind: str) -> None:
        self.rng = np.random.default_rng(0)
        edges = np.array(nx.barabasi_albert_graph(NODES, 3, seed=0).to_directed().edges)
        self.graph = pd.DataFrame(edges, columns=["source", "target"])
        chance, outside = np.full(len(edges), 0.11), np.zeros(NODES)
        if kind in ("some senders are heeded", "and some hear from outside"):
            chance *= self.rng.gamma(0.7, 1 / 0.7, NODES)[edges[:, 0]]
        if kind == "and some hear from outside":
            outside = self.rng.gamma(0.3, 0.005 / 0.3, NODES)
        if kind == "the graph has weights":
            self.graph["weight"] = self.rng.geometric(0.3, len(edges))
            chance = 1 - 0.965 ** self.graph.weight.to_numpy()
        self.edges = np.vstack([edges, np.c_[np.full(NODES, OUTSIDE), np.arange(NODES)]])
        self.chance = np.append(chance, outside)

    def times(self, seeds: list[int], blocked: list[int], rng: np.random.Generator) -> np.ndarray:
        is_live = (rng.random(len(self.edges)) < self.chance) & ~np.isin(self.edges[:, 1], blocked)
        delay = 1 + rng.exponential(np.where(self.edges[:, 0] == OUTSIDE, 2000, 600))
        live = csr_array(
            (delay[is_live], tuple(self.edges[is_live].T.astype("i4"))), (NODES + 1,) * 2
        )
        return dijkstra(live, indices=[*seeds, OUTSIDE], min_only=True)[:NODES]

    def cascades(self) -> pd.DataFrame:
        rows = []
        for cascade in range(CASCADES):
            times = self.times([self.rng.choice(self.graph.source)], [], self.rng)
            start = 1_700_000_000 + 86_400 * cascade
            rows += [(cascade, v, start + times[v]) for v in np.flatnonzero(np.isfinite(times))]
        return pd.DataFrame(rows, columns=["cascade", "user", "time"])

    def reach(self, seeds: list[int], blocked: list[int]) -> float:
        rng = np.random.default_rng(1)  # every list meets the same luck
        return np.mean([np.isfinite(self.times(seeds, blocked, rng)).sum() for _ in range(RUNS)])


def main() -> None:
    kinds = "one chance", "the graph has weights", "some senders are heeded"
    for kind in (*kinds, "and some hear from outside"):
        world = World(kind)
        fitted = spreadcast.Contagion().fit(world.graph, world.cascades())
        unfitted = spreadcast.Contagion().fit(world.graph)
        rows = []
        for _ in range(SEED_SETS):
            seeds = list(world.rng.choice(100, 3, replace=False))
            by_degree = world.graph.source.value_counts().index.drop(seeds)
            lists = {"top degree": list(by_degree[:BUDGET])}
            for name, model in {"unfitted": unfitted, "fitted": fitted}.items():
                lists[name] = model.intervene(seeds, budget=BUDGET).nodes.node.tolist()
            reach = world.reach(seeds, [])
            row = {"reach": reach, "its fitted estimate": fitted.simulate(seeds).reach}
            rows.append(row | {name: reach - world.reach(seeds, lists[name]) for name in lists})
        means = ", ".join(f"{name} {x:.1f}" for name, x in pd.DataFrame(rows).mean().items())
        print(f"{kind}: {means}; by", fitted.parameters_["intervention_model"])


if __name__ == "__main__":
    main()
