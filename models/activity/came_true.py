"""A saved forecast of activity, set against the events of its window."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from spreadcast.graphs.pairs import PairIndex

_SIDES = ("sent", "received")
_BUSY = 0.5  # expected events, as in the backtest; below, an interval holds almost surely


def with_counts(rows: pd.DataFrame, pairs: PairIndex, start: float, end: float) -> pd.DataFrame:
    """Add what each node sent and received, whoever was at the other end."""
    graph, ids = pairs.graph, pa.array(rows.node, pa.string())
    nodes = graph.find(ids, "source")
    if graph.bipartite:
        nodes = np.where(rows.side == "target", graph.find(ids, "target"), nodes)
    events = slice(*np.searchsorted(pairs.time, [start, end]))
    counts = {
        # The last count stays 0, and serves the node -1.
        f"{side}_happened": np.bincount(ends[events], minlength=len(graph.ids) + 1)[nodes]
        for side, ends in zip(_SIDES, (pairs.source, pairs.target), strict=True)
    }
    return rows.assign(**counts)


def activity_figures(rows: pd.DataFrame) -> dict[str, Any]:
    """Of both sides together, and then of each. `rows` are those of `with_counts`."""
    figures: dict[str, Any] = {"listed": len(rows)}
    for prefix, sides in {"": _SIDES, "sent_": _SIDES[:1], "received_": _SIDES[1:]}.items():
        expected, lower, upper, happened = (
            rows[[side + ending for side in sides]].to_numpy().ravel()
            for ending in ("", "_lower", "_upper", "_happened")
        )
        held, is_busy = (lower <= happened) & (happened <= upper), expected >= _BUSY
        figures |= {
            f"{prefix}expected": float(expected.sum()),
            f"{prefix}happened": int(happened.sum()),
            f"{prefix}level": float(expected.sum() / happened.sum()) if happened.any() else np.nan,
            f"{prefix}coverage": float(held.mean()),
            f"{prefix}busy_coverage": float(held[is_busy].mean()) if is_busy.any() else np.nan,
        }
    return figures
