"""A scorer that a user writes, trained on our examples and judged beside our model."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from spreadcast.core.errors import InputError
from spreadcast.features.links.encoding import Encoded, Recipe, encode
from spreadcast.features.links.indexes import Indexes
from spreadcast.features.links.own_feature import USERS_TURN, users_numbers
from spreadcast.graphs.keys import split_keys
from spreadcast.graphs.temporal import TemporalGraph
from spreadcast.models.links.examples import Examples
from spreadcast.models.links.fitting import fit_scorer, recipe_of, training_examples
from spreadcast.models.links.scorer import Scoring
from spreadcast.models.links.settings import LinkSettings

WITHOUT_FEATURES = "without your features"
_KEYS = ["source", "target", "as_of"]


class Scorer:
    """The base of a link model of your own, for `LinkPredictor.fit(scorers=[...])`.

    It is fitted on the training part, and judged on the same pairs and windows as our model. It
    makes no forecast, and is not saved.

    Examples
    --------
    >>> class LatelyLinked(Scorer):
    ...     def score(self, pairs, past, as_of):
    ...         return pairs["forward_spells_4"]
    >>> LatelyLinked().name
    'LatelyLinked'
    """

    @property
    def name(self) -> str:
        """What the tables of scores call it: by default, the name of its class."""
        return type(self).__name__

    def fit(
        self, examples: pd.DataFrame, label: np.ndarray, weight: np.ndarray, past: TemporalGraph
    ) -> None:
        """Learn from the training part. By default, nothing is learned.

        Parameters
        ----------
        examples
            Our model's own training pairs. The index has `source`, `target` and `as_of`, and the
            columns are its pair features as of that time, yours included.
        label
            1 where the pair was linked in the window after `as_of`, and otherwise 0.
        weight
            Likely pairs were drawn more often than others. These weights undo that.
        past
            All the events of the training part.
        """

    def score(self, pairs: pd.DataFrame, past: TemporalGraph, as_of: float) -> Any:
        """Score some pairs for the window after `as_of`.

        Parameters
        ----------
        pairs
            With the index and the columns of `examples`.
        past
            The events before `as_of`.
        as_of
            The start of the window, in seconds.

        Returns
        -------
        array-like
            A finite number for each pair, higher for a likelier link.
        """
        raise NotImplementedError


def checked_scorers(scorers: Any, taken: tuple[str, ...]) -> tuple[Scorer, ...]:
    if strange := [scorer for scorer in scorers if not isinstance(scorer, Scorer)]:
        raise InputError(f"Each scorer must be an instance of a Scorer, not {strange[0]!r}.")
    names = [*taken, *(scorer.name for scorer in scorers)]
    if twice := [name for name in names[len(taken) :] if names.count(name) > 1]:
        raise InputError(f"The name {twice[0]!r} is taken. Give that scorer a `name` of its own.")
    return tuple(scorers)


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
