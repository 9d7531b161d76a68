import subprocess
import sys
from collections import Counter
from xml.etree import ElementTree

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from spreadcast import InputError, LinkPredictor, Run, read_events
from spreadcast.core import limits

HOSTILE = ['<a b="c">&', "=1+1", "bell\x07", "bell\\x07", "two\nlines", "tab\tbed", "]]>", "é😀"]


def steps(bipartite=False):
    """Ids 0 to 6 at the times 0 to 119, with nothing from 30 to 49."""
    rng = np.random.default_rng(0)
    source = rng.integers(7, size=120)
    target = (source + rng.integers(0 if bipartite else 1, 3, 120)) % 7
    log = pd.DataFrame({"source": source, "target": target, "time": range(120)})
    return log[~log.time.between(30, 49)]


def counted(log, start, end, directed=True):
    rows = log[(log.time >= start) & (log.time < end)]
    pairs = zip(rows.source, rows.target, strict=True)
    return Counter(pairs if directed else map(frozenset, pairs))


@pytest.fixture
def ingested(tmp_path):
    def ingest(log, **options):
        run = Run(tmp_path / "ingested")
        run.ingest(log, **{"window": 10} | options)
        return run

    return ingest


@pytest.mark.parametrize("stride", [10, 5])
@pytest.mark.parametrize("directed", [True, False])
def test_networkx_snapshots_count_each_windows_events(ingested, directed, stride):
    log = steps()
    run = ingested(log[:-15], directed=directed, stride=stride)
    run.update(log[-15:])
    graphs = run.snapshots()
    assert list(graphs) == [t // stride for t in range(0, 120, stride) if counted(log, t, t + 10)]
    for window, graph in graphs.items():
        start = window * stride
        assert graph.graph == {"window": window, "start": start, "end": min(start + 10, 120)}
        assert graph.is_directed() == directed
        pair = tuple if directed else frozenset
        weights = {pair(edge[:2]): edge[2] for edge in graph.edges(data="weight")}
        assert weights == counted(log, start, start + 10, directed)


def check_tensors(run, library, edges_of, directed):
    graphs = run.snapshots(library)
    for window, expected in run.snapshots().items():
        graph = graphs[window]
        source, target, weight = (column.tolist() for column in edges_of(graph))
        found = list(zip(graph.ids[source], graph.ids[target], weight, strict=True))
        assert sorted(found) == sorted(expected.to_directed().edges(data="weight"))
        assert (graph.start, graph.end) == (expected.graph["start"], expected.graph["end"])
        assert list(graph.ids) == list(graphs[11].ids[: len(graph.ids)])
        assert directed or len(found) == 2 * expected.number_of_edges()
    return graphs[0]


@pytest.mark.parametrize("directed", [True, False])
def test_pyg_snapshots(ingested, directed):
    pytest.importorskip("torch_geometric")
    run = ingested(steps(), directed=directed)
    first = check_tensors(run, "pyg", lambda g: (*g.edge_index, g.edge_weight), directed)
    assert first.validate() and first.num_nodes == len(first.ids)


@pytest.mark.paper
@pytest.mark.parametrize("directed", [True, False])
def test_dgl_snapshots(ingested, directed):
    run = ingested(steps(), directed=directed)
    first = check_tensors(run, "dgl", lambda g: (*g.edges(), g.edata["weight"]), directed)
    assert first.num_nodes() == len(first.ids)


def test_a_missing_library_names_its_extra(ingested, monkeypatch):
    run = ingested(steps())
    monkeypatch.setitem(sys.modules, "torch_geometric.data", None)
    with pytest.raises(InputError, match=r"\[pyg\]"):
        run.snapshots("pyg")
    with pytest.raises(InputError, match="networkx, dgl, pyg"):
        run.snapshots("igraph")


def test_graphml_has_an_edge_for_each_window(ingested, tmp_path):
    log = steps()
    ingested(log).export("snapshots", tmp_path / "log.graphml")
    graph = nx.read_graphml(tmp_path / "log.graphml", node_type=int)
    assert graph.is_directed() and graph.size("weight") == len(log)
    for source, target, data in graph.edges(data=True):
        assert data["start"] == 10 * data["window"]
        assert data["weight"] == counted(log, data["start"], data["end"])[source, target]


@pytest.mark.parametrize("stride", [10, 5])
def test_gexf_has_spells_that_do_not_overlap(ingested, tmp_path, stride):
    log = steps()
    table = ingested(log, stride=stride).export("snapshots", tmp_path / "log.gexf").table
    graph = nx.read_gexf(tmp_path / "log.gexf", node_type=int)
    assert sum(len(spells) for _, _, spells in graph.edges(data="spells")) == len(table)
    # NetworkX keeps only an edge's last weight.
    for edge in ElementTree.parse(tmp_path / "log.gexf").iterfind(".//{*}edge"):
        pair = int(edge.get("source")), int(edge.get("target"))
        spells = graph.edges[pair]["spells"]
        assert (np.diff(np.ravel(spells)) > 0).all()
        for (start, _), weight in zip(spells, edge.iterfind(".//{*}attvalue"), strict=True):
            assert float(weight.get("start")) == start
            assert float(weight.get("value")) == counted(log, start, start + 10)[pair]


def test_gexf_of_a_calendar_has_dates(cli, run_folder, tmp_path):
    cli("export", run_folder, "snapshots", "--out", file := tmp_path / "log.gexf")
    assert ElementTree.parse(file).find("{*}graph").get("timeformat") == "dateTime"
    table = Run(run_folder).export("snapshots").table
    again = read_events(file).to_frame()
    assert sorted(again.to_numpy().tolist()) == sorted(
        table[["source", "target", "start"]].to_numpy().tolist()
    )


def test_hostile_ids_survive(ingested, tmp_path):
    log = steps().astype({"source": object, "target": object})
    log.iloc[:5, 0] = 7
    log[["source", "target"]] = log[["source", "target"]].map(HOSTILE.__getitem__)
    run = ingested(log, id_separator="none")
    written = {*HOSTILE, "bell\\\\x07"} - {"bell\x07"}
    for read, name in ((nx.read_gexf, "log.gexf"), (nx.read_graphml, "log.graphml")):
        run.export("snapshots", tmp_path / name)
        labels = dict(read(tmp_path / name).nodes(data="label"))
        assert set(labels) == set(labels.values()) == written
    for what, column in (("snapshots", "source"), ("entropy", "node")):
        run.export(what, tmp_path / "log.csv")
        assert set(pd.read_csv(tmp_path / "log.csv")[column]) == {*HOSTILE, "'=1+1"} - {"=1+1"}


def test_a_user_and_an_item_with_one_id_stay_apart(ingested, tmp_path):
    log = steps(bipartite=True)
    run = ingested(log, bipartite=True)
    whole = nx.compose_all(run.snapshots().values())
    assert len(whole) == 14 and whole.has_edge(("source", 1), ("target", 1))
    assert whole.nodes["target", 1] == {"bipartite": 1}
    for read, name in ((nx.read_gexf, "log.gexf"), (nx.read_graphml, "log.graphml")):
        run.export("snapshots", tmp_path / name)
        graph = read(tmp_path / name)
        assert len(graph) == 14 and graph.has_edge("source:1", "target:1")
        assert (graph.nodes["target:1"]["label"], graph.nodes["target:1"]["side"]) == (
            "1",
            "target",
        )
    assert len(run.export("entropy").table.groupby(["node", "side"])) == 14


def test_a_refused_or_failed_export_leaves_the_old_file(cli, ingested, tmp_path, monkeypatch):
    run, file = ingested(steps()), tmp_path / "log.gexf"
    file.write_text("old")
    with monkeypatch.context() as patch:
        patch.setattr("spreadcast.tables.graph_writer._spells", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            run.export("snapshots", file)
    monkeypatch.setattr(limits, "GRAPH_EDGES", 20)
    monkeypatch.setattr(limits, "EXPORTED_ROWS", 30)
    assert "limit of 20" in cli("export", run.path, "snapshots", "--out", file, code=2).err
    assert "limit of 30" in cli("export", run.path, "entropy", code=2).err
    assert "must end in" in cli("export", run.path, "entropy", "--out", file, code=2).err
    assert "test-pairs" in cli("export", run.path, "pairs", code=2).err
    assert "spreadcast features" in cli("export", run.path, "graphsage", code=2).err
    manifest = run.path / "run.json"
    assert "overwritten" in cli("export", run.path, "entropy", "--out", manifest, code=2).err
    assert file.read_text() == "old" and len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize("stride", [10, 4])
def test_entropy_by_hand_and_in_sum(ingested, stride):
    run = ingested(steps(), stride=stride)
    series = run.features(alpha=2, decay=0.5, dimensions=2, walks=1, length=3).table
    table = run.export("entropy").table
    sums = table.groupby("window")[["lne", "dtwre"]].sum()
    assert list(sums.index) == list(series.window)
    np.testing.assert_allclose(sums, series[["entropy", "dtwre"]], atol=1e-7)

    lne = Counter()
    for window, graph in run.snapshots().items():
        graph = graph.to_undirected()
        for node in graph:
            degrees = np.array([graph.degree[other] for other in graph[node]])
            lne[window, node] = -np.log(np.sum((degrees / degrees.sum()) ** 2))
    for row in table.itertuples():
        ended = [k for k in range(row.window) if k * stride + 10 <= row.start][::-1]
        dtwre = sum(np.exp(-0.5 * age) * lne[k, row.node] for age, k in enumerate(ended, 1))
        assert (row.lne, row.dtwre) == pytest.approx((lne[row.window, row.node], dtwre), abs=1e-8)


def test_node2vec_is_what_the_model_reads_for_newcomers_too(run_folder, make_log):
    model = LinkPredictor.load(run_folder)
    trained = model.export("node2vec").table.set_index("node")
    np.testing.assert_array_equal(trained, model.learned.trained.vectors)
    later = make_log().time.max() + 60
    model.update(pd.DataFrame({"source": "new", "target": ["u1", "u2"], "time": later}))
    vectors = model.export("node2vec").table.set_index("node")
    np.testing.assert_allclose(vectors.loc["new"], trained.loc[["u1", "u2"]].mean(), atol=1e-6)


def test_graphsage_vectors_alone_give_the_paper_models_probabilities(make_log, quick, monkeypatch):
    model = LinkPredictor(**quick, model="paper").fit(make_log(nodes=40, events=900))
    monkeypatch.setattr("spreadcast.models.links.vectors._NODES_AT_ONCE", 7)
    vectors = model.export("graphsage").table.set_index("node")
    top, scorer = model.top_links(50), model.learned.forecast().scorer
    logits = []
    for network, weights in enumerate(scorer.model.networks):
        own = vectors.filter(like=f"graphsage_{network}_")
        source, target = own.loc[top.source].to_numpy(), own.loc[top.target].to_numpy()
        values = np.hstack([source, target, source * target])
        for layer in (0, 2, 4):
            values = values @ weights[f"head.{layer}.weight"].T + weights[f"head.{layer}.bias"]
            values = values * expit(values) if layer < 4 else values[:, 0]
        logits.append(values)
    expected = expit(np.mean(logits, axis=0) + scorer.intercept)
    np.testing.assert_allclose(top.probability, expected, rtol=1e-4)


def test_the_command_equals_python_and_needs_no_torch(fitted, run_folder, tmp_path):
    file = tmp_path / "vectors.parquet"
    arguments = ["export", str(run_folder), "graphsage", "--out", str(file)]
    code = (
        f"import sys; from spreadcast.cli import app; app({arguments}, standalone_mode=False); "
        "assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
    pd.testing.assert_frame_equal(pd.read_parquet(file), fitted.export("graphsage").table)


def test_the_printed_steps_have_the_papers_scores(cli, run_folder):
    header = next(line for line in cli("evaluate", run_folder).out.splitlines() if "mrr" in line)
    assert {"precision", "recall", "f1", "accuracy", "auc"} <= set(header.split())
