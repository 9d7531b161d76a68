"""Types, values and attributes, each planted so that only it can tell who links."""

import numpy as np
import pandas as pd
import pytest

from spreadcast import InputError, LinkPredictor, Run, experiment

DAY, ENDS = 86400, ["source", "target"]
TEAMS, PEOPLE = 6, 700


def shop(seed=0, count=6000):
    """Half of the views lead to a purchase within two days, and no complaint does."""
    rng = np.random.default_rng(seed)
    events = pd.DataFrame(
        {
            "source": [f"u{n}" for n in rng.integers(300, size=count)],
            "target": [f"i{n}" for n in rng.integers(200, size=count)],
            "time": 16 * 10**8 + rng.integers(0, 80 * DAY, count),
            "type": rng.choice(["view", "complaint"], count),
        }
    )
    led = events[(events.type == "view") & (rng.random(count) < 0.5)]
    bought = led.assign(type="buy", time=led.time + rng.integers(DAY, 2 * DAY, len(led)))
    return pd.concat([events, bought[bought.time < events.time.max()]], ignore_index=True)


def latest(log):
    return log[(log.time > log.time.max() - DAY) & (log.type != "buy")]


def office(seed=0):
    """People keep arriving, and write within their team. The last twenty have not come yet."""
    rng = np.random.default_rng(seed)
    time = np.sort(rng.integers(0, 80 * DAY, 9000))
    arrived = 60 + (PEOPLE - 80) * time // (80 * DAY)
    source = (arrived * rng.random(len(time)) ** 0.2).astype(int)
    target = rng.integers(arrived // TEAMS) * TEAMS + source % TEAMS
    nodes = pd.DataFrame({"node": range(PEOPLE), "team": [f"t{n % TEAMS}" for n in range(PEOPLE)]})
    log = pd.DataFrame({"source": source, "target": target, "time": 16 * 10**8 + time})
    return log, nodes.assign(noise=rng.random(PEOPLE))


@pytest.fixture(scope="module")
def typed(quick):
    return LinkPredictor(**quick | {"examples": 8000}, link_type="Buy").fit(shop())


@pytest.fixture(scope="module")
def staffed(quick):
    log, nodes = office()
    return LinkPredictor(**quick).fit(log, nodes=nodes)


def test_a_view_counts_and_a_complaint_does_not(typed):
    rows = latest(shop())
    said = typed.predict(rows[ENDS], explain=True).groupby(rows.type.to_numpy())
    assert said.probability.mean()["view"] == pytest.approx(0.5, abs=0.15)
    assert said.probability.mean()["complaint"] < 0.05
    assert said.get_group("view").reasons.str.contains("type 'view'").mean() > 0.8


def test_only_the_link_type_is_listed_and_judged(typed):
    log = shop()
    top = typed.top_links(10).merge(log[log.time > log.time.max() - 2 * DAY], on=ENDS)
    assert (top.type == "view").sum() >= 10 and top.new.all()
    tested = log[(log.type == "buy") & (log.time >= typed.schedule_.validation_end)]
    assert typed.evaluation_.score("positives") == pytest.approx(len(tested), abs=3)
    assert typed.activity().sent.sum() == pytest.approx((log.type == "buy").sum() / 40, rel=0.3)


def test_a_typed_run_is_saved_updated_and_checked(typed, cli, tmp_path):
    typed.save(run := tmp_path / "run")
    pd.testing.assert_frame_equal(LinkPredictor.load(run).top_links(), typed.top_links())
    forecast = Run(run).predict(top=2)
    now = typed.graph_.present
    later = forecast.links[ENDS].assign(time=[now, now + 1], type=["buy", "never seen"])
    cli("update", run, "-", input=later.to_csv(index=False))
    assert Run(run).check_forecast(forecast).happened == 1
    assert len(Run(run).predict().links) == 10


def test_a_slip_in_the_link_type_is_named(cli, log_file, tmp_path):
    assert (
        "needs a log with types"
        in cli("run", log_file, "--out", tmp_path / "r", "--link-type", "a", code=2).err
    )
    with pytest.raises(InputError, match="'by' is no type of the log. The commonest are"):
        LinkPredictor(link_type="by").fit(shop())


def test_a_value_tells_who_comes_back(quick):
    log = shop()
    log["stars"] = np.where(log.pop("type") == "view", 5, 1)
    rows = log[log.time > log.time.max() - DAY]
    model = LinkPredictor(**quick | {"examples": 8000}).fit(log, value="stars")
    means = model.predict(rows[ENDS]).probability.groupby(rows.stars.to_numpy()).mean()
    assert means[5] > 5 * means[1]


def test_a_node_without_events_gets_its_own_list(staffed):
    waiting = list(range(PEOPLE - 20, PEOPLE))
    listed = staffed.top_links(5, node=waiting, explain=True)
    assert listed.source.tolist() == np.repeat(waiting, 5).tolist() and listed.cold_start.all()
    assert np.mean(listed.source % TEAMS == listed.target % TEAMS) > 0.95
    assert listed.reasons.str.contains("the attribute 'team'").mean() > 0.9
    row = staffed.evaluation_.lists.set_index("list").loc["newcomers' partners"]
    assert row.spreadcast > row.rule_score


def test_it_is_a_target_too(staffed):
    listed = staffed.top_links(2, node=[601, 602], targets=range(PEOPLE - 18, PEOPLE))
    assert listed.source.tolist() == [601, 601, 602, 602]
    assert (listed.source % TEAMS == listed.target % TEAMS).all()
    assert staffed.predict(listed[ENDS]).probability.tolist() == pytest.approx(
        listed.probability, 1e-4
    )


def test_an_update_brings_new_nodes_and_can_be_undone(staffed, cli, tmp_path):
    staffed.save(run := tmp_path / "run")
    (tmp_path / "new.csv").write_text("node,team\n9001,t3\n")
    assert cli("update", run, "--nodes", tmp_path / "new.csv", "--json").json["attribute_rows"] == 1
    assert cli("update", run, "--nodes", tmp_path / "new.csv", "--json").json["attribute_rows"] == 0
    listed = cli("predict", run, "--node", 9001, "--json").json["links"]
    assert {int(row["target"]) % TEAMS for row in listed} == {3}
    cli("update", run, "--undo")
    assert "not a known source" in cli("predict", run, "--node", 9001).err


def test_saving_keeps_the_nodes_that_the_run_got_meanwhile(staffed, tmp_path):
    staffed.save(run := tmp_path / "run")
    model = LinkPredictor.load(run).update(nodes=pd.DataFrame({"node": [9001], "team": "t1"}))
    Run(run).update(nodes=pd.DataFrame({"node": [9002], "team": "t2"}))
    model.save(run)
    assert LinkPredictor.load(run).graph_.attributes["node"].to_pylist()[PEOPLE:] == [
        "9001",
        "9002",
    ]


def test_a_run_takes_node_tables_later(cli, run_folder, tmp_path):
    pd.DataFrame({"node": ["u1", "u2", "u3"], "team": list("aab")}).to_csv(
        tmp_path / "n.csv", index=False
    )
    assert (
        "made without --nodes"
        in cli("update", run_folder, "--nodes", tmp_path / "n.csv", code=2).err
    )
    said = cli("run", run_folder, "--nodes", tmp_path / "n.csv")
    assert "Attributes: 'team' (category)" in said.out
    assert "attribute team:match" in LinkPredictor.load(run_folder).model_.final.recipe.pair_columns


def test_the_ablation_names_them(quick, tmp_path):
    log, nodes = office()
    Run(tmp_path / "run").ingest(log[:3000], nodes=nodes)
    table = experiment(tmp_path / "run", "ablation", seeds=1, jobs=1, **quick | {"epochs": 1}).table
    assert table.variant.tolist()[-3:] == [
        "no attributes",
        "no attribute team",
        "no attribute noise",
    ]
    assert table.test_auc.nunique() == len(table)
