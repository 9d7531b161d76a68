import json
from itertools import permutations

import numpy as np
import pandas as pd
import pytest

from spreadcast import read_cascades
from spreadcast.core.json_text import plain
from spreadcast.features.same_story import same_stories
from spreadcast.graphs.co_shares import Shares
from spreadcast.models.coordination import find_coordination
from spreadcast.models.coordination_evidence import weigh_pairs
from spreadcast.reports.coordination import (
    coordination_lines,
    coordination_parts,
    coordination_sections,
)
from spreadcast.reports.page import Page

START, HOUR = 1_709_251_200, 3600
RING = [f"ring{n}" for n in range(6)]
BETS = [(0.05, 0), (0.4, 0), (0.9, 0), (0.9, 0.6), (0.9, 0.9)]
COLUMNS = ["cascade", "user", "time"]


def crowd(seed=0, stories=150):
    """Stories of very different size and pace, shared by accounts of very different activity."""
    rng = np.random.default_rng(seed)
    activity = 1 / np.arange(1, 401)
    rows = []
    for story in range(stories):
        size = min(300, int(3 + 12 * rng.pareto(1.2)))
        users = rng.choice(400, size, replace=False, p=activity / activity.sum())
        delays = rng.exponential(rng.choice([200, 2000, 20_000]), size).astype(int)
        times = START + 2 * HOUR * story + rng.permutation(delays)
        rows += [(f"s{story}", f"u{user}", time) for user, time in zip(users, times, strict=True)]
    return pd.DataFrame(rows, columns=COLUMNS)


def ring(stories, users=RING, prefix="s", turnout=1.0, seed=0):
    rng = np.random.default_rng(seed)
    rows = [
        (f"{prefix}{story}", user, START + 2 * HOUR * story + 900 + rng.integers(20))
        for story in stories
        for user in users
        if rng.random() < turnout
    ]
    return pd.DataFrame(rows, columns=COLUMNS)


def found_in(*parts, **options):
    return find_coordination(read_cascades(pd.concat(parts), stray_dates="keep"), **options)


def groups_of(found):
    return [set(users) for _, users in found.members.groupby("group").user]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "planted",
    [
        {"stories": range(0, 120, 10)},
        {"stories": range(12), "prefix": "their own "},
        {"stories": range(0, 150, 4), "turnout": 0.7},
        {"stories": range(0, 150, 5), "users": ["u7", "u30", "u31", "u200"]},
    ],
    ids=["others' stories", "own stories", "some stay away", "busy accounts"],
)
def test_a_planted_ring_is_found_whole_and_alone(planted, seed):
    posts = pd.concat([ring(**planted, seed=seed), crowd(seed)])
    found = found_in(posts.drop_duplicates(["cascade", "user"]))
    assert groups_of(found) == [set(planted.get("users", RING))]


def test_two_rings_stay_apart_with_the_stronger_first():
    others = ["x", "y", "z"]
    found = found_in(crowd(), ring(range(0, 24, 2)), ring(range(1, 90, 2), others))
    assert groups_of(found) == [set(others), set(RING)]


def test_a_ring_larger_than_the_search_is_found_whole():
    many = [f"ring{n}" for n in range(400)]
    readers = [(f"big{n % 30}", f"r{n}", START + 37 * n) for n in range(9000)]
    found = found_in(crowd(), pd.DataFrame(readers, columns=COLUMNS), ring(range(25), many, "own "))
    assert groups_of(found) == [set(many)]


@pytest.mark.parametrize("seed", range(5))
def test_nothing_is_found_once_the_accounts_are_shuffled(seed):
    posts = pd.concat([crowd(seed), ring(range(0, 120, 10))], ignore_index=True)
    rng = np.random.default_rng(seed)
    assert found_in(posts.assign(user=rng.permutation(posts.user))).members.empty
    within = posts.groupby("cascade").user.transform(lambda users: rng.permutation(users))
    assert found_in(posts.assign(user=within)).members.empty


@pytest.mark.parametrize("seconds", [100, 200, 400])
def test_busy_accounts_on_fast_stories_are_no_lead(seconds):
    rng = np.random.default_rng(0)
    rows = [
        (story, f"u{user}", START + HOUR * story + int(rng.exponential(seconds)))
        for story in range(200)
        for user in range(40)
    ]
    assert found_in(crowd(), pd.DataFrame(rows, columns=COLUMNS)).members.empty


def test_two_readers_at_one_sitting_are_no_lead():
    sitting = [
        (f"s{story}", user, START + 400 * HOUR + 10 * story + lag)
        for story in range(25)
        for lag, user in enumerate(["ann", "bob"])
    ]
    assert found_in(crowd(), pd.DataFrame(sitting, columns=COLUMNS)).members.empty


def test_the_author_whom_a_ring_reposts_is_its_source_and_no_member():
    posts = ring(range(12), prefix="news ").assign(parent="paper")
    firsts = posts.groupby("cascade", as_index=False).time.min()
    found = found_in(crowd(), posts, firsts.assign(user="paper", time=firsts.time - 2))
    assert groups_of(found) == [set(RING)]
    assert found.groups.source.tolist() == ["paper"]
    assert "mostly from paper" in coordination_lines(found)


def test_copies_of_a_text_count_as_one_story():
    posts = ring(range(12))
    rng = np.random.default_rng(0)
    wording = {story: "".join(rng.choice(list("abcdefghij"), 60)) for story in posts.cascade}
    apart = posts.assign(cascade=posts.cascade + posts.user)
    text = dict(zip(apart.cascade, posts.cascade.map(wording), strict=True))
    cascades = read_cascades(pd.concat([crowd(), apart]))
    first = same_stories(cascades, texts=[text.get(name) for name in cascades.names.to_pylist()])
    assert find_coordination(cascades).members.empty
    assert groups_of(find_coordination(cascades, same_story=first)) == [set(RING)]


def test_fans_of_one_copy_are_compared_with_its_other_readers():
    rng = np.random.default_rng(0)
    rows = [
        (f"{story} {copy}", f"fan{copy} {fan}", START + HOUR * (20 * story + copy) + delay)
        for story in range(12)
        for copy in range(20)
        for fan, delay in enumerate(rng.integers(0, 400, 8))
    ]
    cascades = read_cascades(pd.DataFrame(rows, columns=COLUMNS))
    assert find_coordination(cascades, same_story=np.arange(240) // 20 * 20).members.empty


@pytest.mark.parametrize("hours", [0, 30, 170])
def test_later_posts_and_the_order_of_rows_change_nothing(hours):
    posts = pd.concat([crowd(), ring(range(0, 150, 5))])
    as_of = START + hours * HOUR + 910
    whole = found_in(posts, as_of=as_of)
    cut = found_in(posts[posts.time < as_of].sample(frac=1, random_state=0))
    assert len(whole.groups) == (hours > 100)
    assert plain(coordination_parts(whole)) == plain(coordination_parts(cut))
    assert coordination_lines(whole) == coordination_lines(cut)


def test_the_evidence_is_that_of_a_hand_calculation():
    # In each story, ann and bob are the one pair of 45 that is together.
    delays = {"ann": 0, "bob": 5} | {f"reader{n}": 600 * n for n in range(1, 9)}
    rows = [
        (day, user, START + 24 * HOUR * day + t) for day in range(5) for user, t in delays.items()
    ]
    found = found_in(pd.DataFrame(rows, columns=COLUMNS))
    e_value = np.mean([(1 - theta + theta * (1 - stake) * 45) ** 5 for theta, stake in BETS])
    (pair,) = found.pairs.to_dict("records")
    assert pair == pytest.approx(
        {"group": 1, "user": "ann", "other": "bob", "common": 5, "together": 5, "occasions": 5}
        | {"by_chance": 5 / 45, "seconds": 5, "p_value": 45 / e_value}
    )
    assert found.members.values.tolist() == [[1, "ann", 5, 5, 1], [1, "bob", 5, 5, 1]]
    assert found.shares[["accounts", "seconds"]].values.tolist() == [[2, 5]] * 5
    assert found.groups.delay.tolist() == [2.5]


def test_chance_gains_nothing_on_average_over_all_seatings():
    time = np.array([0, 10, 500, 1000, 1500, 2000, 9000, 9030, 9500, 9990, 11_000, 12_000])
    story, no_parent = np.repeat([0, 1], 6), np.full(12, -1)
    seatings = []
    for seats in permutations(range(6), 2):
        seatings.append(np.argsort([*seats, *(set(range(6)) - set(seats))]))
    e_values = []
    for first in seatings:
        for second in seatings:
            shares = Shares.of(story, np.append(first, second), time, 60.0)
            evidence = weigh_pairs(shares, no_parent, *np.array([[0], [1]], np.int32), 60.0)
            e_values.append(np.exp(evidence.log_e[0]))
    # No story here is a flash, so the bets on flashes lose their stake.
    kept = np.mean([(1 - theta * stake) ** 2 for theta, stake in BETS])
    assert np.mean(e_values) == pytest.approx(kept)


def test_a_clock_of_whole_days_tests_nobody():
    posts = pd.concat([crowd(), ring(range(0, 150, 5))])
    found = found_in(posts.assign(time=posts.time // 86_400 * 86_400))
    assert found.members.empty
    assert "too coarse" in coordination_lines(found)


def test_the_report_gives_a_lead_with_its_evidence_and_keeps_ids_as_text():
    found = found_in(crowd(), ring(range(0, 120, 10), [*RING, "<b>bold</b>"]))
    lines = coordination_lines(found)
    assert "shared 12 stories together" in lines and "met on 12 of 12" in lines
    assert "not a verdict" in lines
    page = Page("Leads", "", "", coordination_sections(found), "").html()
    assert "not a verdict" in page and "&lt;b&gt;bold" in page and "<b>bold" not in page
    groups = json.loads(json.dumps(plain(coordination_parts(found))))["groups"]
    assert {(row["group"], row["user"]) for row in groups} >= {(1, user) for user in RING}


def test_without_a_group_the_report_says_why():
    assert "than chance allows" in coordination_sections(found_in(crowd()))[0].text
    assert "too little" in coordination_lines(found_in(ring(range(2))))
