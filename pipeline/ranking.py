"""Key nodes and time-respecting paths, of a run directory or of events."""

from typing import Any

import numpy as np
import pandas as pd

from spreadcast.models.cascades import key_nodes
from spreadcast.pipeline.opening import open_log
from spreadcast.reports.cascades import rank_page
from spreadcast.reports.page import Page, Shown


class Ranking(Shown, key_nodes.Ranking):
    __doc__ = key_nodes.Ranking.__doc__

    def report(self) -> Page:
        return rank_page(self.table, self.method, self.backtest)


def rank(
    data: Any, *, by: str | None = None, as_of: Any = None, jobs: int | None = None, **settings: Any
) -> Ranking:
    """Rank nodes for the window after `as_of`. `settings` are LinkPredictor's, such as `window`."""
    log = open_log(data, settings)
    origin = log.graph.moment(as_of, log.graph.present)
    found = key_nodes.rank_nodes(
        log.graph, log.schedule, log.settings, origin, by, jobs, log.array_cache
    )
    return Ranking(**vars(found))


def paths(data: Any, node: Any, *, since: Any = None, as_of: Any = None) -> pd.DataFrame:
    """Each node that `node` reaches: `via` whom, at what `time`, and after how many `hops`."""
    graph = open_log(data, {}).graph
    return key_nodes.paths_from(
        graph, node, graph.moment(since, -np.inf), graph.moment(as_of, np.inf)
    )
