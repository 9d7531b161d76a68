"""Who matters: nodes ranked by the reach that they are expected to have in the next window."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from spreadcast.core.array_cache import ArrayCache
from spreadcast.core.durations import format_duration
from spreadcast.core.errors import InputError
from spreadcast.core.parallel import distribute, in_parallel, on_a_worker
from spreadcast.core.random_streams import random_stream
from spreadcast.core.sampling import evenly_spaced
from spreadcast.features.cascades.reach import earliest_paths, reach_between
from spreadcast.features.links.centrality import degree_and_pagerank
from spreadcast.features.links.indexes import Indexer, Indexes
from spreadcast.features.node2vec.checkpoints import Checkpoints
from spreadcast.features.settings import FeatureSettings
from spreadcast.graphs.keys import distinct
from spreadcast.graphs.pairs import PairIndex
from spreadcast.graphs.schedule import Schedule
from spreadcast.graphs.splits import first_held_out
from spreadcast.graphs.temporal import TemporalGraph
from spreadcast.models.activity.model import ActivityModel, forecast_newcomers
from spreadcast.models.backtest import Backtest, Comparison
from spreadcast.models.trees import Trees
from spreadcast.tables.values.times import format_time

METHODS = ("reach", "entropy", "degree", "pagerank")
_TOP = 20  # nodes that the backtest judges, or a fifth of the nodes where that is fewer
_BUSY_WINDOW = 20_000  # events
_TRAINING_WINDOWS = 80
_BACKTEST_WINDOWS = 10
_SAMPLED_NODES = 1500  # in each training window: as many active ones, and as many of all
_RECENT_EVENTS = 20_000  # whose nodes count as active
_LATEST_EVENTS = 100  # whose nodes are always examples
_ROUNDS = 120  # of boosting
_NO_VECTORS = Checkpoints(np.zeros(0), [])


class Ranking(NamedTuple):
    nodes: pd.DataFrame  # in the order of `method`
    method: str
    backtest: Backtest

    def leaders(self, count: int) -> pd.DataFrame:
        """The first `count` nodes, without any whose score is 0."""
        return self.nodes[self.nodes.score > 0][:count]


def rank_nodes(
    graph: TemporalGraph,
    schedule: Schedule,
    settings: FeatureSettings,
    array_cache: ArrayCache,
    as_of: float,
    by: str | None = None,
) -> Ranking:
    """Rank the nodes from the events before `as_of`.

    Without `by`, the order is that of the method that did best before the backtest's windows.
    """
    if by not in (None, *METHODS):
        raise InputError(f"--by must be one of {', '.join(METHODS)}, not {by!r}.")
    window = schedule.window
    _check_as_of(graph, as_of, window)
    past = graph.before(as_of)
    if not len(past) or as_of - past.time[0] <= window:
        raise InputError(
            "There is too little before that time to rank nodes: more than one window of "
            f"{format_duration(window, graph.calendar)} is needed. Use a shorter --window."
        )
    ranker = _Ranker(past, Indexer(graph, array_cache).indexes(schedule, settings, _NO_VECTORS))
    tested_from = min(past.time[first_held_out(len(past))], as_of - 2 * window)
    chosen_from = min(past.time[first_held_out(len(past), fifths=2)], tested_from - 2 * window)
    ends = [as_of, tested_from] if by else [as_of, tested_from, chosen_from]
    final, tested, *chosen = ranker.fit(ends, settings.seed)
    if not final:
        raise InputError(
            "Nodes cannot be ranked: in no whole window before that time did a known node reach "
            "another. Give a longer log, or use a shorter --window."
        )
    shares = ranker.shares(tested, tested_from, as_of)
    if by is None:
        earlier = ranker.shares(chosen[0], chosen_from, tested_from).share_of_best_reach
        by = METHODS[int(earlier[: len(METHODS)].fillna(0).argmax())]
        shares["earlier_share"] = earlier
    baselines = [method for method in shares.method if method not in (by, "reach")]
    backtest = Backtest(shares, Comparison(by, baselines, "share_of_best_reach", True, "method"))
    return Ranking(_in_order(past, on_a_worker(ranker.scores)(final, as_of), by), by, backtest)


def _in_order(graph: TemporalGraph, scores: pd.DataFrame, method: str) -> pd.DataFrame:
    # Sums that are equal can differ in their last digits, by the order of their terms.
    rank = scores[method].astype(np.float32).rank(method="min", ascending=False).astype(int)
    names = graph.names(np.arange(len(scores)))
    table = pd.DataFrame({"node": names, "rank": rank, "score": scores[method], **scores})
    if graph.bipartite:
        table["side"] = np.where(graph.is_target, "target", "source")
    return table.iloc[np.lexsort((-table.degree, -table.reach, rank))].reset_index(drop=True)


class _ReachModel(NamedTuple):
    """Reach is the chance of sending at all, times a share of the nodes expected to receive."""

    activity: ActivityModel
    trees: Trees  # of that share, in multiples of its mean
    mean_share: float


class _Ranker:
    """Learns and scores within `graph`, the part of the indexed log that may be known."""

    def __init__(self, graph: TemporalGraph, indexes: Indexes) -> None:
        self.graph = graph
        self.indexes = indexes
        self.window = indexes.history.window
        self._reaches: dict[float, tuple[np.ndarray, np.ndarray]] = {}

    def fit(self, ends: list[float], seed: int) -> list[_ReachModel | None]:
        """A model of the windows before each end, or None where nobody reached anybody."""
        starts = [self._window_starts(-np.inf, end, _TRAINING_WINDOWS) for end in ends]
        every = np.unique(np.concatenate(starts))  # the models share many of their windows
        found = distribute(partial(self._examples, seed), every)
        examples = dict(zip(every, found, strict=True))

        def fit_until(place: int) -> _ReachModel | None:
            parts = [examples[as_of] for as_of in starts[place]]
            if not any(len(shares) for _, shares in parts):
                return None
            end = min(ends[place], self.graph.present)
            try:
                activity = ActivityModel.fit(self.indexes.history, self.indexes.schedule, end, seed)
            except InputError:
                return None
            features, shares = map(np.concatenate, zip(*parts, strict=True))
            trees = Trees.fit(features, shares / shares.mean(), _ROUNDS, seed, objective="tweedie")
            return _ReachModel(activity, trees, float(shares.mean()))

        return list(in_parallel(fit_until, range(len(ends))))

    def scores(self, model: _ReachModel, as_of: float) -> pd.DataFrame:
        """Each known node's score by each of the METHODS, and the events that it should send."""
        nodes = np.arange(self.graph.nodes_before(as_of), dtype=np.int32)
        features = self._features(nodes, as_of)
        events = model.activity.expected(as_of)
        sends, receives = model.activity.chance_of_any(events).T
        audience = receives.sum() + forecast_newcomers(self.indexes.history, as_of).expected
        share = np.minimum(model.mean_share * model.trees.predict(features), 1)
        degree, pagerank = degree_and_pagerank(self.indexes.history, as_of)
        columns = {
            "reach": sends * np.maximum(share * audience, 1),
            "entropy": features[:, 0].astype(float),
            "degree": degree,
            "pagerank": pagerank,
            "sent": events[:, 0],
        }
        return pd.DataFrame(columns)

    def shares(self, model: _ReachModel | None, start: float, end: float) -> pd.DataFrame:
        """Each method's share of the best possible reach in some windows between two times."""
        top = int(np.clip(self.graph.nodes_before(start) // 5, 1, _TOP))

        def captured(as_of: float) -> list[float]:
            assert model is not None
            scores = self.scores(model, as_of)
            reach = self._reach(np.arange(len(scores)), as_of)
            ranked = [_captured(scores[method].to_numpy(), reach, top) for method in METHODS]
            return [*ranked, top * reach.mean(), np.sort(reach)[-top:].sum()]

        starts = self._window_starts(start, end, _BACKTEST_WINDOWS) if model else np.zeros(0)
        by_window = np.reshape(list(distribute(captured, starts)), (-1, len(METHODS) + 2))
        *totals, best = by_window.sum(axis=0)
        table = pd.DataFrame({"method": [*METHODS, "random"], "top": top, "windows": len(starts)})
        return table.assign(share_of_best_reach=np.divide(totals, best) if best else np.nan)

    def _window_starts(self, start: float, end: float, most: int) -> np.ndarray:
        """Spread over the events rather than the clock, so that quiet times are passed over."""
        time = self.graph.time
        first = max(np.searchsorted(time, time[0], "right"), np.searchsorted(time, start))
        usable = time[first : np.searchsorted(time, end - self.window, "right")]
        starts = usable[evenly_spaced(len(usable), most)]
        if len(time) - self.graph.events_before(time[-1] - self.window) > _BUSY_WINDOW:
            # On one grid, the windows share their entropy, which is most of the work.
            present = self.graph.present
            starts = present - self.window * np.ceil((present - starts) / self.window)
        return np.unique(starts[(starts > time[0]) & (starts >= start)])

    def _examples(self, seed: int, as_of: float) -> tuple[np.ndarray, np.ndarray]:
        """Of some nodes that went on to send: the features, and the share of receivers reached."""
        end = self.graph.events_before(as_of)
        recent = slice(max(0, end - _RECENT_EVENTS), end)
        active = np.stack([self.graph.source[recent], self.graph.target[recent]])
        rng = random_stream(seed, "rank", as_of)
        drawn = [
            rng.choice(active.ravel(), _SAMPLED_NODES),
            rng.choice(self.graph.nodes_before(as_of), _SAMPLED_NODES),
            active[:, -_LATEST_EVENTS:].ravel(),
        ]
        nodes = distinct(np.concatenate(drawn)).astype(np.int32)
        reach = self._reach(nodes, as_of)
        pairs = self.indexes.pairs
        coming = slice(*np.searchsorted(pairs.time, [as_of, as_of + self.window]))
        shares = reach[reach > 0] / len(distinct(pairs.target[coming]))
        return self._features(nodes[reach > 0], as_of), shares

    def _reach(self, nodes: np.ndarray, start: float) -> np.ndarray:
        members, reached = self._reach_from(start)
        values = np.zeros(len(self.graph.ids))
        values[members] = reached
        return values[nodes]

    def _reach_from(self, start: float) -> tuple[np.ndarray, np.ndarray]:
        if start not in self._reaches:
            self._reaches[start] = reach_between(self.indexes.pairs, start, start + self.window)
        return self._reaches[start]

    def _features(self, nodes: np.ndarray, as_of: float) -> np.ndarray:
        """The first column is the node's time-weighted entropy."""
        entropy = self.indexes.entropy.as_of(nodes, as_of)
        past = np.log1p(self._reach(nodes, as_of - self.window))
        active = len(self._reach_from(as_of - self.window)[0])
        past = np.column_stack([past, past - np.log1p(active)])
        history = self.indexes.history.of_nodes(nodes, np.full(len(nodes), as_of))
        return np.column_stack([entropy.weighted, entropy.latest, past, history]).astype(np.float32)


def _captured(score: np.ndarray, reach: np.ndarray, top: int) -> float:
    """The reach of the `top` nodes by a score. Nodes that tie for the last places share them.

    >>> _captured(np.array([9, 1, 1]), np.array([5, 0, 4]), 2)
    7.0
    """
    lowest = np.partition(score, -top)[-top]
    above = score > lowest
    return float(reach[above].sum() + (top - above.sum()) * reach[score == lowest].mean())


def _check_as_of(graph: TemporalGraph, as_of: float, window: float) -> None:
    """Long after the log, no measure of recent activity has anything to go on."""
    silence = as_of - graph.present
    if silence > 2 * window and silence > np.diff(graph.time[len(graph) // 2 :]).max(initial=0):
        last = format_time(graph.time[-1], graph.calendar, graph.reading["options"]["timezone"])
        raise InputError(
            f"--as-of lies {format_duration(silence, graph.calendar)} after the last event, at "
            f"{last}. Mend it, leave it out, or add the newer events with `spreadcast update`."
        )


def paths_from(graph: TemporalGraph, node: Any, since: Any, as_of: Any) -> pd.DataFrame:
    """Whom a node's message could reach between two times, through whom, and how soon."""
    bounds = graph.moment(since, -np.inf), graph.moment(as_of, np.inf)
    found = graph.find(pa.array([str(node).strip()]), "source")[0]
    if found < 0:
        raise InputError(f"{str(node)!r} is not a node of this log.")
    pairs = PairIndex(graph)
    events = slice(*np.searchsorted(pairs.time, bounds))
    source, target, time = pairs.source[events], pairs.target[events], pairs.time[events]
    used, hops = earliest_paths(source, target, time, found, len(graph.ids))
    nodes = {"node": graph.names(target[used]), "via": graph.names(source[used])}
    return pd.DataFrame(nodes | {"time": time[used], "hops": hops})
