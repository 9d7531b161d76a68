"""Next-event prediction: the scorer asked about a pair at the very moment of an event."""

from collections.abc import Callable

import numpy as np

from spreadcast.features.inputs import Features, Recipe, concatenate
from spreadcast.graphs.negatives import stream
from spreadcast.graphs.pairs import pair_keys, split_keys
from spreadcast.models.examples import Examples
from spreadcast.models.fitting import recipe_of
from spreadcast.models.scorer import LinkScorer
from spreadcast.models.settings import LinkSettings
from spreadcast.models.training import train_networks
from spreadcast.tables.parallel import in_parallel

_VALIDATION_EVENTS = 10_000

# Given some events and a generator: one negative pair for each.
NegativeSampler = Callable[[np.ndarray, np.random.Generator], np.ndarray]


def fit_next_event(
    training: Features,
    events: np.ndarray,
    validation: Features,
    validation_events: np.ndarray,
    samplers: tuple[NegativeSampler, NegativeSampler],
    settings: LinkSettings,
    jobs: int | None,
) -> LinkScorer:
    """Learn to tell `events` of one log from sampled pairs; stop early on events of another."""
    recipe, copies = recipe_of(settings), max(1, round(settings.effective("negative_ratio")))
    rng = stream(settings.seed, "next event")
    latest = events[-settings.example_budget(len(events)) :]
    examples = _examples(training, latest, samplers[0], copies, recipe, rng, jobs)
    checked = validation_events[:: -(-len(validation_events) // _VALIDATION_EVENTS)]
    held_out = _examples(validation, checked, samplers[1], copies, recipe, rng, jobs)
    networks, _ = train_networks(
        examples, held_out, settings, int(settings.effective("epochs")), jobs
    )
    return LinkScorer(networks, recipe)


def event_logits(
    scorer: LinkScorer, features: Features, keys: np.ndarray, moments: np.ndarray, jobs: int | None
) -> np.ndarray:
    logits = np.empty(len(keys), np.float32)
    for origin, rows in _by_snapshot(features, moments):
        logits[rows] = scorer.logits(features, keys[rows], origin, jobs, moments[rows])
    return logits


def _by_snapshot(features: Features, moments: np.ndarray) -> list[tuple[float, np.ndarray]]:
    """GraphSAGE and entropy see the graph at the last window boundary; history sees every event."""
    schedule = features.schedule
    boundaries = schedule.start + schedule.stride * np.arange(schedule.windows + 1)
    boundaries = np.append(-np.inf, boundaries)
    window = np.searchsorted(boundaries, moments, "right") - 1
    order = np.argsort(window, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(window[order])) + 1)
    return [(max(boundaries[window[rows[0]]], features.graph.time[0]), rows) for rows in groups]


def _examples(
    features: Features,
    events: np.ndarray,
    sampler: NegativeSampler,
    copies: int,
    recipe: Recipe,
    rng: np.random.Generator,
    jobs: int | None,
) -> Examples:
    graph = features.graph
    positives = pair_keys(graph.source[events], graph.target[events])
    keys = np.column_stack([positives, *(sampler(events, rng) for _ in range(copies))])
    label = np.tile(np.arange(copies + 1) == 0, len(events)).astype(np.float32)
    keys, moments = (
        features.pairs.canonical(keys.ravel()),
        np.repeat(graph.time[events], copies + 1),
    )
    groups = _by_snapshot(features, moments)
    parts = in_parallel(
        lambda group: features.encode(
            *split_keys(keys[group[1]]), group[0], recipe, moments[group[1]]
        ),
        groups,
        jobs,
    )
    label = label[np.concatenate([rows for _, rows in groups])]
    return Examples(concatenate(parts), label, np.full(len(label), -np.log(copies), np.float32))
