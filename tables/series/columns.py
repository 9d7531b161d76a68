"""Which columns of a series table are the time, the keys and the values."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from spreadcast.tables.cascades import NAMES as CASCADE_NAMES
from spreadcast.tables.columns import (
    chosen_column,
    columns_named,
    find_column,
    listing,
    plain_name,
    spellings,
)
from spreadcast.tables.event_columns import USUAL_NAMES, time_column
from spreadcast.tables.series.measures import (
    has_label_name,
    note_ignored,
    numbers_the_rows,
    read_measures,
    words,
)
from spreadcast.tables.settings import ReadSettings
from spreadcast.tables.table import Table
from spreadcast.tables.values.ids import read_ids
from spreadcast.tables.values.numbers import is_numeric, read_numbers
from spreadcast.tables.values.steps import is_stepped
from spreadcast.tables.values.times import Times

PERIOD_NAMES = spellings("minute hour day week month", ("", "s")) | {"quarter", "year", "period"}
TIME_NAMES = USUAL_NAMES["time"] | PERIOD_NAMES
ID_NAMES = frozenset({"id", "series", "seriesid"}) | CASCADE_NAMES["cascade"]
VALUE_NAMES = spellings("value volume count counts total hits interest mentions", ("",))
EXPORT_HEADER = re.compile(r"(.*?)\s*[:：]\s*[(（](.*)[)）]")  # Google Trends' `tea: (Peru)`

_EXPORT_TITLE = re.compile(r"(Category|Categor[ií]a|Catégorie|Kategorie|カテゴリ|类别)\s*[:：]")
_CALENDAR_NAMES = TIME_NAMES | spellings("weekday dayofweek dow dayofyear weekofyear", ("",))
# Who acted. A table with such a column lists events, unless it has one row for each step.
_ACTOR_NAMES = USUAL_NAMES["source"] | USUAL_NAMES["target"] | CASCADE_NAMES["user"] | {"parent"}
_TOP_VOLUME = 100  # Google Trends scales its volumes to this
_SHORTEST_SERIES = 5  # rows
_FEWEST_ROWS = 3  # below which nothing can be told from how ids repeat

Roles = Mapping[str, str | Collection[str]]  # for each: a chosen column, or its usual names


@dataclass(frozen=True)
class SeriesColumns:
    """`keys` is by role and `values` by position. Without values, the rows are events."""

    times: Times
    keys: dict[str, pd.Categorical]
    values: dict[int, np.ndarray]


def series_columns(
    table: Table, how: ReadSettings, roles: Roles, chosen: Sequence[str], counts: str | None
) -> SeriesColumns:
    """Give each column its part, and name those that have none.

    `chosen` are the columns of values that the user named, and `counts` is what they said that
    the values are.
    """
    keywords = _exported_keywords(table)
    volumes = [i for i in range(1, len(table.names)) if i in keywords or _is_volume(table, i)]
    starts_with_dates = 0 in columns_named(table, TIME_NAMES) and not is_numeric(table.columns[0])
    no_times = volumes if starts_with_dates and how.time is None else keywords
    used, times = time_column(_unnamed(table, no_times), how, PERIOD_NAMES)
    # With one row for each step, `Country` or `Target` over a volume is a search term.
    if is_stepped(times.seconds) and counts != "events":
        usual = [names for role, names in roles.items() if role != "id"]
        keywords = volumes + _no_keys(table, set().union(*usual))

    keys, has_event_ids = {}, False
    for role, names in roles.items():
        if isinstance(names, str):
            column: int | None = chosen_column(table, names, f"--{role}")
        else:
            column = find_column(_unnamed(table, [*keywords, *used]), role, names)
        if column is None:
            continue
        (codes,), ids = read_ids(table, [column])
        is_distinct = len(ids) == len(table) >= _FEWEST_ROWS and np.ptp(times.seconds) != 0
        if role == "id" and is_distinct and not isinstance(names, str):
            has_event_ids = True
        else:
            keys[role] = pd.Categorical.from_codes(codes, ids.to_pandas())
            used.append(column)

    values = {}
    if chosen:
        positions = [chosen_column(table, name, "--column") for name in chosen]
        values = {i: read_numbers(table, i) for i in positions}
    elif counts != "events":
        free = [i for i in range(len(table.names)) if i not in used]
        if has_event_ids:
            free = [i for i in free if i in keywords or plain_name(table.names[i]) not in ID_NAMES]
        has_steps = is_stepped(times.seconds, _owners(keys.values()))
        if has_steps:
            keywords = [*keywords, *volumes]
        elif counts is None:
            free = _not_of_events(table, free, keywords, times, has_event_ids)
        values = _values(table, free, keywords)
        if counts is not None and not values:
            raise table.error(f"no column of values among {listing(table)}. Count the rows first.")
        is_empty = all(np.isnan(column).all() for column in values.values())
        if has_steps and is_empty and not columns_named(table, _ACTOR_NAMES):
            raise table.error(
                f"there is one row for each step, but no counts among {listing(table)}. "
                "Add them, or give --counts events to count the rows."
            )
    note_ignored(table, [*used, *values])
    return SeriesColumns(times, keys, values)


def _exported_keywords(table: Table) -> list[int]:
    """The columns of a Google Trends export, whatever words they are named by."""
    is_export = _EXPORT_TITLE.match(table.preamble)
    return [
        i
        for i, name in enumerate(table.names)
        if i and (is_export or EXPORT_HEADER.fullmatch(name)) and is_numeric(table.columns[i])
    ]


def _is_volume(table: Table, position: int) -> bool:
    """Whether a column goes up and down within Google's scale, under a name that is no code's."""
    name = table.names[position]
    is_spelled_as_code = "_" in name or len(words(name)) > len(name.split())
    if is_spelled_as_code or not table.has_header or not is_numeric(table.columns[position]):
        return False
    cells = table.columns[position][:1000].to_pandas().replace("<1", "0.5")
    values = pd.to_numeric(cells, errors="coerce").dropna().to_numpy(float)
    if len(values) < _FEWEST_ROWS or values.min() < 0 or values.max() > _TOP_VOLUME:
        return False
    is_beside_counts = bool(columns_named(table, VALUE_NAMES))
    if has_label_name(table, position) and (is_beside_counts or len(set(values)) == len(values)):
        return False
    changes = np.diff(values)
    if not ((changes > 0).any() and (changes < 0).any()):
        return False
    # A part of the date counts up evenly, and starts again from its lowest values.
    restarts = values[1:][changes < 0]
    is_counter = len(set(changes[changes > 0])) <= 2 and restarts.max() <= changes.max()
    return not (is_counter and plain_name(name) in _CALENDAR_NAMES)


def _no_keys(table: Table, names: Collection[str]) -> list[int]:
    """The columns of numbers with a key's name that change too often to be one, or are all 0."""
    found = []
    for i in columns_named(table, names):
        if is_numeric(table.columns[i]) and not has_label_name(table, i):
            cells = table.columns[i].to_pandas().astype(str)
            is_changing = cells.nunique() > max(1, len(cells) / _SHORTEST_SERIES)
            if is_changing or (cells == "0").all():
                found.append(i)
    return found


def _unnamed(table: Table, hidden: Collection[int]) -> Table:
    """The table with some columns under names that fill no role."""
    names = [f"column {i + 1}" if i in hidden else name for i, name in enumerate(table.names)]
    return replace(table, names=names)


def _owners(keys: Collection[pd.Categorical]) -> np.ndarray | None:
    """A number for each combination of keys."""
    if not keys:
        return None
    codes = pd.DataFrame({i: key.codes for i, key in enumerate(keys)})
    return codes.groupby(list(codes.columns), sort=False).ngroup().to_numpy()


def _not_of_events(
    table: Table, free: list[int], keywords: list[int], times: Times, has_event_ids: bool
) -> list[int]:
    """The columns that may hold counts, in a table whose rows are not one for each step.

    Beside an event, a number such as the author's followers describes the event.
    """
    actors = [i for i in columns_named(table, _ACTOR_NAMES) if i in free and i not in keywords]
    if not actors and not has_event_ids:
        return free
    others = [i for i in free if i not in actors]
    if named := [i for i in columns_named(table, VALUE_NAMES) if i in others]:
        return named
    numeric = [i for i in others if is_numeric(table.columns[i]) and not has_label_name(table, i)]
    if not numeric:
        return []
    for actor in actors:
        if is_stepped(times.seconds, read_ids(table, [actor])[0][0]):
            raise table.error(
                f"each {table.names[actor]!r} has one row for each step, so the rows may be counts "
                "rather than events. Rename that column to 'id', or give --counts events."
            )
    order = np.argsort(times.seconds, kind="stable")
    for i, values in _values(table, numeric, []).items():
        changes = np.diff(values[order])
        if np.count_nonzero(changes > 0) > len(changes) / 2 and not (changes < 0).any():
            raise table.error(
                f"the rows may be events, or {table.names[i]!r} may be their running total. "
                "Give --counts events or --counts cumulative."
            )
    return []


def _values(table: Table, free: list[int], keywords: list[int]) -> dict[int, np.ndarray]:
    no_counts = columns_named(table, _CALENDAR_NAMES)
    values = read_measures(table, [i for i in free if i not in keywords and i not in no_counts])
    values |= {i: read_numbers(table, i) for i in free if i in keywords}
    # Alone, or beside one column of counts that is named so, `user` holds ids.
    actors = set(columns_named(table, _ACTOR_NAMES)) - set(keywords)
    others = [i for i in values if i not in actors]
    if len(others) < 2 and all(plain_name(table.names[i]) in VALUE_NAMES for i in others):
        values = {i: values[i] for i in others}
    # A column of counts can run 1, 2, 3 too, as when each row is a new post.
    counted = {
        i: column
        for i, column in values.items()
        if i in keywords
        or plain_name(table.names[i]) in VALUE_NAMES
        or not numbers_the_rows(column)
    }
    return {i: values[i] for i in sorted(counted or values)}
