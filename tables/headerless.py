"""Telling the columns of a log without a header by what they hold."""

import re
from collections.abc import Callable

import numpy as np
import pandas as pd
import pyarrow as pa

from spreadcast.tables.cells import MOST_COLUMNS, is_row_number, overlap, sample
from spreadcast.tables.columns import listing
from spreadcast.tables.table import Table, matches
from spreadcast.tables.time_columns import clock_columns, date_columns
from spreadcast.tables.values.times import STEPS, Times, epoch_unit

_KONECT_WEIGHT, _KONECT_TIME = 2, 3
_KONECT_RATINGS = ("signed", "multisigned", "weighted", "multiweighted")  # -1 is a rating there
_FEWEST_EDGES = 50  # below this, a log may well repeat no pair
_HEAD_ROWS = 100_000
_FAR_FROM_CHANCE = 3  # times as often, and as many standard deviations
_CONTACT_SECONDS = 20  # SocioPatterns' badges report at this step


def is_sociopatterns(table: Table, roles: dict[str, int], times: Times) -> bool:
    """Whether this is a list of contacts, `t i j`, which have no direction."""
    if table.has_header or roles["time"] != 0 or times.unit not in ("epoch seconds", STEPS):
        return False
    gaps = np.abs(np.diff(times.seconds))
    return bool((gaps == _CONTACT_SECONDS).any() and not (gaps % _CONTACT_SECONDS).any())


def require_one_numbering(table: Table, ends: np.ndarray, ids: pa.Array) -> None:
    """Refuse two columns that are numbered apart, as users and items are, yet share numbers."""
    if len(table) < _FEWEST_EDGES or not matches(ids, r"^\d{1,9}$").all():
        return
    numbers = np.append(ids.cast(pa.int64()).to_numpy(), -1)
    sources, targets = (np.bincount(end + 1, minlength=len(ids) + 1)[1:] > 0 for end in ends)
    if not (sources & targets).any():
        return
    tops = [numbers[:-1][used].max() for used in (sources, targets)]
    are_full = sources.sum() >= tops[0] and targets.sum() >= tops[1]
    is_apart = min(tops) < 0.9 * max(tops) or (are_full and tops[0] != tops[1])
    if is_apart and not _acts_as_one_crowd(*ends[:, (ends >= 0).all(axis=0)][:, -_HEAD_ROWS:]):
        raise table.error(
            f"there is no header, and the sources are numbered up to {tops[0]:,} and the targets "
            f"up to {tops[1]:,}. Give --bipartite if they are two kinds of thing, such as users "
            "and items, or --no-bipartite if one number is one node."
        )


def _acts_as_one_crowd(source: np.ndarray, target: np.ndarray) -> bool:
    """Whether links are returned, or self-loops avoided, far more than chance would have it."""
    shuffled = np.random.default_rng(0).permutation(target)

    def returned(other: np.ndarray) -> int:
        pairs = np.unique((source.astype(np.int64) << 32 | other)[source != other])
        return int(np.isin((pairs & 0xFFFFFFFF) << 32 | pairs >> 32, pairs).sum()) // 2

    def is_far_above(count: int, chance: int) -> bool:
        return count > _FAR_FROM_CHANCE * (chance + np.sqrt(chance + 1))

    avoids_loops = not (source == target).any() and is_far_above((source == shuffled).sum(), 0)
    return avoids_loops or is_far_above(returned(target), returned(shuffled))


def konect_kind(table: Table) -> str:
    """The first word of a KONECT file, which has source, target, weight and time."""
    found = re.match(r"% *(sym|asym|bip)\b", table.preamble)
    return found[1] if found else ""


def konect_roles(table: Table, chosen: dict[str, int]) -> dict[str, int]:
    """The columns that KONECT's format fixes. A `sign` of -1 removes an edge."""
    if "time" not in chosen and len(table.names) <= _KONECT_TIME:
        raise table.error(
            "this KONECT file has no times: a third column is a weight. Use a network with "
            "timestamps, or give --time 3 if that column holds them."
        )
    roles = {"source": 0, "target": 1, "time": _KONECT_TIME}
    is_rated = bool(set(table.preamble.partition("\n")[0].split()) & set(_KONECT_RATINGS))
    if len(table.names) > _KONECT_TIME and not is_rated:
        roles["sign"] = _KONECT_WEIGHT
    return {role: at for role, at in roles.items() if at not in chosen.values()} | chosen


def roles_by_content(table: Table, chosen: dict[str, int]) -> dict[str, int]:
    """Try each column as the time, with the first two others as ids, and keep what fits best."""
    samples, clocks = list(map(sample, table.columns[:MOST_COLUMNS])), clock_columns(table)
    numbers = [pd.to_numeric(cells, errors="coerce").dropna() for cells in samples]
    usable = [i for i, cells in enumerate(samples) if len(cells) and i not in clocks]
    if len(usable) > 3 and 0 in usable and is_row_number(table.columns[0]):
        usable.remove(0)
    numeric = [i for i in usable if 2 * len(numbers[i]) > len(samples[i])]
    dates, readings = date_columns(table), []
    for time in [chosen["time"]] if "time" in chosen else dates or numeric:
        rest = [i for i in usable if i not in (time, *chosen.values())]
        missing = [role for role in ("source", "target") if role not in chosen]
        if len(rest) >= len(missing) and (time not in chosen.values() or "time" in chosen):
            readings.append({**dict(zip(missing, rest, strict=False)), **chosen, "time": time})
    if not readings:
        raise table.error("no time column. Each row needs a source, a target and a time.")

    def shared(reading: dict[str, int]) -> float:
        return overlap(samples[reading["source"]], samples[reading["target"]])

    def is_epoch(reading: dict[str, int]) -> bool:
        return epoch_unit(numbers[reading["time"]].abs().median()) is not None

    def in_order(reading: dict[str, int]) -> bool:
        times = numbers[reading["time"]]
        return bool(times.is_monotonic_increasing or times.is_monotonic_decreasing)

    clues: list[Callable[[dict[str, int]], bool]] = [
        lambda reading: samples[reading["time"]].nunique() > 1,
        is_epoch,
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
    (found,) = readings
    is_plainly_time = "time" in chosen or dates or is_epoch(found) or in_order(found)
    if not is_plainly_time and _lists_each_pair_once(table, found):
        column = found["time"] + 1
        raise table.error(
            f"there is no header, no pair comes twice, and column {column} is in no order, so it "
            f"could be a weight. If it is the time, give --time {column}."
        )
    return found


def _lists_each_pair_once(table: Table, found: dict[str, int]) -> bool:
    ends = {end: table.columns[found[end]][:_HEAD_ROWS].to_pandas() for end in ("source", "target")}
    return len(table) >= _FEWEST_EDGES and not pd.DataFrame(ends).duplicated().any()
