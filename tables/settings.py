"""How to read a table."""

from dataclasses import dataclass
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from spreadcast.core.errors import InputError
from spreadcast.core.settings import Settings, setting


@dataclass(frozen=True, kw_only=True)
class ReadSettings(Settings):
    """How to read a table of events."""

    format: str | None = setting(
        None,
        "The tool that exported the file, such as twitter, or plain. Its fields say by default.",
    )
    source: str | None = setting(None, "Column of the sender: a name, or a position from 1.")
    target: str | None = setting(None, "Column of the receiver: a name, or a position from 1.")
    time: str | None = setting(None, "Column of the time: a name, or a position from 1.")
    cascade: str | None = setting(
        None, "Column of the story that a row belongs to, if there is one."
    )
    type: str | None = setting(
        None, "Column of the kind of event, or none. One named type needs no option."
    )
    value: str | None = setting(None, "Column of an event's rating, amount or count.")
    post_id: str | None = setting(None, "Column of a post's own id, in a table of posts.")
    parent_id: str | None = setting(
        None, "Column of the id of the post that is answered or shared. Its author is the sender."
    )
    records: str | None = setting(None, "Path to the rows in a JSON document, such as data.items.")
    time_format: str | None = setting(
        None, "day-first, month-first, s, ms, us, ns, steps, excel, or a pattern such as %d.%m.%Y."
    )
    timezone: str = setting("UTC", "Zone of times that name none, such as Asia/Shanghai.")
    encoding: str = setting("utf-8", "Encoding of a text file, such as utf-16, cp1252 or gb18030.")
    only: str | None = setting(None, "Keep the rows with COLUMN=VALUE,VALUE, such as label=rumor.")
    stray_dates: str | None = setting(
        None,
        "What to do with rows whose dates lie far from all others. They are refused by default.",
        choices=("keep", "drop"),
    )
    id_case: str | None = setting(
        None,
        "Whether ids that differ only in letter case are one user. The ids decide by default.",
        choices=("ignore", "keep"),
    )
    id_separator: str | None = setting(
        None, "Mark between several ids in a cell, such as ;. With none, a cell is one id."
    )
    directed: bool | None = setting(
        None, "Whether links have a direction. They do unless the file says otherwise."
    )
    bipartite: bool | None = setting(
        None, "Whether sources and targets are different kinds of thing, even where ids coincide."
    )

    @property
    def named_columns(self) -> list[str]:
        """The columns that options name, other than by position."""
        only = self.only and self.only.partition("=")[0]
        chosen = (
            self.source,
            self.target,
            self.time,
            self.cascade,
            self.type,
            self.value,
            self.post_id,
            self.parent_id,
            only,
        )
        return [str(name) for name in chosen if name is not None and not str(name).isdecimal()]

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.id_separator == "":
            raise InputError("--id-separator is empty. Give a mark such as ';', or none.")
        try:
            ZoneInfo(self.timezone)
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise InputError(
                f"--timezone {self.timezone!r} is unknown. Name one like Asia/Shanghai."
            ) from None
