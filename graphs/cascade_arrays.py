"""Cascades in flat arrays: in order of their start, each with its rows in order of time."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from spreadcast.core.archive import Stored
from spreadcast.core.durations import HOUR
from spreadcast.graphs.cascade_details import first_texts, ordered_details
from spreadcast.graphs.cascade_order import by_arrival, canonical_order
from spreadcast.graphs.keys import pair_keys, positions
from spreadcast.tables.cascade_details import ACCOUNT_FACTS, DETAIL_NAMES
from spreadcast.tables.cascades import CascadeRows
from spreadcast.tables.formats.cascade_lines import SEQUENCES
from spreadcast.tables.table import encode
from spreadcast.tables.values.times import parse_time

_ROW_FIELDS = ("cascade", "user", "parent", "time", "stance", "topic")


@dataclass(frozen=True, eq=False)
class Cascades(Stored):
    """Who took part in which story, and when. Make them with `read_cascades`.

    Attributes
    ----------
    cascade, user, parent, topic : numpy.ndarray
        Each row's position in `names`, `users`, `users` and `topics`, or -1 for an empty cell.
    time, stance : numpy.ndarray
        Each row's time, and its stance or -1.
    names, users, topics : pyarrow.Array
        The ids, as text.
    calendar : bool
        Whether times are epoch seconds rather than plain numbers.
    reading : dict
        How the file was understood, with the plan for later files.
    posts : pandas.DataFrame or None
        If the file is an export of posts, those, as `TemporalGraph` has them.
    details : pandas.DataFrame or None
        If a plain table has such columns, each row's `followers`, `following`, `posts` and
        `verified`, and the `text` of each cascade's first row.

    Examples
    --------
    >>> from spreadcast import read_cascades
    >>> posts = pd.DataFrame({"cascade": "kites", "user": ["ann", "bob"], "time": [1, 2]})
    >>> read_cascades(posts).before(2)
    Cascades(1 cascades, 1 rows)
    """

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
    posts: pd.DataFrame | None = None
    details: pd.DataFrame | None = None

    @classmethod
    def build(
        cls,
        rows: CascadeRows,
        calendar: bool,
        reading: dict[str, Any],
        posts: pd.DataFrame | None = None,
    ) -> Self:
        """From the usable rows. Their order makes no difference, except within a sequence."""
        order = canonical_order(rows, reading.get("plan", {}).get("format") == SEQUENCES)
        cascade, names = by_arrival(rows.cascade[order], rows.names)
        people, users = by_arrival(np.append(rows.user[order], rows.parent[order]), rows.users)
        user, parent = people.reshape(2, -1)
        topic, topics = by_arrival(rows.topic[order], rows.topics)
        return cls(
            cascade=cascade.astype(np.int64),
            user=user,
            parent=parent,
            time=rows.time[order],
            stance=rows.stance[order],
            topic=topic,
            names=names,
            users=users,
            topics=topics,
            calendar=calendar,
            reading=reading,
            posts=posts,
            details=ordered_details(rows.details, order, cascade),
        )

    @classmethod
    def from_frame(cls, frame: pd.DataFrame, calendar: bool, reading: dict[str, Any]) -> Self:
        """The inverse of `to_frame`. Ids and times are taken as they are."""
        cascade, user, parent = (
            pa.array(frame[name].astype("string"), pa.string())
            for name in ("cascade", "user", "parent")
        )
        people, users = encode(pa.chunked_array([user, parent], pa.string()))
        codes, names = encode(cascade)
        missing = np.full(len(frame), -1, np.int32)
        details = frame.filter(DETAIL_NAMES)
        rows = CascadeRows(
            cascade=codes,
            names=names,
            user=people[: len(frame)],
            parent=people[len(frame) :],
            users=users,
            time=frame.time.to_numpy(float),
            stance=missing,
            topic=missing,
            topics=pa.array([], pa.string()),
            usable=np.ones(len(frame), bool),
            details=None if details.empty else pa.Table.from_pandas(details, preserve_index=False),
        )
        return cls.build(rows, calendar, reading)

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

    @property
    def ended(self) -> np.ndarray:
        """The time of each cascade's last row."""
        return self.time[self.start[1:] - 1]

    @cached_property
    def end(self) -> float:
        """Just after the last row."""
        return float(np.nextafter(self.time.max(initial=-np.inf), np.inf))

    @cached_property
    def usual_pause(self) -> float:
        """The median of the cascades' longest silences, or 0 if none has one."""
        gaps = np.diff(self.time, prepend=0.0)
        gaps[self.start[:-1]] = 0
        longest = np.maximum.reduceat(gaps, self.start[:-1])
        return float(np.median(longest[longest > 0])) if longest.any() else 0.0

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

    @cached_property
    def texts(self) -> pd.Series:
        """The text of each cascade's first post, which is missing where the file has none."""
        texts = pd.Series(None, range(len(self)), "string")
        if self.posts is not None:
            texts[:] = (
                first_texts(self.posts).reindex(self.names.to_pandas()).astype("string").array
            )
        if self.details is not None and "text" in self.details:
            texts = texts.fillna(self.details.text.iloc[self.start[:-1]].set_axis(texts.index))
        return texts

    @cached_property
    def accounts(self) -> pd.DataFrame:
        """What each row's post says of its user: those of ACCOUNT_FACTS that the file has."""
        if self.details is not None and not (own := self.details.filter(ACCOUNT_FACTS)).empty:
            return own
        if self.posts is None:
            return pd.DataFrame(index=range(len(self.time)))
        facts = self.posts.filter(ACCOUNT_FACTS).dropna(axis="columns", how="all")
        user = pc.index_in(pa.array(self.posts.user, pa.string()), self.users).fill_null(-1)
        facts = facts.assign(user=user.to_numpy(), time=self.posts.time)
        rows = pd.DataFrame({"user": self.user, "time": self.time})
        return rows.merge(facts.drop_duplicates(list(rows)), "left").drop(columns=list(rows))

    def rows(self, keep: np.ndarray) -> "Cascades":
        """Some of the rows. Users keep their codes, and emptied cascades are left out."""
        parts = {name: getattr(self, name)[keep] for name in _ROW_FIELDS}
        kept, parts["cascade"] = np.unique(parts["cascade"], return_inverse=True)
        details = None if self.details is None else self.details.iloc[keep].reset_index(drop=True)
        return replace(self, **parts, names=self.names.take(kept), details=details)

    def only(self, keep: np.ndarray) -> "Cascades":
        """Those cascades for which `keep` is true."""
        return self.rows(keep[self.cascade])

    def before(self, time: float) -> "Cascades":
        """Give the cascades as they stood at a time.

        Parameters
        ----------
        time
            On their clock. Rows at that very time are left out.

        Returns
        -------
        Cascades
            The earlier rows, less the cascades that had not begun.
        """
        if time >= self.end:
            return self
        posts = None if self.posts is None else self.posts[self.posts.time < time]
        return replace(self.rows(self.time < time), posts=posts)

    def moment(self, given: Any, default: float) -> float:
        """A time that the user gave, read as the cascades' own times were."""
        zone = self.reading["options"]["timezone"]
        return default if given is None else parse_time(given, self.calendar, zone)

    def to_frame(self) -> pd.DataFrame:
        """List the rows, cascade by cascade.

        Returns
        -------
        pandas.DataFrame
            `cascade`, `user`, `parent` and `time`, which is in seconds; and any `details`.
        """
        columns = {
            "cascade": self.names.take(self.cascade),
            "user": self.users.take(self.user),
            "parent": self.users.take(pa.array(self.parent, mask=self.parent < 0)),
        }
        frame = pa.table(columns | {"time": self.time}).to_pandas()
        return frame if self.details is None else frame.join(self.details)

    def find(self, users: pa.Array) -> np.ndarray:
        """Each id's code here, or -1."""
        return self._index.get_indexer(users.to_numpy(zero_copy_only=False))

    @cached_property
    def _index(self) -> pd.Index:
        return pd.Index(self.users.to_numpy(zero_copy_only=False), dtype=object)
