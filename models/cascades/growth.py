"""A cascade's log growth: the log-linear rule, corrected as far as the history supports."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from spreadcast.core.archive import Stored
from spreadcast.core.parallel import in_parallel
from spreadcast.models.cascades.log_linear import LogLinear, Outcomes
from spreadcast.models.linear import Ridge
from spreadcast.models.trees import Trees

_FOLDS = 4  # of consecutive cascades, for errors on unseen ones
_HALF_TRUSTED = 200  # cascades; the folds of fewer say little about the next ones
_TREES = {"objective": "huber", "alpha": 1.0, "extra_trees": True, "min_data_in_leaf": 60}


@dataclass(frozen=True)
class Growth(Stored):
    """log(1 + rows still to come): a linear model, and boosted trees on what it leaves."""

    linear: Ridge
    trees: Trees
    weight: float = 1.0  # of these two; the log-linear rule has the rest

    @classmethod
    def fit(cls, features: np.ndarray, growth: np.ndarray, seed: int) -> Self:
        linear = Ridge.fit(features, growth, penalty=30)
        start = linear.predict(features)
        rounds = int(np.clip(len(growth) // 60, 10, 300))
        trees = Trees.fit(np.c_[features, start], growth - start, rounds, seed, **_TREES)
        return cls(linear, trees)

    def predict(self, features: np.ndarray) -> np.ndarray:
        start = self.linear.predict(features)
        return np.maximum(start + self.trees.predict(np.c_[features, start]), 0)


class Examples(NamedTuple):
    """Finished cascades at several ages each."""

    cascade: np.ndarray  # from 0, in order
    age: np.ndarray
    features: np.ndarray
    counts: np.ndarray  # what the log-linear rule reads
    growth: np.ndarray


def fit_growth(
    examples: Examples, outcomes: Outcomes, seed: int
) -> tuple[Growth, LogLinear, np.ndarray]:
    """Both models on all examples, and each example's forecast by models without its fold."""
    count = outcomes.growth.shape[1]
    folds = np.arange(count) * _FOLDS // count
    fold = folds[examples.cascade]

    def fit_without(number: int) -> tuple[Growth, LogLinear]:
        used = fold != number
        growth = Growth.fit(examples.features[used], examples.growth[used], seed)
        return growth, LogLinear.fit(outcomes, folds != number)

    *models, (final, final_rule) = in_parallel(fit_without, range(_FOLDS + 1))
    rich, simple = np.zeros((2, len(fold)))
    for number, (growth, rule) in enumerate(models):
        unseen = fold == number
        rich[unseen] = growth.predict(examples.features[unseen])
        simple[unseen] = rule.predict(examples.counts[unseen], examples.age[unseen])
    weight = earned_weight(rich - simple, examples.growth - simple, examples.cascade)
    return replace(final, weight=weight), final_rule, simple + weight * (rich - simple)


def earned_weight(correction: np.ndarray, error: np.ndarray, cascade: np.ndarray) -> float:
    """How much of a correction to apply: its least-squares weight, less one standard error.

    A cascade's examples err together, so the standard error counts cascades.
    """
    scale = correction @ correction + 1e-12
    weight = correction @ error / scale
    by_cascade = np.bincount(cascade, correction * (error - weight * correction))
    doubt = np.sqrt(by_cascade @ by_cascade) / scale
    trust = 1 / (1 + (_HALF_TRUSTED / len(np.unique(cascade))) ** 2)
    return float(np.clip(weight - doubt, 0, 1) * trust)
