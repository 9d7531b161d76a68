"""A fitted link model, and the indexes that it reads. Nothing here trains."""

from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import cast

import pandas as pd

from spreadcast.features.columns.coding import Coding
from spreadcast.features.links.indexes import Indexer, Indexes
from spreadcast.features.node2vec.checkpoints import Checkpoints
from spreadcast.graphs.schedule import Schedule
from spreadcast.models.links.newcomers import NewcomerModel
from spreadcast.models.links.scorer import LinkModel, LinkScorer
from spreadcast.models.links.settings import LinkSettings


@dataclass(frozen=True)
class FittedLinks:
    """The two fits of one model, and the first one's training curve."""

    evaluated: LinkScorer  # fitted on the training part, and stopped on validation
    final: LinkScorer  # trained further, on every event
    curve: pd.DataFrame
    # Where nodes have attributes, the model of those without events: "evaluated" and "final".
    newcomers: dict[str, NewcomerModel] = field(default_factory=dict)

    @property
    def epochs(self) -> int:
        return kept_epoch(self.curve)


def model_class(settings: LinkSettings) -> type[LinkModel]:
    """It is imported only now, so that the stages that need no model do not wait for torch."""
    return cast(type[LinkModel], resolve_name(settings.preset["class"]))


def indexes_for(
    indexer: Indexer,
    schedule: Schedule,
    settings: LinkSettings,
    checkpoints: Checkpoints,
    coding: Coding | None = None,
) -> Indexes:
    """With a saved model's `coding`, or else with the one that these settings would learn."""
    coding = coding or coding_for(indexer, schedule, settings)
    return indexer.indexes(schedule, settings, checkpoints, settings.link_type, coding)


def coding_for(indexer: Indexer, schedule: Schedule, settings: LinkSettings) -> Coding:
    return indexer.coding(schedule, settings.link_type).only(settings.groups)


def kept_epoch(curve: pd.DataFrame) -> int:
    return int(curve.epoch[curve.kept].item())
