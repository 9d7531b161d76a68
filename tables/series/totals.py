"""Whether a column holds running totals or counts per step.

The evidence, from strong to weak: another column that is its running sum or its difference; how it
falls; its name; and whether its rise has slowed, as a story's total does.
"""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from spreadcast.core.errors import InputError, notices
from spreadcast.tables.columns import plain_name
from spreadcast.tables.series.columns import EXPORT_HEADER, VALUE_NAMES
from spreadcast.tables.series.measures import words
from spreadcast.tables.series.reading import Series
from spreadcast.tables.series.shapes import LONG_CLIMB, Shape, deletable, shapes_of
from spreadcast.tables.values.steps import SLACK, Step

CUMULATIVE, PER_STEP = "cumulative", "per-step"

_CUMULATIVE_NAME = re.compile(r"\b(cum|cumul\w*|cumsum|accumulated|running|so far|to date)\b|累")
_TOTAL_NAME = re.compile(r"\btotals?\b|总")
_PER_STEP_NAME = re.compile(
    r"\b(new(?! (york|jersey|mexico|hampshire|zealand|south|delhi|orleans))|hourly|daily|weekly"
    r"|monthly|per (minute|hour|day|week|month|step)|delta|increase|added|gained)\b|新增"
)
_AGREEING_SHARE = 0.9  # of the rows, in which one column is the other's difference
_FEWEST_CHANGES = 3


@dataclass(frozen=True)
class Reading:
    """`kind` is None where the evidence allows both."""

    kind: str | None
    reason: str
    difference: str | None = None  # the column that holds this total's counts per step


def kinds_of_counts(series: Series, counts: str | None) -> dict[str, str]:
    """For each column, CUMULATIVE or PER_STEP. Say what was decided, or refuse.

    `counts` is the user's word, which holds for every column that no other column explains.
    """
    shapes = shapes_of(series)
    paired = _paired(series)
    if counts is not None:
        return {name: paired[name].kind or counts if name in paired else counts for name in shapes}
    readings = {name: paired.get(name) or _read(name, shape) for name, shape in shapes.items()}
    unnamed = [name for name in readings if name not in paired and not _named_kind(name)]
    if any(readings[name].kind == CUMULATIVE and shapes[name].rises for name in unnamed):
        for name in unnamed:
            if readings[name].kind is None and not shapes[name].falls:
                readings[name] = Reading(CUMULATIVE, "they never fall")
    kinds = {}
    for name, reading in readings.items():
        if reading.kind is None:
            raise _unclear(series, name, reading.reason)
        kinds[name] = reading.kind
    _note(readings)
    return kinds


def per_step(series: Series, counts: str | None, refusal: str | None = None) -> Series:
    """The series with counts per step in every column, for work that needs volumes.

    Running totals become their rises, or are refused with `refusal` as the remedy. A total beside
    its own counts per step is left out.
    """
    paired = _paired(series)
    values = series.values.copy()
    for name, shape in shapes_of(series).items():
        if name in paired:
            if difference := paired[name].difference:
                notices.warning(f"{name!r} is the running total of {difference!r}, and is ignored.")
                del values[name]
            continue
        if counts is None:
            reading = _read_volume(name, shape, may_be_events=refusal is None)
            if reading.kind == PER_STEP:
                continue
            if refusal is not None:
                raise InputError(
                    f"{series.origin}: {name!r} looks like running totals: {reading.reason}. "
                    + refusal
                )
            if reading.kind is None:
                raise _unclear(series, name, reading.reason)
            _note({name: reading})
        if counts != PER_STEP:
            values[name] = _rises(series, name)
    return replace(series, values=values)


def _paired(series: Series) -> dict[str, Reading]:
    """The columns of which one is the running sum of another."""
    if series.values.shape[1] < 2:
        return {}
    groups = [rows for _, rows in series.groups()]
    later, earlier = (np.concatenate([rows[part] for rows in groups]) for part in np.s_[1:, :-1])
    values, names = series.values.to_numpy(), list(series.values)
    readings = {}
    for column, total in enumerate(names):
        rises = values[later, column] - values[earlier, column]
        moved = np.abs(rises) > 0
        if np.count_nonzero(moved) < _FEWEST_CHANGES or np.mean(rises[moved] > 0) < 0.5:
            continue
        agree = np.isclose(values[later[moved]], rises[moved, None]).mean(axis=0)
        agree[column] = 0
        if agree.max() >= _AGREEING_SHARE:
            step = names[int(agree.argmax())]
            readings[total] = Reading(CUMULATIVE, f"they are the running sum of {step!r}", step)
            readings[step] = Reading(PER_STEP, f"they add up to {total!r}")
    return readings


def _named_kind(name: str) -> str | None:
    """What a name says. `total` says "total", since it may be the total of a day."""
    spelled = " ".join(words(name))
    if _CUMULATIVE_NAME.search(spelled):
        return CUMULATIVE
    if _PER_STEP_NAME.search(spelled):
        return "both" if _TOTAL_NAME.search(spelled) else PER_STEP
    return "total" if _TOTAL_NAME.search(spelled) else None


def _read(name: str, shape: Shape) -> Reading:
    named = _named_kind(name)
    # `time,count` with plain numbers is the form in which a model's own totals are written.
    is_plain = name == "count" and not shape.calendar
    if named == CUMULATIVE or (named == "total" and not shape.deep_falls):
        return Reading(CUMULATIVE, "their name says so")
    if named == PER_STEP:
        if shape.climbs_as_a_total and shape.is_ragged:
            return Reading(None, "its name says per step, but it climbs as a total does")
        return Reading(PER_STEP, "their name says so")
    if shape.goes_up_and_down:
        if _may_describe_events(name, shape):
            return Reading(None, "it rises and falls, at times that are not in steps")
        if shape.stays_near_top:
            return Reading(None, "it rises and falls, but stays near its top as a total does")
        if any(curve.climbs_as_a_total for curve in shape.each()):
            return Reading(None, "it rises and falls for some ids, and only rises for others")
        return Reading(PER_STEP, "they rise and fall")
    if not shape.rises and not shape.falls:
        return Reading(CUMULATIVE, "they never change")
    if shape.falls:
        if shape.levels_off:
            return Reading(CUMULATIVE, "they level off, and fall only as deletions make them")
        # One slip among totals is then reported at its line, and other curves go on.
        if (is_plain or shape.has_slowed) and shape.falls <= len(shape.curves) and shape.deep_falls:
            return Reading(CUMULATIVE, "they all but never fall")
        return Reading(None, "it mostly rises, but falls now and then")
    if named == "both":
        return Reading(None, "it never falls, and its name allows both")
    if shape.levels_off or not shape.is_on_grid or is_plain:
        return Reading(CUMULATIVE, "they never fall")
    return Reading(None, "it never falls, but neither do the counts of a story that still grows")


def _read_volume(name: str, shape: Shape, may_be_events: bool) -> Reading:
    """As `_read`, where counts per step are the rule and a total must show that it is one."""
    named = _named_kind(name)
    if EXPORT_HEADER.fullmatch(name):
        return Reading(PER_STEP, "")
    if shape.goes_up_and_down and _may_describe_events(name, shape) and may_be_events:
        return _read(name, shape)
    if shape.goes_up_and_down or shape.deep_falls > len(shape.curves) or named == PER_STEP:
        return Reading(PER_STEP, "")
    if named in (CUMULATIVE, "total") and shape.rises:
        return _read(name, shape)
    if shape.rises >= LONG_CLIMB * len(shape.curves) and shape.falls <= shape.rises / 2:
        if shape.levels_off:
            return _read(name, shape)
        if shape.is_ragged and not shape.falls:
            return Reading(None, "it climbs, and never falls")
    return Reading(PER_STEP, "")


def _may_describe_events(name: str, shape: Shape) -> bool:
    """A number at odd moments, such as `followers`, may belong to an event and count nothing."""
    is_named_as_counts = _named_kind(name) or plain_name(name) in VALUE_NAMES
    return not is_named_as_counts and not shape.is_on_grid


def _rises(series: Series, name: str) -> np.ndarray:
    """A running total's rise per step. What its first row added is not known."""
    rises = np.full(len(series.time), np.nan)
    totals = series.values[name].to_numpy()
    for _, rows in series.groups():
        rows = rows[~np.isnan(totals[rows])]
        curve = pd.DataFrame({"time": series.time[rows], "total": totals[rows]}, rows)
        curve = curve.drop_duplicates()
        rows, time, total = curve.index.to_numpy(), curve.time.to_numpy(), curve.total.to_numpy()
        if (again := np.diff(time) == 0).any():
            raise series.error("this time comes twice, with two totals.", rows[again.argmax() + 1])
        if (deep := -np.diff(total) > deletable(np.maximum.accumulate(total)[:-1])).any():
            raise series.error(
                "the cumulative count falls here. Mend the row, or give --counts per-step.",
                rows[deep.argmax() + 1],
            )
        steps = np.diff(time) / Step.of(time, series.calendar).length
        steps = np.where(np.abs(steps - 1) < SLACK, 1, steps)
        rises[rows[1:]] = np.diff(total).clip(0) / steps
    return rises


def _unclear(series: Series, name: str, reason: str) -> InputError:
    return InputError(
        f"{series.origin}: it is unclear what {name!r} counts: {reason}. Give --counts cumulative "
        "for running totals, --counts per-step for counts per step, or --counts events to count "
        "the rows."
    )


def _note(readings: dict[str, Reading]) -> None:
    alike: dict[Reading, list[str]] = {}
    for name, reading in readings.items():
        alike.setdefault(reading, []).append(repr(name[:40]))
    for reading, names in alike.items():
        listed = ", ".join(names[:10]) + ", ..." * (len(names) > 10)
        kind = "running totals" if reading.kind == CUMULATIVE else "counts per step"
        notices.warning(f"The values of {listed} are read as {kind}: {reading.reason}.")
