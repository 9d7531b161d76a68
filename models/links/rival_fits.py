"""Fitting the models that an evaluation judges beside ours."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from spreadcast.features.links.encoding import Encoded, Recipe, encode
from spreadcast.features.links.indexes import Indexes
from spreadcast.features.links.own_feature import USERS_TURN, users_numbers
from spreadcast.graphs.keys import split_keys
from spreadcast.models.links.examples import Examples
from spreadcast.models.links.fitting import fit_scorer, recipe_of, training_examples
from spreadcast.models.links.rivals import WITHOUT_FEATURES, Scorer
from spreadcast.models.links.scorer import Scoring
from spreadcast.models.links.settings import LinkSettings

_KEYS = ["source", "target", "as_of"]


@dataclass(frozen=True)
class Rival:
    """A user's scorer, which answers as a `LinkScorer` does."""

    scorer: Scorer
    recipe: Recipe

    @classmethod
    def fit(cls, scorer: Scorer, indexes: Indexes, recipe: Recipe, examples: Examples) -> Self:
        assert examples.keys is not None
        table = _table(indexes, examples.keys, examples.as_of, examples.encoded, recipe)
        is_link = examples.label > 0
        # Negatives keep their total weight, so the classes stay as balanced as they were drawn.
        stands_for = examples.weight * np.exp(examples.offset.astype(float))
        weight = np.where(is_link, 1, stands_for / stands_for[~is_link].mean())
        with USERS_TURN:
            scorer.fit(
                table, is_link.astype(int), weight, indexes.log.before(indexes.schedule.train_end)
            )
        return cls(scorer, recipe)

    def logits(self, indexes: Indexes, keys: np.ndarray, as_of: float) -> np.ndarray:
        keys, places = np.unique(indexes.pairs.canonical(keys), return_inverse=True)
        table = _table(indexes, keys, as_of, encode(indexes, keys, as_of, self.recipe), self.recipe)
        return users_numbers(self.scorer.score, table, indexes.log, as_of, 1)[places, 0]


def fit_rivals(
    indexes: Indexes, settings: LinkSettings, scorers: tuple[Scorer, ...]
) -> dict[str, Scoring]:
    """The user's scorers; and where they have features, our model without those."""
    rivals: dict[str, Scoring] = {}
    if indexes.own_features:
        plain = replace(indexes, own_features=())
        rivals[WITHOUT_FEATURES], _ = fit_scorer(
            plain, settings, *indexes.schedule.part("validation")
        )
    if scorers:
        examples = training_examples(indexes, settings, indexes.schedule.train_end)
        recipe = recipe_of(indexes, settings)
        rivals |= {scorer.name: Rival.fit(scorer, indexes, recipe, examples) for scorer in scorers}
    return rivals


def _table(
    indexes: Indexes, keys: np.ndarray, as_of: Any, encoded: Encoded, recipe: Recipe
) -> pd.DataFrame:
    ids = map(indexes.log.names, split_keys(keys))
    index = pd.MultiIndex.from_arrays([*ids, np.broadcast_to(as_of, len(keys))], names=_KEYS)
    return pd.DataFrame(encoded.pairs, index, recipe.pair_columns, copy=True)
