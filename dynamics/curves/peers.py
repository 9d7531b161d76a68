"""The other curves of a table, as far as they were known at one curve's present."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spreadcast.dynamics.curves.counts import Curve

_FEWEST_ROWS = 3  # up to an age, for a peer to show its shape there


@dataclass(frozen=True)
class Record:
    """One curve's running total by age, which is the time since its first row."""

    began: float
    ages: np.ndarray
    totals: np.ndarray
    is_events: bool

    @classmethod
    def of(cls, curve: Curve) -> "Record":
        # A curve's bins follow its last event, and a bridged count follows the next one. Both may
        # be later than another curve's present, so neither is recorded.
        if curve.events is not None:
            totals = np.arange(1.0, len(curve.events) + 1)
            return cls(curve.start, curve.events - curve.start, totals, is_events=True)
        is_real = ~np.isin(curve.time, curve.bridged)
        totals = curve.values.to_numpy()[is_real, 0]
        return cls(curve.start, curve.time[is_real] - curve.start, totals, is_events=False)

    def at(self, ages: np.ndarray) -> np.ndarray:
        if self.is_events:
            return self.totals[np.searchsorted(self.ages, ages, "right") - 1]
        return np.interp(ages, self.ages, self.totals)


@dataclass(frozen=True)
class Peers:
    """The records of one column of counts, the earliest first."""

    records: list[Record]
    share_a_clock: bool  # otherwise the times are ages, and every row is taken to be known

    @cached_property
    def began(self) -> np.ndarray:
        return np.array([record.began for record in self.records])

    def known_ages(self, number: int) -> np.ndarray:
        """How far each record can inform the one with this number; 0 where it cannot at all."""
        own = self.records[number]
        age = own.ages[-1]
        present = own.began + age
        if not self.share_a_clock:
            known = self._last_ages.copy()
        elif own.is_events:
            known = present - self.began  # a log of events also shows that nothing happened
        else:
            known = self._last_ages_by(present)
        known[(known <= age) | (self._shape_ages > age)] = 0
        return known

    def totals(self, numbers: np.ndarray, ages: np.ndarray) -> np.ndarray:
        """(records, ages)."""
        return np.array([self.records[number].at(ages) for number in numbers])

    @cached_property
    def _last_ages(self) -> np.ndarray:
        return np.array([record.ages[-1] for record in self.records])

    @cached_property
    def _shape_ages(self) -> np.ndarray:
        """From which age each record has enough rows."""
        return np.array([r.ages[_FEWEST_ROWS - 1 :].min(initial=np.inf) for r in self.records])

    def _last_ages_by(self, present: float) -> np.ndarray:
        """The age of each record's last row that is no later than `present`."""
        moments, keys, ages = self._rows
        firsts = np.arange(len(self.records)) * len(moments)
        latest = np.searchsorted(keys, firsts + np.searchsorted(moments, present, "right")) - 1
        return np.where(self.began <= present, ages[latest], 0)

    @cached_property
    def _rows(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The distinct times; each row's key, which rises by record and then by time; its age."""
        ages = np.concatenate([record.ages for record in self.records])
        owner = np.repeat(np.arange(len(self.records)), [len(r.ages) for r in self.records])
        moments, rank = np.unique(self.began[owner] + ages, return_inverse=True)
        return moments, owner * len(moments) + rank, ages
