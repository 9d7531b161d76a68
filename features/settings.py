"""Settings of the entropy and Node2Vec features."""

from dataclasses import dataclass

from spreadcast.core.settings import Seeded, Settings, setting

TEXT_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
USUAL_WALKS = 10
LINK_WALKS = 4  # more do not improve the link model's lists
USUAL_LENGTH = 80


@dataclass(frozen=True, kw_only=True)
class EntropySettings(Settings):
    alpha: float = setting(0.6, "Order of the Rényi entropy; 1 is Shannon's.", least=0)
    decay: float = setting(1.2, "λ: how fast earlier windows lose weight in DTWRE.", above=0)
    weights: str = setting(
        "degree", "What the entropy weighs neighbours by.", choices=("degree", "pagerank")
    )


@dataclass(frozen=True, kw_only=True)
class Node2VecSettings(Seeded):
    dimensions: int = setting(64, "Size of a Node2Vec vector.", least=1, most=4096)
    walks: int | None = setting(
        None,
        f"Random walks from each node: {USUAL_WALKS}, or up to {LINK_WALKS} for the link model.",
        least=1,
        most=10_000,
    )
    length: int | None = setting(
        None,
        f"Nodes in a walk: {USUAL_LENGTH}, or fewer for the link model of a large log.",
        least=2,
        most=100_000,
    )
    context: int = setting(10, "Skip-gram's reach on each side.", least=1, most=1000)
    p: float = setting(1.0, "Node2Vec's return parameter.", above=0)
    q: float = setting(1.0, "Node2Vec's in-out parameter.", above=0)
    backend: str = setting(
        "native", "dgl runs on DGL, NetworkX and the node2vec package.", choices=("native", "dgl")
    )


@dataclass(frozen=True, kw_only=True)
class FeatureSettings(Node2VecSettings, EntropySettings):
    pass
