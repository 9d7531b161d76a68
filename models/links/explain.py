"""Why a link is likely: the facts whose removal would lower its score the most."""

import re
from collections.abc import Callable

import numpy as np

from spreadcast.core.durations import format_duration
from spreadcast.core.parallel import shards
from spreadcast.features.links.encoding import encode
from spreadcast.features.links.indexes import Indexes
from spreadcast.features.streams import age_of
from spreadcast.models.links.scorer import LinkScorer

_MOST_REASONS = 3
_PAIRS_AT_ONCE = 8192
_SLIGHT = 0.2  # in log odds
_POSITION = "the two nodes' places in the network"

Facts = Callable[[str], str]


def _times(facts: Facts, prefix: str) -> str:
    count = facts(f"{prefix}_count")
    times = "time" if count == "1" else "times"
    return f"{count} {times}, last {facts(f'{prefix}_last')} ago"


_REASONS: dict[str, Callable[[Facts], str]] = {
    r"forward_(?!path)": lambda f: f"the source has linked to the target {_times(f, 'forward')}",
    r"reverse_": lambda f: f"the target has linked to the source {_times(f, 'reverse')}",
    r"source_sent": lambda f: f"the source has sent {_times(f, 'source_sent')}",
    r"source_received": lambda f: f"the source has received {_times(f, 'source_received')}",
    r"target_sent": lambda f: f"the target has sent {_times(f, 'target_sent')}",
    r"target_received": lambda f: f"the target has received {_times(f, 'target_received')}",
    r".*_(paths?|walk)$|shared_|same_time|common_|resource_|jaccard": lambda f: (
        f"they are close in the network (contacts in common: {f('common_neighbours')})"
    ),
}
_WITH_ENDS_SWAPPED = [1, 0, 4, 5, 2, 3, 6]  # the place of each reason's mirror image


def reasons_for(scorer: LinkScorer, indexes: Indexes, keys: np.ndarray, as_of: float) -> list[str]:
    """Each group of history features is blanked in turn. Reasons come strongest first."""
    names = scorer.recipe.pair_columns
    groups = [[i for i, name in enumerate(names) if re.match(p, name)] for p in _REASONS]
    phrases = list(_REASONS.values())
    reasons = []
    for part in shards(len(keys), _PAIRS_AT_ONCE):
        encoded = encode(indexes, indexes.pairs.canonical(keys[part]), as_of, scorer.recipe)
        whole = scorer.score_encoded(encoded)
        falls = []
        for columns in groups:
            blanked = encoded.pairs.copy()
            blanked[:, columns] = 0
            fall = whole - scorer.score_encoded(encoded._replace(pairs=blanked))
            falls.append(np.where(encoded.pairs[:, columns].any(axis=1), fall, 0))
        # The facts are told in the order in which the pair was asked.
        told = encode(indexes, keys[part], as_of, scorer.recipe).pairs
        swapped = indexes.pairs.canonical(keys[part]) != keys[part]
        for values, fall, swap in zip(told, np.column_stack(falls), swapped, strict=True):
            facts = _facts(dict(zip(names, np.expm1(values, dtype=float), strict=True)), indexes)
            fall = fall[_WITH_ENDS_SWAPPED] if swap else fall
            strongest = [i for i in np.argsort(-fall)[:_MOST_REASONS] if fall[i] > _SLIGHT]
            reasons.append("; ".join(phrases[i](facts) for i in strongest) or _POSITION)
    return reasons


def _facts(values: dict[str, float], indexes: Indexes) -> Facts:
    def fact(name: str) -> str:
        if not name.endswith("_last"):
            return f"{round(values[name]):,}"
        age = age_of(np.array(values[name]), indexes.schedule.window)
        rounded = max(float(f"{age:.3g}"), indexes.graph.resolution)
        return format_duration(rounded, indexes.graph.calendar, digits=2)

    return fact
