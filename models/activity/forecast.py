"""The forecast of activity for the window after an as-of time, in the user's ids."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from spreadcast.core.errors import InputError, notices
from spreadcast.features.links.history import History
from spreadcast.graphs.schedule import Schedule
from spreadcast.models.activity.backtest import backtest_activity
from spreadcast.models.activity.model import ActivityModel, Newcomers, forecast_newcomers
from spreadcast.models.backtest import Backtest
from spreadcast.models.links.requests import RequestReader, are_not
from spreadcast.tables.event_columns import ENDS


@dataclass(frozen=True)
class ActivityForecast:
    """Each part is fitted when it is first asked for, on the events before `as_of`."""

    history: History
    schedule: Schedule
    as_of: float
    seed: int

    def nodes(self, node: Any = None, reading: dict[str, Any] | None = None) -> pd.DataFrame:
        """Every known node, the busiest first; or the ids of `node`, in their order."""
        table = self._every_node
        if node is None:
            busiest = np.argsort(-(table.sent + table.received).to_numpy(), kind="stable")
            return table.iloc[busiest].reset_index(drop=True)
        reader = RequestReader(
            self.history.pairs.graph, self.history.pairs, self.as_of, reading or {}
        )
        ids = reader.sources(node)
        found = np.column_stack([reader.nodes(ids, side) for side in ENDS])
        unknown = ids.filter((found < 0).all(axis=1))
        if len(unknown) == len(ids) > 0:
            raise InputError(f"{ids[0].as_py()!r} is not a node of this log.")
        if len(unknown):
            notices.warning(are_not(unknown, "a node of this log"))
        return table.iloc[pd.unique(found[found >= 0])].reset_index(drop=True)

    @cached_property
    def newcomers(self) -> Newcomers:
        return forecast_newcomers(self.history, self.as_of)

    @cached_property
    def backtest(self) -> Backtest:
        return backtest_activity(self.history, self.schedule, self._known_until, self.seed)

    @property
    def _known_until(self) -> float:
        """A silence after the log's end is no lesson, since its events may be still to come."""
        return min(self.as_of, self.history.pairs.graph.present)

    @cached_property
    def _every_node(self) -> pd.DataFrame:
        graph = self.history.pairs.graph
        model = ActivityModel.fit(self.history, self.schedule, self._known_until, self.seed)
        table = model.table(self.as_of)
        table.insert(0, "node", graph.names(np.arange(len(table))))
        if graph.bipartite:
            table["side"] = np.where(graph.is_target[: len(table)], "target", "source")
        return table
