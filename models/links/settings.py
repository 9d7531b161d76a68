"""Settings of the link model."""

from dataclasses import dataclass
from typing import Any

from spreadcast.core.errors import InputError
from spreadcast.core.settings import Settings, setting
from spreadcast.features.settings import FeatureSettings
from spreadcast.graphs.settings import WindowSettings

INPUTS = (
    "degree",
    "pagerank",
    "lne",
    "dtwre",
    "node2vec",
    "history",
    "types",
    "values",
    "attributes",
)
_EXAMPLES_AN_EVENT = 0.7
_FEWEST_EXAMPLES = 40_000
_MOST_EXAMPLES = 120_000

# Each `--model`: its `LinkModel` class, and the defaults that depend on it.
MODELS: dict[str, dict[str, Any]] = {
    "paper": {
        "class": "spreadcast.models.links.graphsage:GraphSage",
        "inputs": "lne,dtwre,node2vec",
        "layers": 2,
        "negative_ratio": 0.75,
        "hard_negatives": False,
        "epochs": 100,
    },
    "full": {
        "class": "spreadcast.models.links.graphsage:GraphSage",
        "inputs": "lne,dtwre,node2vec,history,types,values,attributes",
        "layers": 1,
        "negative_ratio": 3,
        "hard_negatives": True,
        "epochs": 2,
    },
}


@dataclass(frozen=True, kw_only=True)
class TrainSettings(Settings):
    model: str = setting(
        "full",
        "paper takes only the paper's features; full adds history features and hard negatives.",
        choices=MODELS.keys(),
    )
    link_type: str | None = setting(
        None, "The types of event to forecast, with commas between. The others are context."
    )
    inputs: str | None = setting(
        None,
        f"Feature groups in place of the model's own, from {', '.join(INPUTS)} and attribute:NAME.",
    )
    layers: int | None = setting(
        None, "GraphSAGE layers: 1 for full, 2 for paper.", least=0, most=8
    )
    neighbours: int = setting(
        10, "Latest neighbours that a GraphSAGE layer samples.", least=1, most=1000
    )
    negative_ratio: float | None = setting(
        None,
        "Negatives for each positive in training: 3 for full, 0.75 for paper.",
        above=0,
        most=1000,
    )
    examples: int | None = setting(
        None,
        "Limit on the links to train on: 40,000 to 120,000, by the length of the log.",
        least=100,
        most=100_000_000,
    )
    epochs: int | None = setting(
        None, "Limit on the passes: 2 for full, 100 for paper.", least=1, most=100_000
    )
    augment: bool = setting(False, "Add 5% and drop 2% of nodes and edges in training windows.")
    device: str = setting("cpu", "Where torch trains: cpu, cuda, cuda:1, mps or auto.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.link_type, str | None):
            raise InputError(
                f"--link-type must be text, such as 'buy,cart', not {self.link_type!r}."
            )
        if unknown := {word for word in self.groups if not word.startswith("attribute:")} - set(
            INPUTS
        ):
            raise InputError(f"--inputs has {min(unknown)!r}. Choose from {', '.join(INPUTS)}.")

    @property
    def preset(self) -> dict[str, Any]:
        """The defaults that depend on the model."""
        return MODELS[self.model]

    def effective(self, name: str) -> float:
        """A setting whose default depends on the model."""
        value = getattr(self, name)
        return self.preset[name] if value is None else value

    def example_budget(self, events: int) -> int:
        usual = min(max(_EXAMPLES_AN_EVENT * events, _FEWEST_EXAMPLES), _MOST_EXAMPLES)
        return self.examples or int(usual)

    @property
    def groups(self) -> tuple[str, ...]:
        return tuple(name.strip().lower() for name in str(self.effective("inputs")).split(","))


@dataclass(frozen=True, kw_only=True)
class LinkSettings(TrainSettings, FeatureSettings, WindowSettings):
    pass


@dataclass(frozen=True, kw_only=True)
class ProtocolSettings(Settings):
    protocol: str = setting(
        "dyglib",
        "dyglib gives AUC and AP for three kinds of negative; ranking gives MRR among 100 targets, "
        "and tgb among all.",
        choices=("dyglib", "ranking", "tgb"),
    )
    seeds: int = setting(1, "Fits to average. Papers use five.", least=1, most=1000)
    train_negatives: str = setting(
        "random",
        "Published models train on random negatives; mixed adds historical ones.",
        choices=("random", "mixed"),
    )
