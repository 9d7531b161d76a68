"""Pretrained models of text, from the extra `text`. They are never trained here."""

from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from spreadcast.core.errors import InputError
from spreadcast.core.extras import import_extra
from spreadcast.core.parallel import shards

_BATCH = 32  # texts
_MOST_TOKENS = 128  # of a text; a rumor or a profile is a sentence or two


class Pretrained(NamedTuple):
    tokenizer: Any
    model: Any
    untrained: list[str]  # the weights that the saved model lacked

    def outputs(self, texts: list[str]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For each batch, the model's output and a mask of (texts, tokens, 1)."""
        for batch in shards(len(texts), _BATCH):
            tokens = self.tokenizer(
                texts[batch],
                padding=True,
                truncation=True,
                max_length=_MOST_TOKENS,
                return_tensors="pt",
            )
            mask = tokens["attention_mask"][..., None]
            yield self.model(**tokens)[0].float().numpy(), mask.float().numpy()

    def mean_vectors(self, texts: list[str]) -> np.ndarray:
        """An encoder's output for each text, as the mean over its tokens."""
        return np.vstack([(out * mask).sum(1) / mask.sum(1) for out, mask in self.outputs(texts)])


@cache
def load_pretrained(name: str, reader: str = "AutoModel") -> Pretrained:
    """`reader` is the class of transformers that loads it."""
    transformers = import_extra("transformers", "text")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        model, loading = getattr(transformers, reader).from_pretrained(
            name, use_safetensors=True, output_loading_info=True
        )
        tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    except (OSError, ValueError, RuntimeError) as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"The model {name!r} cannot be loaded: {cause}") from None
    return Pretrained(tokenizer, model.eval().requires_grad_(False), list(loading["missing_keys"]))
