"""What the server takes and gives, as its OpenAPI page shows it."""

from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StrictInt, StrictStr

from spreadcast.core import limits
from spreadcast.tables.table import cell_text

Text = Annotated[StrictStr, Field(min_length=1, max_length=limits.REQUEST_ID_LENGTH)]
Number = Annotated[float, Field(strict=True, allow_inf_nan=False)]
Id = Annotated[Text | StrictInt, AfterValidator(cell_text)]
Time = Annotated[Text | StrictInt | Number, AfterValidator(cell_text)]
Nodes = Annotated[
    list[Text] | None,
    Field(max_length=limits.REQUEST_NODES, description="Give it again for more ids."),
]
GivenId = int | str  # as the log has it


class Pair(BaseModel):
    model_config = ConfigDict(extra="forbid")

    source: Id
    target: Id


class Event(Pair):
    time: Time = Field(description="Written as in the log, and in one way within a request.")
    type: Id | None = Field(None, description="If the log has types.")
    value: Number | None = Field(None, description="If the log has values.")
    cascade: Id | None = Field(None, description="If the log has cascades.")
    id: Id | None = Field(None, description="If the log has event ids.")


class Events(BaseModel):
    model_config = ConfigDict(extra="forbid")

    events: list[Event] = Field(min_length=1, max_length=limits.REQUEST_ROWS)
    stray_dates: Literal["keep", "drop"] | None = Field(
        None, description="For times far from all others, which are otherwise refused."
    )
    id_case: Literal["ignore", "keep"] | None = Field(
        None, description="Whether ids that differ only in case are one user, if that is unclear."
    )


class Pairs(BaseModel):
    model_config = ConfigDict(extra="forbid")

    pairs: list[Pair] = Field(min_length=1, max_length=limits.REQUEST_ROWS)
    explain: bool = False


class ActivityQuery(BaseModel):
    # Otherwise a mistyped `node` would give other people's answers.
    model_config = ConfigDict(extra="forbid")

    node: Nodes = None
    top: int = Field(100, ge=1, le=limits.REQUEST_LINKS)


class LinksQuery(ActivityQuery):
    top: int = Field(10, ge=1, le=limits.REQUEST_LINKS)
    new_only: bool = False
    explain: bool = False
    target: Nodes = None
    exclude: Nodes = None


class Added(BaseModel):
    added: int
    already_known: int
    dropped: dict[str, int] = Field(description="Rows that are no event, by the reason.")
    ignored: list[str] = Field(description="Fields that the log does not have.")
    new_nodes: int
    events: int
    nodes: int


class Link(BaseModel):
    source: GivenId
    target: GivenId
    probability: float
    new: bool | None = Field(None, description="Whether the pair was never linked; in lists only.")
    cold_start: bool = Field(description="Whether one of the ids has no event yet.")
    reasons: str | None = None


class Window(BaseModel):
    start: float = Field(description="Of the window that the forecast is for, in seconds.")
    end: float


class Links(Window):
    links: list[Link]


class NodeActivity(BaseModel):
    node: GivenId
    sent: float
    sent_lower: int
    sent_upper: int
    received: float
    received_lower: int
    received_upper: int
    side: str | None = None


class Activity(Window):
    activity: list[NodeActivity]


class Health(BaseModel):
    status: Literal["ok", "stale"] = Field(description="Stale, if the run cannot be followed.")
    fault: str | None
    events: int
    nodes: int
    last: float = Field(description="The time of the last event.")
    model: str = Field(description="Changes whenever the run has been trained again.")
    model_age: float | None = Field(description="Seconds since it was trained.")
    trained_until: float = Field(description="The end of the events that it learned from.")
    later_events: int = Field(description="Events since then.")
