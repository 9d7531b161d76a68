"""Muon (Jordan et al., 2024): momentum whose every direction is scaled to the same length.

History features are nearly collinear, so Adam creeps along the directions that tell them apart.
torch's own Muon works in 16 bits, which is slow on a CPU.
"""

from collections.abc import Iterable

import torch
from torch import Tensor

from spreadcast.models.adam import Adam

_MOMENTUM = 0.9
_NEWTON_SCHULZ_STEPS = 4
_LINEAR, _CUBIC, _QUINTIC = 3.4445, -4.775, 2.0315  # the published polynomial
_ADAM_RATE_SHARE = 0.15  # for biases and the output, which have no directions to balance


class Muon:
    def __init__(self, weights: Iterable[Tensor], rate: float, weight_decay: float) -> None:
        weights = list(weights)
        self.rate = rate
        self.weight_decay = weight_decay
        self.matrices = [weight for weight in weights if _is_matrix(weight)]
        self.momenta = list(map(torch.zeros_like, self.matrices))
        vectors = [weight for weight in weights if not _is_matrix(weight)]
        self.adam = Adam(vectors, _ADAM_RATE_SHARE * rate, weight_decay)

    def descend(self, loss: Tensor, pace: float = 1.0) -> None:
        """Take one step, at `pace` times the rate."""
        rate = pace * self.rate
        self.adam.rate = _ADAM_RATE_SHARE * rate
        weights = [*self.matrices, *self.adam.weights]
        gradients = torch.autograd.grad(loss, weights, materialize_grads=True)
        self.adam.step(gradients[len(self.matrices) :])
        with torch.no_grad():
            for matrix, mean, gradient in zip(self.matrices, self.momenta, gradients, strict=False):
                mean.lerp_(gradient, 1 - _MOMENTUM)
                direction = orthogonalised(gradient.lerp(mean, _MOMENTUM))
                matrix.mul_(1 - rate * self.weight_decay).sub_(direction, alpha=rate)


def orthogonalised(matrix: Tensor) -> Tensor:
    """The matrix with its singular values brought near 1."""
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(_NEWTON_SCHULZ_STEPS):
        gram = matrix @ matrix.T
        polynomial = torch.addmm(gram, gram, gram, beta=_CUBIC, alpha=_QUINTIC)
        matrix = torch.addmm(matrix, polynomial, matrix, beta=_LINEAR)
    return matrix


def _is_matrix(weight: Tensor) -> bool:
    return weight.ndim == 2 and min(weight.shape) > 1
