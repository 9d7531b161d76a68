"""Boosted trees, saved as LightGBM's text.

They use one thread: LightGBM's threads wait for each other by spinning, which is many times
slower on a busy machine. Callers run several fits side by side instead.

scikit-learn's histogram trees have no Huber or Tweedie loss and no random thresholds. On our
models they also take two to seven times as long to fit.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import lightgbm
import numpy as np

from spreadcast.core.archive import Stored

_DEFAULTS = {
    "learning_rate": 0.06,
    "num_leaves": 15,
    "min_data_in_leaf": 30,
    "feature_fraction": 0.5,
    "lambda_l2": 10,
    "max_bin": 63,
    "deterministic": True,
    "force_col_wise": True,
    "verbose": -1,
}


@dataclass(frozen=True)
class Trees(Stored):
    text: str

    @classmethod
    def fit(
        cls,
        features: np.ndarray,
        target: np.ndarray,
        rounds: int,
        seed: int,
        weight: Any = None,
        **parameters: Any,
    ) -> "Trees":
        parameters = _DEFAULTS | parameters | {"seed": seed, "num_threads": 1}
        examples = lightgbm.Dataset(features, target, weight=weight)
        return cls(lightgbm.train(parameters, examples, rounds).model_to_string())

    def predict(self, features: np.ndarray) -> np.ndarray:
        if not len(features):
            return np.zeros(0)
        return np.asarray(self._booster.predict(features, num_threads=1))

    @cached_property
    def _booster(self) -> lightgbm.Booster:
        return lightgbm.Booster(model_str=self.text)
