"""What to call an account in a sentence: its handle where the log gives one, and else its id."""

from typing import Any

import pandas as pd

from spreadcast.graphs.temporal import TemporalGraph


def handles(graph: TemporalGraph, ids: Any, with_id: bool = False) -> list[str]:
    """The latest name of each id. Where two of them share a name, the id follows in any case."""
    ids = list(map(str, ids))
    if graph.posts is None:
        return ids
    posts = graph.posts.loc[graph.posts.user.isin(set(ids)), ["user", "name"]].dropna()
    names: pd.Series = posts.drop_duplicates("user", keep="last").set_index("user")["name"]
    names = names[names != names.index]
    needs_id = names.duplicated(keep=False) | with_id
    named = {
        user: f"{name} ({user})" if is_unclear else name
        for (user, name), is_unclear in zip(names.items(), needs_id, strict=True)
    }
    return [named.get(user, user) for user in ids]
