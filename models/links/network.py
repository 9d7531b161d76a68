"""The link network: GraphSAGE over node states, then an MLP over the pair.

logit(u, v) = MLP([h_u, h_v, h_u * h_v, pair features])
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from spreadcast.features.links.encoding import Encoded
from spreadcast.models.links.sage import DglSageLayer, SageLayer
from spreadcast.models.torch_setup import seeded

WIDTH = 32, 128  # of an embedding, and of the MLP's first layer
_CLIP = 6.0


class Batchable(NamedTuple):
    """An Encoded, standardised and on the network's device."""

    pairs: Tensor
    ends: Tensor
    states: Tensor
    neighbours: Tensor


class Standardiser(nn.Module):
    def __init__(self, size: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(size))
        self.register_buffer("gain", torch.ones(size))

    def fit(self, values: np.ndarray) -> None:
        sample = values[:: max(1, len(values) // 20_000)]
        spread = sample.std(axis=0, dtype=np.float64)
        self.mean.copy_(torch.from_numpy(sample.mean(axis=0, dtype=np.float64)))
        # A feature that never varied in training has untrained weights, and is switched off.
        self.gain.copy_(torch.from_numpy((spread > 1e-6) / np.maximum(spread, 0.05)))

    def forward(self, values: np.ndarray, in_place: bool) -> Tensor:
        tensor = torch.from_numpy(values).to(self.mean.device)
        centred = tensor.sub_(self.mean) if in_place else tensor - self.mean
        return centred.mul_(self.gain).clamp_(-_CLIP, _CLIP)


class LinkNetwork(nn.Module):
    def __init__(
        self,
        node_size: int,
        pair_size: int,
        layers: int,
        backend: str = "native",
        width: tuple[int, int] = WIDTH,
    ) -> None:
        super().__init__()
        self.scale_states, self.scale_pairs = Standardiser(node_size), Standardiser(pair_size)
        embedding, hidden = width
        layer = DglSageLayer if backend == "dgl" else SageLayer
        sizes = [node_size, *[embedding] * layers]
        self.sage = nn.ModuleList(layer(size, embedding) for size in sizes[:-1])
        self.project = None if layers else nn.Linear(node_size, embedding)
        self.head = nn.Sequential(
            nn.Linear(3 * embedding + pair_size, hidden),
            nn.SiLU(),
            nn.Linear(hidden, hidden // 2),
            nn.SiLU(),
            nn.Linear(hidden // 2, 1),
        )

    @classmethod
    def restore(cls, weights: dict[str, np.ndarray]) -> "LinkNetwork":
        """From saved weights of either back end, which give the sizes too."""
        node_size, pair_size = (len(weights[f"scale_{part}.mean"]) for part in ("states", "pairs"))
        layers = sum(name.endswith("fc_self.weight") for name in weights)
        hidden, inputs = weights["head.0.weight"].shape
        with seeded(0):
            network = cls(node_size, pair_size, layers, width=((inputs - pair_size) // 3, hidden))
        network.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
        return network

    def prepare(self, encoded: Encoded, in_place: bool = False) -> Batchable:
        states = self.scale_states(encoded.states, in_place)
        ends, neighbours = (
            torch.from_numpy(rows).to(states.device) for rows in (encoded.ends, encoded.neighbours)
        )
        return Batchable(self.scale_pairs(encoded.pairs, in_place), ends.long(), states, neighbours)

    def embed(self, data: Batchable, rows: Tensor, depth: int | None = None) -> Tensor:
        """The output of `depth` layers, by default all, for some states."""
        if self.project is not None:
            return self.project(data.states.index_select(0, rows)).relu()
        depth = depth or len(self.sage)
        neighbours = data.neighbours.index_select(0, rows).long()
        if depth == 1:
            return self.sage[0](data.states, rows, neighbours).relu()
        wanted = torch.cat([rows.new_zeros(1), rows, neighbours.flatten()])
        needed, place = torch.unique(wanted, return_inverse=True)
        rows, neighbours = place[1 : len(rows) + 1], place[len(rows) + 1 :].view_as(neighbours)
        return self.sage[depth - 1](self.embed(data, needed, depth - 1), rows, neighbours).relu()

    def join(self, ends: Tensor, pairs: Tensor) -> Tensor:
        """Logits from (pairs, 2, size) embeddings and the pair features."""
        source, target = ends.unbind(1)
        return self.head(torch.cat([source, target, source * target, pairs], 1)).squeeze(1)

    def forward(self, data: Batchable, batch: Tensor, scale: Tensor) -> Tensor:
        """Logits of some pairs, with their two embeddings multiplied by `scale` for dropout."""
        ends = self.embed(data, data.ends.index_select(0, batch).flatten()).view(len(batch), 2, -1)
        return self.join(ends * scale, data.pairs.index_select(0, batch))

    @torch.no_grad()
    def logits(self, data: Batchable) -> np.ndarray:
        """For all pairs, embedding each state once."""
        rows, place = torch.unique(data.ends, return_inverse=True)
        embedded = torch.cat([self.embed(data, part) for part in rows.split(16_384)])
        parts = zip(place.split(2048), data.pairs.split(2048), strict=True)
        return torch.cat([self.join(embedded[ends], pairs) for ends, pairs in parts]).cpu().numpy()
