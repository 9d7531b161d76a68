"""Published next-event protocols, so that our scores can stand beside those in papers."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from spreadcast.core.errors import InputError
from spreadcast.core.parallel import current_cluster, distribute, parallel_config, shards
from spreadcast.core.random_streams import random_stream
from spreadcast.features.links.indexes import Indexer
from spreadcast.features.node2vec.checkpoints import Checkpoints
from spreadcast.graphs.event_negatives import BATCH, KINDS, EventNegatives
from spreadcast.graphs.intake import read_graph
from spreadcast.graphs.keys import distinct, pair_keys, positions
from spreadcast.graphs.pairs import PairIndex
from spreadcast.graphs.schedule import Schedule, choose_window
from spreadcast.graphs.temporal import TemporalGraph
from spreadcast.models.backtest import Backtest, Comparison
from spreadcast.models.links.next_event import NegativeSampler, event_logits, fit_next_event
from spreadcast.models.links.sampled_pairs import RANKING_NEGATIVES
from spreadcast.models.links.settings import LinkSettings, ProtocolSettings
from spreadcast.models.metrics import middle_ranks, ranking_scores
from spreadcast.tables.settings import ReadSettings

_QUANTILES = (0.70, 0.85)  # of the events' times, at which the log is cut
_HELD_OUT_NODES = 0.1
_FEWEST_EVENTS = 10  # in each part
_RANKED_AT_ONCE = 10_000

Scores = Callable[[np.ndarray, np.ndarray], np.ndarray]  # of pairs, each beside one event


def benchmark(events: Any, *, jobs: int | None = None, **options: Any) -> Backtest:
    """Score next-event prediction under a published protocol, beside EdgeBank.

    Parameters
    ----------
    events
        Anything that `read_events` takes. Self-loops are kept, as the protocols keep them.
    jobs
        Cores to use; all by default.
    **options
        `protocol` ("dyglib" or "ranking"), `seeds` and `train_negatives` ("random" or "mixed"),
        the settings of `LinkPredictor`, and the options of `read_events`.

    Returns
    -------
    Backtest
        A row for each `seed`, `model` and kind of `negatives`, with `auc` and `ap`, or with `mrr`
        and `hits_at_10`.

    Examples
    --------
    >>> import spreadcast
    >>> log = spreadcast.sample_events().to_frame()[:1000]
    >>> spreadcast.benchmark(log, walks=1).beats_baseline
    True
    """
    how, protocol = ReadSettings.take(options), ProtocolSettings.take(options)
    settings = LinkSettings(**options)
    graph = (
        events
        if isinstance(events, TemporalGraph)
        else read_graph(events, how, keep_self_loops=True)
    )
    cuts = np.nextafter(np.quantile(graph.time, _QUANTILES), np.inf)  # the earlier part takes a tie
    train_size, test_start = np.searchsorted(graph.time, cuts)
    if min(train_size, test_start - train_size, len(graph) - test_start) < _FEWEST_EVENTS:
        raise InputError(
            f"The log is too short: each part of the 70/15/15 split needs {_FEWEST_EVENTS} events."
        )
    window = settings.seconds("window", graph.calendar) or choose_window(graph.before(cuts[0]))
    stride = settings.seconds("stride", graph.calendar) or window
    schedule = Schedule(
        window, stride, graph.span[0], cuts[0], cuts[1], max(graph.present, cuts[1])
    )
    pairs = PairIndex(graph)
    test = np.arange(test_start, len(graph))
    negatives = EventNegatives(pairs, schedule.validation_end)
    judge = _ranking if protocol.protocol == "ranking" else _dyglib

    def score(seed: int) -> list[dict[str, Any]]:
        own = replace(settings, seed=seed)
        models = {
            "spreadcast": _fitted(graph, schedule, own, protocol, negatives),
            "edgebank": _edgebank(pairs, test_start),
        }
        return [
            {"seed": seed, "model": model, **row}
            for model, scores in models.items()
            for row in judge(scores, negatives, test, seed)
        ]

    seeds = range(settings.seed, settings.seed + protocol.seeds)
    # On one machine a seed uses every core by itself.
    share_out = distribute if current_cluster() else map
    with parallel_config(jobs):
        table = pd.DataFrame([row for rows in share_out(score, seeds) for row in rows])
    metric = "mrr" if protocol.protocol == "ranking" else "ap"
    return Backtest(table, Comparison("spreadcast", ["edgebank"], metric, higher_is_better=True))


def _fitted(
    graph: TemporalGraph,
    schedule: Schedule,
    settings: LinkSettings,
    protocol: ProtocolSettings,
    negatives: EventNegatives,
) -> Scores:
    train_size, test_start = map(graph.events_before, schedule.part("validation"))
    later = distinct(np.append(graph.source[train_size:], graph.target[train_size:]))
    count = min(int(_HELD_OUT_NODES * len(graph.ids)), len(later))
    held_out = random_stream(settings.seed, "held out").choice(later, count, replace=False)
    kept = np.flatnonzero(~np.isin(graph.source, held_out) & ~np.isin(graph.target, held_out))
    kept = kept[kept < train_size]
    if not len(kept):
        raise InputError("No training event is left once a tenth of the nodes are held out.")
    seen = replace(
        graph, source=graph.source[kept], target=graph.target[kept], time=graph.time[kept]
    )

    # Held-out nodes are absent from everything that training reads, Node2Vec included.
    early = Checkpoints.fit(seen, schedule, settings, until=schedule.train_end)
    checkpoints = early.extended(graph, [schedule.train_end, schedule.validation_end], settings)
    training = Indexer(seen).indexes(schedule, settings, early)
    indexes = Indexer(graph).indexes(schedule, settings, checkpoints)

    def sampler(source: EventNegatives) -> NegativeSampler:
        def draw(events: np.ndarray, rng: np.random.Generator) -> np.ndarray:
            keys = source.draw("random", events, rng)
            if protocol.train_negatives == "mixed":
                keys = np.where(
                    rng.random(len(keys)) < 0.5, keys, source.draw("historical", events, rng)
                )
            return keys

        return draw

    samplers = sampler(EventNegatives(training.pairs, schedule.train_end)), sampler(negatives)
    validation = np.arange(train_size, test_start)
    scorer = fit_next_event(training, np.arange(len(seen)), indexes, validation, samplers, settings)
    return lambda keys, events: event_logits(scorer, indexes, keys, graph.time[events])


def _edgebank(pairs: PairIndex, test_start: int) -> Scores:
    """Unlimited memory, updated after each batch."""
    first_event = np.full(len(pairs.keys), len(pairs.time))
    np.minimum.at(first_event, pairs.of_event, np.arange(len(pairs.time)))
    first_event //= len(pairs.time) // len(pairs.graph)

    def scores(keys: np.ndarray, events: np.ndarray) -> np.ndarray:
        found = positions(pairs.keys, keys)
        return 1.0 * ((found >= 0) & (first_event[found] < events - (events - test_start) % BATCH))

    return scores


def _dyglib(
    scores: Scores, negatives: EventNegatives, test: np.ndarray, seed: int
) -> list[dict[str, Any]]:
    graph = negatives.graph
    positive = scores(pair_keys(graph.source[test], graph.target[test]), test)
    rows = []
    for kind in KINDS:
        both = np.stack(
            [positive, scores(negatives.draw(kind, test, random_stream(seed, kind)), test)]
        )
        batches = (both[:, batch].ravel() for batch in shards(len(test), BATCH))
        auc, ap = np.mean(
            [ranking_scores(np.arange(len(b)) < len(b) / 2, b) for b in batches], axis=0
        )
        rows.append({"negatives": kind, "auc": auc, "ap": ap})
    return rows


def _ranking(
    scores: Scores, negatives: EventNegatives, test: np.ndarray, seed: int
) -> list[dict[str, Any]]:
    graph = negatives.graph
    rng = random_stream(seed, "ranking")
    ranks = []
    instant = np.searchsorted(graph.time, graph.time)  # one number for all events at a time
    true = pd.MultiIndex.from_arrays(
        [instant[test], pair_keys(graph.source[test], graph.target[test])]
    )
    for part in shards(len(test), _RANKED_AT_ONCE):
        events = np.repeat(test[part], RANKING_NEGATIVES)
        keys = negatives.draw("random", events, rng)
        happened = pd.MultiIndex.from_arrays([instant[events], keys]).isin(true)
        others = np.where(happened, np.nan, scores(keys, events)).reshape(-1, RANKING_NEGATIVES)
        positive = scores(pair_keys(graph.source[test[part]], graph.target[test[part]]), test[part])
        ranks.append(middle_ranks(positive, others))
    rank = np.concatenate(ranks)
    return [{"negatives": "random", "mrr": np.mean(1 / rank), "hits_at_10": np.mean(rank <= 10)}]
