"""Every feature as a timed job: its input, its command, its Python call, and its peer's."""

from collections.abc import Callable
from typing import NamedTuple

import inputs

_RUN_SIZES = (20_000, 300_000)


class Peer(NamedTuple):
    name: str
    module: str  # that its interpreter must have
    call: str
    setup: str = "import peers"


class Case(NamedTuple):
    write_input: Callable[[int], None]
    sizes: tuple[int, ...]
    unit: str
    command: str | None
    call: str
    setup: str = ""  # before the call, and timed only with the first
    peer: Peer | None = None


def _simulation(model: str, options: dict[str, float]) -> Case:
    flags = "".join(f" --{name} {value}" for name, value in options.items())
    runs = f"import peers; job = peers.cascade_runs({model!r}, {options['runs']})"
    return Case(
        inputs.graph,
        (1000, 30_000),
        "nodes",
        f"simulate graph.csv --seeds seeds.csv --model {model}{flags}",
        "model.simulate('seeds.csv')",
        f"model = Contagion(model={model!r}, **{options}).fit('graph.csv')",
        None if model == "uape" else Peer("CyNetDiff", "cynetdiff", "job()", runs),
    )


def _on_a_run(command: str, call: str, sizes: tuple[int, ...] = _RUN_SIZES) -> Case:
    return Case(
        inputs.trained_run, sizes, "events", command, call, "model = LinkPredictor.load('run')"
    )


def _stage(name: str, after: str, call: str, options: str = "") -> Case:
    """A stage is passed over if it is done, so each call gets a copy of the run before it."""
    setup = "from timing import copy_of"
    call = f"Run(copy_of('after-{after}')).{call}"
    return Case(
        inputs.trained_run, _RUN_SIZES, "events", f"{name} {after}-copy{options}", call, setup
    )


def _reading(write_input: Callable[[int], None], sizes: tuple[int, ...]) -> Case:
    peer = Peer("pandas", "pandas", "peers.read_log()")
    return Case(
        write_input, sizes, "rows", "ingest log.csv --out new", "read_events('log.csv')", peer=peer
    )


def _live(command: str, estimator: str) -> Case:
    return Case(
        inputs.cascades,
        (200, 5000),
        "cascades",
        f"{command} history.csv --live live.csv",
        f"{estimator}().fit('history.csv').predict('live.csv')",
    )


_FIT = "LinkPredictor({}).fit('log.csv.gz').report().html()"
_ENTROPY = """
from spreadcast.features.entropy import EntropyHistory
from spreadcast.graphs.schedule import make_schedule
def entropy(graph, settings=LinkPredictor(window='14d')):
    return EntropyHistory(graph, make_schedule(graph, settings), settings).series()
"""

CASES = {
    "run": Case(
        inputs.college,
        (59_835,),
        "events",
        "run log.csv.gz --out new",
        _FIT.format(""),
        peer=Peer(
            "DGL", "dgl", _FIT.format("backend='dgl'"), "from spreadcast import LinkPredictor"
        ),
    ),
    "ingest": _reading(inputs.log, (100_000, 10_000_000)),
    "ingest, shuffled": _reading(inputs.shuffled_log, (10_000_000,)),
    "ingest, tweets": Case(
        inputs.tweets,
        (1_000_000,),
        "tweets",
        "ingest tweets.jsonl --out new",
        "read_events('tweets.jsonl')",
        peer=Peer("pandas", "pandas", "peers.read_tweets()"),
    ),
    "entropy": Case(
        inputs.log,
        (20_000, 1_000_000),
        "events",
        None,
        "entropy(read_events('log.csv'))",
        _ENTROPY,
        Peer("NetworkX", "networkx", "peers.entropy_by_window()"),
    ),
    "Node2Vec": Case(
        inputs.log,
        (5000, 50_000),
        "events",
        None,
        "Node2Vec().fit(read_events('log.csv'))",
        peer=Peer("PecanPy", "pecanpy", "peers.node_vectors()"),
    ),
    "features": _stage("features", "ingest", "features()"),
    "train": _stage("train", "features", "train(examples=5000)", " --examples 5000"),
    "evaluate": _stage("evaluate", "train", "evaluate()"),
    "report": _stage("report", "evaluate", "report()"),
    "predict node": _on_a_run("predict run --node user_7", "model.top_links(node='user_7')"),
    "predict pairs": _on_a_run("predict run --pairs pairs.csv", "model.predict('pairs.csv')"),
    "predict top": _on_a_run("predict run --top 100", "model.top_links(100)"),
    "predict activity": _on_a_run("predict run --activity", "LinkPredictor.load('run').activity()"),
    "export": _on_a_run("export run entropy --out entropy.parquet", "model.export('entropy')"),
    "rank": _on_a_run("rank run", "rank('run')"),
    "sweep": _on_a_run(
        "sweep run --alpha 0.6,2 --seeds 1",
        "sweep('log.csv', alpha=[0.6, 2], seeds=1, examples=5000)",
        (20_000,),
    ),
    "experiment": _on_a_run(
        "experiment run ablation --seeds 1",
        "experiment('log.csv', 'ablation', seeds=1, examples=5000)",
        (20_000,),
    ),
    "benchmark": _on_a_run("benchmark log.csv", "benchmark('log.csv')", (20_000,)),
    "update": _on_a_run("update run today.csv", "model.update('today.csv').undo_update()"),
    "brief": Case(
        inputs.cascades,
        (200, 5000),
        "cascades",
        "brief history.csv --live live.csv",
        "brief('history.csv', live='live.csv')",
    ),
    "size": _live("size", "SizePredictor"),
    "next": _live("next", "NextUserPredictor"),
    "curve": Case(
        inputs.curves,
        (1, 200),
        "curves",
        "curve curves.csv --model sfi",
        "CurveFitter(model='sfi').fit('curves.csv')",
        peer=Peer("SciPy", "scipy", "peers.fit_curves()"),
    ),
    "curve, PINN": Case(
        inputs.curves,
        (1,),
        "curves",
        "curve curves.csv --model sfi --method pinn",
        "CurveFitter(model='sfi', method='pinn').fit('curves.csv')",
    ),
    "bursts": Case(
        inputs.outbreaks,
        (30, 10_000),
        "series",
        "bursts series.csv",
        "find_bursts('series.csv')",
        peer=Peer("SciPy", "scipy", "peers.fit_bursts()"),
    ),
    "influence": Case(
        inputs.outbreaks,
        (30, 10_000),
        "rumors",
        "influence series.csv --items items.csv",
        "InfluencePredictor().fit('series.csv', 'items.csv')",
    ),
    "simulate IC": _simulation("ic", {"runs": 5000, "probability": 0.05}),
    "simulate LT": _simulation("lt", {"runs": 5000}),
    "simulate UAPE": _simulation("uape", {"runs": 200}),
    "intervene": Case(
        inputs.graph,
        (1000, 30_000),
        "nodes",
        "intervene graph.csv --seeds seeds.csv",
        "Contagion().fit('graph.csv').intervene('seeds.csv')",
    ),
    "trends": Case(
        inputs.searches,
        (4, 48),
        "places",
        "trends searches.parquet --horizon 52",
        "TrendForecaster(horizon=52).fit('searches.parquet')",
        peer=Peer("statsmodels", "statsmodels", "peers.smooth_trends()"),
    ),
}
