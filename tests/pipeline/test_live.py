"""However a log's rows come in, the answers are those of the whole log, indexed at once."""

import copy
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

from spreadcast import InputError, LinkPredictor, Run, read_events
from spreadcast.core import spliced
from spreadcast.features.links.encoding import encode
from spreadcast.graphs.keys import every_pair
from spreadcast.models.links import candidates
from spreadcast.pipeline import event_log
from spreadcast.pipeline.store import events as stored_events

KINDS = {
    "directed": {},
    "undirected": {"directed": False},
    "bipartite": {"bipartite": True},
    "columns": {"value": "stars"},
}


def rough_log(make_log, kind):
    """Many rows share a time, some are copies, and new users come to the very end."""
    rng, log = np.random.default_rng(0), make_log(nodes=150, events=3000)
    log["time"] -= log.time % 1800
    for end in ("source", "target"):
        rows = rng.choice(np.arange(1500, 3000), 150)
        log.loc[rows, end] = [f"new{row // 40}" for row in rows]
    log = pd.concat([log, log.sample(60, random_state=0)]).sort_values("time", ignore_index=True)
    if kind == "columns":
        log = log.assign(type=rng.choice(["buy", "view"], len(log)), stars=log.time % 5)
    return log


@pytest.fixture(scope="module", params=KINDS)
def case(request, make_log, quick):
    """A model, the whole log, and the rows that the model lacks, some of them early."""
    kind, log = request.param, rough_log(make_log, request.param)
    is_later = (log.index >= 2400) | ((log.time // 1800 % 29 == 0) & (log.index > 1400))
    is_later = pd.Series(is_later).groupby(log.time).transform("any")
    own, nodes = {}, None
    if kind == "columns":
        own = {"link_type": "buy"}
        ids = [*(f"u{n}" for n in range(140)), *(f"new{n}" for n in range(40, 70))]
        nodes = pd.DataFrame({"node": ids, "team": np.arange(len(ids)) % 3}).astype(str)
        nodes["team"] = "team " + nodes.team
    model = LinkPredictor(**quick, **own).fit(log[~is_later], nodes=nodes, **KINDS[kind])
    return model, read_events(log, **KINDS[kind]), log[is_later]


def in_pieces(rows, seed):
    """Mostly in order, with some very late, and some sent twice. Copies of a row stay together."""
    rng = np.random.default_rng(seed)
    ends = np.sort(rows[["source", "target"]].to_numpy(str), axis=1)
    events = [part for _, part in rows.groupby([rows.time, *ends.T])]
    delay = np.where(rng.random(len(events)) < 0.1, rng.exponential(150, len(events)), 0)
    order = np.argsort(np.arange(len(events)) + delay)
    cuts = np.sort(rng.choice(np.arange(1, len(order)), 25, replace=False))
    for start, end in zip([0, *cuts], [*cuts, len(order)], strict=True):
        yield pd.concat([events[at] for at in order[max(0, start - rng.integers(3)) : end]])


def answers(model):
    some = ["u0", "u7", "new50", "new70", "nobody"]
    pairs = [(source, target) for source in some for target in ("u1", "new45", "new72")]
    return [
        model.top_links(5, node=some, explain=True),
        model.top_links(3, per_node=True, new_only=True),
        model.top_links(20),
        model.predict(pairs),
    ]


def assert_same(ours, theirs):
    for one, other in zip(ours, theirs, strict=True):
        pd.testing.assert_frame_equal(one, other, rtol=1e-4)


@pytest.fixture
def small_limits(monkeypatch):
    """So that a small log has several segments, and a search for candidates."""
    monkeypatch.setattr(spliced, "_SHORT_SEGMENT", 4)
    monkeypatch.setattr(candidates, "_EXHAUSTIVE_TARGETS", 0)
    monkeypatch.setattr(candidates, "_MOST_CANDIDATES", 130)


@pytest.mark.parametrize("seed", range(2))
def test_any_split_gives_the_answers_of_one_batch(case, seed, small_limits, monkeypatch):
    fitted, whole, later = case
    model = copy.deepcopy(fitted)
    for number, rows in enumerate(in_pieces(later, seed)):
        model.update(rows, stray_dates="keep")
        if number % 7 == 3:
            model.top_links(3, node="u0")
            model.undo_update().top_links(3, node="u0")
            model.update(rows, stray_dates="keep")
        if number % 3:
            model.top_links(3, node="u0")
    graph = model.graph_
    assert graph.to_frame().equals(whole.to_frame()) and graph.ids.equals(whole.ids)
    assert np.array_equal(graph.first_seen, whole.first_seen)

    # The batch has no tail: its index is built at once, as for training.
    monkeypatch.setattr(event_log, "_SHORT_TAIL", 0)
    monkeypatch.setattr(event_log, "_TAIL_SHARE_IN_MEMORY", 0)
    batch = copy.deepcopy(fitted).update(later, stray_dates="keep")
    assert model.learned.store.record("tail") and not batch.learned.store.record("tail")
    assert_same(answers(model), answers(batch))
    nodes = np.arange(0, len(whole.ids), 3, dtype=np.int32)
    for as_of in (whole.time[2700], whole.present):
        ours, theirs = (
            encode(f.indexes, every_pair(nodes, nodes), as_of, f.scorer.recipe)
            for f in (model.learned.forecast(), batch.learned.forecast())
        )
        for one, other in zip(ours, theirs, strict=True):
            np.testing.assert_allclose(one, other, rtol=1e-4, atol=1e-5)
    if seed == 0 and not whole.directed:
        assert_same([model.activity(node="u0")], [batch.activity(node="u0")])


def test_a_run_on_disk_answers_as_a_model_in_memory(case, small_limits, monkeypatch, tmp_path):
    """Its tail is merged on the way, and later commands find the outlook in the cache."""
    fitted, _, later = case
    monkeypatch.setattr(event_log, "_SHORT_TAIL", 1000)
    monkeypatch.setattr(stored_events, "INDEXED_EVENTS", 100)
    model, run = copy.deepcopy(fitted), Run(tmp_path / "run")
    model.save(run.path)
    pieces = list(in_pieces(later, seed=5))
    for start in range(0, len(pieces), 4):
        for rows in pieces[start : start + 4]:
            run.update(rows, stray_dates="keep")
            model.update(rows, stray_dates="keep")
        assert_same([run.predict(node="u0").links], [model.top_links(node="u0")])
    assert list(run.path.glob("update-*/index-*/outlook-*"))
    assert_same(answers(LinkPredictor.load(run.path)), answers(model))


def test_the_first_context_event_may_come_in_an_update(make_log, quick, monkeypatch):
    log = make_log().assign(type="buy")
    log.loc[2900::2, "type"] = "view"
    fitted = LinkPredictor(**quick, link_type="buy").fit(log[:2900])
    model = copy.deepcopy(fitted).update(log[2900:])
    monkeypatch.setattr(event_log, "_SHORT_TAIL", 0)
    monkeypatch.setattr(event_log, "_TAIL_SHARE_IN_MEMORY", 0)
    assert_same([model.top_links(20)], [fitted.update(log[2900:]).top_links(20)])


def test_an_update_leaves_the_frozen_events_alone(run_folder, make_log):
    last = make_log().time.max()
    Run(run_folder).update(pd.DataFrame({"source": ["u1"], "target": ["cy"], "time": [last + 5]}))
    (tail,) = run_folder.glob("tail-*")
    assert len(pd.read_parquet(tail / "events.parquet")) == 1
    assert pd.read_parquet(tail / "nodes.parquet").id.tolist() == ["cy"]


def test_threads_ask_while_events_arrive(fitted, make_log):
    later = make_log(seed=1, events=120, days=3).assign(time=lambda log: log.time + 60 * 86400)
    model = copy.deepcopy(fitted)
    with ThreadPoolExecutor(3) as pool:
        asked = [pool.submit(model.top_links, 5, per_node=True) for _ in range(40)]
        for row in range(0, len(later), 4):
            model.update(later[row : row + 4])
    states = [copy.deepcopy(fitted)]
    possible = [states[0].top_links(5, per_node=True).probability.sum()]
    for row in range(0, len(later), 4):
        possible.append(
            states[0].update(later[row : row + 4]).top_links(5, per_node=True).probability.sum()
        )
    for answer in asked:
        assert np.isclose(answer.result().probability.sum(), possible, rtol=1e-6).any()


def test_rows_of_attributes_are_never_lost_unasked(make_log, tmp_path):
    log, run = make_log(), Run(tmp_path / "run")
    nodes = pd.DataFrame({"node": [f"u{n}" for n in range(80)], "age": np.arange(80) % 9})
    run.ingest(log, nodes=nodes)
    run.ingest(log, nodes=nodes.assign(age=nodes.age + 1))
    run.update(nodes=pd.DataFrame({"node": ["late"], "age": [3]}))
    for given in (nodes, None):
        with pytest.raises(InputError, match="would be lost"):
            run.ingest(log, nodes=given)
    assert run.ingest(log, force=True).attributes == {}
