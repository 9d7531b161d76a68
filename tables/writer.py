"""Writing files so that they are whole or absent, never half-written."""

from pathlib import Path

import pandas as pd
import pyarrow as pa

from spreadcast.core.errors import InputError
from spreadcast.core.files import MANIFEST, replacing
from spreadcast.core.json_text import plain, to_json
from spreadcast.tables.values.formulas import escape_formulas

TABLE_ENDINGS = (".csv", ".tsv", ".parquet", ".json", ".jsonl")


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
