"""The texts and account facts that go with the rows of cascades."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc


def ordered_details(
    details: pa.Table | None, order: np.ndarray, cascade: np.ndarray
) -> pd.DataFrame | None:
    """The details of the rows `order`. Reposts repeat a story's text, so only its first is kept."""
    if details is None:
        return None
    columns = {name: details[name].take(order) for name in details.column_names if name != "text"}
    if "text" in details.column_names:
        text = details["text"].cast(pa.large_string())
        written = np.flatnonzero(pc.binary_length(text).fill_null(0).to_numpy()[order])
        is_kept = np.zeros(len(order), bool)
        is_kept[written[np.diff(cascade[written], prepend=-1) > 0]] = True
        columns = {"text": text.take(pa.array(order, mask=~is_kept))} | columns
    return pa.table(columns).to_pandas()


def stacked_details(parts: list[tuple[pd.DataFrame | pa.Table | None, int]]) -> pa.Table | None:
    """The details of several tables, each given with its number of rows, end to end."""
    if all(details is None for details, _ in parts):
        return None
    tables = [
        pa.table({"text": pa.nulls(rows)} if details is None else details)
        for details, rows in parts
    ]
    stacked = pa.concat_tables(tables, promote_options="permissive")
    return stacked.select([field.name for field in stacked.schema if field.type != pa.null()])


def first_texts(posts: pd.DataFrame, cascade: np.ndarray) -> pd.Series:
    """The text of each cascade's root, or else of its earliest post that has one."""
    written = posts.assign(code=cascade, is_root=posts.post == posts.cascade)
    written = written[(written.code >= 0) & (written.text.fillna("") != "")]
    by_rank = written.sort_values("is_root", ascending=False, kind="stable")
    return by_rank.groupby("code").text.first()
