"""Training examples: the graph before an origin, and the links of the window after it."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy

from spreadcast.core.parallel import distribute
from spreadcast.core.random_streams import random_stream
from spreadcast.features.links.encoding import Encoded, Recipe, concatenate, encode
from spreadcast.features.links.indexes import Indexes
from spreadcast.graphs.keys import positions
from spreadcast.graphs.origins import sample_origins
from spreadcast.graphs.pairs import PairIndex

_USUAL_ORIGINS = 128
_MOST_ORIGINS = 1200
_PILOT_ORIGINS = 16  # tell how many links a window typically has
_NEARBY_ORIGINS = 33  # tell how many links to expect at one of them


class Examples(NamedTuple):
    """With each example counted `weight` times, its odds are the real odds times exp(`offset`)."""

    encoded: Encoded
    label: np.ndarray
    offset: np.ndarray
    weight: np.ndarray
    keys: np.ndarray | None = None  # each one's pair, and its origin
    as_of: np.ndarray | None = None


class Sampling(NamedTuple):
    """How many examples to draw, and of which kind."""

    positives: int
    negative_ratio: float
    least_negatives: int  # in all, however few the positives are
    hard_negatives: bool
    seed: int


def window_examples(
    indexes: Indexes,
    truth: PairIndex,
    origins: pd.DataFrame,
    end: float,
    recipe: Recipe,
    sampling: Sampling,
) -> Examples | None:
    """Examples from some of the origins, or None where no two known nodes are linked.

    Labels come from `truth`, which differs from the indexes' own log under augmentation.
    """
    window = indexes.schedule.window

    def links_after(as_of: float) -> np.ndarray:
        linked = truth.linked_between(as_of, min(as_of + window, end))
        return linked[truth.possible(linked, as_of)]

    def count_links(origins: pd.DataFrame) -> np.ndarray:
        return np.array(list(distribute(lambda as_of: len(links_after(as_of)), origins.as_of)))

    def examples_at(origin: dict[str, Any]) -> Examples:
        as_of, draws, rate = origin["as_of"], origin["draws"], origin["rate"]
        rng = random_stream(sampling.seed, "examples", as_of)
        linked = links_after(as_of)
        proposal = indexes.proposal(truth, as_of, sampling.hard_negatives)
        drawn = proposal.draw(draws, rng)
        negatives = drawn[(positions(linked, drawn) < 0) & truth.possible(drawn, as_of)]
        positives = linked[rng.random(len(linked)) < rate]
        keys = np.append(positives, negatives)
        order = np.argsort(keys, kind="stable")
        keys, label = keys[order], order < len(positives)
        return Examples(
            encode(indexes, keys, as_of, recipe, snapshot_end=origin["snapshot_end"]),
            label,
            offset=np.log(rate * mean_weight / (draws * proposal.chance(keys))),
            weight=np.where(label, 1, origin["weight"] / mean_weight),
            keys=keys,
            as_of=np.full(len(keys), as_of),
        )

    if not origins.events.any():
        return None
    pilot = sample_origins(origins[origins.events > 0], _PILOT_ORIGINS)
    enough = sampling.positives / max(count_links(pilot).mean(), 1)
    chosen = sample_origins(origins, int(np.clip(enough, _USUAL_ORIGINS, _MOST_ORIGINS)))
    links = count_links(chosen)
    if not links.any():
        return None
    expected = _expected_links(chosen, links, truth.graph.time, window)
    rate = _sampling_rates(links, expected, sampling.positives)
    least_draws = max(sampling.least_negatives // len(chosen), 1)
    draws = np.maximum(np.round(sampling.negative_ratio * rate * expected), least_draws).astype(int)
    # Dividing by it keeps the negatives, all together, as heavy as the ratio asks.
    mean_weight = float(np.average(chosen.weight, weights=draws))
    tasks = chosen.assign(rate=rate, draws=draws).to_dict("records")

    columns: list[tuple[Any, ...]] = []

    def encodings() -> Iterator[Encoded]:
        for part in distribute(examples_at, tasks):
            columns.append(part[1:])
            yield part.encoded

    encoded = concatenate(encodings())
    indexes.entropy.forget()
    *numbers, keys, as_of = map(np.concatenate, zip(*columns, strict=True))
    label, offset, weight = (column.astype(np.float32) for column in numbers)
    return Examples(encoded, label, offset, weight, keys, as_of)


def _expected_links(
    origins: pd.DataFrame, links: np.ndarray, time: np.ndarray, window: float
) -> np.ndarray:
    """A rough guess at each window's links, from the windows around and the events just before.

    Sampling must not follow a window's own outcome. If quiet windows gave fewer negatives, the
    model would never learn how often nothing happens.
    """

    def nearby_mean(values: np.ndarray) -> np.ndarray:
        means = pd.Series(values).rolling(_NEARBY_ORIGINS, min_periods=1, center=True).mean()
        return np.maximum(means.to_numpy(), 1)

    as_of = origins.as_of.to_numpy()
    just_before = np.searchsorted(time, as_of) - np.searchsorted(time, as_of - window)
    return nearby_mean(links) * (1 + just_before / nearby_mean(just_before)) / 2


def _sampling_rates(links: np.ndarray, expected: np.ndarray, budget: int) -> np.ndarray:
    """The share of each window's links to keep. Later ones resemble the future, and get more."""
    if links.sum() <= budget:
        return np.ones(len(links))
    priority = np.linspace(0.1, 1, len(links)) ** 2 / expected

    def excess(scale: float) -> float:
        return float(np.minimum(scale * priority, 1) @ links - budget)

    return np.minimum(scipy.optimize.brentq(excess, 0, 2 / priority.min()) * priority, 1)
