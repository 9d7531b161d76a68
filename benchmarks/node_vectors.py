"""Node2Vec beside fastnode2vec and PecanPy: equal walks, two cores, and AUC on held-out edges.

Usage: python benchmarks/node_vectors.py PEER_PYTHON [EVENTS...]
PEER_PYTHON is an environment with `pip install fastnode2vec pecanpy 'numpy<2'`.
"""

import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

SIZE, WALKS, LENGTH, CONTEXT, CORES = 64, 10, 80, 10, 2


def ours(edges: np.ndarray, p: float, q: float, _: Path) -> dict[int, np.ndarray]:
    import networkx

    from spreadcast import Node2Vec

    model = Node2Vec(dimensions=SIZE, walks=WALKS, length=LENGTH, context=CONTEXT, p=p, q=q)
    table = model.fit(networkx.Graph(edges.tolist())).embedding_
    return dict(zip(table.index, table.to_numpy(), strict=True))


def fastnode2vec(edges: np.ndarray, p: float, q: float, _: Path) -> dict[int, np.ndarray]:
    from fastnode2vec import Graph, Node2Vec

    graph = Graph(edges.astype(str).tolist(), directed=False, weighted=False, verbose=False)
    model = Node2Vec(graph, dim=SIZE, walk_length=LENGTH, window=CONTEXT, p=p, q=q, workers=CORES)
    model.train(epochs=WALKS, verbose=False)
    return {int(node): model.wv[node] for node in model.wv.index_to_key}


def pecanpy(edges: np.ndarray, p: float, q: float, folder: Path) -> dict[int, np.ndarray]:
    from pecanpy.pecanpy import FirstOrderUnweighted, SparseOTF

    np.savetxt(folder / "edges.tsv", edges, "%d", "\t")
    graph = (FirstOrderUnweighted if p == q == 1 else SparseOTF)(p=p, q=q, workers=CORES)
    graph.read_edg(str(folder / "edges.tsv"), weighted=False, directed=False)
    vectors = graph.embed(dim=SIZE, num_walks=WALKS, walk_length=LENGTH, window_size=CONTEXT)
    return dict(zip(map(int, graph.nodes), vectors, strict=True))


def fit(name: str, folder: Path, p: float, q: float) -> None:
    tool, edges = globals()[name], np.load(folder / "edges.npy")
    tool(edges[:200], p, q, folder)  # compiles
    began = time.perf_counter()
    vectors = tool(edges, p, q, folder)
    seconds = time.perf_counter() - began
    np.savez(folder / name, seconds=seconds, nodes=list(vectors), vectors=list(vectors.values()))


def compare(peer_python: str, events: str | None, folder: Path) -> None:
    from sklearn.linear_model import LogisticRegression
    from sklearn.metrics import roc_auc_score
    from sklearn.model_selection import cross_val_score

    from spreadcast import read_events, sample_events

    graph, rng = read_events(events) if events else sample_events(), np.random.default_rng(0)
    edges = rng.permutation(
        np.unique(np.sort(np.column_stack([graph.source, graph.target])), axis=0)
    )
    test, train = np.split(edges, [len(edges) // 10])
    test = test[np.isin(test, train).all(axis=1)]
    pairs = np.vstack([test, rng.choice(np.unique(train), test.shape)])
    np.save(folder / "edges.npy", train)
    for p, q in ((1.0, 1.0), (0.5, 2.0)):
        for name in ("ours", "fastnode2vec", "pecanpy"):
            python = sys.executable if name == "ours" else peer_python
            subprocess.run([python, __file__, "fit", name, folder, str(p), str(q)], check=True)
            result, vectors = np.load(folder / f"{name}.npz"), np.zeros((len(graph.ids), SIZE))
            vectors[result["nodes"]] = result["vectors"]
            label = np.arange(len(pairs)) < len(test)
            auc = cross_val_score(
                LogisticRegression(), vectors[pairs].prod(axis=1), label, scoring="roc_auc"
            )
            unit = vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9)
            cosine = roc_auc_score(label, unit[pairs].prod(axis=1).sum(axis=1))
            print(
                f"{graph}, p {p}, q {q}, {name}: {result['seconds']:.2f} s, "
                f"AUC {auc.mean():.3f} by a classifier, {cosine:.3f} by cosine",
                flush=True,
            )


if __name__ == "__main__":
    if sys.argv[1] == "fit":
        fit(sys.argv[2], Path(sys.argv[3]), *map(float, sys.argv[4:]))
    else:
        for events in sys.argv[2:] or [None]:
            with TemporaryDirectory() as folder:
                compare(sys.argv[1], events, Path(folder))
