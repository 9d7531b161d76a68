import numpy as np
import pandas as pd
import pytest

from spreadcast import read_events
from spreadcast.features.links.encoding import Recipe, encode
from spreadcast.features.links.indexes import Indexer
from spreadcast.features.node2vec.checkpoints import Checkpoints
from spreadcast.features.settings import EntropySettings
from spreadcast.graphs.keys import pair_keys
from spreadcast.graphs.schedule import Schedule

# p went to x, a, y and z in turn. Then u went to a.
ROWS = [("p", "x", 1), ("p", "a", 2), ("p", "y", 3), ("p", "z", 4), ("u", "a", 5), ("p", "w", 9)]
NODES = "pxayzuw"
VECTORS = np.array([[1, 1], [1, 0], [3, 4], [0, 1], [-3, -4], [1, 2], [1, 1]], np.float32)


def features_of(targets, as_of):
    graph = read_events(pd.DataFrame(ROWS, columns=["source", "target", "time"]))
    vectors = Checkpoints(np.array([0.0]), [VECTORS])
    indexes = Indexer(graph).indexes(Schedule(1, 1, 1, 5, 6, 10), EntropySettings(), vectors)
    recipe = Recipe.of_inputs(indexes, ["history", "node2vec"], 0, 1)
    keys = pair_keys(np.array([NODES.index("u")]), np.array([NODES.index(v) for v in targets]))
    values = encode(indexes, keys, as_of, recipe).pairs
    return pd.DataFrame(values, list(targets), recipe.pair_columns)


def test_a_peer_votes_for_where_it_went_next_and_before():
    votes = np.expm1(features_of("xyzw", 9)) / 100
    share = 1 / (2 + 2)  # a has two contacts, and there is a prior of two
    assert votes.followed_recent.tolist() == pytest.approx([0, share, share / 2, 0], abs=1e-6)
    assert votes.preceded_recent.tolist() == pytest.approx([share, 0, 0, 0], abs=1e-6)
    later = np.expm1(features_of("w", 10).followed_last) / 100
    assert later.item() == pytest.approx(share / 3)


def test_taste_and_company_by_hand():
    values = features_of("xyz", 9)
    assert values.taste_cosine.tolist() == pytest.approx([0.6, 0.8, -1])
    assert values.source_company_contacts_gap["x"] == pytest.approx(np.log(3 / 2))
    assert values.source_company_age_gap["x"] == pytest.approx(np.log(7.1 / 8.1))
