"""Adam with decoupled weight decay, on torch's fused kernel.

torch.optim's classes import its compiler on first use, which adds about half to a command's time.
"""

from collections.abc import Iterable

import torch
from torch import Tensor
from torch.optim.adamw import adamw


class Adam:
    def __init__(self, weights: Iterable[Tensor], rate: float, weight_decay: float = 0.0) -> None:
        self.weights = list(weights)
        self.rate = rate
        self.weight_decay = weight_decay
        self.means = list(map(torch.zeros_like, self.weights))
        self.squares = list(map(torch.zeros_like, self.weights))
        self.steps = [torch.zeros((), device=weight.device) for weight in self.weights]

    def descend(self, loss: Tensor) -> None:
        self.step(torch.autograd.grad(loss, self.weights, materialize_grads=True))

    def step(self, gradients: Iterable[Tensor]) -> None:
        with torch.no_grad():
            adamw(
                self.weights,
                [gradient.contiguous() for gradient in gradients],
                self.means,
                self.squares,
                [],
                self.steps,
                fused=True,
                amsgrad=False,
                beta1=0.9,
                beta2=0.999,
                lr=self.rate,
                weight_decay=self.weight_decay,
                eps=1e-8,
                maximize=False,
            )
