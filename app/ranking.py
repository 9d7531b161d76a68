"""Key nodes and time-respecting paths, of a run directory or of events."""

from typing import Any

import pandas as pd

from spreadcast.core.errors import InputError
from spreadcast.core.parallel import parallel_config
from spreadcast.models.cascades.key_nodes import paths_from, rank_nodes
from spreadcast.pipeline.opening import open_log
from spreadcast.reports.key_nodes import paths_result, rank_result
from spreadcast.reports.result import Result


def rank(
    data: Any,
    *,
    by: str | None = None,
    top: int | None = None,
    paths: Any = None,
    since: Any = None,
    as_of: Any = None,
    jobs: int | None = None,
    **settings: Any,
) -> Result:
    """Rank the nodes that matter in the next window.

    Parameters
    ----------
    data
        A run directory, or anything that `read_events` takes.
    by
        "reach", "entropy", "degree" or "pagerank". By default, the one that did best before the
        windows of the backtest.
    top
        Keep only the first so many nodes, and none whose score is 0.
    paths
        A node. The result then lists whom it reached, as `spreadcast.paths` does.
    since
        The time at which those paths begin.
    as_of
        The present: only earlier events are used. By default, the end of the log.
    jobs
        The number of cores; all by default.
    **settings
        Those of `LinkPredictor` for the windows and the entropy, such as `window`, and `seed`.

    Returns
    -------
    Result
        Its `nodes` are in the order of its `method`, and equal scores share a `rank`. Its
        `backtest` has the share of the best possible reach that each method's top nodes went on
        to have in the last fifth of the log; `earlier_share` is the same in the fifth before.
        With `paths`, its one part is `paths`.

    Examples
    --------
    >>> import pandas, spreadcast
    >>> log = pandas.DataFrame({"source": "hub", "target": list("abcd") * 25, "time": range(100)})
    >>> spreadcast.rank(log, by="degree", top=1, window=10).nodes[["node", "degree"]]
      node  degree
    0  hub       4
    """
    if top is not None and top < 1:
        raise InputError(f"--top must be at least 1, not {top}.")
    if paths is None and since is not None:
        raise InputError("--since is where --paths begins. Give --paths, or leave it out.")
    if paths is not None and by is not None:
        raise InputError("--by orders a ranking, and --paths lists arrivals. Give one of them.")
    with parallel_config(jobs):
        log = open_log(data, settings)
        if paths is not None:
            return paths_result(log.graph, paths, paths_from(log.graph, paths, since, as_of), top)
        time = log.graph.moment(as_of, log.graph.present)
        ranking = rank_nodes(log.graph, log.schedule, log.settings, log.array_cache, time, by)
    return rank_result(log.graph, time, ranking, top)


def paths(data: Any, node: Any, *, since: Any = None, as_of: Any = None) -> pd.DataFrame:
    """List whom a node's message could have reached, along time-respecting paths.

    Parameters
    ----------
    data
        A run directory, or anything that `read_events` takes.
    node
        The id of the node that sends it.
    since, as_of
        Only events from `since` on and before `as_of` are used. By default, all are.

    Returns
    -------
    pandas.DataFrame
        Each `node` in order of arrival: `via` whom, at what `time`, and after how many `hops`.

    Examples
    --------
    >>> import pandas, spreadcast
    >>> log = pandas.DataFrame({"source": list("ab") * 30, "target": list("bc") * 30})
    >>> spreadcast.paths(log.assign(time=range(60)), "a")
      node via  time  hops
    0    b   a   0.0     1
    1    c   b   1.0     2
    """
    return paths_from(open_log(data, {}).graph, node, since, as_of)
