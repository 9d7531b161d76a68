"""The one reader: any supported files, or an object in memory, as a Table."""

import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

from spreadcast.core.errors import InputError, NoRows, notices
from spreadcast.tables.exports.declaration import FILE_NAME, Export, recognised
from spreadcast.tables.formats.cascade_lines import read_cascade_lines
from spreadcast.tables.formats.delimited import read_delimited
from spreadcast.tables.formats.graph_files import XML_START, read_graph_file
from spreadcast.tables.formats.json_rows import JSON, JSON_START, Documents, records_at
from spreadcast.tables.formats.mbox import MBOX_START, read_mbox
from spreadcast.tables.formats.packed import File, open_files
from spreadcast.tables.formats.parquet import (
    PARQUET_ENDINGS,
    is_parquet,
    read_parquet,
    read_parquet_file,
)
from spreadcast.tables.formats.text import text_blocks, whole_text
from spreadcast.tables.formats.typed import is_frame, read_frame
from spreadcast.tables.formats.weibo import is_weibo_archive, read_weibo
from spreadcast.tables.formats.workbook import WORKBOOK_ENDINGS, read_workbook
from spreadcast.tables.joining import one_table, require_alike
from spreadcast.tables.settings import ReadSettings
from spreadcast.tables.table import Table


class Partition(NamedTuple):
    """Some of the files in a folder of Parquet files."""

    folder: Path
    files: slice


def read_table(data: Any, known_names: Collection[str], encoding: str, width: int = 2) -> Table:
    """Read a table that is no tool's export, as `Reader` does."""
    table, _ = Reader(known_names, ReadSettings(encoding=encoding), width).read(data)
    return table.checked()


@dataclass(frozen=True)
class Reader:
    """What is known of a table before it is opened."""

    known_names: Collection[str]  # by which the header and the sheet are found
    how: ReadSettings
    width: int = 2  # the fewest columns, by which the separator is found
    exports: Sequence[Export] = ()  # that it may be

    def read(self, data: Any) -> tuple[Table, Export | None]:
        """Read a DataFrame, "-", or one or more files, folders, globs or archives."""
        if is_frame(data):
            return self._with_export(read_frame(data))
        if isinstance(data, Partition):
            return self._with_export(read_parquet(*data, self.known_names))
        places = data if isinstance(data, list | tuple) and data else [data]
        if strange := [place for place in places if not isinstance(place, str | os.PathLike)]:
            raise InputError(f"Expected a path or a DataFrame, not {type(strange[0]).__name__}.")
        path = Path(places[0]).expanduser()
        if len(places) == 1 and is_parquet(path):
            return self.read(Partition(path, slice(None)))
        origin = str(path) if len(places) == 1 else f"{path} and {len(places) - 1:,} more"
        with open_files(places) as files:
            if is_weibo_archive(files):
                return read_weibo(origin, files), None
            if not files:
                raise InputError(f"{origin} holds no table. Name a table, or a folder of tables.")
            is_bundle = len(places) == 1 and path.exists()
            return self._read_files(origin, self._own_files(origin, files) if is_bundle else files)

    def _own_files(self, origin: str, files: list[File]) -> list[File]:
        """An export may come with files that hold no events, such as its list of users."""
        for export in self.exports:
            own = [file for file in files if export.owns(file.name)]
            if own and len(own) < len(files):
                others = [file.path.name for file in files if not export.owns(file.name)]
                notices.warning(
                    f"{origin} is laid out as {export.name} exports are, so {len(others):,} other "
                    f"files are passed over, such as {others[0]}."
                )
                return own
        return files

    def _read_files(self, origin: str, files: list[File]) -> tuple[Table, Export | None]:
        tables: list[Table] = []
        reader, export = self, None
        for file in files:
            try:
                table, own = reader._read_file(file)
            except NoRows:
                if len(files) == 1:
                    raise
                continue
            if tables and own is not export:
                kinds = [f"a {each.name} export" if each else "no export" for each in (own, export)]
                raise table.error(
                    f"it is {kinds[0]}, but {tables[0].origin} is {kinds[1]}. Name only files that "
                    "belong together."
                )
            if own and FILE_NAME in own.paths:
                name = pa.chunked_array([pa.repeat(file.name.stem, len(table))])
                table = replace(
                    table, names=[*table.names, FILE_NAME], columns=[*table.columns, name]
                )
            tables.append(table)
            export = own
            if export:
                reader = replace(self, exports=[export], how=replace(self.how, format=export.name))
        if not tables:
            raise NoRows(f"{origin} is empty.")
        if export is None or export.posts is None:
            # JSON leaves out a field that is empty throughout, so one file may well lack it.
            is_json = all(table.format == JSON for table in tables)
            require_alike(tables, () if is_json else self.known_names)
        return one_table(origin, tables), export

    def _read_file(self, file: File) -> tuple[Table, Export | None]:
        origin = file.origin
        with file.open() as content:
            start = content.peek()
            if not start:
                raise NoRows(f"{origin} is empty.")
            if file.name.suffix in PARQUET_ENDINGS:
                table = read_parquet_file(origin, pa.BufferReader(content.read()))
            elif file.name.suffix in WORKBOOK_ENDINGS:
                table = read_workbook(
                    file, content.read(), self.known_names, self.how.named_columns
                )
            elif XML_START.match(start):
                table = read_graph_file(origin, content)
            elif MBOX_START.match(start):
                table = read_mbox(origin, content)
            else:
                blocks = text_blocks(origin, content, self.how.encoding)
                first = next(blocks, b"")
                if JSON_START.match(first):
                    return self._read_json(
                        Documents(origin, chain([first], blocks)), str(file.name)
                    )
                text = whole_text(origin, chain([first], blocks))
                cascades = read_cascade_lines(origin, text, file.path.stem)
                table = cascades or read_delimited(origin, text, self.known_names, self.width)
        return self._with_export(table, str(file.name))

    def _read_json(self, documents: Documents, file_name: str) -> tuple[Table, Export | None]:
        try:
            chosen = records_at(self.how.records) if self.how.records else None
            export = recognised(
                self.exports,
                lambda export: documents.sample(chosen or export.unpack, export.telling_paths),
                is_named=self.how.format is not None,
                file_name=file_name,
            )
            if export is None:
                unpack = chosen or records_at(documents.sole_list(self.known_names))
                return documents.table(unpack), None
            paths = [*export.paths, *self.how.named_columns] if export.posts else None
            return documents.table(chosen or export.unpack, paths), export
        except RecursionError:
            raise InputError(
                f"{documents.origin}: the JSON is nested too deeply. Write flat objects."
            ) from None

    def _with_export(self, table: Table, file_name: str = "") -> tuple[Table, Export | None]:
        is_named = self.how.format is not None
        return table, recognised(self.exports, lambda _: table, is_named, file_name)
