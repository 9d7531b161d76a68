"""From long or wide tables and Google Trends exports to a cube of counts."""

import math
from typing import Any

import numpy as np
import pandas as pd

from spreadcast.core import limits
from spreadcast.core.errors import InputError, notices
from spreadcast.dynamics.trends.cube import LONGEST_LAG, Cube, lags
from spreadcast.tables.columns import plain_name, spellings
from spreadcast.tables.series.columns import EXPORT_HEADER, VALUE_NAMES
from spreadcast.tables.series.reading import Series, read_series
from spreadcast.tables.series.strays import stray_rows
from spreadcast.tables.series.totals import PER_STEP, per_step
from spreadcast.tables.settings import ReadSettings
from spreadcast.tables.values.steps import SLACK, Step
from spreadcast.tables.values.times import format_time

_ROLES = {
    "location": spellings(
        "location geo geography country region state place city area", ("", "id", "code", "name")
    ),
    "keyword": spellings("keyword query term topic hashtag searchterm", ("", "id", "name")),
}
_EVERYWHERE = "all"
_TOP_VOLUME = 100  # of each Google Trends export
_ONES_IN_A_TALLY = 0.05  # the share of ones from which zeros would surely be among the counts
_NAMED_SERIES = 5  # in one notice
_TOTALS_REMEDY = (
    "`curve` forecasts those. Give --counts cumulative to forecast their rise in each step, or "
    "--counts per-step if they are counts per step."
)


def read_cube(data: Any, how: ReadSettings, counts: str | None = None) -> Cube:
    """Read a path, a DataFrame or a list of them. `counts` is the user's --counts."""
    # Rows are never events here, so a column named `source` or `user` hides no values.
    parts = read_series(data, how, _ROLES, counts=counts or PER_STEP)
    if len({part.calendar for part in parts}) > 1:
        raise InputError("Some of the files have dates, and some plain numbers.")
    parts = [per_step(part, counts, _TOTALS_REMEDY) for part in _without_strays(parts, how)]
    step = _common_step(parts)
    cells = pd.concat([_long(part).assign(part=i) for i, part in enumerate(parts)])
    rows = cells.dropna(subset="value")
    ago = _steps_ago(rows, parts, step)
    location, locations = _labels(rows.location)
    keyword, keywords = _labels(rows.keyword)
    shape = int(ago.max()) + 1, len(locations), len(keywords)
    remedy = "Forecast fewer at once."
    limits.enforce(math.prod(shape), limits.CELLS, "Steps × locations × keywords", remedy)
    limits.enforce(len(keywords), limits.KEYWORDS, "The number of keywords", remedy)
    cell = np.ravel_multi_index((shape[0] - 1 - ago, location, keyword), shape)
    _check_repeats(rows, cell, parts)
    _check_scales(parts)
    values = np.full(shape, np.nan)
    values.flat[cell] = rows.value.to_numpy()
    time = step.after(rows.time.max(), np.arange(1 - shape[0], 1))
    cube = Cube(values, time, list(locations), list(keywords), step)
    if len(rows) == len(cells) and _is_tally(rows.value.to_numpy()):
        _fill_zeros(cube)
    _settle_gaps(cube, how.timezone)
    return cube


def _without_strays(parts: list[Series], how: ReadSettings) -> list[Series]:
    """All series of a file share its clock, so a time is judged among the file's times."""
    kept = []
    for part in parts:
        times, rows = np.unique(part.time, return_index=True)
        dropped = np.isin(part.time, times[stray_rows(part, rows, how)])
        if dropped.sum() > len(np.unique(part.time[dropped])):
            notices.warning(f"With the other rows at those times, {dropped.sum():,} are dropped.")
        kept.append(part.without(dropped))
    return kept


def _common_step(parts: list[Series]) -> Step:
    """A file with one time, such as this week's, has no step of its own."""
    clocks = [np.unique(part.time) for part in parts]
    longest = max(clocks, key=len)
    step = Step.of(longest, parts[0].calendar)
    for part, clock in zip(parts, clocks, strict=True):
        own = Step.of(clock, part.calendar)
        if len(clock) > 2 and abs(own.length / step.length - 1) > SLACK:
            raise InputError(f"{part.origin} has steps of {own}, and another file of {step}.")
    return step


def _steps_ago(rows: pd.DataFrame, parts: list[Series], step: Step) -> np.ndarray:
    """How many steps each row lies before the last. A time between two steps is refused."""
    time = rows.time.to_numpy()
    steps = (time - np.quantile(time, 0.5, method="lower")) / step.length
    # The usual place within a step, since any one row may be the mistyped one.
    steps -= np.angle(np.exp(2j * np.pi * steps).mean()) / (2 * np.pi)
    whole = np.round(steps)
    is_off = np.abs(steps - whole) > SLACK
    if is_off.any():
        first = rows.iloc[is_off.argmax()]
        raise parts[first.part].error(
            f"this time lies between the steps of {step}, in which the others come. Mend it, or "
            "count by day, week or month first.",
            first.row,
        )
    return (whole.max() - whole).astype(np.int64)


def _check_repeats(rows: pd.DataFrame, cell: np.ndarray, parts: list[Series]) -> None:
    """A value may come twice. Two values for one cell could be parts, or a correction."""
    order = np.argsort(cell, kind="stable")
    is_repeat = np.diff(cell[order]) == 0
    differs = is_repeat & (np.diff(rows.value.to_numpy()[order]) != 0)
    if differs.any():
        first, second = (rows.iloc[order[differs.argmax() + i]] for i in (0, 1))
        raise parts[second.part].error(
            f"{second.keyword!r} in {second.location!r} has the value {second.value:g}, and "
            f"{first.value:g} in the same step at {parts[first.part].place_of(first.row)}. "
            "Keep one or add them up. If a column tells them apart, name it 'location' or "
            "'keyword', or choose rows with --only.",
            second.row,
        )
    if is_repeat.any():
        notices.warning(f"{is_repeat.sum():,} values are given more than once, and count once.")


def _check_scales(parts: list[Series]) -> None:
    """Exports of one series from periods that do not meet are on different scales."""
    earlier: dict[str, Series] = {}
    for part in parts:
        if part.values.max(axis=None) != _TOP_VOLUME:
            continue
        for name in filter(EXPORT_HEADER.fullmatch, part.values):
            other = earlier.setdefault(name, part)
            if not np.isin(part.time, other.time).any():
                raise InputError(
                    f"{other.origin} and {part.origin} both hold {name!r}, each scaled to its own "
                    "top. Export the whole period as one file."
                )


def _is_tally(values: np.ndarray) -> bool:
    """Whether these are counts of rows, as GROUP BY gives them: many ones, and never a zero."""
    is_whole = (values % 1 == 0).all()
    return bool(is_whole and values.min() == 1 and np.mean(values == 1) >= _ONES_IN_A_TALLY)


def _fill_zeros(cube: Cube) -> None:
    absent = np.isnan(cube.values) & np.isfinite(cube.values).any(axis=0)
    if absent.any():
        notices.warning(
            f"The counts go down to 1 and never to 0, so {absent.sum():,} absent rows are zeros."
        )
        cube.values[absent] = 0


def _settle_gaps(cube: Cube, zone: str) -> None:
    """Leave out the series that have ended, and say what is missing from the others."""
    lag = lags(cube.values)

    def named(chosen: np.ndarray) -> str:
        names = [
            f"{cube.keywords[word]!r} in {cube.locations[place]!r} at "
            + format_time(cube.time[-1 - int(lag[place, word])], cube.step.calendar, zone)
            for place, word in np.argwhere(chosen)[:_NAMED_SERIES]
        ]
        return "; ".join([*names, "..."] if chosen.sum() > _NAMED_SERIES else names)

    if (ended := np.isfinite(lag) & (lag > LONGEST_LAG)).any():
        notices.warning(
            f"{ended.sum():,} series ended more than {LONGEST_LAG} steps before the others, and "
            f"are not forecast: {named(ended)}."
        )
        cube.values[:, ended] = np.nan
    if (late := (lag > 0) & (lag <= LONGEST_LAG)).any():
        notices.warning(
            f"{late.sum():,} series end a few steps before the others, and are forecast from "
            f"their last values, with wider intervals: {named(late)}."
        )
    if gaps := int((np.isnan(cube.values) & (lag <= LONGEST_LAG)).sum()):
        notices.warning(f"{gaps:,} values are missing, and are bridged from their neighbours.")


def _labels(cells: pd.Series) -> tuple[np.ndarray, pd.Index]:
    """Places and keywords are words, not ids: `US`, `us` and `US.` are one, as usually spelled."""
    written = cells.value_counts().index
    folded = written.str.normalize("NFKC").str.casefold().str.rstrip(".")
    usual = written.to_series().groupby(folded).transform("first")
    codes, names = pd.factorize(usual, sort=True)
    return codes[written.get_indexer(cells)], names


def _value_columns(series: Series) -> list[str]:
    """Beside a column of keywords, several columns of numbers are places."""
    names = list(series.values)
    if "keyword" in series.keys and len(names) > 1:
        named = [name for name in names if plain_name(name) in VALUE_NAMES]
        if len(named) > 1 or (not named and "location" in series.keys):
            raise InputError(
                f"{series.origin}: the value could be any of {named or names}. Name that column "
                "'value', and no other as values are named."
            )
        if named:
            ignored = ", ".join(repr(name) for name in names if name not in named)
            notices.warning(f"{series.origin}: these columns are ignored: {ignored}.")
            names = named
    if series.values[names].isna().all(axis=None):
        raise InputError(f"{series.origin} has no column of values.")
    return names


def _long(series: Series) -> pd.DataFrame:
    """time, location, keyword, value and the series' row, for each cell."""
    names = _value_columns(series)
    frames = []
    for name in names:
        values = series.values[name]
        if (is_negative := values < 0).any():
            raise series.error(f"{name!r} is negative, and these are counts.", is_negative.argmax())
        exported = EXPORT_HEADER.fullmatch(name)
        keyword, location = exported.groups() if exported else (name, _EVERYWHERE)
        if "keyword" in series.keys and len(names) > 1:
            location = name
        owners = {"location": location, "keyword": keyword} | dict(series.keys.astype(str))
        columns = {"time": series.time, "value": values, "row": values.index}
        frames.append(pd.DataFrame(columns | owners))
    return pd.concat(frames)
