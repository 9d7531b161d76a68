"""The forecast of activity in the last fifth of the log, beside the best simple rule."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import xlogy

from spreadcast.core.errors import InputError
from spreadcast.core.parallel import in_parallel
from spreadcast.core.sampling import evenly_spaced
from spreadcast.features.activity import SIDES, decayed_rate, events_in_window, long_run_rate
from spreadcast.features.links.history import History
from spreadcast.graphs.origins import forecast_origins
from spreadcast.graphs.schedule import Schedule
from spreadcast.graphs.splits import first_held_out
from spreadcast.models.activity.model import ActivityModel, forecast_newcomers
from spreadcast.models.backtest import Backtest, Comparison

MODEL, RULE = "spreadcast", "recent rate"
NEWCOMERS = "newcomers"
_COLUMNS = ["quantity", "model", "deviance", "expected", "happened", "coverage", "windows"]
_RULE_SCALES = (1 / 8, 1, 4, 32)  # in windows
_RULE_SPREAD = 0.05  # of the rule's rate follows the long-run counts
_WINDOWS = (2, 12)  # the fewest and the most
_NODES_IN_ALL_WINDOWS = 500_000
_ACTIVE = 0.5  # expected events, below which an interval holds almost surely, and is not counted


def backtest_activity(history: History, schedule: Schedule, as_of: float, seed: int) -> Backtest:
    """One fit at the start of the last fifth. The rule's scale is chosen on the fifth before."""
    time = history.pairs.graph.before(as_of).time
    tested_from = min(time[first_held_out(len(time))], as_of - 2 * history.window)
    chosen_from = min(time[first_held_out(len(time), fifths=2)], tested_from - 2 * history.window)
    comparison = Comparison(MODEL, [RULE], "deviance", higher_is_better=False)
    try:
        model = ActivityModel.fit(history, schedule, tested_from, seed)
    except InputError:
        return Backtest(pd.DataFrame(columns=_COLUMNS), comparison)
    scales = _best_scales(history, _origins(history, schedule, chosen_from, tested_from))
    origins = _origins(history, schedule, tested_from, as_of)
    by_window = in_parallel(lambda origin: _rows(model, scales, origin), origins)
    rows = pd.DataFrame([row for rows in by_window for row in rows])
    table = rows.groupby(["quantity", "model"], sort=False).sum().reset_index()
    table["deviance"] /= len(origins)
    table["coverage"] = table.held / table.intervals.where(table.intervals > 0)
    return Backtest(table.assign(windows=len(origins))[_COLUMNS], comparison)


def poisson_deviance(counts: np.ndarray, expected: np.ndarray) -> float:
    expected = np.maximum(expected, 1e-9)
    return float(2 * np.sum(xlogy(counts, counts / expected) - counts + expected))


def _origins(history: History, schedule: Schedule, start: float, end: float) -> np.ndarray:
    graph = history.pairs.graph
    origins = forecast_origins(graph, schedule, start, end).as_of.to_numpy()
    count = np.clip(_NODES_IN_ALL_WINDOWS // graph.nodes_before(end), *_WINDOWS)
    return origins[evenly_spaced(len(origins), count)]


def _rules(history: History, as_of: float) -> tuple[np.ndarray, np.ndarray]:
    """The rule's rates, by side, scale and known node; and the counts, by side and node."""
    nodes = np.arange(history.pairs.graph.nodes_before(as_of), dtype=np.int32)
    own = history.of_nodes(nodes, np.full(len(nodes), as_of))
    rates = [
        [
            (1 - _RULE_SPREAD) * decayed_rate(own, side, scale)
            + _RULE_SPREAD * long_run_rate(history, own, side, as_of)
            for scale in _RULE_SCALES
        ]
        for side in SIDES
    ]
    return np.array(rates), events_in_window(history, nodes, as_of).T


def _best_scales(history: History, origins: np.ndarray) -> np.ndarray:
    """For each side, the place in _RULE_SCALES with the least deviance."""
    errors = np.zeros((len(SIDES), len(_RULE_SCALES)))
    for rates, counts in in_parallel(lambda as_of: _rules(history, as_of), origins):
        errors += [
            [poisson_deviance(c, r) for r in side] for side, c in zip(rates, counts, strict=True)
        ]
    return errors.argmin(axis=1)


def _rows(model: ActivityModel, scales: np.ndarray, as_of: float) -> list[dict[str, Any]]:
    history = model.history
    table = model.table(model.expected(as_of))
    rows = []
    for side, scale, rates, counts in zip(SIDES, scales, *_rules(history, as_of), strict=True):
        said = table[[side, f"{side}_lower", f"{side}_upper"]].to_numpy().T
        rows += [_row(side, MODEL, counts, *said), _row(side, RULE, counts, rates[scale])]
    edges = as_of + history.window * np.arange(-1, 2)
    last, coming = np.diff(np.searchsorted(history.pairs.graph.first_seen, edges))[:, None]
    said = np.array(forecast_newcomers(history, as_of))[:, None]
    return [*rows, _row(NEWCOMERS, MODEL, coming, *said), _row(NEWCOMERS, RULE, coming, last + 0.5)]


def _row(
    quantity: str, model: str, counts: np.ndarray, expected: np.ndarray, *interval: np.ndarray
) -> dict[str, Any]:
    holds = np.zeros(0, bool)
    if interval:
        holds = ((interval[0] <= counts) & (counts <= interval[1]))[expected >= _ACTIVE]
    return {
        "quantity": quantity,
        "model": model,
        "deviance": poisson_deviance(counts, expected),
        "expected": float(expected.sum()),
        "happened": int(counts.sum(dtype=float)),
        "held": holds.sum(),
        "intervals": len(holds),
    }
