"""The Weibo rumor archive (CED; Song et al., 2018), as a folder or as it is packed."""

import json
import re
import tarfile
import zipfile
from collections import Counter
from collections.abc import Iterator
from datetime import datetime, timedelta, timezone
from pathlib import Path, PurePosixPath
from typing import Any

import pyarrow as pa

from spreadcast.core.errors import InputError
from spreadcast.tables.formats.packed import check_expansion, open_zip
from spreadcast.tables.table import Table, table_of_rows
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
}

Post = tuple[str, str, str, str]  # its id, its user, its parent's id, its date


def is_weibo_archive(path: Path) -> bool:
    if path.is_dir():
        return any((folder / _ROOTS).is_dir() for folder in (path, *path.glob("*/")))
    if path.suffix.lower() == ".zip":
        with zipfile.ZipFile(path) as archive:
            return any(_ROOTS in name for name in archive.namelist())
    return bool({".tar", ".tgz"} & {suffix.lower() for suffix in path.suffixes[-2:]})


def read_weibo(path: Path) -> Table:
    roots: dict[str, float] = {}
    reposts: dict[str, tuple[str, list[Post]]] = {}
    for name, content in _files(path):
        try:
            if name.parent.name == _ROOTS:
                began = json.loads(content)["time"]
                roots[name.stem] = began if isinstance(began, int) else parse_time(began, True)
            else:
                posts = [
                    (p["mid"], str(p["uid"]), p["parent"], p["date"]) for p in json.loads(content)
                ]
                reposts[name.stem] = _LABELS[name.parent.name], posts
        except (ValueError, KeyError, TypeError, RecursionError) as error:
            raise InputError(f"{path}: {name} is not a post of the archive ({error!r}).") from None
    if not roots:
        raise InputError(f"{path} has no {_ROOTS} folder. Unpack it, and name the table inside.")
    noted = Counter({"repost file without a root, dropped": len(reposts.keys() - roots.keys())})

    def rows() -> Iterator[tuple[Any, ...]]:
        for name in sorted(roots):
            label, posts = reposts.pop(name, ("", []))
            yield from ((name, *row, label) for row in _cascade(name, roots[name], posts, noted))

    return table_of_rows(str(path), _COLUMNS, rows(), noted, "weibo")


def _files(path: Path) -> Iterator[tuple[PurePosixPath, bytes]]:
    def wanted(name: str) -> bool:
        place = PurePosixPath(name)
        is_post = place.suffix == ".json" and not place.name.startswith(".")
        return is_post and place.parent.name in (_ROOTS, *_LABELS)

    if path.is_dir():
        files = (file for file in path.rglob("*.json") if wanted(file.as_posix()))
        yield from ((PurePosixPath(file.as_posix()), file.read_bytes()) for file in files)
    elif path.suffix.lower() == ".zip":
        with open_zip(path) as packed:
            yield from ((PurePosixPath(n), packed.read(n)) for n in packed.namelist() if wanted(n))
    else:
        with tarfile.open(path) as archive:
            for member in archive:
                check_expansion(path, member.offset_data + member.size)
                if (
                    member.isfile()
                    and wanted(member.name)
                    and (file := archive.extractfile(member))
                ):
                    yield PurePosixPath(member.name), file.read()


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
