"""The forecast of activity for the window after an as-of time, in the user's ids."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from spreadcast.core.errors import InputError, notices
from spreadcast.features.links.history import History
from spreadcast.graphs.schedule import Schedule
from spreadcast.graphs.temporal import TemporalGraph
from spreadcast.models.activity.backtest import backtest_activity
from spreadcast.models.activity.model import (
    ActivityModel,
    Newcomers,
    forecast_newcomers,
    known_nodes,
)
from spreadcast.models.backtest import Backtest
from spreadcast.models.links.requests import RequestReader, are_not
from spreadcast.tables.event_columns import ENDS


@dataclass(frozen=True)
class ActivityOutlook:
    """What forecasts for `as_of` and a little later share. It is fitted when first asked for."""

    history: History
    schedule: Schedule
    as_of: float
    seed: int

    def forecast(self, log: TemporalGraph, as_of: float) -> "ActivityForecast":
        return ActivityForecast(self, log, as_of)

    @cached_property
    def model(self) -> ActivityModel:
        return ActivityModel.fit(self.history, self.schedule, self._known_until, self.seed)

    @cached_property
    def rates(self) -> np.ndarray:
        return self.model.own_rates(known_nodes(self.history, self.as_of), self.as_of)

    @cached_property
    def level(self) -> np.ndarray:
        return self.model.level(self.rates, self.as_of)

    @cached_property
    def backtest(self) -> Backtest:
        return backtest_activity(self.history, self.schedule, self._known_until, self.seed)

    @property
    def _known_until(self) -> float:
        """A silence after the log's end is no lesson, since its events may be still to come."""
        return min(self.as_of, self.history.pairs.graph.present)


@dataclass(frozen=True)
class ActivityForecast:
    outlook: ActivityOutlook
    log: TemporalGraph
    as_of: float

    def nodes(self, node: Any = None, reading: dict[str, Any] | None = None) -> pd.DataFrame:
        """Every known node, the busiest first; or the ids of `node`, in their order."""
        history = self.outlook.history
        if node is None:
            table = self._table(known_nodes(history, self.as_of))
            busiest = np.argsort(-(table.sent + table.received).to_numpy(), kind="stable")
            return table.iloc[busiest].reset_index(drop=True)
        reader = RequestReader(self.log, history.pairs, self.as_of, reading or {})
        ids = reader.sources(node)
        found = np.column_stack([reader.nodes(ids, side) for side in ENDS])
        unknown = ids.filter((found < 0).all(axis=1))
        if len(unknown) == len(ids) > 0:
            raise InputError(f"{ids[0].as_py()!r} is not a node of this log.")
        if len(unknown):
            notices.warning(are_not(unknown, "a node of this log"))
        return self._table(pd.unique(found[found >= 0]))

    @cached_property
    def newcomers(self) -> Newcomers:
        return forecast_newcomers(self.outlook.history, self.as_of)

    @property
    def backtest(self) -> Backtest:
        return self.outlook.backtest

    def _table(self, nodes: np.ndarray) -> pd.DataFrame:
        outlook = self.outlook
        is_current = self.as_of == outlook.as_of
        rates = outlook.rates[nodes] if is_current else outlook.model.own_rates(nodes, self.as_of)
        table = outlook.model.table(rates * outlook.level)
        table.insert(0, "node", self.log.names(nodes))
        if self.log.bipartite:
            table["side"] = np.where(self.log.is_target[nodes], "target", "source")
        return table
