"""Settings of the entropy and Node2Vec features."""

from dataclasses import dataclass

from spreadcast.tables.settings import Seeded, Settings, setting


@dataclass(frozen=True, kw_only=True)
class EntropySettings(Settings):
    alpha: float = setting(0.6, "Order of the Rényi entropy; 1 is Shannon's.", least=0)
    decay: float = setting(1.2, "λ: how fast earlier windows lose weight in DTWRE.", above=0)
    weights: str = setting(
        "degree", "What the entropy weighs neighbours by.", choices=("degree", "pagerank")
    )


@dataclass(frozen=True, kw_only=True)
class Node2VecSettings(Seeded):
    dimensions: int = setting(64, "Size of a Node2Vec vector.", least=1)
    walks: int = setting(10, "Random walks from each node.", least=1)
    length: int = setting(80, "Nodes in a walk.", least=2)
    context: int = setting(10, "Skip-gram's reach on each side.", least=1)
    p: float = setting(1.0, "Node2Vec's return parameter.", above=0)
    q: float = setting(1.0, "Node2Vec's in-out parameter.", above=0)
    backend: str = setting(
        "native", "dgl runs on DGL, NetworkX and the node2vec package.", choices=("native", "dgl")
    )


@dataclass(frozen=True, kw_only=True)
class FeatureSettings(Node2VecSettings, EntropySettings):
    pass
