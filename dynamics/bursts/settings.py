"""Settings of burst measurement and of influence prediction."""

from dataclasses import dataclass

from spreadcast.core.settings import Seeded, Settings, setting
from spreadcast.features.settings import TEXT_ENCODER


@dataclass(frozen=True, kw_only=True)
class _Counts(Settings):
    counts: str | None = setting(
        None,
        "What the values are. Told from the data by default.",
        choices=("cumulative", "per-step", "events"),
    )


@dataclass(frozen=True, kw_only=True)
class BurstSettings(_Counts):
    id: str | None = setting(None, "Column that tells many series apart.")
    method: str = setting(
        "least-squares",
        "paper is the paper's iteration, which often diverges.",
        choices=("least-squares", "paper"),
    )


@dataclass(frozen=True, kw_only=True)
class InfluenceSettings(_Counts, Seeded):
    text_model: str = setting(
        TEXT_ENCODER,
        "The frozen text encoder: a name, a folder, or none.",
    )
    entity_model: str = setting(
        "none", "Finds people, organisations and places. For English: dslim/bert-base-NER."
    )
    sentiment_model: str = setting(
        "none",
        "Scores a text's mood. For English: "
        "distilbert/distilbert-base-uncased-finetuned-sst-2-english.",
    )
