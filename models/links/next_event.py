"""Next-event prediction: the scorer asked about a pair at the very moment of an event."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from spreadcast.core.parallel import in_parallel
from spreadcast.core.random_streams import random_stream
from spreadcast.features.links.encoding import Recipe, concatenate, encode
from spreadcast.features.links.indexes import Indexes
from spreadcast.features.links.rhythm import Rhythm
from spreadcast.graphs.keys import pair_keys, reverse_keys
from spreadcast.models.links.examples import Examples
from spreadcast.models.links.fitted import model_class
from spreadcast.models.links.fitting import recipe_of
from spreadcast.models.links.scorer import LinkScorer
from spreadcast.models.links.settings import LinkSettings

_TRAINING_EVENTS = 120_000
_VALIDATION_EVENTS = 10_000
_DRAWS_PER_COPY = 30

# Given some events and a generator: one negative pair for each.
NegativeSampler = Callable[[np.ndarray, np.random.Generator], np.ndarray]


def fit_next_event(
    training: Indexes,
    events: np.ndarray,
    validation: Indexes,
    validation_events: np.ndarray,
    samplers: tuple[NegativeSampler, NegativeSampler],
    settings: LinkSettings,
) -> LinkScorer:
    """Learn to tell `events` of one log from sampled pairs; stop early on events of another."""
    recipe = recipe_of(training, settings)
    # An event and its negatives share their time, so the hour and the weekday cannot part them.
    columns = [name for name in recipe.pair_columns if name not in Rhythm.pair_columns]
    recipe = replace(recipe, pair_columns=columns)
    copies = max(1, round(settings.effective("negative_ratio")))
    rng = random_stream(settings.seed, "next event")
    latest = events[-(settings.examples or _TRAINING_EVENTS) :]
    examples = _examples(training, latest, samplers[0], copies, recipe, rng)
    checked = validation_events[:: -(-len(validation_events) // _VALIDATION_EVENTS)]
    held_out = _examples(validation, checked, samplers[1], copies, recipe, rng)
    model, _ = model_class(settings).fit(examples, held_out, settings)
    return LinkScorer(model, recipe)


def event_logits(
    scorer: LinkScorer, indexes: Indexes, keys: np.ndarray, event_times: np.ndarray
) -> np.ndarray:
    logits = np.empty(len(keys), np.float32)
    for as_of, rows in _by_snapshot(indexes, event_times):
        logits[rows] = scorer.logits(indexes, keys[rows], as_of, event_times[rows])
    return logits


def _by_snapshot(indexes: Indexes, event_times: np.ndarray) -> list[tuple[float, np.ndarray]]:
    """GraphSAGE and entropy see the graph at the last window boundary; history sees every event."""
    schedule = indexes.schedule
    boundaries = schedule.start + schedule.stride * np.arange(schedule.windows + 1)
    boundaries = np.append(-np.inf, boundaries)
    window = np.searchsorted(boundaries, event_times, "right") - 1
    order = np.argsort(window, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(window[order])) + 1)
    return [(max(boundaries[window[rows[0]]], indexes.graph.time[0]), rows) for rows in groups]


def _examples(
    indexes: Indexes,
    events: np.ndarray,
    sampler: NegativeSampler,
    copies: int,
    recipe: Recipe,
    rng: np.random.Generator,
) -> Examples:
    """Many negatives are drawn, and thinned to `copies` of each kind: old pairs, and strangers.

    Few draws hit an old pair, yet those are the rivals that a true event has to beat. The offset
    undoes the thinning, so the model is the one that all the draws would have given.
    """
    graph, pairs = indexes.graph, indexes.pairs
    draws = _DRAWS_PER_COPY * copies
    positives = pair_keys(graph.source[events], graph.target[events])
    keys = np.column_stack([positives, *(sampler(events, rng) for _ in range(draws))]).ravel()
    label = np.tile(np.arange(draws + 1) == 0, len(events))
    event_times = np.repeat(graph.time[events], draws + 1)
    is_old = pairs.seen_before(keys, event_times) | pairs.seen_before(
        reverse_keys(keys), event_times
    )
    of_each_kind = np.bincount(is_old[~label], minlength=2)
    chance = np.minimum(copies * len(events) / np.maximum(of_each_kind, 1), 1)[is_old.astype(int)]
    kept = label | (rng.random(len(keys)) < chance)
    keys, event_times, label = pairs.canonical(keys[kept]), event_times[kept], label[kept]
    offset = -np.log(draws * chance[kept])
    groups = _by_snapshot(indexes, event_times)
    parts = in_parallel(
        lambda group: encode(
            indexes, keys[group[1]], group[0], recipe, event_times=event_times[group[1]]
        ),
        groups,
    )
    order = np.concatenate([rows for _, rows in groups])
    label, offset = (column[order].astype(np.float32) for column in (label, offset))
    return Examples(concatenate(parts), label, offset, weight=np.ones_like(offset))
