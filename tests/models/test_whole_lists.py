import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import ndcg_score

from spreadcast import LinkPredictor, Run, read_events
from spreadcast.graphs.keys import every_pair, split_keys
from spreadcast.graphs.pairs import PairIndex
from spreadcast.models.links import list_scores
from spreadcast.models.links.list_rules import ListRules
from spreadcast.models.links.ranked import Ranked
from spreadcast.models.links.whole_lists import LISTS, ListWindow

WINDOW = 2 * 86400


@pytest.fixture(scope="module")
def window(make_log):
    graph = read_events(make_log())
    return ListWindow(PairIndex(graph), graph.time[2000], graph.time[2000] + WINDOW, WINDOW)


def all_pairs(window):
    keys = every_pair(*window.pairs.pools(window.as_of))
    return keys[window.pairs.possible(keys, window.as_of)]


def judged(window, keys, scores):
    return window.judge(Ranked(keys, scores).best_first(), Ranked(keys, scores))


def random_log(seed, nodes=60, events=6000):
    ends = np.random.default_rng(seed).integers(nodes, size=(events, 2))
    return pd.DataFrame(ends, columns=["source", "target"]).assign(time=range(events))


@pytest.mark.parametrize("prefix", ["", "new "])
def test_scores_match_plain_versions(window, prefix):
    keys = all_pairs(window)
    happened = np.isin(keys, window.linked)
    scores = np.random.default_rng(0).normal(1.5 * happened)
    outcomes = judged(window, keys, scores)
    kept = ~np.isin(keys, window.pairs.past(window.as_of)) | (not prefix)
    table = pd.DataFrame({"source": split_keys(keys)[0], "hit": happened, "score": scores})[kept]

    hits = table.nlargest(window.k, "score").hit.tolist()
    precisions = [np.mean(hits[: place + 1]) for place, hit in enumerate(hits) if hit]
    expected = sum(precisions) / min(window.k, table.hit.sum())
    assert list_scores.pooled_score([outcomes[f"{prefix}links"]]) == pytest.approx(expected)

    acting = [own for _, own in table.groupby("source") if own.hit.any()]
    expected = np.mean([ndcg_score([own.hit], [own.score], k=10) for own in acting])
    assert list_scores.pooled_score([outcomes[f"{prefix}partners"]]) == pytest.approx(expected)


def test_chance_is_what_random_lists_score(window):
    keys, rng = all_pairs(window), np.random.default_rng(0)
    tries = [judged(window, keys, rng.random(len(keys))) for _ in range(400)]
    for name in ("links", "partners", "new partners"):
        mean = np.mean([each[name].gain for each in tries])
        assert tries[0][name].by_chance == pytest.approx(mean, rel=0.2)


def test_rules_find_their_own_candidates():
    rows = [("a", "b", t) for t in (1, 3, 5)] + [("c", "d", 1.1 + t / 1000) for t in range(20)]
    rows += [("b", "e", 6), ("f", "c", 7)]
    graph = read_events(pd.DataFrame(rows, columns=["source", "target", "time"]))
    rules = ListRules(PairIndex(graph), 8, 2)

    def ranked(listed):
        return ["".join(p) for p in zip(*map(graph.names, split_keys(listed.keys)), strict=True)]

    assert ranked(rules.overall("frequency", 10))[:4] == ["ab", "fc", "be", "cd"]  # a burst is one
    assert ranked(rules.overall("conversation", 10))[:5] == ["ab", "fc", "ba", "be", "cf"]
    assert ranked(rules.of_sources("neighbours", np.array([0])).best_first())[0] == "ae"


def test_a_real_lead_is_told_in_words(make_log, quick):
    """Each user writes to a friend every fourth step, so the latest pairs are the least likely."""
    time, source = np.nonzero(np.arange(150)[:, None] % 4 == np.arange(80) % 4)
    log = pd.DataFrame({"source": source, "target": (source + 1) % 80, "time": time})
    model = LinkPredictor(**quick | {"window": 1}).fit(log)
    lists = model.evaluation_.lists.set_index("list")
    assert lists.index.tolist() == list(LISTS)
    assert lists.verdict["links"] == list_scores.BEATS and lists.lead_lower["links"] > 0.3
    assert lists.verdict["new links"] == list_scores.TOO_FEW
    assert model.report().trust.startswith("The model beats the best simple rule at links.")


def test_lists_of_equal_skill_seldom_get_a_winner(window):
    keys, rng = all_pairs(window), np.random.default_rng(0)
    skill = 2.0 * np.isin(keys, window.linked)
    rules = dict.fromkeys(LISTS, "a twin")
    verdicts = [
        list_scores.compare_lists(
            *([judged(window, keys, rng.normal(skill))] for _ in "ab"), rules, 0
        ).verdict
        for _ in range(100)
    ]
    assert np.mean([(verdict == list_scores.TIES).any() for verdict in verdicts]) > 0.9
    decided = [verdict.isin([list_scores.BEATS, list_scores.LOSES]).any() for verdict in verdicts]
    assert np.mean(decided) <= 0.12


def test_the_summary_of_a_random_log_claims_nothing(quick, tmp_path):
    result = Run(tmp_path / "run").run(random_log(0), **quick | {"window": 150})
    assert result.lists.spreadcast.lt(3 * result.lists.chance).all()
    assert "no better than chance" in result.text and "beats" not in result.text
    assert result.top.empty and result.auc == pytest.approx(0.5, abs=0.05)
    assert "no better than chance" in Run(tmp_path / "run").predict().text


def test_an_undirected_log_is_judged_from_both_ends(make_log, quick):
    model = LinkPredictor(**quick).fit(make_log(), directed=False)
    lists = model.evaluation_.lists.set_index("list")
    assert lists.links["partners"] == 2 * lists.links["links"]
    assert lists.spreadcast["partners"] > 0.5 < lists.rule_score["partners"]
