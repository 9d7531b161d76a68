"""The events that each known node will send and receive in a window, with newcomers too.

A node's rates over several time scales are blended, and a network bends that. The nodes' sum is
then drawn towards a forecast of the log's own total, since a log has too few windows to teach the
network its ups and downs.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from spreadcast.core.durations import format_duration
from spreadcast.core.errors import InputError
from spreadcast.core.parallel import in_parallel, shards
from spreadcast.core.random_streams import random_stream
from spreadcast.features.activity import SIDES, activity_features, events_in_window
from spreadcast.features.links.history import History
from spreadcast.graphs.keys import distinct
from spreadcast.graphs.origins import forecast_origins, sample_origins
from spreadcast.graphs.schedule import Schedule
from spreadcast.models.activity.dispersion import Dispersion
from spreadcast.models.rate_network import RateExamples, RateNetwork
from spreadcast.models.totals import forecast_total, latest_windows
from spreadcast.tables.event_columns import ENDS

_ORIGINS = 64
_ACTIVE_DRAWS = 1500  # at an origin: ends of events, the latest of which are the likeliest
_ANY_DRAWS = 200
_FORGETTING = 2  # the log of how much more the last origin weighs than the first
_DAMPING = 0.3  # the power of its rate by which a node's weight falls
_PRIOR_EVENTS = 20
_STEPS = (5, 200)  # the fewest and the most
_ROWS_A_STEP = 150  # more steps would learn a small log by heart
_BLEND_ROUNDS = 80
_LEAST_WEIGHT = 0.001
_BOUND = 3.0  # in logs, by which a rate may be bent
_MOST_TRUST = 0.8  # in the forecast of the total, against the sum of the nodes' own
_FEW_EVENTS = 1  # a smaller total is too noisy to overrule the nodes' own forecasts
_FEW_NODES = 5  # where this many share the activity, their own forecasts count as the total's does
_NODES_AT_ONCE = 50_000


class Newcomers(NamedTuple):
    """How many ids will appear for the first time, with a 90% interval."""

    expected: float
    lower: int
    upper: int


class _SideModel(NamedTuple):
    blend: np.ndarray  # the weight of a node's rate at each time scale
    network: RateNetwork
    dispersion: Dispersion

    def expected(self, features: np.ndarray, rates: np.ndarray) -> np.ndarray:
        return rates @ self.blend * np.exp(self.network.predict(features))


@dataclass(frozen=True)
class ActivityModel:
    history: History
    sides: list[_SideModel]  # for each of the SIDES

    @classmethod
    def fit(cls, history: History, schedule: Schedule, as_of: float, seed: int) -> Self:
        """Learn from the windows that have ended by `as_of`."""
        origins = _origins(history, schedule, as_of)
        recency = np.exp(np.linspace(-_FORGETTING, 0, len(origins)))

        def fit_side(side: int) -> _SideModel:
            parts = [_examples(history, side, origin, seed) for origin in origins.as_of]
            features, rates, counts = map(np.concatenate, zip(*parts, strict=True))
            window = np.repeat(np.arange(len(parts)), [len(part[0]) for part in parts])
            weight = (origins.weight.to_numpy() * recency)[window]
            weight /= weight.mean()
            # A busy node's count is far noisier than Poisson's, and would drown the others.
            damping = (1 + rates.mean(axis=1)) ** -_DAMPING
            blend = np.full(rates.shape[1], 1 / rates.shape[1])
            for _ in range(_BLEND_ROUNDS):
                surprise = _surprises(window, counts, rates @ blend, damping)[window]
                blend = _better_blend(blend, rates, np.exp(surprise), counts, weight * damping)
            usual = np.log(rates @ blend)
            examples = RateExamples(features, counts, usual + surprise, weight * damping)
            steps = int(np.clip(len(counts) / _ROWS_A_STEP, *_STEPS))
            network = RateNetwork.fit(examples, steps, _BOUND, seed)
            expected = np.exp(usual + network.predict(features))
            return _SideModel(blend, network, Dispersion.fit(expected, counts, weight))

        return cls(history, list(in_parallel(fit_side, range(len(SIDES)))))

    def expected(self, as_of: float) -> np.ndarray:
        """A row for each node known before `as_of`, and a column for each of the SIDES."""
        rates = self.own_rates(known_nodes(self.history, as_of), as_of)
        return rates * self.level(rates, as_of)

    def own_rates(self, nodes: np.ndarray, as_of: float) -> np.ndarray:
        """What some nodes' own histories let one expect of them."""

        def of_nodes(part: slice) -> np.ndarray:
            features, rates = activity_features(self.history, nodes[part], as_of)
            sides = zip(self.sides, rates, strict=True)
            return np.column_stack([side.expected(features, own) for side, own in sides])

        parts = in_parallel(of_nodes, shards(len(nodes), _NODES_AT_ONCE))
        can_be = [self.history.pairs.can_be(end, nodes, as_of) for end in ENDS]
        return np.concatenate([np.zeros((0, len(SIDES))), *parts]) * np.column_stack(can_be)

    def level(self, rates: np.ndarray, as_of: float) -> np.ndarray:
        """For each side, the factor that draws the sum of all `own_rates` towards the total."""
        pairs = self.history.pairs
        total = forecast_total(pairs.graph, pairs.time, as_of, self.history.window).expected
        of_known = total * _known_shares(self.history, as_of)
        summed = rates.sum(axis=0)
        trust = _MOST_TRUST * _trust_in_total(summed, (rates**2).sum(axis=0))
        return ((of_known + _FEW_EVENTS) / (summed + _FEW_EVENTS)) ** trust

    def chance_of_any(self, expected: np.ndarray) -> np.ndarray:
        """The chance of at least one event, for each entry of `expected`."""
        sides = zip(self.sides, expected.T, strict=True)
        return np.column_stack([side.dispersion.chance_of_any(rates) for side, rates in sides])

    def table(self, expected: np.ndarray) -> pd.DataFrame:
        """Expected events, with the ends of each 90% interval."""
        columns: dict[str, np.ndarray] = {}
        for name, rates, side in zip(SIDES, expected.T, self.sides, strict=True):
            lower, upper = side.dispersion.interval(rates)
            columns |= {name: rates, f"{name}_lower": lower, f"{name}_upper": upper}
        return pd.DataFrame(columns)


def known_nodes(history: History, as_of: float) -> np.ndarray:
    return np.arange(history.pairs.graph.nodes_before(as_of), dtype=np.int32)


def forecast_newcomers(history: History, as_of: float) -> Newcomers:
    graph = history.pairs.graph
    total = forecast_total(graph, graph.first_seen, as_of, history.window)
    spread = Dispersion.fit(total.past_expected, total.past_counts, np.ones(len(total.past_counts)))
    (lower,), (upper,) = spread.interval(np.array([total.expected]))
    return Newcomers(total.expected, int(lower), int(upper))


def _origins(history: History, schedule: Schedule, as_of: float) -> pd.DataFrame:
    graph = history.pairs.graph
    if graph.events_before(as_of):
        origins = forecast_origins(graph, schedule, schedule.start, as_of)
        if origins.events.any():
            return sample_origins(origins, _ORIGINS)
    raise InputError(
        "There is too little before that time to forecast activity: more than one window of "
        f"{format_duration(history.window, graph.calendar)} is needed. Use a shorter --window."
    )


def _examples(history: History, side: int, as_of: float, seed: int) -> tuple[np.ndarray, ...]:
    """The features and rates of some nodes, and their counts in the window."""
    pairs = history.pairs
    rng = random_stream(seed, "activity", as_of)
    end = np.searchsorted(pairs.time, as_of)
    events = end - np.clip(end ** rng.random(_ACTIVE_DRAWS), 1, end).astype(int)
    own, other = (pairs.target, pairs.source) if side else (pairs.source, pairs.target)
    anyone = rng.integers(pairs.graph.nodes_before(as_of), size=_ANY_DRAWS)
    nodes = distinct(np.concatenate([own[events], other[events[:_ANY_DRAWS]], anyone]))
    nodes = nodes[pairs.can_be(ENDS[side], nodes, as_of)].astype(np.int32)
    features, rates = activity_features(history, nodes, as_of)
    return features, rates[side], events_in_window(history, nodes, as_of)[:, side]


def _better_blend(
    blend: np.ndarray, rates: np.ndarray, level: np.ndarray, counts: np.ndarray, weight: np.ndarray
) -> np.ndarray:
    """One step of EM towards the weights of the time scales with the highest Poisson likelihood."""
    explained = (weight * counts / (rates @ blend)) @ rates
    return np.maximum(blend * explained / np.maximum(weight * level @ rates, 1e-9), _LEAST_WEIGHT)


def _surprises(
    window: np.ndarray, counts: np.ndarray, usual: np.ndarray, damping: np.ndarray
) -> np.ndarray:
    """The log of how much busier than usual each window was as a whole.

    With that given, the network learns what sets a node apart, and not the luck of a few windows.
    """
    happened, expected = (np.bincount(window, damping * column) for column in (counts, usual))
    trust = _trust_in_total(np.bincount(window, usual), np.bincount(window, usual**2))
    expected *= happened.sum() / expected.sum()
    return trust * np.log((happened + _PRIOR_EVENTS) / (expected + _PRIOR_EVENTS))


def _trust_in_total(sums: np.ndarray, squares: np.ndarray) -> np.ndarray:
    """From the sum of some rates, and of their squares. One burst is no news about the log."""
    effective_nodes = sums**2 / squares
    return effective_nodes / (effective_nodes + _FEW_NODES)


def _known_shares(history: History, as_of: float) -> np.ndarray:
    """Of the latest windows' events, the shares that nodes known at their starts sent and got."""
    pairs = history.pairs
    known, events = np.full(len(SIDES), 0.5), 1.0
    for start, end, weight in latest_windows(pairs.time, as_of, history.window):
        rows = slice(*np.searchsorted(pairs.time, [start, end]))
        nodes = pairs.graph.nodes_before(start)
        known += [weight * np.sum(ends[rows] < nodes) for ends in (pairs.source, pairs.target)]
        events += weight * (rows.stop - rows.start)
    return known / events
