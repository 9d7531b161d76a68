"""The one scorer: log odds of a link, for (source, target, as-of time)."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol, Self, runtime_checkable

import numpy as np
import pandas as pd

from spreadcast.core.parallel import distribute, shards
from spreadcast.features.links.encoding import Encoded, Recipe, encode
from spreadcast.features.links.indexes import Indexes
from spreadcast.models.links.examples import Examples
from spreadcast.models.links.ranked import Ranked
from spreadcast.models.links.settings import LinkSettings

_SHARD_PAIRS = 16_384


class LinkModel(Protocol):
    """All that the pipeline knows of a link model."""

    @classmethod
    def fit(
        cls, examples: Examples, validation: Examples | None, settings: LinkSettings
    ) -> tuple[Self, pd.DataFrame]:
        """Learn log odds that, plus the examples' offsets, predict their weighted labels.

        The table has a row for each `epoch`, and says which one was `kept`. The examples may be
        overwritten.
        """

    def logits(self, encoded: Encoded) -> np.ndarray:
        """The log odds of each pair."""

    def save(self, folder: Path, name: str) -> None:
        """Write files whose names begin with `name`. Nothing may be pickled."""

    @classmethod
    def load(cls, folder: Path, name: str) -> Self:
        """Read what `save` wrote."""


class Scoring(Protocol):
    """What a search for links, or an evaluation, needs of a model: ours, or a user's."""

    def logits(self, indexes: Indexes, keys: np.ndarray, as_of: float) -> np.ndarray:
        """A score for each pair in the window after `as_of`."""


NO_RIVALS: Mapping[str, Scoring] = {}


@runtime_checkable
class Continuable(Protocol):
    """A link model whose refit on all events need not start afresh."""

    def continued(self, examples: Examples, settings: LinkSettings) -> LinkModel:
        """A copy that has gone on to learn from these examples, for `settings.epochs`."""


@dataclass(frozen=True)
class LinkScorer:
    """A fitted model, the columns that it reads, and a shift that calibrates its log odds."""

    model: LinkModel
    recipe: Recipe
    intercept: float = 0.0
    follows_level: bool = False  # whether `at_level` shifts it further at each origin

    def logits(
        self,
        indexes: Indexes,
        keys: np.ndarray,
        as_of: float,
        event_times: np.ndarray | None = None,
    ) -> np.ndarray:
        """For the window after `as_of`, or for an event at each pair's own later time."""
        keys = indexes.pairs.canonical(keys)
        # Features are quickest to read where pairs with one source follow each other.
        order = np.lexsort([keys] if event_times is None else [keys, event_times])

        def score(shard: slice) -> np.ndarray:
            rows = order[shard]
            times = None if event_times is None else event_times[rows]
            encoded = encode(indexes, keys[rows], as_of, self.recipe, event_times=times)
            return self.score_encoded(encoded)

        logits = np.empty(len(keys), np.float32)
        parts = shards(len(keys), _SHARD_PAIRS)
        for shard, values in zip(parts, distribute(score, parts), strict=True):
            logits[order[shard]] = values
        return logits

    def shortlist(self, indexes: Indexes, keys: np.ndarray, as_of: float, most: int) -> Ranked:
        """The log odds of up to `most` pairs of each source, out of some that are distinct.

        They are chosen without the nodes' neighbours, which take most of the time and hardly
        change the order, where a model reads the pairs' history.
        """
        canonical = indexes.pairs.canonical(keys)
        order = np.argsort(canonical, kind="stable")
        alone = encode(indexes, canonical[order], as_of, replace(self.recipe, layers=0))
        rough = Ranked(keys[order], self.model.logits(alone))
        rows = rough.rows_of_each_top(most)
        around = encode(
            indexes, canonical[order][rows], as_of, replace(self.recipe, pair_columns=[])
        )
        return Ranked(
            rough.keys[rows], self.score_encoded(around._replace(pairs=alone.pairs[rows]))
        )

    def score_encoded(self, encoded: Encoded) -> np.ndarray:
        return self.model.logits(encoded) + np.float32(self.intercept)
