"""Trying the user's metrics on one pair while planning, to see which files they load."""

import numpy as np
import torch
import xarray as xr

from leeway.config.user_code import Call
from leeway.training.engines.problem import Problem, tensor_of
from leeway.training.measures.own_metric import own_metric
from leeway.training.measures.pairs import Pairs
from leeway.training.settings import Architecture, Regimen


def try_metrics(data: xr.Dataset, architecture: Architecture, metrics: list[Call]) -> None:
    cpu = torch.device("cpu")
    network = Problem.of(data, architecture, Regimen(), cpu).network
    drawn = np.random.default_rng(0).standard_normal((2, network.size), np.float32)
    weights = drawn * network.wiring().numpy() / max(network.widths) ** 0.5
    rows = tensor_of(data["test_inputs"], cpu), tensor_of(data["test_outputs"], cpu)
    for metric in metrics:
        own_metric(metric)(Pairs(network, weights, np.array([[0, 1]]), *rows))
