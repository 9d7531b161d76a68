"""Key nodes and time-respecting paths, of a run directory or of events."""

from typing import Any

import numpy as np
import pandas as pd

from spreadcast.models.key_nodes import Ranking, paths_from, rank_nodes
from spreadcast.pipeline.stored_events import open_log


def rank(
    data: Any, *, by: str | None = None, as_of: Any = None, jobs: int | None = None, **settings: Any
) -> Ranking:
    """Rank nodes for the window after `as_of`. `settings` are `window`, `alpha`, `decay` and
    the like."""
    log = open_log(data, settings, latest=True)
    origin = log.graph.moment(as_of, log.graph.present)
    return rank_nodes(log.graph, log.schedule, log.settings, origin, by, log.settings.seed, jobs)


def paths(data: Any, node: Any, *, since: Any = None, as_of: Any = None) -> pd.DataFrame:
    """Each node that `node` reaches: `via` whom, at what `time`, and after how many `hops`."""
    graph = open_log(data, {}, latest=True).graph
    return paths_from(graph, node, graph.moment(since, -np.inf), graph.moment(as_of, np.inf))
