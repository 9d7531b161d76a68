"""How a model's `Coding` is kept: as JSON, with its arrays as safetensors."""

import json
from pathlib import Path

import safetensors.numpy

from spreadcast.features.columns.attribute_codes import AttributeCode
from spreadcast.features.columns.coding import Coding

_CODING = "coding.json"
_ARRAYS = "coding.safetensors"


def write_coding(coding: Coding, folder: Path) -> None:
    codes = [vars(code) | {"arrays": list(code.arrays)} for code in coding.attributes]
    arrays = {
        f"{place}.{name}": array
        for place, code in enumerate(coding.attributes)
        for name, array in code.arrays.items()
    }
    (folder / _CODING).write_text(json.dumps(vars(coding) | {"attributes": codes}), "utf-8")
    (folder / _ARRAYS).write_bytes(safetensors.numpy.save(arrays))


def read_coding(folder: Path) -> Coding:
    """A model of format 1 or 2 has none, and reads none of the user's own columns."""
    if not (folder / _CODING).exists():
        return Coding()
    stored = json.loads((folder / _CODING).read_text("utf-8"))
    arrays = safetensors.numpy.load_file(folder / _ARRAYS)
    codes = [
        AttributeCode(
            **code | {"arrays": {name: arrays[f"{place}.{name}"] for name in code["arrays"]}}
        )
        for place, code in enumerate(stored["attributes"])
    ]
    return Coding(**stored | {"attributes": codes})
