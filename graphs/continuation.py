"""Which live cascades go on from the history, and their rows from both."""

from dataclasses import replace

import numpy as np
import pandas as pd

from spreadcast.core.durations import format_duration
from spreadcast.core.errors import InputError
from spreadcast.graphs.cascades import Cascades, merged
from spreadcast.tables.plan import ReadingPlan


def continued(live: Cascades, history: Cascades) -> tuple[Cascades, np.ndarray]:
    """Add the history's rows to the live cascades that it has too.

    Returns
    -------
    Cascades
        The live cascades. A row that both have counts once.
    numpy.ndarray
        Each one's number in the history, or -1.
    """
    plans = (ReadingPlan.of(part.reading, part.calendar) for part in (live, history))
    if all(plan.names_cascades for plan in plans):
        earlier = _by_name(live, history)
    else:
        earlier = _by_first_row(live, history)
    shared = np.flatnonzero(earlier >= 0)
    if not len(shared):
        return live, earlier
    known = history.rows(np.isin(history.cascade, earlier[shared]))
    known = replace(known, names=live.names.take(shared[np.argsort(earlier[shared])]))
    whole = merged(live, known)
    return whole, earlier[_names(live).get_indexer(_names(whole))]


def _by_first_row(live: Cascades, history: Cascades) -> np.ndarray:
    """Line numbers start again in each file, but a cascade keeps its first user and time."""
    own, known = (
        pd.MultiIndex.from_arrays([_first_users(cascades), cascades.began])
        for cascades in (live, history)
    )
    is_clear = ~known.duplicated(keep=False)
    earlier = np.append(np.flatnonzero(is_clear), -1)[known[is_clear].get_indexer(own)]
    if _has_own_clocks(history):
        earlier[:] = -1
    return np.where(own.duplicated(keep=False), -1, earlier)


def _by_name(live: Cascades, history: Cascades) -> np.ndarray:
    """A name is the same cascade in both, unless each has a beginning of its own."""
    earlier = _names(history).get_indexer(_names(live))
    same_user = _first_users(live) == _first_users(history)[earlier]
    same_start = same_user & (live.began == history.began[earlier])
    if _has_own_clocks(history):
        starts_anew = live.began == history.began[0]
    elif _has_all_parents(history) and _has_all_parents(live):
        starts_anew = _is_rooted(live) & _is_rooted(history)[earlier]
    else:
        starts_anew = np.zeros(len(live), bool)
    earlier[starts_anew & ~same_start] = -1
    _refuse_distant(live, history, earlier, (earlier >= 0) & ~same_start & _is_rooted(live))
    return earlier


def _refuse_distant(
    live: Cascades, history: Cascades, earlier: np.ndarray, by_name_alone: np.ndarray
) -> None:
    """Where most namesakes lie further apart than any cascade's rows, the names may be reused."""
    if not by_name_alone.any():
        return
    silence = np.maximum(live.began - history.ended[earlier], history.began[earlier] - live.ended)
    longest = (history.ended - history.began).max()
    is_distant = by_name_alone & (silence > longest)
    if 2 * is_distant.sum() > (earlier >= 0).sum():
        first = int(is_distant.argmax())
        raise InputError(
            f"{live.reading['input']}: the history has a cascade {live.names[first].as_py()!r} "
            f"too, but {format_duration(silence[first], live.calendar)} apart, which is longer "
            "than any of its cascades lasted. Give new cascades new names. If it is the same "
            "one, put its first row in this file too."
        )


def _names(cascades: Cascades) -> pd.Index:
    return pd.Index(cascades.names.to_numpy(zero_copy_only=False), dtype=object)


def _first_users(cascades: Cascades) -> np.ndarray:
    return cascades.users.take(cascades.user[cascades.start[:-1]]).to_numpy(zero_copy_only=False)


def _has_own_clocks(cascades: Cascades) -> bool:
    return len(cascades) > 1 and not np.ptp(cascades.began)


def _is_rooted(cascades: Cascades) -> np.ndarray:
    """Whether each cascade's first row is without a parent."""
    return cascades.parent[cascades.start[:-1]] < 0


def _has_all_parents(cascades: Cascades) -> bool:
    """Whether only first rows lack a parent, so that a row without one is a root."""
    return bool((cascades.parent < 0).sum() == _is_rooted(cascades).sum())
