"""Counts by step, location and keyword, from long or wide tables and Google Trends exports."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from spreadcast.tables import limits
from spreadcast.tables.archive import Stored
from spreadcast.tables.columns import plain_name, spellings
from spreadcast.tables.durations import DAY, HOUR
from spreadcast.tables.errors import InputError, notices
from spreadcast.tables.series import VALUE_NAMES, Series, read_series
from spreadcast.tables.settings import ReadSettings
from spreadcast.tables.steps import Step

_ROLES = {
    "location": spellings(
        "location geo geography country region state place city area", ("", "id", "code", "name")
    ),
    "keyword": spellings("keyword query term topic hashtag searchterm", ("", "id", "name")),
}
_EXPORT_HEADER = re.compile(r"(.*?)\s*[:：]\s*[(（](.*)[)）]")
_EVERYWHERE = "all"


@dataclass(frozen=True, eq=False)
class Cube(Stored):
    """`values` is (steps, locations, keywords), with NaN where the input has none."""

    values: np.ndarray
    time: np.ndarray
    locations: list[str]
    keywords: list[str]
    step: Step

    def filled(self, end: int) -> np.ndarray:
        """The first `end` steps, with gaps bridged from those steps alone."""
        values = self.values[:end]
        if not np.isnan(values).any():
            return values
        table = pd.DataFrame(values.reshape(end, -1)).interpolate(limit_direction="both")
        return table.fillna(0).to_numpy().reshape(values.shape)

    @property
    def usual_period(self) -> int:
        """A year of weeks or months, a week of days, a day of hours; else none."""
        if self.step.months:
            return max(1, 12 // self.step.months)
        return {7 * DAY: 52, DAY: 7, HOUR: 24}.get(self.step.length, 1) if self.step.calendar else 1


def read_cube(data: Any, how: ReadSettings) -> Cube:
    parts = read_series(data, how, dict(_ROLES))
    if len({part.calendar for part in parts}) > 1:
        raise InputError("Some of the files have dates, and some plain numbers.")
    rows = pd.concat(map(_long, parts), ignore_index=True)
    steps = [Step.of(np.unique(part.time), part.calendar) for part in parts]
    if len(set(steps)) > 1:
        raise InputError(f"The files have different steps: {', '.join(map(str, steps))}.")
    step, last = steps[0], rows.time.max()
    back = (last - rows.time.to_numpy()) / step.length
    ago = np.round(back).astype(np.int64)
    if (np.abs(back - ago) > 0.2).mean() > 0.1:
        raise InputError(
            f"The times are not in regular steps of {step}. Count by day, week or month first."
        )
    location, locations = _labels(rows.location)
    keyword, keywords = _labels(rows.keyword)
    shape = int(ago.max()) + 1, len(locations), len(keywords)
    limits.enforce(
        np.prod(shape, dtype=float),
        limits.CELLS,
        "Steps × locations × keywords",
        "Forecast fewer at once.",
    )
    limits.enforce(
        len(keywords), limits.KEYWORDS, "The number of keywords", "Forecast fewer at once."
    )
    cell = np.ravel_multi_index((shape[0] - 1 - ago, location, keyword), shape)
    counts, sums = (
        np.bincount(cell, weights, np.prod(shape)).reshape(shape) for weights in (None, rows.value)
    )
    if repeats := int((counts > 1).sum()):
        notices.warning(f"{repeats:,} values are given more than once, and are averaged.")
    if gaps := int(((counts == 0) & counts.any(axis=0)).sum()):
        notices.warning(f"{gaps:,} values are missing, and are bridged from their neighbours.")
    values = np.where(counts > 0, sums / np.maximum(counts, 1), np.nan)
    return Cube(
        values, step.after(last, np.arange(1 - shape[0], 1)), list(locations), list(keywords), step
    )


def _labels(cells: pd.Series) -> tuple[np.ndarray, pd.Index]:
    """Places and keywords are words, not ids: `US`, `us` and `US.` are one, as usually spelled."""
    spellings = cells.value_counts().index
    folded = spellings.str.normalize("NFKC").str.casefold().str.rstrip(".")
    usual = pd.Series(spellings, spellings).groupby(folded).transform("first")
    codes, names = pd.factorize(usual, sort=True)
    return codes[spellings.get_indexer(cells)], names


def _long(series: Series) -> pd.DataFrame:
    """time, location, keyword and value, for each value that is given."""
    names, keys = list(series.values), series.keys
    if "keyword" in keys and len(names) > 1:
        names = [name for name in names if plain_name(name) in VALUE_NAMES] or names
    if not names or series.values[names].isna().all(axis=None):
        raise InputError(f"{series.places.iloc[0].rpartition(',')[0]} has no column of values.")
    frames = []
    for name in names:
        values = series.values[name]
        if (values < 0).any():
            raise series.error(
                f"{name!r} is negative, and these are counts.", int((values < 0).argmax())
            )
        exported = _EXPORT_HEADER.fullmatch(name)
        keyword, location = exported.groups() if exported else (name, _EVERYWHERE)
        if "keyword" in keys and len(names) > 1:
            location = name
        owners = {
            role: keys[role].astype(str) if role in keys else default
            for role, default in (("location", location), ("keyword", keyword))
        }
        frames.append(
            pd.DataFrame({"time": series.time, **owners, "value": values}).dropna(subset="value")
        )
    return pd.concat(frames)
