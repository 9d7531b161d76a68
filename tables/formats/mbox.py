"""A mailbox in the mbox format, as a table of its messages' headers."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from email.errors import HeaderParseError
from email.header import decode_header, make_header
from email.parser import HeaderParser
from email.utils import parsedate_to_datetime

import pyarrow as pa

from spreadcast.tables.table import Table, table_of_rows

MBOX_START = re.compile(rb"From \S.* (\w{3} \w{3} +\d+ \d\d:\d\d.* \d{4}).*\r?\n")
_HEADERS = ("From", "To", "Cc", "Bcc", "Subject", "Message-ID", "In-Reply-To", "References")
_COLUMNS = dict.fromkeys(_HEADERS, pa.string()) | {"Date": pa.timestamp("s", "UTC")}


def read_mbox(origin: str, lines: Iterable[bytes]) -> Table:
    """Bodies are passed over, so their encodings and attachments make no difference."""

    def rows() -> Iterator[tuple[object, ...]]:
        for received, text in _messages(lines):
            message = HeaderParser().parsestr(text)
            cells = {name: ", ".join(message.get_all(name, [])) for name in _HEADERS}
            with suppress(HeaderParseError, LookupError, ValueError):
                cells["Subject"] = str(make_header(decode_header(cells["Subject"])))
            cells["From"] = _unhidden(cells["From"])
            yield *cells.values(), _seconds(message["Date"]) or _seconds(received)

    return replace(table_of_rows(origin, _COLUMNS, rows(), {}, "mbox"), row_word="message")


def _messages(lines: Iterable[bytes]) -> Iterator[tuple[str, str]]:
    """Each message's time of arrival, and its headers."""
    lines = iter(lines)
    for line in lines:
        if start := MBOX_START.match(line):
            headers = b"".join(iter(lambda: next(lines, b"").lstrip(b"\r\n"), b""))
            yield start[1].decode(errors="replace"), headers.decode(errors="replace")


def _unhidden(sender: str) -> str:
    """Pipermail spells out the `@`. The R lists also blot out letters, which are lost."""
    if blotted := re.match(r"(\S+) @end\|ng \|rom (\S+)", sender):
        return "@".join(re.sub(r"[@|]", "_", part) for part in blotted.groups())
    return re.sub(r"^(\S+) at (\S+\.\S+)", r"\1@\2", sender)


def mail_time(date: str | None) -> datetime | None:
    """The moment in a `Date` header, if it is readable. Without a zone, it is in UTC."""
    try:
        moment = parsedate_to_datetime(date or "")
    except (ValueError, OverflowError):
        return None
    return moment.replace(tzinfo=moment.tzinfo or UTC)


def _seconds(date: str | None) -> int | None:
    moment = mail_time(date)
    return int(moment.timestamp()) if moment else None
