"""Who joins a live cascade next."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from spreadcast.core import limits
from spreadcast.core.errors import InputError, notices
from spreadcast.core.parallel import in_parallel, shards
from spreadcast.features.cascades.follow_ups import (
    CANDIDATES,
    FOLLOWS,
    Adoptions,
    describe_candidates,
    index_adoptions,
    popular_users,
    scratch_for,
)
from spreadcast.graphs.cascades import Cascades, read_cascades
from spreadcast.graphs.static import read_network, spelled_as
from spreadcast.models.cascades.estimator import CascadeEstimator
from spreadcast.models.cascades.settings import NextSettings
from spreadcast.models.trees import Trees

_CUTS_EACH, _LONGEST_PREFIX, _FEWEST_EXAMPLES = 20, 200, 30
_FEWEST_HITS = 5  # examples whose next user is among the candidates
_WARM_UP = 0.25  # of the history, whose cascades have too little before them to be examples
_KEPT_NEGATIVES = 0.3
_SHARD = 1024
_LEFT_OUT_SHARE = 0.2  # of the history's cascades, at most, in one refit for live ones
_NEGLIGIBLE = 0.001  # of the best candidate's chance

Prefixes = tuple[np.ndarray, np.ndarray]  # first rows, and ends


class NextUserPredictor(CascadeEstimator, NextSettings):
    """Ranks candidates with boosted trees over follow-up counts, activity and friendships."""

    def fit(self, history: Any, friends: Any = None, *, jobs: int | None = None) -> Self:
        """`friends` is a graph of source and target, whose edges are read both ways."""
        history = read_cascades(history, stances=False)
        self.users_, self.friendships_ = history.users, np.zeros((2, 0), np.int64)
        if friends is not None:
            options = history.reading["options"]
            id_case = options.get("id_case")
            network = read_network(
                friends, directed=False, encoding=options["encoding"], id_case=id_case
            )
            network = replace(network, ids=spelled_as(network.ids, history.users, id_case))
            if network.is_weighted:
                notices.warning("The friendships' weights are ignored: all count the same.")
            self.users_ = pa.concat_arrays(
                [history.users, network.ids.filter(history.find(network.ids) < 0)]
            )
            codes = pc.index_in(network.ids, self.users_).to_numpy().astype(np.int64)
            self.friendships_ = codes[np.stack([network.source, network.target])]
        return self._learn(history, jobs)

    def predict(
        self,
        live: Any,
        top: int = 10,
        *,
        as_of: Any = None,
        stray_dates: str | None = None,
        jobs: int | None = None,
    ) -> pd.DataFrame:
        """The likeliest users to come next who are not in the cascade yet.

        `unseen` is the chance that the next one is someone in neither history nor friendships.
        Users with next to no chance are not listed, so a cascade may have fewer than `top` rows.
        `stray_dates` is as for `SizePredictor.predict`.
        """
        if top < 1:
            raise InputError(f"--top must be at least 1, not {top}.")
        limits.enforce(top, limits.NEXT_USERS, "--top", "Ask for fewer users.")
        model, live = self._as_of(live, as_of, stray_dates, jobs)
        cascades, history = live.cascades, model.history_
        # A cascade that is in the history is ranked by a model that has not seen it. Where many
        # are, they take turns, so that each model still has most of the history.
        shared = np.flatnonzero(live.in_history >= 0)
        turns = int(np.ceil(len(shared) / np.ceil(_LEFT_OUT_SHARE * len(history))))
        if turns:
            notices.warning("Refitting, so that no live cascade learns from itself.")

        def without(group: np.ndarray) -> pd.DataFrame:
            rest = history.rows(~np.isin(history.cascade, live.in_history[group]))
            try:
                refitted = model.refitted(rest, jobs)
            except InputError as error:
                raise InputError(f"A live cascade must not learn from itself. {error}") from None
            return refitted._listed(cascades.rows(np.isin(cascades.cascade, group)), top, jobs)

        tables = list(in_parallel(without, [shared[turn::turns] for turn in range(turns)], jobs))
        if len(shared) < len(cascades):
            new = cascades.rows(live.in_history[cascades.cascade] < 0)
            tables.append(model._listed(new, top, jobs))
        table = pd.concat(tables, ignore_index=True)
        place = pd.Index(cascades.names.to_pandas()).get_indexer(table.cascade)
        return table.iloc[np.argsort(place, kind="stable")].reset_index(drop=True)

    def _listed(self, live: Cascades, top: int, jobs: int | None) -> pd.DataFrame:
        live = live.rows(live.is_first)
        chosen, chance, unseen, _ = self._rank(live, (live.start[:-1], live.start[1:]), top, jobs)
        which, rank = np.nonzero(chosen[:, :top] >= 0)
        table = {
            "cascade": live.names.take(which).to_pandas(),
            "rank": rank + 1,
            "user": self.users_.take(chosen[which, rank]).to_pandas(),
            "probability": chance[which, rank],
            "unseen": unseen[which],
        }
        return pd.DataFrame(table)

    def _learn(self, history: Cascades, jobs: int | None) -> Self:
        self.history_ = history
        self._prepare()
        index, rng = self._index, np.random.default_rng(self.seed)
        first = int(_WARM_UP * len(history))
        firsts, ends = (part[-self.examples :] for part in _prefixes(index.start[first:], rng))
        if len(ends) < _FEWEST_EXAMPLES:
            raise InputError(
                f"The history is too small to learn from: its {len(history):,} cascades give "
                f"{len(ends)} examples of a next user, and {_FEWEST_EXAMPLES} are needed. Give "
                "more history, or name the column of the cascades with --cascade."
            )
        cutoffs = index.time[firsts]
        users = index.user.astype(np.int64)

        def describe(shard: slice) -> tuple[np.ndarray, np.ndarray]:
            popular = popular_users(index, cutoffs[shard][0], CANDIDATES + _LONGEST_PREFIX)
            return describe_candidates(
                index,
                users,
                index.time,
                firsts[shard],
                ends[shard],
                cutoffs[shard],
                popular,
                self._span,
                CANDIDATES,
                scratch_for(index),
            )

        parts = list(
            in_parallel(describe, shards(len(ends), max(10, min(_SHARD, len(ends) // 12))), jobs)
        )
        chosen = np.concatenate([part[0] for part in parts])
        label = chosen == users[ends, None]
        is_new = ~self._known(users[ends], cutoffs)
        if label.sum() < _FEWEST_HITS:
            raise InputError(
                f"Earlier cascades do not tell who comes next. Of {len(ends):,} next users in the "
                f"history, {is_new.sum():,} had not been seen when their cascade began, and "
                f"{label.sum()} were among the candidates, where {_FEWEST_HITS} are needed. Give "
                "a history in which users come back, or --friends."
            )
        kept = (chosen >= 0) & (label | (rng.random(label.shape) < _KEPT_NEGATIVES))
        values = np.concatenate([part[1] for part in parts])[kept]
        weight = np.where(label[kept], 1, 1 / _KEPT_NEGATIVES)
        rounds = int(np.clip(label.sum() // 10, 40, 200))
        self.ranker_ = Trees.fit(
            values,
            label[kept],
            rounds,
            self.seed,
            weight,
            objective="binary",
            num_leaves=24,
            min_sum_hessian_in_leaf=5,
            extra_trees=True,
            learning_rate=0.08,
        )
        novelty = self._novelty(users, (firsts, ends), cutoffs)
        # Later examples had the most history behind them, as a live cascade has.
        recency = np.linspace(0.1, 1, len(ends)) ** 3
        self.newcomer_ = Trees.fit(
            novelty,
            is_new,
            40,
            self.seed,
            recency,
            objective="binary",
            num_leaves=4,
            feature_fraction=1,
        )
        return self

    def _prepare(self) -> None:
        history = self.history_
        if len(history) and not np.ptp(history.began):
            # Cascades on clocks of their own are taken to have happened one after another.
            history = replace(
                history, time=history.time + history.cascade * (np.ptp(history.time) + 1)
            )
        self._end = history.end
        self._index: Adoptions = index_adoptions(history, len(self.users_), self.friendships_)
        self._span = max(float(np.ptp(history.time)), 1e-9) if len(history) else 1.0
        self._popular = popular_users(self._index, history.end, 2 * limits.NEXT_USERS)
        self._codes = pd.Index(self.users_.to_numpy(zero_copy_only=False), dtype=object)

    def _known(self, users: np.ndarray, cutoffs: np.ndarray) -> np.ndarray:
        start, times = self._index.user_start, self._index.user_times
        first = times[np.minimum(start[users], len(times) - 1)]
        friends = self._index.friend_start
        has_joined = (start[users + 1] > start[users]) & (first < cutoffs)
        return (users >= 0) & (has_joined | (friends[users + 1] > friends[users]))

    def _novelty(self, users: np.ndarray, prefixes: Prefixes, cutoffs: np.ndarray) -> np.ndarray:
        """How long each prefix is, and how many of its latest users were unknown."""
        firsts, ends = prefixes
        rows = ends[:, None] - np.arange(1, 21)
        inside = rows >= firsts[:, None]
        new = inside & ~self._known(users[np.maximum(rows, 0)], cutoffs[:, None])
        shares = (new.cumsum(axis=1) / inside.cumsum(axis=1))[:, [0, 4, 19]]
        return np.column_stack([ends - firsts, shares])

    def _rank(
        self, live: Cascades, prefixes: Prefixes, top: int, jobs: int | None
    ) -> tuple[np.ndarray, ...]:
        """Candidates best first, their chances, a newcomer's chance, the baseline's order.

        A candidate whose chance is negligible becomes -1.
        """
        if not hasattr(self, "_index"):
            self._prepare()
        users = self._codes.get_indexer(live.users.to_numpy(zero_copy_only=False))[live.user]
        cutoffs, width = np.full(len(prefixes[0]), self._end), CANDIDATES + max(0, top - 20)

        def rank(shard: slice) -> tuple[np.ndarray, ...]:
            firsts, ends = (part[shard] for part in prefixes)
            chosen, values = describe_candidates(
                self._index,
                users,
                live.time,
                firsts,
                ends,
                cutoffs[shard],
                self._popular,
                self._span,
                width,
                scratch_for(self._index),
            )
            chance = self.ranker_.predict(values.reshape(-1, values.shape[2])).reshape(
                chosen.shape
            ) * (chosen >= 0)
            unseen = self.newcomer_.predict(
                self._novelty(users, (firsts, ends), cutoffs[shard])
            ).clip(0.001, 0.999)
            chance *= np.minimum(1, (1 - unseen) / (chance.sum(axis=1) + 1e-12))[:, None]
            is_negligible = chance <= _NEGLIGIBLE * chance.max(axis=1, keepdims=True)
            order, plain = (
                np.argsort(-score, axis=1, kind="stable")
                for score in (chance, values[..., FOLLOWS])
            )
            return (
                np.take_along_axis(np.where(is_negligible, -1, chosen), order, 1),
                np.take_along_axis(chance, order, 1),
                unseen,
                np.take_along_axis(chosen, plain, 1),
            )

        return tuple(
            map(
                np.concatenate,
                zip(*in_parallel(rank, shards(len(cutoffs), _SHARD), jobs), strict=True),
            )
        )

    def _score(self, later: Cascades, jobs: int | None) -> pd.DataFrame:
        later = later.rows(later.is_first)
        prefixes = _prefixes(later.start, np.random.default_rng(self.seed))
        if not len(prefixes[0]):
            raise InputError("No recent cascade has a second user, so there is no backtest.")
        chosen, chance, unseen, plain = self._rank(later, prefixes, 10, jobs)
        answers = later.user[prefixes[1]]  # `later` is cut from our own history, and has its codes
        rows = []
        for model, ranked in (("spreadcast", chosen), ("follow-up counts", plain)):
            hits = ranked == answers[:, None]
            mrr = (hits / np.arange(1, hits.shape[1] + 1)).sum(axis=1).mean()
            rows.append(
                {
                    "model": model,
                    "questions": len(hits),
                    "hits_at_10": hits[:, :10].any(axis=1).mean(),
                    "mrr": mrr,
                }
            )
        was_new = ~self._known(answers, np.array(self._end))
        rows[0] |= {
            "expected_hits_at_10": chance[:, :10].sum(axis=1).mean(),
            "expected_unseen": unseen.mean(),
            "unseen": was_new.mean(),
        }
        return pd.DataFrame(rows)


def _prefixes(start: np.ndarray, rng: np.random.Generator) -> Prefixes:
    """A few prefixes of each cascade. The row at a prefix's end is its answer."""
    sizes = np.minimum(np.diff(start), _LONGEST_PREFIX)
    cuts = [1 + rng.permutation(size - 1)[:_CUTS_EACH] for size in sizes]
    firsts = np.repeat(start[:-1], [len(cut) for cut in cuts])
    return firsts, firsts + np.concatenate([np.zeros(0, int), *cuts])
