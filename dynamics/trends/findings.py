"""What FluxCube learned, as tables."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from spreadcast.core.sampling import evenly_spaced
from spreadcast.dynamics.trends.cube import Cube
from spreadcast.dynamics.trends.fluxcube import FluxCube
from spreadcast.tables.values.steps import as_column

_FLOW_TIMES = 24
_SLIGHT = 0.002  # of growth in a step
_RELATIONS = np.array(["mutualism", "parasitism", "competition"])


@dataclass(frozen=True)
class Findings:
    """`relations`: each pair of keywords in each place. An effect is the change in one's growth per
    step with the other at its top; `sure` means that both keep their sign, and are not slight, in
    every fit. `groups`: of places. `flows`: between groups. `seasons`: the lift at each phase."""

    relations: pd.DataFrame
    groups: pd.DataFrame
    flows: pd.DataFrame
    seasons: pd.DataFrame


def findings(cube: Cube, fits: list[FluxCube]) -> Findings:
    fit, places, words = fits[0], np.array(cube.locations, object), np.array(cube.keywords, object)
    effects = -np.array([each.interactions() for each in fits], float)
    is_alive = np.nan_to_num(cube.values).any(axis=0)
    place, first, second = np.nonzero(np.triu(is_alive[:, :, None] & is_alive[:, None], 1))
    both = np.array([effects[:, place, first, second], effects[:, place, second, first]])
    mean = both.mean(axis=1)
    relations = {
        "location": places[place],
        "keyword": words[first],
        "other": words[second],
        "relation": _RELATIONS[(mean < 0).sum(axis=0)],
        "effect_on_keyword": mean[0],
        "effect_on_other": mean[1],
        "sure": (both * np.sign(mean)[:, None] > _SLIGHT).all(axis=(0, 1)),
    }

    steps = evenly_spaced(len(cube.time), _FLOW_TIMES)
    strength = fit.flows(steps)
    at, receiver, sender, word = np.nonzero(strength)
    flows = {
        "time": as_column(cube.time[steps[at]], cube.step.calendar),
        "from_group": sender + 1,
        "to_group": receiver + 1,
        "keyword": words[word],
        "strength": strength[at, receiver, sender, word].astype(float),
    }

    lift = fit.seasons()
    phase, place, word = np.nonzero(np.broadcast_to(is_alive & (len(lift) > 1), lift.shape))
    latest = len(cube.time) - 1 - (len(cube.time) - 1 - phase) % len(lift)
    seasons = {
        "location": places[place],
        "keyword": words[word],
        "phase": phase,
        "last_seen": as_column(cube.time[latest], cube.step.calendar),
        "lift": lift[phase, place, word].astype(float),
    }
    return Findings(
        *map(
            pd.DataFrame, (relations, {"location": places, "group": fit.groups + 1}, flows, seasons)
        )
    )
