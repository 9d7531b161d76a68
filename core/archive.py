"""A fitted estimator as one zip file of JSON, Parquet and NumPy arrays. Nothing is pickled."""

import io
import json
import zipfile
import zlib
from dataclasses import fields
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa

from spreadcast.core.errors import InputError
from spreadcast.core.files import replacing

FORMAT = 1
ENDING = ".spreadcast"
_INDEX = "model.json"
# Every part of a zip file has a checksum, so damage shows as one of these.
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError)


Learned = TypeVar("Learned")


class Stored:
    """Marks a dataclass that may be part of a saved model. No other class is ever made on load.

    Its name and its fields are the format: rename neither, and give a new field a default.
    """


def write_archive(path: Path, estimator: str, settings: dict[str, Any], learned: Any) -> None:
    """Save an estimator's settings, and the fields of the dataclass that it has learned."""
    if path.exists() and not is_saved_model(path):
        raise InputError(f"{path} exists and is not a saved model. Choose another name.")
    parts = {f"{spec.name}_": getattr(learned, spec.name) for spec in fields(learned)}
    with (
        replacing(path) as scratch,
        zipfile.ZipFile(scratch, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        index = {
            "spreadcast_model_format": FORMAT,
            "spreadcast_version": version("spreadcast"),
            "estimator": estimator,
            "settings": _pack(settings, archive),
            "learned": _pack(parts, archive),
        }
        archive.writestr(_INDEX, json.dumps(index))


def read_archive(
    path: Path, estimator: str, schema: type[Learned]
) -> tuple[dict[str, Any], Learned]:
    """What `write_archive` saved. A field that the file lacks takes its default in `schema`."""
    try:
        with zipfile.ZipFile(path) as archive:
            index = json.loads(archive.read(_INDEX))
            if index["spreadcast_model_format"] > FORMAT:
                raise ValueError("it was made by a later spreadcast")
            if index["estimator"] != estimator:
                raise ValueError(f"it holds a {index['estimator']}")
            parts = _unpack(index["learned"], archive)
            learned = schema(**{name.removesuffix("_"): part for name, part in parts.items()})
            return _unpack(index["settings"], archive), learned
    except (OSError, KeyError, ValueError, TypeError) as error:
        raise InputError(f"{path} cannot be loaded as a {estimator}: {error}.") from None
    except _DAMAGE as error:
        raise InputError(
            f"{path} is damaged, or is no saved model ({error}). Restore it from a backup, or fit "
            "the model again and save it."
        ) from None


def is_saved_model(path: Path) -> bool:
    """Whether a file is a saved model by its name, as a damaged one still is, or by its parts."""
    if not path.is_file():
        return False
    try:
        with zipfile.ZipFile(path) as archive:
            return _INDEX in archive.namelist() or path.suffix == ENDING
    except _DAMAGE:
        return path.suffix == ENDING


def _pack(value: Any, archive: zipfile.ZipFile) -> Any:
    if isinstance(value, Stored):
        parts = {spec.name: getattr(value, spec.name) for spec in fields(value)}  # type: ignore[arg-type]
        return {type(value).__name__: _pack(parts, archive)}
    if isinstance(value, dict):
        return {"dict": {key: _pack(inner, archive) for key, inner in value.items()}}
    if isinstance(value, list | tuple):
        return [_pack(inner, archive) for inner in value]
    if not isinstance(value, np.ndarray | pd.DataFrame | pa.Array):
        return value.item() if isinstance(value, np.generic) else value
    content = io.BytesIO()
    if isinstance(value, np.ndarray):
        kind, ending = "array", "npy"
        np.save(content, value, allow_pickle=False)
    else:
        kind, ending = "table" if isinstance(value, pd.DataFrame) else "texts", "parquet"
        (value if kind == "table" else value.to_pandas().to_frame("text")).to_parquet(content)
    name = f"{len(archive.namelist())}.{ending}"
    archive.writestr(name, content.getvalue())
    return {kind: name}


def _unpack(value: Any, archive: zipfile.ZipFile) -> Any:
    if isinstance(value, list):
        return [_unpack(inner, archive) for inner in value]
    if not isinstance(value, dict):
        return value
    ((kind, inner),) = value.items()
    if kind == "dict":
        return {key: _unpack(part, archive) for key, part in inner.items()}
    if kind == "array":
        return np.load(io.BytesIO(archive.read(inner)), allow_pickle=False)
    if kind in ("table", "texts"):
        table = pd.read_parquet(io.BytesIO(archive.read(inner)))
        return table if kind == "table" else pa.array(table.text.to_numpy(object), pa.string())
    return {stored.__name__: stored for stored in Stored.__subclasses__()}[kind](
        **_unpack(inner, archive)
    )
