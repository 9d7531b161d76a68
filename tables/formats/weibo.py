"""The Weibo rumor archive (CED; Song et al., 2018), as a folder or as it is packed."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from datetime import datetime, timedelta, timezone
from typing import Any

import pyarrow as pa

from spreadcast.core.errors import InputError
from spreadcast.tables.formats.packed import File
from spreadcast.tables.table import Table, cell_text, table_of_rows
from spreadcast.tables.values.times import parse_time

_ROOTS = "original-microblog"
_LABELS = {"rumor-repost": "rumor", "non-rumor-repost": "non-rumor"}
_ZONE = timezone(timedelta(hours=8))
_NO_YEAR = re.compile(r"(\d+)月(\d+)日 (\d+):(\d+)")
_COLUMNS = {
    "cascade": pa.string(),
    "user": pa.string(),
    "parent": pa.string(),
    "time": pa.float64(),
    "label": pa.string(),
    "text": pa.string(),  # of the root alone
}

Post = tuple[str, str, str, str]  # its id, its user, its parent's id, its date


def is_weibo_archive(files: list[File]) -> bool:
    return any(file.path.parent.name == _ROOTS for file in files)


def read_weibo(origin: str, files: list[File]) -> Table:
    roots: dict[str, float] = {}
    texts: dict[str, str] = {}
    reposts: dict[str, tuple[str, list[Post]]] = {}
    for file in files:
        name = file.path
        if name.suffix != ".json" or name.parent.name not in (_ROOTS, *_LABELS):
            continue
        content = file.read_bytes()
        try:
            if name.parent.name == _ROOTS:
                root = json.loads(content)
                began = root["time"]
                texts[name.stem] = cell_text(root.get("text") or "")
                roots[name.stem] = began if isinstance(began, int) else parse_time(began, True)
            else:
                posts = [
                    (p["mid"], str(p["uid"]), p["parent"], p["date"]) for p in json.loads(content)
                ]
                reposts[name.stem] = _LABELS[name.parent.name], posts
        except (ValueError, KeyError, TypeError, RecursionError) as error:
            raise InputError(f"{file.origin} is not a post of the archive ({error!r}).") from None
    noted = Counter({"repost file without a root, dropped": len(reposts.keys() - roots.keys())})

    def rows() -> Iterator[tuple[Any, ...]]:
        for name in sorted(roots):
            label, posts = reposts.pop(name, ("", []))
            for row in _cascade(name, roots[name], posts, noted):
                yield name, *row, label, texts.pop(name, None)

    return table_of_rows(origin, _COLUMNS, rows(), noted, "weibo")


def _cascade(
    name: str, began: float, posts: list[Post], noted: Counter[str]
) -> Iterator[tuple[str, str | None, float]]:
    author = name.rpartition("_")[2]  # the file's name is the only place that has it
    yield author, None, began
    by_id = {post[0]: post for post in posts}
    noted["repeated post, dropped"] += len(posts) - len(by_id)
    for _, user, parent, date in by_id.values():
        try:
            time = _seconds(date, began, noted)
        except ValueError:
            raise InputError(f"{name}.json: the date {date!r} cannot be read.") from None
        if time < began:
            noted["earlier than its root, dropped"] += 1
            continue
        if parent and parent not in by_id:
            noted["orphan, attached to the root"] += 1
        yield user, by_id[parent][1] if parent in by_id else author, time


def _seconds(date: str, began: float, noted: Counter[str]) -> float:
    if not (parts := _NO_YEAR.fullmatch(date)):
        return datetime.fromisoformat(f"{date}+08:00").timestamp()
    noted["date without a year, taken from the root"] += 1
    root = datetime.fromtimestamp(began, _ZONE)
    month, day, hour, minute = map(int, parts.groups())
    year = root.year + ((month, day) < (root.month, root.day))
    return max(began, datetime(year, month, day, hour, minute, tzinfo=_ZONE).timestamp())
