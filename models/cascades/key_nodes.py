"""Who matters: nodes ranked by the reach that they are expected to have in the next window."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from spreadcast.core.array_cache import ArrayCache
from spreadcast.core.durations import format_duration
from spreadcast.core.errors import InputError
from spreadcast.core.parallel import in_parallel
from spreadcast.core.random_streams import random_stream
from spreadcast.core.sampling import evenly_spaced
from spreadcast.features.cascades.reach import earliest_paths, reach_between
from spreadcast.features.entropy import EntropyHistory, pagerank
from spreadcast.features.links.history import History
from spreadcast.features.settings import FeatureSettings
from spreadcast.graphs.pairs import PairIndex, distinct
from spreadcast.graphs.schedule import Schedule
from spreadcast.graphs.snapshots import snapshot
from spreadcast.graphs.temporal import TemporalGraph
from spreadcast.models.trees import Trees
from spreadcast.tables.values.times import format_time

METHODS = ("reach", "entropy", "degree", "pagerank")
TOP = 20  # nodes that the backtest judges, or a fifth of the nodes where that is fewer
_BUSY_WINDOW = 20_000  # events
_TRAINING_ORIGINS, _BACKTEST_ORIGINS, _SAMPLED_NODES, _RECENT_EVENTS = 80, 10, 1500, 20_000


@dataclass(frozen=True)
class Ranking:
    """`table` is in the order of `method`; nodes with equal scores share a `rank`.

    `backtest` has the share of the best possible reach that each method's `top` nodes went on to
    have in the last fifth of the log. `earlier_share` is the same in the fifth before, by which
    the method was chosen.
    """

    table: pd.DataFrame
    method: str
    backtest: pd.DataFrame

    def leaders(self, count: int) -> pd.DataFrame:
        """The first `count` nodes, without any whose score is 0."""
        return self.table[self.table.score > 0][:count]


class _Ranker:
    def __init__(self, history: History, entropy: EntropyHistory) -> None:
        self.history, self.entropy = history, entropy
        self.pairs, self.graph, self.window = history.pairs, entropy.graph, history.window

    def origins(self, start: float, end: float, most: int) -> np.ndarray:
        """Spread over the events rather than the clock, so that quiet times are passed over."""
        time = self.graph.time
        usable = time[(time > time[0]) & (time >= start) & (time <= end - self.window)]
        origins = usable[evenly_spaced(len(usable), most)]
        if len(time) - self.graph.events_before(time[-1] - self.window) > _BUSY_WINDOW:
            # On one grid, the origins share their windows' entropy, which is most of the work.
            present = self.graph.present
            origins = present - self.window * np.ceil((present - origins) / self.window)
        return np.unique(origins[(origins > time[0]) & (origins >= start)])

    def active(self, origin: float) -> np.ndarray:
        end = self.graph.events_before(origin)
        events = slice(max(0, end - _RECENT_EVENTS), end)
        return np.append(self.graph.source[events], self.graph.target[events])

    def reach(self, nodes: np.ndarray, start: float) -> np.ndarray:
        values = np.zeros(len(self.graph.ids))
        members, reached = reach_between(self.pairs, start, start + self.window)
        values[members] = reached
        return values[nodes]

    def features(self, nodes: np.ndarray, origin: float) -> np.ndarray:
        entropy = self.entropy.as_of(nodes, origin)
        past = np.log1p(self.reach(nodes, origin - self.window))
        history = self.history.of_nodes(nodes, np.full(len(nodes), origin))
        return np.column_stack([entropy.weighted, entropy.latest, past, history]).astype(np.float32)

    def fit(self, end: float, seed: int, jobs: int | None) -> Trees | None:
        def examples(origin: float) -> tuple[np.ndarray, np.ndarray]:
            rng, active = random_stream(seed, "rank", origin), self.active(origin)
            drawn = [
                rng.choice(pool, _SAMPLED_NODES)
                for pool in (active, self.graph.nodes_before(origin))
            ]
            latest = active.reshape(2, -1)[:, -100:].ravel()
            nodes = distinct(np.concatenate([*drawn, latest])).astype(np.int32)
            return self.features(nodes, origin), self.reach(nodes, origin)

        parts = list(in_parallel(examples, self.origins(-np.inf, end, _TRAINING_ORIGINS), jobs))
        if not any(reach.any() for _, reach in parts):
            return None
        features, reach = map(np.concatenate, zip(*parts, strict=True))
        return Trees.fit(features, reach, 120, seed, objective="tweedie")

    def scores(self, trees: Trees, nodes: np.ndarray, origin: float) -> pd.DataFrame:
        features, past = self.features(nodes, origin), self.graph.before(origin)
        whole = snapshot(past.source, past.target)
        central = np.zeros((2, len(past.ids)))
        central[:, whole.nodes] = whole.degree, pagerank(whole)
        columns = trees.predict(features), features[:, 0].astype(float), *central[:, nodes]
        return pd.DataFrame(dict(zip(METHODS, columns, strict=True)))

    def shares(
        self, trees: Trees | None, start: float, end: float, jobs: int | None
    ) -> pd.DataFrame:
        """Each method's share of the best possible reach in some windows between two times."""
        top = int(np.clip(self.graph.nodes_before(start) // 5, 1, TOP))

        def captured(origin: float) -> list[float]:
            assert trees is not None
            nodes = np.arange(self.graph.nodes_before(origin), dtype=np.int32)
            scores, reach = self.scores(trees, nodes, origin), self.reach(nodes, origin)
            ranked = [_captured(scores[method].to_numpy(), reach, top) for method in METHODS]
            return [*ranked, top * reach.mean(), np.sort(reach)[-top:].sum()]

        origins = self.origins(start, end, _BACKTEST_ORIGINS) if trees else np.zeros(0)
        by_window = np.reshape(list(in_parallel(captured, origins, jobs)), (-1, len(METHODS) + 2))
        *totals, best = by_window.sum(axis=0)
        return pd.DataFrame(
            {
                "method": [*METHODS, "random"],
                "top": top,
                "windows": len(origins),
                "share_of_best_reach": np.divide(totals, best) if best else np.nan,
            }
        )


def _captured(score: np.ndarray, reach: np.ndarray, top: int) -> float:
    """The reach of the `top` nodes by a score. Nodes that tie for the last places share them.

    >>> _captured(np.array([9, 1, 1]), np.array([5, 0, 4]), 2)
    7.0
    """
    lowest = np.partition(score, -top)[-top]
    above = score > lowest
    return float(reach[above].sum() + (top - above.sum()) * reach[score == lowest].mean())


def rank_nodes(
    graph: TemporalGraph,
    schedule: Schedule,
    settings: FeatureSettings,
    origin: float,
    by: str | None,
    jobs: int | None,
    array_cache: ArrayCache,
) -> Ranking:
    """From the events before `origin`. Without `by`, the order is that of the method
    that did best before the windows of the backtest."""
    if by not in (None, *METHODS):
        raise InputError(f"--by must be one of {', '.join(METHODS)}, not {by!r}.")
    _check_present(graph, origin, schedule.window)
    history = History(PairIndex(graph, array_cache), schedule.window, array_cache, jobs)
    graph, seed = graph.before(origin), settings.seed
    ranker = _Ranker(history, EntropyHistory(graph, schedule, settings))
    window = schedule.window
    if not len(graph) or origin - graph.time[0] <= window:
        raise InputError(
            "There is too little before that time to rank nodes: more than one window of "
            f"{format_duration(window, graph.calendar)} is needed. Use a shorter --window."
        )
    tested_from = min(graph.time[len(graph) * 4 // 5], origin - 2 * window)
    chosen_from = min(graph.time[len(graph) * 3 // 5], tested_from - 2 * window)
    ends = (origin, tested_from) if by else (origin, tested_from, chosen_from)
    final, tested, *chosen = in_parallel(lambda end: ranker.fit(end, seed, jobs), ends, jobs)
    if not final:
        raise InputError(
            "Nodes cannot be ranked: in no whole window before that time did a known node reach "
            "another. Give a longer log, or use a shorter --window."
        )
    backtest, method = ranker.shares(tested, tested_from, origin, jobs), by
    if method is None:
        earlier = ranker.shares(chosen[0], chosen_from, tested_from, jobs).share_of_best_reach
        method = METHODS[int(earlier[: len(METHODS)].fillna(0).argmax())]
        backtest["earlier_share"] = earlier

    nodes = np.arange(len(graph.ids), dtype=np.int32)
    table = ranker.scores(final, nodes, origin).astype({"degree": int})
    score = table[method]
    # Sums that are equal can differ in their last digits, by the order of their terms.
    place = score.astype(np.float32).rank(method="min", ascending=False).astype(int)
    first = pd.DataFrame({"node": graph.names(nodes), "rank": place, "score": score})
    table = pd.concat([first, table], axis=1)
    if graph.bipartite:
        table["side"] = np.where(graph.is_target, "target", "source")
    order = np.lexsort((-table.degree, -table.reach, place))
    return Ranking(table.iloc[order].reset_index(drop=True), method, backtest)


def _check_present(graph: TemporalGraph, origin: float, window: float) -> None:
    """Long after the log, no measure of recent activity has anything to go on."""
    silence = origin - graph.present
    if silence > 2 * window and silence > np.diff(graph.time[len(graph) // 2 :]).max(initial=0):
        last = format_time(graph.time[-1], graph.calendar, graph.reading["options"]["timezone"])
        raise InputError(
            f"--as-of lies {format_duration(silence, graph.calendar)} after the last event, at "
            f"{last}. Mend it, leave it out, or add the newer events with `spreadcast update`."
        )


def paths_from(graph: TemporalGraph, node: Any, start: float, end: float) -> pd.DataFrame:
    """Whom a node's message could reach between two times, through whom, and how soon."""
    found = graph.find(pa.array([str(node).strip()]), "source")[0]
    if found < 0:
        raise InputError(f"{str(node)!r} is not a node of this log.")
    pairs = PairIndex(graph)
    events = slice(*np.searchsorted(pairs.time, [start, end]))
    source, target, time = pairs.source[events], pairs.target[events], pairs.time[events]
    used, hops = earliest_paths(source, target, time, found, len(graph.ids))
    return pd.DataFrame(
        {
            "node": graph.names(target[used]),
            "via": graph.names(source[used]),
            "time": time[used],
            "hops": hops,
        }
    )
