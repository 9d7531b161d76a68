"""Groups of places with like dynamics: UMAP of reaction terms, k-means, description length."""

import numpy as np
import pandas as pd
from scipy.cluster.vq import kmeans, vq
from scipy.spatial import KDTree

from spreadcast.core.kernels import kernel
from spreadcast.features.node2vec.walks import advance, below

_MOST_GROUPS, _NEIGHBOURS, _EPOCHS, _NEGATIVES = 6, 8, 200, 5
_PARAMETER_BITS, _MOVES, _REWEIGHINGS = 32, 4, 3
_PRECISION = 0.003  # of twice a series' mean; a better fit than this saves no bits
_A, _B = 1.577, 0.895  # UMAP's curve for a least distance of 0.1


class Reaction:
    """Lotka-Volterra is linear in a and in m = a·c / b:  Δx_j = a_j x_j - Σ_k m_jk x_j x_k.

    So each place's sums of products are all that a least-squares fit of any group needs.
    """

    def __init__(self, x: np.ndarray, weights: np.ndarray | None = None) -> None:
        steps, places, keywords = x.shape
        before, change = x[:-1].transpose(1, 0, 2), np.diff(x, axis=0).transpose(1, 0, 2)
        drivers = np.dstack([np.ones((places, steps - 1, 1)), -before])
        self.count, errors = steps - 1, change
        # Spikes would rule a plain fit, so each round weighs down what the last one missed by far.
        for _ in range(_REWEIGHINGS):
            usual = np.maximum(np.median(np.abs(errors), axis=1, keepdims=True), _PRECISION)
            trust = (1 if weights is None else weights[:, None]) / (
                1 + (errors / (4 * usual)) ** 2
            ) ** 2
            self.gram = np.stack(
                [
                    (drivers * (trust * before**2)[..., [j]]).transpose(0, 2, 1) @ drivers
                    for j in range(keywords)
                ],
                1,
            )
            self.moment = (trust * before * change).transpose(0, 2, 1) @ drivers
            self.square = (trust * change**2).sum(axis=1)
            errors = change - before * (drivers @ self.solve(np.arange(places)).transpose(0, 2, 1))

    def solve(self, groups: np.ndarray, ridge: float = 1e-5) -> np.ndarray:
        """(places, keywords, 1 + keywords): a, then m, shared within each group."""
        members = np.eye(groups.max() + 1)[groups].T if len(set(groups)) < len(groups) else None
        gram, moment = (
            a if members is None else np.tensordot(members, a, 1) for a in (self.gram, self.moment)
        )
        damping = (ridge * np.einsum("...ii", gram) + 1e-12)[..., None, None] * np.eye(
            gram.shape[-1]
        )
        solved = np.linalg.solve(gram + damping, moment[..., None])[..., 0]
        return solved if members is None else solved[groups]

    def errors(self, terms: np.ndarray) -> np.ndarray:
        """Each series' sum of squared residuals under some terms."""
        return (
            self.square
            - 2 * (terms * self.moment).sum(-1)
            + (terms[..., None, :] @ self.gram @ terms[..., None])[..., 0, 0]
        )

    def settled(self, groups: np.ndarray) -> np.ndarray:
        """Move each place to the group whose terms fit it best."""
        for _ in range(_MOVES):
            shared = self.solve(groups)[np.unique(groups, return_index=True)[1]]
            best = np.argmin(
                [np.log(self.errors(terms).clip(1e-12)).sum(axis=1) for terms in shared], axis=0
            )
            groups = pd.factorize(best)[0]
        return groups

    def description_bits(self, groups: np.ndarray) -> float:
        """The residuals' Gaussian code, 32 bits a parameter, and each place's group."""
        terms, count = self.solve(groups), groups.max() + 1
        error = self.errors(terms)
        residual = (
            self.count
            / 2
            * np.log2(error[self.square > 0].clip(0) / self.count + _PRECISION**2).sum()
        )
        parameters = count * terms[0].size + count * (count - 1) * terms.shape[1]
        return float(
            residual
            + parameters * (_PARAMETER_BITS + np.log2(parameters))
            + len(groups) * np.log2(count)
        )


def group_places(reaction: Reaction, seed: int) -> np.ndarray:
    places = len(reaction.square)
    options = [np.zeros(places, int)]
    if places >= 2:
        terms = reaction.solve(np.arange(places), ridge=1e-4).reshape(places, -1)
        ranks = np.tanh((terms - np.median(terms, axis=0)) / (2 * terms.std() + 1e-12))
        points = umap(ranks, seed) if places > 4 else ranks
        for count in range(2, min(_MOST_GROUPS, len(np.unique(points, axis=0))) + 1):
            labels = vq(points, kmeans(points, count, 10, seed=seed)[0])[0]
            options.append(reaction.settled(labels))
    return min(options, key=reaction.description_bits)


def umap(points: np.ndarray, seed: int) -> np.ndarray:
    """Two dimensions, by McInnes, Healy and Melville's method (2018).

    umap-learn compiles itself on every import, which takes longer than a whole forecast.
    """
    count = min(_NEIGHBOURS, len(points) // 2)
    distance, neighbour = (part[:, 1:] for part in KDTree(points).query(points, count + 1))
    excess, low, high = (
        distance - distance[:, :1],
        np.zeros((len(points), 1)),
        np.full((len(points), 1), distance.max() * 10 + 1e-9),
    )
    for _ in range(40):
        width = (low + high) / 2
        too_wide = np.exp(-excess / width).sum(axis=1, keepdims=True) > np.log2(count + 1)
        low, high = np.where(too_wide, low, width), np.where(too_wide, width, high)
    centred = points - points.mean(axis=0)
    start = centred @ np.linalg.svd(centred, full_matrices=False)[2][:2].T
    rng = np.random.default_rng(seed)
    layout = 10 * start / (np.abs(start).max() + 1e-12) + rng.normal(0, 1e-3, start.shape)
    _settle(
        layout,
        np.ascontiguousarray(neighbour),
        np.exp(-excess / high),
        rng.integers(2**63, dtype=np.uint64),
    )
    return layout


@kernel
def _settle(
    layout: np.ndarray, neighbour: np.ndarray, strength: np.ndarray, state: np.uint64
) -> None:
    """Neighbours attract and random pairs repel, by the gradient of UMAP's cross-entropy."""
    for epoch in range(_EPOCHS):
        rate = 1 - epoch / _EPOCHS
        for i in range(len(layout)):
            for k in range(neighbour.shape[1]):
                for push in range(1 + _NEGATIVES):
                    state = advance(state)
                    j = below(state, len(layout)) if push else neighbour[i, k]
                    square = (
                        (layout[i, 0] - layout[j, 0]) ** 2
                        + (layout[i, 1] - layout[j, 1]) ** 2
                        + 1e-12
                    )
                    force = (
                        2
                        * _B
                        / (1 + _A * square**_B)
                        * (1 / (square + 1e-3) if push else -_A * square ** (_B - 1))
                    )
                    for axis in range(2):
                        move = (
                            rate
                            * strength[i, k]
                            * min(4.0, max(-4.0, force * (layout[i, axis] - layout[j, axis])))
                        )
                        layout[i, axis] += move
                        layout[j, axis] -= 0 if push else move
