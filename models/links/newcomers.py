"""The links of a node that has attributes but no event yet, given that it joins in the window.

A second, smaller network learns them from the newcomers of earlier windows. GraphSAGE reads only
attributes there, so it serves any node that has some.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import scipy

from spreadcast.core.parallel import distribute, shards
from spreadcast.core.random_streams import random_stream
from spreadcast.features.links.column_blocks import attribute_columns, likeness_columns
from spreadcast.features.links.contacts import recent_neighbours
from spreadcast.features.links.encoding import Encoded, Recipe, by_name, concatenate
from spreadcast.features.links.history import NODE_FEATURES
from spreadcast.features.links.indexes import Indexes
from spreadcast.graphs.keys import distinct, pair_keys, positions, split_keys
from spreadcast.graphs.origins import forecast_origins, sample_origins
from spreadcast.models.links.cold_start import ColdStart
from spreadcast.models.links.examples import Examples
from spreadcast.models.links.graphsage import GraphSage
from spreadcast.models.links.settings import LinkSettings
from spreadcast.tables.event_columns import ENDS

_ORIGINS = 128
_POSITIVES = 30_000
_FEWEST_POSITIVES = 100
_FEWEST_HELD_OUT = 30
_TRUSTS = (0.5, 0.75, 0.25, 1.0, 0.0)  # the first is taken where a role has no example
_USUAL = "usual_log_odds"
_ROLE = "newcomer_is_target"
_NEGATIVES = 100_000
_PRIOR_LINKS = 2
_EPOCHS = 2
_RECENT_EVENTS = 5000
_EVEN_SHARE = 0.3  # of the negatives' partners; the others are ends of recent events
_NEIGHBOURS = 10
_PAIRS_AT_ONCE = 100_000


class Arrivals(NamedTuple):
    """One window's newcomers with attributes, in one role."""

    as_of: float
    role: int  # 0 where the newcomer is the source
    nodes: np.ndarray
    links: np.ndarray  # keys of (newcomer, known partner), sorted


@dataclass(frozen=True)
class NewcomerModel:
    """log odds = those of any newcomer's link with the partner + trust · the network's output"""

    model: GraphSage
    recipe: Recipe
    trust: list[float]  # for each role, from 0 to 1

    @classmethod
    def fit(cls, indexes: Indexes, settings: LinkSettings, end: float) -> Self | None:
        """With full trust; or None where too few newcomers with attributes had a link."""
        if indexes.attributes is None:
            return None
        recipe = Recipe(
            attribute_columns(indexes.attributes), _pair_columns(indexes), 1, _NEIGHBOURS
        )
        span = indexes.schedule.start, end
        examples = _examples(indexes, recipe, span, settings.seed, _FEWEST_POSITIVES)
        if examples is None:
            return None
        model, _ = GraphSage.fit(examples, None, replace(settings, layers=1, epochs=_EPOCHS))
        return cls(model, recipe, [1.0, 1.0])

    def validated(self, indexes: Indexes, seed: int) -> Self:
        """With the trust that suits the validation part. Useless attributes then cost nothing."""
        span = indexes.schedule.part("validation")
        examples = _examples(indexes, self.recipe, span, seed, _FEWEST_HELD_OUT)
        if examples is None:
            return self
        outputs = self.model.logits(examples.encoded)
        roles = examples.encoded.pairs[:, self.recipe.pair_columns.index(_ROLE)]

        def best(rows: np.ndarray) -> float:
            def loss(trust: float) -> float:
                odds = examples.offset[rows] + trust * outputs[rows]
                return float(np.logaddexp(0, odds * (1 - 2 * examples.label[rows])).sum())

            return min(_TRUSTS, key=loss)

        return replace(self, trust=[best(roles == role) for role in (0, 1)])

    def logits(self, indexes: Indexes, keys: np.ndarray, role: int, as_of: float) -> np.ndarray:
        """For keys of (newcomer, known partner)."""

        def score(part: slice) -> np.ndarray:
            encoded = encode_newcomers(indexes, keys[part], role, as_of, self.recipe)
            usual = encoded.pairs[:, self.recipe.pair_columns.index(_USUAL)]
            return usual + self.trust[role] * self.model.logits(encoded)

        return np.concatenate([np.zeros(0), *distribute(score, shards(len(keys), _PAIRS_AT_ONCE))])


def arrivals(indexes: Indexes, as_of: float, end: float) -> list[Arrivals]:
    """For each role that a newcomer can have."""
    graph, pairs = indexes.graph, indexes.pairs
    assert indexes.attributes
    joined = np.arange(graph.nodes_before(as_of), graph.nodes_before(end), dtype=np.int32)
    joined = joined[indexes.attributes.are_described(joined, as_of)]
    ends = split_keys(pairs.linked_between(as_of, end))
    found = []
    for role in (0, 1) if graph.directed else (0,):
        # An undirected pair has the older node first.
        newcomer, partner = ends[::-1] if role or not graph.directed else ends
        is_link = (positions(joined, newcomer) >= 0) & pairs.can_be(ENDS[1 - role], partner, as_of)
        links = np.sort(pair_keys(newcomer, partner)[is_link])
        nodes = joined[pairs.can_be(ENDS[role], joined, end)]
        found.append(Arrivals(as_of, role, nodes, links))
    return found


def usual_chance(indexes: Indexes, partners: np.ndarray, role: int, as_of: float) -> np.ndarray:
    """Each partner's chance of a link with any one newcomer, whatever its attributes."""
    unknown = np.full(len(partners), -1)
    source, target = (partners, unknown) if role else (unknown, partners)
    return ColdStart.fit(indexes, as_of).chance(source, target)


def encode_newcomers(
    indexes: Indexes, keys: np.ndarray, role: int, as_of: float, recipe: Recipe
) -> Encoded:
    attributes, history = indexes.attributes, indexes.history
    assert attributes
    (newcomers, newcomer_rows), (partners, partner_rows) = (
        np.unique(nodes, return_inverse=True) for nodes in split_keys(keys)
    )
    around = recent_neighbours(history.recent, partners, as_of, recipe.neighbours)
    others = distinct(around[around >= 0])
    vectors = attributes.of_nodes(np.concatenate([[-1], partners, newcomers, others]), as_of)
    ends = np.column_stack([1 + len(partners) + newcomer_rows, 1 + partner_rows]).astype(np.int32)
    neighbours = np.zeros((len(vectors), recipe.neighbours), np.int32)
    places = len(vectors) - len(others) + np.searchsorted(others, around)
    neighbours[1 : len(partners) + 1] = np.where(around >= 0, places, 0)

    company = attributes.of_company(history.recent, partners, as_of)
    of_partners = [
        history.of_nodes(partners, np.full(len(partners), as_of)),
        scipy.special.logit(np.clip(usual_chance(indexes, partners, role, as_of), 1e-12, 0.999)),
        np.full(len(partners), role),
    ]
    columns = [
        np.column_stack(of_partners).astype(np.float32)[partner_rows],
        attributes.likeness(vectors, ends[:, 0], vectors, ends[:, 1]),
        attributes.likeness(vectors, ends[:, 0], company, partner_rows),
    ]
    pairs = by_name([(_pair_columns(indexes), np.hstack(columns))], recipe.pair_columns, len(keys))
    states = by_name([(attribute_columns(attributes), vectors)], recipe.node_columns, len(vectors))
    return Encoded(pairs, ends, states, neighbours)


def _pair_columns(indexes: Indexes) -> list[str]:
    assert indexes.attributes
    return [
        *(f"partner_{name}" for name in NODE_FEATURES),
        _USUAL,
        _ROLE,
        *likeness_columns(indexes.attributes, ("match", "partner_company")),
    ]


def _examples(
    indexes: Indexes, recipe: Recipe, span: tuple[float, float], seed: int, fewest: int
) -> Examples | None:
    schedule = indexes.schedule
    origins = forecast_origins(indexes.graph, schedule, *span)
    if not origins.events.any():
        return None
    times = sample_origins(origins[origins.events > 0], _ORIGINS).as_of
    windows = distribute(lambda as_of: arrivals(indexes, as_of, as_of + schedule.window), times)
    groups = [group for roles in windows for group in roles if len(group.nodes)]
    links = sum(len(group.links) for group in groups)
    if links < fewest:
        return None
    rate = min(_POSITIVES / links, 1)
    negatives = min(_NEGATIVES, 10 * links)
    draws_each = negatives / sum(len(group.nodes) for group in groups)

    def of_group(group: Arrivals) -> tuple[Encoded, np.ndarray, np.ndarray]:
        rng = random_stream(seed, f"newcomers {group.role}", group.as_of)
        draws = int(np.ceil(draws_each * len(group.nodes)))
        pool, recent = _partner_pools(indexes, group)
        is_even = rng.random(draws) < _EVEN_SHARE
        partners = np.where(is_even, rng.choice(pool, draws), rng.choice(recent, draws))
        drawn = pair_keys(rng.choice(group.nodes, draws), partners)
        positives = group.links[rng.random(len(group.links)) < rate]
        keys = np.append(positives, drawn[positions(group.links, drawn) < 0])
        newcomers, partners = split_keys(keys)
        lately = np.searchsorted(recent, partners, "right") - np.searchsorted(recent, partners)
        chance = _EVEN_SHARE / len(pool) + (1 - _EVEN_SHARE) * lately / len(recent)
        offset = np.log(rate * len(group.nodes) / (draws * chance))
        encoded = encode_newcomers(indexes, keys, group.role, group.as_of, recipe)
        offset += encoded.pairs[:, recipe.pair_columns.index(_USUAL)]
        offset += _busyness(group)[np.searchsorted(group.nodes, newcomers)]
        return encoded, np.arange(len(keys)) < len(positives), offset

    encodings, *columns = zip(*distribute(of_group, groups), strict=True)
    label, offset = (np.concatenate(column, dtype=np.float32) for column in columns)
    return Examples(concatenate(encodings), label, offset, np.ones_like(offset))


def _busyness(group: Arrivals) -> np.ndarray:
    """The log of each newcomer's links over their mean.

    With that given, the network learns whom a newcomer chooses, and not the luck of a busy few.
    """
    owners = np.searchsorted(group.nodes, split_keys(group.links)[0])
    links = np.bincount(owners, minlength=len(group.nodes)) + _PRIOR_LINKS
    return np.log(links / links.mean())


def _partner_pools(indexes: Indexes, group: Arrivals) -> tuple[np.ndarray, np.ndarray]:
    """The nodes that can be partners; and those of the latest events, with repeats, sorted."""
    pairs = indexes.pairs
    ends = (pairs.target, pairs.source)[group.role]
    recent = np.sort(ends[pairs.latest_events(group.as_of, _RECENT_EVENTS)])
    return pairs.pools(group.as_of)[1 - group.role], recent
