"""The link network's forward pass in NumPy, so that answering a question needs no torch.

`network.py` has the equation, and gives the weights their names.
"""

import numpy as np

from spreadcast.core.parallel import one_blas_thread, shards
from spreadcast.features.links.encoding import Encoded
from spreadcast.features.vectors import weighted_sums

Weights = dict[str, np.ndarray]

CLIP = 6.0  # standard deviations, beyond which an input counts no more
_PAIRS_AT_ONCE = 1024  # whose layers fit in a core's cache


def mean_logits(networks: list[Weights], encoded: Encoded) -> np.ndarray:
    """The mean over networks that were trained together, and so scale their inputs alike."""
    total = np.zeros(len(encoded.pairs), np.float32)
    with one_blas_thread(), np.errstate(over="ignore"):
        of_networks = embeddings(networks, encoded)
        for part in shards(len(total), _PAIRS_AT_ONCE):
            pairs = _standardised(encoded.pairs[part], networks[0], "scale_pairs")
            for weights, embedded in zip(networks, of_networks, strict=True):
                source, target = embedded.take(encoded.ends[part].T, axis=0)
                total[part] += _head(weights, np.hstack([source, target, source * target, pairs]))
    return total / len(networks)


def embeddings(networks: list[Weights], encoded: Encoded) -> list[np.ndarray]:
    """Each network's vector of each state. Only those of the pairs' ends are complete."""
    states = _standardised(encoded.states, networks[0], "scale_states")
    is_real = encoded.neighbours > 0
    shares = is_real / np.maximum(is_real.sum(axis=1, keepdims=True), 1).astype(np.float32)
    return [_embed(weights, states, encoded.neighbours, shares) for weights in networks]


def probability(logits: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore"):
        return 1 / (1 + np.exp(-logits))


def _standardised(values: np.ndarray, weights: Weights, name: str) -> np.ndarray:
    scaled = values - weights[f"{name}.mean"]
    scaled *= weights[f"{name}.gain"]
    return np.clip(scaled, -CLIP, CLIP, out=scaled)


def _embed(
    weights: Weights, states: np.ndarray, neighbours: np.ndarray, shares: np.ndarray
) -> np.ndarray:
    if "project.weight" in weights:
        return np.maximum(_linear(weights, "project", states), 0)
    for layer in range(sum(name.endswith("fc_self.weight") for name in weights)):
        messages = states @ weights[f"sage.{layer}.fc_neigh.weight"].T
        states = _linear(weights, f"sage.{layer}.fc_self", states)
        states += weighted_sums(messages, neighbours, shares)
        np.maximum(states, 0, out=states)
    return states


def _head(weights: Weights, inputs: np.ndarray) -> np.ndarray:
    hidden = _silu(_linear(weights, "head.0", inputs))
    hidden = _silu(_linear(weights, "head.2", hidden))
    return _linear(weights, "head.4", hidden)[:, 0]


def _linear(weights: Weights, name: str, inputs: np.ndarray) -> np.ndarray:
    outputs = inputs @ weights[f"{name}.weight"].T
    outputs += weights[f"{name}.bias"]
    return outputs


def _silu(values: np.ndarray) -> np.ndarray:
    divisor = np.negative(values)
    np.exp(divisor, out=divisor)
    divisor += 1
    return np.divide(values, divisor, out=divisor)
