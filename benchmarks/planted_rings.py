"""How often a ring that is planted in a real log is found, and how often chance makes a group.

    python benchmarks/planted_rings.py RETWEETS.csv.gz

RETWEETS is CooRTweet's russian_coord_tweets.
"""

import sys

import numpy as np
import pandas as pd

import spreadcast
from spreadcast.models.coordination import find_coordination

SHUFFLES = 100
TRIALS = 10  # of each ring
STORIES = (4, 6, 8, 12)
RINGS = ((3, 1.0), (8, 1.0), (20, 1.0), (8, 0.7))  # accounts, and the chance that each takes part
POPULAR = 20  # posts
rng = np.random.default_rng(1)


def groups_in(posts: pd.DataFrame) -> list[set[str]]:
    members = find_coordination(spreadcast.read_cascades(posts)).members
    return [set(users) for _, users in members.groupby("group").user]


def planted(
    posts: pd.DataFrame, users: np.ndarray, turnout: float, stories: int, kind: str
) -> pd.DataFrame:
    """The accounts share each story within 20 s, up to ten minutes after one of its posts."""
    sizes = posts.groupby("cascade").time.transform("size")
    pool = posts[sizes >= POPULAR] if kind == "popular" else posts
    chosen = pool.groupby("cascade").sample(1, random_state=rng).sample(stories, random_state=rng)
    rows = [
        (f"own {story}" if kind == "own" else story, user, time + rng.integers(20))
        for story, time in zip(chosen.cascade, chosen.time + rng.integers(600), strict=True)
        for user in users
        if rng.random() < turnout
    ]
    return pd.concat([posts, pd.DataFrame(rows, columns=posts.columns)])


def main(retweets: str) -> None:
    names = {"object_id": "cascade", "account_id": "user", "timestamp_share": "time"}
    posts = pd.read_csv(retweets)[list(names)].rename(columns=names).sort_values("cascade")
    print(f"The log as it is has {len(groups_in(posts))} groups.")
    users = posts.user.to_numpy()
    for name, block in {"the log": np.zeros(len(posts)), "each story": posts.cascade}.items():
        orders = (np.lexsort((rng.random(len(posts)), block)) for _ in range(SHUFFLES))
        false = sum(bool(groups_in(posts.assign(user=users[order]))) for order in orders)
        print(f"Accounts shuffled within {name}: a group in {false} of {SHUFFLES} logs.")

    trials = []
    for kind in ("popular", "own"):
        for size, turnout in RINGS:
            for stories in np.repeat(STORIES, TRIALS):
                ring = rng.choice(posts.user.unique(), size, replace=False)
                groups = groups_in(planted(posts, ring, turnout, stories, kind))
                outsiders = len(set().union(*groups) - set(ring))
                trials.append((kind, size, turnout, stories, groups == [set(ring)], outsiders))
    columns = ["kind", "accounts", "turnout", "stories", "whole", "outsiders"]
    table = pd.DataFrame(trials, columns=columns)
    print(f"Rings found whole, of {TRIALS}:")
    print(table.pivot_table("whole", columns[:3], "stories", "sum"))
    print(f"Accounts named that were not planted: {table.outsiders.sum()}")


if __name__ == "__main__":
    main(*sys.argv[1:])
