"""The lists of nodes that have attributes but no event yet."""

import numpy as np

from spreadcast.core.parallel import distribute, shards
from spreadcast.features.links.indexes import Indexes
from spreadcast.graphs.keys import distinct, every_pair
from spreadcast.models.links.favourites import by_activity
from spreadcast.models.links.newcomers import NewcomerModel, usual_chance
from spreadcast.models.links.ranked import Ranked

_CANDIDATES = 2000  # of each kind: where newcomers went, and the busiest nodes
_PAIRS_AT_ONCE = 200_000


def likely_partners(
    indexes: Indexes, pool: np.ndarray, role: int, as_of: float, k: int
) -> np.ndarray:
    """The nodes of a pool among which a newcomer's top k is looked for."""
    count = max(_CANDIDATES, k)
    usual = pool[np.argsort(-usual_chance(indexes, pool, role, as_of), kind="stable")]
    (busiest,) = by_activity(indexes, as_of, [pool])
    return distinct(np.append(usual[:count], busiest[:count]))


def top_partners(
    model: NewcomerModel,
    indexes: Indexes,
    newcomers: np.ndarray,
    partners: np.ndarray,
    role: int,
    as_of: float,
    k: int,
) -> Ranked:
    """Keys of (newcomer, partner): each newcomer's k likeliest, best first."""

    def best_of(part: slice) -> Ranked:
        keys = every_pair(newcomers[part], partners)
        return Ranked(keys, model.logits(indexes, keys, role, as_of)).top_of_each_source(k)

    size = max(1, _PAIRS_AT_ONCE // max(len(partners), 1))
    return Ranked.joined(distribute(best_of, shards(len(newcomers), size)))
