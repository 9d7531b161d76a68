"""A score as of t uses only events before t."""

import numpy as np
import pandas as pd
import pytest

from spreadcast import LinkPredictor, read_events
from spreadcast.features.links.encoding import encode
from spreadcast.features.links.indexes import Indexer
from spreadcast.features.node2vec.checkpoints import Checkpoints
from spreadcast.graphs.keys import pair_keys
from spreadcast.graphs.node_tables import with_node_tables
from spreadcast.graphs.schedule import make_schedule
from spreadcast.models.links.fitted import indexes_for
from spreadcast.models.links.fitting import fit_scorer, recipe_of
from spreadcast.models.links.judging import evaluate
from spreadcast.models.links.level import at_level
from spreadcast.models.links.newcomers import NewcomerModel
from spreadcast.models.links.next_event import event_logits
from spreadcast.models.links.settings import INPUTS, LinkSettings


def with_another_future(log, time):
    """From `time` on: events deleted, changed and added, with new ids and one at `time` itself."""
    past, future = log[log.time < time], log[log.time >= time].sample(frac=0.7, random_state=0)
    future = future.assign(target=future.target.to_numpy()[::-1])
    newcomers = future[:150].assign(source=[f"a new {n}" for n in range(150)])
    return pd.concat([newcomers, past, future, past[:30].assign(time=int(np.ceil(time)))])


def features_of_both(log, settings, time_of, **reading):
    schedule = make_schedule(read_events(log, **reading), settings)
    graphs = (
        read_events(frame, **reading)
        for frame in (log, with_another_future(log, time_of(schedule)))
    )
    return [
        indexes_for(Indexer(g), schedule, settings, Checkpoints.fit(g, schedule, settings))
        for g in graphs
    ]


@pytest.mark.parametrize("reading", [{}, {"directed": False}, {"bipartite": True}])
def test_no_earlier_feature_changes(make_log, quick, reading):
    settings, log = LinkSettings(**quick, inputs=",".join(INPUTS), layers=2), make_log()
    time = float(log.time[1700])
    both = features_of_both(log, settings, lambda _: time, **reading)
    source, target = np.random.default_rng(0).integers(
        both[0].graph.nodes_before(time), size=(2, 500), dtype=np.int32
    )
    keys, recipe = pair_keys(source, target), recipe_of(both[0], settings)
    first, second = (encode(indexes, keys, time, recipe) for indexes in both)
    for one, other in zip(first, second, strict=True):
        np.testing.assert_array_equal(one, other)
    # A pair's own time counts, however late the others' are.
    times = np.where(np.arange(500) < 250, time, time + 90_000)
    first, second = (encode(f, keys, time, recipe, event_times=times).pairs for f in both)
    np.testing.assert_array_equal(first[:250], second[:250])
    later = (encode(indexes, keys, time + 9000, recipe) for indexes in both)
    assert not np.array_equal(*(encoded.pairs for encoded in later))


@pytest.mark.parametrize("extra", [{}, {"model": "paper", "augment": True}])
def test_no_weight_or_earlier_score_changes(make_log, quick, extra):
    settings = LinkSettings(**quick, **extra)
    both = features_of_both(make_log(), settings, lambda schedule: schedule.validation_end)
    scorers = [fit_scorer(f, settings, *f.schedule.part("validation"))[0] for f in both]
    for networks in zip(*(scorer.model.networks for scorer in scorers), strict=True):
        np.testing.assert_equal(*networks)
    cut = both[0].schedule.validation_end
    first, second = (at_level(s, f, cut).intercept for s, f in zip(scorers, both, strict=True))
    assert first == second != scorers[0].intercept == scorers[1].intercept
    steps = [evaluate(s, f, settings, False).per_step for s, f in zip(scorers, both, strict=True)]
    pd.testing.assert_frame_equal(*(table[table.split == "validation"] for table in steps))
    assert not steps[0].equals(steps[1])

    past = both[0].graph.before(both[0].schedule.validation_end)
    keys, moments = pair_keys(past.source, past.target)[-300:], past.time[-300:]
    np.testing.assert_array_equal(*(event_logits(scorers[0], f, keys, moments) for f in both))


def test_replaying_a_past_moment_ignores_what_followed(make_log, quick, fitted):
    log = make_log()
    moment = int(log.time[2200])
    other = LinkPredictor(**quick).fit(with_another_future(log, moment))
    pd.testing.assert_frame_equal(fitted.top_links(as_of=moment), other.top_links(as_of=moment))


@pytest.mark.parametrize("model", ["full", "paper"])
def test_random_pairs_among_arriving_users_score_at_chance(quick, model):
    rng, count = np.random.default_rng(0), 12_000
    present = np.linspace(50, 400, count).astype(int)
    log = pd.DataFrame(
        {"source": rng.integers(present), "target": rng.integers(present), "time": range(count)}
    )
    result = LinkPredictor(**quick | {"window": 300, "model": model}).fit(log).evaluation_
    assert result.score() == pytest.approx(0.5, abs=0.04)


@pytest.mark.parametrize("link_type", [None, "t1,t2"])
def test_types_values_and_dated_attributes_keep_to_the_past(make_log, quick, link_type):
    rng, log = np.random.default_rng(0), make_log(nodes=400, events=6000)
    settings = LinkSettings(**quick, link_type=link_type)
    schedule = make_schedule(read_events(log), settings)
    cut = schedule.validation_end
    log = log.assign(type=[f"t{n}" for n in rng.geometric(0.2, 6000)], stars=rng.random(6000))
    nodes = pd.DataFrame(
        {
            "node": [f"u{n}" for n in rng.integers(400, size=3000)],
            "since": rng.choice(np.arange(schedule.start - 2e6, schedule.end), 3000, replace=False),
            "team": rng.choice(list("abc"), 3000),
            "fans": rng.random(3000),
        }
    )
    other_log = with_another_future(log, cut)
    other_log.loc[other_log.time >= cut, ["type", "stars"]] = "t1", 99.0
    other_nodes = nodes.copy()
    other_nodes.loc[nodes.since > cut, ["team", "fans"]] = "z", 99.0
    both = []
    for events, table in ((log, nodes), (other_log, other_nodes)):
        graph = with_node_tables(read_events(events, value="stars"), table, {})
        vectors = Checkpoints.fit(graph, schedule, settings)
        both.append(indexes_for(Indexer(graph), schedule, settings, vectors))

    recipe = recipe_of(both[0], settings)
    subjects = {name.partition(":")[0] for name in recipe.pair_columns}
    assert subjects >= {"type t1", "type (others)", "value", "attribute team", "attribute fans"}
    keys = both[0].pairs.past(cut)[-500:]
    np.testing.assert_equal(*(tuple(encode(indexes, keys, cut, recipe)) for indexes in both))
    later = [encode(indexes, keys, cut + 200_000, recipe).pairs for indexes in both]
    for name in ("value:source_sent_mean", "type t1:forward_recent", "attribute fans:match"):
        assert not np.array_equal(*(pairs[:, recipe.pair_columns.index(name)] for pairs in later))
    scorers = [fit_scorer(f, settings, *schedule.part("validation"))[0] for f in both]
    np.testing.assert_equal(*(scorer.model.networks for scorer in scorers))
    if link_type is None:
        models = [NewcomerModel.fit(indexes, settings, cut) for indexes in both]
        np.testing.assert_equal(*(newcomers.model.networks for newcomers in models))
