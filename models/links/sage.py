"""GraphSAGE's mean layer (Hamilton, Ying and Leskovec, 2017).

    h'_v = W_self h_v + W_neighbours · mean(h_u for sampled neighbours u of v) + b

Shapes: `h` (rows, inputs), `rows` (n,), `neighbours` (n, k), the result (n, outputs). Row 0 of
`h` is padding, and is left out of each mean.
"""

import torch
from torch import Tensor, nn

from spreadcast.core.extras import import_extra


class SageLayer(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.fc_self = nn.Linear(inputs, outputs)
        self.fc_neigh = nn.Linear(inputs, outputs, bias=False)

    def forward(self, h: Tensor, rows: Tensor, neighbours: Tensor) -> Tensor:
        real = neighbours > 0
        counts = real.sum(1)
        mean = nn.functional.embedding_bag(
            neighbours[real], h, counts.cumsum(0) - counts, mode="sum"
        )
        return (
            self.fc_self(h.index_select(0, rows)) + self.fc_neigh(mean) / counts.clamp(1)[:, None]
        )


class DglSageLayer(nn.Module):
    """The same layer, with the same parameter names, computed by DGL's SAGEConv."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        convolution = import_extra("dgl.nn.pytorch", "paper").SAGEConv(inputs, outputs, "mean")
        self.fc_self, self.fc_neigh = convolution.fc_self, convolution.fc_neigh
        self._convolve = convolution.forward

    def forward(self, h: Tensor, rows: Tensor, neighbours: Tensor) -> Tensor:
        receivers, slots = neighbours.nonzero(as_tuple=True)
        used, senders = torch.unique(neighbours[receivers, slots].long(), return_inverse=True)
        block = import_extra("dgl", "paper").create_block(
            (senders, receivers), len(used), len(rows)
        )
        return self._convolve(block, (h.index_select(0, used), h.index_select(0, rows)))
