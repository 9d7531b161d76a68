"""Pairs with their scores, and the lists that are cut from them."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from spreadcast.graphs.keys import places_by_source, split_keys


class Ranked(NamedTuple):
    """Pairs that tie keep their order."""

    keys: np.ndarray
    scores: np.ndarray

    @classmethod
    def joined(cls, parts: Iterable["Ranked"]) -> "Ranked":
        nothing = cls(np.zeros(0, np.int64), np.zeros(0, np.float32))
        return cls(*map(np.concatenate, zip(nothing, *parts, strict=True)))

    def take(self, rows: np.ndarray | slice) -> "Ranked":
        return Ranked(self.keys[rows], self.scores[rows])

    def best_first(self) -> "Ranked":
        return self.take(np.argsort(-self.scores, kind="stable"))

    def top_of_each_source(self, k: int) -> "Ranked":
        """By source, and then best first."""
        return self.take(self.rows_of_each_top(k))

    def rows_of_each_top(self, k: int) -> np.ndarray:
        order = np.lexsort((-self.scores, split_keys(self.keys)[0]))
        return order[places_by_source(self.keys[order]) < k]
