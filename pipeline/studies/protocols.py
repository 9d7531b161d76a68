"""Published next-event protocols, so that our scores can stand beside those in papers."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from spreadcast.core import limits
from spreadcast.core.errors import InputError
from spreadcast.core.parallel import current_cluster, distribute, parallel_config
from spreadcast.core.random_streams import random_stream
from spreadcast.features.links.indexes import Indexer
from spreadcast.features.node2vec.checkpoints import Checkpoints
from spreadcast.graphs.event_negatives import KINDS, EventNegatives
from spreadcast.graphs.intake import read_graph
from spreadcast.graphs.keys import distinct, split_keys
from spreadcast.graphs.schedule import Schedule, choose_window
from spreadcast.graphs.temporal import TemporalGraph
from spreadcast.models.backtest import Backtest, Comparison
from spreadcast.models.links.fitted import coding_for, indexes_for
from spreadcast.models.links.next_event import NegativeSampler, event_logits, fit_next_event
from spreadcast.models.links.settings import LinkSettings, ProtocolSettings
from spreadcast.models.links.source_rate import SourceRate
from spreadcast.pipeline.studies.event_scores import (
    Row,
    Scores,
    batch_means,
    dyglib_scores,
    edgebank,
    rank_scores,
    true_pairs,
)
from spreadcast.tables.settings import ReadSettings

_QUANTILES = (0.70, 0.85)  # of the events' times, at which the log is cut
_HELD_OUT_NODES = 0.1
_FEWEST_EVENTS = 10  # in each part
_RATE_WEIGHTS = (0, 0.25, 0.5, 0.75, 1, 1.5, 2, 3, 5, 10)  # of the source's log rate
_CHOOSING_EVENTS = 20_000  # the latest of the validation part


def benchmark(events: Any, *, jobs: int | None = None, **options: Any) -> Backtest:
    """Score next-event prediction under a published protocol, beside EdgeBank.

    Parameters
    ----------
    events
        Anything that `read_events` takes. Self-loops are kept, as the protocols keep them.
    jobs
        Cores to use; all by default.
    **options
        `protocol` ("dyglib", "ranking" or "tgb"), `seeds` and `train_negatives` ("random" or
        "mixed"), the settings of `LinkPredictor`, and the options of `read_events`.

    Returns
    -------
    Backtest
        A row for each `seed`, `model` and kind of `negatives`, with `auc` and `ap`, or with `mrr`
        and `hits_at_10`. The kind "unseen" is DyGLib's test on nodes that training did not see.

    Examples
    --------
    >>> import spreadcast
    >>> log = spreadcast.sample_events().to_frame()[:1000]
    >>> spreadcast.benchmark(log, walks=1).beats_baseline
    True
    """
    how, protocol = ReadSettings.take(options), ProtocolSettings.take(options)
    settings = LinkSettings(**options)
    if settings.link_type is not None:
        raise InputError("The protocols forecast every event. Use --only in place of --link-type.")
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
    indexer = Indexer(graph)
    test = np.arange(test_start, len(graph))
    negatives = EventNegatives(indexer.pairs, schedule.validation_end)
    if protocol.protocol == "tgb":
        ranked = len(test) * len(negatives.targets)
        limits.enforce(
            ranked, limits.RANKED_PAIRS, "Test events × targets", "Use --protocol ranking."
        )

    def score(seed: int) -> list[Row]:
        held_out_share = 0 if protocol.protocol == "tgb" else _HELD_OUT_NODES
        seen = _training_events(graph, train_size, held_out_share, seed)
        is_unseen = np.bincount(np.append(seen.source, seen.target), minlength=len(graph.ids)) == 0
        models = {
            "spreadcast": _fitted(indexer, seen, schedule, replace(settings, seed=seed), protocol),
            "edgebank": dict.fromkeys(KINDS, edgebank(indexer.pairs, test_start)),
        }

        def judge(scores: dict[str, Scores]) -> list[Row]:
            if protocol.protocol == "dyglib":
                return dyglib_scores(scores, negatives, test, is_unseen, seed)
            return rank_scores(scores["random"], negatives, test, protocol.protocol == "tgb", seed)

        return [
            {"seed": seed, "model": model, **row}
            for model, scores in models.items()
            for row in judge(scores)
        ]

    seeds = range(settings.seed, settings.seed + protocol.seeds)
    # On one machine a seed uses every core by itself.
    share_out = distribute if current_cluster() else map
    with parallel_config(jobs):
        table = pd.DataFrame([row for rows in share_out(score, seeds) for row in rows])
    metric = "ap" if protocol.protocol == "dyglib" else "mrr"
    return Backtest(table, Comparison("spreadcast", ["edgebank"], metric, higher_is_better=True))


def _training_events(graph: TemporalGraph, size: int, share: float, seed: int) -> TemporalGraph:
    """The first `size` events, less those of a `share` of the nodes, drawn from the later ones."""
    later = distinct(np.append(graph.source[size:], graph.target[size:]))
    count = min(int(share * len(graph.ids)), len(later))
    held_out = random_stream(seed, "held out").choice(later, count, replace=False)
    kept = np.flatnonzero(~np.isin(graph.source, held_out) & ~np.isin(graph.target, held_out))
    kept = kept[kept < size]
    if not len(kept):
        raise InputError("No training event is left once a tenth of the nodes are held out.")
    return graph.with_events(kept)


def _fitted(
    indexer: Indexer,
    seen: TemporalGraph,
    schedule: Schedule,
    settings: LinkSettings,
    protocol: ProtocolSettings,
) -> dict[str, Scores]:
    """The scores to set against each kind of negative. All that is fitted learns from `seen`."""
    graph = indexer.graph
    checkpoints = Checkpoints.fit(seen, schedule, settings, until=schedule.validation_end)
    of_seen = Indexer(seen)
    coding = coding_for(of_seen, schedule, settings)
    training = indexes_for(of_seen, schedule, settings, checkpoints, coding)
    indexes = indexes_for(indexer, schedule, settings, checkpoints, coding)
    negatives = EventNegatives(indexes.pairs, schedule.train_end)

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
    validation = np.arange(*map(graph.events_before, schedule.part("validation")))
    scorer = fit_next_event(training, np.arange(len(seen)), indexes, validation, samplers, settings)

    def of_targets(keys: np.ndarray, events: np.ndarray) -> np.ndarray:
        return event_logits(scorer, indexes, keys, graph.time[events])

    if protocol.protocol != "dyglib":  # the others compare only pairs with one source
        return {"random": of_targets}
    rate = SourceRate.fit(training.history, settings.seed)

    def of_sources(keys: np.ndarray, events: np.ndarray) -> np.ndarray:
        return rate.log_rate(indexes.history, split_keys(keys)[0], graph.time[events])

    choosing = validation[-_CHOOSING_EVENTS:]
    weights = _rate_weights(of_targets, of_sources, negatives, choosing, settings.seed)

    def weighed(weight: float) -> Scores:
        return lambda keys, events: of_targets(keys, events) + weight * of_sources(keys, events)

    return {kind: weighed(weight) for kind, weight in weights.items()}


def _rate_weights(
    of_targets: Scores, of_sources: Scores, negatives: EventNegatives, events: np.ndarray, seed: int
) -> dict[str, float]:
    """For each kind of negative, the weight of the source's log rate with the best AP."""
    rng = random_stream(seed, "rate weight")

    def both(keys: np.ndarray) -> np.ndarray:
        return np.column_stack([of_targets(keys, events), of_sources(keys, events)])

    positive = both(true_pairs(negatives.graph, events))

    def best_against(negative: np.ndarray) -> float:
        def precision(weight: float) -> float:
            return batch_means(positive @ [1, weight], negative @ [1, weight])["ap"]

        return max(_RATE_WEIGHTS, key=precision)

    return {kind: best_against(both(negatives.draw(kind, events, rng))) for kind in KINDS}
