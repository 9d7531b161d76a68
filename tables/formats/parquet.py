"""A Parquet file, or a folder of them as Spark, Hive and Dask write it."""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
from pyarrow.parquet import ParquetFile

from spreadcast.core import limits
from spreadcast.core.errors import InputError, NoRows
from spreadcast.tables.formats.typed import plain_columns, typed_table, with_periods_as_dates
from spreadcast.tables.joining import one_table, require_alike
from spreadcast.tables.table import Table

_TRANSACTION_LOGS = {"_delta_log": "Delta Lake", ".hoodie": "Hudi", "metadata": "Iceberg"}
_NO_KEY = "__HIVE_DEFAULT_PARTITION__"
PARQUET_ENDINGS = (".parquet", ".pq")
_MAGIC = b"PAR1"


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


def is_parquet(path: Path) -> bool:
    """Whether this is a Parquet file, or a folder that holds one. Hive's have no ending."""
    for file in path.rglob("*") if path.is_dir() else [path]:
        if file.suffix.lower() in PARQUET_ENDINGS and file.is_file():
            return file != path or file.stat().st_size > 0
        if file != path and not file.suffix and file.is_file():
            with file.open("rb") as content:
                if content.read(len(_MAGIC)) == _MAGIC:
                    return True
    return False


def read_parquet(path: Path, shard: slice, known_names: Collection[str]) -> Table:
    """Columns are matched by name. One whose type differs between files is read as text."""
    tables = []
    for file in parquet_files(path)[shard]:
        with suppress(NoRows):
            tables.append(read_parquet_file(str(file), file, _hive_keys(file, path)))
    if not tables:
        raise NoRows(f"{path} is empty.")
    require_alike(tables, known_names)
    return one_table(str(path), tables)


def _is_transaction_log(folder: Path) -> bool:
    return folder.name != "metadata" or any(folder.glob("*.metadata.json"))


def read_parquet_file(origin: str, file: Any, keys: dict[str, str | None] | None = None) -> Table:
    """From a path or a buffer. Each of the `keys` is a further column of one value."""
    try:
        with ParquetFile(
            file, coerce_int96_timestamp_unit="us", page_checksum_verification=True
        ) as opened:
            rows = opened.metadata.num_rows
            limits.enforce(rows, limits.ROWS, f"{origin}: the row count", "Split the file.")
            table = opened.read()
            instants = {leaf.path for leaf in opened.schema if leaf.physical_type == "INT96"}
        table.validate(full=True)
    except (OSError, UnicodeError, pa.ArrowException) as error:
        cause = " ".join(str(error).split())[:200]
        raise InputError(
            f"{origin} cannot be read as Parquet ({cause}). Copy or export it again."
        ) from None
    columns = {
        key: pa.chunked_array([pa.repeat(pa.scalar(value, pa.string()), len(table))])
        for key, value in (keys or {}).items()
    }
    own: dict[str, pa.ChunkedArray] = {}
    for field, stored in zip(table.schema, table.columns, strict=True):
        for name, column in plain_columns(field.name, with_periods_as_dates(field, stored)):
            if name in own:
                raise InputError(f"{origin} has two columns named {name!r}. Rename one.")
            # Spark's INT96 names no zone, but is always UTC.
            own[name] = column.cast(pa.timestamp("us", "UTC")) if name in instants else column
    own |= {key: column for key, column in columns.items() if key not in own}
    return typed_table(origin, list(own.items()), "parquet")


def _hive_keys(file: Path, folder: Path) -> dict[str, str | None]:
    """The keys in a path such as `user=007/part-0.parquet`. They are text, as ids are."""
    steps = [step.partition("=") for step in file.relative_to(folder).parts[:-1]]
    return {
        unquote(key): None if value == _NO_KEY else unquote(value)
        for key, equals, value in steps
        if equals
    }
