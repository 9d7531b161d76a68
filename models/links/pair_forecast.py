"""The chance of any pair of ids in the window after an as-of time, newcomers included."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import scipy

from spreadcast.features.links.indexes import Indexes
from spreadcast.graphs.keys import pair_keys
from spreadcast.models.links.explain import NEW_ID, newcomer_reasons, reasons_for
from spreadcast.models.links.forward import probability
from spreadcast.models.links.newcomers import NewcomerModel
from spreadcast.models.links.outlook import Outlook
from spreadcast.models.links.requests import RequestReader
from spreadcast.models.links.scorer import LinkScorer
from spreadcast.tables.event_columns import ENDS
from spreadcast.tables.values.ids import as_given


@dataclass(frozen=True)
class PairForecast:
    outlook: Outlook
    indexes: Indexes
    as_of: float
    newcomers: NewcomerModel | None = None

    @property
    def scorer(self) -> LinkScorer:
        return self.outlook.scorer

    def of_ids(self, source_ids: pa.Array, target_ids: pa.Array, explain: bool) -> pd.DataFrame:
        log = self.indexes.log
        source, target = map(self.reader({}).nodes, (source_ids, target_ids), ENDS)
        cold = (source < 0) | (target < 0)
        same = pc.equal(source_ids, target_ids).to_numpy(zero_copy_only=False)
        same &= not log.bipartite  # there, user 1 is not item 1
        warm = ~cold & ~same
        keys = pair_keys(source[warm], target[warm])
        logits = np.full(len(source), -np.inf)
        logits[warm] = self.scorer.logits(self.indexes, keys, self.as_of)
        reasons = np.where(same, "a node does not link to itself", NEW_ID).astype(object)
        if explain:
            reasons[warm] = reasons_for(self.scorer, self.indexes, keys, self.as_of)
        if (asked := cold & ~same).any():
            logits[asked] = scipy.special.logit(
                self.outlook.cold_start.chance(source[asked], target[asked])
            )

        for end, (ids, partners) in enumerate(((source_ids, target), (target_ids, source))):
            described = self.described(ids, ENDS[end])
            rows = np.flatnonzero(asked & (partners >= 0) & (described >= 0))
            if self.newcomers and len(rows):
                keys = pair_keys(described[rows], partners[rows])
                role = end if log.directed else 0
                logits[rows] = self.newcomers.logits(self.indexes, keys, role, self.as_of)
                if explain:
                    reasons[rows] = newcomer_reasons(
                        self.newcomers, self.indexes, keys, role, self.as_of
                    )
        table = pd.DataFrame(
            {
                "source": as_given(source_ids, log.integer_ids),
                "target": as_given(target_ids, log.integer_ids),
                "probability": probability(logits),
                "cold_start": cold,
            }
        )
        return table.assign(reasons=reasons.tolist()) if explain else table

    def described(self, ids: pa.Array, side: str) -> np.ndarray:
        """Each id's number among those with attributes, where the model can use these; or -1."""
        if self.newcomers is None or self.indexes.attributes is None:
            return np.full(len(ids), -1, np.int32)
        return self.indexes.attributes.find(ids, side, self.as_of)

    def reader(self, reading: dict[str, Any]) -> RequestReader:
        return RequestReader(self.indexes.log, self.indexes.pairs, self.as_of, reading)
