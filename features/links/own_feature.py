"""A feature that a user writes, in their own ids, and its place among our blocks."""

import threading
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from spreadcast.core.errors import InputError
from spreadcast.graphs.temporal import TemporalGraph

# A user's code is called by one thread at a time, so it may keep what it likes between calls.
USERS_TURN = threading.RLock()


class Feature:
    """The base of a feature of your own, for `LinkPredictor.fit(features=[...])`.

    Name some `pair_columns` and write `of_pairs`, or name some `node_columns` and write
    `of_nodes`, or do both. The MLP reads a pair's columns, and GraphSAGE a node's. Both methods
    get only the events before the forecast, so they cannot look ahead unless they read other data.

    Attributes
    ----------
    pair_columns, node_columns : sequence of str
        A saved model finds its columns by these names. It holds none of your code.

    Examples
    --------
    >>> class SameInitial(Feature):
    ...     pair_columns = ["same_initial"]
    ...
    ...     def of_pairs(self, pairs, past, as_of):
    ...         return pairs.source.str[0] == pairs.target.str[0]
    >>> SameInitial().name
    'SameInitial'
    """

    pair_columns: Sequence[str] = ()
    node_columns: Sequence[str] = ()

    @property
    def name(self) -> str:
        """What reports call it. By default, this is the name of its class."""
        return type(self).__name__

    def of_pairs(self, pairs: pd.DataFrame, past: TemporalGraph, as_of: float) -> Any:
        """Compute `pair_columns`.

        Parameters
        ----------
        pairs
            `source` and `target`, as the log names them.
        past
            The events before `as_of`.
        as_of
            The start of the window, in seconds.

        Returns
        -------
        array-like
            A finite number for each pair and column.
        """
        raise NotImplementedError

    def of_nodes(self, nodes: pd.Series, past: TemporalGraph, as_of: float) -> Any:
        """Compute `node_columns`.

        Parameters
        ----------
        nodes
            Ids, as the log names them.
        past, as_of
            As for `of_pairs`.

        Returns
        -------
        array-like
            A finite number for each node and column.
        """
        raise NotImplementedError


def checked_features(features: Sequence[Any]) -> tuple[Feature, ...]:
    for feature in features:
        if not isinstance(feature, Feature):
            raise InputError(f"Each feature must be an instance of a Feature, not {feature!r}.")
        columns = feature.pair_columns, feature.node_columns
        if not any(columns) or any(isinstance(names, str) for names in columns):
            raise InputError(f"{feature.name} needs a list of pair_columns or of node_columns.")
        if any(":" in str(name) for names in (*columns, [feature.name]) for name in names):
            raise InputError(f"No name in {feature.name} may hold a colon.")
    if len({feature.name for feature in features}) < len(features):
        raise InputError("Two features have one name. Give each a `name` of its own.")
    return tuple(features)


def users_numbers(
    compute: Callable[..., Any], rows: Any, log: TemporalGraph, as_of: float, width: int
) -> np.ndarray:
    """Call a user's method on some rows, and check what it gives."""
    if not len(rows):
        return np.zeros((0, width), np.float32)
    with USERS_TURN:
        given = compute(rows, log.before(as_of), as_of)
    name = compute.__qualname__.rpartition("<locals>.")[2]
    try:
        values = np.asarray(given, np.float32)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must give numbers: {error}") from None
    if values.shape != (len(rows), width) and not (width == 1 and values.shape == (len(rows),)):
        raise InputError(f"{name} gave the shape {values.shape}, not {(len(rows), width)}.")
    if not np.isfinite(values).all():
        raise InputError(f"{name} gave a value that is missing or infinite. Fill it with a number.")
    return values.reshape(len(rows), width)
