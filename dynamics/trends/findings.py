"""What FluxCube learned, as tables."""

import numpy as np
import pandas as pd

from spreadcast.core.parallel import in_parallel
from spreadcast.core.sampling import evenly_spaced
from spreadcast.dynamics.trends.cube import Cube, bridged
from spreadcast.dynamics.trends.fluxcube import FluxCube
from spreadcast.dynamics.trends.results import Findings, TrendFit
from spreadcast.dynamics.trends.settings import TrendSettings

_FITS = 4  # that must agree on a sure relation
_FLOW_TIMES = 24  # at which the flows are listed
_SLIGHT = 0.002  # of growth in a step
_RELATIONS = np.array(["mutualism", "parasitism", "competition"])  # by the number harmed


def explain_trends(fit: TrendFit, settings: TrendSettings) -> Findings:
    cube = fit.cube
    values = bridged(cube.values)

    def refit(number: int) -> FluxCube:
        groups = fit.groups if number else None
        return FluxCube.fit(values, fit.period, settings, settings.seed + number, groups)

    models = list(in_parallel(refit, range(_FITS)))
    first = models[0]
    is_alive = np.nan_to_num(cube.values).any(axis=0)
    return Findings(
        _relations(cube, models, is_alive),
        pd.DataFrame({"location": cube.locations, "group": first.groups + 1}),
        _flows(cube, first),
        _seasons(cube, first, is_alive),
    )


def _relations(cube: Cube, models: list[FluxCube], is_alive: np.ndarray) -> pd.DataFrame:
    effects = -np.array([model.interactions() for model in models], float)
    place, word, other = np.nonzero(np.triu(is_alive[:, :, None] & is_alive[:, None], 1))
    both = np.array([effects[:, place, word, other], effects[:, place, other, word]])
    mean = both.mean(axis=1)
    return pd.DataFrame(cube.labels(place, word)).assign(
        other=np.array(cube.keywords, object)[other],
        relation=_RELATIONS[(mean < 0).sum(axis=0)],
        effect_on_keyword=mean[0],
        effect_on_other=mean[1],
        sure=(both * np.sign(mean)[:, None] > _SLIGHT).all(axis=(0, 1)),
    )


def _flows(cube: Cube, model: FluxCube) -> pd.DataFrame:
    steps = evenly_spaced(len(cube.time), _FLOW_TIMES)
    strength = model.flows(steps)
    step, receiver, sender, word = np.nonzero(strength)
    return pd.DataFrame({"time": cube.times(steps[step])}).assign(
        from_group=sender + 1,
        to_group=receiver + 1,
        keyword=np.array(cube.keywords, object)[word],
        strength=strength[step, receiver, sender, word].astype(float),
    )


def _seasons(cube: Cube, model: FluxCube, is_alive: np.ndarray) -> pd.DataFrame:
    lift = model.seasons()
    period = len(lift)
    phase, place, word = np.nonzero(np.broadcast_to(is_alive & (period > 1), lift.shape))
    last = len(cube.time) - 1
    return pd.DataFrame(cube.labels(place, word)).assign(
        phase=phase,
        last_seen=cube.times(last - (last - phase) % period),
        lift=lift[phase, place, word].astype(float),
    )
