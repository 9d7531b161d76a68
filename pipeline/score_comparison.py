"""A user's scores, matched to the run's test pairs and compared with the model's."""

from typing import Any

import numpy as np
import pandas as pd

from spreadcast.core.errors import InputError
from spreadcast.features.links.indexes import Indexes
from spreadcast.graphs.intake import as_earlier
from spreadcast.graphs.keys import pair_keys
from spreadcast.models.links.paired import NEGATIVES, compare_scores, labelled_pairs
from spreadcast.pipeline.links import LinkPipeline
from spreadcast.reports.result import Result
from spreadcast.reports.score_comparison import comparison_result
from spreadcast.tables.scores import Scores, read_scores

_TIME_SLACK = 1e-14  # relative; a spreadsheet keeps 15 digits
_EXPORT_AGAIN = "An update, or another window or seed, changes the test pairs: export them again."


def pairs_of_the_test(pipeline: LinkPipeline) -> tuple[pd.DataFrame, Indexes]:
    """The pairs that `evaluate` scores, and the indexes that their nodes' numbers belong to."""
    pipeline.store.require("train")
    indexes = pipeline.evaluation_indexes()
    scorer, seed = pipeline.trained.fits.evaluated, pipeline.model_settings.seed
    return labelled_pairs(scorer, indexes, seed), indexes


def compare(pipeline: LinkPipeline, data: Any) -> Result:
    given = read_scores(data, as_earlier(pipeline.events))
    pairs, indexes = pairs_of_the_test(pipeline)
    if not (pairs.split == "test").any():
        raise InputError("No test link joins two nodes that were already known: nothing to score.")
    rows = _rows_of_pairs(given, pairs, indexes)
    # Validation is for the user's tuning, and a whole kind of negative may be left out.
    wanted = pairs.split == "test"
    if given.negatives is not None:
        wanted &= pairs.negatives.isin(set(given.negatives))
    pairs, rows = pairs[wanted], rows[wanted]
    if (missing := rows < 0).any():
        pair = next(pairs[missing].itertuples())
        ids = indexes.graph.ids
        raise given.table.error(
            f"{missing.sum():,} of the {len(pairs):,} test pairs have no row, such as "
            f"{ids[pair.source].as_py()!r} to {ids[pair.target].as_py()!r} as of "
            f"{pair.as_of:.16g}. Score every row whose split is 'test'. {_EXPORT_AGAIN}"
        )
    scores = given.values.iloc[rows].set_axis(pairs.index)
    for name, column in scores.items():
        if (is_empty := column.isna().to_numpy()).any():
            raise given.table.error(
                f"{name!r} has no score for this test pair ({is_empty.sum():,} lack one). Give "
                "a pair that your model cannot score the lowest score.",
                rows[is_empty].min(),
            )
    return comparison_result(compare_scores(pairs, scores, pipeline.model_settings.seed))


def _rows_of_pairs(given: Scores, pairs: pd.DataFrame, indexes: Indexes) -> np.ndarray:
    """Each pair's row in the user's table, or -1. Rows that are foreign or repeated are refused."""
    graph, table = indexes.graph, given.table
    keys = pair_keys(graph.find(given.source, "source"), graph.find(given.target, "target"))
    theirs = {
        "as_of": _nearest(np.unique(pairs.as_of), given.as_of),
        "pair": indexes.pairs.canonical(keys),  # which is negative if an id is unknown
    }
    ours = {"as_of": pairs.as_of, "pair": pair_keys(*pairs[["source", "target"]].to_numpy().T)}
    if given.negatives is not None:
        if (odd := ~np.isin(given.negatives, NEGATIVES)).any():
            raise table.error(f"'negatives' must be {' or '.join(NEGATIVES)}.", int(odd.argmax()))
        theirs["negatives"], ours["negatives"] = given.negatives, pairs.negatives
    their_keys, our_keys = (pd.MultiIndex.from_frame(pd.DataFrame(k)) for k in (theirs, ours))

    if (foreign := ~their_keys.isin(our_keys)).any():
        row = int(foreign.argmax())
        raise table.error(
            f"{given.source[row].as_py()!r} to {given.target[row].as_py()!r} as of "
            f"{given.as_of[row]:.16g} is not one of this run's test pairs ({foreign.sum():,} of "
            f"{len(table):,} rows are not). Keep the ids and times as they were exported. "
            f"{_EXPORT_AGAIN}",
            row,
        )
    firsts = np.flatnonzero(~their_keys.duplicated())
    first = firsts[their_keys[firsts].get_indexer(their_keys)]
    repeated, remedy = first != np.arange(len(table)), "Keep one of the two."
    if given.negatives is None:  # a link is then in the table once for each kind of negative
        values = given.values.to_numpy()
        repeated &= ~np.isclose(values, values[first], rtol=1e-5, atol=0, equal_nan=True).all(1)
        remedy = "Their scores differ. Give a pair one score, or keep the column 'negatives'."
    if repeated.any():
        row = int(repeated.argmax())
        place = f"{table.row_word} {table.row_numbers[first[row]]}"
        raise table.error(f"this repeats the pair of {place}. {remedy}", row)
    return np.append(firsts, -1)[their_keys[firsts].get_indexer(our_keys)]


def _nearest(exact: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Each time, or the `exact` one of which it has lost only the last digits."""
    nearest = exact[pd.Index(exact).get_indexer(times, method="nearest")]
    return np.where(np.isclose(times, nearest, rtol=_TIME_SLACK, atol=0), nearest, times)
