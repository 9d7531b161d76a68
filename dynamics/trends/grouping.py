"""Groups of places with like dynamics: k-means on their reaction terms, by description length."""

import numpy as np
import pandas as pd
from scipy.cluster.vq import kmeans, vq

_MOST_GROUPS = 6
_PARAMETER_BITS = 32  # a float
_MOVES = 4  # rounds in which places may change their group
_REWEIGHINGS = 3  # rounds of the robust fit
_PRECISION = 0.003  # of twice a series' mean; a better fit than this saves no bits


class Reaction:
    """Lotka-Volterra is linear in a and in m = a·c / b:  Δx_j = a_j x_j - Σ_k m_jk x_j x_k.

    So each place's sums of products are all that a least-squares fit of any group needs.
    """

    def __init__(self, x: np.ndarray, weights: np.ndarray | float = 1) -> None:
        """`x` is (steps, places, keywords), and `weights` is (steps - 1, 1)."""
        before = x[:-1].swapaxes(0, 1)
        change = np.diff(x, axis=0).swapaxes(0, 1)
        self.places, self.steps, keywords = before.shape
        drivers = np.dstack([np.ones((self.places, self.steps, 1)), -before])
        errors = change
        # Spikes would rule a plain fit, so each round weighs down what the last one missed by far.
        for _ in range(_REWEIGHINGS):
            usual = np.median(np.abs(errors), axis=1, keepdims=True).clip(_PRECISION)
            trust = weights / (1 + (errors / (4 * usual)) ** 2) ** 2
            weight = trust * before**2
            grams = [(drivers * weight[..., [j]]).swapaxes(1, 2) @ drivers for j in range(keywords)]
            self.gram = np.stack(grams, 1)
            self.moment = (trust * before * change).swapaxes(1, 2) @ drivers
            self.square = (trust * change**2).sum(axis=1)
            errors = change - before * (drivers @ self.own_terms().swapaxes(1, 2))

    def own_terms(self, ridge: float = 1e-5) -> np.ndarray:
        """(places, keywords, 1 + keywords): a, then m."""
        return _solved(self.gram, self.moment, ridge)

    def shared_terms(self, groups: np.ndarray) -> np.ndarray:
        """The same for each group that has places."""
        members = np.unique(groups)[:, None] == groups
        return _solved(np.tensordot(members, self.gram, 1), np.tensordot(members, self.moment, 1))

    def errors(self, terms: np.ndarray) -> np.ndarray:
        """Each series' sum of squared residuals under some terms."""
        explained = (terms[..., None, :] @ self.gram @ terms[..., None])[..., 0, 0]
        return self.square - 2 * (terms * self.moment).sum(-1) + explained

    def settled(self, groups: np.ndarray) -> np.ndarray:
        """Move each place to the group whose terms fit it best."""
        for _ in range(_MOVES):
            errors = np.array([self.errors(terms) for terms in self.shared_terms(groups)])
            groups = pd.factorize(np.log(errors.clip(1e-12)).sum(axis=2).argmin(axis=0))[0]
        return groups

    def description_bits(self, groups: np.ndarray) -> float:
        """The residuals' Gaussian code, the parameters, and each place's group."""
        terms = self.shared_terms(groups)
        count, keywords, _ = terms.shape
        variances = self.errors(terms[groups])[self.square > 0].clip(0) / self.steps
        residual_bits = self.steps / 2 * np.log2(variances + _PRECISION**2).sum()
        parameters = terms.size + count * (count - 1) * keywords  # with the flows
        parameter_bits = parameters * (_PARAMETER_BITS + np.log2(parameters))
        return residual_bits + parameter_bits + self.places * np.log2(count)


def _solved(gram: np.ndarray, moment: np.ndarray, ridge: float = 1e-5) -> np.ndarray:
    damping = (ridge * np.einsum("...ii", gram) + 1e-12)[..., None, None] * np.eye(gram.shape[-1])
    return np.linalg.solve(gram + damping, moment[..., None])[..., 0]


def group_places(reaction: Reaction, seed: int) -> np.ndarray:
    """Each place's group, counted from 0."""
    terms = reaction.own_terms(ridge=1e-4).reshape(reaction.places, -1)
    points = np.tanh((terms - np.median(terms, axis=0)) / (2 * terms.std() + 1e-12))
    if reaction.places > 4:
        # The first two principal components. The paper's UMAP finds no better groups.
        points -= points.mean(axis=0)
        points = points @ np.linalg.svd(points, full_matrices=False)[2][:2].T
    options = [np.zeros(reaction.places, int)]
    for count in range(2, min(_MOST_GROUPS, len(np.unique(points, axis=0))) + 1):
        centres, _ = kmeans(points, count, iter=10, seed=seed)
        options.append(reaction.settled(vq(points, centres)[0]))
    return min(options, key=reaction.description_bits)
