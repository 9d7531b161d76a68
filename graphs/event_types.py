"""Which events are links to forecast, and which are only context."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spreadcast.core.errors import InputError
from spreadcast.graphs.temporal import TemporalGraph

_NAMED_TYPES = 12


def is_of_types(graph: TemporalGraph, link_type: str, strict: bool = True) -> np.ndarray:
    """Which events have one of the types between the commas."""
    return has_types(graph, type_names(graph, link_type, strict))


def has_types(graph: TemporalGraph, names: pa.Array) -> np.ndarray:
    return pc.is_in(graph.types, names).to_numpy()


def type_names(graph: TemporalGraph, link_type: str, strict: bool = True) -> pa.Array:
    """The types between the commas. A type may hold commas itself."""
    if graph.types is None:
        raise InputError("--link-type needs a log with types. Name their column with --type.")
    counts = pc.value_counts(graph.types.drop_null()).to_pylist()
    known = {row["values"]: row["counts"] for row in counts}
    parts = link_type.lower().split(",")
    wanted = []
    while parts:
        spans = (",".join(parts[:count]).strip() for count in range(len(parts), 0, -1))
        name = next((span for span in spans if span in known), None)
        if name is None and strict:
            common = sorted(known, key=lambda name: -known[name])[:_NAMED_TYPES]
            raise InputError(
                f"--link-type {parts[0].strip()!r} is no type of the log. The commonest are "
                f"{', '.join(map(repr, common))}."
            )
        wanted.append(name or "")
        parts = parts[wanted[-1].count(",") + 1 :]
    return pa.array(wanted)
