"""Everything that a link model reads about (source, target, as-of time), gathered into arrays."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from spreadcast.core.errors import InputError
from spreadcast.core.scratch import scratch
from spreadcast.features.links.block import FeatureBlock, NodeQuery, PairQuery
from spreadcast.features.links.blocks import BLOCKS
from spreadcast.features.links.column_blocks import OWN
from spreadcast.features.links.contacts import recent_neighbours
from spreadcast.features.links.indexes import Indexes
from spreadcast.graphs.keys import distinct, split_keys


@dataclass(frozen=True)
class Recipe:
    """What a model reads: its columns by name, and how much of each node's neighbourhood."""

    node_columns: list[str]
    pair_columns: list[str]
    layers: int
    neighbours: int

    @classmethod
    def of_inputs(
        cls, indexes: Indexes, inputs: Collection[str], layers: int, neighbours: int
    ) -> "Recipe":
        """Every column of the blocks that these `inputs` switch on."""
        blocks = [block(indexes) for block in BLOCKS if set(block.inputs) <= set(inputs)]
        node_columns = [name for block in blocks for name in block.node_columns]
        pair_columns = [name for block in blocks for name in block.pair_columns]
        return cls(node_columns, pair_columns, layers, neighbours)


class Encoded(NamedTuple):
    """A state is a node as of a time. State 0 is padding, and stands for no neighbour."""

    pairs: np.ndarray  # (pairs, pair columns)
    ends: np.ndarray  # (pairs, 2) states
    states: np.ndarray  # (states, node columns)
    neighbours: np.ndarray  # (states, sampled neighbours) states


def encode(
    indexes: Indexes,
    keys: np.ndarray,
    as_of: float,
    recipe: Recipe,
    *,
    snapshot_end: float | None = None,
    event_times: np.ndarray | None = None,
) -> Encoded:
    """The recipe's columns for some pairs, from the events before `as_of`.

    `snapshot_end` lets entropy's windows end a little earlier. For next-event prediction,
    `event_times` gives each pair a later time of its own, as of which its pair columns are read.
    """
    source, target = split_keys(keys)
    nodes, ends, neighbours = _neighbourhoods(indexes, source, target, as_of, recipe)
    blocks = [block(indexes) for block in BLOCKS]

    wanted = set(recipe.node_columns)
    node_blocks = [block for block in blocks if not wanted.isdisjoint(block.node_columns)]
    node_query = NodeQuery(nodes, as_of, as_of if snapshot_end is None else snapshot_end)
    node_values = {
        block.name: _checked(block.of_nodes(node_query), block, len(nodes), block.node_columns)
        for block in node_blocks
    }
    parts = [(block.node_columns, node_values[block.name]) for block in node_blocks]
    states = by_name(parts, recipe.node_columns, len(nodes))

    wanted = set(recipe.pair_columns)
    pair_blocks = [block for block in blocks if not wanted.isdisjoint(block.pair_columns)]
    times = np.full(len(keys), as_of) if event_times is None else event_times
    pair_query = PairQuery(source, target, times, as_of, node_values, ends - 1)
    parts = [
        (
            block.pair_columns,
            _checked(block.of_pairs(pair_query), block, len(keys), block.pair_columns),
        )
        for block in pair_blocks
    ]
    pairs = by_name(parts, recipe.pair_columns, len(keys))
    return Encoded(
        pairs, ends, np.vstack([np.zeros(states.shape[1], np.float32), states]), neighbours
    )


def concatenate(parts: Iterable[Encoded]) -> Encoded:
    """Join encodings. Each is appended as it arrives, so that examples are never held twice."""
    buffers = [bytearray() for _ in Encoded._fields]
    pairs = states = 0
    for part in parts:
        shift = np.int32(states)
        neighbours = np.where(part.neighbours > 0, part.neighbours + shift, 0)
        shifted = part._replace(ends=part.ends + shift, neighbours=neighbours)
        for buffer, array in zip(buffers, shifted, strict=True):
            buffer.extend(array.ravel().data)
        pairs += len(part.pairs)
        states += len(part.states)
    lengths = Encoded(pairs=pairs, ends=pairs, states=states, neighbours=states)  # type: ignore[arg-type]
    return Encoded._make(
        np.frombuffer(buffer, array.dtype).reshape(length, array.shape[1])
        for buffer, array, length in zip(buffers, shifted, lengths, strict=True)
    )


def _neighbourhoods(
    indexes: Indexes, source: np.ndarray, target: np.ndarray, as_of: float, recipe: Recipe
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The nodes that GraphSAGE visits; the states of each pair; each state's neighbours."""
    nodes = distinct(np.concatenate([source, target]))
    for _ in range(recipe.layers):
        inner = nodes
        sampled = recent_neighbours(indexes.history.recent, inner, as_of, recipe.neighbours)
        nodes = distinct(np.append(inner, sampled[sampled >= 0]))
    # Only the entries of these nodes are read, and the last, which stays 0 and serves -1.
    state_of = scratch("states", len(indexes.graph.ids) + 1, 1, np.int32)[:, 0]
    state_of[nodes] = np.arange(1, len(nodes) + 1)
    neighbours = np.zeros((len(nodes) + 1, recipe.neighbours), np.int32)
    if recipe.layers:
        neighbours[state_of[inner]] = state_of[sampled]
    return nodes, np.column_stack([state_of[source], state_of[target]]), neighbours


def _checked(
    values: np.ndarray, block: FeatureBlock, rows: int, columns: Sequence[str]
) -> np.ndarray:
    if values.shape != (rows, len(columns)):
        raise ValueError(
            f"The block {block.name!r} gave the shape {values.shape}, not {(rows, len(columns))}."
        )
    return values


def by_name(
    parts: list[tuple[Sequence[str], np.ndarray]], wanted: list[str], rows: int
) -> np.ndarray:
    """The wanted columns in their order, out of blocks of named columns."""
    names = [name for columns, _ in parts for name in columns]
    values = np.hstack([np.zeros((rows, 0)), *(part for _, part in parts)], dtype=np.float32)
    if len(set(names)) < len(names):
        twice = Counter(names).most_common(1)[0][0]
        raise ValueError(f"Two feature blocks name the column {twice!r}.")
    if not np.isfinite(values.sum()):
        column = names[np.isfinite(values).all(axis=0).argmin()]
        raise ValueError(f"The column {column!r} has a value that is not finite.")
    if names == wanted:
        return values
    if missing := set(wanted) - set(names):
        if (subject := min(missing).partition(":")[0]).startswith(OWN):
            raise InputError(
                f"The model reads your {subject}, whose code is never saved. In Python, give it to "
                "LinkPredictor.load(path, features=[...]) with the same columns."
            )
        raise InputError(
            f"The model reads the column {min(missing)!r}, which no feature block has."
        )
    return values.take([names.index(name) for name in wanted], axis=1)
