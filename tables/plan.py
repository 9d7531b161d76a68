"""How a table was read, so that every later file is read in the same way."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from spreadcast.tables.columns import chosen_column, plain_name
from spreadcast.tables.formats.cascade_lines import SEQUENCES
from spreadcast.tables.settings import ReadSettings
from spreadcast.tables.table import Table
from spreadcast.tables.values.known_ids import Known
from spreadcast.tables.values.times import DAY_NUMBERS, STEPS, Times

CHOSEN_ROLES = ("source", "target", "time", "cascade")  # each has an option of its name
PLAIN = "plain"  # the --format of a table that is no export
_KEPT_OPTIONS = (
    "format",
    "post_id",
    "parent_id",
    "records",
    "time_format",
    "timezone",
    "encoding",
    "only",
    "id_case",
    "id_separator",
    "directed",
    "bipartite",
)
# Numbers in these units do not say what they are. Epoch times do, by their size.
_FORMAT_OF_UNIT = {STEPS: "steps", DAY_NUMBERS: "excel"}


@dataclass(frozen=True)
class ReadingPlan:
    """The decisions that were made for a first file. None stands for what is not known.

    In a table of cascades, the source is the parent and the target the user.
    """

    format: str | None
    has_header: bool
    names: list[str] | None  # of all the columns
    columns: dict[str, str]  # each role's name
    positions: dict[str, int]  # each role's place, from 0
    calendar: bool
    options: dict[str, Any]
    post_columns: dict[str, Any] | None = None  # in a table of posts, those that options named

    @classmethod
    def decided(cls, table: Table, roles: dict[str, int], times: Times, how: ReadSettings) -> Self:
        """The plan of a table that has just been read."""
        options = {name: getattr(how, name) for name in _KEPT_OPTIONS}
        options["time_format"] = how.time_format or times.order or _FORMAT_OF_UNIT.get(times.unit)
        if how.only is not None:
            column, _, values = how.only.partition("=")
            options["only"] = f"{table.names[chosen_column(table, column, '--only')]}={values}"
        return cls(
            format=table.format,
            has_header=table.has_header,
            names=table.names,
            columns={role: table.names[position] for role, position in roles.items()},
            positions=roles,
            calendar=times.calendar,
            options=options,
        )

    @classmethod
    def of(cls, reading: dict[str, Any], calendar: bool) -> Self:
        """The plan in the `reading` of a log or of cascades."""
        if "plan" in reading:
            return cls(**reading["plan"])
        # Release 0.2 kept the options and, for a log, the chosen names and the unit of time.
        given = reading.get("options", {})
        chosen = {role: str(given[role]) for role in CHOSEN_ROLES if given.get(role)}
        columns = reading.get("columns", chosen)
        has_header = not columns or not all(name.isdecimal() for name in columns.values())
        options = {name: given[name] for name in _KEPT_OPTIONS if name in given}
        unit = reading.get("time_unit", "") if calendar else STEPS
        options["time_format"] = options.get("time_format") or _FORMAT_OF_UNIT.get(unit)
        positions = {} if has_header else {role: int(name) - 1 for role, name in columns.items()}
        return cls(None, has_header, None, columns, positions, calendar, options)

    def to_json(self) -> dict[str, Any]:
        return dict(vars(self))

    def settings(self, overrides: dict[str, Any]) -> ReadSettings:
        """The settings for a later file. They name only the columns that `overrides` names."""
        given = {k: value for k, value in overrides.items() if value is not None or k == "only"}
        options: dict[str, Any] = {"format": PLAIN} | self.options | given
        return ReadSettings(**options)

    @property
    def names_cascades(self) -> bool:
        """Whether cascades have names, and not numbers that start again in every file."""
        if self.format is None:
            return True
        return self.format != SEQUENCES and "cascade" in self.columns

    @property
    def header_words(self) -> frozenset[str]:
        """The names by which a later file's header is found."""
        return frozenset(plain_name(name) for name in self.columns.values() if not name.isdecimal())


class Earlier(NamedTuple):
    """The data that a later file goes on from."""

    plan: ReadingPlan
    ids: Known  # of its people
    time: np.ndarray  # sorted
    posts: pd.DataFrame | None = None  # which later ones may answer


def stored_options(how: ReadSettings, plan: ReadingPlan) -> dict[str, Any]:
    """The options as given, less the decision on stray dates, which holds for one file only."""
    options = how.as_dict() | {name: plan.options[name] for name in ("time_format", "timezone")}
    del options["stray_dates"]
    return options


def id_case_of(reading: dict[str, Any]) -> str | None:
    """Whether letter case tells ids apart, if that has been given or has had to be decided."""
    id_case: str | None = reading.get("plan", reading).get("options", {}).get("id_case")
    return id_case


def with_id_case(reading: dict[str, Any], id_case: str | None) -> dict[str, Any]:
    """A later file's decision holds for all after it, or an event could count twice."""
    if id_case is None or id_case_of(reading) is not None:
        return reading
    if "plan" in reading:
        return reading | {"plan": with_id_case(reading["plan"], id_case)}
    return reading | {"options": reading["options"] | {"id_case": id_case}}
