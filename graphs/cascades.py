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
from spreadcast.core.errors import InputError
from spreadcast.graphs.cascade_order import by_arrival, canonical_order
from spreadcast.graphs.pairs import pair_keys, positions
from spreadcast.graphs.temporal import TemporalGraph
from spreadcast.tables.cascade_strays import settle_false_starts
from spreadcast.tables.cascades import CascadeRows, CascadeTable, read_cascade_table
from spreadcast.tables.formats.cascade_lines import SEQUENCES
from spreadcast.tables.plan import Earlier, ReadingPlan, stored_options
from spreadcast.tables.settings import ReadSettings
from spreadcast.tables.table import encode
from spreadcast.tables.values.strays import settle_strays
from spreadcast.tables.values.times import parse_time

_ROW_FIELDS = ("cascade", "user", "parent", "time", "stance", "topic")
_LEAD_IN_PAUSES = 1000  # a live silence this long is doubted however many rows follow it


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

    Examples
    --------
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

    @classmethod
    def build(cls, rows: CascadeRows, calendar: bool, reading: dict[str, Any]) -> Self:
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

    def rows(self, keep: np.ndarray) -> "Cascades":
        """Some of the rows. Users keep their codes, and emptied cascades are left out."""
        parts = {name: getattr(self, name)[keep] for name in _ROW_FIELDS}
        kept, parts["cascade"] = np.unique(parts["cascade"], return_inverse=True)
        return replace(self, **parts, names=self.names.take(kept))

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
        return self if time >= self.end else self.rows(self.time < time)

    def moment(self, given: Any, default: float) -> float:
        """A time that the user gave, read as the cascades' own times were."""
        zone = self.reading["options"]["timezone"]
        return default if given is None else parse_time(given, self.calendar, zone)

    def to_frame(self) -> pd.DataFrame:
        """List the rows, cascade by cascade.

        Returns
        -------
        pandas.DataFrame
            `cascade`, `user`, `parent` and `time`, which is in seconds.
        """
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


def read_cascades(
    data: Any,
    *,
    stances: bool = True,
    like: Cascades | TemporalGraph | None = None,
    **options: Any,
) -> Cascades:
    """Read who took part in which story, and when.

    Parameters
    ----------
    data
        A path, a DataFrame, the Weibo archive, a sequence file or DeepHawkes paths.
    stances
        Whether to read a column of stances.
    like
        Cascades or a log that these go on from. They are then read by its plan.
    **options
        Those of `read_events`, where `source` is the parent and `target` the user. They override
        the plan of `like`.

    Returns
    -------
    Cascades
        Its `reading` says what was understood.

    Examples
    --------
    >>> posts = pd.DataFrame({"story": [7, 7, 8], "user": ["ann", "bob", "ann"], "time": [1, 2, 3]})
    >>> read_cascades(posts, cascade="story")
    Cascades(2 cascades, 3 rows)
    """
    if isinstance(data, Cascades):
        return data
    earlier = None if like is None else _as_earlier(like)
    how = earlier.plan.settings(options) if earlier else ReadSettings(**options)
    read = read_cascade_table(data, how, stances, earlier)
    rows, plan = read.rows, read.plan
    if not rows.usable.any():
        raise InputError(f"{read.table.origin} is empty of rows with a cascade, a user and a time.")
    history = like if isinstance(like, Cascades) else None
    if history is not None and not plan.names_cascades:
        rows = replace(rows, names=_names_apart(rows, history))
    is_blank = (rows.user < 0) & np.isnan(rows.time)
    is_stray = _stray_rows(read._replace(rows=rows), how, earlier, history)
    if not (rows.usable & ~is_stray).any():
        raise InputError(f"{read.table.origin} is empty but for stray dates.")
    reading = {
        "input": read.table.origin,
        "columns": plan.columns,
        "ignored": read.ignored,
        "time_unit": read.time_unit,
        "options": stored_options(how, plan),
        "plan": plan.to_json(),
    }
    cascades = Cascades.build(replace(rows, usable=rows.usable & ~is_stray), plan.calendar, reading)
    orphans = (cascades.parent >= 0) & (cascades.user[cascades.parent_row] != cascades.parent)
    noted = read.table.noted | {
        "no cascade, user or time, dropped": int((~rows.usable & ~is_blank).sum()),
        "stray date, dropped": int(is_stray.sum()),
        "user repeats in a cascade": int((~cascades.is_first).sum()),
        "parent not seen earlier": int(orphans.sum()),
    }
    reading["noted"] = {what: count for what, count in noted.items() if count}
    return cascades


def merged(first: Cascades, second: Cascades) -> Cascades:
    """The rows of both, where the same name is the same cascade.

    A row that both have keeps its larger count. The result has the `reading` of the first, and
    codes of its own.
    """
    if first.calendar != second.calendar:
        raise InputError("One table of cascades has dates as times, and the other plain numbers.")
    rows = _end_to_end(first, second)
    frame = _codes(rows)
    if (first.parent < 0).all() or (second.parent < 0).all():
        frame = frame.drop(columns="parent")
    is_second = np.arange(len(frame)) >= len(first.time)
    copy = frame.assign(is_second=is_second).groupby([*frame, "is_second"]).cumcount()
    is_repeat = frame.assign(copy=copy).duplicated().to_numpy()
    return Cascades.build(replace(rows, usable=~is_repeat), first.calendar, first.reading)


def _as_earlier(like: Cascades | TemporalGraph) -> Earlier:
    plan = ReadingPlan.of(like.reading, like.calendar)
    if isinstance(like, Cascades):
        return Earlier(plan, like.users, np.sort(like.time))
    return Earlier(plan, like.ids, like.time)


def _names_apart(rows: CascadeRows, history: Cascades) -> pa.Array:
    """A name that is only a line's number is the history's cascade if it starts alike."""
    began = np.full(len(rows.names), np.inf)
    np.minimum.at(began, rows.cascade[rows.usable], rows.time[rows.usable])
    namesake = pc.index_in(rows.names, history.names).fill_null(-1).to_numpy()
    is_other = (namesake >= 0) & (history.began[namesake] != began)
    return pc.if_else(is_other, pc.utf8_replace_slice(rows.names, 0, 0, "live "), rows.names)


def _stray_rows(
    read: CascadeTable, how: ReadSettings, earlier: Earlier | None, history: Cascades | None
) -> np.ndarray:
    """The rows to drop for a date far after all others, or far before their cascade."""
    rows, calendar, place_of = read.rows, read.plan.calendar, read.table.place
    time = np.where(rows.usable, rows.time, np.nan)
    if history is not None:
        accepted = _live_standard(rows, history)
    else:
        accepted = earlier.time if earlier else None
    is_stray = settle_strays(time, calendar, how, place_of, accepted=accepted)
    frame = _codes(rows if history is None else _end_to_end(history, rows))
    known = len(frame) - len(time)
    frame.index -= known
    frame = frame[np.append(np.ones(known, bool), rows.usable & ~is_stray)]
    if known:
        frame = frame.drop_duplicates()  # the history's rows, sent again
    is_stray[settle_false_starts(frame, calendar, how, place_of)] = True
    return is_stray


def _live_standard(rows: CascadeRows, history: Cascades) -> np.ndarray | None:
    """Times that show `settle_strays` which gaps are usual among live rows, and how far to trust.

    A live file holds few cascades, so its gaps are those of one cascade and not of the whole
    history. It may begin long after the history, unless it goes on with one of its cascades.
    """
    if not history.usual_pause:
        return None
    usable = np.flatnonzero(rows.usable)
    in_order = usable[np.argsort(rows.time[usable])]
    time = rows.time[in_order]
    _, places, sizes = np.unique(rows.cascade[in_order], return_index=True, return_counts=True)
    firsts = in_order[places]
    namesake = pc.index_in(rows.names, history.names).fill_null(-1).to_numpy()[rows.cascade[firsts]]
    goes_on = (rows.parent[firsts] >= 0) | (rows.time[firsts] == history.began[namesake])
    trusted = history.end if (goes_on & (namesake >= 0)).any() else time[(len(time) - 1) // 2]
    # A new cascade whose start has later rows is no slip.
    trusted = rows.time[firsts[(sizes > 1) & ~goes_on]].max(initial=trusted)
    lead_in = min(time[0], trusted) - history.usual_pause * np.arange(_LEAD_IN_PAUSES, 0, -1)
    return np.append(lead_in, trusted)


def _codes(rows: CascadeRows) -> pd.DataFrame:
    return pd.DataFrame(
        {name: getattr(rows, name) for name in ("cascade", "user", "parent", "time")}
    )


def _end_to_end(first: Cascades, second: Cascades | CascadeRows) -> CascadeRows:
    """The rows of both, with codes into shared lists."""
    joined: dict[str, Any] = {}
    lists = {"names": ["cascade"], "users": ["user", "parent"], "topics": ["topic"]}
    for name, columns in lists.items():
        own, other = getattr(first, name), getattr(second, name)
        codes, joined[name] = encode(pa.chunked_array([own, other], pa.string()))
        for_first, for_second = (np.append(part, -1) for part in np.split(codes, [len(own)]))
        for column in columns:
            joined[column] = np.append(
                for_first[getattr(first, column)], for_second[getattr(second, column)]
            )
    for column in ("time", "stance"):
        joined[column] = np.append(getattr(first, column), getattr(second, column))
    return CascadeRows(**joined, usable=np.ones(len(joined["time"]), bool))
