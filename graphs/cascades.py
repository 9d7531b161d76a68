"""Cascades in flat arrays: in order of their start, each with its rows in order of time."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from spreadcast.graphs.pairs import pair_keys, positions
from spreadcast.tables.archive import Stored
from spreadcast.tables.cascades import read_cascade_rows
from spreadcast.tables.durations import HOUR
from spreadcast.tables.errors import InputError
from spreadcast.tables.settings import ReadSettings
from spreadcast.tables.times import parse_time

_ROW_FIELDS = ("cascade", "user", "parent", "time", "stance", "topic")


@dataclass(frozen=True, eq=False)
class Cascades(Stored):
    """Make them with `read_cascades`. A code of -1 stands for an empty cell."""

    cascade: np.ndarray
    user: np.ndarray
    parent: np.ndarray  # a user
    time: np.ndarray
    stance: np.ndarray
    topic: np.ndarray
    names: pa.Array
    users: pa.Array
    topics: pa.Array
    calendar: bool
    reading: dict[str, Any]

    def __len__(self) -> int:
        return len(self.names)

    def __repr__(self) -> str:
        return f"Cascades({len(self):,} cascades, {len(self.time):,} rows)"

    @cached_property
    def start(self) -> np.ndarray:
        """Cascade c owns the rows start[c]:start[c + 1]."""
        return np.searchsorted(self.cascade, np.arange(len(self) + 1))

    @property
    def began(self) -> np.ndarray:
        return self.time[self.start[:-1]]

    @cached_property
    def end(self) -> float:
        """Just after the last row."""
        return float(np.nextafter(self.time.max(initial=-np.inf), np.inf))

    @cached_property
    def heat(self) -> np.ndarray:
        """How busy each cascade is at the end. Posts of the last hour count most."""
        unit = HOUR if self.calendar else max(np.ptp(self.time) / 1000, 1e-9)
        return np.bincount(self.cascade, 1 / (1 + (self.end - self.time) / unit) ** 2)

    @cached_property
    def is_first(self) -> np.ndarray:
        """Whether each row is its user's first in its cascade."""
        return ~pd.Index(pair_keys(self.cascade, self.user)).duplicated()

    @cached_property
    def parent_row(self) -> np.ndarray:
        """The parent's first row, or the root's where the parent is unnamed or has none earlier."""
        keys, first = np.unique(pair_keys(self.cascade, self.user), return_index=True)
        found = positions(keys, pair_keys(self.cascade, np.maximum(self.parent, 0)))
        known = (self.parent >= 0) & (found >= 0) & (first[found] < np.arange(len(found)))
        return np.where(known, first[found], self.start[self.cascade])

    def rows(self, keep: np.ndarray) -> "Cascades":
        """Some of the rows. Users keep their codes, and emptied cascades are left out."""
        parts = {name: getattr(self, name)[keep] for name in _ROW_FIELDS}
        kept, parts["cascade"] = np.unique(parts["cascade"], return_inverse=True)
        return replace(self, **parts, names=self.names.take(kept))

    def before(self, time: float) -> "Cascades":
        return self if time >= self.end else self.rows(self.time < time)

    def without(self, others: "Cascades") -> "Cascades":
        """Leave out the cascades that `others` has under the same name and start."""
        own, theirs = (
            pd.MultiIndex.from_arrays([c.names.to_pandas(), c.began]) for c in (self, others)
        )
        shared = own.isin(theirs)
        return self.rows(~shared[self.cascade]) if shared.any() else self

    def moment(self, given: Any, default: float) -> float:
        """A time that the user gave, read as the cascades' own times were."""
        zone = self.reading["options"]["timezone"]
        return default if given is None else parse_time(given, self.calendar, zone)

    def to_frame(self) -> pd.DataFrame:
        """`cascade`, `user`, `parent` and `time`, which is in seconds."""
        columns = {
            "cascade": self.names.take(self.cascade),
            "user": self.users.take(self.user),
            "parent": self.users.take(pa.array(self.parent, mask=self.parent < 0)),
        }
        return pa.table(columns | {"time": self.time}).to_pandas()

    def find(self, users: pa.Array) -> np.ndarray:
        """Each id's code here, or -1."""
        return self._index.get_indexer(users.to_numpy(zero_copy_only=False))

    @cached_property
    def _index(self) -> pd.Index:
        return pd.Index(self.users.to_numpy(zero_copy_only=False), dtype=object)


def read_cascades(data: Any, *, stances: bool = True, **options: Any) -> Cascades:
    """Read a table, a DataFrame, the Weibo archive, a sequence file or DeepHawkes paths.

    The options are those of `read_events`, where `source` is the parent and `target` the user.
    """
    if isinstance(data, Cascades):
        return data
    how = ReadSettings(**options)
    rows = read_cascade_rows(data, how, stances)
    time = rows.times.seconds
    usable = np.flatnonzero((rows.cascade >= 0) & (rows.user >= 0) & ~np.isnan(time))
    if not len(usable):
        raise InputError(f"{rows.origin} is empty of rows with a cascade, a user and a time.")
    began = np.full(len(rows.names), np.inf)
    np.minimum.at(began, rows.cascade[usable], time[usable])
    by_start = (
        pd.DataFrame({"began": began, "name": rows.names.to_pandas()})
        .sort_values(["began", "name"])
        .index
    )
    rank = np.argsort(by_start)[rows.cascade[usable]]
    order = np.lexsort((rows.parent[usable] >= 0, time[usable], rank))
    kept = usable[order]
    blank = (rows.cascade < 0) & (rows.user < 0) & np.isnan(time)
    noted = rows.noted | {
        "no cascade, user or time, dropped": len(time) - len(kept) - int(blank.sum())
    }
    cascades = Cascades(
        cascade=rank[order],
        time=time[kept],
        **{name: getattr(rows, name)[kept] for name in ("user", "parent", "stance", "topic")},
        names=rows.names.take(by_start[: np.isfinite(began).sum()].to_numpy()),
        users=rows.users,
        topics=rows.topics,
        calendar=rows.times.calendar,
        reading={
            "input": rows.origin,
            "options": how.as_dict() | {"time_format": how.time_format or rows.times.order},
        },
    )
    orphans = (cascades.parent >= 0) & (cascades.user[cascades.parent_row] != cascades.parent)
    noted |= {
        "user repeats in a cascade": int((~cascades.is_first).sum()),
        "parent not seen earlier": int(orphans.sum()),
    }
    cascades.reading["noted"] = {what: count for what, count in noted.items() if count}
    return cascades
