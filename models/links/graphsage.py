"""The paper's link model: GraphSAGE and an MLP."""

from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import Self

import numpy as np
import pandas as pd
import safetensors.numpy

from spreadcast.features.links.encoding import Encoded
from spreadcast.models.links.examples import Examples
from spreadcast.models.links.forward import Weights, mean_logits
from spreadcast.models.links.settings import LinkSettings

# It is found by name when it is needed, so that a saved model answers without importing torch.
_TRAINER = "spreadcast.models.links.training:train_networks"


@dataclass(frozen=True)
class GraphSage:
    """A `LinkModel`: the mean logit of networks that differ in their random start and order."""

    networks: list[Weights]

    @classmethod
    def fit(
        cls, examples: Examples, validation: Examples | None, settings: LinkSettings
    ) -> tuple[Self, pd.DataFrame]:
        networks, curve = resolve_name(_TRAINER)(examples, validation, settings)
        return cls(networks), curve

    def continued(self, examples: Examples, settings: LinkSettings) -> Self:
        networks, _ = resolve_name(_TRAINER)(examples, None, settings, self.networks)
        return type(self)(networks)

    def logits(self, encoded: Encoded) -> np.ndarray:
        return mean_logits(self.networks, encoded)

    def save(self, folder: Path, name: str) -> None:
        for member, weights in enumerate(self.networks):
            # The library's own writer would make the file private, whatever the umask.
            (folder / f"{name}-{member}.safetensors").write_bytes(safetensors.numpy.save(weights))

    @classmethod
    def load(cls, folder: Path, name: str) -> Self:
        files = sorted({folder / f"{name}-0.safetensors", *folder.glob(f"{name}-*.safetensors")})
        return cls([safetensors.numpy.load_file(file) for file in files])
