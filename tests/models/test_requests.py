"""Lists for given sources, among given targets, less given pairs or accounts."""

import numpy as np
import pandas as pd
import pytest

from spreadcast import InputError, LinkPredictor
from spreadcast.models.links import candidates
from spreadcast.models.links.scorer import LinkScorer

SOURCES, TARGETS = ["u4", "u1"], [f"u{n}" for n in range(2, 30, 3)]


def pairs_of(table):
    return list(zip(table.source, table.target, strict=True))


@pytest.fixture(scope="module")
def every(fitted):
    ids = fitted.graph_.ids.to_pylist()
    table = fitted.predict([(u, v) for u in ids for v in ids if u != v])
    return table.sort_values("probability", ascending=False)


@pytest.fixture(scope="module")
def large(make_log, quick):
    return LinkPredictor(**quick).fit(make_log(nodes=900, events=12_000))


def test_lists_are_the_best_of_the_allowed_pairs(fitted, every):
    among = every[every.target.isin(TARGETS)]
    assert pairs_of(fitted.top_links(6, targets=TARGETS)) == pairs_of(among[:6])
    barred = pairs_of(among[among.source == "u4"][:2])
    listed = fitted.top_links(3, node=SOURCES, targets=TARGETS, exclude=barred)
    expected = [among[among.source == "u4"][2:5], among[among.source == "u1"][:3]]
    assert pairs_of(listed) == pairs_of(pd.concat(expected))
    others = every[~every.source.isin(["u0", "u2"]) & ~every.target.isin(["u0", "u2"])]
    assert pairs_of(fitted.top_links(9, exclude=["u0", "u2"])) == pairs_of(others[:9])


def test_a_newcomers_list_obeys_them_too(fitted):
    plain = fitted.top_links(4, node="new", targets=TARGETS).target.tolist()
    listed = fitted.top_links(3, node=["new", "new2"], targets=TARGETS, exclude=[("new", plain[0])])
    assert listed.target.tolist() == plain[1:] + plain[:3] and set(plain) <= set(TARGETS)
    assert fitted.top_links(node=["new", "u1"], exclude=["new", "u1"]).empty


@pytest.mark.parametrize(
    "text",
    ["u2\nu5\n", "node\nu2\nu5\n", "User ID;reason\nu2;spam\n\nu5;bot\n", "target\r\nu2\r\nu5"],
)
def test_a_file_of_accounts_as_users_save_it(cli, run_folder, fitted, tmp_path, text):
    (file := tmp_path / "ids.csv").write_text(text)
    ask = ["predict", run_folder, "--node", "u1", "--json"]
    assert {row["target"] for row in cli(*ask, "--targets", file).json["links"]} == {"u2", "u5"}
    listed = [row["target"] for row in cli(*ask, "--exclude", file).json["links"]]
    assert listed == fitted.top_links(node="u1", exclude=["u2", "u5"]).target.tolist()


def test_files_of_sources_and_of_pairs(cli, run_folder, fitted, tmp_path):
    (tmp_path / "sources.txt").write_text("u4\nu1\n")
    fitted.top_links(2, node=SOURCES).to_csv(tmp_path / "shown.csv", index=False)
    files = ["--sources", tmp_path / "sources.txt", "--exclude", tmp_path / "shown.csv"]
    listed = pd.DataFrame(cli("predict", run_folder, "--top", 2, *files, "--json").json["links"])
    assert pairs_of(listed) == pairs_of(fitted.top_links(4, node=SOURCES).iloc[[2, 3, 6, 7]])


@pytest.mark.parametrize(
    ("option", "text", "fault"),
    [
        ("--sources", "banned\nu1\n", "could be a column's name"),
        ("--targets", "u1,u2\nu3,u4\n", "could be in any of"),
        ("--targets", "u998\n", "No id of --targets is a known target"),
        ("--exclude", "source,why\nu1,u2\n", "could be pairs, or accounts"),
    ],
)
def test_an_unclear_file_is_refused(cli, run_folder, tmp_path, option, text, fault):
    (tmp_path / "ids.csv").write_text(text)
    assert fault in cli("predict", run_folder, option, tmp_path / "ids.csv", code=2).err


def test_empty_lists_mean_what_they_say(cli, run_folder, fitted, tmp_path):
    assert fitted.top_links(targets=[]).empty and fitted.top_links(node="u1", targets=[]).empty
    assert fitted.top_links(exclude=[]).equals(fitted.top_links())
    for text in ("", "source,target\n"):
        (tmp_path / "none.csv").write_text(text)
        said = cli("predict", run_folder, "--exclude", tmp_path / "none.csv", "--json").json
        assert len(said["links"]) == 10


def test_an_undirected_pair_is_excluded_both_ways(make_log, quick):
    model = LinkPredictor(**quick).fit(make_log(), directed=False)
    first, second = pairs_of(model.top_links(2, node="u5"))
    assert pairs_of(model.top_links(1, node="u5", exclude=[first[::-1]])) == [second]
    assert model.top_links(5, targets=["u0"]).target.tolist() == ["u0"] * 5


def test_an_id_that_names_two_things_needs_its_side(make_log, quick):
    model = LinkPredictor(**quick).fit(make_log(), bipartite=True)
    with pytest.raises(InputError, match="both a source and a target"):
        model.top_links(exclude=["u2"])
    listed = model.top_links(80, node="u2", exclude=pd.DataFrame({"target": ["u2"]}))
    assert len(listed) > 50 and "u2" not in listed.target.tolist()


def test_a_list_is_whole_however_much_is_excluded(large, monkeypatch):
    monkeypatch.setattr(candidates, "_EXHAUSTIVE_PAIRS", 0)
    ranked = large.top_links(2000, node="u1")
    listed = large.top_links(10, node="u1", exclude=ranked[:-10])
    assert set(listed.target) == set(ranked.target[-10:])


def test_the_pairs_scored_follow_the_request(large, monkeypatch):
    large.top_links(node="u1")  # the level is found once for each origin
    scored, logits = [], LinkScorer.logits
    monkeypatch.setattr(
        LinkScorer, "logits", lambda *given: scored.append(len(given[2])) or logits(*given)
    )
    large.top_links(node=SOURCES, targets=TARGETS)
    assert np.sum(scored) == len(SOURCES) * len(TARGETS)
