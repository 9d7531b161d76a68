"""What some exports need beyond their declarations: their nesting undone, or their cells cut."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from spreadcast.tables.exports.fields import Cells, one_value, position_of
from spreadcast.tables.formats.mbox import mail_time
from spreadcast.tables.formats.nested import TEXTS, values_at
from spreadcast.tables.rows import one_value_a_row
from spreadcast.tables.table import Table, matches

Record = dict[str, Any]

_ADDRESS = re.compile(r"""[^\s<>,;:"(){}\[\]']+(?:'[^\s<>,;:"(){}\[\]']+)*@[\w.-]*\w""")
_DISPLAY_NAME = re.compile(r'"[^"]*"\s*(?=<)|[^\s,;<]+\s*(?=<)|(@[\w.-]+>?)\s+\([^()]*\)')
_BRACKETS = re.compile(r"[\[(]([^\[\]()]*)[\])]")


def twitter_page(page: Record) -> Iterator[Record]:
    """The tweets of an API v2 page, with the authors and the earlier tweets that it includes."""
    if "data" not in page:
        yield page
        return
    users = {user["id"]: user for user in values_at(page, "includes.users")}
    earlier = {tweet["id"]: tweet for tweet in values_at(page, "includes.tweets")}
    by_handle = {user.get("username"): user for user in users.values()}

    def with_author(tweet: Record) -> Record:
        return {"author": users.get(tweet.get("author_id"))} | tweet

    for tweet in values_at(page, "data"):
        links = values_at(tweet, "referenced_tweets")
        links = [with_author(earlier.get(link["id"], {}) | link) for link in links]
        # Until 2021, a mention had no id.
        named = [by_handle.get(m.get("username"), m) for m in values_at(tweet, "entities.mentions")]
        yield with_author(tweet) | {"referenced_tweets": links, "entities": {"mentions": named}}


def reddit_listing(thing: Record) -> Iterator[Record]:
    """The posts and comments in a listing of Reddit's API or a page of Pushshift's."""
    if "data" not in thing:
        yield thing
        if isinstance(thing.get("replies"), dict):
            yield from reddit_listing(thing["replies"])
    elif thing.get("kind") != "more":
        for inner in values_at(
            thing, "data.children" if thing.get("kind") == "Listing" else "data"
        ):
            yield from reddit_listing(inner)


def reddit_parent(cell: str) -> list[str]:
    """Some of Pushshift's dumps give a number, which is longer than any id in base 36."""
    if number := re.fullmatch(r"(\d{9,15})(?:\.0)?", cell):
        return [np.base_repr(int(number[1]), 36).lower()]
    return [cell.removeprefix("t1_").removeprefix("t3_")]


def bluesky_views(view: Record) -> Iterator[Record]:
    """The posts in a search, a feed or a thread. A repost becomes a record of its own."""
    inner = [
        v
        for key in ("posts", "feed", "thread", "parent", "post", "replies")
        for v in values_at(view, key)
    ]
    if not inner or "record" in view:
        yield view
    for part in inner:
        yield from bluesky_views(part)
    if by := values_at(view, "reason.by"):
        uri = view["post"]["uri"]
        time = view["reason"].get("indexedAt") or view["reason"]["indexed_at"]  # as in Python's SDK
        record = {"createdAt": time, "subject": {"uri": uri}}
        yield {"uri": f"{uri}#{by[0]['did']}", "author": by[0], "record": record}


def bluesky_commit(message: Record) -> Iterator[Record]:
    """A new post or repost in Jetstream, in the shape of the API's. Likes and follows are not."""
    commit = message.get("commit") or {}
    is_post = commit.get("collection") in ("app.bsky.feed.post", "app.bsky.feed.repost")
    if is_post and commit.get("operation") == "create":
        yield {
            "uri": f"at://{message['did']}/{commit['collection']}/{commit['rkey']}",
            "author": {"did": message["did"]},
            "record": commit["record"],
            "time_us": message["time_us"],
        }


def telegram_messages(export: Record) -> Iterator[Record]:
    """The messages of one chat or of all. Their numbers start again in each chat."""
    chats = values_at(export, "chats.list") + values_at(export, "left_chats.list") or [export]
    for place, chat in enumerate(chats):
        chat_id = chat.get("id", place)
        for message in values_at(chat, "messages"):
            parts = values_at(message, "text")
            kind = "" if str(message.get("from_id")).isdecimal() else "user"  # none in old exports
            own = {
                "id": f"{chat_id}/{message['id']}",
                "text": "".join(part if isinstance(part, str) else part["text"] for part in parts),
                "mentions": [f"{kind}{user}" for user in values_at(message, "text.user_id")],
            }
            if "reply_to_message_id" in message and "reply_to_peer_id" not in message:
                own["reply_to"] = f"{chat_id}/{message['reply_to_message_id']}"
            yield message | own


def addresses(cell: str) -> list[str]:
    """The people in a mail header: by their addresses, or by their names where they have none.

    >>> addresses('"Doe, Jane" <Jane@example.org>, bob@example.org; Roe, Cy')
    ['jane@example.org', 'bob@example.org', 'Roe, Cy']
    """
    people = []
    # A display name may hold anything, even another address.
    for part in _DISPLAY_NAME.sub(r"\1", cell).split(";"):
        found = [address.lower() for address in _ADDRESS.findall(part)]
        name = re.sub(r"^'(.*)'$|^\[\]$", r"\1", part.strip(" \r\n\t<>"))
        people += found or ([name] if name and not name.endswith(":") else [])  # a group
    return people


def message_ids(cell: str) -> list[str]:
    return re.findall(r"<([^<>]+)>", cell) or cell.split()


def header(path: str, names: str, split: Callable[[str], list[str]]) -> Cells:
    """Some headers, with `|` between their names, of a cell that holds a whole message."""
    pattern = re.compile(rf"(?im)^(?:{names}):(.*(?:\n[ \t].*)*)")

    def values(message: str) -> list[str]:
        head = message.replace("\r", "").lstrip().partition("\n\n")[0]
        return [value for text in pattern.findall(head) for value in split(" ".join(text.split()))]

    return Cells(path, values)


def mail_date(text: str) -> list[str]:
    """An unreadable date stays as it is, to be refused by its line."""
    moment = mail_time(text)
    return [moment.isoformat() if moment else text]


def retweeted_handle(text: str) -> list[str]:
    return [handle.lower() for handle in re.findall(r"^RT @(\w+):", text)]


def snscrape_handles(cell: str) -> list[str]:
    """The users in a cell that pandas has printed, as objects or as links to their pages."""
    handles = re.findall(r"""username['"]?[:=] ?['"](\w+)""", cell)
    return handles or re.findall(r"(?:twitter|x)\.com/(\w+)", cell) or re.findall(r"^\w+$", cell)


def gephi_edges(table: Table) -> Table:
    """Take the direction from `Type`, and give an edge a row for each of its times."""
    is_undirected = matches(one_value(table, "Type"), "(?i)^undirected$")
    if is_undirected.all():
        table = replace(table, directed=False)
    elif is_undirected.any():
        raise table.error(
            "this edge is undirected, and others are not. Give --format plain to read them all as "
            "directed, and also --undirected to read none so.",
            int(is_undirected.argmax()),
        )
    for name in ("Timestamp", "Interval", "Time Interval", "timeset"):
        position = position_of(table, name)
        if position is not None and matches(one_value(table, name), r"^<?[\[(]").any():
            columns, names = list(table.columns), list(table.names)
            columns[position], names[position] = _gephi_times(table, name), "time"
            return one_value_a_row(replace(table, columns=columns, names=names), [position])
    return table


def _gephi_times(table: Table, name: str) -> pa.ChunkedArray:
    """`<[1, 2, 3]>` are timestamps and `<[1, 2]; [5, 6]>` intervals, of which the starts count."""
    cells = [
        [[time.strip() for time in part.split(",")] for part in _BRACKETS.findall(cell or "")]
        for cell in one_value(table, name).to_pylist()
    ]
    are_pairs = all(len(part) == 2 for cell in cells for part in cell)
    is_open_or_many = any(len(cell) > 1 or "Infinity" in str(cell) for cell in cells)
    if name == "timeset" and are_pairs and not is_open_or_many:
        raise table.error(
            "each 'timeset' could be one interval or two timestamps. Rename that column to "
            "'Interval' or to 'Timestamp'."
        )
    count = 1 if are_pairs and name != "Timestamp" else None
    times = [[t for part in cell for t in part[:count] if "Infinity" not in t] for cell in cells]
    return pa.chunked_array([pa.array(times, TEXTS)])
