"""The sheet of a workbook that holds the table."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

from spreadcast.tables.columns import plain_name
from spreadcast.tables.errors import InputError
from spreadcast.tables.layout import HEAD_ROWS, Record, find_layout, table_of_records
from spreadcast.tables.table import Table, cell_text


def read_workbook(path: Path, known_names: Collection[str]) -> Table:
    from python_calamine import CalamineError, CalamineWorkbook

    sheets: dict[str, list[Record]] = {}
    try:
        workbook = CalamineWorkbook.from_path(str(path))
        for name in workbook.sheet_names:
            rows = workbook.get_sheet_by_name(name, load_merged_cells=False).to_python(False)
            sheets[name] = [(n, [_sheet_text(c) for c in row]) for n, row in enumerate(rows, 1)]
    except CalamineError as error:
        raise InputError(f"{path} cannot be read: {error}") from None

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
    return table_of_records(str(path), sheets[best[0]], layout, "row")


def _sheet_text(value: Any) -> str:
    # A sheet keeps 15 digits. Spelled this way, a longer number is refused as an id.
    is_rounded = isinstance(value, float | int) and abs(value) >= 1e15
    return f"{value:.15E}" if is_rounded else cell_text(value)
