"""Ratings and graphs, in which a row is already an event."""

from spreadcast.tables.exports import shapes
from spreadcast.tables.exports.declaration import Export
from spreadcast.tables.exports.fields import found, where

_ITEMS = {"bipartite": True}

EXPORTS = [
    Export(
        "movielens",
        ("rating|tag",),
        columns={"source": "userId", "target": "movieId"},
        options=_ITEMS,
        files=r"(^|/)ratings\.csv$",
    ),
    *(
        Export(
            "movielens",
            columns={"source": "1", "target": "2", "time": "4"},
            options=_ITEMS,
            files=rf"(^|/)({names})$",
        )
        # In a whole data set, the first ones are its events, and the others are passed over.
        for names in (r"u\.data|ratings\.dat", r"u[1-5ab]\.(base|test)|tags\.dat")
    ),
    Export(
        "recbole",
        ("timestamp:float",),
        columns={
            "source": "user_id:token|session_id:token",
            "target": "item_id:token",
            "time": "timestamp:float",
        },
        options=_ITEMS,
        files=r"\.inter$",
    ),
    Export(
        "jodie",
        ("state_label",),
        columns={"source": "user_id", "target": "item_id"},
        options=_ITEMS,
    ),
    Export("tgb", ("relation_type",), columns={"source": "head", "target": "tail"}),
    Export(
        "tgb", ("weight",), columns={"source": "nation", "target": "trading nation", "time": "year"}
    ),
    Export(
        "tgb",
        ("weight|num_words|IsSender",),
        columns={"source": "user_id|user|user_address", "target": "genre|subreddit|token_address"},
        options=_ITEMS,
    ),
    Export("tgb", columns={"source": "source|src", "target": "target|dst"}),
    Export(
        "gephi gexf graphml",
        (where("Source", Type="(un)?directed"),),
        columns={"source": "Source", "target": "Target"},
        prepare=shapes.gephi_edges,
    ),
    Export(
        "gephi",
        (found("timeset|Timestamp|Interval", r"^<\["),),
        columns={"source": "Source", "target": "Target"},
        prepare=shapes.gephi_edges,
    ),
    Export(
        "sociopatterns",
        columns={"source": "2", "target": "3", "time": "1"},
        options={"directed": False},
    ),
]
