"""How a run's features, weights and scores are kept: as Parquet and safetensors."""

from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import safetensors.numpy

from spreadcast.core.array_cache import ArrayCache, index_name
from spreadcast.features.columns.coding import Coding
from spreadcast.features.links.encoding import Recipe
from spreadcast.models.links.evaluation import Evaluation
from spreadcast.models.links.fitted import FittedLinks, model_class
from spreadcast.models.links.graphsage import GraphSage
from spreadcast.models.links.newcomers import NewcomerModel
from spreadcast.models.links.scorer import LinkScorer
from spreadcast.models.links.settings import LinkSettings
from spreadcast.pipeline.store.coding import read_coding, write_coding
from spreadcast.pipeline.store.events import index_cache
from spreadcast.pipeline.store.manifest import Record
from spreadcast.pipeline.store.memory import Stage

_ENTROPY = "entropy.parquet"
_VECTORS = "node2vec.safetensors"
_CURVE = "curve.parquet"
_RUN_AGAIN = "make it again with: spreadcast run {run}"
_EVALUATE_AGAIN = "make it again with: spreadcast evaluate {run}"


@dataclass(frozen=True)
class Trained:
    """The fits, with the last Node2Vec vectors and the coding, which their weights rely on."""

    fits: FittedLinks
    vectors: np.ndarray
    coding: Coding


def _read_table(file: Path) -> pd.DataFrame:
    return pq.ParquetFile(file).read().to_pandas()  # pandas would import Arrow's data sets


def _write_entropy(series: pd.DataFrame, folder: Path) -> dict[str, Any]:
    series.to_parquet(folder / _ENTROPY, index=False)
    return {}


def _read_entropy(folder: Path, record: Record) -> pd.DataFrame:
    return _read_table(folder / _ENTROPY)


def _write_trained(trained: Trained, folder: Path) -> dict[str, Any]:
    scorers = {"evaluated": trained.fits.evaluated, "final": trained.fits.final}
    for name, scorer in scorers.items():
        scorer.model.save(folder, name)
    for name, newcomers in trained.fits.newcomers.items():
        newcomers.model.save(folder, f"newcomers_{name}")
    write_coding(trained.coding, folder)
    (folder / _VECTORS).write_bytes(safetensors.numpy.save({"vectors": trained.vectors}))
    trained.fits.curve.to_parquet(folder / _CURVE, index=False)
    return {
        "recipe": asdict(trained.fits.final.recipe),
        "intercepts": {name: scorer.intercept for name, scorer in scorers.items()},
        "newcomers": {
            name: {"recipe": asdict(model.recipe), "trust": model.trust}
            for name, model in trained.fits.newcomers.items()
        },
        "follows_level": trained.fits.final.follows_level,
    }


def _read_trained(folder: Path, record: Record) -> Trained:
    model = model_class(LinkSettings.from_json(record["settings"]))
    recipe = Recipe(**record["recipe"])
    scorers = {
        name: LinkScorer(
            model.load(folder, name), recipe, intercept, record.get("follows_level", False)
        )
        for name, intercept in record["intercepts"].items()
    }
    newcomers = {
        name: NewcomerModel(
            GraphSage.load(folder, f"newcomers_{name}"), Recipe(**facts["recipe"]), facts["trust"]
        )
        for name, facts in record.get("newcomers", {}).items()
    }
    fits = FittedLinks(**scorers, curve=_read_table(folder / _CURVE), newcomers=newcomers)
    # The vectors of a large log are mapped from a cache, as its other indexes are.
    is_large = index_cache(folder.with_name(record["trained_on"]["folder"])).folder
    array_cache = ArrayCache(folder / index_name() if is_large else None)
    (vectors,) = array_cache.get(
        "vectors", lambda: [safetensors.numpy.load_file(folder / _VECTORS)["vectors"]]
    )
    return Trained(fits, vectors, read_coding(folder))


def _write_evaluation(evaluation: Evaluation, folder: Path) -> dict[str, Any]:
    for table in fields(Evaluation):
        getattr(evaluation, table.name).to_parquet(folder / f"{table.name}.parquet", index=False)
    return {}


def _read_evaluation(folder: Path, record: Record) -> Evaluation:
    names = [table.name for table in fields(Evaluation)]
    if "lists.parquet" not in record.get("files", {}):  # formats 1 and 2
        names.remove("lists")
    return Evaluation(**{name: _read_table(folder / f"{name}.parquet") for name in names})


# Its folder is a cache, which Node2Vec fills one checkpoint at a time.
EMBEDDINGS: Stage[None] = Stage(
    "embeddings", lambda nothing, folder: {}, lambda folder, record: None, _RUN_AGAIN
)
FEATURES = Stage("features", _write_entropy, _read_entropy, _RUN_AGAIN)
TRAIN = Stage("train", _write_trained, _read_trained, _RUN_AGAIN)
EVALUATE = Stage("evaluate", _write_evaluation, _read_evaluation, _EVALUATE_AGAIN)
