"""A run's weights and results on disk, as safetensors and Parquet."""

from dataclasses import fields

import numpy as np
import pandas as pd
from safetensors.numpy import load_file, save_file

from spreadcast.models.evaluation import Evaluation
from spreadcast.models.fitting import LinkModel, recipe_of
from spreadcast.models.network import LinkNetwork
from spreadcast.models.scorer import LinkScorer
from spreadcast.models.settings import LinkSettings, TrainSettings
from spreadcast.pipeline.run_directory import Run
from spreadcast.pipeline.stored_events import INDEX, reading, shelf_of
from spreadcast.tables.shelf import Shelf

_FITS = ("evaluated", "final")


def store_model(run: Run, model: LinkModel, vectors: np.ndarray, settings: LinkSettings) -> None:
    """The last Node2Vec vectors are kept with the weights, which mean nothing without them."""
    kept = TrainSettings.of(settings)
    with run.writing("train", kept.to_json(), kept) as folder:
        for fit in _FITS:
            for member, network in enumerate(getattr(model, fit).networks):
                weights = {name: tensor.numpy() for name, tensor in network.state_dict().items()}
                save_file(weights, folder / f"{fit}-{member}.safetensors")
        save_file({"vectors": vectors}, folder / "node2vec.safetensors")
        model.curve.to_parquet(folder / "curve.parquet", index=False)


def load_model(run: Run) -> LinkModel:
    folder, recipe = run.folder("train"), recipe_of(run.settings)
    with reading(folder):
        scorers = []
        for fit in _FITS:
            files = {folder / f"{fit}-0.safetensors", *folder.glob(f"{fit}-*.safetensors")}
            networks = [
                LinkNetwork.restore(load_file(file), recipe.layers) for file in sorted(files)
            ]
            scorers.append(LinkScorer(networks, recipe))
        return LinkModel(scorers[0], scorers[1], pd.read_parquet(folder / "curve.parquet"))


def load_vectors(run: Run) -> np.ndarray:
    folder = run.folder("train").absolute()

    def read() -> list[np.ndarray]:
        with reading(folder):
            return [load_file(folder / "node2vec.safetensors")["vectors"]]

    return Shelf(shelf_of(run).folder and folder / INDEX).get("vectors", read)[0]


def store_evaluation(run: Run, evaluation: Evaluation, rolling: bool) -> None:
    with run.writing("evaluate", rolling, rolling=rolling) as folder:
        for spec in fields(Evaluation):
            getattr(evaluation, spec.name).to_parquet(folder / f"{spec.name}.parquet", index=False)


def load_evaluation(run: Run) -> Evaluation:
    folder = run.folder("evaluate")
    with reading(folder):
        return Evaluation(
            *(pd.read_parquet(folder / f"{spec.name}.parquet") for spec in fields(Evaluation))
        )
