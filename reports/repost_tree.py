"""A picture of a story's repost tree: the branches that matter, along the story's age."""

import numpy as np
import pandas as pd

from spreadcast.reports.charts import COLOURS, Chart, chart, label
from spreadcast.reports.story_words import account_names

_BRANCHES = 60  # accounts that are drawn beside the drivers
_DRIVER_ROOM = 4  # rows, for a driver's name
_LEAST_MARK, _LARGEST_MARK = 5, 30  # pixels


def tree_chart(tree: pd.DataFrame, drivers: pd.Series, unit: float, axis: str) -> Chart:
    """`tree` has a row for each account, after its parent's. Ages are drawn in `unit`s."""
    is_driver = tree.user.isin(drivers).to_numpy()
    is_drawn = is_driver.copy()
    is_drawn[np.argsort(-tree.below.to_numpy(), kind="stable")[:_BRANCHES]] = True
    above = _nearest_drawn(pd.Index(tree.user).get_indexer(tree.parent), is_drawn)
    order = _depth_first(np.flatnonzero(is_drawn), above)
    y = np.zeros(len(tree))
    room = np.where(is_driver[order], _DRIVER_ROOM, 1)
    y[order] = room / 2 - room.cumsum()
    x = tree.age.to_numpy() / unit

    linked = order[above[order] >= 0]
    gap = np.full(len(linked), np.nan)
    elbows = {
        "x": np.column_stack([x[above[linked]], x[above[linked]], x[linked], gap]).ravel(),
        "y": np.column_stack([y[above[linked]], y[linked], y[linked], gap]).ravel(),
        "mode": "lines",
        "line": {"color": "#b8c0cc", "width": 1},
        "hoverinfo": "skip",
        "showlegend": False,
    }
    area = tree.reposts.to_numpy() / max(tree.reposts.max(), 1)
    size = _LEAST_MARK + (_LARGEST_MARK - _LEAST_MARK) * np.sqrt(area)

    def marks(rows: np.ndarray, name: str, mode: str, **style: str) -> Chart:
        names = [label(name) for name in account_names(tree.iloc[rows])]
        counts = tree.reposts.to_numpy()[rows]
        return {
            "x": x[rows],
            "y": y[rows],
            "name": name,
            "mode": mode,
            "marker": {"size": size[rows], **style},
            "text": names,
            "textposition": "middle right",
            "hovertext": [f"{who}: {n:,} reposts" for who, n in zip(names, counts, strict=True)],
            "hoverinfo": "text",
            "cliponaxis": False,
        }

    traces = [
        elbows,
        marks(order[~is_driver[order]], "other account", "markers", color=COLOURS[0]),
        marks(
            order[is_driver[order]], "driver", "markers+text", color=COLOURS[1], symbol="diamond"
        ),
    ]
    figure = chart(traces, axis, "")
    figure["layout"] |= {"yaxis": {"visible": False}, "height": 200 + 5 * int(room.sum())}
    figure["layout"]["margin"] |= {"l": 20, "r": 80}
    return figure


def _nearest_drawn(parent: np.ndarray, is_drawn: np.ndarray) -> np.ndarray:
    """Each account's nearest ancestor that is drawn, or -1."""
    nearest = parent.copy()
    for account in np.flatnonzero((parent >= 0) & ~is_drawn[parent]):
        nearest[account] = nearest[parent[account]]
    return nearest


def _depth_first(drawn: np.ndarray, above: np.ndarray) -> np.ndarray:
    """Each account before its branches, and those from the latest to the first, so none cross."""
    branches = pd.Series(drawn).groupby(above[drawn]).agg(list)
    order, waiting = [], list(branches[-1])[::-1]
    while waiting:
        order.append(waiting.pop())
        waiting += branches.get(order[-1], [])
    return np.array(order)
