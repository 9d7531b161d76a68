"""Who matters: nodes ranked by the reach that they are expected to have in the next window."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from spreadcast.features.entropy import EntropyHistory, pagerank
from spreadcast.features.history import History
from spreadcast.features.reach import earliest_paths, reach_between
from spreadcast.features.settings import FeatureSettings
from spreadcast.graphs.negatives import stream
from spreadcast.graphs.pairs import PairIndex, distinct
from spreadcast.graphs.schedule import Schedule
from spreadcast.graphs.snapshots import snapshot
from spreadcast.graphs.temporal import TemporalGraph
from spreadcast.models.trees import Trees
from spreadcast.tables.errors import InputError
from spreadcast.tables.parallel import in_parallel
from spreadcast.tables.sampling import evenly_spaced
from spreadcast.tables.shelf import Shelf

METHODS = ("reach", "entropy", "degree", "pagerank")
TOP = 20
_BUSY_WINDOW = 20_000  # events
_TRAINING_ORIGINS, _BACKTEST_ORIGINS, _SAMPLED_NODES, _RECENT_EVENTS = 80, 10, 1500, 20_000


@dataclass(frozen=True)
class Ranking:
    """`table` is in the order of `method`. `backtest` has the share of the best possible reach
    that each method's top twenty went on to have, in the last fifth of the log."""

    table: pd.DataFrame
    method: str
    backtest: pd.DataFrame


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
            rng, active = stream(seed, "rank", origin), self.active(origin)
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


def rank_nodes(
    graph: TemporalGraph,
    schedule: Schedule,
    settings: FeatureSettings,
    origin: float,
    by: str | None,
    jobs: int | None,
    shelf: Shelf,
) -> Ranking:
    """From the events before `origin`. Without `by`, the order is the backtest's winner."""
    if by not in (None, *METHODS):
        raise InputError(f"--by must be one of {', '.join(METHODS)}, not {by!r}.")
    history = History(PairIndex(graph, shelf), schedule.window, shelf, jobs)
    graph, seed = graph.before(origin), settings.seed
    ranker = _Ranker(history, EntropyHistory(graph, schedule, settings))
    too_little = "There is too little before that time to rank nodes: two windows are needed."
    if not len(graph):
        raise InputError(too_little)
    cut = min(graph.time[len(graph) * 4 // 5], origin - 2 * schedule.window)
    final, earlier = in_parallel(lambda end: ranker.fit(end, seed, jobs), (origin, cut), jobs)
    if not final:
        raise InputError(too_little)

    def captured(start: float) -> list[float]:
        nodes = np.arange(graph.nodes_before(start), dtype=np.int32)
        scores, reach = ranker.scores(earlier or final, nodes, start), ranker.reach(nodes, start)
        return [
            *(reach[scores[m].nlargest(TOP).index].sum() for m in METHODS),
            np.sort(reach)[-TOP:].sum(),
        ]

    starts = ranker.origins(cut, origin, _BACKTEST_ORIGINS) if earlier else np.zeros(0)
    totals = np.reshape(list(in_parallel(captured, starts, jobs)), (-1, len(METHODS) + 1)).sum(0)
    shares = totals[:-1] / totals[-1] if totals[-1] else np.full(len(METHODS), np.nan)
    backtest = pd.DataFrame(
        {"method": METHODS, "windows": len(starts), "share_of_best_reach": shares}
    )
    method = by or METHODS[int(np.nan_to_num(shares).argmax())]
    nodes = np.arange(len(graph.ids), dtype=np.int32)
    table = ranker.scores(final, nodes, origin).astype({"degree": int})
    table = pd.concat(
        [pd.DataFrame({"node": graph.names(nodes), "score": table[method]}), table], axis=1
    )
    if graph.bipartite:
        table["side"] = np.where(graph.is_target, "target", "source")
    return Ranking(
        table.sort_values("score", ascending=False, kind="stable", ignore_index=True),
        method,
        backtest,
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
