"""A Parquet file, or a folder of them as Spark, Hive and Dask write it."""

from collections.abc import Collection
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa
from pyarrow.parquet import ParquetFile

from spreadcast.core import limits
from spreadcast.core.errors import InputError
from spreadcast.tables.columns import plain_name
from spreadcast.tables.formats.typed import plain_columns, typed_table, with_periods_as_dates
from spreadcast.tables.table import Table

_TRANSACTION_LOGS = {"_delta_log": "Delta Lake", ".hoodie": "Hudi", "metadata": "Iceberg"}
_NO_KEY = "__HIVE_DEFAULT_PARTITION__"

Columns = dict[str, pa.ChunkedArray]


def parquet_files(path: Path) -> list[Path]:
    """The file itself, or a folder's files less the hidden ones and markers such as _SUCCESS."""
    if not path.is_dir():
        return [path]
    files = sorted(
        file
        for file in path.rglob("*")
        if file.is_file()
        and not any(p.startswith(("_", ".")) for p in file.relative_to(path).parts)
    )
    for folder in {parent for file in files for parent in file.resolve().parents}:
        for log, kind in _TRANSACTION_LOGS.items():
            if (folder / log).is_dir() and _is_transaction_log(folder / log):
                raise InputError(
                    f"{folder} is a {kind} table, whose folder also keeps replaced and deleted "
                    "rows. Export its current version as plain Parquet, and give that."
                )
    if not files:
        raise InputError(f"{path} holds no Parquet file. Name a table, or a folder of such files.")
    return files


def read_parquet(path: Path, shard: slice, known_names: Collection[str]) -> Table:
    """Columns are matched by name. One whose type differs between files is read as text."""
    files = parquet_files(path)[shard]
    parts = {file: _read_file(file, path) for file in files}
    parts = {file: part for file, part in parts.items() if _length(part)}
    names = dict.fromkeys(name for part in parts.values() for name in part)
    for file, part in parts.items():
        if missing := [n for n in names if n not in part and plain_name(n) in known_names]:
            raise InputError(
                f"{file} has no column {missing[0]!r}, as other files of {path} have. "
                "Give all files the same columns."
            )
    columns = [(name, _joined(name, list(parts.values()))) for name in names]
    return typed_table(str(path), columns, "parquet")


def _is_transaction_log(folder: Path) -> bool:
    return folder.name != "metadata" or any(folder.glob("*.metadata.json"))


def _read_file(file: Path, folder: Path) -> Columns:
    try:
        with ParquetFile(
            file, coerce_int96_timestamp_unit="us", page_checksum_verification=True
        ) as opened:
            rows = opened.metadata.num_rows
            limits.enforce(rows, limits.ROWS, f"{file}: the row count", "Split the file.")
            table = opened.read()
            instants = {leaf.path for leaf in opened.schema if leaf.physical_type == "INT96"}
        table.validate(full=True)
    except (OSError, UnicodeError, pa.ArrowException) as error:
        cause = " ".join(str(error).split())[:200]
        raise InputError(
            f"{file} cannot be read as Parquet ({cause}). Copy or export it again."
        ) from None
    columns = {
        key: pa.chunked_array([pa.repeat(pa.scalar(value, pa.string()), len(table))])
        for key, value in _hive_keys(file, folder).items()
    }
    own: Columns = {}
    for field, stored in zip(table.schema, table.columns, strict=True):
        for name, column in plain_columns(field.name, with_periods_as_dates(field, stored)):
            if name in own:
                raise InputError(f"{file} has two columns named {name!r}. Rename one.")
            # Spark's INT96 names no zone, but is always UTC.
            own[name] = column.cast(pa.timestamp("us", "UTC")) if name in instants else column
    return own | {key: column for key, column in columns.items() if key not in own}


def _hive_keys(file: Path, folder: Path) -> dict[str, str | None]:
    """The keys in a path such as `user=007/part-0.parquet`. They are text, as ids are."""
    steps = [step.partition("=") for step in file.relative_to(folder).parts[:-1]]
    return {
        unquote(key): None if value == _NO_KEY else unquote(value)
        for key, equals, value in steps
        if equals
    }


def _length(part: Columns) -> int:
    return max(map(len, part.values()), default=0)


def _joined(name: str, parts: list[Columns]) -> pa.ChunkedArray:
    filled = [
        part[name] for part in parts if name in part and part[name].null_count < _length(part)
    ]
    kinds = {column.type for column in filled}
    kind = kinds.pop() if len(kinds) == 1 else pa.string()
    chunks = []
    for part in parts:
        column = part.get(name)
        if column is None or column.null_count == len(column):
            chunks.append(pa.nulls(_length(part), kind))
        elif column.type != kind and pa.types.is_nested(column.type):
            chunks.append(pa.array([None if c is None else str(c) for c in column.to_pylist()]))
        else:
            chunks += column.cast(kind).chunks
    return pa.chunked_array(chunks, kind)
