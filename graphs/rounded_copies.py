"""Known events that come again with more or less precise times, and would pass for late ones."""

from itertools import product

import numpy as np
import pandas as pd

from spreadcast.core.errors import InputError

FEWEST_COPIES = 5  # fewer rows may resemble known ones by chance
_MICROSECONDS = {
    "millisecond": 10**3,
    "second": 10**6,
    "minute": 60 * 10**6,
    "hour": 3600 * 10**6,
    "day": 86_400 * 10**6,
}


def refuse_rounded_copies(unmatched: pd.DataFrame, last_known: float, name: str) -> None:
    """`unmatched` has the `pair` and `time` of the rows without a twin, and which are `new`."""
    late = (unmatched.new & (unmatched.time <= last_known)).sum()
    needed = max(FEWEST_COPIES, late // 2 + 1)
    rows = unmatched.assign(time=np.round(unmatched.time * 1e6).astype(np.int64))
    for (unit, step), are_new in product(_MICROSECONDS.items(), (True, False)):
        copies = _copies(rows[rows.new == are_new], rows[rows.new != are_new], step, needed)
        if copies < needed:
            continue
        how = f"with their times cut to the {unit}"
        advice = "Export it with full times"
        if not are_new:
            how = f"whose times the log has only to the {unit}"
            advice = "Cut its times alike"
        raise InputError(
            f"{name}: {copies:,} rows look like known events {how}, and would count twice. "
            f"{advice}, or leave out the rows that the log already has."
        )


def _copies(coarse: pd.DataFrame, fine: pd.DataFrame, step: int, needed: int) -> int:
    """How many `fine` rows become one of `coarse`, once cut or rounded to a step."""
    minute = _MICROSECONDS["minute"]
    coarse = coarse[coarse.time % min(step, minute) == 0]
    if len(coarse) < needed:
        return 0
    origin = coarse.time.iloc[0]  # hours and days begin by the clock of an unknown zone
    coarse = coarse[(coarse.time - origin) % step == 0]
    fine = fine[(fine.time - origin) % step != 0]
    if min(len(coarse), len(fine)) < needed:
        return 0

    def counts(rows: pd.DataFrame, shift: int) -> pd.Series:
        return rows.groupby([rows.pair, (rows.time - origin + shift) // step]).size()

    held = counts(coarse, 0)
    paired = (np.minimum(*held.align(counts(fine, shift), "inner")) for shift in (0, step // 2))
    return int(max(both.sum() for both in paired))
