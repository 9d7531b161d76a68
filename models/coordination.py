"""Groups of accounts that share the same stories within seconds, more often than chance allows."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from spreadcast.core.durations import MINUTE, Duration, parse_duration
from spreadcast.graphs.cascade_arrays import Cascades
from spreadcast.graphs.co_shares import Shares, frequent_partners
from spreadcast.graphs.keys import distinct, pair_keys, positions, split_keys
from spreadcast.models.coordination_evidence import weigh_pairs

LEVEL = 0.05  # the most chance of any false group, and the most expected share of false pairs
FEWEST_OCCASIONS = 3
# These two keep the work linear in a crowd. A pair that they pass over is only not reported.
_REACH = 100  # shares before and after each one, among which partners are looked for
_MOST_PARTNERS = 100  # of an account, that are weighed


@dataclass(frozen=True, eq=False)
class Coordination:
    """Accounts that act together. Each group is a lead to look into, and no verdict on anyone.

    Attributes
    ----------
    members : pandas.DataFrame
        `group`, `user`, the `stories` that the account shared, those of them `together` with
        another member, and the number of its linked `partners`.
    groups : pandas.DataFrame
        `group`, strongest first, and its number of `accounts`; the `stories` that members shared
        together, from the time `first` to `last`; the median `delay` of those shares after the
        story began; the `source` from which more than half of them came, if any; and the least
        `p_value` of its pairs.
    pairs : pandas.DataFrame
        `group`, `user` and `other`; the stories in `common`, those shared `together`, on how many
        separate `occasions`, and how many to expect `by_chance`; the median gap in `seconds`; and
        a bound on the `p_value`, corrected for all the pairs that could have been named.
    shares : pandas.DataFrame
        Each story that a `group` shared together: its `cascade`, the `time`, the number of
        `accounts`, and the `seconds` from the first of them to the last.
    window : float
        The longest gap between two shares that are together.
    accounts : int
        How many shared enough stories to be tested.
    tick : float
        The step of the log's clock where that is longer than the window, and otherwise 0. Nobody
        can be tested on such a clock.
    calendar : bool
        Whether times are epoch seconds rather than plain numbers.
    zone : str
        The time zone that the log was read in.
    """

    members: pd.DataFrame
    groups: pd.DataFrame
    pairs: pd.DataFrame
    shares: pd.DataFrame
    window: float
    accounts: int
    tick: float
    calendar: bool
    zone: str


def find_coordination(
    cascades: Cascades,
    as_of: float = np.inf,
    same_story: np.ndarray | None = None,
    window: Duration = MINUTE,
) -> Coordination:
    """Find groups of accounts that share the same stories together, more often than by chance.

    Parameters
    ----------
    cascades
        From `read_cascades`. Evidence builds up over stories, so give the finished ones too.
    as_of
        On the cascades' clock. Only earlier posts count.
    same_story
        From `same_stories`. Accounts that post copies of a text or a link then share one story.
    window
        The longest gap between two shares that are together.

    Returns
    -------
    Coordination

    Examples
    --------
    >>> from spreadcast import read_cascades
    >>> delays = {"ann": 0, "bob": 5} | {f"reader {n}": 600 * n for n in range(1, 9)}
    >>> rows = [(day, user, 86400 * day + t) for day in range(5) for user, t in delays.items()]
    >>> posts = pd.DataFrame(rows, columns=["cascade", "user", "time"])
    >>> find_coordination(read_cascades(posts)).members.user.tolist()
    ['ann', 'bob']
    """
    window = parse_duration(window, "window")
    story = _stories(cascades, same_story)
    rows = np.flatnonzero(cascades.time < as_of)
    tick = _coarse_tick(cascades.time[rows], window) if cascades.calendar else 0.0
    rows = rows[:0] if tick else rows[np.lexsort((cascades.time[rows], story[rows]))]
    rows = rows[~pd.Index(pair_keys(story[rows], cascades.user[rows])).duplicated()]
    shares = Shares.of(story[rows], cascades.user[rows], cascades.time[rows], window)

    source = cascades.parent[rows]
    pairs = _linked_pairs(shares, source, window)
    joint = _joint_shares(shares, source, pairs, window, cascades.began)
    members = _named(_members(shares, pairs, joint), cascades)
    return Coordination(
        members=members.sort_values(
            ["group", "together", "user"], ascending=[True, False, True], ignore_index=True
        ),
        groups=_named(_groups(members, pairs, joint), cascades),
        pairs=_named(pairs, cascades),
        shares=_named(_by_story(joint), cascades),
        window=window,
        accounts=int((np.diff(shares.user_start) >= FEWEST_OCCASIONS).sum()),
        tick=tick,
        calendar=cascades.calendar,
        zone=cascades.reading["options"]["timezone"],
    )


def _stories(cascades: Cascades, same_story: np.ndarray | None) -> np.ndarray:
    """Each row's cascade. The first posts of copies make one more, numbered after the cascades.

    Their reposts stay apart. Among those of all copies, one copy's readers would look close.
    """
    story = cascades.cascade.copy()
    if same_story is not None:
        copies = np.flatnonzero(np.bincount(same_story)[same_story] > 1)
        story[cascades.start[copies]] = len(cascades) + same_story[copies]
    return story


def _coarse_tick(time: np.ndarray, window: float) -> float:
    """The step of a clock, such as one of dates alone, that cannot tell what is in the window."""
    gaps = np.diff(distinct(time))
    if not len(gaps) or (gaps % 1).any():
        return 0.0
    tick = float(np.gcd.reduce(gaps.astype(np.int64)))
    # A few posts are far apart on any clock, but only on a coarse one by whole minutes.
    return tick if tick > window and tick % MINUTE == 0 else 0.0


def _linked_pairs(shares: Shares, source: np.ndarray, window: float) -> pd.DataFrame:
    """The pairs whose evidence stands, strongest first, each with its group."""
    is_testable = np.diff(shares.user_start)[shares.user] >= FEWEST_OCCASIONS
    story, user, time = (column[is_testable] for column in shares[:3])
    testable = Shares.of(story, user, time, window)
    ends = frequent_partners(testable, _REACH, FEWEST_OCCASIONS, _MOST_PARTNERS)[:2]
    user, other = split_keys(distinct(pair_keys(ends.min(axis=0), ends.max(axis=0))))
    evidence = weigh_pairs(shares, _parents(shares, source), user, other, window)
    pairs = pd.DataFrame({"user": user, "other": other} | evidence._asdict())
    pairs = pairs.astype(dict.fromkeys(("common", "together", "occasions"), int))
    pairs = pairs[pairs.occasions >= FEWEST_OCCASIONS]
    pairs = pairs.sort_values("log_e", ascending=False, kind="stable")

    # The e-BH rule (Wang and Ramdas, 2022), which holds however the pairs depend on each other.
    p_value = np.exp(np.log(_possible_pairs(testable)) - pairs.pop("log_e").to_numpy())
    passing = np.flatnonzero(p_value <= LEVEL * np.arange(1, len(pairs) + 1))
    pairs = pairs.assign(p_value=np.minimum(p_value, 1))[: passing.max(initial=-1) + 1]

    # One large ring would let a few chance pairs pass elsewhere. So a group needs a pair that
    # stands by itself, under Bonferroni's correction.
    users = len(shares.user_start) - 1
    links = coo_array((np.ones(len(pairs)), (pairs.user, pairs.other)), (users, users))
    component = connected_components(links, directed=False)[1][pairs.user]
    group = pd.Index(pd.unique(component[pairs.p_value <= LEVEL])).get_indexer(component) + 1
    pairs.insert(0, "group", group)
    return pairs[group > 0].sort_values("group", kind="stable", ignore_index=True)


def _parents(shares: Shares, source: np.ndarray) -> np.ndarray:
    """The earlier share that each one repeats or answers, or -1."""
    keys = pair_keys(shares.story, shares.user)
    order = np.argsort(keys)
    found = positions(keys[order], pair_keys(shares.story, np.maximum(source, 0)))
    is_known = (source >= 0) & (found >= 0) & (order[found] < np.arange(len(keys)))
    return np.where(is_known, order[found], -1)


def _possible_pairs(testable: Shares) -> float:
    """At least as many as the pairs that have enough stories in common, without listing them."""
    size = np.bincount(testable.story).astype(float)
    accounts = np.count_nonzero(np.diff(testable.user_start))
    in_stories = (size * (size - 1) / 2).sum() / FEWEST_OCCASIONS
    return max(1.0, min(in_stories, accounts * (accounts - 1) / 2))


def _joint_shares(
    shares: Shares, source: np.ndarray, pairs: pd.DataFrame, window: float, began: np.ndarray
) -> pd.DataFrame:
    """The members' shares that have another member's within the window."""
    group = np.zeros(len(shares.user_start), int)
    group[pairs.user] = group[pairs.other] = pairs.group
    own = np.flatnonzero(group[shares.user])
    own = own[np.argsort(group[shares.user[own]], kind="stable")]
    story, time = shares.story[own], shares.time[own]
    cascade = story % len(began)
    table = pd.DataFrame({"group": group[shares.user[own]], "cascade": cascade, "time": time})
    table = table.assign(user=shares.user[own], source=source[own], delay=time - began[cascade])
    follows = table.groupby([table.group, story]).time.diff() <= window
    return table[follows | follows.shift(-1, fill_value=False)]


def _members(shares: Shares, pairs: pd.DataFrame, joint: pd.DataFrame) -> pd.DataFrame:
    table = joint.groupby(["group", "user"]).size().reset_index(name="together")
    table.insert(2, "stories", np.diff(shares.user_start)[table.user])
    return table.assign(partners=np.bincount(np.append(pairs.user, pairs.other))[table.user])


def _by_story(joint: pd.DataFrame) -> pd.DataFrame:
    table = joint.groupby(["group", "cascade"], as_index=False).agg(
        time=("time", "min"), accounts=("user", "size"), seconds=("time", "max")
    )
    table["seconds"] -= table.time
    return table.sort_values(["group", "time"], kind="stable", ignore_index=True)


def _groups(members: pd.DataFrame, pairs: pd.DataFrame, joint: pd.DataFrame) -> pd.DataFrame:
    table = joint.groupby("group").agg(
        stories=("cascade", "nunique"),
        first=("time", "min"),
        last=("time", "max"),
        delay=("delay", "median"),
    )
    table.insert(0, "accounts", members.groupby("group").size())
    sources = joint.groupby("group").source.value_counts(normalize=True)
    main = sources[sources > 0.5].reset_index("source").source
    table["source"] = main.reindex(table.index, fill_value=-1)
    return table.assign(p_value=pairs.groupby("group").p_value.min()).reset_index()


def _named(table: pd.DataFrame, cascades: Cascades) -> pd.DataFrame:
    """With ids in place of codes."""
    for column in table.columns.intersection(["user", "other", "source", "cascade"]):
        ids = cascades.names if column == "cascade" else cascades.users
        codes = table[column].to_numpy()
        table = table.assign(
            **{column: ids.take(pa.array(codes, mask=codes < 0)).to_pandas().array}
        )
    return table
