"""What the posts say of their authors' accounts, such as their followers, as of each post."""

from collections.abc import Sequence

import numpy as np

from spreadcast.graphs.cascades import Cascades
from spreadcast.graphs.node_tables import changes_over_time


def stated_facts(cascades: Cascades) -> list[str]:
    """The facts that the posts give at all."""
    return [name for name, values in cascades.accounts.items() if values.nunique() > 1]


def live_facts(cascades: Cascades) -> list[str]:
    """The facts that were collected with each post, and so may be replayed.

    A count that never changes was taken on the day of the export, after the posts had spread.
    """
    stated = stated_facts(cascades)
    posts = cascades.accounts.assign(user=cascades.user, time=cascades.time)
    counts = [name for name in stated if name != "verified"]
    return stated if any(changes_over_time(posts, name) for name in counts) else []


def given_in(cascades: Cascades, names: Sequence[str]) -> list[str]:
    """Those of the facts that any row has. Without one, every account would pass for a tiny one."""
    return [name for name in names if name in cascades.accounts and cascades.accounts[name].count()]


def log_facts(cascades: Cascades, names: Sequence[str]) -> np.ndarray:
    """log(1 + each fact) of each row, and NaN where a row lacks it."""
    return np.log1p(cascades.accounts.reindex(columns=names).to_numpy(float).clip(0))


def audience_features(
    cascades: Cascades, names: Sequence[str], roots: np.ndarray, now: np.ndarray, past: np.ndarray
) -> np.ndarray:
    """In logs, each fact of the author, and its sums over the rows `:now` and `past:now`."""
    values = np.nan_to_num(np.expm1(log_facts(cascades, names)))
    total = np.vstack([np.zeros(len(names)), values.round().cumsum(axis=0)])
    sums = [total[roots + now] - total[roots + start] for start in (0, past)]
    return np.log1p(np.hstack([values[roots], *sums]).clip(0))
