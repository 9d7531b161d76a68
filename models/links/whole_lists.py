"""The four lists that users act on, set against all that then happened.

    links         the K likeliest links of the graph, K being the last window's count; AP at K
    new links     the same among pairs never linked before
    partners      each source's ten likeliest targets; NDCG, over the sources that then acted
    new partners  the same among pairs never linked before

Only links between nodes that were known at the window's start count.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from spreadcast.core.random_streams import random_stream
from spreadcast.core.sampling import evenly_spaced
from spreadcast.features.links.indexes import Indexes
from spreadcast.graphs.keys import distinct, places_by_source, positions, reverse_keys, split_keys
from spreadcast.graphs.origins import forecast_origins
from spreadcast.graphs.pairs import PairIndex
from spreadcast.models.links.candidates import LinkSearch
from spreadcast.models.links.list_rules import ListRules
from spreadcast.models.links.ranked import Ranked

LISTS = ("links", "new links", "partners", "new partners")
DEPTH = 10  # of a source's list
_LIST_LENGTHS = (100, 3000)  # the bounds of K
_MOST_SOURCES = 2000  # of one window
_DISCOUNT = 1 / np.log2(np.arange(DEPTH) + 2)
_USUAL_WINDOWS = 4
_MOST_WINDOWS = 100
_MOST_WINDOWS_FOR_LINKS = 24  # on a large graph whose windows have few links
_ENOUGH_EVENTS = 1000
_PAIR_BUDGET = 160_000  # to score in all; a small graph can afford more windows


class Outcome(NamedTuple):
    """How one list fared in one window. Its score is the sum of the gains over that of `worth`."""

    hit_sources: np.ndarray  # of the listed links that happened, in the list's order
    gains: np.ndarray  # of each: its share of an ideal DCG; for AP, 1 / its rank
    is_ap: bool  # each gain then counts once for each hit up to its own
    sources: np.ndarray  # of all the links that happened
    worth: np.ndarray  # of each of those, in the score's denominator
    by_chance: float  # the gain to be expected of a list drawn at random

    @property
    def gain(self) -> float:
        hits_so_far = np.arange(1, len(self.gains) + 1) if self.is_ap else 1
        return float(np.sum(self.gains * hits_so_far))


Outcomes = dict[str, Outcome]  # of each of the LISTS


@dataclass(frozen=True)
class ListWindow:
    """A window, and the judge of the lists that were made for it."""

    pairs: PairIndex
    as_of: float
    end: float
    length: float  # of a whole window; `end` may cut this one short

    @cached_property
    def linked(self) -> np.ndarray:
        linked = self.pairs.linked_between(self.as_of, self.end)
        return linked[self.pairs.possible(linked, self.as_of)]

    @cached_property
    def k(self) -> int:
        last = self.pairs.linked_between(self.as_of - self.length, self.as_of)
        return int(np.clip(len(last), *_LIST_LENGTHS))

    @cached_property
    def acting(self) -> np.ndarray:
        """The sources whose lists are judged."""
        sources = distinct(split_keys(self._directed_links)[0])
        return np.sort(random_stream(0, "acting", self.as_of).permutation(sources)[:_MOST_SOURCES])

    def happened(self, keys: np.ndarray) -> np.ndarray:
        return positions(self.linked, self.pairs.canonical(keys)) >= 0

    def of_model(self, search: LinkSearch, overall: Ranked) -> Outcomes:
        """`overall` is the search's own, which the caller needs too."""
        return self.judge(overall, search.per_source(self.acting, DEPTH, self._both_tops))

    def of_rule(self, rules: ListRules, rule: str) -> Outcomes:
        return self.judge(rules.overall(rule, self.k), rules.of_sources(rule, self.acting))

    @cached_property
    def _directed_links(self) -> np.ndarray:
        if self.pairs.graph.directed:
            return self.linked
        return distinct(np.append(self.linked, reverse_keys(self.linked)))

    def _is_new(self, keys: np.ndarray) -> np.ndarray:
        return ~self.pairs.seen_before(keys, self.as_of)

    def _both_tops(self, scored: Ranked) -> Ranked:
        """Each source's top ten, and its top ten new ones."""
        is_new = self._is_new(scored.keys)
        kinds = scored.take(is_new), scored.take(~is_new)
        return Ranked.joined(kind.top_of_each_source(DEPTH) for kind in kinds)

    def judge(self, overall: Ranked, of_sources: Ranked) -> Outcomes:
        sources, targets = map(len, self.pairs.pools(self.as_of))
        possible = sources * targets / (1 if self.pairs.graph.directed else 2)
        unlinked = possible - len(self.pairs.past(self.as_of))
        owned = self._directed_links[
            positions(self.acting, split_keys(self._directed_links)[0]) >= 0
        ]
        new_overall = overall.take(self._is_new(overall.keys))
        new_of_sources = of_sources.take(self._is_new(of_sources.keys))
        outcomes = (
            self._precision(overall, self.linked, possible),
            self._precision(new_overall, self.linked[self._is_new(self.linked)], unlinked),
            discounted_gain(of_sources, owned, targets),
            discounted_gain(
                new_of_sources, owned[self._is_new(owned)], targets * unlinked / possible
            ),
        )
        return dict(zip(LISTS, outcomes, strict=True))

    def _precision(self, listed: Ranked, truth: np.ndarray, choices: float) -> Outcome:
        keys = self.pairs.canonical(listed.keys[: self.k])
        hits = np.flatnonzero(positions(truth, keys) >= 0)
        density = len(truth) / max(choices, len(truth), 1)
        ranks = np.arange(1, len(keys) + 1)
        return Outcome(
            hit_sources=split_keys(keys[hits])[0],
            gains=1 / (hits + 1),
            is_ap=True,
            sources=split_keys(truth)[0],
            worth=np.full(len(truth), min(1, self.k / max(len(truth), 1))),
            by_chance=float(np.sum(density * (1 + (ranks - 1) * density) / ranks)),
        )


def discounted_gain(scored: Ranked, truth: np.ndarray, choices: float) -> Outcome:
    """Of each source's top ten. `choices` is the number of targets that a source has."""
    sources = split_keys(truth)[0]
    acting, wanted = np.unique(sources, return_counts=True)
    ideal = _DISCOUNT.cumsum()[np.minimum(wanted, DEPTH) - 1]
    listed = scored.top_of_each_source(DEPTH)
    is_hit = positions(truth, listed.keys) >= 0
    hit_sources = split_keys(listed.keys[is_hit])[0]
    shown = _DISCOUNT[: int(np.ceil(max(choices, 1)))].sum()
    return Outcome(
        hit_sources=hit_sources,
        gains=_DISCOUNT[places_by_source(listed.keys)[is_hit]]
        / ideal[np.searchsorted(acting, hit_sources)],
        is_ap=False,
        sources=sources,
        worth=np.repeat(1 / wanted, wanted),
        by_chance=float(np.sum(np.minimum(wanted / max(choices, 1) * shown / ideal, 1))),
    )


def list_windows(indexes: Indexes, part: str) -> list[ListWindow]:
    """Spread over a part of the log: half just after an event, and half on the clock.

    They are chosen without regard to what happened in them. A part that is shorter than a window
    gives one that is cut short.
    """
    schedule = indexes.schedule
    start, end = schedule.part(part)
    origins = forecast_origins(indexes.graph, schedule, start, end)
    count = _window_count(indexes, start, end)
    kinds = [kind.as_of.to_numpy() for _, kind in origins.groupby("follows_event")]
    chosen = []
    for place, kind in enumerate(kinds):
        # The kinds take turns, so that their windows overlap as little as they can.
        chosen += list(kind[evenly_spaced(len(kind), count)][place :: len(kinds)])
    window = schedule.window
    return [
        ListWindow(indexes.pairs, as_of, min(as_of + window, end), window)
        for as_of in sorted(chosen) or [start]
    ]


def _window_count(indexes: Indexes, start: float, end: float) -> int:
    schedule = indexes.schedule
    sources, targets = indexes.pairs.pools(start)
    affordable = min(_PAIR_BUDGET // (len(sources) * len(targets)), _MOST_WINDOWS)
    steps = (end - start) / schedule.stride
    events = indexes.graph.events_before(end) - indexes.graph.events_before(start)
    needed = min(_ENOUGH_EVENTS * steps / max(events, 1), _MOST_WINDOWS_FOR_LINKS)
    return int(min(max(_USUAL_WINDOWS, affordable, needed), steps))
