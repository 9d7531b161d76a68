"""Who will drive a live cascade: each participant's share of the posts still to come.

A later post is credited to its nearest ancestor among the present participants. So the shares are
disjoint, add up to 1, and say what stopping each participant would spare.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from spreadcast.features.cascades.accounts import log_facts
from spreadcast.features.cascades.growth import rows_by_age
from spreadcast.features.cascades.participants import JOINED, REPOSTED, Participants
from spreadcast.features.cascades.spreaders import (
    DRAWN,
    DRAWN_LATELY,
    DRAWN_RECENTLY,
    SINCE_POSTED,
    Moments,
    spreader_features,
)
from spreadcast.graphs.cascades import Cascades
from spreadcast.graphs.repost_trees import AUTHOR, OUTSIDE, RepostTrees, later_posts
from spreadcast.models.cascades.examples import example_ages, finished_cascades
from spreadcast.models.cascades.settings import SizeSettings
from spreadcast.models.trees import Trees

_MOST_CASCADES = 6000  # the latest ones
_MOMENTS = (3000, 10_000)  # the most in a short log, and in any
_ROWS_A_MOMENT = 30
_SAMPLED = 10  # a moment gives at most about three times as many of its participants as examples
_SHARD_NODES = 200_000  # whose features are held at once
_FEWEST_MOMENTS = 20  # with later posts, to correct the rule by
_RARELY_OUTSIDE = 0.01  # of the history's reposts; below it, a story must show some of its own
_EMPHASIS = 0.35  # a moment weighs as this power of its later posts
_TREES = {
    "objective": "poisson",
    "learning_rate": 0.05,
    "num_leaves": 24,
    "min_data_in_leaf": 100,
    "lambda_l2": 20,
    "feature_fraction": 0.6,
}
_ROUNDS = 200


class Stories(NamedTuple):
    """Cascades, with their trees."""

    cascades: Cascades
    trees: RepostTrees

    @classmethod
    def of(cls, cascades: Cascades) -> Self:
        return cls(cascades, RepostTrees.of(cascades))

    def at(self, which: np.ndarray, ages: np.ndarray) -> Moments:
        return Moments.of(self.cascades, self.trees, which, ages)

    def followed(self, moments: Moments, horizon: float) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For each moment, its later posts up to the horizon, as `later_posts` gives them."""
        lasts = moments.root + rows_by_age(self.cascades, moments.cascade, horizon)
        for limits in zip(moments.cascade, moments.known, moments.end, lasts, strict=True):
            yield later_posts(self.trees, self.cascades.time, *limits)

    def credited(self, moments: Moments, horizon: float) -> np.ndarray:
        """The later posts under each of `moments.places()`."""
        followed = zip(self.followed(moments, horizon), moments.known, strict=True)
        return np.concatenate([np.bincount(to, minlength=known) for (to, _), known in followed])


class Nodes(NamedTuple):
    """The known nodes of some moments."""

    moment: np.ndarray
    place: np.ndarray  # in its cascade
    user: np.ndarray
    latest_row: np.ndarray
    values: np.ndarray  # those of `spreader_features`
    by_rule: np.ndarray  # its share of the later posts

    @classmethod
    def of(cls, stories: Stories, moments: Moments, has_outside: bool) -> Self:
        moment, place = moments.places()
        user = stories.trees.user[stories.trees.start[moments.cascade[moment]] + place]
        values, latest_row = spreader_features(stories.trees, stories.cascades.time, moments)
        # The rule that the trees correct: recent reposts draw more, and so does a fresh post.
        drawn = values[:, DRAWN_RECENTLY] + 0.3 * values[:, DRAWN_LATELY] + 0.02 * values[:, DRAWN]
        fresh = 0.01 + 0.1 * np.exp(-3 * values[:, SINCE_POSTED]) + (place == AUTHOR)
        can_draw = (place != OUTSIDE) | (values[:, DRAWN] > 0) | has_outside
        by_rule = _shares((drawn + fresh).astype(float) * can_draw, moment)
        return cls(moment, place, user, latest_row, values, by_rule)

    def part(self, chosen: np.ndarray) -> Self:
        return type(self)(*(column[chosen] for column in self))


@dataclass(frozen=True, eq=False)
class DriverModel:
    """Boosted trees that correct a simple rule's shares, by a Poisson loss."""

    participants: Participants
    horizon: float
    facts: list[str]
    has_outside: bool  # whether posts often come from nobody in their cascade
    trees: Trees | None = None

    @classmethod
    def fit(cls, participants: Participants, settings: SizeSettings, facts: list[str]) -> Self:
        """Learn from the finished cascades of the participants' history."""
        history = participants.history
        stories = Stories.of(history)
        rule = cls(participants, settings.final_age, facts, _has_outside(stories))
        rng = np.random.default_rng(settings.seed)
        moments = _training_moments(stories, settings, rng)
        if len(moments.cascade) < _FEWEST_MOMENTS:
            return rule
        parts = [rule._examples(stories, part, rng) for part in _shards(moments)]
        features, ratio, weight = map(np.concatenate, zip(*parts, strict=True))
        rounds = int(np.clip(len(ratio) // 100, 30, _ROUNDS))
        trees = Trees.fit(features, ratio, rounds, settings.seed, weight, **_TREES)
        return cls(participants, rule.horizon, facts, rule.has_outside, trees)

    def shares(self, stories: Stories, moments: Moments) -> tuple[Nodes, np.ndarray]:
        """The known nodes, and each one's share of its moment's later posts."""
        nodes = Nodes.of(stories, moments, self.has_outside)
        if self.trees is None:
            return nodes, nodes.by_rule
        factor = self.trees.predict(self._features(stories, moments, nodes, nodes))
        if not self.has_outside:  # the trees have hardly seen any
            factor[nodes.place == OUTSIDE] = 1
        return nodes, _shares(nodes.by_rule * factor, nodes.moment)

    def _features(
        self, stories: Stories, moments: Moments, every: Nodes, nodes: Nodes
    ) -> np.ndarray:
        """The columns of `nodes`, which are some of `every`."""
        cascades = stories.cascades
        began = cascades.time[moments.root[nodes.moment]]
        record = self.participants.of_users(cascades, nodes.user, began)
        columns = [
            nodes.values,
            nodes.by_rule,
            np.minimum(nodes.place, AUTHOR + 1),
            moments.age[nodes.moment] / self.horizon,
            moments.age[nodes.moment] / self.horizon * nodes.values[:, SINCE_POSTED],
            record,
            record[:, REPOSTED] / (record[:, JOINED] + 0.5),
        ]
        if self.facts:
            facts = np.vstack([log_facts(cascades, self.facts), [np.nan] * len(self.facts)])
            for fact in facts.T:
                own = fact[nodes.latest_row]
                total = np.bincount(every.moment, np.nan_to_num(np.expm1(fact[every.latest_row])))
                columns += [own, own - np.log1p(total[nodes.moment])]
        return np.column_stack(columns).astype(np.float32)

    def _examples(
        self, stories: Stories, moments: Moments, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """A sample of nodes: features, their true share over the rule's, and weights."""
        every = Nodes.of(stories, moments, self.has_outside)
        later = stories.credited(moments, self.horizon)
        true = _shares(later, every.moment)
        # Most participants draw nothing. The weights undo the preference for those who do.
        chance = np.minimum(1, _SAMPLED * (true + every.by_rule + 1 / moments.known[every.moment]))
        kept = (rng.random(len(chance)) < chance) & (every.by_rule > 0)
        nodes = every.part(kept)
        emphasis = np.bincount(every.moment, later)[nodes.moment] ** _EMPHASIS
        weight = emphasis * nodes.by_rule / chance[kept]
        return self._features(stories, moments, every, nodes), true[kept] / nodes.by_rule, weight


def leading(nodes: Nodes, score: np.ndarray, allowed: np.ndarray, count: int) -> np.ndarray:
    """The positions of each moment's `count` best allowed nodes, best first."""
    order = np.flatnonzero(allowed)
    order = order[np.lexsort((-score[order], nodes.moment[order]))]
    moment = nodes.moment[order]
    return order[np.arange(len(order)) - np.searchsorted(moment, moment) < count]


def _shares(amounts: np.ndarray, moment: np.ndarray) -> np.ndarray:
    return amounts / np.maximum(np.bincount(moment, amounts), 1e-300)[moment]


def _has_outside(stories: Stories) -> bool:
    cascades, trees = stories
    roots = len(cascades)
    unattached = np.count_nonzero(trees.user[trees.above] < 0) - 2 * roots
    return bool(unattached > _RARELY_OUTSIDE * (len(cascades.time) - roots))


def _training_moments(
    stories: Stories, settings: SizeSettings, rng: np.random.Generator
) -> Moments:
    """Moments of the latest finished cascades that have later posts to share out."""
    finished = finished_cascades(stories.cascades, settings.final_age)
    final = rows_by_age(stories.cascades, finished, settings.final_age)
    grown = np.flatnonzero(final > 1)[-_MOST_CASCADES:]
    place, ages = example_ages(len(grown), settings)
    moments = stories.at(finished[grown[place]], ages)
    later = final[grown[place]] - (moments.end - moments.root)
    usable = np.flatnonzero((later > 0) & (moments.known > AUTHOR + 1))
    most = np.clip(len(stories.cascades.time) // _ROWS_A_MOMENT, *_MOMENTS)
    return moments.part(np.sort(rng.permutation(usable)[:most]))


def _shards(moments: Moments) -> list[Moments]:
    shard = moments.known.cumsum() // _SHARD_NODES
    return [moments.part(shard == number) for number in np.unique(shard)]
