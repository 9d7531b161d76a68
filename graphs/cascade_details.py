"""The texts and account facts that go with the rows of cascades."""

import numpy as np
import pandas as pd
import pyarrow as pa


def ordered_details(
    details: pa.Table | None, order: np.ndarray, cascade: np.ndarray
) -> pd.DataFrame | None:
    """The details of the rows `order`. Reposts repeat a story's text, so only its first is kept."""
    if details is None:
        return None
    columns = {name: details[name].take(order) for name in details.column_names if name != "text"}
    if "text" in details.column_names:
        text = details["text"].cast(pa.large_string())
        is_kept = np.diff(cascade, prepend=-1) > 0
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


def first_texts(posts: pd.DataFrame) -> pd.Series:
    """By cascade, the text of its root or of a repost that repeats it, but never of a reply."""
    posts = posts[posts.text.notna()]
    is_repost = posts.text.astype("string").str.startswith("RT @") & (posts.parent == posts.cascade)
    firsts = posts[posts.parent.isna() | is_repost].dropna(subset="cascade")
    return firsts.drop_duplicates("cascade").set_index("cascade").text
