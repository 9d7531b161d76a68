"""What pretrained models read in a rumor's text. They are never trained here."""

from collections.abc import Collection
from importlib.util import find_spec
from typing import Any

import numpy as np
import pandas as pd

from spreadcast.core.errors import InputError, notices
from spreadcast.core.settings import option_name
from spreadcast.dynamics.bursts.settings import InfluenceSettings
from spreadcast.features.text import Pretrained, load_pretrained

_ENTITIES = ("PER", "ORG", "LOC")
_READERS = {
    "text_model": "AutoModel",
    "entity_model": "AutoModelForTokenClassification",
    "sentiment_model": "AutoModelForSequenceClassification",
}


def usable_models(settings: InfluenceSettings) -> dict[str, str]:
    """The models to use. A default that cannot be had is left out with a notice."""
    named = {role: getattr(settings, role) for role in _READERS}
    wanted = {role: name for role, name in named.items() if name.lower() != "none"}
    chosen = {role for role, name in wanted.items() if name != getattr(InfluenceSettings, role)}
    if wanted and not chosen and not find_spec("transformers"):
        notices.warning("The extra `text` is not installed, so only numeric features are used.")
        return {}
    for role, name in list(wanted.items()):
        try:
            _load(role, name)
        except InputError as error:
            if role in chosen:
                raise
            notices.warning(f"{error} Going on without it.")
            del wanted[role]
    return wanted


def read_texts(texts: list[str], models: dict[str, str]) -> tuple[pd.DataFrame, np.ndarray]:
    """Entity flags and sentiment, and the encoder's mean vector of each text."""
    flags: dict[str, np.ndarray] = {}
    vectors = np.zeros((len(texts), 0), np.float32)
    for role, name in models.items():
        pretrained = _load(role, name)
        labels = [label.upper() for _, label in sorted(pretrained.model.config.id2label.items())]
        outputs = pretrained.outputs(texts)
        if role == "text_model":
            vectors = pretrained.mean_vectors(texts)
        elif role == "entity_model":
            kinds = np.array([[kind in label for kind in _ENTITIES] for label in labels])
            found = np.vstack([(kinds[out.argmax(2)] * mask).max(1) for out, mask in outputs])
            flags |= dict(zip(_ENTITIES, found.T, strict=True))
        else:
            signs = np.array([("POS" in label) - ("NEG" in label) for label in labels])
            odds = np.exp(np.vstack([out for out, _ in outputs]))
            moods = signs if signs.any() else np.linspace(-1, 1, len(labels))
            flags["sentiment"] = odds @ moods / odds.sum(1)
    return pd.DataFrame(flags, index=range(len(texts)), dtype=float), vectors


def _load(role: str, name: str) -> Pretrained:
    pretrained = load_pretrained(name, _READERS[role])
    _check_trained(role, name, pretrained.model, pretrained.untrained)
    return pretrained


def _check_trained(role: str, name: str, model: Any, missing: Collection[str]) -> None:
    """Refuse a model that was not trained for its role: what it lacks would be drawn at random."""
    # The text vectors are taken before the pooler, which many encoders leave out.
    lacking = sorted(key for key in missing if role != "text_model" or "pooler" not in key)
    labels = [label.upper() for label in model.config.id2label.values()]
    names_entities = any(kind in label for kind in _ENTITIES for label in labels)
    if lacking:
        cause = f"it has no trained weights for {lacking[0]}"
    elif role == "entity_model" and not names_entities:
        cause = f"its labels name none of {', '.join(_ENTITIES)}"
    elif role == "sentiment_model" and names_entities and any("-" in label for label in labels):
        cause = "its labels are kinds of entity"
    else:
        return
    raise InputError(
        f"{option_name(role)} {name!r} was not trained for that: {cause}. "
        "Name a model that was, or none."
    )
