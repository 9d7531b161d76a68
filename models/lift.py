"""Lift: how far a pair stands out from pairs of its kind.

Any one new pair is improbable, simply because there are so many. So probabilities put most new
links below most old pairs, and rank poorly in a test against sampled past pairs. Lift divides
the odds by the chance of meeting the pair in such a test: drawn at random, with an active
source, or from the past, a third each. It is a log ratio, and only its order has meaning.
"""

import numpy as np

from spreadcast.features.inputs import Features
from spreadcast.graphs.pairs import split_keys


def lift(features: Features, keys: np.ndarray, logits: np.ndarray, origin: float) -> np.ndarray:
    pairs, history = features.pairs, features.history
    keys = pairs.canonical(keys)
    sources, targets = pairs.pools(origin)
    share = history.source_share(split_keys(keys)[0], origin)
    past = pairs.seen_before(keys, origin) / len(pairs.past(origin))
    return logits - np.log(((1 / len(sources) + share) / len(targets) + past) / 3)
