"""Values over time: a time column, columns of numbers, and columns that say whose they are."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from spreadcast.core.errors import InputError
from spreadcast.tables.columns import listing, plain_name
from spreadcast.tables.exports.catalog import SERIES_EXPORTS
from spreadcast.tables.logs import named_exports, require_format, with_export
from spreadcast.tables.reader import Reader
from spreadcast.tables.rows import only, without_notes
from spreadcast.tables.series.columns import TIME_NAMES, VALUE_NAMES, Roles, series_columns
from spreadcast.tables.series.measures import words
from spreadcast.tables.series.wide import in_long_form
from spreadcast.tables.settings import ReadSettings
from spreadcast.tables.table import Table


@dataclass(frozen=True)
class Series:
    """`values` has a column for each series, and `keys` says whose each row is."""

    time: np.ndarray
    keys: pd.DataFrame
    values: pd.DataFrame
    places: pd.Series  # "file, line" is joined only for a message
    lines: np.ndarray
    calendar: bool

    @property
    def origin(self) -> str:
        """The first file's name."""
        return str(self.places.iloc[0]).rpartition(",")[0]

    def place_of(self, row: int) -> str:
        return f"{self.places.iloc[row]} {self.lines[row]}"

    def error(self, cause: str, row: int) -> InputError:
        return InputError(f"{self.place_of(row)}: {cause}")

    def without(self, dropped: np.ndarray) -> "Series":
        """The series without the rows that a mask marks."""
        if not dropped.any():
            return self
        return replace(
            self,
            time=self.time[~dropped],
            keys=self.keys[~dropped].reset_index(drop=True),
            values=self.values[~dropped].reset_index(drop=True),
            places=self.places[~dropped],
            lines=self.lines[~dropped],
        )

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
    roles: Roles,
    columns: Sequence[str] = (),
    counts: str | None = None,
) -> list[Series]:
    """One Series for each input. A role is a chosen column, or the names that it usually has.

    `columns` and `counts` are the user's --column and --counts.
    """
    inputs = data if isinstance(data, list | tuple) else [data]
    known = TIME_NAMES.union(
        VALUE_NAMES, *({plain_name(n)} if isinstance(n, str) else n for n in roles.values())
    )
    frames = (
        item.to_frame(item.name or "count") if isinstance(item, pd.Series) else item
        for item in inputs
    )
    exports = named_exports(SERIES_EXPORTS, how.format)
    reader = Reader(known.union(map(plain_name, [*columns, *how.named_columns])), how, 1, exports)
    parts = []
    for table, export in map(reader.read, frames):
        if export is None:
            require_format(table, how, exports)
        own = with_export(table, how, export)
        table = in_long_form(only(without_notes(table.checked()), how.only))
        parts.append(_series(table, own, roles, columns, counts))
    return parts


def joined(parts: list[Series]) -> Series:
    """Files that continue each other. Columns are matched by name."""
    first, last = parts[0], parts[-1]
    if len(parts) == 1:
        return first
    for part in parts:
        if part.calendar != last.calendar:
            raise InputError(
                f"One of {part.origin} and {last.origin} has dates, and the other plain numbers. "
                "Give times of one kind."
            )
    values = [_in_order_of(part, last) for part in parts]
    if not last.values.shape[1]:
        for earlier, later in combinations(parts, 2):
            _check_overlap(earlier, later)
    return replace(
        first,
        time=np.concatenate([part.time for part in parts]),
        keys=pd.concat([part.keys for part in parts], ignore_index=True),
        values=pd.concat(values, ignore_index=True),
        places=pd.concat([part.places for part in parts]),
        lines=np.concatenate([part.lines for part in parts]),
    )


def _check_overlap(earlier: Series, later: Series) -> None:
    """Two files of events that repeat each other's times may repeat each other's events."""
    inside = np.flatnonzero((earlier.time.min() <= later.time) & (later.time <= earlier.time.max()))
    if not len(inside):
        return
    known, rows = (
        pd.MultiIndex.from_frame(part.keys.astype(str).assign(time=part.time))
        for part in (earlier, later)
    )
    repeats = inside[rows[inside].isin(known)]
    if 2 * len(repeats) > len(inside) and len(np.unique(later.time[repeats])) > 1:
        raise later.error(
            f"{len(repeats):,} events, from this one on, have the times of events in "
            f"{earlier.origin}, and may be the same. Put them in one file, each event once.",
            repeats[0],
        )


def _in_order_of(part: Series, last: Series) -> pd.DataFrame:
    """A file's values under the last file's names. Only an unused column may be named otherwise."""
    wanted, own = (["".join(words(name)) for name in each.values] for each in (last, part))
    if own == wanted and list(part.keys) == list(last.keys):
        return part.values.set_axis(last.values.columns, axis=1)
    renamed = [i for i, name in enumerate(own) if name not in wanted]
    is_unused = not np.nan_to_num(part.values.iloc[:, renamed].to_numpy()).any()
    is_matched = len(own) == len(wanted) == len(set(own)) == len(set(wanted)) and is_unused
    if not is_matched or list(part.keys) != list(last.keys):
        raise InputError(
            f"{part.origin} has the columns {[*part.keys, *part.values]}, and {last.origin} has "
            f"{[*last.keys, *last.values]}. Files that continue each other need the same names."
        )
    order = [own.index(name) if name in own else renamed.pop(0) for name in wanted]
    return part.values.iloc[:, order].set_axis(last.values.columns, axis=1)


def _series(
    table: Table, how: ReadSettings, roles: Roles, columns: Sequence[str], counts: str | None
) -> Series:
    found = series_columns(table, how, roles, columns, counts)
    times, keys, wanted = found.times, found.keys, list(found.values)
    names = [table.names[i] if table.has_header or len(wanted) > 1 else "count" for i in wanted]
    if len(set(names)) < len(names):
        raise table.error(f"two columns have the same name, among {listing(table, wanted)}.")
    values = pd.DataFrame(
        dict(zip(names, found.values.values(), strict=True)), index=range(len(table))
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
