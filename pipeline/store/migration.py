"""Opening runs of format 1 (releases 0.1 and 0.2) and 2 (0.3). Nothing here may ever change."""

import numpy as np

from spreadcast.graphs.schedule import Schedule
from spreadcast.graphs.temporal import TemporalGraph
from spreadcast.models.links.settings import LinkSettings
from spreadcast.pipeline.store.manifest import Manifest, Record
from spreadcast.pipeline.store.memory import Store

_DEFAULTS_NOW_LEFT_OPEN = {"walks": 10, "length": 80}

# Format 1 knew its columns by position. These are their names, in that order.
_SUMS = [
    *(f"events_{scale}" for scale in ("0.00195312", "0.015625", "0.125", "1", "4", "32")),
    *(f"spells_{scale}" for scale in (1, 4, 16)),
]
_NODE_SUMS = [*_SUMS, "partners_1", "partners_8", "partners_inf", "replies_16"]
_TIMING = ["count", "last", "previous", "first", "season"]
_NODE_HISTORY = [
    f"{side}_{name}" for side in ("sent", "received") for name in (*_NODE_SUMS, *_TIMING)
]
_PAIR_HISTORY = [
    *(
        f"{way}_{name}"
        for way in ("forward", "reverse")
        for name in (*_SUMS, *_TIMING, "source_rank", "target_rank")
    ),
    *("forward_path", "backward_path", "shared_targets", "shared_sources", "two_step_walk"),
    *("same_time_contacts", "three_step_walk", "three_step_paths", "common_neighbours"),
    *("resource_allocation", "jaccard", "is_self"),
    *(f"{end}_{name}" for end in ("source", "target") for name in _NODE_HISTORY),
    *("log_trend", "log_season"),
]


def from_format_1(manifest: Manifest) -> Manifest:
    """The same run, with its model described in full. No file but the manifest changes."""
    settings = dict(manifest.settings)
    for name, default in _DEFAULTS_NOW_LEFT_OPEN.items():
        if settings.get(name) == default:
            settings[name] = None
    for name in ("window", "stride"):
        if isinstance(settings.get(name), int | float):
            settings[name] = f"{settings[name]}s"
    store = Store(Manifest(settings, manifest.stages))
    parsed = store.settings
    if ingested := store.record("ingest"):
        Schedule(**ingested["schedule"])  # without a checksum, only its shape can show damage
    for stage in ("ingest", "update"):
        if record := store.record(stage):
            record["guessed_present"] = True
    if record := store.record("embeddings"):
        record["settings"] = settings
    if record := store.record("train"):
        record["settings"] = settings
        record["trained_on"] = store.require("ingest")
        record["recipe"] = _recipe(parsed)
        record["intercepts"] = {"evaluated": 0.0, "final": 0.0}  # they are in the weights
    return store.manifest


def walks_of(record: Record) -> int:
    """The budget with which a model's Node2Vec checkpoints come out the same when fitted again."""
    return record.get("most_walks", _DEFAULTS_NOW_LEFT_OPEN["walks"])


def guessed_present(graph: TemporalGraph) -> float:
    """The present as format 1 took it: before a few last events that came after a silence."""
    time = graph.time
    few = min(max(3, int(0.002 * len(time))), (len(time) - 1) // 10)
    high = len(time) - 1 - few
    length = time[high] - time[few]
    far = np.flatnonzero(np.diff(time[high:]) > (3 * length or np.inf))
    last = high + far[0] if len(far) else len(time) - 1
    gaps = np.diff(time[max(graph.events_before(graph.span[0]), last - 100_000) : last + 1])
    if len(gaps) > 100 and (usual := max(gaps[:-3].max(), length / 1000)):
        silences = np.flatnonzero(gaps[-3:] > 10 * usual)
        last -= 3 - silences[0] if len(silences) else 0
    return float(time[last]) + graph.resolution


def _recipe(settings: LinkSettings) -> dict[str, object]:
    of_nodes = {
        "degree": ["degree"],
        "pagerank": ["pagerank"],
        "lne": ["lne"],
        "dtwre": ["node_dtwre", "graph_dtwre"],
        "node2vec": [f"node2vec_{n}" for n in range(settings.dimensions)],
        "history": _NODE_HISTORY,
    }
    inputs = settings.groups
    of_pairs = list(_PAIR_HISTORY) if "history" in inputs else []
    if of_pairs and "node2vec" in inputs:
        of_pairs.append("node2vec_cosine")
    return {
        "node_columns": [name for group in of_nodes if group in inputs for name in of_nodes[group]],
        "pair_columns": of_pairs,
        "layers": settings.effective("layers"),
        "neighbours": settings.neighbours,
    }
