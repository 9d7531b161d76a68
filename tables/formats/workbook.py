"""The sheet of a workbook that holds the table."""

import zipfile
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook

from spreadcast.core.errors import InputError
from spreadcast.tables.columns import plain_name
from spreadcast.tables.formats.layout import HEAD_ROWS, Record, find_layout, table_of_records
from spreadcast.tables.formats.packed import open_zip
from spreadcast.tables.table import Table, cell_text


def read_workbook(path: Path, known_names: Collection[str]) -> Table:
    sheets: dict[str, list[Record]] = {}
    if zipfile.is_zipfile(path):
        with open_zip(path) as archive:
            # The library passes over a wrong checksum, and would give a sheet's first rows only.
            if damaged := archive.testzip():
                raise zipfile.BadZipFile(f"{damaged} is damaged")
    try:
        workbook = CalamineWorkbook.from_path(str(path))
        for name in workbook.sheet_names:
            rows = workbook.get_sheet_by_name(name, load_merged_cells=False).to_python(False)
            sheets[name] = [(n, [_sheet_text(c) for c in row]) for n, row in enumerate(rows, 1)]
    except CalamineError as error:
        raise OSError(error) from None
    if not sheets:
        raise OSError("it has no sheet")

    def names_found(records: list[Record]) -> int:
        rows = ({plain_name(cell) for cell in cells} for _, cells in records[:HEAD_ROWS])
        return max((len(row & set(known_names)) + 1 for row in rows), default=0)

    most = max(map(names_found, sheets.values()))
    best = [name for name, records in sheets.items() if names_found(records) == most]
    if len(best) > 1 and most:
        raise InputError(
            f"{path}: the sheets {', '.join(map(repr, best))} could each be the table. "
            "Save the one you mean as a file of its own."
        )
    layout = find_layout(str(path), sheets[best[0]][:HEAD_ROWS], known_names)
    return replace(table_of_records(str(path), sheets[best[0]], layout, "row"), format="workbook")


def _sheet_text(value: Any) -> str:
    # A sheet keeps 15 digits. Spelled this way, a longer number is refused as an id.
    is_rounded = isinstance(value, float | int) and abs(value) >= 1e15
    return f"{value:.15E}" if is_rounded else cell_text(value)
