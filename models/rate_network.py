"""A small network that bends a known rate up or down: log rate = offset + network(features)."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from spreadcast.core.parallel import shards
from spreadcast.models.muon import Muon
from spreadcast.models.torch_setup import one_thread, seeded

_WIDTH = 32
_BATCH = 1024
_LEARNING_RATE = 0.03
_WEIGHT_DECAY = 0.1
_CLIP = 4.0  # standard deviations of a feature
_LEAST_SPREAD = 0.05
_SAMPLED_ROWS = 10_000  # from which the features' scales are taken
_ROWS_AT_ONCE = 16_384


class RateExamples(NamedTuple):
    features: np.ndarray
    outcome: np.ndarray  # a count; or, for odds, 0 or 1
    offset: np.ndarray
    weight: np.ndarray


@dataclass(frozen=True)
class RateNetwork:
    """Its output stays within ± `bound`, however strange the features."""

    layers: nn.Sequential
    mean: np.ndarray
    spread: np.ndarray
    bound: float

    @classmethod
    def fit(
        cls, examples: RateExamples, steps: int, bound: float, seed: int, of_odds: bool = False
    ) -> Self:
        """By Poisson likelihood; or, `of_odds`, by binary cross-entropy."""
        sample = examples.features[:: 1 + len(examples.features) // _SAMPLED_ROWS]
        with seeded(seed):
            layers = nn.Sequential(
                nn.Linear(sample.shape[1], _WIDTH),
                nn.SiLU(),
                nn.Linear(_WIDTH, _WIDTH),
                nn.SiLU(),
                nn.Linear(_WIDTH, 1),
            )
        network = cls(layers, sample.mean(0), np.maximum(sample.std(0), _LEAST_SPREAD), bound)
        features = network._scaled(examples.features)
        outcome, offset, weight = (torch.tensor(c, dtype=torch.float32) for c in examples[1:])
        optimiser = Muon(layers.parameters(), _LEARNING_RATE, _WEIGHT_DECAY)
        generator = torch.Generator().manual_seed(seed)
        normaliser = nn.functional.softplus if of_odds else torch.exp
        with one_thread():
            for step, rows in enumerate(
                torch.randint(len(outcome), (steps, _BATCH), generator=generator)
            ):
                log_rate = network._bend(features[rows]) + offset[rows]
                losses = normaliser(log_rate) - outcome[rows] * log_rate
                optimiser.descend((losses * weight[rows]).mean(), pace=1 - step / steps)
        return network

    def predict(self, features: np.ndarray) -> np.ndarray:
        """What to add to each row's offset."""
        bends = np.empty(len(features))
        with one_thread(), torch.no_grad():
            for rows in shards(len(features), _ROWS_AT_ONCE):
                bends[rows] = self._bend(self._scaled(features[rows])).numpy()
        return bends

    def _scaled(self, features: np.ndarray) -> Tensor:
        scaled = np.clip((features - self.mean) / self.spread, -_CLIP, _CLIP)
        return torch.from_numpy(scaled.astype(np.float32, copy=False))

    def _bend(self, scaled: Tensor) -> Tensor:
        return self.bound * torch.tanh(self.layers(scaled).squeeze(1) / self.bound)
