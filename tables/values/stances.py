"""The words that people use for an attitude."""

import numpy as np
import pyarrow as pa

from spreadcast.tables.columns import plain_name
from spreadcast.tables.table import Table, encode

STANCES = ("positive", "neutral", "negative")
POSITIVE, NEUTRAL, NEGATIVE = range(3)
_SPELLINGS = (
    "positive pos support supporting agree agreed for favor favour 支持",
    "neutral neu query querying comment commenting 中立",
    "negative neg deny denying disagree disagreed against oppose 反对",
)
_CODES = {word: code for code, words in enumerate(_SPELLINGS) for word in words.split()}
_CODES |= {"": -1, "unknown": -1}


def read_stances(table: Table, column: int) -> np.ndarray:
    """An index into STANCES for each row, or -1."""
    codes, words = encode(table.columns[column].cast(pa.string()))
    meanings = []
    for index, word in enumerate(words.to_pylist()):
        if (meaning := _CODES.get(word.strip() and (plain_name(word) or word))) is None:
            cause = f"the stance {word!r} is unknown. Use positive, neutral or negative."
            raise table.error(cause, int((codes == index).argmax()))
        meanings.append(meaning)
    return np.array([*meanings, -1], np.int32)[codes]
