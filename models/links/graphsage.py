"""The paper's link model: GraphSAGE and an MLP."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
import safetensors.numpy

from spreadcast.features.links.encoding import Encoded
from spreadcast.models.links.examples import Examples
from spreadcast.models.links.network import LinkNetwork
from spreadcast.models.links.settings import LinkSettings
from spreadcast.models.links.training import train_networks
from spreadcast.models.torch_setup import one_thread


@dataclass(frozen=True)
class GraphSage:
    """A `LinkModel`: the mean logit of networks that differ in their random start and order."""

    networks: list[LinkNetwork]

    @classmethod
    def fit(
        cls, examples: Examples, validation: Examples | None, settings: LinkSettings
    ) -> tuple[Self, pd.DataFrame]:
        networks, curve = train_networks(examples, validation, settings)
        return cls(networks), curve

    def logits(self, encoded: Encoded) -> np.ndarray:
        with one_thread():
            data = self.networks[0].prepare(encoded)
            return np.mean([network.logits(data) for network in self.networks], axis=0)

    def save(self, folder: Path, name: str) -> None:
        for member, network in enumerate(self.networks):
            weights = {key: tensor.numpy() for key, tensor in network.state_dict().items()}
            # The library's own writer would make the file private, whatever the umask.
            (folder / f"{name}-{member}.safetensors").write_bytes(safetensors.numpy.save(weights))

    @classmethod
    def load(cls, folder: Path, name: str) -> Self:
        files = sorted({folder / f"{name}-0.safetensors", *folder.glob(f"{name}-*.safetensors")})
        return cls([LinkNetwork.restore(safetensors.numpy.load_file(file)) for file in files])
