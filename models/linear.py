"""Ridge regression on standardised features, in a form that can be saved."""

from dataclasses import dataclass

import numpy as np

from spreadcast.core.archive import Stored


@dataclass(frozen=True)
class Ridge(Stored):
    weights: np.ndarray
    intercept: np.ndarray

    @classmethod
    def fit(cls, features: np.ndarray, target: np.ndarray, penalty: float) -> "Ridge":
        mean = features.mean(axis=0)
        spread = features.std(axis=0)
        gain = (spread > 1e-9) / np.maximum(spread, 1e-9)  # 0 for a constant feature
        scaled = (features - mean) * gain
        gram = scaled.T @ scaled + penalty * np.eye(len(mean))
        weights = (np.linalg.solve(gram, scaled.T @ target).T * gain).T
        return cls(weights, np.asarray(target.mean(axis=0) - mean @ weights))

    def predict(self, features: np.ndarray) -> np.ndarray:
        return features @ self.weights + self.intercept
