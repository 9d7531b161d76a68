"""Who joins a live cascade next."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from spreadcast.core import limits
from spreadcast.core.errors import InputError, notices
from spreadcast.core.parallel import in_parallel, shards
from spreadcast.features.cascades.adoptions import Adoptions, Prefixes, index_adoptions
from spreadcast.features.cascades.follow_ups import (
    CANDIDATES,
    FEATURES,
    FOLLOWS,
    JOINED,
    candidates,
)
from spreadcast.graphs.cascades import Cascades
from spreadcast.graphs.static import read_network, spelled_as
from spreadcast.models.backtest import Backtest, Comparison
from spreadcast.models.cascades.model import CascadeModel
from spreadcast.models.cascades.settings import NextSettings
from spreadcast.models.trees import Trees

_CUTS_EACH = 20  # prefixes of one cascade, so that large cascades do not dominate
_LONGEST_PREFIX = 200  # users
_FEWEST_EXAMPLES = 30
_FEWEST_HITS = 5  # examples whose next user is among the candidates
_WARM_UP = 0.25  # of the history, whose cascades have too little before them to be examples
_KEPT_NEGATIVES = 0.3  # of the wrong candidates; they are weighted up to make good the rest
_SHARD = 1024  # prefixes
_LEFT_OUT_SHARE = 0.2  # of the history's cascades, at most, in one refit for live ones
_NEGLIGIBLE = 0.001  # of the best candidate's chance
_USUAL_TOP = 20  # a longer list gets more candidates
# Where a share α of the rows are by first-timers, any set of earlier users keeps (1 + t)^-α of its
# share, t lengths of the history later (Simon's model). These are powers of that: the busy users
# whom the ranker names also leave, while those who are merely known hold up better.
_RECORD_FADING = 3
_KNOWN_FADING = 0.5
_RANKER_TREES = {
    "objective": "binary",
    "num_leaves": 24,
    "min_sum_hessian_in_leaf": 5,
    "extra_trees": True,
    "learning_rate": 0.08,
}
_NEWCOMER_TREES = {"objective": "binary", "num_leaves": 4, "feature_fraction": 1}
_COMPARISON = Comparison("spreadcast", ["follow-up counts"], "hits_at_10", True)


class _Ranked(NamedTuple):
    """A row for each prefix."""

    users: np.ndarray  # best first; -1 where the chance is negligible
    chance: np.ndarray
    unseen: np.ndarray  # the chance of a newcomer
    by_follow_ups: np.ndarray  # the same candidates in the baseline's order


@dataclass(frozen=True, eq=False)
class NextUserModel(CascadeModel[NextSettings]):
    """Ranks candidates with boosted trees over follow-up counts, activity and friendships."""

    users: pa.Array  # the history's, and then those whom only the friendships have
    friendships: np.ndarray  # (2, edges)
    ranker: Trees
    newcomer: Trees
    turnover: float = 0.0  # the share of first-timers among the history's latest rows

    @classmethod
    def fit(cls, history: Cascades, settings: NextSettings, friends: Any = None) -> Self:
        return cls._learn(history, settings, *_read_friendships(friends, history))

    def refitted(self, history: Cascades, settings: NextSettings) -> Self:
        return self._learn(history, settings, self.users, self.friendships)

    def predict(
        self, data: Any, settings: NextSettings, top: int, as_of: Any = None, **reading: Any
    ) -> pd.DataFrame:
        """The likeliest users to come next who are not in the cascade yet."""
        if top < 1:
            raise InputError(f"--top must be at least 1, not {top}.")
        limits.enforce(top, limits.NEXT_USERS, "--top", "Ask for fewer users.")
        model, (live, in_history, _) = self._with_live(data, settings, as_of, reading)
        history = model.history
        # A cascade that is in the history is ranked by a model that has not seen it. Where many
        # are, they take turns, so that each model still has most of the history.
        shared = np.flatnonzero(in_history >= 0)
        turns = int(np.ceil(len(shared) / np.ceil(_LEFT_OUT_SHARE * len(history))))
        if turns:
            notices.warning("Refitting, so that no live cascade learns from itself.")

        def without(group: np.ndarray) -> pd.DataFrame:
            rest = history.rows(~np.isin(history.cascade, in_history[group]))
            try:
                refitted = model.refitted(rest, settings)
            except InputError as error:
                raise InputError(f"A live cascade must not learn from itself. {error}") from None
            return refitted._top_users(live.rows(np.isin(live.cascade, group)), top)

        tables = list(in_parallel(without, [shared[turn::turns] for turn in range(turns)]))
        if len(shared) < len(live):
            tables.append(model._top_users(live.rows(in_history[live.cascade] < 0), top))
        table = pd.concat(tables, ignore_index=True)
        place = pd.Index(live.names.to_pandas()).get_indexer(table.cascade)
        return table.iloc[np.argsort(place, kind="stable")].reset_index(drop=True)

    @classmethod
    def _learn(
        cls, history: Cascades, settings: NextSettings, users: pa.Array, friendships: np.ndarray
    ) -> Self:
        index = index_adoptions(history, len(users), friendships)
        rng = np.random.default_rng(settings.seed)
        cuts = _cuts(index.start[int(_WARM_UP * len(history)) :], rng)
        first, end = (rows[-settings.examples :] for rows in cuts)
        if len(end) < _FEWEST_EXAMPLES:
            raise InputError(
                f"The history is too small to learn from: its {len(history):,} cascades give "
                f"{len(end)} examples of a next user, and {_FEWEST_EXAMPLES} are needed. Give "
                "more history, or name the column of the cascades with --cascade."
            )
        prefixes = Prefixes(index.user.astype(np.int64), index.time, first, end, index.time[first])
        is_new = ~index.knows(prefixes.user[end], prefixes.as_of)
        ranker = _fit_ranker(index, prefixes, is_new, rng, settings.seed)
        # Later examples had the most history behind them, as a live cascade has.
        recency = np.linspace(0.1, 1, len(end)) ** 3
        novelty = index.novelty(prefixes)
        newcomer = Trees.fit(novelty, is_new, 40, settings.seed, recency, **_NEWCOMER_TREES)
        model = cls(history, users, friendships, ranker, newcomer, index.first_timers())
        vars(model)["_index"] = index  # spares building it again
        return model

    @cached_property
    def _index(self) -> Adoptions:
        return index_adoptions(self.history, len(self.users), self.friendships)

    @cached_property
    def _popular(self) -> np.ndarray:
        return self._index.popular_users(self._index.end, 2 * limits.NEXT_USERS)

    @cached_property
    def _codes(self) -> pd.Index:
        return pd.Index(self.users.to_numpy(zero_copy_only=False), dtype=object)

    def _top_users(self, live: Cascades, top: int) -> pd.DataFrame:
        live = live.rows(live.is_first)
        ranked = self._rank(live, live.start[:-1], live.start[1:], top)
        cascade, rank = np.nonzero(ranked.users[:, :top] >= 0)
        table = {
            "cascade": live.names.take(cascade).to_pandas(),
            "rank": rank + 1,
            "user": self.users.take(ranked.users[cascade, rank]).to_pandas(),
            "probability": ranked.chance[cascade, rank],
            "unseen": ranked.unseen[cascade],
        }
        return pd.DataFrame(table)

    def _rank(self, live: Cascades, first: np.ndarray, end: np.ndarray, top: int) -> _Ranked:
        """Rank the candidates to follow each run of rows `first[i]:end[i]`."""
        index = self._index
        user = self._codes.get_indexer(live.users.to_numpy(zero_copy_only=False))[live.user]
        prefixes = Prefixes(user, live.time, first, end, np.full(len(end), index.end))
        width = CANDIDATES + max(0, top - _USUAL_TOP)

        def rank(part: Prefixes) -> _Ranked:
            users, features = candidates(index, part, self._popular, width)
            chance = self.ranker.predict(features.reshape(-1, FEATURES)).reshape(users.shape)
            chance *= users >= 0
            unseen = self.newcomer.predict(index.novelty(part)).clip(0.001, 0.999)
            staleness = (part.time[part.end - 1] - index.end).clip(0) / index.span
            kept = (1 + staleness) ** -self.turnover
            chance *= np.where(features[..., JOINED] > 0, kept[:, None] ** _RECORD_FADING, 1)
            strangers = np.minimum(unseen, self.turnover)  # a first-timer may be a known friend
            unseen = 1 - (1 - unseen) * (1 + staleness) ** (-_KNOWN_FADING * strangers)
            chance *= np.minimum(1, (1 - unseen) / (chance.sum(axis=1) + 1e-12))[:, None]
            is_negligible = chance <= _NEGLIGIBLE * chance.max(axis=1, keepdims=True)
            likely = _best_first(np.where(is_negligible, -1, users), chance)
            by_follow_ups = _best_first(users, features[..., FOLLOWS])
            return _Ranked(likely, _best_first(chance, chance), unseen, by_follow_ups)

        parts = in_parallel(rank, map(prefixes.part, shards(len(end), _SHARD)))
        return _Ranked(*map(np.concatenate, zip(*parts, strict=True)))

    def score(self, later: Cascades, settings: NextSettings) -> Backtest:
        later = later.rows(later.is_first)
        first, end = _cuts(later.start, np.random.default_rng(settings.seed))
        if not len(end):
            raise InputError("No recent cascade has a second user, so there is no backtest.")
        ranked = self._rank(later, first, end, 10)
        true = later.user[end]  # `later` is cut from our own history, and has its codes

        def scores(model: str, users: np.ndarray) -> dict[str, Any]:
            hits = users == true[:, None]
            return {
                "model": model,
                "questions": len(hits),
                "hits_at_10": hits[:, :10].any(axis=1).mean(),
                "mrr": (hits / np.arange(1, hits.shape[1] + 1)).sum(axis=1).mean(),
            }

        ours = scores("spreadcast", ranked.users) | {
            "expected_hits_at_10": ranked.chance[:, :10].sum(axis=1).mean(),
            "expected_unseen": ranked.unseen.mean(),
            "unseen": np.mean(~self._index.knows(true, self._index.end)),
        }
        baseline = scores("follow-up counts", ranked.by_follow_ups)
        return Backtest(pd.DataFrame([ours, baseline]), _COMPARISON)


def _read_friendships(friends: Any, history: Cascades) -> tuple[pa.Array, np.ndarray]:
    """The users of both, and each friendship in both directions."""
    if friends is None:
        return history.users, np.zeros((2, 0), np.int64)
    options = history.reading["options"]
    id_case = options.get("id_case")
    network = read_network(friends, directed=False, encoding=options["encoding"], id_case=id_case)
    if network.is_weighted:
        notices.warning("The friendships' weights are ignored: all count the same.")
    ids = spelled_as(network.ids, history.users, id_case)
    users = pa.concat_arrays([history.users, ids.filter(history.find(ids) < 0)])
    codes = pc.index_in(ids, users).to_numpy().astype(np.int64)
    return users, codes[np.stack([network.source, network.target])]


def _fit_ranker(
    index: Adoptions, prefixes: Prefixes, is_new: np.ndarray, rng: np.random.Generator, seed: int
) -> Trees:
    def describe(part: Prefixes) -> tuple[np.ndarray, np.ndarray]:
        popular = index.popular_users(part.as_of[0], CANDIDATES + _LONGEST_PREFIX)
        return candidates(index, part, popular, CANDIDATES)

    # A shard shares its popular users, so even a short history is cut into a dozen.
    size = int(np.clip(len(is_new) // 12, 10, _SHARD))
    parts = in_parallel(describe, map(prefixes.part, shards(len(is_new), size)))
    users, features = map(np.concatenate, zip(*parts, strict=True))
    label = users == prefixes.user[prefixes.end, None]
    if label.sum() < _FEWEST_HITS:
        raise InputError(
            f"Earlier cascades do not tell who comes next. Of {len(label):,} next users in the "
            f"history, {is_new.sum():,} had not been seen when their cascade began, and "
            f"{label.sum()} were among the candidates, where {_FEWEST_HITS} are needed. Give "
            "a history in which users come back, or --friends."
        )
    kept = (users >= 0) & (label | (rng.random(label.shape) < _KEPT_NEGATIVES))
    features = features[kept]
    weight = np.where(label[kept], 1, 1 / _KEPT_NEGATIVES)
    rounds = int(np.clip(label.sum() // 10, 40, 200))
    return Trees.fit(features, label[kept], rounds, seed, weight, **_RANKER_TREES)


def _cuts(start: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The first rows and the ends of a few prefixes of each cascade."""
    sizes = np.minimum(np.diff(start), _LONGEST_PREFIX)
    lengths = [1 + rng.permutation(size - 1)[:_CUTS_EACH] for size in sizes]
    first = np.repeat(start[:-1], list(map(len, lengths)))
    return first, first + np.concatenate([np.zeros(0, int), *lengths])


def _best_first(values: np.ndarray, score: np.ndarray) -> np.ndarray:
    return np.take_along_axis(values, np.argsort(-score, axis=1, kind="stable"), axis=1)
