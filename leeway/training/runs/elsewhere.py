"""The job that reads networks which were trained elsewhere, as a block with one checkpoint."""

from pathlib import Path

import numpy as np
import torch
import xarray as xr

from leeway.compute.devices import computing_on
from leeway.config.base import Hardware
from leeway.readers.state_dicts import load_into
from leeway.store.datasets import quantity
from leeway.store.origins import provenance
from leeway.training.models.learner import Learner
from leeway.training.models.own import OwnNetwork
from leeway.training.runs.blocks import storage_of
from leeway.training.settings import Architecture


def read_block(
    data: xr.Dataset,
    *,
    architecture: Architecture,
    paths: list[Path],
    seeds: list[int],
    dropout: list[float],
    hardware: Hardware,
) -> xr.Dataset:
    with computing_on(hardware) as backend:
        backend.use_torch()
        learner = Learner.of(data, architecture, backend.device)
        vectors = [vector_in(path, learner) for path in paths]
        weights = torch.stack(vectors).numpy()[None]
        variables = {
            name: quantity(
                "dropout seed progress",
                np.array([[[learner.loss(each, *rows)] for each in vectors]], np.float32),
                f"{long_name} loss",
            )
            for name, long_name, rows in [
                ("loss", "training", learner.rows()),
                ("test_loss", "held-out", learner.rows("test_")),
            ]
        }
        if learner.criterion.has_classes:
            accuracy = learner.accuracies(weights)
            variables["accuracy"] = quantity("dropout seed", accuracy, "held-out accuracy")
    dims = "dropout seed progress weight"
    return xr.Dataset(
        variables | {"weights": quantity(dims, weights[:, :, None], "weights and biases")},
        {
            "dropout": quantity("dropout", dropout, "dropout"),
            "seed": quantity("seed", seeds, "seed"),
            "progress": quantity("progress", [1.0], "share of training"),
        },
        provenance(**backend.origin())
        | {"network": learner.network.to_json()}
        | storage_of(learner.network, "weights"),
    )


def vector_in(path: Path, learner: Learner) -> torch.Tensor:
    assert isinstance(learner.network, OwnNetwork)
    flat = learner.network.recipe.build(0)
    load_into(flat.module, path)
    return flat.vector()
