"""Training examples: the graph before an origin, and the links of the window after it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from spreadcast.features.inputs import Encoded, Features, Recipe, concatenate
from spreadcast.graphs.negatives import Proposal, stream
from spreadcast.graphs.pairs import PairIndex, positions, split_keys
from spreadcast.graphs.schedule import Schedule
from spreadcast.tables.parallel import distribute

_ORIGINS_PER_WINDOW = 4
_USUAL_ORIGINS, _MOST_ORIGINS = 128, 1500


class Examples(NamedTuple):
    """The odds of `label` in this sample are the real odds times exp(`offset`)."""

    encoded: Encoded
    label: np.ndarray
    offset: np.ndarray


class Sampling(NamedTuple):
    positives: int
    negative_ratio: float
    hard: bool
    seed: int


def staggered_origins(pairs: PairIndex, schedule: Schedule, start: float, end: float) -> np.ndarray:
    """Origins after the log's start whose whole window lies in [start, end) and holds events."""
    past = pairs.graph.before(end)
    step = (
        schedule.stride
        if schedule.stride < schedule.window
        else schedule.window / _ORIGINS_PER_WINDOW
    )
    step = np.ceil(step / past.resolution) * past.resolution
    origins = np.arange(end - schedule.window, np.nextafter(start, -np.inf), -step)[::-1]
    earlier, within = np.searchsorted(past.time, [origins, origins + schedule.window])
    return origins[(origins > schedule.start) & (earlier > 0) & (within > earlier)]


def window_examples(
    features: Features,
    truth: PairIndex,
    origins: np.ndarray,
    end: float,
    recipe: Recipe,
    sampling: Sampling,
    jobs: int | None,
) -> Examples | None:
    """Examples from some of the origins, or None where no two known nodes are linked.

    Labels come from `truth`, which differs from the features' own log under augmentation.
    """
    window = features.schedule.window

    def links_after(origin: float) -> np.ndarray:
        linked = truth.linked_between(origin, min(origin + window, end))
        return linked[truth.possible(linked, origin)]

    def count_links(origins: np.ndarray) -> np.ndarray:
        return np.array(list(distribute(lambda origin: len(links_after(origin)), origins, jobs)))

    def at(task: tuple[float, int]) -> Examples:
        origin, quota = task
        linked, rng = links_after(origin), stream(sampling.seed, "examples", origin)
        proposal = Proposal(truth, origin, window, sampling.hard)
        draws = max(round(quota * sampling.negative_ratio), 1)
        drawn = proposal.draw(draws, rng)
        drawn = drawn[(positions(linked, drawn) < 0) & truth.possible(drawn, origin)]
        keys = np.append(rng.choice(linked, quota, replace=False), drawn)
        order = np.argsort(keys, kind="stable")
        keys, label = keys[order], order < quota
        offset = np.log(quota / len(linked) / (draws * proposal.chance(keys)))
        return Examples(features.encode(*split_keys(keys), origin, recipe), label, offset)

    if not len(origins):
        return None
    typical = float(count_links(_thinned(origins, 16)).mean())
    count = int(np.clip(sampling.positives / max(typical, 1), _USUAL_ORIGINS, _MOST_ORIGINS))
    chosen = _thinned(origins, count)
    quotas = _quotas(count_links(chosen), sampling.positives)
    tasks = [task for task in zip(chosen, quotas, strict=True) if task[1]]
    if not tasks:
        return None
    labels, offsets = [], []

    def encoded_parts() -> Iterator[Encoded]:
        for part in distribute(at, tasks, jobs):
            labels.append(part.label)
            offsets.append(part.offset)
            yield part.encoded

    encoded = concatenate(encoded_parts())
    features.entropy.forget()
    return Examples(encoded, *(np.concatenate(p).astype(np.float32) for p in (labels, offsets)))


def _thinned(origins: np.ndarray, count: int) -> np.ndarray:
    """At most `count` origins, closer together towards the end."""
    if len(origins) <= count:
        return origins
    back = np.arange(count) + (len(origins) - count) * np.linspace(0, 1, count) ** 2
    return origins[-1 - back.astype(int)][::-1]


def _quotas(available: np.ndarray, budget: int) -> np.ndarray:
    """Share a budget among origins, with more for later ones, which resemble the future most."""
    weights = np.linspace(0.1, 1, len(available)) ** 2
    low, high = 0.0, float(available.max() / weights.min())
    for _ in range(40):
        level = (low + high) / 2
        low, high = (
            (low, level) if np.minimum(available, level * weights).sum() > budget else (level, high)
        )
    return np.minimum(available, np.ceil(high * weights)).astype(int)
