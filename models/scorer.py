"""The one scorer: log odds of a link, for (source, target, as-of time)."""

from dataclasses import dataclass

import numpy as np

from spreadcast.features.inputs import Encoded, Features, Recipe
from spreadcast.graphs.pairs import split_keys
from spreadcast.models.network import LinkNetwork
from spreadcast.models.torch_setup import one_thread
from spreadcast.tables.parallel import distribute, shards

_SHARD_PAIRS = 16_384


@dataclass(frozen=True)
class LinkScorer:
    """The mean logit of a few networks that differ only in their random start and order."""

    networks: list[LinkNetwork]
    recipe: Recipe

    def logits(
        self,
        features: Features,
        keys: np.ndarray,
        origin: float,
        jobs: int | None,
        moments: np.ndarray | None = None,
    ) -> np.ndarray:
        """For the window after `origin`, or for an event at each pair's later moment."""
        keys = features.pairs.canonical(keys)
        order = np.argsort(keys, kind="stable") if moments is None else np.lexsort((keys, moments))

        def score(shard: slice) -> np.ndarray:
            rows = order[shard]
            at = None if moments is None else moments[rows]
            return self.score_encoded(
                features.encode(*split_keys(keys[rows]), origin, self.recipe, at)
            )

        logits = np.empty(len(keys), np.float32)
        parts = shards(len(keys), _SHARD_PAIRS)
        for shard, values in zip(parts, distribute(score, parts, jobs), strict=True):
            logits[order[shard]] = values
        return logits

    def score_encoded(self, encoded: Encoded) -> np.ndarray:
        with one_thread():
            data = self.networks[0].prepare(encoded)
            return np.mean([network.logits(data) for network in self.networks], axis=0)
