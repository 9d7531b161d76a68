"""Chronos-2, from the extra `pretrained`. It is never trained here."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from spreadcast.core.errors import InputError
from spreadcast.core.extras import import_extra
from spreadcast.core.parallel import in_parallel, shards
from spreadcast.models.torch_setup import choose_device, one_thread

MODEL = "amazon/chronos-2"
_QUANTILES = (0.5, 0.05, 0.95)  # of the estimate, the lower end and the upper end
_GROUP = 100  # places that are read together, at most; the batch size that its authors advise
_CONTEXT_STEPS = 320  # the latest, which it reads; its time grows with them
_CONTEXT_SEASONS = 6  # or these, if they are longer


@dataclass(frozen=True)
class Pretrained:
    pipeline: Any
    context: int

    @classmethod
    def load(cls, horizon: int, period: int, device: str) -> "Pretrained":
        context = max(_CONTEXT_STEPS, _CONTEXT_SEASONS * period)
        pipeline = _pipeline(MODEL, str(choose_device(device, _GROUP * context)))
        if horizon > pipeline.model_prediction_length:
            raise InputError(
                f"--pretrained forecasts up to {pipeline.model_prediction_length:,} steps. "
                "Shorten --horizon."
            )
        return cls(pipeline, min(context, pipeline.model_context_length))

    def bands(self, observed: np.ndarray, horizon: int, wanted: np.ndarray) -> np.ndarray:
        """(estimate, lower, upper) of (horizon, places, keywords), and 0 where not `wanted`.

        A keyword's places are read together, since they share their shocks. Gaps stay gaps.
        """
        latest = observed[-self.context :]
        tops = np.nan_to_num(latest).max(axis=0)
        groups = []
        for word, is_read in enumerate((wanted & (tops > 0)).T):
            places = np.flatnonzero(is_read)
            places = places[np.argsort(-tops[places, word], kind="stable")]
            groups += [(places[shard], word) for shard in shards(len(places), _GROUP)]
        levels = [self.pipeline.quantiles.index(quantile) for quantile in _QUANTILES]

        def predict(group: tuple[np.ndarray, int]) -> np.ndarray:
            series = (latest[:, *group] / tops[group]).T.astype(np.float32)
            with one_thread():
                (quantiles,) = self.pipeline.predict(series[None], horizon)
            return quantiles.numpy()[:, levels].transpose(1, 2, 0) * tops[group]

        bands = np.zeros((len(levels), horizon, *tops.shape))
        for group, found in zip(groups, in_parallel(predict, groups), strict=True):
            bands[:, :, *group] = found
        estimate, lower, upper = bands.clip(0)
        return np.array([estimate, np.minimum(lower, estimate), np.maximum(upper, estimate)])


@cache
def _pipeline(name: str, device: str) -> Any:
    chronos = import_extra("chronos", "pretrained")
    import_extra("transformers", "pretrained").logging.disable_progress_bar()
    try:
        return chronos.Chronos2Pipeline.from_pretrained(name, device_map=device)
    except (OSError, ValueError) as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"The model {name!r} of --pretrained cannot be loaded: {cause}") from None
