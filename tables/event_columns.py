"""Which columns of an event table are the source, the target and the time."""

import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from spreadcast.tables.columns import (
    chosen_column,
    columns_named,
    listing,
    one_of,
    plain_name,
    spellings,
)
from spreadcast.tables.dates import looks_like_clock, looks_like_date
from spreadcast.tables.sampling import evenly_spaced
from spreadcast.tables.settings import ReadSettings
from spreadcast.tables.table import Table
from spreadcast.tables.times import Times, epoch_unit, read_times

_SAMPLE_ROWS, _HEAD_CELLS = 2000, 50

USUAL_NAMES = {
    "source": spellings("source src from sender origin caller 源 来源 发送者 发送方"),
    "target": spellings(
        "target tgt trg dst dest destination to receiver recipient callee 目标 接收者 接收方"
    ),
    "time": spellings(
        "time timestamp ts t date datetime created createdat sent sentat posted postedat when "
        "unixts unixtime epoch eventtime eventdate step timestep 时间 日期",
        ("", "utc", "s", "ms", "us", "ns", "sec", "seconds"),
    ),
}
# Names that mean source and target only when both are there.
_PAIRED_NAMES = [
    (source + suffix, target + suffix)
    for source, target in map(
        str.split,
        (
            "u v",
            "u i",
            "i j",
            "user item",
            "parent user",
            "parent child",
            "retweeteduser user",
            "repostedfrom user",
            "retweetedscreenname screenname",
        ),
    )
    for suffix in ("", "id")
] + [
    (stem + first, stem + second)
    for stem in ("node", "user", "id")
    for first, second in ("12", "ab")
]
EVENT_ID_NAMES = spellings("event message msg interaction", ("id",))
ITEM_ID_NAMES = spellings("tweet post status m", ("id",)) | {"id"}
KNOWN_NAMES = frozenset().union(*USUAL_NAMES.values(), *_PAIRED_NAMES)


@dataclass(frozen=True)
class EventColumns:
    source: int
    target: int
    time: int


def event_columns(table: Table, settings: ReadSettings) -> tuple[EventColumns, Times]:
    found, cells = _chosen(table, settings, ("source", "target", "time")), _Cells(table)
    if table.has_header:
        found = _ends_by_name(table, found)
        if "time" not in found:
            found["time"] = _time_by_name(table, cells, found.values())
        if len(table.names) == 3 and len(found) == 1:
            source, target = (i for i in range(3) if i != found["time"])
            if _overlap(cells.samples[source], cells.samples[target]) > 0.05:
                found |= {"source": source, "target": target}
    elif len(found) < 3:
        if konect_kind(table) and len(table.names) == 4:
            found.setdefault("time", 3)
        found = _by_content(table, cells, found)
    _require(table, found, ("source", "target"))
    used, times = _read_time(table, cells, found["time"], settings)
    return EventColumns(found["source"], found["target"], used[0]), times


def time_column(
    table: Table, settings: ReadSettings, other_names: Collection[str] = ()
) -> tuple[list[int], Times]:
    """The columns that hold the time, and its values, in a table that is not one of events."""
    cells, position = _Cells(table), _chosen(table, settings, ("time",)).get("time")
    if position is None:
        position = _time_by_name(table, cells, (), other_names) if table.has_header else 0
    return _read_time(table, cells, position, settings)


class _Cells:
    """A sample of each column, and which columns hold dates or times of day."""

    def __init__(self, table: Table) -> None:
        self._columns = table.columns[:64]
        heads = [[cell[:200] for cell in islice(_sample(c), _HEAD_CELLS)] for c in self._columns]
        self.clocks = [i for i, head in enumerate(heads) if looks_like_clock(head)]
        self.dates = [i for i, head in enumerate(heads) if looks_like_date(head)]

    @cached_property
    def samples(self) -> list[pd.Series]:
        return [pd.Series(list(_sample(column)), dtype="string") for column in self._columns]


def _time_by_name(
    table: Table, cells: _Cells, taken: Collection[int], other_names: Collection[str] = ()
) -> int:
    named = [i for i in columns_named(table, USUAL_NAMES["time"]) if i not in cells.clocks]
    candidates = named or cells.dates or columns_named(table, other_names)
    return _only(table, "time", [i for i in candidates if i not in taken])


def _read_time(
    table: Table, cells: _Cells, position: int, settings: ReadSettings
) -> tuple[list[int], Times]:
    """A time of day in a column of its own is joined to the date."""
    if position in cells.clocks and len(cells.dates) == 1:
        position = cells.dates[0]
    used, column = [position], table.columns[position]
    beside = [i for i in cells.clocks if i == position + 1 or i in columns_named(table, {"time"})]
    if beside and position in cells.dates:
        used.append(beside[0])
        day, clock = (table.columns[i].cast(pa.string()) for i in used)
        day = pc.replace_substring_regex(day, r"[ T]00:00:00(\.0+)?$", "")
        column = pc.binary_join_element_wise(day, clock, " ")
    return used, read_times(table, position, column, settings)


def konect_kind(table: Table) -> str:
    """The first word of a KONECT file, which has source, target, weight and time."""
    found = re.match(r"% *(sym|asym|bip)\b", table.preamble)
    return found[1] if found else ""


def known_names(how: ReadSettings) -> frozenset[str]:
    """The names by which an event table's header is found."""
    chosen = (how.source, how.target, how.time)
    return KNOWN_NAMES | {plain_name(str(name)) for name in chosen if name is not None}


def ends_by_name(table: Table, settings: ReadSettings) -> dict[str, int]:
    """Whichever of the source and the target is chosen, or has a usual name."""
    return _ends_by_name(table, _chosen(table, settings, ("source", "target")))


def paired_source(table: Table, target: int) -> int | None:
    """The column whose name makes it the source for this target, as `reposted_from` for `user`."""
    names = {source for source, other in _PAIRED_NAMES if other == plain_name(table.names[target])}
    return next(iter(columns_named(table, names)), None)


def pair_columns(table: Table, settings: ReadSettings) -> tuple[int, int]:
    """The source and target of a list of pairs."""
    found = ends_by_name(table, settings)
    if not found and (len(table.names) == 2 or (len(table.names) > 2 and not table.has_header)):
        return 0, 1
    _require(table, found, ("source", "target"))
    return found["source"], found["target"]


def _chosen(table: Table, settings: ReadSettings, roles: tuple[str, ...]) -> dict[str, int]:
    choices = {role: getattr(settings, role) for role in roles}
    found = {r: chosen_column(table, c, f"--{r}") for r, c in choices.items() if c is not None}
    if len(set(found.values())) < len(found):
        raise table.error("--source, --target and --time must name different columns.")
    return found


def _ends_by_name(table: Table, chosen: dict[str, int]) -> dict[str, int]:
    found = dict(chosen)
    for role in ("source", "target"):
        named = [i for i in columns_named(table, USUAL_NAMES[role]) if i not in chosen.values()]
        if role not in found and named:
            found[role] = _only(table, role, named)
    names = [plain_name(name) for name in table.names]
    for source, target in _PAIRED_NAMES:
        if source in names and target in names and not found.keys() & {"source", "target"}:
            found |= {"source": names.index(source), "target": names.index(target)}
    return found


def _only(table: Table, role: str, candidates: list[int]) -> int:
    column = one_of(table, role, candidates, f"Choose with --{role}.")
    if column is None:
        raise _missing(table, [role])
    return column


def _require(table: Table, found: dict[str, int], roles: tuple[str, ...]) -> None:
    if missing := [role for role in roles if role not in found]:
        raise _missing(table, missing)


def _missing(table: Table, roles: list[str]) -> Exception:
    return table.error(
        f"no {' or '.join(roles)} column among {listing(table)}. "
        f"Name it with {' and '.join('--' + role for role in roles)}."
    )


def _by_content(table: Table, cells: _Cells, chosen: dict[str, int]) -> dict[str, int]:
    """Try each column as the time, with the first two others as ids, and keep what fits best."""
    samples, dates, clocks = cells.samples, cells.dates, cells.clocks
    numbers = [pd.to_numeric(sample, errors="coerce").dropna() for sample in samples]
    usable = [i for i, sample in enumerate(samples) if len(sample) and i not in clocks]
    if len(usable) > 3 and 0 not in chosen.values() and is_row_number(table.columns[0]):
        usable.remove(0)
    numeric = [i for i in usable if 2 * len(numbers[i]) > len(samples[i])]
    readings = []
    for time in [chosen["time"]] if "time" in chosen else dates or numeric:
        rest = [i for i in usable if i not in (time, *chosen.values())]
        missing = [role for role in ("source", "target") if role not in chosen]
        if len(rest) >= len(missing):
            readings.append({**dict(zip(missing, rest, strict=False)), **chosen, "time": time})
    if not readings:
        raise table.error("no time column. Each row needs a source, a target and a time.")

    def shared(reading: dict[str, int]) -> float:
        return _overlap(samples[reading["source"]], samples[reading["target"]])

    def in_order(reading: dict[str, int]) -> bool:
        times = numbers[reading["time"]]
        return times.is_monotonic_increasing or times.is_monotonic_decreasing

    clues: list[Callable[[dict[str, int]], bool]] = [
        lambda reading: samples[reading["time"]].nunique() > 1,
        lambda reading: epoch_unit(numbers[reading["time"]].abs().median()) is not None,
        lambda reading: not reading["source"] < reading["time"] < reading["target"],
        lambda reading: shared(reading) >= 0.5 * max(map(shared, readings)) - 0.1,
        in_order,
    ]
    for clue in clues:
        if len(readings) > 1:
            readings = list(filter(clue, readings)) or readings
    if len(readings) > 1:
        raise table.error(
            f"there is no header, and the time could be any of the columns "
            f"{listing(table, [reading['time'] for reading in readings])}. Choose with --time."
        )
    return readings[0]


def _sample(column: pa.ChunkedArray) -> Iterator[str]:
    """Filled cells from all over a column, as text."""
    cells = (column[row].as_py() for row in evenly_spaced(len(column), _SAMPLE_ROWS).tolist())
    return filter(None, (str(cell).strip() for cell in cells if cell is not None))


def _overlap(first: pd.Series, second: pd.Series) -> float:
    """The share of cells whose value is in the other column too: high for two id columns."""
    return float(min(first.isin(second).mean(), second.isin(first).mean())) if len(first) else 0


def is_row_number(column: pa.ChunkedArray) -> bool:
    head = [str(cell).strip() for cell in column[:100].to_pylist()]
    return any(head == [str(start + n) for n in range(len(head))] for start in (0, 1))
