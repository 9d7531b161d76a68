"""A parent's id is looked up to its author and its root, in this file or an earlier one."""

import numpy as np
import pandas as pd
import pytest
from updating import read_update

from spreadcast import InputError, read_cascades, read_events
from spreadcast.core.array_cache import ArrayCache
from spreadcast.graphs.intake import read_pairs
from spreadcast.graphs.sharded_intake import read_on_cluster
from spreadcast.pipeline.event_log import EventLog
from spreadcast.pipeline.store.directory import RunDirectory
from spreadcast.tables.settings import ReadSettings

START = 1_709_251_200
BY_PARENT = {"parent_id": "answers", "target": "writer"}


def forum(count=300):
    rng = np.random.default_rng(0)
    parents = [f"p{rng.integers(n)}" if n % 10 else None for n in range(count)]
    return pd.DataFrame(
        {
            "id": [f"p{n}" for n in range(count)],
            "answers": parents,
            "writer": [f"u{n}" for n in rng.integers(20, size=count)],
            "time": START + 3600 * np.arange(count),
        }
    )


POSTS = forum()
BY_ID = POSTS.set_index("id")


def root_of(post):
    return post if pd.isna(BY_ID.answers[post]) else root_of(BY_ID.answers[post])


REPLIES = [
    (BY_ID.writer[post.answers], post.writer, post.time)
    for post in POSTS.dropna().itertuples()
    if BY_ID.writer[post.answers] != post.writer
]
CASCADES = {post.time: root_of(post.id) for post in POSTS.itertuples()}


def events(graph):
    return list(graph.to_frame().itertuples(index=False, name=None))


def stories(cascades):
    return cascades.to_frame().set_index("time").cascade.to_dict()


def as_reddit(posts, path):
    names = {"answers": "parent_id", "writer": "author", "time": "created_utc"}
    records = posts.rename(columns=names).assign(subreddit="kites", body=posts.id + "!")
    records.to_json(path, orient="records", lines=True)
    return path


@pytest.mark.parametrize("seed", [0, 1])
def test_authors_and_roots_whatever_the_order(seed):
    graph = read_events(POSTS.sample(frac=1, random_state=seed), **BY_PARENT)
    assert events(graph) == REPLIES
    assert stories(graph.cascades) == CASCADES
    assert graph.posts.post.tolist() == POSTS.id.tolist()


def test_parents_outside_the_file_are_counted():
    late = POSTS[200:]
    outside = int((~late.answers.dropna().isin(late.id)).sum())
    assert read_events(late, **BY_PARENT).reading["dropped"]["parent outside the file"] == outside


def test_zero_marks_a_root_and_a_cycle_ends():
    table = pd.DataFrame(
        {"id": [1, 2, 3, 4, 5], "answers": [0, 1, 0, 5, 4], "writer": list("abcde")}
    )
    graph = read_events(table.assign(time=range(5)), **BY_PARENT)
    assert events(graph) == [("a", "b", 1), ("e", "d", 3), ("d", "e", 4)]
    assert graph.posts.cascade.tolist()[:3] == ["1", "1", "3"]


def test_an_id_with_two_authors_is_refused():
    with pytest.raises(InputError, match="row 301: the post 'p0' came before"):
        read_events(pd.concat([POSTS, POSTS[:1].assign(writer="x")]), **BY_PARENT)


def test_updates_find_parents_in_earlier_files():
    graph = read_events(POSTS[:100], **BY_PARENT)
    for part in (POSTS[100:101], POSTS[90:250], POSTS[250:].iloc[:, ::-1]):
        graph = read_update(graph, part, {})
    assert events(graph) == REPLIES
    assert stories(graph.cascades) == CASCADES
    assert graph.posts.post.tolist() == POSTS.id.tolist()


def test_a_post_that_only_left_out_can_still_be_answered():
    posts = POSTS.assign(lang=np.resize(["en", "fr"], len(POSTS)))
    graph = read_update(read_events(posts[:100], **BY_PARENT, only="lang=en"), posts[100:], {})
    assert events(graph) == [row for row in REPLIES if (row[2] - START) % 7200 == 0]


def test_a_live_file_goes_on_from_its_history(tmp_path):
    history = read_cascades(as_reddit(POSTS[:280], tmp_path / "history.jsonl"))
    live = read_cascades(as_reddit(POSTS[280:], tmp_path / "live.jsonl"), like=history)
    assert stories(live) == {time: CASCADES[time] for time in POSTS.time[280:]}


def test_pairs_and_plain_updates_beside_an_export(tmp_path):
    graph = read_events(as_reddit(POSTS, tmp_path / "posts.jsonl"))
    source, target = read_pairs(pd.DataFrame({"target": ["u2"], "source": ["u1"]}), graph, {})
    assert (source.to_pylist(), target.to_pylist()) == (["u1"], ["u2"])
    plain = pd.DataFrame({"source": ["u1"], "target": ["u2"], "time": [POSTS.time.max() + 1]})
    types = read_update(graph, plain, {}).types
    assert types.to_pylist() == ["reply"] * len(REPLIES) + [None]


def test_only_chooses_types_and_keeps_roots(tmp_path):
    graph = read_events(as_reddit(POSTS, tmp_path / "posts.jsonl"), only="type=reply")
    assert len(graph) == len(REPLIES)
    assert stories(graph.cascades) == CASCADES


def test_shards_find_parents_in_other_files(tmp_path):
    (tmp_path / "posts").mkdir()
    for number, part in enumerate((POSTS[:150], POSTS[150:])):
        part.to_parquet(tmp_path / "posts" / f"{number}.parquet")
    cache = ArrayCache(tmp_path / "cache")
    graph = read_on_cluster(tmp_path / "posts", ReadSettings(**BY_PARENT), cache)
    assert events(graph) == REPLIES
    assert graph.posts.cascade.tolist() == list(CASCADES.values())


def test_a_run_keeps_types_and_posts_and_shows_the_direction(cli, tmp_path):
    as_reddit(POSTS[:100], tmp_path / "a.jsonl"), as_reddit(POSTS[100:200], tmp_path / "b.jsonl")
    files = tmp_path / "a.jsonl", tmp_path / "b.jsonl"
    shown = cli("ingest", *files, "--out", tmp_path / "run").out
    source, target, _ = REPLIES[0]
    assert "Format: reddit" in shown
    assert f"  {target} replied to {source} at 2024-03-01 01:00 UTC" in shown
    for part in (POSTS[200:201], POSTS[201:]):
        cli("update", tmp_path / "run", as_reddit(part, tmp_path / "new.jsonl"))
    with RunDirectory.edit(tmp_path / "run") as store:
        log = EventLog(store)
        assert events(log.events) == [(*row, "reply") for row in REPLIES]
        assert log.events.posts.text.tolist() == (POSTS.id + "!").tolist()
        assert stories(log.cascades) == CASCADES
        assert len(log.events.before(START + 3600).posts) == 1
