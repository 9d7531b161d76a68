"""What the kernels take and what they add up."""

from typing import NamedTuple

import numpy as np

NEVER = 2**31 - 1
ROUNDS_SHOWN, RUNS_SHOWN = 60, 2000  # of the counts by round; later rounds join the last


class Scenario(NamedTuple):
    """Seeds in order of their round. A blocked node neither hears nor sends from its round on."""

    node: np.ndarray
    stance: np.ndarray
    topic: np.ndarray
    round: np.ndarray
    blocked_from: np.ndarray

    @classmethod
    def of(
        cls, nodes: np.ndarray, stances: np.ndarray, topics: np.ndarray, node_count: int
    ) -> "Scenario":
        seeds = (np.asarray(part, np.int64) for part in (nodes, stances, topics, 0 * nodes))
        return cls(*seeds, np.full(node_count, NEVER, np.int32))  # type: ignore[call-arg]

    def seeded(self, nodes: np.ndarray, stance: int, topics: int, round: int) -> "Scenario":
        """With more seeds, on every topic. They speak before the others of their round."""
        count = len(nodes) * topics
        more = (
            np.repeat(nodes, topics),
            np.full(count, stance),
            np.arange(count) % topics,
            np.full(count, round),
        )
        seeds = np.hstack([np.array(more, np.int64), self[:4]])
        return Scenario(
            *np.ascontiguousarray(seeds[:, np.argsort(seeds[3], kind="stable")]), self.blocked_from
        )  # type: ignore[call-arg]

    def blocking(self, nodes: np.ndarray, round: int) -> "Scenario":
        blocked_from = self.blocked_from.copy()
        blocked_from[nodes] = round
        return self._replace(blocked_from=blocked_from)


class Tally(NamedTuple):
    """Whole numbers, so that workers' tallies add up to the same in any order."""

    by_node: np.ndarray  # (topics, nodes, stances)
    by_round: np.ndarray  # (first runs, topics, rounds, stances): the changes in each round
    totals: np.ndarray  # of the nodes reached, and of those left positive

    @classmethod
    def empty(cls, topics: int, nodes: int, shown: int) -> "Tally":
        by_round = np.zeros((shown, topics, ROUNDS_SHOWN + 1, 3), np.int32)
        return cls(np.zeros((topics, nodes, 3), np.int32), by_round, np.zeros(2, np.int64))
