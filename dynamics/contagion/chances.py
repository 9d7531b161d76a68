"""Each node's chance of being reached, where it is too small for a count of runs to show."""

import numpy as np

from spreadcast.dynamics.contagion.spread import Spread
from spreadcast.tables.values.stances import STANCES

_INFLOW_STEPS = 3
_TRUSTED = 30  # runs; the count of a node that is due in this many weighs as much as the inflow


def node_chances(
    spread: Spread, topic: str, counts: np.ndarray, runs: int, rounds: int | None
) -> dict[str, np.ndarray]:
    """The columns of a simulation, from the runs in which each node took each stance."""
    reached = counts.sum(axis=1)
    if spread.outside is None:
        return {"probability": reached / runs} | dict(zip(STANCES, counts.T / runs, strict=True))
    is_sure = reached == runs
    chance = _smoothed(spread, topic, reached, runs, rounds)
    shares = stance_shares(counts, ~is_sure @ counts + spread.outside.stances)
    shares[is_sure] = counts[is_sure] / runs
    by_stance = dict(zip(STANCES, chance * shares.T, strict=True))
    return {"probability": chance, **by_stance, "outside": spread.outside.chance(rounds)}


def _smoothed(
    spread: Spread, topic: str, counts: np.ndarray, runs: int, rounds: int | None = None
) -> np.ndarray:
    """From the runs that reached each node, in a spread with adoption from outside.

    Anyone may then be reached, and most in too few runs to be told apart. Their chance is worked
    out from the outside's and from what flows in from their neighbours. The total stays the runs'.
    """
    assert spread.outside is not None
    counted = counts / runs
    outside = spread.outside.chance(rounds)
    chance = counted
    for _ in range(_INFLOW_STEPS):
        due = 1 - (1 - outside) * np.exp(-_inflow(spread, topic, chance))
        trust = np.where(counts == runs, 1, runs * due / (runs * due + _TRUSTED))
        level = (1 - trust) @ counted / max((1 - trust) @ due, 1e-300)
        chance = np.minimum(trust * counted + (1 - trust) * level * due, 1)
    return chance


def in_order(spread: Spread, topic: str, counts: np.ndarray, runs: int) -> np.ndarray:
    """Chances that also rank the nodes that no run reached, by what flows to them."""
    if spread.outside:
        return _smoothed(spread, topic, counts, runs)
    chance = counts / runs
    for _ in range(_INFLOW_STEPS):
        inflow = _inflow(spread, topic, chance)
        chance = np.where(counts > 0, chance, inflow / (1 + runs * inflow))
    return chance


def stance_shares(counts: np.ndarray, typical: np.ndarray) -> np.ndarray:
    """Of each node, if it is reached. One that seldom was takes after the `typical` counts."""
    counts = counts + typical / typical.sum()
    return counts / counts.sum(axis=1, keepdims=True)


def onward_reach(spread: Spread, topic: str = "") -> np.ndarray:
    """How many each node reaches within two steps, itself included."""
    network = spread.network
    onward: np.ndarray = np.ones(len(network.ids))
    for _ in range(2):
        passed_on = spread.chance_on(topic) * onward[network.target]
        onward = 1 + np.bincount(network.source, passed_on, len(onward))
    return onward


def _inflow(spread: Spread, topic: str, reached: np.ndarray) -> np.ndarray:
    network = spread.network
    sent = spread.chance_on(topic) * reached[network.source]
    return np.bincount(network.target, sent, len(reached))
