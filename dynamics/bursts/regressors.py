"""The paper's three regressors of (peak, attenuation), and the mean beside them.

Each takes standardised features and text vectors, and is fitted afresh for each question: the
data are small, and a fold's scalers and bottleneck then cannot leak into another.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.linear_model import RidgeCV
from sklearn.tree import DecisionTreeRegressor

TARGETS = ("peak", "attenuation")
REGRESSORS = ("mean", "linear", "cart", "deep-and-wide")
_FARTHEST = 5  # standard deviations, at which a feature is clipped


class Rumors(NamedTuple):
    features: np.ndarray
    vectors: np.ndarray

    def take(self, rows: np.ndarray) -> "Rumors":
        return Rumors(self.features[rows], self.vectors[rows])


def regress(model: str, known: Rumors, targets: np.ndarray, new: Rumors, seed: int) -> np.ndarray:
    """Fit one of REGRESSORS to the known rumors, and predict (new rumors, TARGETS)."""
    mean = targets.mean(axis=0)
    if model == "mean":
        return np.tile(mean, (len(new.features), 1))
    spread = np.maximum(targets.std(axis=0), 1e-9)
    targets = (targets - mean) / spread
    new = Rumors(*map(_standardised, new, known))
    known = Rumors(*map(_standardised, known, known))
    if model == "linear":
        predicted = _linear(known.features, targets).predict(new.features)
    elif model == "cart":
        trees = [_tree(known.features, target, seed) for target in targets.T]
        predicted = np.column_stack([tree.predict(new.features) for tree in trees])
    else:
        # A saved model that chose another regressor answers without loading torch.
        from spreadcast.dynamics.bursts.deep_and_wide import deep_and_wide

        predicted = deep_and_wide(known, targets, new, seed)
    return mean + spread * predicted


def weigh_features(features: pd.DataFrame, targets: np.ndarray, seed: int) -> pd.DataFrame:
    """How much each feature that varies says about each target."""
    scaled = _standardised(features.to_numpy(), features.to_numpy())
    weights = _linear(scaled, targets).coef_
    tables = []
    for name, target, weight in zip(TARGETS, targets.T, weights, strict=True):
        norm = np.maximum(len(target) * scaled.std(axis=0) * target.std(), 1e-12)
        table = pd.DataFrame({"target": name, "feature": features.columns}).assign(
            linear_weight=weight,
            cart_importance=_tree(scaled, target, seed).feature_importances_,
            correlation=scaled.T @ (target - target.mean()) / norm,
        )
        tables.append(table[scaled.any(axis=0)])
    return pd.concat(tables, ignore_index=True)


def _standardised(rows: np.ndarray, known: np.ndarray) -> np.ndarray:
    """By the known rows' mean and spread. A missing value becomes the mean."""
    masked = np.ma.masked_invalid(known)
    mean = masked.mean(axis=0).filled(0)
    spread = masked.std(axis=0).filled(0)
    gain = (spread > 1e-9) / np.maximum(spread, 1e-9)
    return np.nan_to_num((rows - mean) * gain).clip(-_FARTHEST, _FARTHEST)


def _linear(features: np.ndarray, targets: np.ndarray) -> RidgeCV:
    return RidgeCV(np.geomspace(0.1, 1e4, 16), alpha_per_target=True).fit(features, targets)


def _tree(features: np.ndarray, target: np.ndarray, seed: int) -> DecisionTreeRegressor:
    leaf = max(3, len(target) // 12)
    tree = DecisionTreeRegressor(max_depth=3, min_samples_leaf=leaf, random_state=seed)
    return tree.fit(features, target)
