"""Why a link is likely: the facts whose removal would lower its score the most."""

import re
from collections.abc import Callable
from functools import partial

import numpy as np

from spreadcast.core.durations import format_duration
from spreadcast.core.parallel import shards
from spreadcast.features.links.encoding import Encoded, Recipe, encode
from spreadcast.features.links.indexes import Indexes
from spreadcast.features.streams import age_of
from spreadcast.graphs.account_names import handles
from spreadcast.graphs.keys import split_keys
from spreadcast.models.links.newcomers import NewcomerModel, encode_newcomers
from spreadcast.models.links.scorer import LinkModel, LinkScorer

NEW_ID = "an id is new"
_MOST_REASONS = 3
_PAIRS_AT_ONCE = 8192
_SLIGHT = 0.2  # in log odds
_POSITION = "their places in the network"
_LONGEST_NAME = 40

_SUBJECTS = {
    "type": "their events of type {!r}",
    "value": "the values of their events",
    "context": "their events of other types",
    "attribute": "the attribute {!r}",
    "feature": "your feature {}",
}

Facts = Callable[[str], str]
Columns = tuple[list[int], list[int]]  # places among a pair's columns, and among a node's


def _events(prefix: str, whose: str, facts: Facts) -> str:
    """Nothing where there were none."""
    count = facts(f"{prefix}_count")
    if count == "0":
        return ""
    whose = whose.format(source=facts("source"), target=facts("target"))
    when = f"{facts(f'{prefix}_last')} ago"
    return f"1 event {whose}, {when}" if count == "1" else f"{count} events {whose}, last {when}"


def _closeness(facts: Facts) -> str:
    both, count = f"{facts('source')} and {facts('target')}", facts("common_neighbours")
    if count == "0":
        return f"{both} are close in the network"
    return f"{both} have {count} {'contact' if count == '1' else 'contacts'} in common"


_REASONS: dict[str, Callable[[Facts], str]] = {
    r"forward_(?!path)": partial(_events, "forward", "from {source} to {target}"),
    r"reverse_": partial(_events, "reverse", "from {target} to {source}"),
    r"source_sent": partial(_events, "source_sent", "sent by {source}"),
    r"source_received": partial(_events, "source_received", "received by {source}"),
    r"target_sent": partial(_events, "target_sent", "sent by {target}"),
    r"target_received": partial(_events, "target_received", "received by {target}"),
    r".*_(paths?|walk)$|shared_|same_time|common_|resource_|jaccard": _closeness,
}
_WITH_ENDS_SWAPPED = [1, 0, 4, 5, 2, 3, 6]  # the place of each reason's mirror image


def reasons_for(scorer: LinkScorer, indexes: Indexes, keys: np.ndarray, as_of: float) -> list[str]:
    """Each group of features is blanked in turn. Reasons come strongest first."""
    names = scorer.recipe.pair_columns
    ours = [name if ":" not in name else "" for name in names]
    groups = [[i for i, name in enumerate(ours) if name and re.match(p, name)] for p in _REASONS]
    subjects = _subjects(scorer.recipe)
    phrases = list(_REASONS.values()) + [partial(_of_subject, subject) for subject in subjects]
    reasons = []
    for part in shards(len(keys), _PAIRS_AT_ONCE):
        encoded = encode(indexes, indexes.pairs.canonical(keys[part]), as_of, scorer.recipe)
        falls = _falls(
            scorer.model, encoded, [(group, []) for group in groups] + list(subjects.values())
        )
        # The facts are told in the order in which the pair was asked.
        told = encode(indexes, keys[part], as_of, scorer.recipe).pairs
        swapped = indexes.pairs.canonical(keys[part]) != keys[part]
        ends = zip(*(_names(indexes, nodes) for nodes in split_keys(keys[part])), strict=True)
        for values, pair, fall, swap in zip(told, ends, falls, swapped, strict=True):
            facts = _facts(dict(zip(names, values, strict=True)), pair, indexes)
            if swap:
                fall[: len(_REASONS)] = fall[_WITH_ENDS_SWAPPED]
            said = filter(None, (phrases[i](facts) for i in _strongest(fall)))
            reasons.append("; ".join(said) or _POSITION)
    return reasons


def newcomer_reasons(
    model: NewcomerModel, indexes: Indexes, keys: np.ndarray, role: int, as_of: float
) -> list[str]:
    """For keys of (newcomer, known partner)."""
    subjects = _subjects(model.recipe)
    phrases = [_of_subject(subject, str) for subject in subjects]
    reasons = []
    for part in shards(len(keys), _PAIRS_AT_ONCE):
        encoded = encode_newcomers(indexes, keys[part], role, as_of, model.recipe)
        for fall in _falls(model.model, encoded, list(subjects.values())):
            reasons.append("; ".join([NEW_ID, *(phrases[i] for i in _strongest(fall))]))
    return reasons


def _subjects(recipe: Recipe) -> dict[str, Columns]:
    """The columns of each type, attribute and feature of the user's, and of values and context."""
    subjects: dict[str, Columns] = {}
    for kind, names in enumerate((recipe.pair_columns, recipe.node_columns)):
        for place, name in enumerate(names):
            if subject := name.rpartition(":")[0]:
                subjects.setdefault(subject, ([], []))[kind].append(place)
    return subjects


def _of_subject(subject: str, facts: Facts) -> str:
    kind, _, name = subject.partition(" ")
    return _SUBJECTS[kind].format(name)


def _falls(model: LinkModel, encoded: Encoded, groups: list[Columns]) -> np.ndarray:
    """How far each pair's log odds fall without each group of columns."""
    whole = model.logits(encoded)
    falls = np.zeros((len(whole), len(groups)))
    for place, (of_pairs, of_nodes) in enumerate(groups):
        pairs, states = encoded.pairs.copy(), encoded.states.copy()
        pairs[:, of_pairs] = 0
        states[:, of_nodes] = 0
        is_told = encoded.pairs[:, of_pairs].any(axis=1) if of_pairs else bool(of_nodes)
        falls[:, place] = is_told * (
            whole - model.logits(encoded._replace(pairs=pairs, states=states))
        )
    return falls


def _strongest(fall: np.ndarray) -> list[int]:
    return [i for i in np.argsort(-fall)[:_MOST_REASONS] if fall[i] > _SLIGHT]


def _names(indexes: Indexes, nodes: np.ndarray) -> list[str]:
    names = handles(indexes.log, indexes.log.ids.take(nodes).to_pylist())
    return [name if len(name) <= _LONGEST_NAME else f"{name[:_LONGEST_NAME]}…" for name in names]


def _facts(values: dict[str, float], pair: tuple[str, str], indexes: Indexes) -> Facts:
    ends = dict(zip(("source", "target"), pair, strict=True))

    def fact(name: str) -> str:
        if name in ends:
            return ends[name]
        value = np.expm1(float(values[name]))
        if not name.endswith("_last"):
            return f"{round(value):,}"
        age = age_of(np.array(value), indexes.schedule.window)
        rounded = max(float(f"{age:.3g}"), indexes.graph.resolution)
        return format_duration(rounded, indexes.graph.calendar, digits=2)

    return fact
