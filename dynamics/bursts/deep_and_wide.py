"""The paper's network: text vectors, squeezed to a few units, join the other features, and pass
through both a linear path and a hidden layer."""

from collections.abc import Sequence

import numpy as np
import torch

from spreadcast.models.adam import Adam
from spreadcast.models.torch_setup import one_thread

_BOTTLENECK = 3  # units that a text is squeezed to
_HIDDEN = 16  # units
_MEMBERS = 4  # networks, trained side by side and averaged
_UPDATES = 120  # each on all the rumors
_RATE = 0.02  # of Adam
_PENALTY = 15  # on the squared weights; heavy, since rumors are few


def deep_and_wide(
    known: Sequence[np.ndarray], targets: np.ndarray, new: Sequence[np.ndarray], seed: int
) -> np.ndarray:
    """Learn from the known rumors' (features, vectors), and predict the new ones' targets."""
    feature_count, length = (part.shape[1] for part in known)
    width = feature_count + _BOTTLENECK
    generator = torch.Generator().manual_seed(seed)
    weights = [
        (0.1 * torch.randn(_MEMBERS, *shape, generator=generator)).requires_grad_()
        for shape in ((length, _BOTTLENECK), (width, 2), (width, _HIDDEN), (_HIDDEN, 2))
    ]
    squeeze, wide, hidden, output = weights

    def forward(rumors: Sequence[np.ndarray]) -> torch.Tensor:
        features, vectors = (torch.tensor(part, dtype=torch.float32) for part in rumors)
        squeezed = torch.tanh(vectors @ squeeze / max(length, 1) ** 0.25)
        joined = torch.cat([features.expand(_MEMBERS, -1, -1), squeezed], -1)
        return joined @ wide + torch.relu(joined @ hidden) @ output

    true = torch.tensor(targets, dtype=torch.float32)
    optimiser = Adam(weights, _RATE)
    with one_thread():
        for _ in range(_UPDATES):
            error = (forward(known) - true).square().sum()
            optimiser.descend(error + _PENALTY * sum(each.square().sum() for each in weights))
        return forward(new).mean(0).detach().numpy()
