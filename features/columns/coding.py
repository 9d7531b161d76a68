"""How a model reads the user's own columns. It is learned from the training part, and saved."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from spreadcast.core.errors import InputError, notices
from spreadcast.core.sampling import evenly_spaced
from spreadcast.features.columns.attribute_codes import AttributeCode
from spreadcast.graphs.event_types import is_of_types
from spreadcast.graphs.keys import pair_keys
from spreadcast.graphs.node_tables import node_rows, nodes_of
from spreadcast.graphs.schedule import Schedule
from spreadcast.graphs.temporal import TemporalGraph
from spreadcast.tables.attributes.reading import SINCE
from spreadcast.tables.columns import plain_name

ONE_ATTRIBUTE = "attribute:"  # begins a word of `inputs` that switches on a single one
_OWN_SLOTS = 8  # the commonest types. The others share the slots below
_SHARED_SLOTS = ("(seldom followed)", "(others)", "(often followed)")
_PRIOR_EVENTS = 20  # draw a rare type's follow-up rate towards the mean
_LATEST_EVENTS = 300_000


@dataclass(frozen=True)
class Coding:
    """Without any field, a model reads none of those columns."""

    slots: list[str] = field(default_factory=list)  # a type, or a group of rare ones
    slot_of_type: dict[str, int] = field(default_factory=dict)
    value_scale: float | None = None
    value_centre: float = 0.0
    attributes: list[AttributeCode] = field(default_factory=list)
    ignored: list[str] = field(default_factory=list)  # words of attributes that training never saw

    @classmethod
    def fit(cls, graph: TemporalGraph, schedule: Schedule, link_type: str | None) -> Self:
        training = graph.with_events(slice(graph.events_before(schedule.train_end)))
        return cls(
            *_type_slots(training, schedule.window, link_type),
            *_value_scale(training.values),
            *_attribute_codes(graph, schedule.train_end),
        )

    def only(self, inputs: Collection[str]) -> Self:
        """What these words of the setting `inputs` switch on."""
        by_word = {input_word(code.name): code for code in self.attributes}
        named = {word for word in inputs if word.startswith(ONE_ATTRIBUTE)}
        if unknown := named - by_word.keys() - set(self.ignored):
            raise InputError(
                f"--inputs has {min(unknown)!r}, but the nodes have no such attribute."
            )
        kept = [code for word, code in by_word.items() if {word, "attributes"} & set(inputs)]
        coding = replace(self, attributes=kept)
        if "types" not in inputs:
            coding = replace(coding, slots=[], slot_of_type={})
        return coding if "values" in inputs else replace(coding, value_scale=None)

    @property
    def slot_of_others(self) -> int:
        """For a type that training never saw; -1 where there is none."""
        return self.slots.index(_SHARED_SLOTS[1]) if _SHARED_SLOTS[1] in self.slots else -1


def input_word(attribute: str) -> str:
    return ONE_ATTRIBUTE + plain_name(attribute)


def _type_slots(
    training: TemporalGraph, window: float, link_type: str | None
) -> tuple[list[str], dict[str, int]]:
    """Rare types are grouped by how often a link from their source to their target follows."""
    if training.types is None:
        return [], {}
    counts = pc.value_counts(training.types.drop_null()).to_pylist()
    names = [
        row["values"] for row in sorted(counts, key=lambda row: (-row["counts"], row["values"]))
    ]
    if len(names) < 2:
        return [], {}
    if len(names) <= _OWN_SLOTS + len(_SHARED_SLOTS):
        return names, {name: slot for slot, name in enumerate(names)}
    own, rare = names[:_OWN_SLOTS], names[_OWN_SLOTS:]
    latest = training.with_events(slice(-_LATEST_EVENTS, None))
    assert latest.types is not None
    followed = _are_followed(latest, window, link_type).groupby(latest.types.to_numpy())
    events, hits = (
        total.reindex(rare, fill_value=0) for total in (followed.size(), followed.sum())
    )
    rate = (hits + _PRIOR_EVENTS * hits.sum() / max(events.sum(), 1)) / (events + _PRIOR_EVENTS)
    weight = (events + 1)[rate.sort_values(kind="stable").index]
    group = (len(_SHARED_SLOTS) * (weight.cumsum() - weight / 2) / weight.sum()).astype(int)
    slot_of_type = {name: slot for slot, name in enumerate(own)} | (len(own) + group).to_dict()
    return [*own, *_SHARED_SLOTS], slot_of_type


def _are_followed(graph: TemporalGraph, window: float, link_type: str | None) -> pd.Series:
    events = pd.DataFrame({"pair": pair_keys(graph.source, graph.target), "time": graph.time})
    links = events if link_type is None else events[is_of_types(graph, link_type, strict=False)]
    following = pd.merge_asof(
        events,
        links.assign(is_link=True),
        on="time",
        by="pair",
        direction="forward",
        tolerance=window,
        allow_exact_matches=False,
    )
    return following.is_link.notna()


def _value_scale(values: np.ndarray | None) -> tuple[float | None, float]:
    """A value x is read as asinh(x / scale) - centre, which suits ratings and amounts alike."""
    known = np.zeros(0) if values is None else values[evenly_spaced(len(values), _LATEST_EVENTS)]
    known = known[~np.isnan(known)]
    if not known.any():
        return None, 0.0
    scale = float(np.median(np.abs(known[known != 0])))
    return scale, float(np.arcsinh(known / scale).mean())


def _attribute_codes(
    graph: TemporalGraph, train_end: float
) -> tuple[list[AttributeCode], list[str]]:
    codes, ignored = [], []
    for rows, kinds in node_rows(graph, train_end):
        nodes = nodes_of(graph, rows).max(axis=1)
        is_known = (nodes >= 0) & (nodes < graph.nodes_before(train_end))
        training = rows.filter(is_known & (rows[SINCE].to_numpy() < train_end))
        for name, kind in kinds.items():
            values, every = (table[name].drop_null().combine_chunks() for table in (training, rows))
            if len(values):
                codes.append(AttributeCode.fit(name, kind, values, every))
            else:
                notices.warning(f"{name!r} is ignored: no node has it in the training part.")
                ignored.append(input_word(name))
    return codes, ignored
