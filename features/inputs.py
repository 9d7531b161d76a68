"""Everything a link model reads about (source, target, as-of time), gathered into arrays."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from spreadcast.features.checkpoints import Checkpoints
from spreadcast.features.contacts import recent_neighbours
from spreadcast.features.entropy import EntropyHistory, pagerank
from spreadcast.features.history import LOG_FEATURES, NODE_FEATURES, PAIR_FEATURES, History
from spreadcast.features.settings import EntropySettings
from spreadcast.graphs.pairs import PairIndex, distinct
from spreadcast.graphs.schedule import Schedule
from spreadcast.graphs.snapshots import snapshot
from spreadcast.graphs.temporal import TemporalGraph
from spreadcast.tables.shelf import NO_SHELF, Shelf

_NEIGHBOURS_FOR_NEW_NODE = 10


class Recipe(NamedTuple):
    groups: tuple[str, ...]
    layers: int
    neighbours: int

    @property
    def pair_features(self) -> list[str]:
        if "history" not in self.groups:
            return []
        ends = [f"{end}_{name}" for end in ("source", "target") for name in NODE_FEATURES]
        similarity = ["node2vec_cosine"] * ("node2vec" in self.groups)
        return [*PAIR_FEATURES, *ends, *LOG_FEATURES, *similarity]


class Encoded(NamedTuple):
    """A state is a node as of an origin. State 0 is padding, and stands for no neighbour."""

    pairs: np.ndarray  # (pairs, pair features)
    ends: np.ndarray  # (pairs, 2) states
    states: np.ndarray  # (states, node features)
    neighbours: np.ndarray  # (states, sampled neighbours) states


def concatenate(parts: Iterable[Encoded]) -> Encoded:
    """Each part is appended as it arrives, so that the examples are never held twice."""
    buffers, shift = [bytearray() for _ in Encoded._fields], np.int32(0)
    for part in parts:
        neighbours = np.where(part.neighbours > 0, part.neighbours + shift, 0)
        shifted = part._replace(ends=part.ends + shift, neighbours=neighbours)
        for buffer, array in zip(buffers, shifted, strict=True):
            buffer.extend(array.ravel().data)
        shift += len(part.states)
    pairs, states = len(buffers[1]) // part.ends.itemsize // 2, int(shift)
    return Encoded._make(
        np.frombuffer(buffer, array.dtype).reshape(rows, array.shape[1])
        for buffer, array, rows in zip(
            buffers, shifted, (pairs, pairs, states, states), strict=True
        )
    )


@dataclass(frozen=True)
class Features:
    """The indexes over one log. Each answers as of a time, from earlier events alone."""

    history: History
    entropy: EntropyHistory
    checkpoints: Checkpoints

    @classmethod
    def build(
        cls,
        graph: TemporalGraph,
        schedule: Schedule,
        settings: EntropySettings,
        checkpoints: Checkpoints,
        shelf: Shelf = NO_SHELF,
        jobs: int | None = 1,
    ) -> "Features":
        history = History(PairIndex(graph, shelf), schedule.window, shelf, jobs)
        return cls(history, EntropyHistory(graph, schedule, settings), checkpoints)

    @property
    def pairs(self) -> PairIndex:
        return self.history.pairs

    @property
    def graph(self) -> TemporalGraph:
        return self.history.pairs.graph

    @property
    def schedule(self) -> Schedule:
        return self.entropy.schedule

    def encode(
        self,
        source: np.ndarray,
        target: np.ndarray,
        origin: float,
        recipe: Recipe,
        moments: np.ndarray | None = None,
    ) -> Encoded:
        """The graph is that before `origin`. History is as of each pair's moment, if given."""
        rings = [distinct(np.concatenate([source, target]))]
        for _ in range(recipe.layers):
            sampled = recent_neighbours(self.history.recent, rings[-1], origin, recipe.neighbours)
            rings.append(distinct(np.append(rings[-1], sampled[sampled >= 0])))
        nodes = rings[-1]
        state_of = np.zeros(len(self.graph.ids) + 1, np.int32)  # the last entry serves -1
        state_of[nodes] = np.arange(1, len(nodes) + 1)
        neighbours = np.zeros((len(nodes) + 1, recipe.neighbours), np.int32)
        if recipe.layers:
            neighbours[state_of[rings[-2]]] = state_of[sampled]
        blocks = self._node_blocks(nodes, origin, recipe.groups)
        states = np.pad(np.hstack(list(blocks.values()), dtype=np.float32), ((1, 0), (0, 0)))
        ends = np.column_stack([state_of[source], state_of[target]])

        columns = [np.zeros((len(source), 0), np.float32)]
        if "history" in blocks:
            at = np.full(len(source), origin) if moments is None else moments
            columns.append(self.history.of_pairs(source, target, at))
            if moments is None:
                columns.append(blocks["history"][ends - 1].reshape(len(ends), -1))
                columns.append(np.repeat(self.history.of_log(at[:1]), len(at), axis=0))
            else:
                columns += [self.history.of_nodes(end, at) for end in (source, target)]
                columns.append(self.history.of_log(at))
            if "node2vec" in blocks:
                vectors = blocks["node2vec"]
                unit = vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9)
                cosine = np.einsum("ij,ij->i", unit[ends[:, 0] - 1], unit[ends[:, 1] - 1])
                columns.append(cosine[:, None])
        return Encoded(np.hstack(columns), ends, states, neighbours)

    def _node_blocks(
        self, nodes: np.ndarray, origin: float, groups: tuple[str, ...]
    ) -> dict[str, np.ndarray]:
        blocks = {}
        if "degree" in groups or "pagerank" in groups:
            past = self.graph.before(origin)
            whole = snapshot(past.source, past.target)
            for name in sorted({"degree", "pagerank"} & set(groups)):
                values = np.zeros(len(self.graph.ids))
                values[whole.nodes] = (
                    whole.degree if name == "degree" else pagerank(whole) * len(whole.nodes)
                )
                blocks[name] = np.log1p(values[nodes, None])
        if "lne" in groups or "dtwre" in groups:
            entropy = self.entropy.as_of(nodes, origin)
            if "lne" in groups:
                blocks["lne"] = entropy.latest[:, None]
            if "dtwre" in groups:
                overall = np.full(len(nodes), np.log1p(entropy.dtwre))
                blocks["dtwre"] = np.column_stack([entropy.weighted, overall])
        if "node2vec" in groups:
            blocks["node2vec"] = self._vectors(nodes, origin)
        if "history" in groups:
            blocks["history"] = self.history.of_nodes(nodes, np.full(len(nodes), origin))
        return blocks

    def _vectors(self, nodes: np.ndarray, origin: float) -> np.ndarray:
        """From the latest checkpoint. A node that is newer takes its neighbours' mean."""
        fitted = self.checkpoints.latest(origin)

        def look_up(wanted: np.ndarray) -> np.ndarray:
            vectors = np.zeros((*wanted.shape, fitted.shape[1]), np.float32)
            known = (wanted >= 0) & (wanted < len(fitted))
            vectors[known] = fitted[wanted[known]]
            return vectors

        vectors = look_up(nodes)
        new = np.flatnonzero(~vectors.any(axis=1))
        near = recent_neighbours(self.history.recent, nodes[new], origin, _NEIGHBOURS_FOR_NEW_NODE)
        around = look_up(near)
        vectors[new] = around.sum(axis=1) / np.maximum(around.any(axis=2).sum(axis=1), 1)[:, None]
        return vectors
