"""The problem that a job trains on: for the fused kernels if they can do it, or else eager."""

import torch

from leeway.config.user_code import Call
from leeway.training.datasets import BatchReader
from leeway.training.engines.eager import EagerProblem
from leeway.training.engines.problem import Problem
from leeway.training.models.learner import Learner
from leeway.training.models.perceptron import Perceptron
from leeway.training.settings import Architecture, Regimen


def problem_of(
    learner: Learner,
    architecture: Architecture,
    regimen: Regimen,
    dataset: Call | None,
    device: torch.device,
) -> Problem | EagerProblem:
    """`dataset` is the user's function, if its training rows are read by batch."""
    network, criterion, data = learner.network, learner.criterion, learner.data
    inputs, targets = (each[: 0 if dataset else None].to(device) for each in learner.rows())
    he_weights = architecture.initial_weights == "he"
    if isinstance(network, Perceptron) and not criterion.own and regimen.is_plain_adam:
        return Problem(network, regimen, inputs, targets, he_weights)
    if data.attrs.get("as_given") and not (criterion.classifies or criterion.own):
        # Where outputs are not standardised, so that stopping still ignores their scale.
        least = regimen.min_change * data["outputs"].values.var(0, dtype=float).mean()
        regimen = regimen.model_copy(update={"min_change": least})
    reader = BatchReader(dataset, data) if dataset else None
    return EagerProblem(
        network, regimen, inputs, targets, he_weights, learner=learner, dataset=reader
    )
