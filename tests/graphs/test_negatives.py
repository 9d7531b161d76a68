import numpy as np
import pytest

from spreadcast import read_events
from spreadcast.graphs.augmentation import augmented
from spreadcast.graphs.event_negatives import EventNegatives
from spreadcast.graphs.keys import pair_keys, split_keys
from spreadcast.graphs.negatives import Proposal
from spreadcast.graphs.pairs import PairIndex
from spreadcast.graphs.schedule import make_schedule
from spreadcast.graphs.settings import WindowSettings


@pytest.mark.parametrize("options", [{}, {"directed": False}, {"bipartite": True}])
def test_draws_follow_the_stated_chances(make_log, options):
    graph = read_events(make_log(nodes=20, events=600), **options)
    pairs, time, draws = PairIndex(graph), graph.time[400], 400_000
    drawn = Proposal(pairs, time, 86400, hard=True).draw(draws, np.random.default_rng(0))
    keys, counts = np.unique(drawn[pairs.possible(drawn, time)], return_counts=True)
    expected = draws * Proposal(pairs, time, 86400, hard=True).chance(keys)
    assert np.abs((counts - expected) / np.sqrt(expected)).max() < 4.5
    assert max(map(max, split_keys(drawn))) < graph.nodes_before(time)


def test_historical_and_inductive_negatives_follow_the_protocol(make_log):
    graph = read_events(make_log(events=20_000))
    keys = pair_keys(graph.source, graph.target)
    negatives, batch = EventNegatives(PairIndex(graph), graph.time[5000]), np.arange(19_000, 19_200)
    allowed = set(keys[:19_001]) - set(keys[batch])
    for kind, pool in (("historical", allowed), ("inductive", allowed - set(keys[:5000]))):
        drawn = set(negatives.draw(kind, batch, np.random.default_rng(0)))
        assert len(drawn) == 200 and drawn <= pool


def test_augmentation_adds_and_drops_a_few_events_before_its_end(make_log):
    graph = read_events(make_log(events=10_000))
    schedule = make_schedule(graph, WindowSettings(window="2d"))
    changed = augmented(PairIndex(graph), schedule, schedule.train_end, seed=0)
    before, after = (
        set(zip(g.source, g.target, g.time, strict=True))
        for g in (graph.before(schedule.train_end), changed)
    )
    assert 0.03 < len(before - after) / len(before) < 0.09  # 2% of edges, and both ends' 2%
    assert 0.02 < len(after - before) / len(before) < 0.08
    assert changed.time.max() < schedule.train_end
    assert (graph.first_seen[np.maximum(changed.source, changed.target)] <= changed.time).all()
