"""Values over time: a time column, columns of numbers, and columns that say whose they are."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from spreadcast.tables.cascades import NAMES as CASCADE_NAMES
from spreadcast.tables.columns import chosen_column, columns_named, find_column, listing, plain_name
from spreadcast.tables.errors import InputError
from spreadcast.tables.event_columns import USUAL_NAMES, time_column
from spreadcast.tables.ids import read_ids
from spreadcast.tables.numbers import is_numeric, read_numbers
from spreadcast.tables.reader import read_table
from spreadcast.tables.rows import only, without_notes
from spreadcast.tables.settings import ReadSettings
from spreadcast.tables.table import Table

PERIOD_NAMES = frozenset(
    [
        "minute",
        "minutes",
        "hour",
        "hours",
        "day",
        "days",
        "week",
        "weeks",
        "month",
        "months",
        "year",
        "period",
    ]
)
ID_NAMES = frozenset({"id", "series", "seriesid"}) | CASCADE_NAMES["cascade"]
# A table with one of these columns lists events, and its other numbers are not counts.
_EVENT_NAMES = USUAL_NAMES["source"] | USUAL_NAMES["target"] | CASCADE_NAMES["user"] | {"parent"}
VALUE_NAMES = frozenset(
    ["value", "volume", "count", "counts", "total", "hits", "interest", "mentions"]
)


@dataclass(frozen=True)
class Series:
    """`values` has a column for each series, and `keys` says whose each row is."""

    time: np.ndarray
    keys: pd.DataFrame
    values: pd.DataFrame
    places: pd.Series  # "file, line" is joined only for a message
    lines: np.ndarray
    calendar: bool

    def error(self, cause: str, row: int) -> InputError:
        return InputError(f"{self.places.iloc[row]} {self.lines[row]}: {cause}")

    def groups(self) -> list[tuple[tuple[str, ...], np.ndarray]]:
        """Each key, in order of appearance, with its rows in order of time."""
        if not len(self.keys.columns):
            return [((), np.argsort(self.time, kind="stable"))]
        group = (
            self.keys.groupby(list(self.keys.columns), sort=False, observed=True)
            .ngroup()
            .to_numpy()
        )
        order = np.lexsort((self.time, group))
        firsts = np.flatnonzero(np.diff(group[order], prepend=-1))
        keys = self.keys.iloc[order[firsts]].itertuples(index=False, name=None)
        return list(zip(keys, np.split(order, firsts[1:]), strict=True))


def read_series(
    data: Any,
    how: ReadSettings,
    roles: dict[str, str | Collection[str]],
    columns: Sequence[str] = (),
) -> list[Series]:
    """One Series for each input. A role is a chosen column, or the names that it usually has."""
    inputs = data if isinstance(data, list | tuple) else [data]
    known = USUAL_NAMES["time"].union(
        PERIOD_NAMES,
        VALUE_NAMES,
        *({plain_name(n)} if isinstance(n, str) else n for n in roles.values()),
    )
    frames = (
        item.to_frame(item.name or "count") if isinstance(item, pd.Series) else item
        for item in inputs
    )
    return [
        _series(
            only(without_notes(read_table(f, known, how.encoding, 1)), how.only),
            how,
            roles,
            columns,
        )
        for f in frames
    ]


def joined(parts: list[Series]) -> Series:
    """Files that continue each other. Columns are matched by name; one may be renamed."""
    first = parts[0]
    if len(parts) == 1:
        return first
    if len({(part.values.shape[1], tuple(part.keys), part.calendar) for part in parts}) > 1:
        raise InputError("The files must have the same columns, and the same kind of time.")
    values = [_in_order_of(part.values, parts[-1].values.columns) for part in parts]
    return replace(
        first,
        time=np.concatenate([part.time for part in parts]),
        keys=pd.concat([part.keys for part in parts], ignore_index=True),
        values=pd.concat(values, ignore_index=True),
        places=pd.concat([part.places for part in parts]),
        lines=np.concatenate([part.lines for part in parts]),
    )


def _in_order_of(values: pd.DataFrame, names: pd.Index) -> pd.DataFrame:
    wanted, own = ([plain_name(name) for name in columns] for columns in (names, values.columns))
    renamed = iter(i for i, name in enumerate(own) if name not in wanted)
    if sum(name not in wanted for name in own) > 1 or len(set(own)) < len(own):
        raise InputError(f"The files' columns differ: {list(values.columns)} and {list(names)}.")
    return values.iloc[
        :, [own.index(name) if name in own else next(renamed) for name in wanted]
    ].set_axis(names, axis=1)


def _series(
    table: Table, how: ReadSettings, roles: dict[str, str | Collection[str]], columns: Sequence[str]
) -> Series:
    used, times = time_column(table, how, PERIOD_NAMES)
    keys = {}
    for role, names in roles.items():
        column = (
            chosen_column(table, names, f"--{role}")
            if isinstance(names, str)
            else find_column(table, role, names)
        )
        if column is not None:
            (codes,), ids = read_ids(table, [column])
            # An id of its own on every row names events, not series.
            if role != "id" or isinstance(names, str) or len(ids) < len(table) or len(table) < 3:
                keys[role] = pd.Categorical.from_codes(codes, ids.to_pandas())
            used.append(column)
    if columns:
        wanted = [chosen_column(table, name, "--column") for name in columns]
    elif columns_named(table, _EVENT_NAMES - {plain_name(table.names[i]) for i in used}):
        wanted = [i for i in columns_named(table, VALUE_NAMES) if i not in used]
    else:
        wanted = [
            i for i, column in enumerate(table.columns) if i not in used and is_numeric(column)
        ]
        # pandas writes its row numbers as a first column without a name.
        wanted = [
            i
            for i in wanted
            if i or not table.has_header or table.names[0] not in ("1", "Unnamed: 0")
        ]
    names = [table.names[i] if table.has_header or len(wanted) > 1 else "count" for i in wanted]
    if len(set(names)) < len(names):
        raise table.error(f"two columns have the same name, among {listing(table, wanted)}.")
    values = pd.DataFrame(
        {name: read_numbers(table, i) for name, i in zip(names, wanted, strict=True)},
        index=range(len(table)),
    )
    owners = pd.DataFrame(keys, index=values.index)

    incomplete = np.isnan(times.seconds) | owners.isna().any(axis=1).to_numpy()
    if (stray := incomplete & values.notna().any(axis=1).to_numpy()).any():
        raise table.error(
            f"this row has a value but no {' or '.join(['time', *keys])}.", int(stray.argmax())
        )
    if incomplete.all():
        raise table.error("it is empty of rows with a time.")
    keep = ~incomplete
    place = pd.Categorical.from_codes(
        np.zeros(keep.sum(), int), [f"{table.origin}, {table.row_word}"]
    )
    return Series(
        times.seconds[keep],
        owners[keep].reset_index(drop=True),
        values[keep].reset_index(drop=True),
        pd.Series(place),
        np.asarray(table.row_numbers)[keep],
        times.calendar,
    )
