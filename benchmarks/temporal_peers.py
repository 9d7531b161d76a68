"""Our whole DyGLib fit and test beside TPNet (tgm-lib) and TGN (PyG), given 20 times as long.

Usage: python benchmarks/temporal_peers.py PEER_PYTHON ml_uci.csv
PEER_PYTHON is an environment with `pip install tgm-lib torch_geometric scikit-learn pandas`.

The peers run under our training loop with DyGLib's sizes, split and random negatives. They hold
no node out, and their evaluation is not timed, both of which favour them.
"""

import json
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import torch
from sklearn.metrics import average_precision_score
from torch import Tensor, nn

BATCH, RATE, SIZE, TIME_SIZE, ALLOWANCE = 200, 1e-4, 172, 100, 20


class Head(nn.Sequential):
    def __init__(self) -> None:
        super().__init__(nn.Linear(2 * SIZE, SIZE), nn.ReLU(), nn.Linear(SIZE, 1), nn.Flatten(0))


class Tpnet(nn.Module):
    def __init__(self, nodes: int, times: Tensor) -> None:
        from tgm.nn import RandomProjectionModule, TPNet

        super().__init__()
        self.walks = RandomProjectionModule(
            nodes, 3, 1e-7, 0.0, use_matrix=False, num_edges=len(times), dim_factor=10
        )
        self.encoder = TPNet(1, 1, TIME_SIZE, SIZE, 20, random_projections=self.walks)
        self.head, self.nodes = Head(), nodes

    def reset(self) -> None:
        self.walks.reset_random_projections()
        self.recent, self.when = np.full((self.nodes, 20), -1), np.zeros((self.nodes, 20), np.int64)

    def forward(self, source: Tensor, target: Tensor, now: Tensor) -> Tensor:
        ends = torch.cat([source, target])
        recent, when = torch.from_numpy(self.recent)[ends], torch.from_numpy(self.when)[ends]
        blank = torch.zeros(self.nodes, 1), torch.zeros(*recent.shape, 1)
        pair = self.encoder(blank[0], torch.stack([source, target]), now, recent, when, blank[1])
        return self.head(torch.cat(pair, 1))

    def observe(self, source: Tensor, target: Tensor, now: Tensor) -> None:
        self.walks.update(source, target, now)
        for u, v, t in zip(source.tolist(), target.tolist(), now.tolist(), strict=True):
            for node, other in ((u, v), (v, u)):
                self.recent[node], self.when[node] = (
                    [*self.recent[node, 1:], other],
                    [*self.when[node, 1:], t],
                )


class Tgn(nn.Module):
    def __init__(self, nodes: int, times: Tensor) -> None:
        from torch_geometric.nn import TransformerConv
        from torch_geometric.nn.models import tgn

        super().__init__()
        message = tgn.IdentityMessage(1, SIZE, TIME_SIZE)
        self.memory = tgn.TGNMemory(nodes, 1, SIZE, TIME_SIZE, message, tgn.LastAggregator())
        self.attention = TransformerConv(SIZE, SIZE // 2, heads=2, dropout=0.1, edge_dim=TIME_SIZE)
        self.recent, self.head, self.times = tgn.LastNeighborLoader(nodes, 10), Head(), times

    def reset(self) -> None:
        self.memory.reset_state()
        self.recent.reset_state()

    def forward(self, source: Tensor, target: Tensor, _: Tensor) -> Tensor:
        nodes, edges, events = self.recent(torch.cat([source, target]).unique())
        state, updated = self.memory(nodes)
        ages = self.memory.time_enc((updated[edges[0]] - self.times[events]).float())
        state = self.attention(state, edges, ages)
        return self.head(
            torch.cat([state[torch.searchsorted(nodes, end)] for end in (source, target)], 1)
        )

    def observe(self, source: Tensor, target: Tensor, now: Tensor) -> None:
        self.memory.update_state(source, target, now, torch.zeros(len(source), 1))
        self.memory.detach()
        self.recent.insert(source, target)


def train_peer(name: str, path: str, allowed: float) -> None:
    source, target, times = torch.tensor(pd.read_csv(path)[["u", "i", "ts"]].to_numpy(np.int64)).T
    cuts = np.searchsorted(times, np.quantile(times, [0.7, 0.85]), "right").tolist()
    train, validation, test = torch.arange(len(times)).tensor_split(cuts)
    torch.manual_seed(0)
    model = {"TPNet": Tpnet, "TGN": Tgn}[name](int(max(source.max(), target.max())) + 1, times)
    optimiser, pool = torch.optim.Adam(model.parameters(), RATE), target.unique()

    def go_through(events: Tensor, learn: bool) -> float:
        model.train(learn)
        scores = []
        for batch in events.split(BATCH):
            targets = torch.cat([target[batch], pool[torch.randint(len(pool), batch.shape)]])
            label = (torch.arange(len(targets)) < len(batch)).float()
            with torch.set_grad_enabled(learn):
                logits = model(source[batch].repeat(2), targets, times[batch].repeat(2))
            if learn:
                optimiser.zero_grad()
                nn.functional.binary_cross_entropy_with_logits(logits, label).backward()
                optimiser.step()
            else:
                scores.append(average_precision_score(label, logits))
            with torch.no_grad():
                model.observe(source[batch], target[batch], times[batch])
        return float(np.mean(scores)) if scores else np.nan

    spent = 0.0
    while spent < allowed:
        began = time.perf_counter()
        model.reset()
        go_through(train, learn=True)
        spent += time.perf_counter() - began
        scores = go_through(validation, learn=False), go_through(test, learn=False)
        print(
            f"{name}: {spent:.0f} s of training, validation AP {scores[0]:.4f}, test AP "
            f"{scores[1]:.4f}",
            flush=True,
        )


if __name__ == "__main__":
    if sys.argv[1] == "peer":
        train_peer(sys.argv[2], sys.argv[3], float(sys.argv[4]))
    else:
        from timing import SPREADCAST, cost

        ours = cost(*SPREADCAST, "benchmark", sys.argv[2], "--json")
        print(
            f"spreadcast: {ours}, test AP {json.loads(ours.output)['random']['ap']:.4f}", flush=True
        )
        for peer in ("TPNet", "TGN"):
            subprocess.run(
                [sys.argv[1], __file__, "peer", peer, sys.argv[2], str(ALLOWANCE * ours.seconds)],
                check=True,
            )
