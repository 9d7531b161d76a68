"""The paper's three regressors of (peak, attenuation), and the mean beside them.

Each takes standardised features and text vectors, and is fitted afresh for each question: the
data are small, and a fold's scalers and bottleneck then cannot leak into another.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from sklearn.linear_model import RidgeCV
from sklearn.tree import DecisionTreeRegressor

_BOTTLENECK, _HIDDEN, _STEPS, _MEMBERS = 3, 16, 120, 4


class Rumors(NamedTuple):
    features: np.ndarray
    vectors: np.ndarray

    def take(self, rows: np.ndarray) -> "Rumors":
        return Rumors(self.features[rows], self.vectors[rows])


def standardised(known: np.ndarray, asked: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """By the known rows' mean and spread. A missing value becomes the mean."""
    masked = np.ma.masked_invalid(known)
    mean, spread = masked.mean(axis=0).filled(0), masked.std(axis=0).filled(0)
    gain = (spread > 1e-9) / np.maximum(spread, 1e-9)
    first, second = (np.nan_to_num((rows - mean) * gain).clip(-5, 5) for rows in (known, asked))
    return first, second


def linear(features: np.ndarray, targets: np.ndarray) -> RidgeCV:
    return RidgeCV(np.geomspace(0.1, 1e4, 16), alpha_per_target=True).fit(features, targets)


def tree(features: np.ndarray, target: np.ndarray, seed: int) -> DecisionTreeRegressor:
    leaf = max(3, len(target) // 12)
    return DecisionTreeRegressor(max_depth=3, min_samples_leaf=leaf, random_state=seed).fit(
        features, target
    )


def _deep_and_wide(known: Rumors, targets: np.ndarray, asked: Rumors, seed: int) -> np.ndarray:
    """Text vectors squeezed to three units join the features: a linear path and a hidden layer."""
    import torch

    from spreadcast.models.adam import Adam
    from spreadcast.models.torch_setup import one_thread

    generator = torch.Generator().manual_seed(seed)
    width, length = known.features.shape[1] + _BOTTLENECK, known.vectors.shape[1]
    shapes = (length, _BOTTLENECK), (width, 2), (width, _HIDDEN), (_HIDDEN, 2)
    weights = [
        (0.1 * torch.randn(_MEMBERS, *shape, generator=generator)).requires_grad_()
        for shape in shapes
    ]

    def forward(rumors: Rumors) -> torch.Tensor:
        features, vectors = (torch.tensor(part, dtype=torch.float32) for part in rumors)
        squeezed = torch.tanh(vectors @ weights[0] / max(length, 1) ** 0.25)
        joined = torch.cat([features.expand(_MEMBERS, -1, -1), squeezed], -1)
        return joined @ weights[1] + torch.relu(joined @ weights[2]) @ weights[3]

    with one_thread():
        optimiser, wanted = Adam(weights, 0.02), torch.tensor(targets, dtype=torch.float32)
        for _ in range(_STEPS):
            optimiser.descend(
                (forward(known) - wanted).square().sum()
                + 15 * sum(w.square().sum() for w in weights)
            )
        return forward(asked).mean(0).detach().numpy()


REGRESSORS: dict[str, Callable[[Rumors, np.ndarray, Rumors, int], np.ndarray]] = {
    "mean": lambda known, targets, asked, seed: np.zeros((len(asked.features), 2)),
    "linear": lambda known, targets, asked, seed: linear(known.features, targets).predict(
        asked.features
    ),
    "cart": lambda known, targets, asked, seed: np.column_stack(
        [tree(known.features, target, seed).predict(asked.features) for target in targets.T]
    ),
    "deep-and-wide": _deep_and_wide,
}


def regress(name: str, known: Rumors, targets: np.ndarray, asked: Rumors, seed: int) -> np.ndarray:
    mean, spread = targets.mean(axis=0), np.maximum(targets.std(axis=0), 1e-9)
    scaled_known, scaled_asked = zip(*map(standardised, known, asked), strict=True)
    return mean + spread * REGRESSORS[name](
        Rumors(*scaled_known), (targets - mean) / spread, Rumors(*scaled_asked), seed
    )
