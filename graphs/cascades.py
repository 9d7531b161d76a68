"""Reading cascades, and joining those of two files."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from spreadcast.core.errors import InputError, notices
from spreadcast.graphs.cascade_arrays import Cascades
from spreadcast.graphs.cascade_details import stacked_details
from spreadcast.graphs.temporal import TemporalGraph
from spreadcast.tables.cascade_strays import settle_false_starts
from spreadcast.tables.cascades import CascadeRows, CascadeTable, read_cascade_table
from spreadcast.tables.plan import Earlier, ReadingPlan, stored_options
from spreadcast.tables.settings import ReadSettings
from spreadcast.tables.table import encode
from spreadcast.tables.values.strays import settle_strays

_LEAD_IN_PAUSES = 1000  # a live silence this long is doubted however many rows follow it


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
    is_stray = _stray_rows(read._replace(rows=rows), read.how, earlier, history)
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
    cascades = Cascades.build(
        replace(rows, usable=rows.usable & ~is_stray), plan.calendar, reading, read.posts
    )
    orphans = (cascades.parent >= 0) & (cascades.user[cascades.parent_row] != cascades.parent)
    noted = read.table.noted | {
        "no cascade, user or time, dropped": int((~rows.usable & ~is_blank).sum()),
        "stray date, dropped": int(is_stray.sum()),
        "further post by an account in the same cascade, kept": int((~cascades.is_first).sum()),
        "parent not seen earlier, kept": int(orphans.sum()),
    }
    reading["noted"] = {what: count for what, count in noted.items() if count}
    return cascades


def read_with_notes(data: Any, like: Cascades | None = None, **options: Any) -> Cascades:
    """Read cascades without their stances, and say what was mended or dropped."""
    cascades = read_cascades(data, like=like, stances=False, **options)
    if cascades is not data and (noted := cascades.reading["noted"]):
        counts = "; ".join(f"{count:,} × {what}" for what, count in noted.items())
        notices.warning(f"{cascades.reading['input']}: {counts}")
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
    return Cascades.build(
        replace(rows, usable=~is_repeat),
        first.calendar,
        first.reading,
        merged_posts(first.posts, second.posts),
    )


def merged_posts(first: pd.DataFrame | None, second: pd.DataFrame | None) -> pd.DataFrame | None:
    """The posts of both, in order of time. One that both have stays as the first has it."""
    if first is None or second is None:
        return second if first is None else first
    posts = pd.concat([first, second], ignore_index=True)
    has_id = posts.post.notna()
    is_repeat = posts.duplicated("post")
    is_repeat[~has_id] = posts[~has_id].duplicated(["user", "time", "text"])
    return posts[~is_repeat].sort_values(["time", "post"], ignore_index=True)


def _as_earlier(like: Cascades | TemporalGraph) -> Earlier:
    plan = ReadingPlan.of(like.reading, like.calendar)
    if isinstance(like, Cascades):
        return Earlier(plan, like.users, np.sort(like.time), like.posts)
    return Earlier(plan, like.ids, like.time, like.posts)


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
    details = stacked_details([(part.details, len(part.time)) for part in (first, second)])
    return CascadeRows(**joined, usable=np.ones(len(joined["time"]), bool), details=details)
