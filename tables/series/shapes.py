"""How a column rises and falls over time, which tells running totals from counts per step."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spreadcast.tables.series.reading import Series
from spreadcast.tables.values.steps import is_on_grid

_SHALLOW = 0.02  # of the top so far; deletions take no more from a total in one step
_NEAR_TOP = 0.9  # of the top so far
_OFTEN = 0.2  # falls for each rise
LONG_CLIMB = 8  # rises without a fall, which a volume seldom makes
_FEWEST_CHANGES = 3


@dataclass(frozen=True)
class Shape:
    """One column's (time, values) for each key, in order of time and without gaps."""

    curves: list[tuple[np.ndarray, np.ndarray]]
    calendar: bool

    @cached_property
    def changes(self) -> np.ndarray:
        return np.concatenate([np.zeros(0), *(np.diff(values) for _, values in self.curves)])

    @cached_property
    def tops(self) -> np.ndarray:
        """The highest value before each change."""
        tops = (np.maximum.accumulate(values)[:-1] for _, values in self.curves)
        return np.concatenate([np.zeros(0), *tops])

    @property
    def rises(self) -> int:
        return int(np.count_nonzero(self.changes > 0))

    @property
    def falls(self) -> int:
        return int(np.count_nonzero(self.changes < -1e-9 * np.abs(self.tops)))

    @property
    def deep_falls(self) -> int:
        return int(np.count_nonzero(-self.changes > deletable(self.tops)))

    @property
    def goes_up_and_down(self) -> bool:
        """Whether it falls too often and too far for a total with deletions or one slip."""
        often = max(1, _OFTEN * self.rises)
        lesser_falls = np.sort(-self.changes[self.changes < 0])[:-1].sum()
        gives_back = lesser_falls >= 0.5 * self.changes[self.changes > 0].sum()
        return self.deep_falls > often or (self.falls > often and bool(gives_back))

    @property
    def falls_by_deletions(self) -> bool:
        """Whether every fall is less than chance alone would give a count of that size."""
        return bool((-self.changes <= np.sqrt(np.abs(self.tops))).all())

    @property
    def has_slowed(self) -> bool:
        """Whether most curves rose, in their last quarter, at under half of their fastest pace."""
        slowed = []
        for time, values in self.curves:
            if len(time) > _FEWEST_CHANGES and values[-1] > values[0]:
                width = len(time) // 4
                pace = (values[width:] - values[:-width]) / (time[width:] - time[:-width])
                slowed.append(pace[-1] < pace.max() / 2)
        return bool(slowed) and 2 * sum(slowed) >= len(slowed)

    @property
    def levels_off(self) -> bool:
        return not self.deep_falls and self.falls_by_deletions and self.has_slowed

    @property
    def climbs_as_a_total(self) -> bool:
        """Whether it levels off after more rises than counts per step would make in a row."""
        return self.rises >= 2 * LONG_CLIMB and self.levels_off

    @property
    def stays_near_top(self) -> bool:
        later = np.concatenate([values[1:] for _, values in self.curves])
        return bool((later >= _NEAR_TOP * self.tops).all())

    @property
    def is_ragged(self) -> bool:
        """Whether its rises go up and down, as a total's do and a smooth trend's do not."""
        bends = np.concatenate([np.diff(values, 2) for _, values in self.curves])
        return bool(min((bends > 1).sum(), (bends < -1).sum()) >= _FEWEST_CHANGES)

    @property
    def is_on_grid(self) -> bool:
        longest = max((time for time, _ in self.curves), key=len)
        return is_on_grid(longest)

    def each(self) -> Iterator["Shape"]:
        return (Shape([curve], self.calendar) for curve in self.curves)


def deletable(top: np.ndarray) -> np.ndarray:
    """How far a running total that has reached `top` may fall in one step by deletions."""
    return np.maximum(_SHALLOW * np.abs(top), np.minimum(2, 0.1 * np.abs(top)))


def shapes_of(series: Series) -> dict[str, Shape]:
    """The shape of each column."""
    groups = [rows[np.append(True, np.diff(series.time[rows]) > 0)] for _, rows in series.groups()]
    shapes = {}
    for name in series.values:
        values = series.values[name].to_numpy()
        known = (rows[~np.isnan(values[rows])] for rows in groups)
        shapes[name] = Shape([(series.time[rows], values[rows]) for rows in known], series.calendar)
    return shapes
