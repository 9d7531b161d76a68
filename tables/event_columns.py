"""Which columns of an event table are the source, the target and the time."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd
import pyarrow as pa

from spreadcast.tables.columns import chosen_column, columns_named, listing, plain_name
from spreadcast.tables.dates import looks_like_clock, looks_like_date
from spreadcast.tables.settings import ReadSettings
from spreadcast.tables.table import Table
from spreadcast.tables.times import epoch_unit

_SAMPLE_ROWS = 2000
_SUFFIXES = ("", "id", "node", "nodeid", "user", "userid", "name", "account", "address", "email")


def _spellings(stems: str, suffixes: tuple[str, ...] = _SUFFIXES) -> frozenset[str]:
    return frozenset(stem + suffix for stem, suffix in product(stems.split(), suffixes))


USUAL_NAMES = {
    "source": _spellings("source src from sender origin caller 源 来源 发送者 发送方"),
    "target": _spellings(
        "target tgt trg dst dest destination to receiver recipient callee 目标 接收者 接收方"
    ),
    "time": _spellings(
        "time timestamp ts t date datetime created createdat sent sentat posted postedat when "
        "unixts unixtime epoch eventtime eventdate step timestep 时间 日期",
        ("", "utc", "s", "ms", "us", "ns", "sec", "seconds"),
    ),
}
# Names that mean source and target only when both are there.
_PAIRED_NAMES = [
    (source + suffix, target + suffix)
    for source, target in map(str.split, ("u v", "u i", "i j", "user item", "parent user"))
    for suffix in ("", "id")
] + [
    (stem + first, stem + second)
    for stem in ("node", "user", "id")
    for first, second in ("12", "ab")
]
EVENT_ID_NAMES = _spellings("event message msg tweet post status interaction", ("id",)) | {"mid"}
KNOWN_NAMES = frozenset().union(*USUAL_NAMES.values(), *_PAIRED_NAMES)


@dataclass(frozen=True)
class EventColumns:
    source: int
    target: int
    time: int
    clock: int | None  # the time of day, where it has a column of its own


def event_columns(table: Table, settings: ReadSettings) -> EventColumns:
    found = _chosen(table, settings, ("source", "target", "time"))
    samples = [_sample(column) for column in table.columns[:64]]
    clocks = [i for i, sample in enumerate(samples) if looks_like_clock(sample)]
    dates = [i for i, sample in enumerate(samples) if looks_like_date(sample)]
    if found.get("time") in clocks and len(dates) == 1:
        found["time"] = dates[0]
    if table.has_header:
        found = _ends_by_name(table, found)
        if "time" not in found:
            named = [i for i in columns_named(table, USUAL_NAMES["time"]) if i not in clocks]
            times = [i for i in named or dates if i not in found.values()]
            found["time"] = _only(table, "time", times)
        if len(table.names) == 3 and len(found) == 1:
            source, target = (i for i in range(3) if i != found["time"])
            if _overlap(samples[source], samples[target]) > 0.05:
                found |= {"source": source, "target": target}
    elif len(found) < 3:
        if konect_kind(table) and len(table.names) == 4:
            found.setdefault("time", 3)
        found = _by_content(table, samples, dates, clocks, found)
    _require(table, found, ("source", "target"))
    beside = [i for i in clocks if i == found["time"] + 1 or i in columns_named(table, {"time"})]
    return EventColumns(**found, clock=beside[0] if beside and found["time"] in dates else None)


def konect_kind(table: Table) -> str:
    """The first word of a KONECT file, which has source, target, weight and time."""
    found = re.match(r"% *(sym|asym|bip)\b", table.preamble)
    return found[1] if found else ""


def pair_columns(table: Table, settings: ReadSettings) -> tuple[int, int]:
    """The source and target of a list of pairs."""
    found = _ends_by_name(table, _chosen(table, settings, ("source", "target")))
    if not found and len(table.names) == 2:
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
    exact = [i for i in candidates if plain_name(table.names[i]) == role]
    candidates = exact or candidates
    if len(candidates) > 1:
        raise table.error(
            f"the {role} could be any of {listing(table, candidates)}. Choose with --{role}."
        )
    _require(table, {role: candidates[0]} if candidates else {}, (role,))
    return candidates[0]


def _require(table: Table, found: dict[str, int], roles: tuple[str, ...]) -> None:
    if missing := [role for role in roles if role not in found]:
        raise table.error(
            f"no {' or '.join(missing)} column among {listing(table)}. "
            f"Name it with {' and '.join('--' + role for role in missing)}."
        )


def _by_content(
    table: Table,
    samples: list[pd.Series],
    dates: list[int],
    clocks: list[int],
    chosen: dict[str, int],
) -> dict[str, int]:
    """Try each column as the time, with the first two others as ids, and keep what fits best."""
    numbers = [pd.to_numeric(sample, errors="coerce").dropna() for sample in samples]
    usable = [i for i, sample in enumerate(samples) if len(sample) and i not in clocks]
    if len(usable) > 3 and 0 not in chosen.values() and _is_row_number(table.columns[0]):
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


def _sample(column: pa.ChunkedArray) -> pd.Series:
    """Filled cells from all over a column, as text."""
    rows = np.unique(np.linspace(0, len(column) - 1, _SAMPLE_ROWS).astype(int))
    cells = (column[row].as_py() for row in rows)
    texts = (str(cell).strip() for cell in cells if cell is not None)
    return pd.Series([text for text in texts if text], dtype="string")


def _overlap(first: pd.Series, second: pd.Series) -> float:
    """The share of cells whose value is in the other column too: high for two id columns."""
    return float(min(first.isin(second).mean(), second.isin(first).mean())) if len(first) else 0


def _is_row_number(column: pa.ChunkedArray) -> bool:
    head = [str(cell).strip() for cell in column[:100].to_pylist()]
    return any(head == [str(start + n) for n in range(len(head))] for start in (0, 1))
