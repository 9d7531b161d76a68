"""What pretrained models read in a rumor's text. They are never trained here."""

from collections.abc import Iterator
from importlib.util import find_spec
from typing import Any

import numpy as np
import pandas as pd

from spreadcast.dynamics.bursts.settings import InfluenceSettings
from spreadcast.tables.errors import InputError, notices
from spreadcast.tables.extras import import_extra
from spreadcast.tables.parallel import shards

_ENTITIES = ("PER", "ORG", "LOC")
_READERS = {
    "text_model": "AutoModel",
    "entity_model": "AutoModelForTokenClassification",
    "sentiment_model": "AutoModelForSequenceClassification",
}


def usable_models(settings: InfluenceSettings) -> dict[str, str]:
    """The models to use. A default that cannot be had is left out with a notice."""
    wanted = {
        role: name for role in _READERS if (name := getattr(settings, role)).lower() != "none"
    }
    chosen = {role for role, name in wanted.items() if name != getattr(InfluenceSettings(), role)}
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
        tokenizer, model = _load(role, name)
        labels = [label.upper() for _, label in sorted(model.config.id2label.items())]
        outputs = _outputs(texts, tokenizer, model)
        if role == "text_model":
            vectors = np.vstack(
                [
                    (out * mask[..., None]).sum(1) / mask.sum(1, keepdims=True)
                    for out, mask in outputs
                ]
            )
        elif role == "entity_model":
            kinds = np.array([[kind in label for kind in _ENTITIES] for label in labels])
            found = np.vstack(
                [(kinds[out.argmax(2)] * mask[..., None]).max(1) for out, mask in outputs]
            )
            flags |= dict(zip(_ENTITIES, found.T, strict=True))
        else:
            signs = np.array([("POS" in label) - ("NEG" in label) for label in labels])
            odds = np.exp(np.vstack([out for out, _ in outputs]))
            flags["sentiment"] = (
                odds @ (signs if signs.any() else np.linspace(-1, 1, len(labels))) / odds.sum(1)
            )
    return pd.DataFrame(flags, index=range(len(texts)), dtype=float), vectors


_loaded: dict[tuple[str, str], tuple[Any, Any]] = {}


def _load(role: str, name: str) -> tuple[Any, Any]:
    if (role, name) not in _loaded:
        transformers = import_extra("transformers", "text")
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        try:
            model = getattr(transformers, _READERS[role]).from_pretrained(
                name, use_safetensors=True
            )
            _loaded[role, name] = transformers.AutoTokenizer.from_pretrained(name), model.eval()
        except (OSError, ValueError) as error:
            raise InputError(
                f"The model {name!r} cannot be loaded: {str(error).splitlines()[0]}"
            ) from None
    return _loaded[role, name]


def _outputs(
    texts: list[str], tokenizer: Any, model: Any
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    import torch

    for batch in shards(len(texts), 32):
        tokens = tokenizer(
            texts[batch], padding=True, truncation=True, max_length=128, return_tensors="pt"
        )
        with torch.no_grad():
            output = model(**tokens)[0]
        yield output.float().numpy(), tokens["attention_mask"].float().numpy()
