"""What the numbers beside an edge mean: a chance, a strength, a time, or the edge's removal."""

import re
from typing import NamedTuple

import numpy as np

from spreadcast.tables.columns import find_column, spellings
from spreadcast.tables.event_columns import konect_kind
from spreadcast.tables.table import Table
from spreadcast.tables.values.numbers import is_numeric, read_numbers
from spreadcast.tables.values.times import epoch_unit

PROBABILITY_NAMES = spellings("probability prob p", ("",))
WEIGHT_NAMES = spellings("weight weights edgeweight strength", ("",))


class EdgeWeights(NamedTuple):
    """A value for each row. At most one of the three is given."""

    column: int | None = None
    probability: np.ndarray | None = None
    strength: np.ndarray | None = None
    is_removal: np.ndarray | None = None


def read_edge_weights(table: Table, spare: list[int], is_edge: np.ndarray) -> EdgeWeights:
    """Read the probability or the weight of the rows `is_edge`, from one of the `spare` columns.

    Weights that all lie in [0, 1], not all at its ends, are chances. Others are strengths.
    """
    column = find_column(table, "probability", PROBABILITY_NAMES)
    if column in spare:
        values = read_numbers(table, column)
        if (bad := is_edge & ~((values >= 0) & (values <= 1))).any():
            row = int(bad.argmax())
            raise table.error(
                f"the probability {table.columns[column][row]} is not in [0, 1].", row
            )
        return EdgeWeights(column, probability=values[is_edge])

    if table.has_header:
        column = find_column(table, "weight", WEIGHT_NAMES)
    else:
        column = _unnamed_weight(table, spare, is_edge)
    if column is None or column not in spare:
        return EdgeWeights()
    values = read_numbers(table, column)
    if np.isnan(values[is_edge]).all():
        return EdgeWeights()
    if (missing := is_edge & np.isnan(values)).any():
        cause = "this edge has no weight, though others have. Give every edge one, or none."
        raise table.error(cause, int(missing.argmax()))
    weights = values[is_edge]
    if (negative := is_edge & (values < 0)).any():
        is_signed = re.match(r"% *\w+ +\w*signed", table.preamble)
        if konect_kind(table) and not is_signed and (np.abs(weights) == 1).all():
            return EdgeWeights(column, is_removal=weights < 0)
        row = int(negative.argmax())
        raise table.error(
            f"the weight {values[row]:g} is negative, so it is neither a chance nor a strength. "
            "Delete such edges, or the weights.",
            row,
        )
    if _are_chances(weights):
        return EdgeWeights(column, probability=weights)
    return EdgeWeights(column, strength=None if (weights == 1).all() else weights)


def unnamed_time(table: Table, spare: list[int]) -> int | None:
    """The time in a table without a header: KONECT's fourth column, or the one of epoch times."""
    if konect_kind(table):
        return 3 if 3 in spare else None
    epochs = [
        column
        for column in spare
        if is_numeric(table.columns[column])
        and epoch_unit(np.nanmedian(read_numbers(table, column)))
    ]
    return epochs[0] if len(epochs) == 1 else None


def _are_chances(weights: np.ndarray) -> bool:
    return bool(((weights > 0) & (weights < 1)).any() and (weights <= 1).all())


def _unnamed_weight(table: Table, spare: list[int], is_edge: np.ndarray) -> int | None:
    if konect_kind(table):
        return 2
    header = "Add a header, such as source,target,weight or source,target,time."
    for column in spare:
        if "'weight'" in str(table.columns[column][0]):
            raise table.error(f"the weights are inside a Python dict. Write them bare. {header}", 0)
    numeric = [column for column in spare if is_numeric(table.columns[column])]
    for column in numeric:
        values = read_numbers(table, column)[is_edge]
        if len(numeric) == 1 and (_are_chances(values) or (values == 1).all()):
            return column
        raise table.error(f"column {column + 1} could be a weight or something else. {header}")
    return None
