"""Lift: how far a pair stands out from pairs of its kind.

Any one new pair is improbable, simply because there are so many. So probabilities put most new
links below most old pairs, and rank poorly in a test against sampled past pairs. Lift divides
the odds by the chance of meeting the pair in such a test: drawn at random, with an active
source, or from the past, a third each. It is a log ratio, and only its order has meaning.
"""

import numpy as np

from spreadcast.features.links.indexes import Indexes
from spreadcast.graphs.keys import split_keys


def lift(indexes: Indexes, keys: np.ndarray, logits: np.ndarray, as_of: float) -> np.ndarray:
    pairs, history = indexes.pairs, indexes.history
    keys = pairs.canonical(keys)
    sources, targets = pairs.pools(as_of)
    share = history.source_share(split_keys(keys)[0], as_of)
    past = pairs.seen_before(keys, as_of) / len(pairs.past(as_of))
    return logits - np.log(((1 / len(sources) + share) / len(targets) + past) / 3)
