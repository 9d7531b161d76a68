"""The sheet of a workbook that holds the table."""

import io
import zipfile
from collections.abc import Collection
from dataclasses import replace
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook

from spreadcast.core.errors import InputError
from spreadcast.tables.columns import plain_name
from spreadcast.tables.formats.layout import HEAD_ROWS, Record, find_layout, table_of_records
from spreadcast.tables.formats.packed import File
from spreadcast.tables.table import Table, cell_text

WORKBOOK_ENDINGS = (".xlsx", ".xlsm", ".xls", ".ods")
_EMPTY = (-1, -1)  # the score of a sheet without rows


def read_workbook(
    file: File, content: bytes, known_names: Collection[str], chosen: Collection[str]
) -> Table:
    """The sheet with the most `chosen` columns, and of those with the most known ones."""
    path, wanted = file.origin, set(map(plain_name, chosen))
    sheets: dict[str, list[Record]] = {}
    if zipfile.is_zipfile(io.BytesIO(content)):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            file.expansion.add(sum(member.file_size for member in archive.infolist()))
            # The library passes over a wrong checksum, and would give a sheet's first rows only.
            if damaged := archive.testzip():
                raise zipfile.BadZipFile(f"{damaged} is damaged")
    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        for name in workbook.sheet_names:
            rows = workbook.get_sheet_by_name(name, load_merged_cells=False).to_python(False)
            sheets[name] = [(n, [_sheet_text(c) for c in row]) for n, row in enumerate(rows, 1)]
    except CalamineError as error:
        raise OSError(error) from None
    if not sheets:
        raise OSError("it has no sheet")

    def names_found(records: list[Record]) -> tuple[int, int]:
        rows = ({plain_name(cell) for cell in cells} for _, cells in records[:HEAD_ROWS])
        return max(
            ((len(row & wanted), len(row & set(known_names))) for row in rows), default=_EMPTY
        )

    most = max(map(names_found, sheets.values()))
    best = [name for name, records in sheets.items() if names_found(records) == most]
    if len(best) > 1 and most != _EMPTY:
        raise InputError(
            f"{path}: the sheets {', '.join(map(repr, best))} could each be the table. "
            "Name columns that only one has, or save it as a file of its own."
        )
    layout = find_layout(path, sheets[best[0]][:HEAD_ROWS], known_names)
    return replace(table_of_records(path, sheets[best[0]], layout, "row"), format="workbook")


def _sheet_text(value: Any) -> str:
    # A sheet keeps 15 digits. Spelled this way, a longer number is refused as an id.
    is_rounded = isinstance(value, float | int) and abs(value) >= 1e15
    return f"{value:.15E}" if is_rounded else cell_text(value)
