"""A rumor's search volumes before its outbreak, as features."""

from collections import defaultdict

import numpy as np
import pandas as pd

from spreadcast.core.errors import InputError
from spreadcast.dynamics.bursts.measurement import measure
from spreadcast.dynamics.bursts.traces import Trace
from spreadcast.tables.values.steps import Step

_LAGS = 7  # steps; the paper's week
HISTORY_COLUMNS = [f"volume_{lag}_before" for lag in range(1, _LAGS + 1)]
HISTORY_COLUMNS += ["usual_volume", "top_entity_volume"]


def by_rumor(traces: list[Trace]) -> dict[str, list[Trace]]:
    """Each rumor's traces: one for each of its entities."""
    found = defaultdict(list)
    for trace in traces:
        if len(trace.time):
            found[trace.key[0] if trace.key else trace.name].append(trace)
    for name, own in found.items():
        if own[0].key and len({trace.key for trace in own}) < len(own):
            raise InputError(
                f"The rumor {name!r} has several columns of volumes: "
                f"{', '.join(trace.name for trace in own[:5])}. Keep one of them."
            )
    return dict(found)


def least_searched(entities: list[Trace]) -> Trace:
    """The paper's Hypothesis 1: that entity's volume is the rumor's own."""
    return min(entities, key=lambda trace: float(np.median(trace.values)))


def history_before(entities: list[Trace], as_of: float) -> np.ndarray:
    """HISTORY_COLUMNS, in logs."""
    before = [trace._replace(values=trace.values[trace.time < as_of].clip(0)) for trace in entities]
    before = [trace for trace in before if len(trace.values)]
    if not before:
        return np.full(len(HISTORY_COLUMNS), np.nan)
    own = least_searched(before).values
    lags = np.append(own[::-1], np.full(_LAGS, np.nan))[:_LAGS]
    top = max(trace.values.mean() for trace in before) if len(before) > 1 else np.nan
    return np.log1p([*lags, own.mean(), top])


def latest_history(rumors: dict[str, list[Trace]], step: Step) -> pd.DataFrame:
    """A row for each rumor, from its latest volumes, or from before an outbreak among those."""
    rows = []
    for entities in rumors.values():
        own = least_searched(entities)
        recent = [burst for burst in measure(own, step) if burst.top >= len(own.time) - _LAGS]
        rows.append(history_before(entities, own.time[recent[0].onset] if recent else np.inf))
    return pd.DataFrame(rows, list(rumors), HISTORY_COLUMNS)
