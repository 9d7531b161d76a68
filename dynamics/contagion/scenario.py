"""What the kernels take and what they add up."""

from typing import NamedTuple, Self

import numpy as np

from spreadcast.tables.values.stances import POSITIVE

NEVER = 2**31 - 1
ROUNDS_SHOWN = 60  # in the counts by round; later rounds join the last
RUNS_SHOWN = 2000  # whose counts by round are kept
REACHED, BELIEVING = range(2)  # the totals: all who were reached, and those left positive


class Scenario(NamedTuple):
    """Seeds in order of their round. A blocked node neither hears nor sends from its round on."""

    node: np.ndarray
    stance: np.ndarray
    topic: np.ndarray
    round: np.ndarray
    blocked_from: np.ndarray

    @classmethod
    def of(cls, nodes: np.ndarray, stances: np.ndarray, topics: np.ndarray, count: int) -> Self:
        """Seeds of round 0, among `count` nodes. One whose stance is -1 is positive."""
        stances = np.where(stances < 0, POSITIVE, stances)
        seeds = np.array([nodes, stances, topics, np.zeros(len(nodes))], np.int64)
        return cls._make([*seeds, np.full(count, NEVER, np.int32)])

    def seeded(self, nodes: np.ndarray, stance: int, topics: int, round: int) -> "Scenario":
        """With more seeds, on every topic. They speak before the others of their round."""
        more = [(node, stance, topic, round) for node in nodes for topic in range(topics)]
        seeds = np.hstack([np.array(more, np.int64).reshape(-1, 4).T, self[:-1]])
        in_order = seeds[:, np.argsort(seeds[-1], kind="stable")]
        return Scenario._make([*np.ascontiguousarray(in_order), self.blocked_from])

    def blocking(self, nodes: np.ndarray, round: int) -> Self:
        blocked_from = self.blocked_from.copy()
        blocked_from[nodes] = round
        return self._replace(blocked_from=blocked_from)


class Tally(NamedTuple):
    """Whole numbers, so that workers' tallies add up to the same in any order."""

    by_node: np.ndarray  # (topics, nodes, stances)
    by_round: np.ndarray  # (first runs, topics, rounds, stances): the changes in each round
    totals: np.ndarray

    @classmethod
    def empty(cls, topics: int, nodes: int, shown: int) -> Self:
        by_round = np.zeros((shown, topics, ROUNDS_SHOWN + 1, 3), np.int32)
        return cls(np.zeros((topics, nodes, 3), np.int32), by_round, np.zeros(2, np.int64))
