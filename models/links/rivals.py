"""A scorer that a user writes, trained on our examples and judged beside our model."""

from typing import Any

import numpy as np
import pandas as pd

from spreadcast.core.errors import InputError
from spreadcast.graphs.temporal import TemporalGraph

WITHOUT_FEATURES = "without your features"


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
        """What the tables of scores call it. By default, this is the name of its class."""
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
