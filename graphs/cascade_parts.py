"""A log's cascades as they came in updates, which are merged only when they are asked for."""

from dataclasses import dataclass
from functools import reduce
from typing import Self

from spreadcast.graphs.cascades import Cascades, merged
from spreadcast.tables.values.known_ids import IdSegment, KnownIds

_PART_RATIO = 2  # each part has this many times the rows of the next, so there are few


@dataclass(frozen=True)
class CascadeParts:
    parts: tuple[Cascades, ...]
    users: KnownIds  # of all the parts, some more than once

    @classmethod
    def of(cls, cascades: Cascades) -> Self:
        return cls((cascades,), KnownIds([IdSegment.of(cascades.users)]))

    def __call__(self) -> Cascades:
        return reduce(merged, self.parts)

    def followed_by(self, new: Cascades) -> Self:
        users = self.users.splice(len(self.users), new.users)
        parts = list(self.parts)
        while parts and len(parts[-1].time) < _PART_RATIO * len(new.time):
            new = merged(parts.pop(), new)
        return type(self)((*parts, new), users)
