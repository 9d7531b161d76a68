import numpy as np
import pandas as pd
import pytest

from spreadcast import read_cascades
from spreadcast.graphs.co_shares import Shares, co_shares, frequent_partners


def by_joining(posts, window):
    both = posts.reset_index().merge(posts, on="cascade", suffixes=("", "_other"))
    both = both[((both.time - both.time_other).abs() <= window) & (both.user != both.user_other)]
    return both.groupby(["user", "user_other"])["index"].nunique().to_dict()


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("as_of", [np.inf, 300])
def test_pairs_equal_those_of_a_join(seed, as_of):
    rng = np.random.default_rng(seed)
    posts = pd.DataFrame(
        {
            "cascade": rng.integers(0, 8, 300),
            "user": [f"u{n}" for n in rng.integers(0, 25, 300)],
            "time": 10 * rng.integers(0, 60, 300),  # with ties, and gaps of exactly the window
        }
    )
    found = co_shares(read_cascades(posts), "1min", as_of).set_index(["user", "other"]).posts
    assert found.to_dict() == by_joining(posts[posts.time < as_of], 60)


def test_before_the_first_post_there_is_no_pair():
    posts = pd.DataFrame({"cascade": 1, "user": ["ann", "bob"], "time": [5, 6]})
    assert co_shares(read_cascades(posts), as_of=5).empty


def test_a_crowd_is_searched_only_nearby():
    shares = Shares.of(np.zeros(50), np.arange(50), np.zeros(50), 60)
    user, other, _ = frequent_partners(shares, 2, 1, 50)
    assert set(other[user == 20]) == {18, 19, 21, 22}
    assert np.bincount(frequent_partners(shares, 50, 1, 7)[0]).tolist() == [7] * 50
