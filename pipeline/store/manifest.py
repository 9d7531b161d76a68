"""The manifest of a run: its settings, and a record of each stage's output."""

import hashlib
import json
from dataclasses import dataclass, field
from importlib.metadata import version
from typing import Any, Required, TypedDict

from spreadcast.core.json_text import to_json

FORMAT = 4
_FORMAT_KEY = "spreadcast_run_format"


class Record(TypedDict, total=False):
    """What is known of one stage's output without reading it."""

    folder: Required[str]
    fingerprint: Required[str]  # of all that the output depends on
    built_on: Required[str | None]  # the earlier stage's fingerprint at that time
    files: dict[str, str]  # the SHA-256 of each; format 1 had none
    code: str  # the digest of the code that computed it

    sha256: str  # events: of their content, however the file was spelled
    guessed_present: bool  # events: format 1 passed over stray late dates without asking
    kept_events: int  # tail: how many of the frozen events it follows
    kept_nodes: int  # tail: and of their nodes
    schedule: dict[str, Any]  # ingest: the windows and the split
    calendar: bool  # cascades: whether their times are dates
    reading: dict[str, Any]  # cascades: how they were read
    settings: dict[str, Any]  # embeddings, train: those in force when it was made
    most_walks: int  # embeddings, train: the budget from each node; format 2 had none
    trained_on: "Record"  # train: the events that it learned from
    recipe: dict[str, Any]  # train: the columns that the model reads, by name
    newcomers: dict[str, Any]  # train: the recipe and trust of each fit of the newcomers' model
    intercepts: dict[str, float]  # train: the calibration of each fit
    follows_level: bool  # train: whether that follows the log at each origin; not in format 2
    shares_outlook: bool  # train: whether its level and entropy are renewed on a grid of times
    trained_at: float  # train: when, in epoch seconds; like the last, new in format 4
    rolling: bool  # evaluate: whether it walked forward through the log
    scored_events: int  # evaluate: how many events the log had


@dataclass(frozen=True)
class Manifest:
    """`before_update` has the records that the last update replaced, or None for one it added."""

    settings: dict[str, Any] = field(default_factory=dict)
    stages: dict[str, Record] = field(default_factory=dict)
    before_update: dict[str, Record | None] = field(default_factory=dict)

    @property
    def records(self) -> list[Record]:
        """Every record whose output must be kept."""
        held = [*self.stages.values(), *filter(None, self.before_update.values())]
        return held + [record["trained_on"] for record in held if "trained_on" in record]

    def to_text(self) -> str:
        content = vars(self)
        head = {_FORMAT_KEY: FORMAT, "spreadcast_version": version("spreadcast")}
        return to_json(head | content | {"checksum": fingerprint(content)}, indent=2)


class LaterFormat(Exception):
    """A manifest that only a later release can read."""


def parse_manifest(text: str) -> tuple[Manifest, int]:
    """A manifest and its format. Damage raises ValueError, KeyError or TypeError."""
    stored = json.loads(text)
    stored_format = stored[_FORMAT_KEY]
    if stored_format > FORMAT:
        raise LaterFormat
    manifest = Manifest(stored["settings"], stored["stages"], stored.get("before_update", {}))
    if stored_format > 1 and stored["checksum"] != fingerprint(vars(manifest)):
        raise ValueError("its checksum does not match")
    for record in dict(manifest.stages).values():
        if missing := Record.__required_keys__ - dict(record).keys():
            raise KeyError(min(missing))
    return manifest, stored_format


def fingerprint(*parts: Any) -> str:
    return hashlib.sha256(to_json(parts, ascii=True).encode()).hexdigest()[:16]
