"""Fitted models scored on later cascades, as the paper's Table III does, beside two baselines."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csc_array, csr_array
from scipy.sparse.csgraph import dijkstra

from spreadcast.core.parallel import in_parallel
from spreadcast.core.sampling import evenly_spaced
from spreadcast.dynamics.contagion.draws import SCORING, key_of
from spreadcast.dynamics.contagion.learning import learn, on_clock
from spreadcast.dynamics.contagion.observed import Observed
from spreadcast.dynamics.contagion.settings import MODELS, ContagionSettings
from spreadcast.dynamics.contagion.spread import Spread, simulate
from spreadcast.graphs.cascades import Cascades
from spreadcast.graphs.splits import first_held_out, rows_before
from spreadcast.graphs.static import Network
from spreadcast.models.metrics import decision_scores, ranking_scores

_FEWEST_IN_TOPIC = 10  # cascades, for a topic to have a split of its own
_MOST_TOPICS = 8
_MOST_SCORED = 150  # cascades of each split
_RUNS = 300  # of each model on each of those
_NEARLY_ALL = 0.95  # of the final reach; a spread has lasted until the round that passes it
_INFLOW_STEPS = 3


class _Forecast(NamedTuple):
    chance: np.ndarray  # of each node; only the order counts
    reach: np.ndarray  # at the checkpoints
    stance: np.ndarray  # of each reply


class _Score(NamedTuple):
    """Of one model on one cascade."""

    model: str
    auc: float
    reach_error: float
    stances: np.ndarray  # (2, replies): the true ones, and those forecast


def choose_model(network: Network, cascades: Cascades, settings: ContagionSettings) -> str:
    """The model that best tells who is reached, in the fifth before those that `backtest` scores.

    Where AUCs agree to two decimals, or there are none, the simpler model is taken.
    """
    scores = _scores(MODELS, network, _splits(cascades, choosing=True), settings)
    auc = scores.set_index("model").auc.reindex(list(MODELS)).round(2)
    return str(auc.fillna(0).idxmax())


def backtest(
    models: Sequence[str], network: Network, cascades: Cascades, settings: ContagionSettings
) -> pd.DataFrame:
    """Score models on the last fifth of the cascades.

    `auc` is for who is reached, `stance_f1` is macro-F1, and `reach_error` is the mean absolute
    error of log2 of the count reached, along the reach curve.
    """
    return _scores(models, network, _splits(cascades), settings)


def _scores(
    models: Sequence[str],
    network: Network,
    splits: Iterator[tuple[Cascades, Cascades]],
    settings: ContagionSettings,
) -> pd.DataFrame:
    rows: list[_Score] = []
    for earlier, later in splits:
        known = _known_edges(network, earlier, later.began[0])
        past, future = Observed.lay(earlier, known), Observed.lay(later, known)
        if len(future.cascades) and past.has_spread:
            spreads = [learn(model, past, settings) for model in models]
            scorer = _Scorer(spreads, past, future, settings.seed)
            scored = evenly_spaced(len(future.cascades), _MOST_SCORED)
            rows += chain.from_iterable(in_parallel(scorer.score, scored))
    by_model = pd.DataFrame(rows, columns=_Score._fields).groupby("model", sort=False)
    scores = by_model[["auc", "reach_error"]].mean()
    f1 = [_macro_f1(*np.hstack(list(part.stances))) for _, part in by_model]
    scores.insert(1, "stance_f1", f1)
    return scores.assign(cascades=by_model.size()).reset_index()


def _known_edges(network: Network, earlier: Cascades, as_of: float) -> Network:
    """An edge that a later cascade made or revealed would give its participants away."""
    if network.revealed is not None:
        cascade = network.revealed.cascade
        listed = network.revealed.edge[cascade.isin(earlier.names.to_pylist()) | cascade.isna()]
        return network.edges(np.isin(np.arange(len(network.source)), listed))
    if network.first_time is not None:
        return network.edges(~(network.first_time >= as_of))  # an edge without a time is kept
    return network


def _splits(cascades: Cascades, choosing: bool = False) -> Iterator[tuple[Cascades, Cascades]]:
    """The last fifth of each large topic's cascades, beside everything that came before them.

    For `choosing`, it is the fifth before that, as it stood when the last fifth began.
    """
    topic = cascades.topic[cascades.start[:-1]]
    sizes = pd.Series(topic).value_counts()
    large = sizes.index[sizes >= _FEWEST_IN_TOPIC][:_MOST_TOPICS]
    for members in [np.flatnonzero(topic == code) for code in large] or [np.arange(len(topic))]:
        first = first_held_out(len(members))
        later = members[first_held_out(len(members), 2) : first] if choosing else members[first:]
        is_later = np.isin(cascades.cascade, later)
        if choosing:
            is_later &= rows_before(cascades, members[first])
        if is_later.any():
            yield cascades.rows(rows_before(cascades, later[0])), cascades.rows(is_later)


class _Scorer:
    """Scores models of the `past` on cascades of the `future`, from their seeds alone."""

    def __init__(self, spreads: list[Spread], past: Observed, future: Observed, seed: int) -> None:
        self.spreads = spreads
        self.past = past
        self.future = future
        self.seed = seed
        network = past.network
        edges = np.ones(len(network.target)), network.target, network.start.astype(np.int32)
        self.links = csr_array(edges, (len(network.ids),) * 2)
        replies = past.cascades.stance[past.is_reply]
        self.usual = (np.bincount(replies, minlength=3) + 1) / (len(replies) + 3)
        curves = [past.reach_curve(cascade, past.clock) for cascade in range(len(past.cascades))]
        self.mean_curve = np.mean(curves, axis=0)

    def score(self, cascade: int) -> list[_Score]:
        future = self.future
        rows = future.rows(cascade)
        replies = rows.start + np.flatnonzero(future.is_reply[rows])
        seeds = future.scenario(cascade)
        nodes = np.arange(len(future.network.ids))
        is_other = ~np.isin(nodes, seeds.node)
        forecasts = {
            spread.model: self._forecast(spread, cascade, is_other, future.node[replies])
            for spread in self.spreads
        }
        commonest = np.full(len(replies), self.usual.argmax())
        forecasts["degree"] = _Forecast(future.network.in_degree, self.mean_curve, commonest)
        distance = dijkstra(self.links, indices=seeds.node, unweighted=True, min_only=True)
        seeds_own = np.full(len(replies), seeds.stance[0])
        forecasts["distance"] = _Forecast(1 / (1 + distance), self.mean_curve, seeds_own)

        is_reached = np.isin(nodes[is_other], future.node[rows])
        curve = future.reach_curve(cascade, self.past.clock)
        scores = []
        for model, (chance, reach, stance) in forecasts.items():
            auc, _ = ranking_scores(is_reached, chance[is_other])
            stances = np.stack([future.cascades.stance[replies], stance])
            scores.append(_Score(model, auc, np.abs(np.log2(reach / curve)).mean(), stances))
        return scores

    def _forecast(
        self, spread: Spread, cascade: int, is_other: np.ndarray, repliers: np.ndarray
    ) -> _Forecast:
        topic = self.future.topic(cascade)
        key = key_of(self.seed, SCORING, cascade)
        tally = simulate(spread.rules([topic]), self.future.scenario(cascade), 1, key, _RUNS)
        counts = tally.by_node[0].astype(float)  # products sum along three columns fastest
        reach = (tally.by_round.sum(axis=(0, 1)) / _RUNS).sum(axis=1).cumsum()
        lasted = max(1, np.searchsorted(reach, _NEARLY_ALL * reach[-1]))
        rounds = spread.numbers.get("rounds", lasted)
        if self.past.in_rounds:
            rounds = self.past.age.max()
        # Where a node is never reached, the stances of those who are stand in for its own.
        typical = is_other @ counts + self.usual
        shares = counts[repliers] + typical / typical.sum()
        chance = _refined(spread, topic, counts @ np.ones(3) / _RUNS)
        return _Forecast(chance, on_clock(reach, rounds), shares.argmax(axis=1))


def _refined(spread: Spread, topic: str, reached: np.ndarray) -> np.ndarray:
    """Most nodes are reached in no run. Their order comes from the chance that flows to them."""
    network = spread.network
    chance = spread.chance_by_topic.get(topic, spread.chance)
    # Column u has the edges that u sends along.
    flow = csc_array((chance, network.target, network.start), (len(reached),) * 2)
    for _ in range(_INFLOW_STEPS):
        inflow = flow @ reached
        reached = np.where(reached >= 1 / _RUNS, reached, inflow / (1 + _RUNS * inflow))
    return reached


def _macro_f1(true: np.ndarray, forecast: np.ndarray) -> float:
    if not len(true):
        return np.nan
    return float(np.mean([decision_scores(true == s, forecast == s)["f1"] for s in range(3)]))
