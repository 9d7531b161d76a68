"""Any attribute's value as a short unit vector, so that a dot product tells how alike two are.

    a number     soft membership of five bands of its quantiles
    a category   one place of its own; among many, a random pattern of signs
    tags         the sum of their categories' vectors
    text         the encoder's vector, on its first principal components

A gap is all zeros.
"""

import hashlib
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import scipy

from spreadcast.core import limits
from spreadcast.core.errors import InputError, notices
from spreadcast.features.settings import TEXT_ENCODER
from spreadcast.features.text import load_pretrained
from spreadcast.features.vectors import unit
from spreadcast.graphs.keys import positions
from spreadcast.tables.attributes.kinds import DATE, NUMBER, TAG_MARK, TEXT, as_words
from spreadcast.tables.table import encode

_WIDTH = 24
_BANDS = np.linspace(0, 1, 5, dtype=np.float32)
_BAND_WIDTH = 0.2
_QUANTILES = np.linspace(0, 1, 33)


@dataclass(frozen=True)
class AttributeCode:
    """What was learned of one attribute from the training part's nodes."""

    name: str
    kind: str
    labels: list[str] = field(default_factory=list)  # of a few categories or tags
    encoder: str | None = None  # of text; without one, its words are tags
    arrays: dict[str, np.ndarray] = field(default_factory=dict)

    @classmethod
    def fit(cls, name: str, kind: str, training: pa.Array, every: pa.Array) -> Self:
        """Only `training` shapes the code. The texts of `every` row are encoded once, and kept."""
        if kind in (NUMBER, DATE):
            return cls(name, kind, arrays={"quantiles": np.quantile(training, _QUANTILES)})
        if kind == TEXT:
            try:
                return cls(
                    name, kind, encoder=TEXT_ENCODER, arrays=_fit_text(name, training, every)
                )
            except InputError as error:
                notices.warning(f"{error} So {name!r} is read as a list of words.")
                training = as_words(training)
        tags = pc.split_pattern(training, TAG_MARK).flatten().unique()
        return cls(name, kind, sorted(tags.to_pylist()) if len(tags) <= _WIDTH else [])

    @property
    def width(self) -> int:
        return len(_BANDS) if self.kind in (NUMBER, DATE) else len(self.labels) or _WIDTH

    @property
    def fingerprint(self) -> str:
        digest = hashlib.sha256(repr((self.name, self.kind, self.labels, self.encoder)).encode())
        for name in sorted(self.arrays):
            digest.update(self.arrays[name].tobytes())
        return digest.hexdigest()

    def vectors(self, values: pa.Array) -> np.ndarray:
        """A row for each value, none of which is a gap."""
        if self.kind in (NUMBER, DATE):
            return unit(self._bands(values.to_numpy()))
        codes, distinct = encode(values)
        if self.encoder:
            return unit(self._of_texts(distinct))[codes]
        return unit(self._of_tags(as_words(distinct) if self.kind == TEXT else distinct))[codes]

    def _bands(self, numbers: np.ndarray) -> np.ndarray:
        edges, place = np.unique(self.arrays["quantiles"], return_inverse=True)
        shares = np.bincount(place, _QUANTILES) / np.bincount(place)  # ties take their middle
        rank = np.interp(numbers, edges, shares).astype(np.float32)
        return np.exp(-(((rank[:, None] - _BANDS) / _BAND_WIDTH) ** 2) / 2)

    def _of_tags(self, cells: pa.Array) -> np.ndarray:
        lists = pc.split_pattern(cells.fill_null(""), TAG_MARK)
        places, tags = encode(lists.flatten())
        if self.labels:
            found = pc.index_in(tags, pa.array(self.labels)).fill_null(-1).to_numpy()
            patterns = found[:, None] == np.arange(len(self.labels))
        else:
            bits = _hashes(tags)[:, None] >> np.arange(_WIDTH, dtype=np.uint64) & np.uint64(1)
            patterns = 2.0 * bits - 1
        entries = np.ones(len(places), np.float32), places, lists.offsets.to_numpy()
        return scipy.sparse.csr_array(entries, shape=(len(cells), len(tags))) @ patterns.astype(
            np.float32
        )

    def _of_texts(self, texts: pa.Array) -> np.ndarray:
        found = positions(self.arrays["texts"], _hashes(texts))
        vectors = self.arrays["vectors"][found]
        if (found < 0).any():
            fresh = _encoded(str(self.encoder), texts.filter(found < 0))
            vectors[found < 0] = (fresh - self.arrays["mean"]) @ self.arrays["components"]
        return vectors


def _fit_text(name: str, training: pa.Array, every: pa.Array) -> dict[str, np.ndarray]:
    texts = every.unique()
    limits.enforce(len(texts), limits.TEXTS, f"The number of texts in {name!r}", "Leave it out.")
    texts = texts.take(np.argsort(_hashes(texts)))
    vectors = _encoded(TEXT_ENCODER, texts)
    known = vectors[pc.is_in(texts, training).to_numpy(zero_copy_only=False)]
    mean = known.mean(axis=0)
    _, directions = np.linalg.eigh((known - mean).T @ (known - mean))
    components = np.zeros((len(mean), _WIDTH), np.float32)
    components[:, : len(mean)] = directions[:, ::-1][:, :_WIDTH]
    reduced = (vectors - mean) @ components
    return {"texts": _hashes(texts), "vectors": reduced, "mean": mean, "components": components}


def _encoded(encoder: str, texts: pa.Array) -> np.ndarray:
    by_length = np.argsort(pc.utf8_length(texts).to_numpy(), kind="stable")  # batches pad less
    vectors = load_pretrained(encoder).mean_vectors(texts.take(by_length).to_pylist())
    return vectors[np.argsort(by_length)]


def _hashes(texts: pa.Array) -> np.ndarray:
    return pd.util.hash_array(texts.to_numpy(zero_copy_only=False), categorize=False)
