"""The link network: GraphSAGE over node states, then an MLP over the pair.

logit(u, v) = MLP([h_u, h_v, h_u * h_v, pair features])
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from spreadcast.features.links.encoding import Encoded
from spreadcast.models.links.forward import CLIP, Weights
from spreadcast.models.links.sage import DglSageLayer, SageLayer

WIDTH = 24, 64  # of an embedding, and of the MLP's first layer
_SAMPLED_ROWS = 10_000  # from which the inputs' scales are taken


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
        sample = values[:: max(1, len(values) // _SAMPLED_ROWS)]
        spread = sample.std(axis=0, dtype=np.float64)
        self.mean.copy_(torch.from_numpy(sample.mean(axis=0, dtype=np.float64)))
        # A feature that never varied in training has untrained weights, and is switched off.
        self.gain.copy_(torch.from_numpy((spread > 1e-6) / np.maximum(spread, 0.05)))

    def forward(self, values: np.ndarray) -> Tensor:
        """The values are overwritten, since a copy would double the examples' memory."""
        tensor = torch.from_numpy(values).to(self.mean.device)
        return tensor.sub_(self.mean).mul_(self.gain).clamp_(-CLIP, CLIP)


class LinkNetwork(nn.Module):
    def __init__(
        self,
        node_size: int,
        pair_size: int,
        layers: int,
        backend: str = "native",
    ) -> None:
        super().__init__()
        self.scale_states, self.scale_pairs = Standardiser(node_size), Standardiser(pair_size)
        embedding, hidden = WIDTH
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

    def prepare(self, encoded: Encoded) -> Batchable:
        states = self.scale_states(encoded.states)
        ends, neighbours = (
            torch.from_numpy(rows).to(states.device) for rows in (encoded.ends, encoded.neighbours)
        )
        return Batchable(self.scale_pairs(encoded.pairs), ends.long(), states, neighbours)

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

    def forward(self, data: Batchable, batch: Tensor, scale: Tensor) -> Tensor:
        """Logits of some pairs, with their two embeddings multiplied by `scale` for dropout."""
        rows, scale = data.ends.index_select(0, batch).flatten(), scale.flatten()
        kept = scale.nonzero().squeeze(1)  # the others need not be computed
        embedded = self.embed(data, rows[kept]) * scale[kept, None]
        ends = embedded.new_zeros(len(rows), embedded.shape[1]).index_copy(0, kept, embedded)
        source, target = ends.view(len(batch), 2, -1).unbind(1)
        pairs = data.pairs.index_select(0, batch)
        return self.head(torch.cat([source, target, source * target, pairs], 1)).squeeze(1)

    def weights(self) -> Weights:
        """A copy of the weights, as they are saved and as `forward.py` reads them."""
        return {name: tensor.cpu().numpy().copy() for name, tensor in self.state_dict().items()}
