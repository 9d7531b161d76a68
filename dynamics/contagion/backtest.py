"""Fitted models scored on later cascades, as the paper's Table III does, beside two baselines."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from spreadcast.core.parallel import in_parallel
from spreadcast.core.sampling import evenly_spaced
from spreadcast.dynamics.contagion.chances import in_order, onward_reach, stance_shares
from spreadcast.dynamics.contagion.draws import SCORING, key_of
from spreadcast.dynamics.contagion.known_edges import known_edges
from spreadcast.dynamics.contagion.learning import learn, on_clock
from spreadcast.dynamics.contagion.observed import Observed
from spreadcast.dynamics.contagion.settings import BLOCKED, MODELS, ContagionSettings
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
_FEWEST_TO_CHOOSE = 10  # cascades
_CLEAR_LEAD = 2.0  # standard errors
_LEAST_LEAD = 0.01  # of the score


class _Forecast(NamedTuple):
    chance: np.ndarray  # of each node; only the order counts
    reach: np.ndarray  # at the checkpoints
    stance: np.ndarray  # of each reply
    promise: np.ndarray  # of blocking each node; only the order counts


class _Score(NamedTuple):
    """Of one model on one cascade."""

    model: str
    auc: float
    reach_error: float
    spared: int
    stances: np.ndarray  # (2, replies): the true ones, and those forecast


def choose_models(
    network: Network, cascades: Cascades, settings: ContagionSettings
) -> tuple[str, str]:
    """The models for who is reached and for whom to act on.

    They are chosen on the fifth before the cascades that `backtest` scores.
    """
    scores = _scores(MODELS, network, _splits(cascades, choosing=True), settings)
    return _clear_winner(scores, "auc"), _clear_winner(scores, "spared")


def backtest(
    models: Sequence[str], network: Network, cascades: Cascades, settings: ContagionSettings
) -> pd.DataFrame:
    """Score models on the last fifth of the cascades.

    `auc` is for who is reached, `stance_f1` is macro-F1, and `reach_error` is the mean absolute
    error of log2 of the count reached, along the reach curve. `spared` is how many adopters a short
    block list would have cut off.
    """
    by_model = _scores(models, network, _splits(cascades), settings).groupby("model", sort=False)
    scores = by_model[["auc", "reach_error", "spared"]].mean()
    f1 = [_macro_f1(*np.hstack(list(part.stances))) for _, part in by_model]
    scores.insert(1, "stance_f1", f1)
    return scores.assign(cascades=by_model.size()).reset_index()


def _clear_winner(scores: pd.DataFrame, metric: str) -> str:
    """A model replaces the best of those before it only by a lead that matters, and is no luck."""
    best = MODELS[0]
    for model in MODELS[1:]:
        own, held = (
            scores[metric][scores.model == name].dropna().to_numpy() for name in (model, best)
        )
        if len(own) >= _FEWEST_TO_CHOOSE:
            luck = (own - held).std(ddof=1) / np.sqrt(len(own))
            # All that ic adds to simple has passed a test already, in the fit.
            needed = 0 if model == "ic" else _CLEAR_LEAD * luck
            if (own - held).mean() > max(needed, _LEAST_LEAD * held.mean()):
                best = model
    return best


def _scores(
    models: Sequence[str],
    network: Network,
    splits: Iterator[tuple[Cascades, Cascades]],
    settings: ContagionSettings,
) -> pd.DataFrame:
    """A row for each cascade and model."""
    rows: list[_Score] = []
    for earlier, later in splits:
        known = known_edges(network, earlier, later.began[0])
        past, future = Observed.lay(earlier, known), Observed.lay(later, known)
        if len(future.cascades) and past.can_be_fitted:
            scorer = _Scorer(learn(models, past, settings), past, future, settings.seed)
            scored = evenly_spaced(len(future.cascades), _MOST_SCORED)
            rows += chain.from_iterable(in_parallel(scorer.score, scored))
    return pd.DataFrame(rows, columns=_Score._fields)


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
        in_degree, out_degree = future.network.in_degree, np.diff(future.network.start)
        forecasts["degree"] = _Forecast(in_degree, self.mean_curve, commonest, out_degree)
        distance = dijkstra(self.links, indices=seeds.node, unweighted=True, min_only=True)
        seeds_own = np.full(len(replies), seeds.stance[0])
        nearest = out_degree / (out_degree.max() + 1) - np.minimum(distance, len(nodes))
        forecasts["distance"] = _Forecast(1 / (1 + distance), self.mean_curve, seeds_own, nearest)

        is_reached = np.isin(nodes[is_other], future.node[rows])
        curve = future.reach_curve(cascade, self.past.clock)
        scores = []
        for model, (chance, reach, stance, promise) in forecasts.items():
            auc, _ = ranking_scores(is_reached, chance[is_other])
            stances = np.stack([future.cascades.stance[replies], stance])
            reach_error = np.abs(np.log2(reach / curve)).mean()
            blocked = nodes[is_other][np.argsort(-promise[is_other], kind="stable")[:BLOCKED]]
            scores.append(_Score(model, auc, reach_error, future.spared(cascade, blocked), stances))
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
        stance = stance_shares(counts[repliers], is_other @ counts + self.usual).argmax(axis=1)
        chance = in_order(spread, topic, counts @ np.ones(3), _RUNS)
        # A whole search for each cascade would take hours, so its first guess stands in for it.
        promise = chance * onward_reach(spread, topic)
        return _Forecast(chance, on_clock(reach, rounds), stance, promise)


def _macro_f1(true: np.ndarray, forecast: np.ndarray) -> float:
    if not len(true):
        return np.nan
    return float(np.mean([decision_scores(true == s, forecast == s)["f1"] for s in range(3)]))
