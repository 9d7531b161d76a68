"""Writing files so that they are whole or absent, never half-written."""

import json
import math
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from spreadcast.tables.errors import InputError
from spreadcast.tables.formulas import escape_formulas

TABLE_ENDINGS = (".csv", ".tsv", ".parquet", ".json", ".jsonl")
UNFINISHED = ".unfinished-"
MANIFEST = "run.json"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A scratch file that takes the place of `path` once the block has finished."""
    scratch = path.with_name(f"{UNFINISHED}{uuid.uuid4().hex}")
    try:
        yield scratch
        flush_to_disk(scratch)
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def flush_to_disk(path: Path) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())


def check_destination(path: Path, endings: tuple[str, ...], inputs: list[Path]) -> None:
    """Refuse, before any work is done, an output that cannot or must not be written."""
    if path.suffix.lower() not in endings:
        raise InputError(f"{path}: the name must end in {', '.join(endings)}.")
    if not path.parent.is_dir() or path.is_dir():
        raise InputError(f"{path} is a folder, or is in a folder that does not exist.")
    for given in inputs:
        if path.exists() and given.exists() and (path.samefile(given) or _is_part(path, given)):
            raise InputError(f"{path} is an input, and would be overwritten. Choose another name.")


def _is_part(path: Path, folder: Path) -> bool:
    """Whether a file belongs to an input folder. A user's own files at the top of a run do not."""
    path, folder = path.resolve(), folder.resolve()
    is_loose = path.parent == folder and path.name != MANIFEST and (folder / MANIFEST).exists()
    return folder in path.parents and not is_loose


def write_table(frame: pd.DataFrame, path: Path) -> None:
    """Write in the format that the ending names. Only CSV and TSV escape formulas."""
    ending = path.suffix.lower()
    with replacing(path) as scratch:
        if ending == ".parquet":
            frame.to_parquet(scratch, index=False)
        elif ending == ".json":
            scratch.write_text(to_json(frame), "utf-8")
        elif ending == ".jsonl":
            scratch.write_text("".join(to_json(row) + "\n" for row in plain(frame)), "utf-8")
        else:
            escaped = {
                name: escape_formulas(pa.array(column, pa.string())).to_numpy(zero_copy_only=False)
                for name, column in frame.items()
                if pd.api.types.is_string_dtype(column)
            }
            separator = "\t" if ending == ".tsv" else ","
            frame.assign(**escaped).to_csv(scratch, sep=separator, index=False, lineterminator="\n")


def to_json(value: Any, indent: int | None = None, ascii: bool = False) -> str:
    return json.dumps(plain(value), ensure_ascii=ascii, allow_nan=False, indent=indent)


def plain(value: Any) -> Any:
    """Built-in types only: tables become rows, NaN null, and infinity the text "inf"."""
    if isinstance(value, pd.DataFrame):
        return plain(value.to_dict("records"))
    if isinstance(value, dict):
        return {str(key): plain(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [plain(inner) for inner in value]
    if isinstance(value, datetime | np.datetime64):
        return None if pd.isna(value) else pd.Timestamp(value).isoformat()
    if isinstance(value, np.generic):
        return plain(value.item())
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return value
